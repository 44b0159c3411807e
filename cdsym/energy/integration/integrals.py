"""Iterated integrals whose limits and kinks depend on the outer variables."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats, each
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.integration.blocks import as_balls
from cdsym.energy.kernels.analysis import on_branch
from cdsym.energy.numbers import FLOATS, has_long_floats, holds
from cdsym.errors import UndecidedError
from cdsym.measures.quadrature import gauss_legendre, steps_to_reach, tanh_sinh
from cdsym.progress import track

# Infinity for a normal law, in standard deviations: as many as the accuracy needs.
FAR = sympy.Symbol("far away", positive=True)
_CHUNK = 1 << 16
_MOST_FLOAT_NODES, _MOST_BALL_NODES = 6e7, 3e6
_LONG_BITS = min(int(np.finfo(np.longdouble).nmant) - 7, 56)


class _TooSlow(Exception):
    """The rules converge, but so slowly that no arithmetic can afford enough nodes."""


class Axis(NamedTuple):
    """A variable, its limits, and the places where the integrand may not be smooth."""

    symbol: Any
    low: Any
    high: Any
    cuts: tuple[Any, ...] = ()


class Rule(NamedTuple):
    """A rule on [0, 1]. A node is its offset from the nearer end: negative from the right one."""

    offsets: Array
    weights: Array


@dataclass(frozen=True)
class Integral:
    """∫ integrand over `axes`, outermost first. It is no worse than u^(margin − 1) at a cut.

    A peak at a cut is no narrower than 2^−`sharpness` of an axis, and the coordinates lose
    `offset` bits because they lie far from the origin.
    """

    integrand: Any
    axes: tuple[Axis, ...] = ()
    margin: float = 1.0
    sharpness: float = 0.0
    offset: int = 0

    def exactly(self, given: dict[Any, Any]) -> Any:
        """The value at one choice of the free symbols, by SymPy."""
        axes = [Axis(*sympy.Tuple(*axis).xreplace(given)) for axis in self.axes]
        try:
            value = _integrate(self.integrand.xreplace(given), axes, {FAR: sympy.Integer(10**9)})
        except TypeError:
            value = sympy.nan
        if value.has(sympy.Integral, sympy.nan, sympy.zoo, sympy.I):
            raise UndecidedError(
                f"SymPy found no closed form for the integral of {self.integrand!s:.200}; "
                "ask for digits, such as precision=30"
            )
        return sympy.expand(value) if self.axes else value

    def numerically(self, given: dict[Any, Array], balls: Balls, floats: Floats | None) -> Array:
        """Balls whose radii are the estimated errors, one for each row of the arrays `given`."""
        count = max(map(len, given.values()), default=1)
        if not self.axes:
            with Balls(balls.bits + self.offset) as wide:
                known = {symbol: wide.array(values) for symbol, values in given.items()}
                return np.asarray(wide.zeros(count) + evaluate(self.integrand, known, wide))
        bits = 38 if floats is FLOATS else _LONG_BITS if floats else balls.bits - 24
        formulas = sympy.Tuple(self.integrand, *self.axes)
        usable = floats is FLOATS or (floats and has_long_floats(formulas))
        with contextlib.suppress(_TooSlow):
            if (
                usable
                and self.offset < 10
                and (found := self._converged(given, count, floats, bits))
            ):
                return balls.widened(*(as_balls(part, balls) for part in found))
            if found := self._converged(given, count, None, bits):
                return balls.widened(*found)
        raise UndecidedError(
            f"the quadrature in {len(self.axes)} variables did not reach the precision asked for, "
            "or the integral diverges; ask for fewer digits, or replace a density by a sample"
        )

    def _converged(
        self, given: dict[Any, Array], count: int, floats: Floats | None, bits: int
    ) -> tuple[Array, Array] | None:
        reach = bits / max(self.margin, 0.01) + self.sharpness
        working = bits + 40 + (int(2 * reach) * min(len(self.axes), 2) if self.margin < 1 else bits)
        working += bits + self.offset + int(self.sharpness)
        with Balls(working) as balls, np.errstate(all="ignore"):
            arithmetic: Arithmetic = floats or balls
            known = {symbol: arithmetic.array(values) for symbol, values in given.items()}
            known[FAR] = arithmetic.array(np.full(count, math.sqrt(1.4 * bits) + 2))
            tolerance = arithmetic.number(flint.arb(2) ** -bits)
            # Two coarse rules would agree by both missing a narrow peak.
            first = max(2, math.ceil(math.log2(1 + self.sharpness / 3)))
            families = [_tanh_sinh_rules(min(reach, 400) if floats else reach, first, arithmetic)]
            if self.margin >= 1 and self.sharpness < 6:
                families.insert(0, _gauss_rules(bits, len(self.axes), arithmetic))
            slow = 0
            for rules in families:
                try:
                    if result := self._refined(rules, known, arithmetic, tolerance):
                        return result
                except _TooSlow:
                    slow += 1
        if slow == len(families):
            raise _TooSlow
        return None

    def _refined(
        self, rules: Iterator[Rule], known: dict[Any, Array], arithmetic: Arithmetic, tolerance: Any
    ) -> tuple[Array, Array] | None:
        in_floats = isinstance(arithmetic, Floats)
        pieces = math.prod(1 + min(len(axis.cuts), 1) for axis in self.axes)
        most = _MOST_FLOAT_NODES if in_floats else _MOST_BALL_NODES
        floor = (
            max(tolerance / 4096, 4 * np.finfo(known[FAR].dtype).eps)
            if in_floats
            else tolerance / 4096
        )
        previous, changes = None, [math.inf]
        for step, rule in enumerate(rules):
            nodes = pieces * len(rule.weights) ** len(self.axes)
            if nodes > most:
                break
            # Infinity recedes, so that the change between two rules includes the tails.
            farther = known | {FAR: known[FAR] * (1 + step**2 / 16)}
            values, sizes = _apply(self.integrand, self.axes, farther, rule, arithmetic)
            if not np.isfinite(sizes.astype(float)).all() or (in_floats and sizes.max() < 1e-280):
                return None
            if previous is not None:
                errors = abs(values - previous)
                if holds(errors <= tolerance * sizes.max()).all():
                    return values, errors + sizes * floor
                changes.append(float(errors.max() / sizes.max()))
            previous = values
        # Rounding errors, which balls can cure, would not shrink from rule to rule.
        if all(b < a / 2 for a, b in itertools.pairwise(changes[-3:])) and nodes > most / 8:
            raise _TooSlow
        return None


def _integrate(integrand: Any, axes: list[Axis], sample: dict[Any, Any]) -> Any:
    if not axes:
        return on_branch(integrand, sample)
    (symbol, low, high, cuts), total = axes[0], sympy.S.Zero

    def place(end: Any) -> Any:
        return end.xreplace(sample)

    inside = [cut for cut in cuts if place(low) < place(cut) < place(high)]
    ends = [on_branch(end, sample) for end in (low, *sorted(set(inside), key=place), high)]
    for a, b in itertools.pairwise(ends):
        inner = _integrate(integrand, axes[1:], sample | {symbol: place(a + b) / 2})
        # Reflected, a negative variable becomes positive, and its powers stay real.
        side = -1 if place(b).is_nonpositive else 1
        own = sympy.Dummy(positive=True) if side < 0 or place(a).is_nonnegative else symbol
        limits = [(side * end).subs(FAR, sympy.oo) for end in (a, b)][::side]
        total += sympy.integrate(sympy.expand(inner.xreplace({symbol: side * own})), (own, *limits))
    return total


def _gauss_rules(bits: int, variables: int, arithmetic: Arithmetic) -> Iterator[Rule]:
    """Many variables cannot afford tanh-sinh rules, so they climb further, in smaller steps."""
    factors = (1, 1.5, 3) if variables < 3 else (0.5, 0.75, 1, 1.4, 2, 2.8, 4)
    for factor in factors:
        count = int(factor * (4 + bits // 3))
        in_floats = isinstance(arithmetic, Floats)
        nodes, weights = _float_gauss(count, arithmetic) if in_floats else gauss_legendre(count)
        yield Rule((nodes + 1) / 2, weights / 2)


@cache
def _float_gauss(count: int, floats: Floats) -> tuple[Array, Array]:
    nodes, weights = gauss_legendre(count)
    return floats.array(nodes), floats.array(weights)


def _tanh_sinh_rules(reach: float, first: int, arithmetic: Arithmetic) -> Iterator[Rule]:
    for level in range(first, first + 10):
        # The reach grows, so that the change between two rules includes the truncated ends.
        count = steps_to_reach(reach * (1 + level / 12), level)
        offsets, slopes = tanh_sinh(each(flint.arb, -(np.arange(count) + 0.5) / 2**level))
        both = np.concatenate([offsets, -offsets]), np.tile(slopes / 2**level, 2)
        yield Rule(*map(arithmetic.array, both))


def _apply(
    integrand: Any, axes: tuple[Axis, ...], known: dict[Any, Array], rule: Rule, numbers: Arithmetic
) -> Array:
    """The rule's value, and its value for |integrand|: two rows, with a column for each case."""
    count = len(known[FAR])

    def column(formula: Any) -> Array:
        return numbers.midpoint(numbers.zeros(count) + evaluate(formula, known, numbers))

    if not axes:
        values = column(integrand)
        return np.array([values, abs(values)])
    symbol, low, high, cuts = axes[0]
    step = max(1, _CHUNK // (len(rule.weights) * (len(cuts) + 1)))
    if count > step:
        starts = track(range(0, count, step), "quadrature")
        chunks = ({s: v[i : i + step] for s, v in known.items()} for i in starts)
        return np.hstack([_apply(integrand, axes, chunk, rule, numbers) for chunk in chunks])
    first, last = column(low), column(high)
    inside = [np.minimum(np.maximum(column(cut), first), last) for cut in cuts]
    ends = np.sort(np.column_stack([first, *inside, np.maximum(first, last)]), axis=1)
    case, piece = np.nonzero(holds(ends[:, 1:] > ends[:, :-1]))
    a, b = ends[case, piece][:, None], ends[case, piece + 1][:, None]
    nodes = np.where(holds(rule.offsets < 0), b, a) + (b - a) * rule.offsets
    inner = {s: np.repeat(values[case], nodes.shape[1]) for s, values in known.items()}
    sums = numbers.zeros(count, 2)
    if len(case):
        inner[symbol] = numbers.midpoint(nodes.ravel())
        values = _apply(integrand, axes[1:], inner, rule, numbers).reshape(2, *nodes.shape)
        np.add.at(sums, case, (values @ rule.weights * (b - a).T).T)
    return numbers.midpoint(sums.T)
