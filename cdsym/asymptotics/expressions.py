"""Predictions are SymPy expressions; a part with no closed form is a computable symbol."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import (
    Array,
    Balls,
    Precision,
    Scalar,
    check_precision,
    exact_value,
    is_algebraic,
    refine,
    rounded,
    sign,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.arithmetic.formulas import evaluate
from cdsym.asymptotics.quadrature import GUARD_BITS
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Measure, Parametric, Points


class Numeric(sympy.Dummy):  # type: ignore[misc]
    """A real constant that only `compute` knows, in balls."""

    compute: Callable[[Balls], Scalar]


def numeric(compute: Callable[[Balls], Scalar]) -> Any:
    """A symbol for the value of `compute`, which is not negative."""
    symbol = Numeric(positive=True)
    symbol.compute = compute
    return symbol


def in_balls(expression: Any, balls: Balls) -> Scalar:
    """The value of an expression that may hold `Numeric` symbols."""
    values = {symbol: symbol.compute(balls) for symbol in expression.atoms(Numeric)}
    return evaluate(expression, values, balls)


def settled(expression: Any, balls: Balls) -> Any:
    """`expression` with a fraction of about the working precision for each `Numeric` symbol."""
    atoms = expression.atoms(Numeric)
    return expression.xreplace({s: to_sympy(midpoint_fraction(s.compute(balls))) for s in atoms})


def is_closed(expression: Any) -> bool:
    """Whether an expression is free of `Numeric` symbols."""
    return not expression.has(Numeric)


def exactly(value: Any) -> Any:
    """A checked number as a SymPy object, a float standing for its binary value."""
    return to_sympy(exact_value(value))


def parameters(measure: Measure) -> list[Any]:
    """The numbers of `measure`, exactly."""
    return [exactly(value) for value in measure.parameters]


def raw_mass(measure: Measure) -> Any:
    """The mass of `measure` before its own normalisation."""
    raw: Any = measure.unnormalized() if isinstance(measure, Parametric) else copy.copy(measure)
    raw.normalize = False
    if measure.is_elementary:
        return raw.moment((0,) * measure.dim, "exact")
    origin = np.zeros((1, measure.dim), dtype=int)
    return numeric(lambda balls: raw.moments(origin, balls)[0])


def choose_for(precision: object, expressions: list[Any], given: list[Any]) -> Precision:
    """`precision`, or its default: exact where the inputs are, and the results are algebraic."""
    if any(part.is_symbolic for part in given):
        return check_precision(precision) or "exact"
    plain = all(is_closed(e) and (e.is_infinite or is_algebraic(e)) for e in expressions)
    exact = plain and all(part.exact_by_default for part in given)
    return check_precision(precision) or ("exact" if exact else "float")


def delivered(expression: Any, precision: Precision) -> Any:
    """One expression at `precision`."""
    if precision == "exact":
        if not is_closed(expression):
            raise UndecidedError("this value has no known closed form; ask for digits")
        return expression
    if expression is sympy.oo:
        import mpmath

        return np.inf if precision == "float" else mpmath.inf
    if symbols := expression.free_symbols - expression.atoms(Numeric):
        raise InputError(f"{symbols.pop()} is symbolic; give it a value, or use precision='exact'")

    spare = 0 if is_closed(expression) else GUARD_BITS

    def compute(balls: Balls) -> Array:
        return np.array([in_balls(expression, balls)])

    return rounded(refine(compute, precision, spare), precision).item()


@dataclass(frozen=True)
class Judge:
    """Decides the sign of a depth, such as 1 − |x|². Inexact data may be off by `tolerance`.

    A sign that depends on a symbol is taken to be `assumed`, or refused if that is None.
    """

    tolerance: Any
    assumed: int | None = None

    @classmethod
    def of(cls, measure: Measure, point: Points, precision: object, assumed: Any = None) -> "Judge":
        bits = min(filter(None, [measure.inexact_bits, *point.bits.tolist()]), default=0)
        exact = not bits or precision == "exact"
        return cls(0 if exact else sympy.Rational(1, 2 ** (bits - 4)), assumed)

    def in_units(self, unit: Any, *places: Any) -> "Judge":
        """For depths in a `unit` of length, near `places`, whose size sets their rounding."""
        sizes = [abs(place / unit) for place in places]
        if not (self.tolerance and all(size.is_number for size in sizes)):
            return self
        return replace(self, tolerance=self.tolerance * max(1, *sizes))

    def __call__(self, depth: Any) -> int:
        if self.tolerance and depth.is_number and abs(depth) <= self.tolerance:
            return 0
        found = sign(sympy.expand(depth))
        if found is None and self.assumed is None:
            raise InputError(f"the answer depends on the sign of {depth}; give numbers")
        return self.assumed or 0 if found is None else found
