"""The two sides of a comparison, as pairs of real numbers or formulas."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath

from cdsym.arithmetic import as_number, exact_value, is_exact, is_symbolic, to_sympy
from cdsym.arithmetic.numbers import is_sympy
from cdsym.claims.signs import Enclosure, is_infinite
from cdsym.errors import InputError

Pair: TypeAlias = tuple[Any, Any]


def paired(left: Any, right: Any) -> list[Pair]:
    """The entries of two arrays, side by side. A single number goes with each entry."""
    left, right = _listed(left), _listed(right)
    a, b = _entries(left), _entries(right)
    if not _is_sequence(left):
        a *= len(b)
    elif not _is_sequence(right):
        b *= len(a)
    elif _shape(left) != _shape(right) or len(a) != len(b):
        raise InputError(f"the sides have different shapes: {_shape(left)} and {_shape(right)}")
    return list(zip(a, b, strict=True))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range)


def _listed(value: Any) -> Any:
    if isinstance(value, Mapping | set | frozenset):
        raise InputError("compare lists, which have an order, not sets or dicts")
    if hasattr(value, "tolist"):
        return value.tolist()
    if getattr(value, "is_Poly", False):
        return value.as_expr()
    return list(value) if isinstance(value, Iterator) else value


def _entries(value: Any) -> list[Any]:
    value = _listed(value)
    return [e for part in value for e in _entries(part)] if _is_sequence(value) else [value]


def _shape(value: Any) -> tuple[int, ...]:
    """The lengths along each axis, leaving out 1, so that a column matches a flat list."""
    value = _listed(value)
    if not _is_sequence(value):
        return ()
    return (len(value),) * (len(value) != 1) + (_shape(value[0]) if value else ())


def real_parts(left: Any, right: Any) -> list[Pair]:
    """The pair itself, its real and imaginary parts, or the coefficients of inexact polynomials."""
    sides = (left, right)
    if any(map(_is_complex, sides)):
        pairs = list(zip(_split(left), _split(right), strict=True))
    else:
        pairs = [sides]
    return [part for a, b in pairs for part in _coefficients(real(a), real(b))]


def _is_complex(value: Any) -> bool:
    if is_sympy(value):
        import sympy

        return bool(value.has(sympy.I)) or getattr(value, "is_extended_real", None) is False
    return isinstance(value, complex) or hasattr(value, "_mpc_")


def _split(value: Any) -> Any:
    if is_sympy(value):
        return value.as_real_imag()
    return (value.real, value.imag) if _is_complex(value) else (value, 0)


def _coefficients(left: Any, right: Any) -> list[Pair]:
    sides = (left, right)
    if not any(map(is_symbolic, sides)) or all(map(is_exact, sides)):
        return [sides]
    if any(isinstance(side, Enclosure) or is_infinite(side) for side in sides):
        raise InputError("a formula in symbols cannot be compared with infinity or an Enclosure")
    formulas = [to_sympy(side) for side in sides]
    symbols = sorted(formulas[0].free_symbols | formulas[1].free_symbols, key=str)
    if not all(formula.is_polynomial(*symbols) for formula in formulas):
        raise InputError("a formula with floats must be a polynomial; write 0.5 as Rational(1, 2)")
    a, b = (formula.as_poly(*symbols, domain="EX").as_dict() for formula in formulas)
    # A term may be missing through rounding, so its coefficient is no exact zero.
    return [(real(a.get(power, 0.0)), real(b.get(power, 0.0))) for power in sorted(a | b)]


def real(value: Any) -> Any:
    """A side as a `Number`, an `Enclosure`, or an infinity: SymPy's if exact, else a float."""
    if isinstance(value, Enclosure):
        return value
    if hasattr(value, "_mpi_") and not is_sympy(value):
        return Enclosure(*map(mpmath.mp.make_mpf, value._mpi_))
    if is_sympy(value) and value.has(math.inf, -math.inf):
        # An infinite sum or integral is taken at SymPy's word.
        value = value.doit()
    if is_sympy(value) and _is_complex(value):
        # SymPy writes a real number such as |1 + exp(i)| with i in it.
        in_real_terms = value.rewrite("cos").expand(complex=True)
        value = value if _is_complex(in_real_terms) else in_real_terms
    if not isinstance(value, int | str | Fraction) and is_infinite(value):
        return value if is_sympy(value) else float(value)
    number = as_number(value, "each side of a comparison")
    return exact_value(number) if is_exact(number) else number
