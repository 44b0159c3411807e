"""Exact square roots of long rationals."""

from functools import cache
from typing import Any

import flint

# SymPy divides by the primes up to this bound.
_SMALL_PRIMES = 2**15
_LONG_BITS = 512


@cache
def _primorial() -> Any:
    return flint.fmpz.primorial_ui(_SMALL_PRIMES)


def _without_squares(number: int) -> tuple[Any, Any]:
    """(c, r) with `number` = c²·r, where r is 1 or no square, and has no small square factor."""
    outside, inside, rest = flint.fmpz(1), flint.fmpz(1), flint.fmpz(number)
    while (primes := rest.gcd(_primorial())) > 1:
        pairs = inside.gcd(primes)
        outside, inside, rest = outside * pairs, inside * primes // pairs**2, rest // primes
    return (outside * rest.isqrt(), inside) if rest.is_square() else (outside, inside * rest)


def exact_root(square: Any, factor: Any = 1) -> Any:
    """factor·√square, for SymPy numbers.

    Under a root SymPy tests long integers for primality, which takes seconds, and on long squares
    it overflows.

    >>> import sympy
    >>> exact_root(sympy.Rational(12 * (10**400 + 1) ** 2, 25)) / (10**400 + 1)
    2*sqrt(3)/5
    """
    import sympy

    if not (square.is_Rational and square > 0 and (square.p * square.q).bit_length() > _LONG_BITS):
        return factor * sympy.sqrt(square)
    (top, above), (bottom, below) = map(_without_squares, (square.p, square.q))
    factor, inside = factor * sympy.Rational(int(top), int(bottom * below)), int(above * below)
    if inside.bit_length() <= _LONG_BITS:
        return factor * sympy.sqrt(inside)
    root = sympy.Pow(inside, sympy.S.Half, evaluate=False)
    return root if factor == 1 else sympy.Mul(*sympy.Mul.make_args(factor), root, evaluate=False)
