"""Limits and orders of growth from the values of a sequence, with estimates of their errors."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from cdsym.arithmetic import Array, Balls, Precision, Scalar, check_precision, each, rounded
from cdsym.arithmetic.balls import magnitude
from cdsym.asymptotics.acceleration import guesses
from cdsym.asymptotics.recognition import identify
from cdsym.asymptotics.sequences import as_degrees
from cdsym.errors import InputError
from cdsym.measures import as_points
from cdsym.progress import track
from cdsym.records import Evidence, Record

_SAFETY = 200
_SLOW_SAFETY = 300
# Doubling the data must shrink the spread by this factor, as n^−0.62 does.
_CONTRACTION = 0.65
_FEWEST_VALUES = 20
# Data that end below this degree hide slow terms more often, so their safety factor is larger.
_AMPLE_DEGREE = 150
_DRIFT = "the estimates drift like log n or a small power of n"
_EXACT_BITS = 400
_MOST_SAMPLED = 4_000


@dataclass(frozen=True, repr=False, eq=False)
class Limit(Record):
    """|limit − value| ≤ error, as far as the data show. `closed_form` is a proposal.

    With no limit in sight, `evidence` is "undetermined", `method` says why, and the rest is None.
    """

    value: Any
    error: Any
    digits: int | None
    closed_form: Any
    method: str
    evidence: Evidence


@dataclass(frozen=True, repr=False, eq=False)
class Growth(Record):
    """|a_n| ≈ C · n^order · rate^n."""

    order: Limit
    rate: Limit
    evidence: Evidence


class _Found(NamedTuple):
    """A ball around a limit, or None; and the method or the reason."""

    ball: Scalar | None
    method: str


def _tightest(indices: Array, values: Array, digits: int) -> _Found:
    """The guess with the least spread, if that shrinks as the data double; a slower shrinking
    leaves more of the way still to go, and so earns a larger safety factor."""
    half = int(np.searchsorted(indices, indices[-1] // 2, side="right"))
    found = list(track(guesses(indices, values, digits), "extrapolation"))
    earlier = list(guesses(indices[:half], values[:half], digits)) if half else []
    if not (found and earlier):
        return _Found(None, "too few values in the first half of the range")
    best, before = (min(part, key=lambda guess: guess.spread) for part in (found, earlier))
    contraction, safety = 0.0, arb(_SAFETY)
    if best.spread > 4 * best.noise:
        if sum(guess.drifts for guess in found if guess.spread < 30 * best.spread) > 1:
            return _Found(None, _DRIFT)
        contraction = float(best.spread / before.spread) if best.spread < before.spread else 1.0
        # The later guess shows by what factor the earlier spread fell short of the error.
        shortfall = abs(best.value - before.value) / before.spread.max(best.spread)
        safety += _SLOW_SAFETY * contraction**2 + 10 * shortfall
        safety *= max(1, _AMPLE_DEGREE / int(indices[-1]))
    movement = magnitude(_thinned(values[half // 2 :]) - values[-1].mid())
    error = best.spread * safety
    # A floor far below the movement of the values is their own noise.
    settles = contraction < _CONTRACTION or error < movement / 1000
    if not settles or (contraction and error > 3 * movement):
        return _Found(None, "no method settles as the data double")
    return _Found(best.value + arb(0, 1) * error, best.method)


def _thinned(values: Array) -> Array:
    """At most some thousands of the values, at places that follow no period."""
    if len(values) <= _MOST_SAMPLED:
        return values
    return np.asarray(np.random.default_rng(0).choice(values, _MOST_SAMPLED))


def _keeps_oscillating(values: Array, order: int) -> bool:
    """Whether differences of `order`, at some stride, are as large in the second half as before."""
    weights = np.array([(-1) ** k * math.comb(order, k) for k in range(order + 1)], dtype=object)
    count, stride = len(values), 1
    while 8 * order * stride <= count or (stride == 1 and 5 * order <= count):
        sizes = []
        for low, high in ((count // 4, count // 2), (count // 2, count)):
            starts = np.arange(low, high - order * stride)
            starts = np.random.default_rng(0).permutation(starts)[:300]
            differences = values[starts[:, None] + stride * np.arange(order + 1)].dot(weights)
            sizes.append(max(d.abs_lower() for d in differences))
            noise = magnitude([d.rad() for d in differences])
        if sizes[1] > 0.9 * sizes[0] and sizes[1] > 1000 * noise:
            return True
        stride *= 2
    return False


def _approaches(indices: Array, values: Array, limit: Scalar) -> bool:
    """Whether the values themselves close in; smoothing gives sin n a limit, and ε gives 2ⁿ one."""
    quarter, half = np.searchsorted(indices, [indices[-1] // 4, indices[-1] // 2], side="right")
    late, early = values[half:], values[min(quarter, half - 1) : half]
    far = [magnitude(_thinned(part) - limit.mid()) for part in (late, early)]
    floor = limit.rad() / _SAFETY + 100 * magnitude([value.rad() for value in late[-100:]])
    return bool(far[0] < 0.9 * far[1] or far[0] <= floor)


def _find_limit(indices: Array, values: Array, digits: int) -> _Found:
    if len(values) < _FEWEST_VALUES:
        return _Found(None, f"fewer than {_FEWEST_VALUES} values")
    # The reciprocal of Λ_n has one wave, where Λ_n has all of its harmonics.
    one_sign = (values[len(values) // 8 :] * values[-1] > 0).all() and not (values == 0).any()
    ball, method = _tightest(indices, values, digits)
    other, other_method = _tightest(indices, 1 / values, digits) if one_sign else (None, "")
    if other is not None and method != _DRIFT and (other := 1 / other).is_finite():
        if ball is not None and not ball.overlaps(other):
            return _Found(None, "the values and their reciprocals point to different limits")
        if ball is None or other.rad() < ball.rad():
            ball, method = other, f"{other_method}, on the reciprocals"
    if ball is None:
        return _Found(None, method)
    if _keeps_oscillating(values, 6) or _keeps_oscillating(values, 12):
        return _Found(None, "the values keep oscillating")
    if not _approaches(indices, values, ball):
        return _Found(None, "the values do not approach the extrapolated one")
    return _Found(ball, method)


class _Data(NamedTuple):
    """A user's sequence, sorted, with the bits to which its values are known."""

    indices: Array
    numbers: Array
    bits: int
    precision: Precision

    @property
    def digits(self) -> int:
        return int(self.bits * math.log10(2))

    def in_balls(self, balls: Balls) -> Array:
        return np.asarray(balls.array(self.numbers) * arb(1, arb(2) ** (3 - self.bits)))


def _read(values: Any, degrees: Any, precision: object) -> _Data:
    points = as_points(values, 1, "values")[0]
    indices = as_degrees(range(1, len(points) + 1) if degrees is None else degrees)
    if len(indices) != len(points):
        raise InputError(f"there are {len(points)} values but {len(indices)} degrees")
    if len(np.unique(indices)) < len(indices):
        raise InputError("a degree is repeated")
    if (given := check_precision(precision)) == "exact" or points.is_symbolic:
        raise InputError("extrapolation needs numbers, and its result is never exact")
    bits, in_floats = int(points.bits[0]) or _EXACT_BITS, points.array.dtype.kind == "f"
    if given is not None:
        stated = 27 if given == "float" else math.ceil(given * math.log2(10))
        bits = min(bits, stated) if in_floats else stated
    order = np.argsort(indices)[int(indices.min() == 0) :]
    chosen: Precision = "float" if in_floats else int(bits * math.log10(2)) + 3
    return _Data(indices[order], points.values()[order, 0], bits, chosen)


def _as_limit(found: _Found, precision: Precision) -> Limit:
    ball = found.ball
    if ball is None:
        return Limit(None, None, None, None, found.method, "undetermined")
    # Computed floats often share a smooth error, which no spread reveals.
    unit = arb(10) ** -precision if isinstance(precision, int) else arb(1e-12)
    error = (ball.rad() + abs(ball.mid()) * unit).upper()
    if precision == "float" and error < 1e-300 and not ball.is_zero():
        error = arb(1e-300)
    value = rounded(np.array([ball.mid(), error]), precision, normwise=True).item(0)
    shown = rounded(np.array([error * 1.01]), precision if precision == "float" else 3).item()
    digits = 0 if ball.contains(0) else max(0, int(float((abs(ball.mid()) / error).log_base(10))))
    closed = identify(ball.mid() + arb(0, 1) * error)
    return Limit(value, shown, digits, closed, found.method, "estimated")


def extrapolate(values: Any, degrees: Any = None, precision: object = None) -> Limit:
    """The limit of a sequence a_n, from its `values` at n = 1, 2, … or at `degrees`.

    The values are taken to be right to their last place, or to `precision` digits. Floats give
    floats, and anything else gives mpmath numbers. The error is an estimate: no finite list of
    values proves a limit.

    >>> from fractions import Fraction
    >>> limit = extrapolate([Fraction(n + (-1) ** n, 3 * n + 1) for n in range(1, 401)])
    >>> limit.closed_form, limit.digits > 7
    (1/3, True)
    >>> extrapolate([(-1) ** n for n in range(100)]).evidence
    'undetermined'
    """
    data = _read(values, degrees, precision)
    with Balls(data.bits + 128) as balls:
        found = _find_limit(data.indices, data.in_balls(balls), data.digits)
        return _as_limit(found, data.precision)


def fit_growth(values: Any, degrees: Any = None, precision: object = None) -> Growth:
    """The order p and the rate ρ in |a_n| ≈ C·n^p·ρⁿ, by extrapolating log|a_2n/a_n|.

    The arguments are those of `extrapolate`; the degrees must hold many pairs n, 2n.

    >>> growth = fit_growth([(n + 1) ** 2 * 3**n for n in range(1, 121)])
    >>> growth.order.closed_form, growth.rate.closed_form
    (2, 3)
    """
    data = _read(values, degrees, precision)
    paired = np.isin(2 * data.indices, data.indices)
    n, doubled = data.indices[paired], np.searchsorted(data.indices, 2 * data.indices[paired])
    if len(n) < _FEWEST_VALUES:
        few = _as_limit(
            _Found(None, f"fewer than {_FEWEST_VALUES} pairs of degrees n, 2n"), "float"
        )
        return Growth(few, few, "undetermined")
    rate = order = _Found(None, "a value is zero")
    with Balls(data.bits + 128) as balls:
        logs = each(lambda value: abs(value).log(), data.in_balls(balls))
        if all(value.is_finite() for value in logs):
            rises, steps = logs[doubled] - logs[paired], balls.array(n.tolist())
            rate = _find_limit(n, rises / steps, data.digits)
            order = _Found(None, "the rate is undetermined")
        if rate.ball is not None:
            # A bounded log|a_2n/a_n| leaves only the rate 1, which then adds no error.
            order = _find_limit(n, rises / arb(2).log(), data.digits)
            if order.ball is None:
                order = _find_limit(n, (rises - steps * rate.ball) / arb(2).log(), data.digits)
            rate = rate._replace(ball=rate.ball.exp())
        limits = _as_limit(order, data.precision), _as_limit(rate, data.precision)
    return Growth(*limits, "undetermined" if order.ball is None else "estimated")
