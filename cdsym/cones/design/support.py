"""Optimal designs on a domain: Newton's method on the points and the weights together.

A point is a patch and angles in it, and a weight is the square of an amplitude, so that nothing
is constrained. The objective is criterion + rank·Σw, whose minimisers are optimal up to a factor.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats
from cdsym.cones.basis import Orthonormal
from cdsym.cones.design.criteria import Information, normalized, refined_root
from cdsym.cones.design.weights import optimal_weights
from cdsym.cones.patches import Patch
from cdsym.cones.search import angle_grid, climb, grid_count, peaks
from cdsym.progress import track

_MOST_ROUNDS = 25
_MOST_STEPS = 60


@dataclass(frozen=True)
class Sites:
    """Points of a domain: the patch that owns each, and its angles there (columns)."""

    owners: Array
    angles: Array

    def take(self, chosen: Array) -> "Sites":
        return Sites(self.owners[chosen], self.angles[:, chosen])

    @classmethod
    def of(cls, parts: list[Array]) -> "Sites":
        """From the angles in each patch."""
        return cls(np.repeat(np.arange(len(parts)), [p.shape[1] for p in parts]), np.hstack(parts))

    def plus(self, other: "Sites") -> "Sites":
        return Sites(np.hstack([self.owners, other.owners]), np.hstack([self.angles, other.angles]))


class Domain:
    """Patches with the same number of axes, and the basis on them."""

    def __init__(self, patches: list[Patch], basis: Orthonormal) -> None:
        self.patches, self.basis, self.degree = patches, basis, basis.kernel.degree

    def points(self, sites: Sites, arithmetic: Arithmetic) -> Array:
        """The coordinates, one row for each variable."""
        points = arithmetic.zeros(self.basis.kernel.measure.dim, len(sites.owners))
        for owner in np.unique(sites.owners):
            own = sites.owners == owner
            points[:, own] = self.patches[owner].at_angles(sites.angles[:, own], arithmetic)
        return arithmetic.midpoint(points)

    def values(self, sites: Sites, arithmetic: Arithmetic | None = None) -> Array:
        return self.basis(self.points(sites, arithmetic or Floats()), arithmetic)

    def grid(self) -> Sites:
        """Chebyshev points of each patch, without repeats."""
        sites = Sites.of([angle_grid(p, grid_count(p, self.degree, 4)) for p in self.patches])
        return self._merged(sites, np.ones(len(sites.owners)), 1e-9)[0]

    def peaks(self, information: Information) -> tuple[Sites, Array]:
        """The local maxima of the sensitivity, and their heights."""
        found = [peaks(self._height(information), patch, 2 * self.degree) for patch in self.patches]
        return Sites.of([angles for angles, _ in found]), np.hstack([tops for _, tops in found])

    def _height(self, information: Information) -> Any:
        return lambda points: information.sensitivity(self.basis(points))

    def _merged(self, sites: Sites, weights: Array, distance: float) -> tuple[Sites, Array]:
        """Points closer than `distance`, relative to the domain, as the heaviest of them."""
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        sizes = np.ptp(self.basis.probes.floats, axis=0)
        tree = KDTree(self.points(sites, Floats()).T / np.where(sizes > 0, sizes, 1))
        near = tree.sparse_distance_matrix(tree, distance, output_type="coo_matrix")
        near.data[:] = 1
        labels = connected_components(near, directed=False)[1]
        order = np.argsort(-weights, kind="stable")
        firsts = order[np.unique(labels[order], return_index=True)[1]]
        return sites.take(firsts), np.bincount(labels, weights)

    def _climbed(self, sites: Sites, information: Information) -> Sites:
        angles = sites.angles.copy()
        for owner in np.unique(sites.owners):
            own, step = sites.owners == owner, 0.1 / (self.degree + 1)
            angles[:, own] = climb(
                self._height(information), self.patches[owner], angles[:, own], step, 1e-5
            )[0]
        return replace(sites, angles=angles)

    def _jets(self, sites: Sites, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The basis and its derivatives in the angles, by central differences of fourth order."""
        step = arithmetic.number(2.0 ** -(getattr(arithmetic, "bits", 40) // 4)) / (self.degree + 1)

        def moved(axis: Array, count: int) -> Array:
            return self.values(
                replace(sites, angles=sites.angles + axis[:, None] * (count * step)), arithmetic
            )

        slopes = [
            (8 * (moved(axis, 1) - moved(axis, -1)) - moved(axis, 2) + moved(axis, -2))
            / (12 * step)
            for axis in arithmetic.eye(len(sites.angles))
        ]
        return self.values(sites, arithmetic), np.array(slopes)

    def _gradient(
        self, state: Array, owners: Array, loss: Array | None, arithmetic: Arithmetic
    ) -> Array:
        """Half the gradient in the state: a row of amplitudes above the rows of angles."""
        amplitudes, *angles = state.reshape(-1, len(owners))
        values, slopes = self._jets(Sites(owners, np.array(angles)), arithmetic)
        middle = Information(values, amplitudes**2, loss, arithmetic).middle
        pulls = arithmetic.matmul(middle, values) * amplitudes
        along = len(values) * amplitudes - (pulls * values).sum(axis=0)
        return np.hstack([along, *(-(slopes * pulls).sum(axis=1) * amplitudes)])

    def _hessian(self, state: Array, owners: Array, loss: Array | None) -> Array:
        """Half the Hessian. With ψ_i = amplitude·φ(point), M = Σ ψ_i ψ_iᵀ."""
        amplitudes, *angles = state.reshape(-1, len(owners))
        sites, count, kinds = Sites(owners, np.array(angles)), len(owners), len(angles) + 1
        values, slopes = self._jets(sites, Floats())
        information = Information(values, amplitudes**2, loss)
        moves, own = np.hstack([values, *(slopes * amplitudes)]), np.tile(amplitudes, kinds)
        kernel, loaded = (moves.T @ m @ moves for m in (information.inverse, information.middle))
        site = np.tile(np.arange(count), kinds)
        mixed = kernel[:, site] * own * (loaded[:, site] * own).T
        plain = np.outer(own, own) * (
            kernel * loaded[np.ix_(site, site)] + loaded * kernel[np.ix_(site, site)]
        )
        hessian = (plain + mixed + mixed.T) / (2 if loss is None else 1)
        # The terms within one point: the second derivatives of ψ_i, against middle·ψ_i.
        pulls, step = information.middle @ values * amplitudes, 1e-4 / (self.degree + 1)
        local = np.zeros((kinds, kinds, count))
        local[0, 0], local[0, 1:] = -len(values), (slopes * pulls).sum(axis=1)
        local[1:, 0] = local[0, 1:]
        for k, axis in enumerate(np.eye(kinds - 1)[:, :, None] * step):
            ahead, behind = (
                self._jets(replace(sites, angles=sites.angles + s * axis), Floats())[1]
                for s in (1, -1)
            )
            local[k + 1, 1:] = ((ahead - behind) * pulls).sum(axis=1) * amplitudes / (2 * step)
        same = site[:, None] == site
        hessian -= np.where(
            same, loaded + np.repeat(local, count, axis=0).reshape(len(site), -1), 0
        )
        return np.asarray((hessian + hessian.T) / 2)

    def _objective(self, state: Array, owners: Array, loss: Array | None) -> float:
        amplitudes, *angles = state.reshape(-1, len(owners))
        values = self.values(Sites(owners, np.array(angles)))
        return Information(values, amplitudes**2, loss).cost + len(values) * float(
            amplitudes @ amplitudes
        )

    def _settled(self, sites: Sites, weights: Array, loss: Array | None) -> tuple[Sites, Array]:
        """A local minimum, by Newton steps that are damped as Levenberg and Marquardt do."""
        owners, loss = sites.owners, normalized(loss, self.values(sites), weights)
        state, damping = np.hstack([np.sqrt(weights), *sites.angles]), 1e-3
        cost, rank = self._objective(state, owners, loss), self.basis.kernel.rank
        for _ in range(_MOST_STEPS):
            gradient = self._gradient(state, owners, loss, Floats())
            if np.abs(gradient).max() < 1e-11 * rank:
                break
            rates, axes = np.linalg.eigh(self._hessian(state, owners, loss))
            while damping < 1e8:
                shift = damping + np.abs(gradient).max()
                trial = state - axes @ (axes.T @ gradient / (np.abs(rates) + shift))
                if (new := self._objective(trial, owners, loss)) <= cost + 1e-13 * rank:
                    state, cost, damping = trial, new, max(damping / 10, 1e-7)
                    break
                damping = 10 * shift
            else:
                break
        amplitudes, *angles = state.reshape(-1, len(owners))
        return Sites(owners, np.array(angles)), amplitudes**2 / (amplitudes @ amplitudes)

    def optimize(self, loss: Array | None, tolerance: float) -> tuple[Sites, Array]:
        """Start on a grid; then settle the points, and add the peaks that are still too high."""
        sites = self.grid()
        for turn in track(range(_MOST_ROUNDS), "design"):
            support, weights = optimal_weights(
                self.values(sites), loss, tolerance if turn else 1e-6
            )
            sites = sites.take(support)
            if not turn:
                start = self._climbed(sites, Information(self.values(sites), weights, loss))
                merged = self._merged(start, weights, 1e-3 / (self.degree + 1))
                if np.linalg.cond(self.values(merged[0]) @ self.values(merged[0]).T) < 1e8:
                    sites, weights = merged
            while True:
                count = len(weights)
                sites, weights = self._merged(*self._settled(sites, weights, loss), 1e-5)
                sites, weights = sites.take(weights > 1e-10), weights[weights > 1e-10]
                if len(weights) == count:
                    break
            best = sites, weights / weights.sum()
            information = Information(self.values(sites), best[1], loss)
            tops, heights = self.peaks(information)
            if not (high := heights > information.level * (1 + tolerance)).any():
                break
            sites = sites.plus(tops.take(high))
        return best

    def refined(
        self, sites: Sites, weights: Array, losses: tuple[Any, Any], bits: int, balls: Balls
    ) -> tuple[Array, Array]:
        """The coordinates and weights to `bits`; `losses` holds L in floats and in balls."""
        rough = normalized(losses[0], self.values(sites), weights)
        fine = (
            None if rough is None else losses[1] * (np.abs(rough).max() / np.abs(losses[0]).max())
        )
        state = np.hstack([np.sqrt(weights), *sites.angles])
        residual = partial(self._gradient, owners=sites.owners, loss=fine, arithmetic=balls)
        root = refined_root(residual, self._hessian(state, sites.owners, rough), state, bits, balls)
        amplitudes, *angles = root.reshape(-1, len(weights))
        return self.points(Sites(sites.owners, np.array(angles)), balls), amplitudes**2 / (
            amplitudes**2
        ).sum()
