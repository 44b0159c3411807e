"""A formula with cases at many points: each case is derived once, and evaluated for all at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Precision, each, refine, rounded
from cdsym.arithmetic.formulas import evaluate
from cdsym.asymptotics.expressions import Judge, delivered, exactly
from cdsym.measures.points import slices
from cdsym.progress import track

# The value for some real coordinates. It may tell cases apart only by asking the judge.
Formula: TypeAlias = Callable[[list[Any], Judge], Any]

_CHUNK_ROWS = 20_000
_SIGN_BITS = 128


@dataclass(frozen=True)
class _Tracer(Judge):
    """Judges depths in symbols by their values `at` one point, and notes what it was `asked`."""

    at: dict[Any, Any] = field(default_factory=dict)
    asked: list[tuple[Any, Any, int]] = field(default_factory=list)

    def __call__(self, depth: Any) -> int:
        found = super().__call__(sympy.sympify(depth.xreplace(self.at)))
        self.asked.append((depth, self.tolerance, found))
        return found


def _values(expression: Any, symbols: list[Any], rows: Array, balls: Balls) -> Array:
    columns = dict(zip(symbols, balls.array(rows).T, strict=True))
    return np.broadcast_to(np.asarray(evaluate(expression, columns, balls)), len(rows))


def _signs(depth: Any, tolerance: Any, symbols: list[Any], rows: Array) -> Array:
    """What a judge would say at each row; NaN where balls cannot tell."""
    with Balls(_SIGN_BITS) as balls:
        depths, margin = _values(depth, symbols, rows, balls), balls.number(tolerance)
        cases = [depths > margin, depths < -margin, abs(depths) <= margin]
    return np.select(cases, [1, -1, 0], np.nan)


def _delivered_at(expression: Any, symbols: list[Any], rows: Array, precision: Precision) -> Any:
    if not expression.free_symbols:
        return delivered(expression, precision)
    chunks = track(list(slices(len(rows), _CHUNK_ROWS)), "points")
    parts = (refine(partial(_values, expression, symbols, rows[c]), precision) for c in chunks)
    return np.hstack([rounded(part, precision) for part in parts])


def by_cases(formula: Formula, rows: Array, judge: Judge, precision: Precision) -> Array:
    """`formula` at each of `rows`, in floats or digits."""
    results = np.empty(len(rows), dtype=float if precision == "float" else object)
    symbols = [sympy.Dummy(real=True) for _ in rows.T]
    # Zero stays a number, so that a formula can tell real points from complex ones.
    zeros, pending = rows == 0, np.arange(len(rows))
    while len(pending):
        first = pending[0]
        at = dict(zip(symbols, each(exactly, rows[first]), strict=True))
        tracer = _Tracer(judge.tolerance, judge.assumed, at)
        expression = formula([*np.where(zeros[first], sympy.S.Zero, symbols)], tracer)
        alike, doubtful = pending[(zeros[pending] == zeros[first]).all(axis=1)], []
        for depth, tolerance, found in tracer.asked:
            signs = _signs(depth, tolerance, symbols, rows[alike])
            doubtful += [*alike[np.isnan(signs)]]
            alike = alike[signs == found]
        if len(alike):
            results[alike] = _delivered_at(expression, symbols, rows[alike], precision)
        for row in track(doubtful, "points"):
            results[row] = delivered(formula([*each(exactly, rows[row])], judge), precision)
        pending = np.setdiff1d(pending, [*alike, *doubtful], assume_unique=True)
    return results
