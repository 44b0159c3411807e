"""`christoffel_like`: the choice between the closed form and the cone program."""

from dataclasses import replace
from typing import Any

from cdsym.arithmetic import Precision, check_precision, choose_precision
from cdsym.cones.conic.closed_form import ClosedForm
from cdsym.cones.conic.families import Cone
from cdsym.cones.conic.solution import ConeMinimum
from cdsym.cones.conic.solving import ConeProgram
from cdsym.cones.functionals import as_orders, as_values
from cdsym.cones.results import Several, compared
from cdsym.convex import check_solver
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import as_measure
from cdsym.progress import track


def _checked(result: ConeMinimum, program: ConeProgram, other: Any) -> ConeMinimum:
    """`result` with cvxpy's own value beside that of the other route."""
    if program.solver_value is None:
        return result
    scale = None if other else float(program.unit)
    return replace(result, cross_check=compared(program.solver_value, other, scale))


def christoffel_like(
    mu: Any,
    x: Any,
    cone: Cone,
    values: Any = None,
    derivatives: Any = None,
    constraints: Any = None,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Any:
    """inf{∫q dμ : q in the cone, q(x) = 1}, as a `ConeMinimum`. Several points give one each.

    With `values`, all points bind one polynomial: q(x_i) = values[i], or with `derivatives`
    ∂^order q(x_i) = values[i]. `constraints` is a function of q that returns cvxpy constraints on
    `q(point)`, `q.derivative(point, order)` and `q.integral(measure)`.

    >>> import cdsym as cd
    >>> cone = cd.cones.QuadraticModule(["1 - x^2"], 2)
    >>> result = christoffel_like(cd.Interval(), 0, cone)
    >>> result.value, result.polynomial
    (2/3, 1 - x**2)
    >>> result = christoffel_like(cd.Interval(), 0, cone, constraints=lambda q: [q(1) >= 1])
    >>> round(result.value, 8), result.evidence
    (0.83333333, 'certified')
    """
    source = as_measure(mu)
    if not isinstance(cone, Cone):
        raise InputError(
            f"the cone must be one of cd.cones, such as SumsOfSquares(4); got {cone!r:.60}"
        )
    points, single = source.locate(x)
    multipliers, use_cvxpy = cone.multipliers(source.names), check_solver(solver) == "cvxpy"
    if values is not None or derivatives is not None or constraints is not None:
        targets = as_values(1 if values is None else values, len(points))
        conditions = points, as_orders(derivatives, len(points), source.dim), targets
        program = ConeProgram(
            source, multipliers, conditions, constraints, choose_precision(precision, False)
        )
        if cross_check and program.convex:
            raise UndecidedError("constraints that are not linear have no second route to check")
        result = program.solve(use_cvxpy or cross_check)
        return _checked(result, program, result.value) if cross_check else result
    parts = source.exact_by_default and points.exact_by_default and multipliers.exact_by_default
    symbolic = source.is_symbolic or points.is_symbolic
    chosen = choose_precision(precision, (parts and not use_cvxpy) or symbolic)
    if symbolic and chosen != "exact":
        raise InputError("the measure or the point is symbolic; use precision='exact'")
    closed = ClosedForm(source, multipliers, chosen, check_precision(precision) == "exact")
    results = None if use_cvxpy and not cross_check else closed.results(points)
    if results is not None and not cross_check:
        return results[0] if single else results

    def by_program(index: int) -> ConeMinimum:
        conditions = points.take([index]), as_orders(None, 1, source.dim), as_values(1, 1)
        own: Precision = chosen if use_cvxpy else "float"
        program = ConeProgram(source, multipliers, conditions, None, own)
        result = program.solve(insist_on_cvxpy=True)
        if results is None:
            return result
        return _checked(result if use_cvxpy else results[index], program, results[index].value)

    solved = [by_program(index) for index in track(range(len(points)), "cone programs")]
    return solved[0] if single else Several.of(solved)
