"""Λ_n(x) for many degrees at once."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import (
    RATIONALS,
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    as_vector,
    check_precision,
    choose_precision,
    each,
    exact_arithmetic,
    refine,
    rounded,
)
from cdsym.arithmetic.floats import checked_columns
from cdsym.arithmetic.precision import bits_for
from cdsym.asymptotics.bracketing import leading_forms
from cdsym.asymptotics.closed_forms import diagonals, has_closed_form, planned_bits, simplified
from cdsym.asymptotics.coefficients import (
    ClassicalLine,
    check_exact_degree,
    prefers_floats,
    uses_quadrature,
)
from cdsym.asymptotics.large_degree import ISOLATED_FROM, TooCostly, isolated_diagonal
from cdsym.asymptotics.sizes import MAX_ISOLATED_DEGREE, MAX_RECURRENCE_DEGREE
from cdsym.christoffel import CDKernel
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.orthogonalization import solve_by_blocks
from cdsym.christoffel.route import Route
from cdsym.errors import InputError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Empirical, Measure, Points, Sphere, as_measure
from cdsym.measures.points import one_point
from cdsym.polynomials import graded_exponents, monomial_values
from cdsym.progress import track
from cdsym.records import Evidence, Record

# One isolated degree costs about as much as so many steps of the recurrence.
_STEPS_PER_ISOLATED_DEGREE = 400
_BITS_LOST_PER_DEGREE = 9


def as_degrees(degrees: Any, most: int = MAX_ISOLATED_DEGREE) -> Array:
    """A user's degrees, checked, as an array of integers."""
    if isinstance(degrees, str) or not hasattr(degrees, "__iter__"):
        raise InputError(f"degrees must be a sequence such as range(1, 101), not {degrees!r:.60}")
    if isinstance(degrees, range):
        for end in (*degrees[:1], *degrees[-1:]):
            whole_number(end, "a degree", most=most)
        check_size(
            len(degrees), MAX_RECURRENCE_DEGREE + 1, "the number of degrees", "ask for fewer"
        )
        return np.arange(degrees.start, degrees.stop, degrees.step)
    if isinstance(degrees, np.ndarray) and degrees.dtype.kind in "iu" and degrees.ndim == 1:
        for end in (degrees.min(initial=0), degrees.max(initial=0)):
            whole_number(end, "a degree", most=most)
        return degrees.astype(np.int64)
    return np.array([whole_number(n, "a degree", most=most) for n in degrees], dtype=np.int64)


@dataclass(frozen=True)
class _Plan:
    """How to find p_n at the sorted degrees where it is finite; it is ∞ at the later ones."""

    count: int
    compute: Callable[[Arithmetic], Array]
    constants: Callable[[], list[Number]]
    spare_bits: int
    in_floats: tuple[Callable[[Floats], Array], ...] = ()
    certain_rank: bool = True


def _closed_form_plan(measure: Measure, point: Points, degrees: Array, chosen: Precision) -> _Plan:
    spheres = any(isinstance(part, Sphere) for part in measure.parts())
    if spheres and degrees[-1] > 1 and not CDKernel(measure, 2, chosen).contains(point)[0]:
        degrees = degrees[degrees < 2]
    measure, top = simplified(measure), int(degrees.max(initial=0))
    check_exact_degree(top, chosen)
    stepped = len(degrees)
    if isinstance(measure, ClassicalLine) and chosen != "exact" and top > ISOLATED_FROM:
        costs = np.hstack([0, degrees]) + _STEPS_PER_ISOLATED_DEGREE * np.arange(stepped, -1, -1)
        costs[1:][degrees > MAX_RECURRENCE_DEGREE] = np.iinfo(costs.dtype).max
        stepped = max(int(np.argmin(costs)), int(np.searchsorted(degrees, 8)))

    def by_recurrence(wanted: Array, arithmetic: Arithmetic) -> Array:
        x = point.coordinates(arithmetic)[:, 0]
        last = int(wanted.max(initial=0))
        return np.asarray(diagonals(measure, x, last, arithmetic, point)[wanted])

    def compute(arithmetic: Arithmetic) -> Array:
        if stepped == len(degrees) or not isinstance(arithmetic, Balls):
            return by_recurrence(degrees, arithmetic)
        x = point.coordinates(arithmetic)[0, 0]
        try:
            isolated = track(degrees[stepped:].tolist(), "degrees")
            high = [isolated_diagonal(measure, x, n, arithmetic) for n in isolated]
        except TooCostly:
            planned_bits(measure, top)
            return by_recurrence(degrees, arithmetic)
        return np.hstack([by_recurrence(degrees[:stepped], arithmetic), high])

    spare = planned_bits(measure, int(degrees[:stepped].max(initial=0)))
    stable = stepped == len(degrees) and prefers_floats(measure, top)
    in_floats = (lambda floats: np.sqrt(compute(floats))[None],) if stable else ()
    return _Plan(len(degrees), compute, lambda: measure.constants(2 * top), spare, in_floats)


def _last_route(measure: Measure, point: Points, degrees: Array, chosen: Precision) -> Route | None:
    """The route of the highest of `degrees` whose variety holds the point."""
    routes: dict[int, Route] = {}

    def is_off(degree: int) -> bool:
        routes[degree] = CDKernel(measure, degree, chosen).route()
        return not routes[degree].contains(point)[0]

    listed = np.unique(degrees).tolist()
    if not is_off(listed[-1]):
        return routes[listed[-1]]
    count = bisect_left(listed, True, hi=len(listed) - 1, key=is_off)
    return routes[listed[count - 1]] if count else None


def _kernel_plan(measure: Measure, point: Points, degrees: Array, chosen: Precision) -> _Plan:
    if isinstance(measure, Empirical):
        # Polynomials of degree N separate N atoms from each other and from any other point.
        degrees = np.minimum(degrees, len(measure.cloud))
    route = _last_route(measure, point, degrees, chosen)
    if route is None:
        return _Plan(0, lambda arithmetic: arithmetic.zeros(0), list, 0)
    ranks = np.array(route.hilbert_function)[degrees[degrees <= route.degree]]

    def compute(arithmetic: Arithmetic) -> Array:
        x = point.coordinates(arithmetic)
        if not isinstance(arithmetic, Balls):
            return _exact_diagonals(route, x, ranks, arithmetic)
        if not isinstance(route, MomentRoute):
            return np.asarray(np.cumsum(np.multiply(*route.factors(x, arithmetic)))[ranks - 1])
        gram = route.table.matrix(arithmetic, route.standard)
        monomials = monomial_values(x, route.standard, arithmetic)[:, 0]
        return np.asarray(leading_forms(gram, monomials, arithmetic)[ranks - 1])

    def by_degree(basis: Any) -> Callable[[Floats], Array]:
        reached = np.arange(route.hilbert_function[-1])[:, None] < ranks
        return lambda floats: np.where(reached, basis(point, np.arange(1), floats), 0.0)

    in_floats = tuple(map(by_degree, route.float_bases(1))) if chosen == "float" else ()
    spare = _BITS_LOST_PER_DEGREE * route.degree
    return _Plan(len(ranks), compute, route.constants, spare, in_floats, route.evidence == "exact")


def _exact_diagonals(route: Route, x: Array, ranks: Array, field: Arithmetic) -> Array:
    if field is RATIONALS and isinstance(route, MomentRoute):
        # A solve for each degree is far cheaper than the huge fractions of an orthogonal basis.
        gram = route.table.matrix(field, route.standard)
        v = monomial_values(x, route.standard, field)
        found = {
            rank: (v[:rank] * solve_by_blocks(gram[:rank, :rank], v[:rank], field)).sum()
            for rank in track(np.unique(ranks), "degrees")
        }
        return np.array([found[rank] for rank in ranks], dtype=object)
    columns, norms = route.basis(field)
    monomials = monomial_values(x, graded_exponents(len(x), route.degree), field)
    values = field.matmul(columns.T, monomials)[:, 0]
    return np.asarray(np.cumsum(values * values / norms)[ranks - 1])


class _Request(NamedTuple):
    """A user's checked inputs, the plan for them, and the place in it of each degree."""

    measure: Measure
    point: Points
    degrees: Array
    precision: Precision
    plan: _Plan
    places: Array


def _prepare(mu: Any, x: Any, degrees: Any, precision: object) -> _Request:
    measure = as_measure(mu)
    point, wanted = one_point(x, measure.names), as_degrees(degrees)
    if not len(wanted):
        raise InputError("no degrees were given")
    chosen = choose_precision(precision, measure.is_symbolic or point.is_symbolic)
    distinct, places = np.unique(wanted, return_inverse=True)
    planner = _closed_form_plan if has_closed_form(measure) else _kernel_plan
    plan = planner(measure, point, distinct, chosen)
    return _Request(measure, point, wanted, chosen, plan, np.minimum(places, plan.count))


def _in_balls(plan: _Plan, precision: Precision) -> Array:
    def reciprocals(balls: Balls) -> Array:
        return np.hstack([1 / plan.compute(balls), balls.zeros(1)])

    return refine(reciprocals, precision, plan.spare_bits)


def christoffel_sequence(mu: Any, x: Any, degrees: Any, precision: object = None) -> Any:
    """Λ_n(x) = 1/K_n(x, x) for each n in `degrees`, from one recurrence or factorisation.

    The result is a NumPy array by default, and a list for digits or "exact". Symbols give exact
    results. Off the variety of a singular measure Λ_n = 0.

    >>> import cdsym as cd
    >>> christoffel_sequence(cd.Interval(), 1, range(4), precision="exact")
    [1, 1/4, 1/9, 1/16]
    >>> christoffel_sequence(cd.Interval(), "1/3", [10**6]) * (10**6 + 1)
    array([1.48096...])
    """
    _, point, _, chosen, plan, places = _prepare(mu, x, degrees, precision)
    if chosen == "exact":
        field = exact_arithmetic([*plan.constants(), *point.constants])
        values = field.to_sympy(np.hstack([1 / plan.compute(field), field.zeros(1)]))
        return values[places].tolist()
    for compute in plan.in_floats if chosen == "float" else ():
        roots, trusted = checked_columns(compute)
        if trusted.all():
            return np.append(1 / (roots * roots).sum(axis=0), 0.0)[places]
    return as_vector(rounded(_in_balls(plan, chosen), chosen)[places])


@dataclass(frozen=True, repr=False, eq=False)
class Enclosures(Record):
    """lower[i] ≤ Λ_n ≤ upper[i] for n = degrees[i]; the bounds are mpmath numbers."""

    degrees: list[int]
    lower: list[Any]
    upper: list[Any]
    evidence: Evidence


def christoffel_enclosures(mu: Any, x: Any, degrees: Any, precision: object = 15) -> Enclosures:
    """Bounds on Λ_n(x) that agree to `precision` digits. A float stands for its binary value.

    They are "certified", unless the moments come from quadrature or the rank is an estimate.

    >>> import cdsym as cd
    >>> bounds = christoffel_enclosures(cd.Disk(), ("1/3", "1/5"), [2])
    >>> print(bounds.lower[0], bounds.evidence)
    0.312291805463025 certified
    """
    import mpmath

    if precision == "exact":
        raise InputError("an exact value needs no enclosure; give a number of digits")
    measure, _, wanted, chosen, plan, places = _prepare(
        mu, x, degrees, check_precision(precision) or "float"
    )
    values = _in_balls(plan, chosen)[places]

    def exactly(end: Any) -> Any:
        return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(*map(int, end.man_exp())))

    with Balls(bits_for(chosen)):
        lower = each(lambda ball: exactly(ball.lower()), values).tolist()
        upper = each(lambda ball: exactly(ball.upper()), values).tolist()
    rigorous = plan.certain_rank and not uses_quadrature(measure, wanted.max())
    return Enclosures(wanted.tolist(), lower, upper, "certified" if rigorous else "estimated")
