"""The Christoffel function as that of a marginal times one of the last variable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Array,
    Precision,
    choose_precision,
    deliver,
    each,
    exact_value,
)
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.functionals import numeric_measure
from cdsym.cones.inverse import MAX_INVERSE_ORDER, InverseChristoffel, from_coefficients
from cdsym.errors import InputError
from cdsym.limits import check_size
from cdsym.measures.points import one_point
from cdsym.polynomials import (
    graded_exponents,
    monomial_count,
    monomial_values,
    to_expression,
)
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class Disintegration(Record):
    """Λ_n(x, y) = `marginal` · Λ_n^ν(y) for every y, where ν has the `conditional` moments.

    `polynomial` is p_n^ν. ν depends on x and n; it is not the conditional law, nor of mass one.
    """

    marginal: Any
    conditional: InverseChristoffel
    polynomial: Any
    evidence: Evidence
    precision: Precision


def disintegrate(mu: Any, degree: int, x: Any, precision: object = None) -> Disintegration:
    """Λ_n(x, y) as the marginal's Λ_n(x) times a Christoffel function of the last variable y.

    >>> import cdsym as cd
    >>> parts = disintegrate(cd.Box([(-1, 1), (-1, 1)]), 1, "1/2", precision="exact")
    >>> parts.marginal, parts.conditional.moments
    (4/7, {(0,): 1, (1,): 0, (2,): 7/12})
    """
    source = numeric_measure(mu, "a disintegration")
    if source.dim < 2:
        raise InputError("a disintegration needs two or more variables")
    point, chosen = one_point(x, source.names[:-1]), choose_precision(precision, False)
    kernel = CDKernel(source, degree, "exact" if chosen == "exact" else None)
    if kernel.rank < monomial_count(source.dim, degree) or point.is_symbolic:
        raise InputError("a disintegration needs an invertible moment matrix and a numeric point")
    check_size(degree + 1, MAX_INVERSE_ORDER, "the order of the moment matrix")
    marginal = CDKernel(source.pushforward(source.variables[:-1]), degree, kernel.precision).route()
    exponents, route = graded_exponents(source.dim, 2 * degree), kernel.route()

    def along_the_fibre(arithmetic: Any) -> Array:
        at = point.coordinates(arithmetic)
        terms = (
            route.diagonal(arithmetic) * monomial_values(at, exponents[:, :-1], arithmetic)[:, 0]
        )
        sums = arithmetic.zeros(2 * degree + 1)
        np.add.at(sums, exponents[:, -1], terms)
        p_marginal = np.multiply(*marginal.factors(at, arithmetic)).sum()
        return np.asarray(np.hstack([sums, arithmetic.ones(1)]) / p_marginal)

    digits = chosen if chosen == "exact" else exact.working_bits(chosen, degree) // 3
    constants = [*source.constants(2 * degree), *point.constants] if chosen == "exact" else []
    values = each(exact_value, deliver(digits, along_the_fibre, lambda: constants, normwise=True))
    conditional = from_coefficients(values[:-1], 1, degree, chosen, "auto", False)
    shown = exact.delivered(values[:-1], chosen, normwise=True)
    polynomial = to_expression(
        graded_exponents(1, 2 * degree), shown, source.variables[-1:], chosen
    )
    value = exact.delivered(values[-1:], chosen).tolist()[0]
    return Disintegration(value, conditional, polynomial, conditional.evidence, chosen)
