"""The least ∫q² dμ under several linear conditions: values, derivatives, averages over a box."""

from typing import Any

from cdsym.arithmetic import as_matrix
from cdsym.cones.functionals import Derivatives, as_orders, as_values, kernel_for
from cdsym.cones.interpolation import Interpolation
from cdsym.cones.results import Minimum
from cdsym.limits import check_size
from cdsym.measures import Measure, as_measure

MAX_CONDITIONS = 1_000


def _conditions(points: Any, derivatives: Any, measure: Measure) -> Derivatives:
    at = measure.locate(points)[0]
    check_size(len(at), MAX_CONDITIONS, "the number of points", "use fewer")
    return Derivatives(at, as_orders(derivatives, len(at), measure.dim))


def multipoint_christoffel(
    mu: Any,
    degree: int,
    points: Any,
    values: Any = 1,
    derivatives: Any = None,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Minimum:
    """min{∫q² dμ : deg q ≤ n, q(x_i) = y_i}, which is yᵀ[K_n(x_i, x_j)]⁻¹y where that exists.

    `derivatives[i]` turns condition i into ∂^order q(x_i) = y_i. Conditions may repeat, depend
    on one another, or lie off the variety of a singular measure.

    >>> import cdsym as cd
    >>> multipoint_christoffel(cd.Interval(), 2, [0, "1/2"], [1, 1]).value
    31/51
    >>> multipoint_christoffel(cd.Interval(), 2, [0, 0], [1, 1], derivatives=[0, 1]).polynomial
    -5*x**2/3 + x + 1
    """
    source = as_measure(mu)
    conditions = _conditions(points, derivatives, source)
    targets = as_values(values, len(conditions.points))
    kernel, chosen = kernel_for(
        source, degree, precision, conditions.points, targets, iterative=solver == "cvxpy"
    )
    return Interpolation(kernel, conditions, targets).minimum(chosen, solver, cross_check)


def matrix_christoffel(
    mu: Any, degree: int, points: Any, derivatives: Any = None, precision: object = None
) -> Any:
    """The matrix Λ with min{∫q² dμ : q(x_i) = y_i} = yᵀΛy: the inverse of [K_n(x_i, x_j)].

    >>> import cdsym as cd
    >>> matrix_christoffel(cd.Interval(), 1, [0, 1])
    Matrix([
    [ 4/3, -1/3],
    [-1/3,  1/3]])
    """
    source = as_measure(mu)
    conditions = _conditions(points, derivatives, source)
    kernel, chosen = kernel_for(source, degree, precision, conditions.points, iterative=False)
    return as_matrix(Interpolation(kernel, conditions, None).matrix(chosen), chosen)
