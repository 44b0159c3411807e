"""Points with their noise, and the values of equations on them, in float64."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Balls, Floats
from cdsym.arithmetic.balls import magnitude
from cdsym.measures import Points
from cdsym.polynomials import derivative, graded_exponents, monomial_values, positions, translate
from cdsym.reading import Rounding
from cdsym.varieties.generators import Generator

_CHUNK_ROWS = 1 << 13
# No column is trusted beyond this many float64 roundings at its own scale.
FLOAT_ROUNDINGS = 4


@dataclass(frozen=True)
class Sample:
    """All points, with a standard deviation for each cell.

    That is the `given` one where it is not NaN, else the one that the `rounding` implies.
    """

    points: Points
    rounding: Rounding | None
    given: Array
    weights: Array | None = None

    @cached_property
    def float_noise(self) -> Array:
        scales = Floats().array(self.points.scales)
        relative = 2.0 ** (1 - np.where(self.points.bits > 0, self.points.bits, 53).clip(max=53))
        if self.rounding is not None:
            single = [column.float_type == "float32" for column in self.rounding.columns]
            relative = np.where(single, 2.0**-23, relative)
        relative = np.where(np.isnan(self.given), relative, EPSILON)
        return np.asarray(FLOAT_ROUNDINGS * relative * np.where(scales > 0, scales, 1e-100))

    def noise(self, rows: Array) -> Array:
        """The standard deviations of the cells in some (n, d) rows."""
        implied = np.zeros(rows.shape)
        if self.rounding is not None and np.isnan(self.given).any():
            implied = 10.0 ** self.rounding.log10_steps(rows) / math.sqrt(12)
        return np.maximum(np.where(np.isnan(self.given), implied, self.given), self.float_noise)

    def with_noise(self, given: Array) -> "Sample":
        return replace(self, given=given)

    def pick(self, count: int) -> Array:
        """About `count` row numbers, one at random from each stretch of rows."""
        total = len(self.points)
        if total <= count:
            return np.arange(total)
        starts = np.linspace(0, total, count + 1).astype(np.int64)
        return np.asarray(np.random.default_rng(0).integers(starts[:-1], starts[1:]))

    def part(self, rows: Array) -> "Part":
        """The distinct points among `rows` that have weight."""
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        rows, weights = rows[weights > 0], weights[weights > 0]
        floats = self.points.float_rows(rows)
        # Points that differ by rounding errors alone are one point.
        cells = np.round(floats / (1024 * EPSILON * np.abs(floats).max(axis=0).clip(1e-300)))
        order = np.lexsort(cells.T)
        starts = np.flatnonzero(np.r_[True, np.diff(cells[order], axis=0).any(axis=1)])
        first = order[starts]
        merged = np.maximum.reduceat(weights[order], starts)
        return Part(self, rows[first], floats[first], merged / merged.sum())


@dataclass(frozen=True)
class Part:
    """The distinct points that a fit sees, in standardised coordinates (x − center)/scales."""

    sample: Sample
    rows: Array
    floats: Array
    weights: Array

    @cached_property
    def center(self) -> Array:
        return np.asarray(self.floats[0] + self.weights @ (self.floats - self.floats[0]))

    @cached_property
    def cell_noise(self) -> Array:
        return self.sample.noise(self.floats)

    @cached_property
    def _least_scales(self) -> Array:
        return np.asarray(10 * self.cell_noise.max(axis=0))

    @cached_property
    def scales(self) -> Array:
        spread = np.sqrt(self.weights @ (self.floats - self.center) ** 2)
        return np.asarray(np.maximum(spread, self._least_scales))

    @property
    def varying(self) -> Array:
        """The columns that spread well beyond their noise."""
        return np.asarray(self.scales > self._least_scales)

    def standardized(self, floats: Array) -> Array:
        """(n, d) points as one standardised row for each axis."""
        return np.ascontiguousarray(((floats - self.center) / self.scales).T)

    @cached_property
    def coordinates(self) -> Array:
        return self.standardized(self.floats)

    @cached_property
    def noise(self) -> Array:
        return np.ascontiguousarray((self.cell_noise / self.scales).T)

    def change_of_basis(
        self, columns: Array, variables: tuple[int, ...], degree: int, balls: Balls
    ) -> Array:
        """Polynomials in the user's `variables` as polynomials in the standardised ones."""
        exponents = graded_exponents(len(variables), degree)
        center, scales = (balls.array(v[[*variables]]) for v in (self.center, self.scales))
        sizes = (scales ** exponents.astype(object)).prod(axis=1)
        return balls.midpoint(translate(columns, exponents, center) * sizes[:, None])


class Gauge:
    """Measures how far points lie from the zeros of some generators, at first order."""

    def __init__(self, generators: list[Generator], part: Part) -> None:
        self._part = part
        dim, degree = len(part.center), max(generator.degree for generator in generators)
        exponents = graded_exponents(dim, degree)
        with Balls(256 + 64 * degree) as balls:
            columns = balls.zeros(len(exponents), len(generators))
            for column, generator in zip(columns.T, generators, strict=True):
                column[positions(generator.exponents)] = balls.array([*generator.terms.values()])
            columns = part.change_of_basis(columns, tuple(range(dim)), degree, balls)
            self._columns = (columns / np.array([*map(magnitude, columns.T)])).astype(float)
        floats = Floats()
        self._slopes = np.array(
            [derivative(self._columns, exponents, j, floats) for j in range(dim)]
        )
        self._exponents = exponents
        monomials = monomial_values(
            part.coordinates[:, :: len(part.rows) // 500 + 1], exponents, floats
        )
        bends = [
            np.array(
                [
                    derivative(slope, exponents, j, floats).T @ monomials / part.scales[j]
                    for j in range(dim)
                ]
            )
            / scale
            for slope, scale in zip(self._slopes, part.scales, strict=True)
        ]
        self._curvature = np.sqrt(sum((bend**2).mean(axis=2).sum(axis=0) for bend in bends))[
            :, None
        ]
        self._typical = np.zeros((len(generators), 1))
        self._typical = np.median(self._residuals(part.floats[:_CHUNK_ROWS])[2], axis=1)[:, None]

    def _residuals(self, floats: Array) -> tuple[Array, Array, Array]:
        """|g|, |∇g| in the user's units, and the standard deviation of g that the noise implies."""
        part = self._part
        monomials = monomial_values(part.standardized(floats), self._exponents, Floats())
        noise = part.sample.noise(floats).T
        slope, spread = 0.0, (4 * EPSILON * np.abs(self._columns.T) @ np.abs(monomials)) ** 2
        for columns, scale, sigma in zip(self._slopes, part.scales, noise, strict=True):
            squares = (columns.T @ monomials / scale) ** 2
            slope, spread = slope + squares, spread + squares * sigma**2
        return (
            np.abs(self._columns.T @ monomials),
            np.sqrt(slope),
            np.sqrt(spread + self._typical**2 / 4),
        )

    def measure(self, floats: Array) -> tuple[Array, Array]:
        """For each generator (row) and point: the distance, and the residual in units of noise."""
        with np.errstate(all="ignore"):
            residual, slope, spread = self._residuals(floats)
            # The curvature keeps the distance finite where the gradient vanishes.
            distance = residual / np.sqrt(slope**2 + self._curvature * residual / 2).clip(1e-300)
            return distance, np.nan_to_num(residual / spread.clip(1e-300), nan=np.inf)

    def linearized(self, standardized: Array) -> tuple[Array, Array]:
        """values[point, generator] and slopes[point, generator, axis], all standardised."""
        monomials = monomial_values(standardized.T, self._exponents, Floats()).T
        return monomials @ self._columns, np.moveaxis(monomials @ self._slopes, 0, 2)

    def scan(self) -> Iterator[tuple[Array, Array, Array]]:
        """`measure` on every point with weight, a chunk at a time, with the row numbers."""
        sample, start = self._part.sample, 0
        for chunk in sample.points.chunks(_CHUNK_ROWS):
            rows = np.arange(start, start := start + len(chunk))
            if sample.weights is not None:
                rows, chunk = rows[sample.weights[rows] > 0], chunk[sample.weights[rows] > 0]
            yield rows, *self.measure(chunk)
