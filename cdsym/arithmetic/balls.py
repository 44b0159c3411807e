"""Ball arithmetic on Arb: every number carries a rigorous bound on its error."""

import threading
from fractions import Fraction
from typing import Any, Self

import flint
import numpy as np

from cdsym.arithmetic.interface import Arithmetic, Array, Scalar, each, from_flint, to_flint
from cdsym.arithmetic.numbers import Number, exact_value, is_symbolic, is_sympy
from cdsym.errors import InputError

# python-flint has one precision for the whole process.
_PRECISION_LOCK = threading.RLock()
_OUTER_BITS: list[int] = []
_NATIVE = (flint.arb, float, int, flint.fmpq, flint.fmpz)


def _midpoint(value: Any) -> Any:
    return (value if type(value) is flint.arb else flint.arb(value)).mid()


class NeedsMoreBits(Exception):
    """The working precision is too low; `with_enough_bits` answers by raising it."""


class Balls(Arithmetic):
    """Real balls with midpoints of `bits` bits. Compute inside a `with` block.

    >>> with Balls(64) as balls:
    ...     print(balls.number(Fraction(1, 3)))
    [0.333333333333333333 +/- 3.43e-19]
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __enter__(self) -> Self:
        _PRECISION_LOCK.acquire()
        _OUTER_BITS.append(flint.ctx.prec)
        flint.ctx.prec = self.bits
        return self

    def __exit__(self, *_: object) -> None:
        flint.ctx.prec = _OUTER_BITS.pop()
        _PRECISION_LOCK.release()

    @staticmethod
    def are_in_use() -> bool:
        """Whether some thread is inside a `with` block, for which all others must wait."""
        return bool(_OUTER_BITS)

    def number(self, value: Number) -> Scalar:
        if isinstance(value, _NATIVE) or (hasattr(value, "_mpf_") and not is_sympy(value)):
            return flint.arb(value)
        if isinstance(value, Fraction):
            return flint.arb(flint.fmpq(value.numerator, value.denominator))
        if hasattr(value, "field"):
            value = value.field.expression(value)
        value = exact_value(value)
        if not is_sympy(value):
            return self.number(value)
        if is_symbolic(value):
            raise InputError(f"{value} is symbolic; give it a value, or use precision='exact'")
        from cdsym.arithmetic.formulas import evaluate

        return evaluate(value, {}, self)

    def array(self, values: Any) -> Array:
        entries = np.asarray(values, dtype=object)
        native = set(map(type, entries.flat)) <= {*_NATIVE}
        return each(flint.arb if native else self.number, entries)

    def matmul(self, left: Array, right: Array) -> Array:
        return from_flint(to_flint(flint.arb_mat, left) * to_flint(flint.arb_mat, right))

    def solve(self, matrix: Array, right: Array) -> Array:
        try:
            solution = to_flint(flint.arb_mat, matrix).solve(to_flint(flint.arb_mat, right))
        except ZeroDivisionError:
            raise NeedsMoreBits from None
        return from_flint(solution)

    def midpoint(self, values: Array) -> Array:
        return each(_midpoint, values)

    def normalizers(self, squared_norms: Array) -> Array:
        return each(flint.arb.sqrt, squared_norms)

    def widened(self, values: Array, errors: Any) -> Array:
        """`values`, with `errors` added to their radii."""
        return np.asarray(values + flint.arb(0, 1) * np.asarray(errors, dtype=object))


def magnitude(values: Any) -> Scalar:
    """An upper bound on the largest absolute value among some balls; NaN counts as infinite."""
    balls = np.asarray(values, dtype=object).ravel()
    if not all(ball.is_finite() for ball in balls):
        return flint.arb.pos_inf()
    return max((ball.abs_upper() for ball in balls), default=flint.arb(0))


def midpoint_fraction(ball: Scalar) -> Fraction:
    """The midpoint of a ball, exactly."""
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def log2_size(values: Array) -> Array:
    """log₂|midpoint| as floats, whatever the size; −inf for zero."""

    def size(ball: Scalar) -> float:
        return -np.inf if ball.mid().is_zero() else float(abs(ball.mid()).log()) / np.log(2)

    return each(size, values).astype(float)
