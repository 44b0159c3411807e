"""`optimal_design`: its arguments, its cross-check, and the precision of its result."""

from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Array,
    Balls,
    Floats,
    Precision,
    as_number,
    as_vector,
    choose_precision,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.precision import bits_for
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.centering import centered
from cdsym.cones.design.criteria import (
    NO_DIGITS,
    Information,
    check_criterion,
    loss_factor,
)
from cdsym.cones.design.methods import Method, OnFiniteSet, method_for
from cdsym.cones.design.records import Design
from cdsym.cones.design.weights import weights_by_cvxpy
from cdsym.cones.functionals import numeric_measure
from cdsym.cones.results import compared
from cdsym.convex import check_solver
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Empirical, Measure


def _support(region: Measure) -> Measure:
    return region.on_support() if isinstance(region, Empirical) else region


def _in_digits(method: Method, offset: Array, digits: int) -> list[Array]:
    """The coordinates, the weights, and (gap, level, efficiency) as mpmath numbers."""
    basis, bits = method.basis, bits_for(digits)
    with Balls(2 * bits + exact.working_bits(8, method.degree)) as balls:
        points, weights = method.refined(bits + 24, balls)
        loss = loss_factor(method.criterion, basis, balls)
        information = Information(basis(points, balls), weights, loss, balls)
        gap, level = abs(method.highest(information) - information.level), information.level
        if not (gap < level / 2**bits and (weights > 0).all()):
            raise UndecidedError(NO_DIGITS)
        # A coordinate that is zero within the accuracy is given as zero.
        points = balls.widened(points, magnitude(points) / 2**bits)
        points = points + balls.array(offset)[:, None]
        figures = balls.midpoint(np.array([gap, level, level / (level + gap)]))
        return [exact.delivered(exact.to_rationals(p), digits) for p in (points, weights, figures)]


def _record(
    method: Method,
    region: Measure,
    offset: Array,
    precision: Precision,
    both: dict[str, float] | None,
) -> Design:
    """The design of `method`, whose own region is the support of `region` less `offset`."""
    values, rank = method.basis(method.points), method.basis.kernel.rank
    information = Information(values, method.weights, method.loss)
    level, peak = information.level, max(method.highest(information), information.level)
    if peak > level * (1 + 2 * method.tolerance):
        raise UndecidedError(
            f"the search ended at a relative gap of {peak / level - 1:.1e}; "
            "pass a tolerance= above that to get its design"
        )
    points = method.points + offset.astype(float)[:, None]
    parts = [points, method.weights, np.array([peak - level, level, level / peak])]
    if precision == "exact":
        points, weights = method.exactly()
        points = points + exact.sympy_numbers(offset)[:, None]
        parts = [points, weights, exact.delivered([0, rank, 1], "exact")]
    elif precision != "float":
        parts = _in_digits(method, offset, precision)
    gap, level, efficiency = parts[2].tolist()
    indices = method.indices
    if indices is not None and isinstance(region, Empirical) and region.masses is not None:
        indices = np.flatnonzero(region.masses.values()[:, 0] != 0)[indices]
    order = np.lexsort(method.points.round(9)[::-1]) if method.indices is None else slice(None)
    return Design(
        points=as_vector(parts[0].T[order]),
        weights=as_vector(parts[1][order]),
        gap=gap,
        level=level,
        efficiency=efficiency,
        criterion=method.criterion,
        degree=method.degree,
        rank=rank,
        indices=indices,
        evidence="exact" if precision == "exact" else "estimated",
        precision=precision,
        cross_check=both,
        _region=_support(region),
        _values=values[:, order],
        _loss=method.loss,
    )


def _with_cvxpy(method: Method, adopt: bool) -> dict[str, float]:
    """Both values of the criterion, with det M as its rank-th root.

    With `adopt`, a finite set takes cvxpy's design.
    """
    candidates = method.candidates()
    values = method.basis(candidates)
    weights = weights_by_cvxpy(values, method.loss)
    designs = (values, weights), (method.basis(method.points), method.weights)
    costs = np.array([Information(*design, method.loss).cost for design in designs])
    both = compared(*(np.exp(-costs / len(values)) if method.loss is None else costs))
    if adopt and isinstance(method, OnFiniteSet):
        # The solver's weights have only half the digits of its value; finish them on its support.
        method.adopt(np.flatnonzero(weights > 1e-7 * weights.max()))
    return both


def optimal_design(
    points_or_domain: Any,
    degree: int,
    criterion: object = "D",
    tolerance: Any = 1e-9,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Design:
    """The best measure for regression on polynomials of `degree`, on a finite set or a domain.

    "D" maximises det M_n, "A" minimises the trace of M_n⁻¹ in the monomials, and "I" the mean of
    p_n over the region. The search ends when the gap is at most `tolerance` times its level.

    >>> import cdsym as cd
    >>> design = optimal_design(cd.Interval(), 3, precision="exact")
    >>> design.points, design.weights, design.gap
    ([[-1], [-sqrt(5)/5], [sqrt(5)/5], [1]], [1/4, 1/4, 1/4, 1/4], 0)
    """
    region = numeric_measure(points_or_domain, "a design")
    kind, use_cvxpy = check_criterion(criterion), check_solver(solver) == "cvxpy"
    chosen, wanted = (
        choose_precision(precision, False),
        Floats().number(as_number(tolerance, "the tolerance")),
    )
    if not 1e-12 <= wanted < 1:
        raise InputError(f"the tolerance must be from 1e-12 to below 1; got {tolerance}")
    if use_cvxpy and chosen != "float":
        raise InputError("solver='cvxpy' works in floats; use solver='auto' for other precisions")
    if chosen != "float" or use_cvxpy or cross_check:
        wanted = min(wanted, 1e-9)
    kernel = CDKernel(_support(region), degree, "exact" if chosen == "exact" else None)
    # Only the A-criterion depends on where the origin is.
    kernel, offset = (kernel, np.zeros(region.dim, dtype=int)) if kind == "A" else centered(kernel)
    method = method_for(kernel, kind, wanted)
    both = _with_cvxpy(method, use_cvxpy) if use_cvxpy or cross_check else None
    return _record(method, region, offset, chosen, both)
