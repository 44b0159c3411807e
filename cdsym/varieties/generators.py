"""Equations as the searches pass them around, and what a search reports."""

import itertools
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import flint
import numpy as np

from cdsym.arithmetic import RATIONALS, Array, as_number, exact_arithmetic, to_sympy
from cdsym.arithmetic.numbers import is_sympy
from cdsym.polynomials import Terms, graded_exponents, monomial_count, to_expression

Exponent: TypeAlias = tuple[int, ...]

_DIVISORS_TRIED = 6


def leading_key(exponent: Exponent) -> tuple[int, Exponent]:
    """Orders monomials as people write them: by degree, and x before y."""
    return sum(exponent), exponent


@dataclass(frozen=True)
class Generator:
    """A polynomial with exact coefficients. Those in `decimals` stand for measured values.

    `errors` bounds, by exponent, how far a true equation may differ; it is empty if none can.
    `decimals` holds the narrower bars that apply if the other coefficients are right.
    """

    terms: Terms
    errors: dict[Exponent, Fraction] = field(default_factory=dict)
    decimals: dict[Exponent, Fraction] = field(default_factory=dict)

    @property
    def degree(self) -> int:
        return max(map(sum, self.terms))

    @property
    def exponents(self) -> Array:
        return np.array([*self.terms])

    @property
    def is_rational(self) -> bool:
        return not self.decimals and all(isinstance(c, Fraction) for c in self.terms.values())

    @property
    def is_mostly_measured(self) -> bool:
        return 2 * len(self.decimals) > len(self.terms)

    @property
    def variables(self) -> frozenset[int]:
        return frozenset(axis for e in self.terms for axis, power in enumerate(e) if power)

    @property
    def height(self) -> int:
        """The bits that its rational coefficients take."""
        rational = [c for c in self.terms.values() if isinstance(c, Fraction)]
        return sum(c.numerator.bit_length() + c.denominator.bit_length() for c in rational)

    @property
    def complexity(self) -> tuple[int, ...]:
        """Lower is closer to what a person would write."""
        return len(self.terms), len(self.decimals), len(self.variables), self.height

    def times(self, exponent: Exponent) -> "Generator":
        """The product with a monomial."""

        def shift(old: Exponent) -> Exponent:
            return tuple(map(sum, zip(old, exponent, strict=True)))

        return Generator(
            {shift(e): c for e, c in self.terms.items()},
            {shift(e): bar for e, bar in self.errors.items()},
            {shift(e): bar for e, bar in self.decimals.items()},
        )

    def with_shift_bars(self, shifts: list[Fraction]) -> "Generator":
        """With error bars for a move of each variable by up to its shift."""
        bars: dict[Exponent, Fraction] = {}
        for exponent, value in self.terms.items():
            for lower in itertools.product(*(range(power + 1) for power in exponent)):
                parts = zip(exponent, lower, shifts, strict=True)
                bar = abs(value) * math.prod(math.comb(n, k) * h ** (n - k) for n, k, h in parts)
                if bar and lower != exponent:
                    bars[lower] = bars.get(lower, 0) + bar
        return Generator(self.terms, bars)

    def minus(self, factor: Fraction, other: "Generator") -> "Generator":
        """self − factor·other, for rational generators."""
        terms, errors = dict(self.terms), dict(self.errors)
        for exponent, value in other.terms.items():
            terms[exponent] = terms.get(exponent, 0) - factor * value
        for exponent, bar in other.errors.items():
            errors[exponent] = errors.get(exponent, 0) + abs(factor) * bar
        return Generator({e: c for e, c in terms.items() if c}, errors).normalized()

    def normalized(self) -> "Generator":
        """The multiple with no denominator or common factor, and a positive leading term."""
        lead = self.terms[max(self.terms, key=leading_key)]
        known = [c for e, c in self.terms.items() if e not in self.decimals]
        if all(isinstance(c, Fraction) for c in self.terms.values()):
            top = math.lcm(*(c.denominator for c in known))
            factor = Fraction(top if lead > 0 else -top, math.gcd(*(c.numerator for c in known)))
            terms = {e: c * factor for e, c in self.terms.items()}
        else:
            terms, factor = _cleared(self.terms, self.decimals)
        errors, decimals = (
            {e: bar * abs(factor) for e, bar in bars.items()}
            for bars in (self.errors, self.decimals)
        )
        return Generator(terms, errors, decimals)

    def expression(self, variables: tuple[Any, ...], most_digits: int | None = None) -> Any:
        """As a SymPy expression, with a Float for each decimal."""
        values = [
            decimal_float(c, most_digits) if e in self.decimals else c
            for e, c in self.terms.items()
        ]
        expression = to_expression(self.exponents, values, variables)
        return expression.expand() if any(map(is_sympy, self.terms.values())) else expression


def _cleared(terms: Terms, decimals: dict[Exponent, Fraction]) -> tuple[Terms, Fraction]:
    """The simplest multiple of algebraic or symbolic coefficients, and about the factor."""
    import sympy

    values, unit = {e: to_sympy(c) for e, c in terms.items()}, sympy.S.One
    if not decimals and all(value.is_number for value in values.values()):
        field = exact_arithmetic(values.values())
        numbers = field.array([*values.values()])
        divisors = sorted(values, key=leading_key, reverse=True)[:_DIVISORS_TRIED]
        scalings = [field.to_sympy(numbers / field.number(values[e])).tolist() for e in divisors]
        simplest = min(scalings, key=lambda scaled: sum(not c.is_Rational for c in scaled))
        values, unit = (
            dict(zip(values, simplest, strict=True)),
            simplest[0] / next(iter(values.values())),
        )
    known = [sympy.together(c) for e, c in values.items() if e not in decimals]
    factor = sympy.lcm_list([sympy.fraction(c)[1] for c in known])
    if decimals and not factor.is_Rational:
        factor = sympy.S.One
    if (values[max(terms, key=leading_key)] * factor).evalf().could_extract_minus_sign():
        factor = -factor
    scaled = {e: as_number(sympy.expand(sympy.cancel(c * factor))) for e, c in values.items()}
    if factor.is_Rational and unit == 1:
        return scaled, as_number(factor)
    return scaled, Fraction(float(factor * unit)) if factor.is_number else Fraction(1)


def decimal_float(value: Fraction, most_digits: int | None = None) -> Any:
    """A terminating decimal as a SymPy Float that holds all of its digits, and at least 15."""
    import sympy

    places = value.denominator.bit_length()
    digits = len(str(flint.fmpz(int(abs(value) * 10**places))).rstrip("0"))
    return sympy.Float(to_sympy(value), most_digits or max(digits, 15))


def exact_generators(exponents: Array, relations: Array, arithmetic: Any) -> list[Generator]:
    """The columns of an exact matrix over `exponents`."""
    generators = []
    for column in relations.T:
        used = ~arithmetic.is_zero(column)
        values = column[used] if arithmetic is RATIONALS else arithmetic.to_sympy(column[used])
        terms = zip(map(tuple, exponents[used].tolist()), map(as_number, values), strict=True)
        generators.append(Generator(dict(terms)).normalized())
    return generators


def multiples(
    generators: list[Generator], degree: int, lowest: int | None = None
) -> list[Generator]:
    """The products of `generators` with monomials, of degree `lowest` (or `degree`) to `degree`."""
    products = []
    for generator in generators:
        if (room := degree - generator.degree) >= 0:
            dim = generator.exponents.shape[1]
            start = monomial_count(
                dim, (degree if lowest is None else lowest) - generator.degree - 1
            )
            shifts = graded_exponents(dim, room)[start:].tolist()
            products += [generator.times(tuple(shift)) for shift in shifts]
    return products


def field_of(generators: list[Generator]) -> Any:
    """An exact arithmetic that holds all coefficients."""
    return exact_arithmetic(c for generator in generators for c in generator.terms.values())


@dataclass
class Findings:
    """What a search found. The list is complete up to the last degree of `hilbert_function`.

    `doubt` says why the next degree could not be decided, and what would settle it. `closed`
    says that no degree can add a generator. `spectra[k]` holds, for the polynomials of degree k
    that are not multiples, their distance from the points in units of the noise; `cuts[k]` is
    where equations end.
    """

    exact: bool
    generators: list[Generator] = field(default_factory=list)
    hilbert_function: list[int] = field(default_factory=lambda: [1])
    doubt: str | None = None
    closed: bool = False
    notes: list[str] = field(default_factory=list)
    spectra: dict[int, Array] = field(default_factory=dict)
    cuts: dict[int, float] = field(default_factory=dict)
    noise: list[Any] | None = None
    distance: Any = None
    outliers: list[int] | None = None

    @property
    def complete_degree(self) -> int:
        return len(self.hilbert_function) - 1

    def truncate(self, degree: int, doubt: str) -> None:
        """Withdraw everything from `degree` on."""
        self.generators = [g for g in self.generators if g.degree < degree]
        del self.hilbert_function[degree:]
        self.doubt, self.closed = doubt, False


def too_few_points(degree: int, count: int, rank: int) -> str:
    """The doubt where equations would rest on single points."""
    if count <= rank:
        return (
            f"degree {degree} is undetermined: some equations of that degree hold on any "
            f"{count:,} distinct point{'s' * (count > 1)} like these; "
            "more distinct points would settle it"
        )
    return (
        f"degree {degree} is undetermined: its equations would change if one isolated point were "
        "left out; more points near the isolated ones, or outliers=, would settle it"
    )
