"""Where to cut the ranges of a formula, so that a quadrature rule sees all of it.

Two rules can agree and both miss a kink or a narrow peak that lies between their nodes.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Floats, to_sympy
from cdsym.arithmetic.formulas import evaluate
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import MAX_JUMPS, check_size
from cdsym.measures.integrals import Range

_MOST_ENCLOSURES = 3_000
_MOST_SAMPLES = 4_000_000
_DEEPEST_CUT = 44
# These functions are flat to any precision over a long stretch of their argument.
_SATURATING = (sympy.exp, sympy.tanh, sympy.cosh, sympy.sinh, sympy.erf, sympy.erfc)
# An argument may vary this much on one cell: absolutely, or relative to its least size.
_VARIATION, _RELATIVE_VARIATION = 40, 15
# exp(−x) is below every precision from here on.
_SATURATED = 3e5
_SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 17))) / 2


def has_no_zero(condition: Any, ranges: Sequence[Range]) -> bool:
    """Whether bisection in balls shows that. It is quick where solving is hopeless."""
    spans = [span for span in ranges if condition.free_symbols == {span[0]}]
    if not spans or not all(end.is_number and end.is_finite for end in spans[0][1:]):
        return False
    t, a, b = spans[0]
    with Balls(64) as balls:
        low, high = balls.array([a]), balls.array([b])
        for _ in range(16):
            values = evaluate(
                condition, {t: np.frompyfunc(flint.arb.union, 2, 1)(low, high)}, balls
            )
            doubtful = ~np.asarray((values > 0) | (values < 0), dtype=bool)
            low, high = low[doubtful], high[doubtful]
            if not 0 < len(low) < _MOST_ENCLOSURES:
                break
            middle = (low + high) / 2
            low, high = np.hstack([low, middle]), np.hstack([middle, high])
    return not len(low)


def _jumps(formula: Any, t: Any, a: Any, b: Any) -> set[Any]:
    """Where a floor or a ceiling of a linear function of t jumps."""
    found = set()
    for inner in (
        node.args[0] for node in formula.atoms(sympy.floor, sympy.ceiling) if node.has(t)
    ):
        slope = inner.diff(t)
        if not (slope.is_number and inner.free_symbols == {t} and (b - a).is_finite):
            raise InputError("floor and ceiling need a linear argument and a bounded interval")
        low, high = sorted(inner.subs(t, end) for end in (a, b))
        check_size(int(high - low), MAX_JUMPS, "the number of jumps", "use fewer")
        levels = range(sympy.floor(low) + 1, sympy.ceiling(high))
        found |= {(level - inner.subs(t, 0)) / slope for level in levels}
    return found


def breakpoints(formula: Any, ranges: Sequence[Range], strict: bool = False) -> set[Any]:
    """Parameter values inside `ranges` where `formula` may have a kink, a jump or a singularity.

    Conditions that cannot be solved are skipped; with `strict` they count as a breakpoint.
    """
    conditions = {node.args[0] for node in formula.atoms(sympy.Abs, sympy.sign, sympy.Heaviside)}
    conditions |= {node.args[0] for node in formula.atoms(sympy.log)}
    conditions |= {node.base for node in formula.atoms(sympy.Pow) if not node.exp.is_Integer}
    conditions |= {node.lhs - node.rhs for node in formula.atoms(sympy.core.relational.Relational)}
    for node in formula.atoms(sympy.Max, sympy.Min):
        conditions |= {a - b for a in node.args for b in node.args}
    points = set()
    for t, a, b in ranges:
        points |= _jumps(formula, t, a, b)
        for condition in (c for c in conditions if c.has(t)):
            roots = None
            if condition.free_symbols == {t}:
                if has_no_zero(condition, [(t, a, b)]):
                    continue
                roots = sympy.solveset(condition, t, sympy.Interval.open(a, b))
            if isinstance(roots, sympy.FiniteSet):
                points |= set(roots)
            elif strict and roots is not sympy.S.EmptySet:
                points.add(None)
    return points


def _steep_arguments(formulas: Sequence[Any]) -> list[Any]:
    nodes = {node for formula in formulas for node in formula.atoms(*_SATURATING)}
    # tanh has poles close to the real axis, so it needs shorter cells.
    arguments = {node.args[0] * (8 if node.func is sympy.tanh else 1) for node in nodes}
    for power in (node for formula in formulas for node in formula.atoms(sympy.Pow)):
        if not (power.exp.is_number and abs(power.exp) < _VARIATION):
            arguments.add(power.exp * sympy.log(sympy.Abs(power.base, evaluate=False)))
    return [argument for argument in arguments if argument.free_symbols]


def _dipping_bases(formulas: Sequence[Any], ranges: Sequence[Range]) -> list[Any]:
    """Radicands and divisors with no zero. Where one comes close to zero, rules converge slowly."""
    powers = {node for formula in formulas for node in formula.atoms(sympy.Pow)}
    bases = {power.base for power in powers if not (power.exp.is_Integer and power.exp > 0)}
    return [base for base in bases if has_no_zero(base, ranges)]


def _unresolved(values: Array, floors: Array) -> Array:
    """For values[cell, sample, line, argument]: the cells on which an argument varies too much."""
    values = np.where(np.isfinite(values), values, np.nan)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    least = np.maximum(low, -high).clip(0)
    steps = np.diff(values, axis=1)
    monotone = ~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))
    varies = high - low > np.maximum(floors, _RELATIVE_VARIATION * least)
    return np.asarray((varies & ~(monotone & (least > _SATURATED))).any(axis=(1, 2)))


def peak_cuts(formulas: Sequence[Any], ranges: Sequence[Range]) -> list[set[Any]]:
    """For each range, cuts that close in on the narrow peaks and steps of numerical `formulas`.

    A peak hides only behind a saturating function. Its argument is tame, so sampling finds it.
    """
    steep, bases = _steep_arguments(formulas), _dipping_bases(formulas, ranges)
    arguments, floors = steep + bases, np.repeat([_VARIATION, 0], [len(steep), len(bases)])
    parameters = [t for t, _, _ in ranges]
    ends = Floats().array(np.array([span[1:] for span in ranges], dtype=object))
    shares = [np.array([0.0, 1.0]) for _ in ranges]
    for _ in range(_DEEPEST_CUT if arguments else 0):
        nodes = [
            a + (b - a) * (cuts[:-1, None] + np.outer(np.diff(cuts), _SAMPLES)).ravel()
            for cuts, (a, b) in zip(shares, ends, strict=True)
        ]
        if np.prod([float(len(axis)) for axis in nodes]) > _MOST_SAMPLES:
            raise UndecidedError(
                "the formula has narrow ridges that no grid of cells resolves; "
                "choose parameters that run along them"
            )
        grid = dict(zip(parameters, np.meshgrid(*nodes, indexing="ij"), strict=True))
        before = sum(map(len, shares))
        with np.errstate(all="ignore"):
            values = np.stack([evaluate(g, grid, Floats()) for g in arguments], axis=-1)
            for axis, cuts in enumerate(shares):
                shape = len(cuts) - 1, len(_SAMPLES), -1, len(arguments)
                halved = _unresolved(np.moveaxis(values, axis, 0).reshape(shape), floors)
                shares[axis] = np.union1d(cuts, ((cuts[:-1] + cuts[1:]) / 2)[halved])
        if sum(map(len, shares)) == before:
            break
    return [
        {a + (b - a) * to_sympy(Fraction(share)) for share in cuts[1:-1]}
        for cuts, (_, a, b) in zip(shares, ranges, strict=True)
    ]
