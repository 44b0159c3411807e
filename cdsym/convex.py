"""The one door to cvxpy, and the cross-check of two routes to an optimum."""

import warnings
from typing import Any, Literal, TypeAlias

from cdsym.errors import InputError, UndecidedError

Solver: TypeAlias = Literal["auto", "cvxpy"]
Outcome: TypeAlias = Literal["optimal", "inaccurate", "infeasible", "unbounded", "failed"]

_OUTCOMES: dict[str, Outcome] = {
    "optimal": "optimal",
    "optimal_inaccurate": "inaccurate",
    "infeasible": "infeasible",
    "unbounded": "unbounded",
}


def check_solver(solver: object) -> Solver:
    """A user's `solver` argument, checked."""
    if solver not in ("auto", "cvxpy"):
        raise InputError(f"solver must be 'auto' or 'cvxpy', not {solver!r:.60}")
    return "auto" if solver == "auto" else "cvxpy"


def solve(problem: Any, tolerance: float = 1e-10, **settings: Any) -> Outcome:
    """Solve a cvxpy problem with Clarabel. The outcome is the solver's word, not a certificate."""
    import cvxpy

    if not problem.is_dcp():
        raise InputError("cvxpy cannot see that the problem is convex; check the constraints")
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=cvxpy.CLARABEL, **tolerances | settings)
    except cvxpy.SolverError:
        return "failed"
    return _OUTCOMES.get(problem.status, "failed")


def require_agreement(by_cvxpy: float, by_own_route: float, scale: float | None = None) -> None:
    """Raise unless two optimal values agree to 1e-6, relative to `scale` or to themselves."""
    size = max(abs(by_cvxpy), abs(by_own_route)) if scale is None else scale
    if by_cvxpy != by_own_route and not abs(by_cvxpy - by_own_route) <= 1e-6 * size < float("inf"):
        raise UndecidedError(
            f"the cross-check failed: cvxpy gives {by_cvxpy!r}, the other route {by_own_route!r}"
        )
