"""The Christoffel-like function of a cone under the one condition q(x) = 1.

The dual asks for the largest λ with M(g_j μ) ⪰ λ g_j(x) v vᵀ for all j, which says that
λ g_j(x) ≤ m_j(x) = inf{∫ g_j s² dμ : s(x) = 1}. So the value is the least m_j/g_j(x) over the
multipliers that are positive at x, provided that it satisfies the other inequalities. If it does
not, the problem is unbounded. Nothing here assumes that a generator is positive on the support.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Floats,
    Precision,
    as_vector,
    deliver,
    exact_arithmetic,
    exact_value,
    to_sympy,
)
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.conic.families import Multipliers
from cdsym.cones.conic.localized import (
    Indefinite,
    Localized,
    Positive,
    Vanishing,
    absorb,
    generator_values,
    signs,
)
from cdsym.cones.conic.solution import ConeMinimum, Square, Witness
from cdsym.cones.results import Several
from cdsym.cones.tolerance import Reading, is_noise
from cdsym.errors import FloatRangeError, InputError, NotPositiveError
from cdsym.measures import Empirical, Measure, Points, Weighted
from cdsym.measures.constructions import image_moments
from cdsym.polynomials import expand_products, monomial_values, positions
from cdsym.progress import track
from cdsym.records import Evidence

_GUARD_DIGITS = 5
_CHUNK_ENTRIES = 1 << 22
# Two sides of an inequality are equal if inexact data part them only in their last so many bits.
_TIE_BITS = 20
_LEAST_EXPONENT = -960
_OUT_OF_RANGE = "a term is outside the range of float64; pass precision=15"


class ClosedForm:
    """The function of `cone` for `measure`. With `literal`, floats are binary fractions."""

    def __init__(
        self, measure: Measure, cone: Multipliers, precision: Precision, literal: bool
    ) -> None:
        self.measure, self.cone, self.precision, self.literal = measure, cone, precision, literal
        self.digits = precision + _GUARD_DIGITS if isinstance(precision, int) else precision
        self._has_open_tie = False

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            ClosedForm,
            (self.measure, self.cone, self.precision, self.literal),
            {"_has_open_tie": self._has_open_tie},
        )

    def products(self, points: Points, are_atoms: bool = False) -> Array:
        """Each multiplier (rows) at each point."""
        in_floats = self.precision == "float"
        literal = self.literal or (points.is_exact and self.cone.is_exact)
        bits = None if literal else self.cone.inexact_bits
        rows = [
            generator_values(g, points, in_floats, bits, are_atoms) for g in self.cone.generators
        ]
        table = np.array(rows, dtype=float if in_floats else object).reshape(-1, len(points))
        if not in_floats:
            field = exact_arithmetic(table.flat)
            return field.to_sympy(monomial_values(field.array(table), self.cone.powers, field))
        mantissas, exponents = np.frexp(table)
        with np.errstate(over="raise", under="raise"):
            try:
                values, own = np.frexp(monomial_values(mantissas, self.cone.powers, Floats()))
                sizes = own + self.cone.powers @ exponents
                # A product too small for floats is raised; `solve` checks that it is idle.
                sizes = sizes if are_atoms else np.maximum(sizes, _LEAST_EXPONENT)
                return np.asarray(np.ldexp(values, sizes))
            except FloatingPointError:
                raise FloatRangeError(_OUT_OF_RANGE) from None

    @cached_property
    def _on_atoms(self) -> Array | None:
        """w_i g_j(x_i) for inexact atoms, whose signs are judged at their tolerance."""
        atoms = self.measure
        if type(atoms) is not Empirical or self.literal or not atoms.inexact_bits:
            return None
        if self.precision == "float":
            return np.asarray(self.products(atoms.cloud, True) * atoms.weights(Floats()))
        field = exact_arithmetic(atoms.constants(0))
        return np.asarray(self.products(atoms.cloud, True) * field.to_sympy(atoms.weights(field)))

    @cached_property
    def _vanishes(self) -> Array:
        """Which multipliers have a factor that is zero on the support, at the data's tolerance."""
        measure, cone, count = self.measure, self.cone, len(self.cone.generators)
        if self._on_atoms is not None:
            return np.asarray(~signs(self._on_atoms).any(axis=1))
        is_exact = cone.is_exact and not measure.inexact_bits and measure.is_elementary
        if self.literal or is_exact or measure.is_symbolic or measure.full_dimensional or not count:
            return np.zeros(len(cone.powers), dtype=bool)
        squares = replace(cone, powers=2 * np.eye(count, dtype=int))

        def norms(reading: Reading) -> Array:
            monomials, products = reading(squares).rational_products(reading.bits)
            moments = reading.moments(measure, int(monomials.sum(axis=1).max()))
            at = positions(monomials)
            return np.array([(moments[at[places]] * values).sum() for places, values in products])

        reading = Reading(exact.working_bits(self.precision, cone.degree))
        is_zero = is_noise(norms(reading), [*map(norms, reading.copies())])
        return np.asarray(cone.powers[:, is_zero].any(axis=1))

    @cached_property
    def masses(self) -> Array:
        """∫ g_j dμ, as exact SymPy numbers."""
        return np.where(self._vanishes, to_sympy(Fraction(0)), self._integrals())

    def _integrals(self) -> Array:
        measure, cone = self.measure, self.cone
        if self._on_atoms is not None and (signs(self._on_atoms) >= 0).all():
            return exact.sympy_numbers(self._on_atoms.sum(axis=1))

        def compute(arithmetic: Arithmetic) -> Array:
            def moments(exponents: Array) -> Array:
                return measure.moments(exponents, arithmetic)

            return image_moments(cone.generators, cone.powers, measure.dim, moments, arithmetic)

        if measure.is_elementary or self.precision == "exact":
            return deliver(
                "exact", compute, lambda: [*measure.constants(cone.degree), *cone.constants]
            )
        digits = 30 + (self.digits if isinstance(self.digits, int) else 0)
        return exact.sympy_numbers(deliver(digits, compute, normwise=True))

    def _localize(self, index: int) -> Localized:
        measure, half = self.measure, int(self.cone.halves[index])
        reading = "exact" if self.literal else None
        if not self.cone.powers[index].any():
            return Positive(CDKernel(measure, half, reading), to_sympy(Fraction(1)))
        if self._vanishes[index]:
            return Vanishing(False)
        field = exact_arithmetic(self.cone.constants)
        monomials, [(places, values)] = expand_products(
            self.cone.generators, self.cone.powers[[index]], measure.dim, field
        )
        terms = dict(
            zip(map(tuple, monomials[places].tolist()), field.to_sympy(values), strict=True)
        )
        if (classical := absorb(measure, terms)) is not None:
            return Positive(CDKernel(classical, half, reading), self.masses[index])
        bits = exact.working_bits(self.precision, half)
        support = None
        if self._on_atoms is not None:
            assert isinstance(measure, Empirical)
            weights = self._on_atoms[index]
            support = CDKernel(Empirical(measure.cloud, as_vector(abs(weights)), False), half)
            if (signs(weights) >= 0).all():
                return Positive(support, to_sympy(Fraction(1)))
        if measure.is_symbolic:
            raise InputError(
                "the sign of a generator on a symbolic support is unknown; give numbers"
            )
        multiplier = self.cone.expression(index)
        localized = Weighted(measure, multiplier, False, signed=True)
        if signs(self.masses[[index]])[0] > 0:
            with suppress(NotPositiveError):
                return Positive(CDKernel(localized, half, reading), to_sympy(Fraction(1)))
        moments = exact.rational_moments(localized, 2 * half, bits)
        if not moments.any():
            return Vanishing(exact.has_rational_moments(localized, half))
        if not (support or measure.full_dimensional):
            measure = Weighted(measure, multiplier**2, False, signed=True)
        return Indefinite(localized, moments, support or CDKernel(measure, half, reading))

    @cached_property
    def forms(self) -> dict[int, Localized]:
        """The multipliers that come with more than a constant."""
        indices = np.flatnonzero(self.cone.halves).tolist()
        return {j: self._localize(j) for j in track(indices, "multipliers")}

    @cached_property
    def _constant_minima(self) -> Array:
        masses = self.masses if (self.cone.halves == 0).any() else 0 * self.cone.halves
        return (
            exact.delivered(masses, "float") if self.precision == "float" else masses.astype(object)
        )

    def table(self, points: Points) -> tuple[Array, Array]:
        """m_j(x) and g_j(x), with a column for each point."""
        minima = np.repeat(self._constant_minima[:, None], len(points), axis=1)
        for index, form in self.forms.items():
            minima[index] = form.minima(points, self.digits)
        return minima, self.products(points)

    def solve(self, points: Points) -> tuple[Array, Array]:
        """The values as floats or exact numbers, and the best multipliers; −1 if unbounded."""
        minima, products = self.table(points)
        if points.is_symbolic or self.measure.is_symbolic:
            import sympy

            peaks = [sympy.Max(*column) for column in (products / minima).T]
            return 1 / np.array(peaks, dtype=object), np.zeros(len(points), dtype=int)
        endless = exact.infinity("float" if self.precision == "float" else "exact")
        positive, falling = signs(products) > 0, (minima == -endless).any(axis=0)
        minima = np.where(falling, 0 * products, minima)
        ratios = np.full(minima.shape, endless)
        with np.errstate(over="ignore"):
            ratios[positive] = minima[positive] / products[positive]
        best = np.argmin(ratios, axis=0)
        values = ratios[best, np.arange(len(points))]
        slack = np.where(positive, 0 * products, minima - values * products)
        if self.precision == "float":
            is_raised = (products != 0) & (abs(products) < 2.0**_LEAST_EXPONENT)
            matters = is_raised & ((ratios == values) | (slack < 0))
            if ((matters | (abs(ratios) < 1e-300)) & (minima != 0)).any():
                raise FloatRangeError(_OUT_OF_RANGE)
        if self.precision != "exact":
            self._break_ties(slack, np.where(positive, 0 * products, minima), points)
        falling |= (signs(slack) < 0).any(axis=0)
        return np.where(falling, -endless, values), np.where(falling, -1, best)

    def _break_ties(self, slack: Array, minima: Array, points: Points) -> None:
        """Settle the inequalities that are too close to call: exactly, or as ties of the data."""
        given = [self.measure.inexact_bits, self.cone.inexact_bits, *points.bits.tolist()]
        bits = 0 if self.literal else min(filter(None, given), default=0)
        digits = self.digits - 2 if isinstance(self.digits, int) else 7
        scale = min(10**digits, 2 ** max(bits - _TIE_BITS, 10)) if bits else 10**digits
        close = abs(slack) < abs(minima) / scale
        if not len(tied := np.flatnonzero(close.any(axis=0))):
            return
        slack[close] *= 0
        is_exact = self.measure.is_elementary and not bits
        self._has_open_tie |= not is_exact
        if is_exact or self.precision == "float":
            finer = ClosedForm(self.measure, self.cone, "exact" if is_exact else 30, self.literal)
            slack[:, tied] = finer.solve(points.take(tied))[1]

    @property
    def evidence(self) -> Evidence:
        in_doubt = self._has_open_tie or self._vanishes.any()
        if in_doubt or not all(form.is_certain for form in self.forms.values()):
            return "estimated"
        if self.precision == "exact":
            return "exact"
        return "certified" if self.measure.is_elementary else "estimated"

    def _solve_in_range(self, points: Points) -> tuple[Array, Array]:
        try:
            return self.solve(points)
        except FloatRangeError:
            # A term may be outside the range of float64 although the value is not.
            values, best = self.finer.solve(points)
            floats = np.full(len(points), -np.inf)
            floats[best >= 0] = exact.delivered(values[best >= 0], "float")
            return floats, best

    def results(self, points: Points) -> Several:
        """The records at all points; only their values are computed now."""
        step = max(1, _CHUNK_ENTRIES // len(self.cone.powers))
        starts = range(0, len(points), step)
        parts = [
            self._solve_in_range(points if len(starts) == 1 else points.take(slice(s, s + step)))
            for s in starts
        ]
        values, best = (np.concatenate(part) for part in zip(*parts, strict=True))
        if isinstance(self.precision, int):
            values[best >= 0] = exact.delivered(values[best >= 0], self.precision)
            values[best < 0] = -exact.infinity(self.precision)
        return Several(as_vector(values), _Results(self, points, values, best), self.precision)

    @cached_property
    def finer(self) -> "ClosedForm":
        """The same function with digits from ball arithmetic, which are proved."""
        return (
            self
            if self.precision != "float"
            else ClosedForm(self.measure, self.cone, 17, self.literal)
        )


@dataclass(frozen=True)
class _Results:
    function: ClosedForm
    points: Points
    values: Array
    best: Array

    def __call__(self, index: int) -> ConeMinimum:
        function, best = self.function, int(self.best[index])
        value = self.values[[index]].tolist()[0]
        witness = _OneSquare(function, self.points.take([index]), value, best)
        if best < 0:
            return ConeMinimum(
                value, "unbounded", function.evidence, None, function.precision, None, witness
            )
        return ConeMinimum(
            value, "optimal", function.evidence, [value], function.precision, None, witness
        )


@dataclass(frozen=True)
class _OneSquare(Witness):
    function: ClosedForm
    point: Points
    value: Any
    best: int

    def bounds(self) -> tuple[Any, Any]:
        precision, finer = self.function.precision, self.function.finer
        if precision == "exact" or self.best < 0:
            return self.value, self.value
        assert isinstance(finer.digits, int)
        centre = exact_value(exact.delivered(finer.solve(self.point)[0], finer.digits)[0])
        reach = abs(centre) / 10 ** (finer.digits - 2)
        lower, upper = (exact.outward(centre + s * reach, precision, s > 0) for s in (-1, 1))
        return min(lower, self.value), max(upper, self.value)

    def decomposition(self) -> list[Square] | None:
        function = self.function
        symbolic = self.point.is_symbolic or function.measure.is_symbolic
        if self.best < 0 or (symbolic and len(function.cone.powers) > 1):
            return None
        precision, form = function.precision, function.forms.get(self.best)
        weight = exact.delivered(1 / function.finer.products(self.point)[self.best], precision)
        root = to_sympy(Fraction(1)) if form is None else form.root(self.point, precision)
        return [Square(weight.tolist()[0], function.cone.expression(self.best), root)]

    def polynomial(self) -> Any:
        if self.function.precision == "exact" or self.best < 0:
            return super().polynomial()
        import sympy

        function = self.function
        finer = ClosedForm(function.measure, function.cone, function.finer.digits, function.literal)
        (term,) = _OneSquare(finer, self.point, self.value, self.best).decomposition() or []
        weight, multiplier, root = (
            sympy.Poly(part, *function.measure.variables) for part in exact.sympy_numbers(term)
        )
        digits = function.precision if isinstance(function.precision, int) else 15
        return (weight * multiplier * root**2).as_expr().evalf(digits)
