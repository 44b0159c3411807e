"""`minimum_energy`: the door to the finite and the continuous problem."""

import dataclasses
from typing import Any

from cdsym import convex
from cdsym.arithmetic import as_number, choose_precision, exact_value
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.kernels.base import as_kernel
from cdsym.energy.numbers import relative_goal
from cdsym.energy.results import MinimumEnergy, record
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure
from cdsym.measures.base import require_above


def minimum_energy(
    kernel: Any,
    points_or_domain: Any = None,
    signed: bool = False,
    precision: object = None,
    *,
    solver: str = "auto",
    cross_check: bool = False,
    bounds: Any = None,
    moments: Any = None,
    constraints: Any = None,
    tolerance: Any = None,
) -> MinimumEnergy:
    """The probability measure, or the `signed` measure of mass 1, of least energy ∫∫ K dμ dμ.

    On a finite set, `bounds=(low, high)` limits the weights, `moments={exponent: value}` fixes
    moments, and `constraints=lambda w: [...]` adds cvxpy constraints. `solver="cvxpy"` starts from
    cvxpy's answer; `cross_check` runs both routes and raises if they disagree. `tolerance` is the
    relative gap that counts as solved, where less than the full precision will do.

    >>> import cdsym as cd
    >>> best = minimum_energy(cd.kernels.Cauchy(2), [0, "1/2", 1], True, precision="exact")
    >>> best.weights, best.energy
    ([5/3, -7/3, 5/3], 41/51)
    """
    kernel, route = as_kernel(kernel), convex.check_solver(solver)
    source = points_or_domain.cloud if isinstance(points_or_domain, Empirical) else points_or_domain
    domain = source if isinstance(source, Measure) else kernel.as_points(source)
    chosen = choose_precision(precision, kernel.is_symbolic or domain.is_symbolic)
    goal = relative_goal(chosen)
    if tolerance is not None and chosen != "exact":
        goal = exact_value(require_above(as_number(tolerance, "tolerance"), 0, "tolerance"))
    extra = {"bounds": bounds, "moments": moments, "extra": constraints}
    if not isinstance(domain, Measure):
        from cdsym.energy.finite.solve import solve

        candidates = Candidates(kernel, domain)
        found, check = solve(candidates, bool(signed), chosen, goal, route, cross_check, extra)
    elif any(value is not None for value in extra.values()):
        raise InputError("constraints on weights need a finite set; give points of the domain")
    else:
        from cdsym.energy.continuum.solve import solve as solve_continuum

        found, check = solve_continuum(
            kernel, domain, bool(signed), chosen, goal, route, cross_check
        )
    found.rigorous &= kernel.is_rigorous or found.is_exact
    return dataclasses.replace(record(found, kernel, domain, chosen, goal), cross_check=check)
