"""How nearly the polynomials of each degree vanish on noisy points, in float64.

Arnoldi's process carries the gradients along. The candidates of a degree are products of the
polynomials kept so far, so multiples of earlier equations never enter. Taubin's ratio
|q| / |σ·∇q| then gives each candidate's distance from the points in units of their noise σ: about
one or less for an equation.
"""

from dataclasses import dataclass

import numpy as np

from cdsym.arithmetic import EPSILON, Array
from cdsym.christoffel.recurrence import candidates
from cdsym.polynomials import monomial_count

# Distances below this are not told apart, which keeps the others accurate.
_LEAST_DISTANCE = 1e-3


def triangle_of(tall: Array) -> Array:
    """R with RᵀR = tallᵀ·tall, without squaring the condition number."""
    return np.asarray(np.linalg.qr(tall, mode="r"))


@dataclass(frozen=True)
class Block:
    """Polynomials (rows) at the points: weighted values, and slopes[axis] times the noise."""

    values: Array
    slopes: Array

    def mixed(self, matrix: Array) -> "Block":
        return Block(matrix @ self.values, matrix @ self.slopes)


@dataclass(frozen=True)
class Level:
    """One degree: ascending `distances`, of which the first `nulls` lie under `cut`."""

    degree: int
    distances: Array
    nulls: int
    cut: float
    rank: int
    spare_points: int
    null_block: Block
    kept_block: Block
    # 1 − leverage of each point: before this degree, and with it.
    freedom_before: Array
    freedom: Array


class Spectrum:
    """The levels of standardised points (one row for each axis) with `noise` of the same shape."""

    def __init__(self, points: Array, noise: Array, weights: Array) -> None:
        self._points, self._root_weights = points, np.sqrt(weights / weights.sum())
        self._noise = noise * self._root_weights
        dim, count = points.shape
        self._blocks = [Block(self._root_weights[None, :], np.zeros((dim, 1, count)))]
        self._linear = np.empty((0, count))
        self._linear_slopes = np.empty((0, dim))
        self._residual = 0.0
        self.levels: list[Level] = []

    @property
    def rank(self) -> int:
        return sum(len(block.values) for block in self._blocks)

    @property
    def most_candidates(self) -> int:
        """An upper bound on the number of candidates of the next degree."""
        if not self.levels:
            return len(self._points)
        variables, last = len(self._linear), len(self._blocks[-1].values)
        free = monomial_count(variables - 1, len(self._blocks)) if variables else 0
        return min(variables * last, free)

    def _new_combinations(self) -> Array:
        """Orthonormal combinations of the products u_i·Q_b that are not zero by commutativity.

        u_i (u_j Q) = u_j (u_i Q) gives the Koszul relations; in them lie the multiples too.
        """
        older, last = self._blocks[-2].values, self._blocks[-1].values
        forward = np.array([(older * u) @ last.T for u in self._linear])
        variables, _, width = forward.shape
        cross = np.einsum("jab,iac->ibjc", forward, forward, optimize=True)
        gram = np.kron(np.eye(variables), np.einsum("iab,iac->bc", forward, forward))
        squares, vectors = np.linalg.eigh(gram - cross.reshape(variables * width, -1))
        # One combination too many is harmless: it then turns out to vanish on the points.
        tolerance = np.clip(30 * self._residual, 1e-3, 0.1)
        count = min(int((squares <= tolerance**2).sum()), self.most_candidates)
        if not any(level.nulls for level in self.levels[1:]):
            count = self.most_candidates
        return np.asarray(vectors[:, :count].T)

    def _candidates(self) -> Block:
        if not self.levels:
            slopes = np.eye(len(self._points))[:, :, None] * self._noise[:, None, :]
            return Block(self._points * self._root_weights, slopes)
        mix, last = self._new_combinations(), self._blocks[-1]
        plain = last.values / self._root_weights
        by_variable = mix.reshape(len(mix), len(self._linear), len(plain))
        slopes = np.empty((len(self._points), len(mix), len(self._root_weights)))
        for axis, noise in enumerate(self._noise):
            # The product rule.
            slopes[axis] = mix @ candidates(self._linear, last.slopes[axis])
            slopes[axis] += np.einsum("cib,i->cb", by_variable, self._linear_slopes[:, axis]) @ (
                plain * noise
            )
        return Block(mix @ candidates(self._linear, last.values), slopes)

    def _project(self, block: Block) -> None:
        """Make `block` orthogonal to all polynomials kept, in place."""
        for earlier in reversed(self._blocks):
            overlaps = block.values @ earlier.values.T
            block.values[:] -= overlaps @ earlier.values
            if np.abs(overlaps).max(initial=0) > 1e-9:
                block.slopes[:] -= overlaps @ earlier.slopes

    def _freedom(self) -> Array:
        freedom = 1 - sum(np.einsum("ij,ij->j", b.values, b.values) for b in self._blocks)
        return np.where(freedom > 1e-13, freedom, 0.0)

    def next_level(self) -> Level:
        """Decide one more degree."""
        block = self._candidates()
        size, count = block.values.shape
        rounding = (
            8 * EPSILON * len(self._blocks) * np.linalg.norm(block.values, axis=1).max(initial=0)
        )
        self._project(block)
        self._project(block)
        # A polynomial is steep at an isolated point, but can be made to vanish there anyway.
        freedom = self._freedom()
        noise_gram = sum((slope * freedom) @ slope.T for slope in block.slopes)
        squares, vectors = np.linalg.eigh(noise_gram)
        noise = (vectors * np.sqrt(squares.clip(0) + rounding**2 + 1e-300)).T
        triangle = triangle_of(np.vstack([block.values.T, _LEAST_DISTANCE * noise]))
        whiten = np.linalg.inv(triangle).T
        directions, closeness, _ = np.linalg.svd(whiten @ noise.T)
        mix, distances = directions.T @ whiten, 1 / closeness.clip(1e-100)
        rank = self.rank
        spare = max(count - rank - int((distances > 2).sum()), 1)
        cut = max(2, 1 + np.sqrt(size / spare) + 5 / np.sqrt(2 * spare))
        distances = distances * np.sqrt((count - rank) / spare if count > rank else 1)
        nulls = max(int((distances <= cut).sum()), size - (count - rank))
        null_block, kept = block.mixed(mix[:nulls]), block.mixed(mix[nulls:])
        if nulls:
            lengths = np.linalg.norm(null_block.values, axis=1) / np.linalg.norm(
                mix[:nulls], axis=1
            )
            self._residual = max(self._residual, float(lengths.max()) * bool(self.levels))
        self._project(kept)
        correction = np.linalg.inv(np.linalg.cholesky(kept.values @ kept.values.T))
        self._blocks.append(kept.mixed(correction))
        if not self.levels:
            self._linear = self._blocks[1].values / self._root_weights
            self._linear_slopes = correction @ mix[nulls:]
        level = Level(
            len(self.levels) + 1,
            distances,
            nulls,
            float(cut),
            self.rank,
            count - self.rank,
            null_block,
            self._blocks[-1],
            freedom,
            self._freedom(),
        )
        self.levels.append(level)
        return level


def lack_of_fit(level: Level, following: Level) -> bool:
    """Whether the residuals of a level's equations follow polynomials of the next degree.

    Noise has no such pattern. An arc too short for its noise passes for a line, but for this.
    """
    clear = following.distances[following.nulls :] > 5
    shapes = following.kept_block.values[clear]
    shape_slopes = following.kept_block.slopes[:, clear]
    freedoms = len(shapes)
    for i in np.flatnonzero(level.distances[: level.nulls] > 0.3):
        residual, slopes = level.null_block.values[i], level.null_block.slopes[:, i]
        # The noise itself correlates any two polynomials whose gradients are not orthogonal.
        by_noise = np.abs(np.einsum("jbn,jn->b", shape_slopes, slopes)) * level.distances[i] ** 2
        overlaps = (np.abs(shapes @ residual) - 2 * by_noise).clip(0)
        variances = shapes**2 @ residual**2
        significant = (overlaps**2 / variances).sum() > freedoms + 4 * np.sqrt(2 * freedoms) + 13
        if significant and (overlaps**2 - 2 * variances).sum() > 0.04 * residual @ residual:
            return True
    return False
