"""Numerical values of a SymPy formula, in balls or floats, by a walk over its tree.

No code is generated, so the names of a user's symbols are never run.
"""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic.interface import Arithmetic, Scalar
from cdsym.errors import InputError

# SymPy's name: (the method of a ball, the function in NumPy or scipy.special).
_FUNCTIONS = {
    **{name: (name, name) for name in ["exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{name: (name, name) for name in ["asin", "acos", "atan", "asinh", "acosh", "atanh", "floor"]},
    **{name: (name, name) for name in ["erf", "erfc", "erfi", "gamma"]},
    "Abs": ("__abs__", "abs"),
    "sign": ("sgn", "sign"),
    "ceiling": ("ceil", "ceil"),
    "loggamma": ("lgamma", "gammaln"),
    "Max": ("max", "maximum"),
    "Min": ("min", "minimum"),
}
_BESSEL = {"besselj": "jv", "bessely": "yv", "besseli": "iv", "besselk": "kv"}
_CONSTANTS = {sympy.pi: flint.arb.pi, sympy.E: flint.arb.const_e}


def evaluate(formula: Any, values: Mapping[Any, Any], arithmetic: Arithmetic) -> Any:
    """`formula` with its symbols replaced by `values`: scalars or arrays of `arithmetic`.

    >>> from cdsym.arithmetic.floats import Floats
    >>> t = sympy.Symbol("t")
    >>> evaluate(sympy.Max(0, 1 - t) * sympy.sqrt(4 * t), {t: np.array([0.25, 4])}, Floats())
    array([0.75, 0.  ])
    """
    in_balls = isinstance(arithmetic.number(0), flint.arb)
    known = dict(values)

    def value_of(node: Any) -> Any:
        if node not in known:
            known[node] = compute(node)
        return known[node]

    def compute(node: Any) -> Any:
        name = type(node).__name__
        if node.is_Rational or node.is_Float or (node.is_number and not in_balls):
            return arithmetic.number(node)
        if node in _CONSTANTS:
            return _CONSTANTS[node]()
        if node.is_Add or node.is_Mul:
            return reduce(operator.add if node.is_Add else operator.mul, map(value_of, node.args))
        if node.is_Pow:
            exponent = int(node.exp) if node.exp.is_Integer else value_of(node.exp)
            return (_entrywise(_power, 2) if in_balls else np.power)(value_of(node.base), exponent)
        if name in _FUNCTIONS:
            function = _function(*_FUNCTIONS[name], min(len(node.args), 2), in_balls)
            arguments = [value_of(argument) for argument in node.args]
            return function(*arguments) if len(arguments) == 1 else reduce(function, arguments)
        if name in _BESSEL:
            order, argument = map(value_of, node.args)
            function = _function(f"bessel_{name[-1]}", _BESSEL[name], 2, in_balls)
            return function(argument, order) if in_balls else function(order, argument)
        if isinstance(node, sympy.Piecewise):
            result = arithmetic.number(0)
            for piece, condition in reversed(node.args):
                choose = _entrywise(_choose, 3) if in_balls else _choose_floats
                result = choose(value_of(_margin(condition)), value_of(piece), result)
            return result
        if isinstance(node, sympy.Heaviside):
            return value_of((1 + sympy.sign(node.args[0])) / 2)
        if node.is_number:
            return _other_constant(node)
        raise InputError(f"cannot evaluate {node} numerically; give a value, or rewrite it")

    return value_of(formula)


def _entrywise(function: Callable[..., Any], arguments: int) -> Any:
    return np.frompyfunc(function, arguments, 1)


def _function(ball_name: str, float_name: str, arguments: int, in_balls: bool) -> Any:
    if in_balls:
        return _entrywise(getattr(flint.arb, ball_name), arguments)
    if hasattr(np, float_name):
        return getattr(np, float_name)
    import scipy.special

    return getattr(scipy.special, float_name)


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    if not base.contains(0) or not exponent > 0:
        return base**exponent
    # Arb gives NaN for a ball around zero; a real power is defined on its nonnegative part.
    largest = base.abs_upper() ** exponent
    return largest.union(-largest if isinstance(exponent, int) and exponent % 2 else 0)


def _margin(condition: Any) -> Any:
    """An expression that is positive where `condition` holds and negative where it fails."""
    if condition is sympy.true:
        return sympy.S.One
    if isinstance(condition, sympy.And | sympy.Or):
        extreme = sympy.Min if isinstance(condition, sympy.And) else sympy.Max
        return extreme(*map(_margin, condition.args), evaluate=False)
    if isinstance(condition, sympy.StrictLessThan | sympy.StrictGreaterThan):
        return sympy.sign(condition.gts - condition.lts) - sympy.S.Half
    if isinstance(condition, sympy.LessThan | sympy.GreaterThan):
        return sympy.sign(condition.gts - condition.lts) + sympy.S.Half
    raise InputError(f"cannot evaluate the condition {condition}; use inequalities")


def _choose(margin: Scalar, holds: Scalar, fails: Scalar) -> Scalar:
    if margin > 0:
        return holds
    return fails if margin < 0 else holds.union(fails)


def _choose_floats(margin: Any, holds: Any, fails: Any) -> Any:
    return np.where(margin > 0, holds, fails)


def _other_constant(constant: Any) -> Scalar:
    """A constant that Arb has no name for, through SymPy's own control of the error."""
    digits = flint.ctx.dps + 10
    value = constant.evalf(digits, chop=True)
    if not (value.is_Float or value.is_zero):
        raise InputError(f"{constant} is not a real number")
    rational = sympy.Rational(value)
    return flint.fmpq(rational.p, rational.q) * flint.arb(1, flint.arb(10) ** (5 - digits))
