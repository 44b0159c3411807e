"""Whether points lie on the variety of some polynomials, exactly or within a tolerance."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from cdsym.arithmetic import (
    EPSILON,
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    each,
    exact_arithmetic,
    with_enough_bits,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.errors import UndecidedError
from cdsym.measures import Measure
from cdsym.measures.points import Points
from cdsym.measures.uncertainty import REACH, relative_uncertainty
from cdsym.polynomials import derivative, monomial_values, translate

_CHUNK_ENTRIES = 1 << 18


@dataclass(frozen=True)
class Tolerance:
    """A point may be off by absolute[j] + relative[j]·|x_j| along axis j; both are Fractions."""

    absolute: Array
    relative: Array

    @property
    def is_zero(self) -> bool:
        return not (self.absolute.any() or self.relative.any())


class Frame:
    """Where a measure lies: the mean of each coordinate, and its size."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    @cached_property
    def _mean_and_size(self) -> tuple[Array, Array]:
        unit = np.eye(self.measure.dim, dtype=np.int64)

        def compute(balls: Balls) -> tuple[Array, Array]:
            values = self.measure.moments(np.vstack([0 * unit[:1], unit, 2 * unit]), balls)
            means, squares = balls.midpoint(values[1:] / values[0]).reshape(2, -1)
            sizes = each(midpoint_fraction, 2 * balls.normalizers(abs(squares)))
            return np.nan_to_num(means.astype(float), posinf=0, neginf=0), sizes

        return with_enough_bits(compute)

    @property
    def center(self) -> Array:
        return self._mean_and_size[0]

    @property
    def sizes(self) -> Array:
        """Twice the root mean square; an axis on which that vanishes takes the largest."""
        sizes = self._mean_and_size[1]
        return np.where(sizes == 0, sizes.max(), sizes)

    def tolerance(self, points: Points, noise: Array | None, own_bits: int) -> Tolerance:
        """How far `points` may lie from a support that is itself known to `own_bits` bits."""
        if noise is not None:
            return Tolerance(REACH * noise, 0 * noise)
        own = relative_uncertainty(own_bits) if own_bits else Fraction(0)
        relative = REACH * each(lambda given: max(given, own), points.relative_uncertainty)
        return Tolerance(relative * self.sizes if relative.any() else relative, relative)


class Relations:
    """Polynomials, as coefficients[copy, monomial, relation] over graded `exponents`.

    Copies after the first come from shaken data, and show how uncertain the first is.
    `constants` generate the field of exact coefficients.
    """

    def __init__(
        self, exponents: Array, coefficients: Array, constants: list[Number], bits: int = 0
    ) -> None:
        self.exponents, self.coefficients, self.constants = exponents, coefficients, constants
        self.bits = bits

    def vanish_at(self, points: Points) -> Array:
        """At which points all relations are exactly zero."""
        field = exact_arithmetic([*self.constants, *points.constants])
        columns = field.array(self.coefficients[0])
        used = ~field.is_zero(columns).all(axis=1)
        monomials = monomial_values(points.coordinates(field), self.exponents[used], field)
        residuals = field.matmul(monomials.T, columns[used])
        on = field.is_zero(residuals).all(axis=1)
        if points.is_symbolic and any(
            not any(value.is_number and value != 0 for value in row)
            for row in field.to_sympy(residuals[~on])
        ):
            raise UndecidedError(
                "whether this point lies on the variety of the measure depends on its symbols; "
                "K.polynomial() gives p_n on the variety"
            )
        return np.asarray(on)

    def witness(self, monomials: Array, arithmetic: Arithmetic) -> Array:
        """A relation that is far from zero at the point whose graded `monomials` are given."""
        columns = arithmetic.zeros(len(monomials), self.coefficients.shape[2])
        columns[: len(self.exponents)] = arithmetic.array(self.coefficients[0])
        terms = columns * monomials[:, None]
        if isinstance(arithmetic, Balls):
            shares = (abs(terms.sum(axis=0)) / abs(terms).sum(axis=0)).astype(float)
            return columns[:, np.argmax(np.nan_to_num(shares).round(9))]
        return columns[:, np.argmin(arithmetic.is_zero(terms.sum(axis=0)))]

    def hold_within(self, points: Points, tolerance: Tolerance, frame: Frame) -> Array:
        """At which points every relation is as small as `tolerance` and its own error allow."""
        finest = min((size for size in tolerance.relative if size), default=Fraction(1))
        bits = self.bits + 4 * finest.denominator.bit_length() + 64 * int(self.exponents.max() + 2)
        on = np.zeros(len(points), dtype=bool)
        step = max(1, _CHUNK_ENTRIES // len(self.exponents))
        with Balls(bits) as balls, np.errstate(all="ignore"):
            center = balls.array(frame.center)
            centred = np.array(
                [translate(balls.array(copy), self.exponents, center) for copy in self.coefficients]
            )
            parts = np.concatenate([centred[:1], centred[1:] - centred[0]])
            floats = parts.astype(float)
            for start in range(0, len(points), step):
                rows = np.arange(start, min(start + step, len(points)))
                offsets = points.offsets(frame.center, rows)
                residual, allowed, size = self._test(floats, offsets, tolerance, frame, Floats())
                rounding = 2 * EPSILON * size
                clear = (size > 1e-280) & (size < 1e280)
                holds = clear & (residual <= allowed) & (rounding <= allowed)
                on[rows] = holds.all(axis=0)
                if not (points.fits_floats or on[rows].all()):
                    # Rounding the coordinates to floats has moved the points.
                    wider = replace(tolerance, relative=tolerance.relative + Fraction(4 * EPSILON))
                    allowed = self._test(floats, offsets, wider, frame, Floats())[1]
                fails = (clear & (residual > allowed + 32 * rounding)).any(axis=0)
                if len(unsure := rows[~on[rows] & ~fails]):
                    offsets = points.coordinates(balls, unsure) - center[:, None]
                    residual, allowed, _ = self._test(parts, offsets, tolerance, frame, balls)
                    on[unsure] = ~(residual > allowed).any(axis=0)
        return on

    def _test(
        self,
        parts: Array,
        offsets: Array,
        tolerance: Tolerance,
        frame: Frame,
        arithmetic: Arithmetic,
    ) -> tuple[Array, Array, Array]:
        """|q(x)|, the most that it may be, and Σ|c||x^e|; one row for each relation."""
        monomials = monomial_values(offsets, self.exponents, arithmetic)

        def size_of(columns: Array) -> Array:
            return np.asarray(abs(arithmetic.matmul(columns.T, monomials)))

        absolute, relative = map(arithmetic.array, (tolerance.absolute, tolerance.relative))
        positions = abs(offsets + arithmetic.array(frame.center)[:, None])
        moves = absolute[:, None] + relative[:, None] * positions
        allowed = sum(2 * size_of(change) for change in parts[1:])
        for axis, move in enumerate(moves):
            slope = derivative(parts[0], self.exponents, axis, arithmetic)
            # The second derivative matters where the variety is singular.
            curvature = size_of(derivative(slope, self.exponents, axis, arithmetic))
            allowed = allowed + (size_of(slope) + curvature * move) * move
        return (
            size_of(parts[0]),
            np.asarray(allowed),
            arithmetic.matmul(abs(parts[0]).T, abs(monomials)),
        )
