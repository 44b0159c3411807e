"""Limits, rates and probabilities: finitely many values support them, but never decide."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from cdsym.arithmetic import as_number
from cdsym.claims.comparisons import truth
from cdsym.claims.findings import Comparison, Finding, Status, plot
from cdsym.claims.signs import FLOAT_TOLERANCE, approximate, is_infinite
from cdsym.errors import InputError
from cdsym.limits import whole_number

MAX_TRIALS = 10**7

# Distances must shrink by this factor from one doubling of n to the next, as n^-0.15 does.
_SHRINKING = 0.9
_FEWEST_TO_EXTRAPOLATE = 16
# The chances that a false bound is accepted, and that a true one is called suspect.
_FALSE_ACCEPTANCE, _FALSE_ALARM = 1e-3, 1e-9


def _sequence(values: Any, degrees: Any) -> tuple[list[Any], list[Any]]:
    if callable(values):
        if degrees is None:
            raise InputError("give the degrees at which to evaluate the sequence")
        degrees = list(degrees)
        values = map(values, degrees)
    terms = [as_number(value, "each term of the sequence") for value in values]
    at = (
        [whole_number(n, "each degree", 0, 10**100) for n in degrees]
        if degrees is not None
        else list(range(1, len(terms) + 1))
    )
    if len(at) != len(terms):
        raise InputError(f"there are {len(terms)} values but {len(at)} degrees")
    if len(at) < 3 or any(a >= b for a, b in itertools.pairwise(at)):
        raise InputError("give at least three terms, at increasing degrees")
    if 4 * at[0] > at[-1]:
        raise InputError("the last degree must be at least four times the first")
    return terms, at


def converges(
    values: Any, limit: Any, degrees: Any = None, label: str = "", tolerance: float = 0.01
) -> Comparison:
    """a_n → limit, for `values` at n = 1, 2, … or at `degrees`; `values` may be a function of n.

    The distance to the limit must shrink as n doubles, and end within `tolerance`, relative to the
    limit or, if that is 0, to the largest term. The terms must not be heading for another value.

    >>> compound = [(1 + 1 / n) ** n for n in range(1, 201)]
    >>> converges(compound, math.e), converges(compound, 2.715)
    (Comparison(holds, estimated), Comparison(fails, estimated))
    """
    terms, at = _sequence(values, degrees)
    if is_infinite(limit):
        raise InputError(
            "the limit must be finite; state that the reciprocals tend to 0, or a rate"
        )
    target = approximate(as_number(limit, "the limit"))
    errors = [approximate(term) - target for term in terms]
    scale = abs(target) or max(map(abs, errors)) or 1
    rounding = FLOAT_TOLERANCE if any(isinstance(t, float) for t in terms) else 1e-14
    # The largest distance within each of the last two doublings of n.
    middle = max(place for place, n in enumerate(at) if 2 * n <= at[-1])
    start = sum(2 * n <= at[middle] for n in at[:middle])
    before, last = (
        max(map(abs, e)) / scale for e in (errors[start : middle + 1], errors[middle + 1 :])
    )
    approaches = last <= rounding or last <= _SHRINKING * before
    distance = abs(errors[-1]) / scale
    text = f"{float(errors[-1] + target):.8g} at n = {at[-1]}"
    if approaches and last > rounding and (heading := _heading(terms, at)) is not None:
        estimate, error = heading
        recent = errors[middle:]
        if recent not in (sorted(recent), sorted(recent, reverse=True)):
            # Terms that oscillate can mislead an extrapolation by as much as they swing.
            error += max(recent) - min(recent)
        approaches = abs(estimate - target) <= error + rounding * scale
        distance = min(distance, (abs(estimate - target) + error) / scale)
        text += f", heading for {float(estimate):.8g}"
    status: Status = "fails" if not approaches else "holds" if distance <= tolerance else "open"
    caveat = "no finite part of a sequence refutes a limit: it may be approached late or slowly"
    finding = Finding(text, "→", f"{float(target):.8g}", status, "estimated", label, caveat=caveat)
    curves = {label or "sequence": [e + target for e in errors], "limit": [target] * len(at)}
    picture = plot(at, curves, log="x" if at[0] > 0 else "")
    return Comparison((finding,), {label or "limit": f"{text} → {finding.right}"}, picture.plots)


def _heading(terms: list[Any], at: list[int]) -> tuple[Any, Any] | None:
    """Where the terms are going, with a generous error; None if they do not show it."""
    guesses = [_aitken(dict(zip(at, terms, strict=True)))]
    if len(terms) >= _FEWEST_TO_EXTRAPOLATE:
        from cdsym.asymptotics import extrapolate

        found = extrapolate([float(term) for term in terms], at)
        guesses.append(None if found.value is None else (found.value, 10 * found.error))
    return min(filter(None, guesses), key=lambda guess: guess[1], default=None)


def _aitken(terms: dict[int, Any]) -> tuple[Any, Any] | None:
    """Aitken's estimate from the last three doublings of n, if their steps fall geometrically."""
    degrees = [max(terms) // 8 * k for k in (1, 2, 4, 8)]
    if not terms.keys() >= set(degrees):
        return None
    values = [approximate(terms[n]) for n in degrees]
    steps = [b - a for a, b in itertools.pairwise(values)]
    if not all(steps):
        return None
    earlier, ratio = steps[1] / steps[0], steps[2] / steps[1]
    if not 0 < ratio < _SHRINKING or abs(ratio - earlier) > ratio / 4:
        return None
    remaining = steps[2] * ratio / (1 - ratio)
    # The steadier the ratio of the steps, the better the estimate.
    share = min(0.75, 0.15 + 10 * abs(ratio - earlier) / (ratio * (1 - ratio)))
    return values[-1] + remaining, abs(remaining) * share


def rate(
    values: Any,
    order: Any,
    degrees: Any = None,
    label: str = "",
    ratio: Any = 1,
    tolerance: float = 0.05,
) -> Comparison:
    """|a_n| ≈ C·n^order·ratio^n for some C > 0: the fitted order is within `tolerance`.

    The fit is log|a_n/ratio^n| ≈ c + p·log n + d/n, over the last three doublings of n.

    >>> errors = [math.e - (1 + 1 / n) ** n for n in range(1, 201)]
    >>> rate(errors, -1), rate(errors, -2)
    (Comparison(holds, estimated), Comparison(fails, estimated))
    """
    terms, at = _sequence(values, degrees)
    power, base = (approximate(as_number(v, "the order and the ratio")) for v in (order, ratio))
    kept = [(n, t) for n, t in zip(at, terms, strict=True) if n > 0]
    kept = kept[min(len(kept) - 3, sum(8 * n < at[-1] for n, _ in kept)) :]
    if base <= 0 or any(term == 0 for _, term in kept):
        raise InputError("a rate needs a positive ratio, and terms that are not zero")
    n = np.array([float(degree) for degree, _ in kept])
    logs = np.array([float(mpmath.log(abs(approximate(t)) / base**k)) for k, t in kept])
    design = np.column_stack([np.log(n), np.ones_like(n), n[0] / n])
    fitted = float(np.linalg.lstsq(design, logs)[0][0])
    status: Status = "holds" if abs(fitted - power) <= tolerance else "fails"
    caveat = "no finite part of a sequence refutes a rate"
    text = f"fitted order {fitted:.3f}"
    finding = Finding(text, "≈", f"{float(power):g}", status, "estimated", label, caveat=caveat)
    curves = {
        f"log₁₀ |{label or 'term'}{'' if base == 1 else ' / ratioⁿ'}|": logs / math.log(10),
        f"slope {float(power):g}": (logs[-1] + float(power) * np.log(n / n[-1])) / math.log(10),
    }
    return Comparison((finding,), {label or "rate": text}, plot(n, curves, log="x").plots)


def probability_at_most(
    event: Callable[[np.random.Generator], Any], bound: Any, label: str = "", trials: int = 10_000
) -> Comparison:
    """P(event) ≤ bound, where `event(random)` runs one trial with a NumPy generator.

    The trials double, up to `trials`, until an exact binomial test decides. A false bound is
    accepted with probability below 1e-3. A bound that is attained stays open.

    >>> probability_at_most(lambda random: abs(random.normal()) > 2, "1/4")
    Comparison(holds, estimated)
    """
    from scipy.special import bdtr, bdtrc

    level = float(as_number(bound, "the bound"))
    most = whole_number(trials, "trials", 1, MAX_TRIALS)
    if not callable(event) or level < 0:
        raise InputError("give a function of a random generator, and a bound that is not negative")
    looks = sorted({min(most, 2**power) for power in range(5, max(6, most.bit_length() + 1))})
    random = np.random.default_rng(0)
    counts: list[int] = []
    status: Status = "open"
    for done, count in itertools.pairwise([0, *looks]):
        hits = sum(counts[-1:]) + sum(truth(event(random), "an event") for _ in range(count - done))
        counts.append(hits)
        # Each look at the data spends an equal share of the error.
        if level >= 1 or bdtr(hits, count, level) * len(looks) <= _FALSE_ACCEPTANCE:
            status = "holds"
        elif hits and bdtrc(hits - 1, count, level) * len(looks) <= _FALSE_ALARM:
            status = "fails"
        if status != "open":
            break
    text, caveat = f"{hits} of {count} trials", "a simulation refutes no bound with certainty"
    finding = Finding(text, "≤", f"{level:g}", status, "estimated", label, caveat=caveat)
    seen = looks[: len(counts)]
    curves = {"frequency": np.divide(counts, seen), "bound": [level] * len(seen)}
    return Comparison((finding,), {label or "event": text}, plot(seen, curves, "trials", "x").plots)
