"""The `precision` keyword: choosing an arithmetic, raising the working precision, rounding."""

import copyreg
import math
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypeVar

import flint
import numpy as np

from cdsym.arithmetic.balls import Balls, NeedsMoreBits, magnitude
from cdsym.arithmetic.interface import Arithmetic, Array, ExactArithmetic, Scalar, each
from cdsym.arithmetic.numbers import Number, exact_value, is_sympy
from cdsym.arithmetic.rationals import RATIONALS
from cdsym.errors import FloatRangeError, InputError, UndecidedError
from cdsym.limits import MAX_DIGITS, whole_number

Precision: TypeAlias = Literal["exact", "float"] | int
Result = TypeVar("Result")

_FLOAT_DIGITS = 13
_GUARD_DIGITS = 3
_SPARE_BITS = 1 << 17


def check_precision(precision: object) -> Precision | None:
    """A user's `precision` argument, checked."""
    if precision is None:
        return None
    if not isinstance(precision, str):
        return whole_number(precision, "precision (a number of digits)", 1, MAX_DIGITS)
    if precision not in ("exact", "float"):
        raise InputError(
            f"precision must be 'exact', 'float' or a number of digits, not {precision!r:.60}"
        )
    return "exact" if precision == "exact" else "float"


def choose_precision(precision: object, exact_by_default: bool) -> Precision:
    """The precision asked for or, where it is omitted, the default."""
    return check_precision(precision) or ("exact" if exact_by_default else "float")


def exact_arithmetic(constants: Iterable[Number]) -> ExactArithmetic:
    """The smallest exact arithmetic that holds `constants`."""
    exact = [exact_value(constant) for constant in constants if is_sympy(constant)]
    irrational = [constant for constant in exact if not isinstance(constant, Fraction)]
    if not irrational:
        return RATIONALS
    from cdsym.arithmetic.fields import Field

    return Field(irrational)


def mp_context(bits: int) -> Any:
    """A private mpmath context, so that the caller's precision is neither used nor changed."""
    import mpmath

    context = mpmath.MPContext()
    context.prec = bits
    return context


def bits_for(precision: Precision) -> int:
    """The bits of accuracy that a result needs before it is rounded to `precision`."""
    digits = precision if isinstance(precision, int) else _FLOAT_DIGITS
    return math.ceil((digits + _GUARD_DIGITS) * math.log2(10))


def with_enough_bits(
    attempt: Callable[[Balls], Result], bits: int = 128, most: int | None = None
) -> Result:
    """The result of `attempt`, run at doubling precision while it raises `NeedsMoreBits`."""
    most = most or 4 * bits + _SPARE_BITS
    bits = -(-bits // 64) * 64
    while bits <= most:
        try:
            with Balls(bits) as balls:
                return attempt(balls)
        except NeedsMoreBits:
            bits *= 2
    raise UndecidedError(
        f"{bits // 2:,} bits of working precision did not settle the result; "
        "it may be exactly zero or singular, which precision='exact' can tell"
    )


def refine(
    compute: Callable[[Balls], Array | tuple[Array, Any]], precision: Precision, spare_bits: int = 0
) -> Array:
    """Balls from `compute` that are narrow enough for `precision`.

    The error of each ball is taken relative to itself or, where `compute` returns a pair
    (balls, scales), to its scale. `spare_bits` is a guess at the bits that `compute` loses.
    """
    needed = bits_for(precision)

    def attempt(balls: Balls) -> Array:
        result = compute(balls)
        values, scales = result if isinstance(result, tuple) else (result, result)
        values, scales = np.broadcast_arrays(balls.array(values), balls.array(scales))
        tolerance = flint.arb(2) ** -needed
        for value, scale in zip(values.flat, scales.flat, strict=True):
            if not (value.is_finite() and value.rad() <= scale.abs_lower() * tolerance):
                raise NeedsMoreBits
        return values

    return with_enough_bits(attempt, needed + 32 + spare_bits)


def rounded(values: Array, precision: Precision, normwise: bool = False) -> Array:
    """Narrow balls as float64 or as mpmath numbers. A ball around zero gives zero."""
    if precision != "float":
        import mpmath

        bits = mpmath.libmp.dps_to_prec(precision)

        def to_mpf(ball: Scalar) -> Any:
            parts = (0, 0) if ball.contains(0) else map(int, ball.mid().man_exp())
            return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(*parts, bits, "n"))

        return each(to_mpf, values)
    floats = each(lambda ball: 0.0 if ball.contains(0) else float(ball), values).astype(float)
    tiny = np.abs(floats) < sys.float_info.min
    lost = [ball for ball in values[tiny] if not ball.contains(0)]
    if np.isinf(floats).any() or (lost and (tiny.all() or not normwise)):
        size = (magnitude(values) if np.isinf(floats).any() else lost[0]).str(3, radius=False)
        raise FloatRangeError(
            f"a result of size {size} is outside the range of float64; "
            "pass a number of digits, such as precision=15"
        )
    return floats


def deliver(
    precision: Precision,
    compute: Callable[[Arithmetic], Array],
    constants: Callable[[], Iterable[Number]] = tuple,
    normwise: bool = False,
) -> Array:
    """The array from `compute` as SymPy objects, mpmath numbers or floats, as promised.

    `constants` lists the numbers that an exact arithmetic must hold. The error is relative to
    each entry, or with `normwise` to the largest.
    """
    if precision == "exact":
        field = exact_arithmetic(constants())
        return field.to_sympy(compute(field))

    def with_scale(balls: Balls) -> tuple[Array, Any]:
        values = balls.array(compute(balls))
        return values, (magnitude(values) if normwise else values)

    return rounded(refine(with_scale, precision), precision, normwise)


def as_vector(values: Array) -> Any:
    """Delivered values as users get them: floats as an array, anything else as a list."""
    return values.tolist() if values.dtype == object else values


def as_matrix(values: Array, precision: Precision) -> Any:
    """Delivered values as a SymPy, mpmath or NumPy matrix."""
    if precision == "float":
        return values
    if precision == "exact":
        import sympy

        return sympy.Matrix(*values.shape, values.ravel().tolist())
    return _mp_matrix(values.tolist())


def _mp_matrix(rows: list[Any]) -> Any:
    import mpmath

    # mpmath makes this class at run time, so pickle cannot find it by its name.
    copyreg.pickle(mpmath.matrix, lambda matrix: (_mp_matrix, (matrix.tolist(),)))
    return mpmath.matrix(rows)
