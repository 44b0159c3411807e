"""Recognising a measured number as a simple exact one, with the chance of a coincidence."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import flint

from cdsym.arithmetic import Number, as_number, to_sympy


class Guess(NamedTuple):
    """`chance`: how likely an arbitrary number is to lie as near to something as simple."""

    value: Number
    chance: Fraction
    is_small_integer: bool = False


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The fraction of least denominator in [low, high], by continued fractions."""
    top, bottom, old_top, old_bottom = 1, 0, 0, 1
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    while (whole := -(-a // b)) * d > c:
        whole -= 1
        top, old_top = whole * top + old_top, top
        bottom, old_bottom = whole * bottom + old_bottom, bottom
        a, b, c, d = d, c - whole * d, b, a - whole * b
    return Fraction(whole * top + old_top, whole * bottom + old_bottom)


def decimal_exponent(value: Fraction) -> int:
    """⌊log₁₀ value⌋ for a positive value of any size."""
    return math.floor(math.log10(value.numerator) - math.log10(value.denominator) + 1e-12)


def rational_guess(value: Fraction, error: Fraction, natural_size: Fraction) -> Guess:
    """The most convincing rational within `error` of `value`: zero, a fraction, or a short decimal.

    Zero is judged against the `natural_size` that the number would have had.
    """
    if abs(value) <= error:
        return Guess(Fraction(0), 2 * error / natural_size, True)
    size, width = abs(value), 2 * error
    simplest = _simplest_between(size - error, size + error)
    guesses = [Guess(simplest, width * simplest.denominator**2, simplest in (1, 2, Fraction(1, 2)))]
    unit = Fraction(10) ** decimal_exponent(size)
    while unit > width and abs(round(size / unit) * unit - size) > error:
        unit /= 10
    guesses.append(Guess(round(size / unit) * unit, 2 * width / unit))
    best = min(guesses, key=lambda guess: guess.chance)
    return best._replace(value=best.value if value > 0 else -best.value)


def algebraic_guess(value: Fraction, error: Fraction, worst_chance: Fraction) -> Guess | None:
    """A real algebraic number of low degree within `error`, if it is unlikely to be chance."""
    if not 0 < error < abs(value) * worst_chance / 10:
        return None
    for coefficients in _integer_relations(value, error):
        polynomial = flint.fmpz_poly(coefficients)
        degree = polynomial.degree()
        if degree < 2:
            continue
        low, middle, high = (
            polynomial(flint.fmpq(x.numerator, x.denominator))
            for x in (value - error, value, value + error)
        )
        # So many polynomials are no larger, and each has about one root per unit near the value.
        rivals = (2 * max(abs(c) for c in coefficients) + 1) ** (degree + 1) // 8
        chance = 2 * error * rivals / max(1, value * value)
        if low * high <= 0 and middle != 0 and chance < worst_chance:
            factors = polynomial.factor()[1]
            if len(factors) == 1 and factors[0][1] == 1:
                return Guess(_root_near(coefficients[: degree + 1], value), chance)
    return None


def _integer_relations(value: Fraction, error: Fraction) -> Iterator[list[int]]:
    """For each degree, a short integer vector c with Σ c_k value^k about as small as `error`."""
    digits = decimal_exponent(abs(value) / error)
    for degree in range(2, min(max(digits // 3, 2), 8) + 1):
        weight = 1 / (error * max(Fraction(1), abs(value)) ** (degree - 1))
        lattice = [
            [*(int(i == k) for i in range(degree + 1)), round(weight * value**k)]
            for k in range(degree + 1)
        ]
        yield [int(c) for c in flint.fmpz_mat(lattice).lll().tolist()[0][:-1]]


def _root_near(coefficients: list[int], value: Fraction) -> Number:
    import sympy

    polynomial = sympy.Poly(coefficients[::-1], sympy.Symbol("t"))
    radicals = sympy.roots(polynomial, cubics=False, quartics=False, filter="R")
    roots = polynomial.real_roots()
    if len(radicals) == len(roots) and not any(root.has(sympy.I) for root in radicals):
        roots = [sympy.sqrtdenest(root) for root in radicals]
    return as_number(min(roots, key=lambda root: abs((root - to_sympy(value)).evalf(30))))
