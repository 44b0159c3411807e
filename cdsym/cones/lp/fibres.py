"""∫|q|^p dμ with its gradient and Hessian in the coefficients of q, in float64.

A patch is swept by fibres: the curves along its last axis. On each, q is a Chebyshev series whose
zeros cut it into pieces without a kink.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from cdsym.arithmetic import Array, Floats
from cdsym.cones.basis import Orthonormal
from cdsym.cones.lp.rules import PANEL_NODES, Pieces, outer_rule, panel_rule, piecewise_rule
from cdsym.cones.patches import Patch, require_positive
from cdsym.errors import UndecidedError

_CHUNK_ENTRIES = 1 << 19
_MOST_HALVINGS, _MOST_PANELS, _SECTIONS = 24, 2_000, 5


class Taylor(NamedTuple):
    """An integral, its gradient and Hessian over p, and the mass that the rule gives to μ."""

    value: float
    gradient: Array
    hessian: Array
    mass: float

    def plus(self, other: "Taylor") -> "Taylor":
        pairs: Any = zip(self, other, strict=True)
        return Taylor(*(mine + theirs for mine, theirs in pairs))


class Atoms:
    """A finite sum. Below p = 2, |q| is smoothed to √(q² + smoothing²)."""

    def __init__(self, patch: Patch, basis: Orthonormal) -> None:
        points, weights = patch.atoms(Floats())
        self.patch, self.values, self.weights = patch, basis(points), require_positive(weights)

    def taylor(self, coefficients: Array, p: float, level: int, smoothing: float) -> Taylor:
        q = coefficients @ self.values
        squares = q * q + smoothing**2 + 1e-300
        weights = self.weights * squares ** (p / 2 - 1)
        bent = self.values * (weights * (1 + (p - 2) * q * q / squares))
        gradient = self.values @ (weights * q)
        return Taylor(weights @ squares, gradient, bent @ self.values.T, self.weights.sum())

    def nodes(self, coefficients: Array, p: float, level: int) -> tuple[Array, Array]:
        """The basis (rows) at the nodes of the rule, and its weights."""
        return self.values, self.weights


def _zeros(series: Array) -> Array:
    """The complex zeros of each Chebyshev series (rows), from its colleague matrix."""
    order = series.shape[1] - 1
    floor = 1e-15 * np.abs(series).max(axis=1) + 1e-300
    leading = np.where(np.abs(series[:, -1]) > floor, series[:, -1], floor)
    if order == 1:
        return np.asarray(-series[:, :1] / leading[:, None] + 0j)
    colleague = np.tile((np.eye(order, k=1) + np.eye(order, k=-1)) / 2, (len(series), 1, 1))
    colleague[:, 0, 1] = 1
    colleague[:, -1] -= series[:, :-1] / (2 * leading[:, None])
    return np.linalg.eigvals(colleague) + 0j


def cut_at_zeros(series: Array) -> tuple[Array, Pieces]:
    """The fibre of each piece, and the pieces. A zero just off the real axis also makes a cut."""
    zeros = _zeros(series)
    inside = np.abs(zeros.real) < 1 - 1e-13
    cutting = inside & (zeros.imag >= 0) & (zeros.imag < 1 / series.shape[1])
    real, places = cutting & (zeros.imag == 0), np.where(cutting, zeros.real, 1)
    slopes = chebyshev.chebval(places.T, chebyshev.chebder(series.T), tensor=False).T
    with np.errstate(all="ignore"):
        steps = chebyshev.chebval(places.T, series.T, tensor=False).T / slopes
    places = np.clip(places - np.where(real & (np.abs(steps) < 1e-4), steps, 0), -1, 1)
    order = np.argsort(places, axis=1)
    cuts = np.pad(
        (np.take_along_axis(places, order, 1) + 1) / 2, ((0, 0), (1, 1)), constant_values=(0, 1)
    )
    flags = np.pad(np.take_along_axis(real, order, 1), ((0, 0), (1, 1)))
    fibres, k = np.nonzero(cuts[:, 1:] > cuts[:, :-1])
    return fibres, Pieces(
        cuts[fibres, k], cuts[fibres, k + 1], flags[fibres, k], flags[fibres, k + 1]
    )


class Fibres:
    """The fibres over a `rule` for the other axes; series[f, k, j] is the basis on them."""

    def __init__(self, patch: Patch, basis: Orthonormal, rule: tuple[Array, Array]) -> None:
        self.patch, (self.outer, self.weights) = patch, rule
        degree = max(basis.kernel.degree, 1)
        for size in (degree + 3, 2 * degree + 24, 4 * degree + 64, 8 * degree + 256):
            places = chebyshev.chebpts1(size)
            points, _ = self._place(np.arange(len(self.weights)), (places[None, :] + 1) / 2)
            values = basis(points).reshape(-1, len(self.weights), size).transpose(1, 2, 0)
            series = np.linalg.inv(chebyshev.chebvander(places, size - 1)) @ values
            sizes = np.abs(series).max(axis=(0, 2))
            needed = np.flatnonzero(sizes > 1e-14 * size * sizes.max()).max() + 1
            if needed <= size - 2:
                self.series = np.ascontiguousarray(series[:, : max(needed, 2)])
                return
        raise UndecidedError(
            "the support is not smooth enough to integrate over in float64; move it near the "
            "origin, or split it at its corners and join the parts with cd.Mixture"
        )

    def _place(self, fibres: Array, nodes: Array) -> tuple[Array, Array]:
        last = np.broadcast_to(nodes, (len(fibres), nodes.shape[1]))
        outer = np.repeat(self.outer[:, fibres], nodes.shape[1], axis=1)
        points, density = self.patch.place(np.vstack([outer, last.ravel()]), Floats())
        return points, density.reshape(last.shape)

    def _rule(
        self, own: Array, rows: Array, p: float, level: int
    ) -> tuple[Array, Array, Array, Array]:
        """For the fibres `rows`: each piece's fibre, Chebyshev values, weights and bends."""
        fibres, pieces = cut_at_zeros(own[rows])
        fibres = rows[fibres]
        rule = piecewise_rule(self.patch, pieces, p, level, Floats())
        density = require_positive(self._place(fibres, rule.nodes)[1])
        table = chebyshev.chebvander(2 * rule.nodes - 1, own.shape[1] - 1)
        return fibres, table, rule.weights * density * self.weights[fibres, None], rule.bends

    def _chunks(self, level: int) -> list[Array]:
        count, order, _ = self.series.shape
        return np.array_split(
            np.arange(count), min(count, 1 + (count * order**2 << level + 2) // _CHUNK_ENTRIES)
        )

    def shares(self, coefficients: Array, p: float, level: int, floor: float) -> Array:
        """What each fibre adds to the integral of |q|^p + floor."""
        own, total = self.series @ coefficients, np.zeros(len(self.series))
        for rows in self._chunks(level):
            fibres, table, weights, _ = self._rule(own, rows, p, level)
            q = (table @ own[fibres, :, None])[:, :, 0]
            total += np.bincount(
                fibres, (weights * (np.abs(q) ** p + floor)).sum(axis=1), len(total)
            )
        return total

    def taylor(self, coefficients: Array, p: float, level: int, smoothing: float) -> Taylor:
        own = self.series @ coefficients
        count, order = own.shape
        gradients, hessians = np.zeros((count, order)), np.zeros((count, order, order))
        value = mass = 0.0
        for rows in self._chunks(level):
            fibres, table, weights, bends = self._rule(own, rows, p, level)
            q = (table @ own[fibres, :, None])[:, :, 0]
            powered = weights * (np.abs(q) + 1e-100) ** (p - 2)
            value, mass = value + (powered * q * q).sum(), mass + weights.sum()
            firsts = np.searchsorted(fibres, rows)
            gradients[rows] = np.add.reduceat(((powered * q)[:, None, :] @ table)[:, 0], firsts)
            bent = (table * (powered * bends)[:, :, None]).transpose(0, 2, 1) @ table
            hessians[rows] = np.add.reduceat(bent, firsts)
        flat = self.series.reshape(count * order, -1)
        hessian = flat.T @ (hessians @ self.series).reshape(flat.shape)
        return Taylor(value, gradients.ravel() @ flat, hessian, mass)

    def nodes(self, coefficients: Array, p: float, level: int) -> tuple[Array, Array]:
        """The basis (rows) at the nodes of the rule that suits q, and its weights."""
        own = self.series @ coefficients
        fibres, table, weights, _ = self._rule(own, np.arange(len(own)), p, level)
        return (table @ self.series[fibres]).reshape(weights.size, -1).T, weights.ravel()


def crossing_axis(patch: Patch, basis: Orthonormal, coefficients: Array) -> int:
    """An axis along which q varies. Fibres that run along its zeros would give the sum corners."""
    if patch.dim < 2:
        return patch.dim - 1
    start, end = np.random.default_rng(0).uniform(size=(2, patch.dim, 32))
    moved = [np.where(axis[:, None], end, start) for axis in np.eye(patch.dim, dtype=bool)]
    points = patch.place(np.hstack([start, *moved]), Floats())[0]
    here, *others = (coefficients @ basis(points)).reshape(patch.dim + 1, -1)
    changes = np.abs(np.array(others) - here).sum(axis=1)
    if changes[-1] < changes.max() / 3:
        with suppress(UndecidedError):
            Fibres(turned := patch.with_last(int(changes.argmax())), basis, outer_rule(turned, 2))
            return int(changes.argmax())
    return patch.dim - 1


def _kinks(patch: Patch, basis: Orthonormal, coefficients: Array) -> Array:
    """Where on the first of two axes a fibre gains or loses a zero of q, or q turns its sign."""

    def patterns(places: Array) -> Array:
        rule = places.reshape(1, -1), np.ones(places.size)
        own = Fibres(patch, basis, rule).series @ coefficients
        fibres, pieces = cut_at_zeros(own)
        counts = np.bincount(fibres, pieces.zero_at_high, len(own))
        return np.asarray(2 * counts + (own.sum(axis=1) > 0)).reshape(places.shape)

    most = 16 * basis.kernel.degree + 32
    places = np.sin(np.linspace(1e-5, np.pi / 2 - 1e-5, most))[None, :] ** 2
    for _ in range(_SECTIONS):
        rows, k = (index[:most] for index in np.nonzero(np.diff(patterns(places))))
        places = np.linspace(places[rows, k], places[rows, k + 1], 17, axis=1)
        if not len(rows):
            break
    return places[:, 8]


def adapted(
    patch: Patch,
    basis: Orthonormal,
    coefficients: Array,
    p: float,
    level: int,
    floor: float,
    tolerance: float,
) -> tuple[Fibres, float]:
    """Fibres of a patch with two axes that crowd where a fibre touches the zero set of q.

    The panels end at the kinks, since one between a panel's end and its first node would go
    unseen. A panel is halved while that changes the integral of |q|^p + floor by
    `tolerance`; the floor makes the rule resolve the measure too. Also returns the error.
    """

    def integrals(low: Array, high: Array) -> Array:
        fibres = Fibres(patch, basis, panel_rule(patch, low, high))
        shares = fibres.shares(coefficients, p, level, floor)
        return np.asarray(shares.reshape(-1, PANEL_NODES).sum(axis=1))

    cuts = np.sin(np.linspace(0, np.pi / 2, 2 * basis.kernel.degree + 7)) ** 2
    cuts = np.union1d(cuts, _kinks(patch, basis, coefficients))
    low, high, error = cuts[:-1], cuts[1:], 0.0
    done: list[list[Array]] = []
    whole = integrals(low, high)
    while len(low):
        middle = (low + high) / 2
        low, high = np.hstack([low, middle]), np.hstack([middle, high])
        halves = integrals(low, high)
        changes = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - whole), 2)
        settled = (changes < tolerance) | (len(done) > _MOST_HALVINGS or len(low) > _MOST_PANELS)
        error += changes[settled].sum() / 2
        done.append([low[settled], high[settled]])
        low, high, whole = low[~settled], high[~settled], halves[~settled]
    return Fibres(patch, basis, panel_rule(patch, *np.hstack(done))), error
