"""Numbers as users give them: checked, and kept with the knowledge of whether they are exact."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import flint
import numpy as np

from cdsym.errors import InputError, LimitError
from cdsym.limits import MAX_DECIMAL_EXPONENT, MAX_DIGITS

# A Fraction, a float, an mpmath real, or a SymPy expression that is not a rational.
Number: TypeAlias = Any

_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eEdD]([+-]?\d+))?", re.ASCII)


def parse_number(text: str) -> Fraction:
    """The exact value of an integer, a decimal, or a quotient of two. Nothing is evaluated.

    >>> parse_number("-1/3"), parse_number("0.1"), parse_number("2.5D-3")
    (Fraction(-1, 3), Fraction(1, 10), Fraction(1, 400))
    """
    top, slash, bottom = text.replace("\N{MINUS SIGN}", "-").partition("/")
    value = _parse_decimal(top, text)
    if not slash:
        return value
    divisor = _parse_decimal(bottom, text)
    if divisor == 0:
        raise InputError(f"{text!r:.60} divides by zero")
    return value / divisor


def _parse_decimal(part: str, text: str) -> Fraction:
    if len(part) > MAX_DIGITS:
        raise LimitError(f"a number is longer than the limit of {MAX_DIGITS:,} digits")
    match = _DECIMAL.fullmatch(part.strip())
    if match is None:
        raise InputError(f"{text!r:.60} is not a number; write it like 2, -0.25, 1e-3 or 1/3")
    minus, whole, decimals, exponent = match.groups("0")
    if abs(float(exponent)) > MAX_DECIMAL_EXPONENT:
        raise LimitError(
            f"the exponent of {text!r:.60} is past the limit of {MAX_DECIMAL_EXPONENT:,}"
        )
    # int() refuses more than 4,300 digits.
    digits = int(flint.fmpz(whole + decimals)) * (-1 if minus == "-" else 1)
    shift = int(float(exponent)) - len(decimals)
    return Fraction(digits * 10**shift) if shift >= 0 else Fraction(digits, 10**-shift)


def is_sympy(value: object) -> bool:
    """Whether `value` is a SymPy object; asking does not load SymPy."""
    return hasattr(value, "free_symbols")


def as_number(value: Any, name: str = "a number") -> Number:
    """`value` as a finite real `Number`, or an error that calls it `name`."""
    if isinstance(value, Fraction):
        return value
    if type(value) is int:
        return Fraction(value)
    if isinstance(value, str | Decimal):
        try:
            return parse_number(str(value))
        except InputError as error:
            raise type(error)(f"{name}: {error}") from None
    if isinstance(value, numbers.Rational | flint.fmpq | flint.fmpz):
        return Fraction(int(value.numerator), int(value.denominator))
    if is_sympy(value):
        return _checked_expression(value, name)
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise InputError(f"{name} must be finite, not {'NaN' if math.isnan(value) else value}")
        return float(value)
    if hasattr(value, "_mpf_"):
        return _checked_mpf(value, name)
    raise InputError(f"{name} must be a real number, not {value!r:.60}")


def _checked_mpf(value: Any, name: str) -> Number:
    import mpmath

    _, mantissa, exponent, bits = value._mpf_
    if not mantissa and exponent:
        raise InputError(f"{name} must be finite, not {'NaN' if value != value else value}")
    if abs(exponent + bits) * math.log10(2) > MAX_DIGITS:
        raise LimitError(f"the size of {name} is past the limit of 10^±{MAX_DIGITS:,}")
    return mpmath.mp.make_mpf(value._mpf_)


def _checked_expression(value: Any, name: str) -> Number:
    import sympy

    if not isinstance(value, sympy.Expr) or value.is_Matrix:
        raise InputError(f"{name} must be a real number, not {value!r:.60}")
    if value.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise InputError(f"{name} must be finite and not NaN; got {value}")
    if value.is_real is False:
        raise InputError(f"{name} must be real, not {value}")
    return value


def is_exact(value: Number) -> bool:
    """False for floats, mpmath numbers and expressions that hold one."""
    if is_sympy(value):
        import sympy

        return not value.has(sympy.Float)
    return isinstance(value, Fraction | int | flint.fmpq)


def is_symbolic(value: Number) -> bool:
    """Whether `value` depends on a symbol."""
    return is_sympy(value) and bool(value.free_symbols)


def is_algebraic(value: Number) -> bool:
    """Whether `value` is built from algebraic numbers and symbols alone."""
    if not is_sympy(value) or value.is_Symbol or value.is_Float:
        return True
    if value.is_Add or value.is_Mul:
        return all(map(is_algebraic, value.args))
    if value.is_Pow and value.exp.is_Rational:
        return is_algebraic(value.base)
    return is_symbolic(value) or bool(value.is_algebraic)


def exact_value(value: Number) -> Number:
    """`value` as a Fraction or a SymPy expression, each float standing for its binary value."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, float):
        return Fraction(value)
    if is_sympy(value) and not (value.is_Rational or value.is_Float):
        import sympy

        exact = value.xreplace({atom: sympy.Rational(atom) for atom in value.atoms(sympy.Float)})
        return exact_value(exact) if exact.is_Rational else exact
    if hasattr(value, "_mpf_"):
        negative, mantissa, exponent, _ = value._mpf_
        return (-1) ** negative * int(mantissa) * Fraction(2) ** int(exponent)
    return Fraction(int(value.numerator), int(value.denominator))


def significant_bits(values: list[Number]) -> int:
    """The binary precision of the least precise kind of inexact number among `values`."""
    if any(isinstance(value, float) for value in values):
        return 53
    import mpmath
    import sympy

    bits = [atom._prec for v in values if is_sympy(v) for atom in v.atoms(sympy.Float)]
    mantissas = [v._mpf_[3] for v in values if isinstance(v, mpmath.mpf)]
    if mantissas:
        # An mpf does not record its precision; only a long mantissa shows it.
        longest = max(mantissas)
        bits.append(max(longest, 53 if longest > 40 else mpmath.mp.prec))
    return int(min(bits))


def to_sympy(value: Number) -> Any:
    """`value` as a SymPy object. A float stays a Float, with all of its bits."""
    import sympy

    if is_sympy(value):
        return value
    if isinstance(value, float):
        return sympy.Float(value, precision=53)
    if hasattr(value, "_mpf_"):
        return sympy.Float(value, precision=significant_bits([value]))
    return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))


def sign(value: Number) -> int | None:
    """-1, 0 or 1; None where that depends on a symbol."""
    value = exact_value(value)
    if not is_sympy(value):
        return int(value > 0) - int(value < 0)
    if value.is_positive or value.is_negative:
        return 1 if value.is_positive else -1
    return 0 if value.is_zero or (value.is_number and value.equals(0)) else None
