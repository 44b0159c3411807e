"""How far the Christoffel function of a sample is from that of its law, and what it shows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.asymptotics import Laguerre
from cdsym.christoffel import CDKernel
from cdsym.clouds.domains import corners
from cdsym.clouds.inputs import as_float, probability
from cdsym.errors import InputError
from cdsym.limits import MAX_DIMENSION, whole_number
from cdsym.measures import Empirical, Measure, Moments, Normal, as_measure
from cdsym.measures.base import require_above
from cdsym.polynomials import monomial_count
from cdsym.records import Evidence, Record

MAX_CHOSEN_DEGREE = 40
MAX_CHOSEN_MONOMIALS = 500

_PROBES = 5_000


def _peak(kernel: CDKernel) -> float:
    """The greatest p_n on the support: over all atoms and corners, and a sample of the rest."""
    measure = kernel.measure
    if isinstance(measure, Empirical):
        return float(kernel.diagonal(measure.on_support().cloud, "float").max())
    if any(isinstance(part, Normal | Laguerre | Moments) for part in measure.parts()):
        raise InputError(f"max p_n needs a known and bounded support, which {measure} lacks")
    values = kernel.diagonal(np.vstack([corners(measure), measure.sample(_PROBES, 0)]), "float")
    return float(values[np.isfinite(values)].max())


def _sample_size(measure: Measure, count: Any) -> int:
    if count is None and isinstance(measure, Empirical):
        return len(measure.cloud)
    return whole_number(count, "the sample size", 1, 10**300)


@dataclass(frozen=True, repr=False, eq=False)
class Concentration(Record):
    """|Λ_n of the sample − Λ_n| ≤ relative_error · Λ_n everywhere, except with chance `failure`.

    `peak` is the greatest p_n that was found on the support.
    """

    relative_error: float
    degree: int
    count: int
    failure: float
    peak: float
    rank: int
    evidence: Evidence


def concentration_bound(
    mu: Any, degree: int, count: int | None = None, failure: Any = 0.05
) -> Concentration:
    """The bound max(t, √t) for `count` draws, where t = 16 m log(s(n)/failure)/(3N), m = max p_n.

    Bare points stand in for their law, and give the count; m is then too low, if anything.

    >>> import cdsym as cd
    >>> round(concentration_bound(cd.Interval(), 4, 2000).relative_error, 3)
    0.554
    """
    source, chance = as_measure(mu), probability(failure, "failure")
    size, kernel = _sample_size(source, count), CDKernel(source, degree)
    peak = _peak(kernel) * source.moment((0,) * source.dim, "float")
    t = 16 * peak * math.log(kernel.rank / chance) / (3 * size)
    return Concentration(max(t, math.sqrt(t)), degree, size, chance, peak, kernel.rank, "estimated")


def _highest_degree(dim: int) -> int:
    degrees = range(1, MAX_CHOSEN_DEGREE + 1)
    return max((n for n in degrees if monomial_count(dim, n) <= MAX_CHOSEN_MONOMIALS), default=1)


def largest_degree(mu: Any, tolerance: Any, count: int | None = None, failure: Any = 0.05) -> int:
    """The largest n whose `concentration_bound` is within `tolerance`; 0 if none is.

    The search stops at degree 40 or 500 monomials.

    >>> import cdsym as cd
    >>> largest_degree(cd.Interval(), 0.6, 2000)
    4
    """
    source, allowed = as_measure(mu), probability(tolerance, "the tolerance")
    highest = _highest_degree(source.dim)
    for degree in range(1, highest + 1):
        if concentration_bound(source, degree, count, failure).relative_error > allowed:
            return degree - 1
    return highest


def choose_degree(count: int, dim: int, decay: Any = 0) -> int:
    """n = ⌊N^(1/(d + 2r + 2))⌋, which balances sampling error against resolution.

    The density falls like depth^r towards a smooth boundary, r = `decay`. The result is at least
    1, and otherwise stops at degree 40 or 500 monomials.

    >>> choose_degree(10_000, 2), choose_degree(10_000, 2, decay=1)
    (10, 4)
    """
    size = whole_number(count, "the sample size", 1, 10**300)
    dim = whole_number(dim, "the dimension", 1, MAX_DIMENSION)
    rate = as_float(require_above(decay, 0, "the decay", or_equal=True), "the decay")
    return min(int(size ** (1 / (dim + 2 * rate + 2)) + 1e-9), _highest_degree(dim))


def degree_for(measure: Measure, dim: int, degree: int | None, decay: Any = 0) -> int:
    """`degree`, or else the one chosen for the points of `measure` on a set of dimension `dim`."""
    if degree is not None:
        return degree
    if not isinstance(measure, Empirical):
        raise InputError(f"give a degree: {measure} has no sample size to choose it from")
    return choose_degree(len(measure.cloud), dim, decay)


@dataclass(frozen=True, repr=False, eq=False)
class Support(Record):
    """The set {p_n ≤ level}."""

    degree: int
    level: float
    rank: int
    evidence: Evidence
    _kernel: CDKernel

    @property
    def kernel(self) -> CDKernel:
        """The kernel behind p_n."""
        return self._kernel

    def contains(self, x: Any) -> Any:
        """Whether x lies in the set, for one point or each of several."""
        within = self._kernel.diagonal(x, "float") <= self.level
        return within if np.ndim(within) else bool(within)

    def plot(self, axes: Any = None, bounds: Any = None) -> Any:
        """The level sets of p_n, with the boundary of the set in red."""
        from cdsym.christoffel.pictures import plot_kernel

        return plot_kernel(self._kernel, axes, bounds, self.level)


def estimate_support(points: Any, degree: int | None = None, decay: Any = 0) -> Support:
    """The least sublevel set of p_n that holds all the points; n is from `choose_degree`.

    It tends to the support in Hausdorff distance: the level is at most N, while p_n grows
    exponentially in n outside. The set {p_n ≤ s(n)} does not. A measure may replace the points.

    >>> import cdsym as cd
    >>> support = estimate_support(cd.Disk().sample(20_000, seed=0))
    >>> support.contains([(0.99, 0), (1.02, 0)])
    array([ True, False])
    """
    measure = as_measure(points)
    kernel = CDKernel(measure, degree_for(measure, measure.dim, degree, decay))
    # The margin is the accuracy of a float value, so that the highest point stays inside.
    return Support(kernel.degree, _peak(kernel) * (1 + 2e-8), kernel.rank, "estimated", kernel)
