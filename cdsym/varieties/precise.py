"""The search in high precision: for mpmath points, inexact measures and inexact moments."""

from contextlib import suppress

import numpy as np

from cdsym.arithmetic import Array, Balls, each, with_enough_bits
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.shaken_rank import GAP_BITS, TRANSCENDENTAL_BITS, margin_bits, shaken_tables
from cdsym.errors import UndecidedError
from cdsym.measures import Empirical, Measure, Points
from cdsym.measures.uncertainty import REACH
from cdsym.polynomials import monomial_count, monomial_values
from cdsym.varieties.budget import MONOMIALS_IN_HIGH_PRECISION, Budget
from cdsym.varieties.exact import screen_of
from cdsym.varieties.fitting import Model, completed, new_generators, solved
from cdsym.varieties.generators import Findings, too_few_points
from cdsym.varieties.independence import multiples_rank
from cdsym.varieties.residuals import distances
from cdsym.varieties.sparsity import monomials_in

_ROWS_FITTED = 400


class ShakenModel(Model):
    """Moments and those of shaken copies; a coefficient is as uncertain as it varies among them."""

    wide_gap = True

    def __init__(self, route: MomentRoute, scales: Array) -> None:
        table, rank = route.table, route.shaken
        self.degree, self.scales = route.degree, scales
        self.counts = np.diff(route.hilbert_function, prepend=0)
        self.margin = margin_bits(route.measure, route.noise)
        self._tables = [
            table,
            *(shaken_tables(table, route.noise) if route.has_uncertain_data else []),
        ]
        with Balls(rank.bits) as balls, np.errstate(all="ignore"):
            sizes = (balls.array(scales) ** table.exponents.astype(object)).prod(axis=1)
            relations = np.nan_to_num((rank.relations[0] * sizes[:, None]).astype(float))
            relations = np.nan_to_num(relations / np.abs(relations).max(axis=0))
        self.screen = screen_of(np.linalg.svd(relations)[0][:, relations.shape[1] :].T)

    def grams(self, variables: tuple[int, ...], balls: Balls) -> Array:
        exponents = monomials_in(variables, len(self.scales), self.degree)
        return np.array([table.matrix(balls, exponents) for table in self._tables])

    def estimate(
        self, grams: Array, variables: tuple[int, ...], free: Array, fixed: Array, balls: Balls
    ) -> tuple[Array, Array]:
        first, *others = (completed(gram, free, fixed, balls) for gram in grams)
        sizes = balls.normalizers(abs(np.diag(grams[0])) + balls.number(2) ** -(8 * balls.bits))
        # No coefficient is known better than the data, relative to the largest term.
        bits = (self.margin - 40) // 2 if others else TRANSCENDENTAL_BITS
        floor = np.outer(1 / sizes, (abs(first) * sizes[:, None]).sum(axis=0)) * 2.0**-8
        bars = floor * balls.number(2) ** -bits + sum(2 * abs(other - first) for other in others)
        return first, balls.midpoint(bars)


def spreads(measure: Measure) -> Array:
    """The standard deviation of each variable as a Fraction, or 1 where it is negligible."""
    unit = np.eye(measure.dim, dtype=np.int64)

    def compute(balls: Balls) -> Array:
        values = measure.moments(np.vstack([0 * unit[:1], unit, 2 * unit]), balls)
        means, squares = (values[1:] / values[0]).reshape(2, -1)
        variances = squares - means * means
        variances[~(variances > squares * 1e-28)] = balls.number(1)
        return each(midpoint_fraction, balls.normalizers(variances))

    return with_enough_bits(compute, 256)


def search_precisely(
    measure: Measure, budget: Budget, noise: Array | None, is_sample: bool = False
) -> Findings:
    """Minimal generators from the kernel of the moment matrix, at the precision of the data."""
    findings = Findings(exact=False)
    scales = spreads(measure)
    last = budget.last_degree(measure.dim)
    all_ranks = None
    if isinstance(measure, Empirical) and len(measure.cloud) > monomial_count(measure.dim, last):
        # So many points seldom end the search early, and one elimination serves every degree.
        with suppress(UndecidedError):
            all_ranks = MomentRoute(measure, last, noise, exact_inputs=False).hilbert_function
    while not findings.closed and (degree := findings.complete_degree + 1) <= last:
        try:
            route = MomentRoute(measure, degree, noise, exact_inputs=False)
            ranks = all_ranks[: degree + 1] if all_ranks else route.hilbert_function
        except UndecidedError as error:
            findings.doubt = f"degree {degree} is undetermined: {error}"
            break
        count = monomial_count(measure.dim - 1, degree) - (ranks[-1] - ranks[-2])
        count -= multiples_rank(findings.generators, degree, scales) if count else 0
        if count:
            findings.doubt = _doubt(route, count, findings, is_sample)
            if findings.doubt:
                break
            model = ShakenModel(route, scales)
            findings.generators += new_generators(model, findings.generators, count, [])
        findings.hilbert_function.append(ranks[-1])
        findings.closed = ranks[-1] == ranks[-2]
    return findings


def search_precise_sample(points: Points, max_degree: int | None, sigma: Array | None) -> Findings:
    """Fit on some points and check on all; those that fail the check join the fit."""
    budget = Budget(max_degree, MONOMIALS_IN_HIGH_PRECISION)
    noise = points.uncertainty if sigma is None else sigma
    rows = np.random.default_rng(0).permutation(len(points))[:_ROWS_FITTED]
    while True:
        findings = search_precisely(Empirical(points.take(rows)), budget, sigma, is_sample=True)
        findings.noise = noise.tolist()
        if findings.doubt and "distinct points" in findings.doubt and len(rows) < len(points):
            rows = np.random.default_rng(0).permutation(len(points))[: 4 * len(rows)]
            continue
        if not findings.generators:
            return findings
        found = distances(findings.generators, points).max(axis=0)
        strays = np.setdiff1d(np.flatnonzero(found > 100 * REACH * noise.max()), rows)
        if not len(strays):
            findings.distance = found.max()
            return findings
        rows = np.union1d(rows, strays[:_ROWS_FITTED])


def _doubt(route: MomentRoute, count: int, findings: Findings, is_sample: bool) -> str | None:
    degree, ranks, measure = route.degree, route.hilbert_function, route.measure
    consistent = count > 0 and ranks[:-1] == findings.hilbert_function
    if not consistent or route.shaken.significance.min() < GAP_BITS:
        return (
            f"degree {degree} is undetermined: no clear gap separates the polynomials that vanish "
            "from those that do not; more digits would settle it"
        )
    if is_sample:
        assert isinstance(measure, Empirical)
        distinct = [*dict.fromkeys(map(tuple, measure.cloud.values().tolist()))]
        if len(distinct) <= ranks[-1] or not _each_point_is_spare(distinct, route):
            return too_few_points(degree, len(distinct), ranks[-1])
    return None


def _each_point_is_spare(points: list[tuple[object, ...]], route: MomentRoute) -> bool:
    """Whether every leverage is below one."""
    with Balls(route.shaken.bits) as balls:
        values = monomial_values(balls.array(points).T, route.standard, balls)
        shares = values * solved(balls.matmul(values, values.T), values, balls)
        return bool(shares.sum(axis=0).astype(float).max() < 1 - 1e-14)
