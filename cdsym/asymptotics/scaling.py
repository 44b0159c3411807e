"""The sine and Bessel kernels, which K_n approaches under a microscope."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Precision, as_number, check_precision, refine, rounded
from cdsym.asymptotics.coefficients import spare_bits
from cdsym.asymptotics.expressions import Judge, delivered, exactly, in_balls
from cdsym.asymptotics.intervals import Intervals
from cdsym.asymptotics.laws import differ, growth_law, local_power
from cdsym.asymptotics.line import darboux, darboux_coefficients, line_measure
from cdsym.asymptotics.potential import exact_point
from cdsym.asymptotics.sizes import MAX_RECURRENCE_DEGREE
from cdsym.asymptotics.supports import merged, stretches, take_apart
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import whole_number
from cdsym.measures import Measure
from cdsym.measures.base import require_above
from cdsym.measures.points import one_point
from cdsym.records import Record


def _sine(s: Any, t: Any) -> Any:
    return sympy.S.One if s == t else sympy.sin(sympy.pi * (s - t)) / (sympy.pi * (s - t))


def _bessel(alpha: Any, s: Any, t: Any) -> Any:
    def reduced(order: Any, u: Any) -> Any:
        """Γ(order + 1)·(2/u)^order·J_order(u), which is 1 at zero."""
        if u == 0:
            return sympy.S.One
        return sympy.gamma(order + 1) * (2 / abs(u)) ** order * sympy.besselj(order, abs(u))

    low, high = ([reduced(alpha + shift, u) for u in (s, t)] for shift in (0, 1))
    if s**2 != t**2:
        return (s**2 * high[0] * low[1] - t**2 * low[0] * high[1]) / (s**2 - t**2)
    slopes = low[0] * reduced(alpha + 2, s) / (alpha + 2) - high[0] ** 2 / (alpha + 1)
    return low[0] * high[0] - s**2 / 4 * slopes


def _numbers(*values: Any) -> list[Any]:
    return [exactly(as_number(value, "an offset")) for value in values]


def sine_kernel(s: Any, t: Any, precision: object = None) -> Any:
    """sin π(s − t) / (π(s − t)).

    >>> sine_kernel("1/2", 0, precision="exact")
    2/pi
    """
    return delivered(_sine(*_numbers(s, t)), check_precision(precision) or "float")


def bessel_kernel(alpha: Any, s: Any, t: Any, precision: object = None) -> Any:
    """c·(st)^−α (s J_{α+1}(s) J_α(t) − t J_α(s) J_{α+1}(t))/(s² − t²), with value 1 at s = t = 0.

    >>> round(bessel_kernel(0, 2, 1), 4)
    0.5227
    """
    arguments = _numbers(require_above(alpha, -1, "alpha"), s, t)
    return delivered(_bessel(*arguments), check_precision(precision) or "float")


@dataclass(frozen=True, repr=False, eq=False)
class Scaling(Record):
    """The rescaled kernel at `degree` has `value`, and tends to the `limit` of its `law`."""

    law: str
    degree: int
    value: Any
    limit: Any
    precision: Precision


def scaling_limit(
    mu: Any, x: Any, s: Any, t: Any, degree: int, precision: object = None
) -> Scaling:
    """K_n(x_s, x_t)/p_n(x) near a point of a measure on intervals, beside its limit.

    Inside, x_s = x + s/(w(x)·p_n(x)) for the density w, and the limit is the sine kernel. At an end
    where w ~ distance^α it is the Bessel kernel; on [−1, 1], x_s = ±(1 − s²/2n²).

    >>> import cdsym as cd
    >>> near = scaling_limit(cd.Interval(), "1/3", "1/2", 0, 1000)
    >>> near.law, round(near.value, 4), round(near.limit, 4)
    ('sine', 0.6361, 0.6366)
    """
    n = whole_number(degree, "the degree", 1, MAX_RECURRENCE_DEGREE)
    chosen = check_precision(precision) or "float"
    if chosen == "exact":
        raise InputError("a scaling limit is numerical; ask for digits")
    measure, point, offsets = line_measure(mu, n, chosen), one_point(x, "x"), _numbers(s, t)
    law, center, size, limit = _local_law(measure, point, offsets)

    def ratio(balls: Balls) -> tuple[Array, Any]:
        coefficients = darboux_coefficients(measure, n, balls)
        at, unit, steps = balls.number(center), in_balls(size, balls), balls.array(offsets)
        diagonal = darboux(coefficients, at, None, balls)[0]
        left, right = at + (steps / diagonal if law == "sine" else steps * steps / n**2) * unit
        same = offsets[0] == offsets[1] or (law == "Bessel" and offsets[0] == -offsets[1])
        kernel, p, q = darboux(coefficients, left, None if same else right, balls)
        return np.array([kernel / diagonal]), (p * q).sqrt() / diagonal

    value = rounded(refine(ratio, chosen, spare_bits(measure, n)), chosen).item()
    return Scaling(law, n, value, delivered(limit, chosen), chosen)


def _local_law(measure: Measure, point: Any, offsets: list[Any]) -> tuple[str, Any, Any, Any]:
    """The name of the law, the centre, the unit of length, and the limit."""
    judge, found = Judge.of(measure, point, None), stretches(take_apart(measure))
    law = growth_law(measure, exact_point(point), judge)
    if found and law.regime in ("interior", "boundary") and law.constant is not None:
        support = Intervals(merged(found))
        place, x = support.locate(exact_point(point)[0], judge)
        sides = [-1, 1] if place else [1 if x in support.ends[::2] else -1]
        local: list[Any] = [local_power(found, x, side) for side in sides]
        if place == 0:
            unit = sides[0] / (2 * sympy.pi * support.density(x, at_end=True)) ** 2
            return "Bessel", x, unit, _bessel(local[0][1], *offsets)
        if local[0][1] == 0 and not differ(local[0][0], local[1][0]):
            return "sine", x, 1 / local[0][0], _sine(*offsets)
    raise UndecidedError(
        "a scaling limit needs a measure on bounded intervals, and either an end or a point where "
        "its density is continuous and positive"
    )
