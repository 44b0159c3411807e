"""The search in float64: for floats, rounded tables and noise."""

import math
from collections.abc import Iterator

import numpy as np

from cdsym.arithmetic import Array
from cdsym.polynomials import monomial_count
from cdsym.progress import track
from cdsym.varieties.approximations import why_any_set_would_fit, withdraw_surplus
from cdsym.varieties.budget import POLYNOMIALS_FOR_POINTS, Budget
from cdsym.varieties.fitting import new_generators
from cdsym.varieties.generators import Findings, Generator, too_few_points
from cdsym.varieties.independence import multiples_rank
from cdsym.varieties.noisy_model import NoisyModel
from cdsym.varieties.sample import Gauge, Part, Sample
from cdsym.varieties.spectrum import Level, Spectrum, lack_of_fit

# Equations count only if every other polynomial lies this many times further from the points.
LEAST_GAP = 3.0
# A point violates an equation if its residual exceeds this many standard deviations.
VIOLATION = 8.0
_MOST_ENTRIES = 3 * 10**8
_MOST_VIOLATORS_KEPT = 2_000


def fit_size(dim: int, budget: Budget) -> int:
    """How many points take part in a fit. The others only check it."""
    size = (
        POLYNOMIALS_FOR_POINTS
        if budget.max_degree is None
        else monomial_count(dim, budget.max_degree)
    )
    return int(np.clip(2**22 // (size * (dim + 1)), 4000 + min(12 * size, 16_000), 100_000))


def gap_of(levels: list[Level]) -> float:
    """How many times further from the points the nearest non-equation lies than the equations."""
    level = levels[-1]
    nearest = min(each.distances[each.nulls :].min(initial=math.inf) for each in levels)
    return float(nearest / max(level.distances[: level.nulls].max(), 1.0))


def _doubt(levels: list[Level], count: int) -> str | None:
    level, gap = levels[-1], gap_of(levels)
    freedom = level.freedom.min()
    if level.spare_points < 1 or (freedom < 0.1 and not gap * math.sqrt(freedom) > LEAST_GAP):
        return too_few_points(level.degree, count, level.rank)
    # With few spare points, wide gaps also open by chance.
    if gap < max(LEAST_GAP, 1e6 ** (1 / level.spare_points)):
        return (
            f"degree {level.degree} is undetermined: some polynomials vanish within the "
            f"noise, but others lie only {gap:.3g} times further from the points; "
            "less noise, or more points over a wider part of the set, would settle it"
        )
    return None


def decided_levels(part: Part, budget: Budget, findings: Findings) -> Iterator[list[Level]]:
    """The levels up to each degree that the points decide, recorded in `findings` on the way."""
    dim, count = part.coordinates.shape
    spectrum = Spectrum(part.coordinates, part.noise, part.weights)

    def advance(limit: Budget) -> Level | None:
        size = spectrum.rank + spectrum.most_candidates
        allowed = (
            limit.allows(len(spectrum.levels) + 1, size) and size * count * dim < _MOST_ENTRIES
        )
        return spectrum.next_level() if allowed and spectrum.most_candidates else None

    level = advance(budget)
    while level is not None:
        degree, levels = level.degree, list(spectrum.levels)
        findings.spectra[degree], findings.cuts[degree] = level.distances, level.cut
        findings.doubt = _doubt(levels, count) if level.nulls else None
        if findings.doubt:
            return
        following = advance(budget)
        if level.nulls:
            witness = following or advance(Budget(None, POLYNOMIALS_FOR_POINTS))
            if witness and lack_of_fit(level, witness):
                findings.doubt = (
                    f"degree {degree} is undetermined: the points lie within their noise of an "
                    "equation, but its residuals follow a pattern, so it only approximates the "
                    "set; less noise, or points over a wider part of the set, would settle it"
                )
                return
        findings.closed = level.rank == findings.hilbert_function[-1]
        findings.hilbert_function.append(level.rank)
        yield levels
        level = following


def equation_degrees(part: Part, budget: Budget) -> list[int]:
    """The degree of each generator that `search_part` would find, with no coefficient fitted."""
    found = decided_levels(part, budget, Findings(exact=False))
    return [levels[-1].degree for levels in found for _ in range(levels[-1].nulls)]


def search_part(part: Part, budget: Budget, known: list[Generator]) -> tuple[Findings, Array]:
    """The equations of the points in `part`, and 1 − leverage of each point in their fit."""
    findings, freedom = Findings(exact=False), np.ones(len(part.rows))
    for levels in track(decided_levels(part, budget, findings), "degrees"):
        level, ranks = levels[-1], findings.hilbert_function
        new = monomial_count(len(part.center) - 1, level.degree) - (ranks[-1] - ranks[-2])
        new -= multiples_rank(findings.generators, level.degree, part.scales) if new else 0
        if not 0 <= new <= level.nulls:
            findings.truncate(
                level.degree,
                f"degree {level.degree} is undetermined: the noise hides which polynomials are "
                "multiples of earlier equations; less noise, or more points, would settle it",
            )
            break
        if new:
            model = NoisyModel(part, levels, gap_of(levels))
            given = [generator for generator in known if generator.degree == level.degree]
            found = new_generators(model, findings.generators, new, given)
            measured = any(generator.is_mostly_measured for generator in found)
            if measured and (reason := why_any_set_would_fit(levels, part)):
                findings.truncate(
                    level.degree,
                    f"degree {level.degree} is undetermined: {reason}; less noise, or points over "
                    "a wider part of the set, would settle it",
                )
                break
            if withdraw_surplus(findings, found, part):
                break
            findings.generators += found
            freedom = level.freedom
    return findings, freedom


def search_noisily(
    sample: Sample,
    budget: Budget,
    known: list[Generator],
    rows: Array | None = None,
    tolerated: int = 0,
    violation: float = VIOLATION,
) -> Findings:
    """Fit on some `rows`, and check on all points, of which `tolerated` may violate the equations.

    Points that fail the check join the fit, since they may show a small part of the set.
    """
    dim, may_pick = sample.points.dim, rows is None
    rows = sample.pick(fit_size(dim, budget)) if rows is None else rows
    refits = 0 if tolerated else 2
    part = sample.part(rows)
    findings, freedom = search_part(part, budget, known)
    if may_pick and budget.max_degree is None and findings.doubt and findings.complete_degree < 2:
        # A rare class may have one point in the fit and many in all. Quadrics can afford more.
        quadrics = Budget(2, 0)
        if len(more := sample.pick(fit_size(dim, quadrics))) > len(rows):
            rows, budget, part = more, quadrics, sample.part(more)
            findings, freedom = search_part(part, budget, known)
    while findings.generators:
        strays, count, degree = _check(findings, part, freedom, tolerated, violation)
        if count <= tolerated:
            findings.outliers = strays.tolist() if tolerated else None
            break
        if refits and len(unseen := np.setdiff1d(strays, rows)):
            refits, rows = refits - 1, np.union1d(rows, unseen)
            part = sample.part(rows)
            findings, freedom = search_part(part, budget, known)
            continue
        findings.distance = None
        findings.truncate(
            degree,
            f"degree {degree} is undetermined: an equation holds within the noise on all but "
            f"{count:,} of {len(sample.points):,} points (the first is row {strays[0] + 1}); "
            "correct them, or allow for them with outliers=",
        )
    findings.noise = np.sqrt(part.weights @ part.cell_noise**2).tolist()
    return findings


def _check(
    findings: Findings, part: Part, freedom: Array, tolerated: int, violation: float
) -> tuple[Array, int, int]:
    """Rows that violate a generator, their number, and the least such degree; sets the distance."""
    gauge = Gauge(findings.generators, part)
    degrees = np.array([generator.degree for generator in findings.generators])
    strays, count, degree = [], 0, int(degrees.max())
    # Dividing by 1 − leverage gives the distance from a fit that leaves the point out.
    fitted = [bool(generator.decimals) for generator in findings.generators]
    own = gauge.measure(part.floats)[0][fitted] / freedom.clip(1e-13)
    distance = float(own.max(initial=0))
    for rows, distances, residuals in gauge.scan():
        violated = residuals > violation
        failing = violated.any(axis=0)
        distance = max(distance, float(distances[:, ~failing].max(initial=0)))
        if failing.any():
            strays += [rows[failing]] * (count <= max(tolerated, _MOST_VIOLATORS_KEPT))
            count += int(failing.sum())
            degree = min(degree, int(degrees[violated.any(axis=1)].min()))
    findings.distance = distance
    return np.concatenate([np.empty(0, dtype=np.int64), *strays]), count, degree
