"""The Christoffel function as an eigenvalue."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Precision, as_matrix, deliver, exact_value
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.conic.families import SumsOfSquares
from cdsym.cones.conic.function import christoffel_like
from cdsym.limits import whole_number
from cdsym.measures import as_measure
from cdsym.measures.matrices import MomentTable
from cdsym.measures.points import one_point
from cdsym.polynomials import monomial_values
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class Pencil(Record):
    """`value` = max{λ : M − λ v vᵀ ⪰ 0} = Λ_n(x), and that singular matrix as `slack`.

    `eigenvalue` = p_n(x) is the only nonzero eigenvalue of the pencil (v vᵀ, M). The coefficients
    of `polynomial` are its eigenvector, and a null vector of the slack.
    """

    value: Any
    eigenvalue: Any
    polynomial: Any
    slack: Any
    evidence: Evidence
    precision: Precision
    cross_check: dict[str, float] | None


def spectral_christoffel(
    mu: Any,
    degree: int,
    x: Any,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Pencil:
    """Λ_n(x) = max{λ : M_n − λ v(x) v(x)ᵀ ⪰ 0}, which holds for a singular M_n too.

    >>> import cdsym as cd
    >>> pencil = spectral_christoffel(cd.Interval(), 2, "1/3")
    >>> pencil.value, pencil.eigenvalue, pencil.slack.det()
    (9/17, 17/9, 0)
    """
    source = as_measure(mu)
    point, table = (
        one_point(x, source.names),
        MomentTable(source, whole_number(degree, "the degree")),
    )
    cone = SumsOfSquares(2 * degree)
    result = christoffel_like(
        source, point, cone, None, None, None, precision, solver, cross_check
    )[0]
    chosen, value = result.precision, exact_value(result.value)

    def slack(arithmetic: Arithmetic) -> Array:
        column = monomial_values(point.coordinates(arithmetic), table.exponents, arithmetic)
        return np.asarray(table.matrix(arithmetic) - column * column.T * arithmetic.number(value))

    matrix = deliver(chosen, slack, lambda: [*source.constants(2 * degree), *point.constants], True)
    eigenvalue = (
        exact.delivered([1 / value], chosen).tolist()[0] if value else exact.infinity(chosen)
    )
    root = CDKernel(source, degree, precision).optimal_polynomial(point, chosen)
    matrix = as_matrix(matrix, chosen)
    return Pencil(
        result.value, eigenvalue, root, matrix, result.evidence, chosen, result.cross_check
    )
