"""A basis that is orthonormal on a sample of a cloud, and the pass that measures it on all.

Points that the basis does not suit are *exceptional*: it is huge there, or a relation that holds
on the sample fails. They stay out of the Gram matrix, which so remains well conditioned. They join
the sample for another try; if that makes the recurrence unstable, they are left to ball arithmetic.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.arithmetic.floats import LongFloats, column_squares, rounding_errors
from cdsym.christoffel.arnoldi import Fit, fit
from cdsym.christoffel.axes import Axes
from cdsym.christoffel.passes import Sample, chunk_rows, summarize
from cdsym.christoffel.recurrence import Recurrence
from cdsym.measures import Empirical
from cdsym.measures.points import Points
from cdsym.polynomials import monomial_count

_STABLE = 1e-10
_NEEDS_LONG_FLOATS = 6e-9
# A less stable recurrence still serves a kernel that makes no use of its weakest directions.
_USABLE = 1e-5
_TRIMMED_SHARES = (0.01, 0.04, 0.12, 0.3)
_FAR = 1.8
_EXCEPTIONAL_LEVERAGE = 1e4
_ENLARGEMENTS = 3


@dataclass(frozen=True)
class Tally:
    """The Gram matrix over the ordinary points, yet to be divided by `mass`, and the odd rows.

    `violated` says that some point breaks a relation. `oddness` is above 1 for exceptional rows.
    All of those are kept, and the oddest others.
    """

    gram: Array
    mass: float
    violated: bool
    rows: Array
    oddness: Array

    @property
    def exceptional(self) -> Array:
        return np.asarray(self.rows[self.oddness > 1])

    def pruned(self) -> "Tally":
        count = max(2 * len(self.gram), int((self.oddness > 1).sum()))
        kept = np.argsort(-self.oddness, kind="stable")[:count]
        return replace(self, rows=self.rows[kept], oddness=self.oddness[kept])

    def merge(self, other: "Tally") -> "Tally":
        rows, oddness = np.append(self.rows, other.rows), np.append(self.oddness, other.oddness)
        violated = self.violated or other.violated
        return Tally(
            self.gram + other.gram, self.mass + other.mass, violated, rows, oddness
        ).pruned()


@dataclass(frozen=True)
class SketchBasis:
    """A recurrence in some axes, orthonormal on a sample whose weights are divided by `mass`.

    Its relations count as holding up to `limits`, one for each degree.
    """

    axes: Axes
    recurrence: Recurrence
    limits: Array | None
    mass: float
    kind: type[Floats] = Floats

    def values(self, points: Points, rows: slice | Array, floats: Floats) -> Array:
        """The polynomials (rows) at some points (columns)."""
        floats = self.kind(floats.seed)
        return np.asarray(self.recurrence.run(self.axes(points, rows, floats), floats)[0], float)

    def inspect(self, points: Points, rows: slice | Array) -> tuple[Array, Array, Array]:
        """The values, their squared norms, and each degree's residual relative to them."""
        floats, check = self.kind(), self.limits is not None
        values, residuals = self.recurrence.run(self.axes(points, rows, floats), floats, check)
        values = np.asarray(values, float)
        if not check:
            return values, column_squares(values), np.empty((0, values.shape[1]))
        blocks = np.split(values, self.recurrence.ends[:-1])
        squares = np.cumsum([*map(column_squares, blocks)], axis=0)
        failures = np.array([*map(column_squares, residuals)], float)
        return values, squares[-1], np.sqrt(failures / squares[1:])

    def violation(self, residuals: Array) -> Array:
        """Above 1 where a relation fails."""
        limits = np.ones(0) if self.limits is None else self.limits
        return np.asarray((residuals / limits[:, None]).max(axis=0, initial=0))

    def tally(self, atoms: Empirical) -> Tally:
        """One pass over all atoms."""
        step = chunk_rows(self.recurrence.ends[-1])
        tally = summarize(atoms, self._chunk_tally, Tally.merge, step)
        return tally if atoms.normalize else replace(tally, mass=1.0)

    def _chunk_tally(self, points: Points, rows: slice, weights: Array | None, first: int) -> Tally:
        values, squares, residuals = self.inspect(points, rows)
        leverages = squares * (1 if weights is None else weights) / self.mass
        violations = self.violation(residuals)
        oddness = np.maximum(leverages / _EXCEPTIONAL_LEVERAGE, violations)
        if weights is not None:
            values *= np.sqrt(weights)
        oddness[np.isnan(oddness)] = np.inf
        values[:, oddness > 1] = 0
        mass = len(squares) if weights is None else weights.sum()
        violated = not ((violations <= 1) & np.isfinite(squares)).all()
        places = first + np.arange(len(squares))
        return Tally(values @ values.T, mass, violated, places, oddness).pruned()


class Sketch:
    """Arnoldi's process on a sample. Raises `LinAlgError` where float64 breaks down."""

    def __init__(self, sample: Sample, degree: int, kind: type[Floats]) -> None:
        self.kind = kind
        self.sample, self.degree = sample, degree
        self.axes = Axes.of(sample.points)
        self.coordinates = self.axes(sample.points, slice(None), Floats())
        self.fit: Fit = fit(self.coordinates, sample.weights, degree)

    @cached_property
    def basis(self) -> SketchBasis:
        recurrence, mass = self.fit.recurrence.three_term(), self.sample.weights.sum()
        if self.fit.is_full_rank:
            return SketchBasis(self.axes, recurrence, None, mass, self.kind)
        unlimited = SketchBasis(
            self.axes, recurrence, np.full(self.degree, np.inf), mass, self.kind
        )
        residuals = unlimited.inspect(self.sample.points, slice(None))[2]
        return replace(unlimited, limits=30 * (residuals.max(axis=1) + EPSILON))

    @cached_property
    def instability(self) -> float:
        """The rounding error of the basis, in the norm in which it is orthonormal."""
        errors = rounding_errors(partial(self.basis.values, self.sample.points, slice(None)))
        error = np.linalg.norm(errors * np.sqrt(self.sample.weights / self.basis.mass))
        return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))


def sketch_of(sample: Sample, degree: int, kind: type[Floats] = Floats) -> Sketch | None:
    """The sketch of `sample`, unless float64 breaks down on it."""
    if not (np.isfinite(sample.points.floats).all() and 1e-140 < sample.weights.sum() < 1e140):
        return None
    try:
        with np.errstate(all="ignore"):
            sketch = Sketch(sample, degree, kind)
            return sketch if np.isfinite(sketch.fit.drift) else None
    except np.linalg.LinAlgError:
        return None


def _remoteness(points: Array) -> Array:
    """How far out each point is, by quantiles, since the outermost points dominate every mean."""
    offsets = np.abs(points - np.median(points, axis=0))
    spreads = np.quantile(offsets, 0.9, axis=0)
    return np.asarray(np.where(spreads > 0, offsets / spreads, 0).max(axis=1))


def _steadiest(sample: Sample, best: Sketch | None, degree: int) -> Sketch | None:
    """Far points make a recurrence unstable, so ever more are trimmed while that helps."""
    for share in _TRIMMED_SHARES:
        least = best.instability if best else np.inf
        if least <= _STABLE or len(sample.rows) < 3 * monomial_count(sample.points.dim, degree):
            break
        remoteness = _remoteness(sample.points.floats)
        if not remoteness.max() > _FAR:
            break
        other = sketch_of(sample.only(remoteness <= np.quantile(remoteness, 1 - share)), degree)
        if other and other.instability < least / 3:
            best = other
    if best and best.instability > _NEEDS_LONG_FLOATS:
        best = sketch_of(best.sample, degree, LongFloats)
    return best if best and best.instability <= _USABLE else None


def _distinct_exceptions(atoms: Empirical, tally: Tally) -> Array:
    """The oddest rows that are different points, enough to mend a sample."""
    most = 200 + 2 * len(tally.gram)
    rows = tally.rows[: 50 * most]
    first = np.unique(atoms.cloud.float_rows(rows), axis=0, return_index=True)[1]
    return np.asarray(rows[np.sort(first)[:most]])


def survey(
    atoms: Empirical, sample: Sample, first: Sketch | None, degree: int
) -> tuple[Sketch, Tally] | None:
    """A sketch that leaves few exceptional points, and its tally over all atoms."""
    with np.errstate(all="ignore"):
        sketch = _steadiest(sample, first, degree)
        if sketch is None:
            return None
        tally = sketch.basis.tally(atoms)
        for _ in range(_ENLARGEMENTS):
            if not len(tally.exceptional):
                break
            sample = sketch.sample.joined(atoms, _distinct_exceptions(atoms, tally))
            larger = sketch_of(sample, degree, sketch.kind)
            if larger is None or not larger.instability <= max(_STABLE, 2 * sketch.instability):
                break
            sketch = larger
            tally = sketch.basis.tally(atoms)
    return sketch, tally
