"""Unknown noise, and stray points."""

import math
from collections.abc import Iterator

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.polynomials import graded_exponents, monomial_count, monomial_values
from cdsym.varieties.budget import POLYNOMIALS_FOR_POINTS, Budget
from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.noisy import (
    LEAST_GAP,
    VIOLATION,
    equation_degrees,
    fit_size,
    search_noisily,
    search_part,
)
from cdsym.varieties.sample import Gauge, Part, Sample
from cdsym.varieties.spectrum import Spectrum, triangle_of

# Something "clearly" holds approximately if the gap in the spectrum is this wide.
CLEAR_GAP = 10.0
# Noise of unknown size may also have heavier tails than a Gaussian.
UNKNOWN_NOISE_VIOLATION = 5 * VIOLATION
_MOST_MONOMIALS_TO_TRIM = 130
_MOST_RESTARTS = 10
_FEW_VARIABLES, _NEIGHBOURS = 4, 5
_SIMILAR_SPREADS = 30


def _noise_levels(part: Part, shape: Array, budget: Budget, least_gap: float) -> Iterator[Array]:
    """Multiples of `shape` under which some polynomials would be equations, by rising degree."""
    # Far below any real noise, so that only exact equations are set aside on the way.
    probe = np.maximum(1e-12 * shape, part.sample.float_noise)
    shape = shape * (probe / shape)[part.varying].max()
    relative = np.where(part.varying, shape / part.scales, 1).clip(max=1)
    noise = np.broadcast_to(relative[:, None], part.coordinates.shape)
    spectrum = Spectrum(part.coordinates, noise, part.weights)
    nearest = math.inf
    while spectrum.most_candidates and budget.allows(
        len(spectrum.levels) + 1, spectrum.rank + spectrum.most_candidates
    ):
        level = spectrum.next_level()
        if level.spare_points < 1:
            return
        distances = level.distances[level.nulls :]
        gaps = np.minimum(np.append(distances[1:], math.inf), nearest) / distances
        # An elongated cloud has a gap at degree one with no equation behind it.
        needed = max(CLEAR_GAP if level.degree == 1 else least_gap, 1e6 ** (1 / level.spare_points))
        if (wide := np.flatnonzero((gaps > needed) & np.isfinite(gaps))).size:
            cluster = distances[: wide[0] + 1]
            yield shape * max(np.sqrt((cluster**2).mean()), cluster[-1] / 1.5)
        nearest = min(nearest, distances.min(initial=math.inf))


def _with_estimated_noise(
    part: Part, budget: Budget, least_gap: float, at_least: int
) -> tuple[Sample, list[int]] | None:
    """A noise under which more than `at_least` generators hold on `part`, and their degrees.

    The columns share their noise or, if their spreads differ widely, perhaps their relative noise.
    """
    spread, floor = part.scales, part.cell_noise.max(axis=0)
    if not part.varying.any():
        return None

    def search(shape: Array) -> tuple[Sample, list[int]] | None:
        levels = list(_noise_levels(part, shape, budget, least_gap))
        # A far closer equation shows that the first gap was shape: a flat ellipse is no line.
        finer = [noise for noise in levels if CLEAR_GAP * noise[0] < levels[0][0]]
        for noise in [*finer[:1], *levels[:3]]:
            sample = part.sample.with_noise(np.maximum(noise, floor))
            degrees = equation_degrees(sample.part(part.rows), budget)
            # A column that is all noise may just have small units, unless more equations hold.
            drowned = (spread < LEAST_GAP * noise) & part.varying
            if len(degrees) - drowned.sum() > at_least:
                return sample, degrees
        return None

    least = spread[part.varying].min()
    shapes = [np.full(len(spread), least)]
    if spread[part.varying].max() > _SIMILAR_SPREADS * least:
        shapes.insert(0, spread)
    return max(filter(None, map(search, shapes)), key=lambda found: len(found[1]), default=None)


def estimate_noise(sample: Sample, budget: Budget, rows: Array | None = None) -> Sample:
    """`sample` with the noise that its best approximate equations imply, if that admits more."""
    part = sample.part(sample.pick(fit_size(sample.points.dim, budget)) if rows is None else rows)
    by_default = len(equation_degrees(part, budget))
    found = _with_estimated_noise(part, budget, LEAST_GAP, by_default)
    return found[0] if found else sample


def approximate_hint(
    sample: Sample, budget: Budget, findings: Findings, most_noise: float = math.inf
) -> list[str]:
    """A note, if more equations clearly hold at a larger noise than was assumed."""
    degree = min(findings.complete_degree + 1, budget.max_degree or 4)
    while degree > 1 and monomial_count(sample.points.dim, degree) > POLYNOMIALS_FOR_POINTS:
        degree -= 1
    modest = Budget(degree, 0)
    part = sample.part(sample.pick(1500))
    known = sum(generator.degree <= degree for generator in findings.generators)
    known = max(known, len(equation_degrees(part, modest)))
    found = _with_estimated_noise(part, modest, CLEAR_GAP, known)
    if found is None or found[0].given.max() > most_noise:
        return []
    sizes = ", ".join(dict.fromkeys(f"{sigma:.2g}" for sigma in found[0].given))
    degrees = found[1]
    return [
        f"{len(degrees)} equation(s) of degree up to {max(degrees)} hold approximately, with noise "
        f'of about {sizes}; pass noise="auto" (--noise auto) to see them'
    ]


def _trimmed(part: Part, degree: int, share: float) -> Array:
    """The rows with the least p_n, where p_n is refitted to the rows kept, for n = 1 … degree.

    The variance of an equation collapses as strays leave, so p_n drives the rest of them out.
    Trimming by the distance to a fit alone fails, because the first fit is far off.
    """
    offsets = (part.floats - np.median(part.floats, axis=0)).T
    typical = np.quantile(np.abs(offsets), 0.75, axis=1)
    coordinates = offsets / np.where(typical > 0, typical, part.scales)[:, None]
    count = max(math.ceil(share * len(part.rows)), 1)
    kept = np.argsort(np.abs(coordinates).max(axis=0))[:count]
    crowded = [_most_crowded(coordinates.T, count)] if len(offsets) <= _FEW_VARIABLES else []
    for n in range(1, degree + 1):
        values = monomial_values(
            coordinates.clip(-1e6, 1e6), graded_exponents(len(offsets), n), Floats()
        )
        kept, volume, scores = _concentrated(values, kept, count)
        # Strays that lie near the set can hide each other; dropping a tenth more exposes them.
        for _ in range(_MOST_RESTARTS):
            inner = kept[np.argsort(scores[kept])[: count - count // 10]]
            other, smaller, scores = _concentrated(values, inner, count)
            if not smaller < volume - 0.1:
                break
            kept, volume = other, smaller
        # Strays inside a curve's hull outlast its tips, unless the start is where points crowd.
        for start in [kept, *crowded]:
            other, smaller, _ = _concentrated(values, _nearest_to_fit(values, start), count)
            if smaller < volume:
                kept, volume = other, smaller
    return np.sort(part.rows[kept])


def _most_crowded(points: Array, count: int) -> Array:
    """The points whose few nearest neighbours are closest."""
    from scipy.spatial import KDTree

    bounded = points.clip(-1e6, 1e6)
    return np.argsort(KDTree(bounded).query(bounded, [_NEIGHBOURS])[0][:, 0])[:count]


def _nearest_to_fit(values: Array, kept: Array) -> Array:
    """As many points as `kept`, on which the polynomial that is least on them is least."""
    scaled = values / np.linalg.norm(values[:, kept], axis=1, keepdims=True).clip(1e-12)
    for _ in range(_MOST_RESTARTS):
        least = np.linalg.svd(triangle_of(scaled[:, kept].T))[2][-1]
        kept = np.argsort(np.abs(least @ scaled))[: len(kept)]
    return kept


def _concentrated(values: Array, kept: Array, count: int) -> tuple[Array, float, Array]:
    """Refit until the `count` points of least p_n stay: they, log det M_n on them, and p_n."""
    for _ in range(30):
        ridge = np.diag(1e-12 * np.linalg.norm(values[:, kept], axis=1).clip(1e-12))
        triangle = triangle_of(np.vstack([values[:, kept].T, ridge]))
        scores = (np.linalg.solve(triangle.T, values) ** 2).sum(axis=0)
        previous, kept = kept, np.sort(np.argsort(scores)[:count])
        if np.array_equal(previous, kept):
            break
    return kept, 2 * float(np.log(np.abs(np.diag(triangle))).sum()), scores


def search_with_outliers(
    sample: Sample, budget: Budget, known: list[Generator], fraction: float, auto: bool
) -> Findings:
    """The equations that hold on all but `fraction` of the points."""
    dim = sample.points.dim
    picked = rows = sample.pick(fit_size(dim, budget))
    allowance = fraction * len(picked) + (
        3 * math.sqrt(len(picked)) * (len(picked) < len(sample.points))
    )
    degree = 1
    while budget.allows(degree, monomial_count(dim, degree)) and (
        degree <= 2 or monomial_count(dim, degree) <= _MOST_MONOMIALS_TO_TRIM
    ):
        left = (allowance - (len(picked) - len(rows))) / len(rows)
        if left <= 0 or degree > (budget.max_degree or 6):
            break
        core = _trimmed(sample.part(rows), degree, max(1 - 2 * left - 0.05, 0.5))
        trial = estimate_noise(sample, Budget(degree, 0), core) if auto else sample
        part = trial.part(core)
        generators = search_part(part, Budget(degree, 0), [])[0].generators
        if any(generator.degree == degree for generator in generators):
            residuals = Gauge(generators, part).measure(sample.points.float_rows(rows))[1]
            inliers = rows[residuals.max(axis=0) <= VIOLATION]
            if len(picked) - len(inliers) <= allowance:
                rows, sample = inliers, trial
        degree += 1
    if auto:
        sample = estimate_noise(sample.with_noise(np.full(dim, np.nan)), budget, rows)
    tolerated = math.floor(fraction * len(sample.points) + 1e-9)
    return search_noisily(sample, budget, known, rows, tolerated)
