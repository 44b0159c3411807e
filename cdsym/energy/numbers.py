"""What the energy routines ask of numbers beyond the arithmetic interface."""

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import (
    RATIONALS,
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    Scalar,
    each,
    exact_arithmetic,
    exact_value,
    rounded,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction

FLOATS = Floats()
_MOST_DEGREE = 2_000


class LongFloats(Floats):
    """The widest floats of the machine: on x86 three digits more, and far quicker than balls."""

    def number(self, value: Number) -> Scalar:
        with Balls(128) as balls:
            ball = balls.number(value)
            return np.longdouble(float(ball)) + float(ball - float(ball))

    def array(self, values: Any) -> Array:
        return each(self.number, values).astype(np.longdouble)

    def zeros(self, *shape: int) -> Array:
        return np.zeros(shape, dtype=np.longdouble)


LONG_FLOATS = LongFloats()


def has_long_floats(formula: Any) -> bool:
    """Whether `formula` keeps their digits: SciPy's special functions stop at float64."""
    elementary = sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.Abs, sympy.Max, sympy.Min
    return all(isinstance(node, elementary) for node in formula.atoms(sympy.Function))


class Expressions(Arithmetic):
    """SymPy expressions: kernel values such as exp(−1/2) lie in no field known beforehand."""

    def number(self, value: Number) -> Scalar:
        return expression(value)

    def matmul(self, left: Array, right: Array) -> Array:
        return _in_field(lambda field, a, b: field.matmul(a, b), left, right)

    def solve(self, matrix: Array, right: Array) -> Array:
        return _in_field(lambda field, a, b: field.solve(a, b), matrix, right)

    def midpoint(self, values: Array) -> Array:
        """`values` in one normal form, in which SymPy sees zeros and ties."""
        return _in_field(lambda _, same: same, values)

    def normalizers(self, squared_norms: Array) -> Array:
        return each(sympy.sqrt, squared_norms)


EXPRESSIONS = Expressions()


def _in_field(operation: Callable[..., Array], *arrays: Array) -> Array:
    """`operation` in a field that knows exp(1/3) and exp(1/2) as powers of one number."""
    entries = {v for array in arrays for v in array.flat if not getattr(v, "is_Rational", True)}
    waves = {w for v in entries for w in v.atoms(sympy.exp, type(sympy.E))}
    rates = {w: rate for w in waves if (rate := w.as_base_exp()[1]).is_Rational}
    unit, root = sympy.gcd_list([*rates.values()]), sympy.Dummy(positive=True)
    if related := len(rates) > 1 and max(map(abs, rates.values())) < _MOST_DEGREE * abs(unit):
        powers = {wave: root ** (rate / unit) for wave, rate in rates.items()}
        arrays = tuple(each(lambda v: to_sympy(v).xreplace(powers), array) for array in arrays)
    field = exact_arithmetic([v for array in arrays for v in array.flat])
    values = field.to_sympy(operation(field, *map(field.array, arrays)))
    return each(lambda v: v.xreplace({root: sympy.exp(unit)}), values) if related else values


def expression(value: Number) -> Any:
    """`value` as an exact SymPy expression; a ball stands for its midpoint."""
    return to_sympy(
        midpoint_fraction(value) if isinstance(value, flint.arb) else exact_value(value)
    )


def dot(left: Array, right: Array, arithmetic: Arithmetic) -> Any:
    """A matrix or a vector times a vector."""
    product = arithmetic.matmul(np.atleast_2d(left), right[:, None])[:, 0]
    return product if left.ndim == 2 else product[0]


def exact_dot(left: Array, right: Array) -> Any:
    """Σ left_i·right_i for SymPy expressions. Rationals add pairwise, since their digits grow."""
    if not all(isinstance(value, sympy.Rational) for value in (*left, *right)):
        return sympy.Add(*(left * right))
    terms = RATIONALS.array(left) * RATIONALS.array(right)
    while len(terms) > 1:
        terms = np.add.reduceat(terms, np.arange(0, len(terms), 2))
    return to_sympy(terms.sum())


def holds(comparisons: Any) -> Array:
    """Entrywise comparisons of any number type, as booleans."""
    return np.asarray(comparisons).astype(bool)


def relative_goal(precision: Precision) -> Fraction:
    """The relative error to aim at: a tenth of what `precision` promises."""
    if precision == "exact":
        return Fraction(0)
    return Fraction(1, 10 ** (9 if precision == "float" else precision + 1))


def goal_bits(goal: Fraction) -> int:
    """−log₂ of a positive `goal`, rounded up."""
    return goal.denominator.bit_length() - goal.numerator.bit_length() + 1


def presented(values: Any, precision: Precision) -> Array:
    """Finished numbers of any type, in the type that `precision` promises."""
    array = np.asarray(values)
    if precision == "exact":
        return EXPRESSIONS.array(array)
    if precision == "float" and array.dtype != object:
        return array.astype(float)
    with Balls(goal_bits(relative_goal(precision)) + 128) as balls:
        flat = rounded(balls.array(array.ravel()), precision, normwise=True)
    return flat.reshape(array.shape)


def present(value: Any, precision: Precision) -> Any:
    """One finished number, which may be infinite."""
    if isinstance(value, float) and math.isinf(value):
        import mpmath

        if precision == "exact":
            return sympy.oo * int(np.sign(value))
        return value if precision == "float" else mpmath.mpf(value)
    return presented([value], precision).tolist()[0]


def present_bound(value: Any, precision: Precision, direction: int) -> Any:
    """A bound, rounded away from what it bounds: down for `direction` −1, up for 1."""
    if precision == "exact" or isinstance(value, float):
        return present(value, precision)
    bits = goal_bits(relative_goal(precision))
    with Balls(bits + 128) as balls:
        ball = balls.number(value)
        edge = ball.upper() if direction > 0 else ball.lower()
        if precision == "float" and 0 < abs(edge) < sys.float_info.min:
            return direction * sys.float_info.min
        unit = flint.arb(2) ** (-52 if precision == "float" else 3 - bits)
        return present((edge + direction * abs(edge) * unit).mid(), precision)
