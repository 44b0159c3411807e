"""`design`: the best of several searches, with a lower bound."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Precision, choose_precision
from cdsym.energy import sizes
from cdsym.energy.continuum.regions import Region, as_region
from cdsym.energy.designs import search
from cdsym.energy.designs.criterion import Criterion
from cdsym.energy.designs.surrogate import Interpolated
from cdsym.energy.estimators import as_function, blue, olse
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.convexity import require_convex
from cdsym.energy.kernels.analysis import T
from cdsym.energy.kernels.base import Kernel, as_kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.kernels.reduced import Reduced
from cdsym.energy.limits_of_blue import parzen_limit
from cdsym.energy.minimize import minimum_energy
from cdsym.energy.numbers import goal_bits, present, presented, relative_goal
from cdsym.energy.results import as_points_shown
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Measure, as_points
from cdsym.polynomials import default_names, symbols
from cdsym.progress import track
from cdsym.records import Evidence, Record

_METHODS = ("greedy", "exchange", "gradient")


@dataclass(frozen=True, repr=False, eq=False)
class Design(Record):
    """Points, the estimator's weights and its `variance`; no design of any size beats `lower`.

    A singular kernel has no variance: `pair_energy` is Σ_{i<j} K(x_i, x_j), and `lower` bounds
    that. The search is local, so the `evidence` for optimality is at best "estimated"; it is
    "undetermined" where the gradient steps did not converge to the precision asked for.
    """

    points: Any
    weights: Any
    variance: Any
    pair_energy: Any
    lower: float
    estimator: str
    method: str
    evidence: Evidence
    precision: Precision


def design(
    kernel: Any,
    points_or_domain: Any,
    n: int,
    estimator: str = "olse",
    f: Any = None,
    precision: object = None,
    *,
    method: str = "gradient",
    starts: int = 8,
    seed: int = 0,
) -> Design:
    """n points, repeats allowed, at which the "olse" or the "blue" has the least variance.

    `method` is the last step taken: "greedy" (herding), "exchange", or on a domain "gradient".
    `f` is a formula in x (and y, z). `starts` − 1 random starts follow the greedy one; past 60
    points, or where the kernel needs quadrature, only one does.

    >>> import cdsym as cd
    >>> round(design(cd.kernels.Riesz(1), cd.Sphere(), 4).pair_energy, 10)
    3.6742346142
    """
    kernel, chosen = as_kernel(kernel), choose_precision(precision, False)
    size = whole_number(n, "n", 1, sizes.MAX_DESIGN_POINTS)
    if estimator not in ("olse", "blue") or method not in _METHODS:
        raise InputError(f"estimator must be 'olse' or 'blue', and method one of {_METHODS}")
    if kernel.is_singular and (estimator == "blue" or f is not None or size < 2):
        raise InputError(
            "a singular kernel has designs of two or more points, for the plain OLSE only"
        )
    region = as_region(points_or_domain) if isinstance(points_or_domain, Measure) else None
    if chosen == "exact" and (region or kernel.is_singular):
        raise InputError("a search on a domain is not exact; ask for digits, such as precision=30")
    count = min(max(20 * size, 200 * region.own_dim**2), 4000 + 2 * size) | 1 if region else 0
    cloud = kernel.as_points(region.grid(count) if region else points_or_domain)
    check_size(len(cloud) * size, 2 * 10**8, "candidates times points", "take fewer candidates")
    if not kernel.is_singular:
        require_convex(Candidates(kernel, cloud))
    names = cloud.names or default_names(cloud.dim)
    criterion = Criterion(
        kernel, estimator == "blue", as_function(1 if f is None else f, names), symbols(names)
    )
    moving = region if method == "gradient" else None
    starts, quick = whole_number(starts, "starts", 1), _interpolated(kernel, moving)
    searched = replace(criterion, kernel=quick or kernel)
    indices, points = _search(searched, cloud.floats, size, method, moving, starts, seed)
    if moving and quick and not quick.is_close:
        points = search.descend(criterion, moving, points)[1]
    converged, cheap = True, points.size <= 60 and (kernel.is_rigorous or cloud.dim == 1)
    if moving and (chosen != "float" or cheap):
        points, converged = search.polish(criterion, moving, points, relative_goal(chosen))
    order = np.lexsort(points.astype(float).T[::-1])
    exact = (presented(points, chosen) if region else cloud.values(indices))[order]
    variance, weights, pairs = None, None, None
    if kernel.is_singular:
        pairs = _pair_energy(criterion, points, chosen)
    else:
        at = as_points(exact.tolist())[0] if region else cloud.take(indices[order])
        found = (blue if criterion.is_blue else olse)(kernel, at, f, precision=chosen)
        variance, weights = found.variance, found.weights
    lower = _lower_bound(criterion, points_or_domain, region, size, f)
    shown = as_points_shown(presented(exact, chosen))
    last = method if region or method == "greedy" else "exchange"
    evidence: Evidence = "estimated" if converged else "undetermined"
    return Design(shown, weights, variance, pairs, lower, estimator, last, evidence, chosen)


def _interpolated(kernel: Kernel, region: Region | None) -> Interpolated | None:
    if not isinstance(kernel, Reduced) or kernel.is_rigorous:
        return None
    return Interpolated(kernel, region) if region and region.dim == region.own_dim == 2 else None


def _search(
    criterion: Criterion,
    candidates: Array,
    size: int,
    method: str,
    region: Region | None,
    starts: int,
    seed: int,
) -> tuple[Array, Array]:
    """The indices that the best start reached among the candidates, and its final points."""
    random, selection = (
        np.random.default_rng(whole_number(seed, "seed")),
        search.Selection(criterion, candidates, size),
    )
    if not np.isfinite(selection.f).all() or not selection.f.any():
        raise InputError("f must be finite on the domain, and not zero throughout")
    if criterion.kernel.is_singular and len(np.unique(candidates, axis=0)) < size:
        raise InputError(f"a singular kernel needs {size} distinct points")
    sweep_cost = len(candidates) * size ** (2 + criterion.is_blue)
    results = []
    dear = size > 60 or not criterion.kernel.is_rigorous
    starts = 1 if method == "greedy" else min(starts, 2) if dear else starts
    for start in track(range(starts), "starts"):
        selection.greedy(random.permutation(len(candidates))[: size - 1] if start else ())
        # Exchanges lead many starts to one design, so every other start goes without them.
        if method != "greedy" and not (region and start % 2):
            selection.exchange(int(min(50, 2e9 // sweep_cost)))
        value, points = selection.value, candidates[selection.chosen]
        if region:
            value, points = search.descend(criterion, region, points)
        results.append((value, selection.chosen.copy(), points))
    return min(results, key=lambda result: result[0])[1:]


def _pair_energy(criterion: Criterion, points: Array, precision: Precision) -> Any:
    with Balls(goal_bits(relative_goal(precision)) + 128) as balls:
        return present(criterion.gram(balls.array(points), balls).sum() / 2, precision)


def _least(kernel: Kernel, domain: Any, signed: bool = False) -> float:
    try:
        return float(minimum_energy(kernel, domain, signed, tolerance="1e-6").lower)
    except UndecidedError:
        return -math.inf


def _lower_bound(
    criterion: Criterion, domain: Any, region: Region | None, size: int, f: Any
) -> float:
    kernel = criterion.kernel
    if f is not None and region is None:
        return float(blue(kernel, domain, f).variance)
    if f is not None:
        return parzen_limit(kernel, domain, f).lower  # type: ignore[no-any-return]
    if not kernel.is_singular:
        return _least(kernel, domain, criterion.is_blue)
    if not (
        isinstance(kernel, Formula)
        and kernel.is_radial
        and region
        and kernel.definiteness(region.dim)
    ):
        return -math.inf
    # A definite ψ decreases, so ψ(√(t² + ε²)) lies below it, and has a diagonal to add and remove.
    bounds = []
    for share in (0.25, 0.5) if region.hollow else (0.5,):
        blur = sympy.Rational(share * region.spacing(size))
        smooth = Formula(kernel.formula.xreplace({T: sympy.sqrt(T**2 + blur**2)}))
        if size <= 30 or region.hollow:
            bounds.append(size * (size * _least(smooth, domain) - smooth(0, 0, "float")) / 2)
    far = kernel(0, region.diameter, "float")
    return float(max([*bounds, far * math.comb(size, 2)]))
