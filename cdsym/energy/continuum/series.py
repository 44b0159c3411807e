"""Taylor polynomials of a formula in one variable, with a rigorous remainder."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.kernels.analysis import T, on_branch

_FUNCTIONS = ("exp", "log", "sin", "cos", "tan", "atan", "erf", "erfc", "gamma")


class _NotSmooth(Exception):
    """The formula has, or may have, a kink or a singularity on the cell."""


@contextmanager
def _series_length(length: int) -> Iterator[None]:
    """python-flint cuts all series at one global length; the caller's `Balls` holds its lock."""
    outer, flint.ctx.cap = flint.ctx.cap, length
    try:
        yield
    finally:
        flint.ctx.cap = outer


def taylor(
    formula: Any,
    symbol: Any,
    cell: tuple[Any, Any],
    order: int,
    fixed: Mapping[Any, Any],
    balls: Balls,
) -> tuple[Array, Any]:
    """`order` coefficients in u of formula(center + half·u), and a bound on the rest for |u| ≤ 1.

    Where the formula is not smooth on the cell (center, half), the polynomial is a constant.
    """
    center, half = cell
    whole, coefficients = center + flint.arb(0, 1) * half, balls.zeros(order)
    try:
        with _series_length(order + 1):
            start = [flint.arb_series([value, half], prec=order + 1) for value in (center, whole)]
            at_center, on_cell = _Walk(symbol, start, fixed, balls).pair(formula)
        found = at_center.coeffs()[:order]
        coefficients[: len(found)], rest = found, on_cell[order].abs_upper()
        if rest.is_finite() and all(value.is_finite() for value in found):
            return coefficients, rest
    except (_NotSmooth, ValueError, ZeroDivisionError):
        pass
    values = enclosure(formula, symbol, cell, fixed, balls)
    coefficients[:] = [values.mid(), *balls.zeros(order - 1)]
    return coefficients, values.rad() if values.is_finite() else flint.arb.pos_inf()


def has_series(formula: Any) -> bool:
    """Whether `taylor` knows every function in `formula`."""
    known = (*_FUNCTIONS, "Abs", "Max", "Min")
    nodes = formula.atoms(sympy.Function)
    return all(node.is_number or type(node).__name__ in known for node in nodes)


def enclosure(
    formula: Any, symbol: Any, cell: tuple[Any, Any], fixed: Mapping[Any, Any], balls: Balls
) -> Any:
    """A ball that holds every value of `formula` on the cell (center, half)."""
    whole = cell[0] + flint.arb(0, 1) * cell[1]
    return flint.arb(evaluate(formula, {**fixed, symbol: whole}, balls))


class _Walk:
    """Each node as two series: about the cell's center, and about any point of the cell."""

    def __init__(self, symbol: Any, start: Any, fixed: Mapping[Any, Any], balls: Balls) -> None:
        self.fixed, self.balls = fixed, balls
        self.known = {symbol: _both(*start)}

    def pair(self, node: Any) -> Any:
        if node not in self.known:
            self.known[node] = self._compute(node)
        return self.known[node]

    def _compute(self, node: Any) -> Any:
        name = type(node).__name__
        if node in self.fixed or not _has_symbols(node):
            value = self.fixed[node] if node in self.fixed else _constant(node, self.balls.bits)
            return _both(*[flint.arb_series([value], prec=flint.ctx.cap)] * 2)
        if node.is_Add or node.is_Mul:
            return reduce(operator.add if node.is_Add else operator.mul, map(self.pair, node.args))
        if node.is_Pow and node.exp.is_Integer:
            power = reduce(operator.mul, [self.pair(node.base)] * abs(int(node.exp)))
            return power if node.exp > 0 else 1 / power
        if node.is_Pow:
            return _apply("exp", _apply("log", self.pair(node.base)) * self.pair(node.exp))
        if name in _FUNCTIONS:
            return _apply(name, self.pair(node.args[0]))
        if name == "Abs":
            return self.pair(node.args[0]) * _sign(self.pair(node.args[0]))
        if name in ("Max", "Min"):
            side = 1 if name == "Max" else -1
            return reduce(lambda a, b: a if _sign(a - b) == side else b, map(self.pair, node.args))
        raise _NotSmooth


@lru_cache(maxsize=4096)
def _has_symbols(node: Any) -> bool:
    return bool(node.free_symbols)


@lru_cache(maxsize=4096)
def _constant(node: Any, bits: int) -> Any:
    return Balls(bits).number(node)


def _both(*series: Any) -> Array:
    # np.array would take each series for a sequence.
    return np.fromiter(series, dtype=object)


def _apply(name: str, pair: Array) -> Array:
    return _both(*(getattr(series, name)() for series in pair))


def _sign(pair: Array) -> int:
    """The sign on the cell. A ball overshoots it, so an affine function is read at the center."""
    at_center, on_cell = pair
    affine = on_cell.length() <= 2 and abs(at_center[0]) > abs(at_center[1])
    value = at_center[0] if affine else on_cell[0]
    if value.contains(0):
        raise _NotSmooth
    return 1 if value > 0 else -1


@lru_cache(maxsize=256)
def roughness(profile: Any) -> float | None:
    """The least odd power in ψ's series at 0: 1 for a kink, ∞ for none, None for no series."""
    near = on_branch(profile, {T: sympy.Rational(1, 10**300)})
    powers = [power for power in near.atoms(sympy.Pow) if not power.exp.is_Integer]
    if (
        not near.subs(T, 0).is_finite
        or near.has(sympy.besselk)
        or any(power.base.subs(T, 0) == 0 for power in powers)
    ):
        return None
    if near.xreplace({T: -T}) == near:
        return float("inf")
    for order in range(1, 12, 2):
        if sympy.simplify(near.diff(T, order).subs(T, 0)) != 0:
            return order
    return 13
