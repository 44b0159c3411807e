"""The generalised Pell identity of an equilibrium measure."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Precision, choose_precision
from cdsym.cones import exact
from cdsym.cones.conic.closed_form import ClosedForm
from cdsym.cones.conic.families import MAX_PRODUCTS, QuadraticModule
from cdsym.cones.conic.localized import Positive
from cdsym.cones.functionals import numeric_measure
from cdsym.errors import InputError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Arcsine, Ball, Jacobi, Measure, Product, Simplex
from cdsym.polynomials import monomial_count, to_expression
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class PellIdentity(Record):
    """`total` = Σ g · p^{gμ}_{n−t}, over the `terms` (g, p), against `constant` = Σ s(n − t).

    `holds` tells whether the two are the same polynomial; that is decided exactly.
    """

    holds: bool
    constant: int
    total: Any
    terms: list[tuple[Any, Any]]
    measure: Measure
    evidence: Evidence
    precision: Precision


def _equilibrium(domain: Measure, variables: Any) -> tuple[Measure, list[Any]]:
    """The equilibrium measure of a classical domain, and the multipliers of its identity."""
    numbers, half = exact.sympy_numbers(domain.parameters), Fraction(-1, 2)
    if isinstance(domain, Jacobi):
        a, b = numbers[2:]
        return Arcsine(a, b), [1, (b - variables[0]) * (variables[0] - a) * 4 / (b - a) ** 2]
    if isinstance(domain, Ball):
        face = 1 - ((variables - numbers[2:]) ** 2).sum() / numbers[1] ** 2
        return Ball(domain.dim, numbers[2:], numbers[1], half), [1, face]
    check_size(2**domain.dim, MAX_PRODUCTS, "the number of multipliers", "use fewer variables")
    if isinstance(domain, Simplex):
        faces = [*variables, 1 - variables.sum()]
        subsets = [s for k in range(0, len(faces) + 1, 2) for s in itertools.combinations(faces, k)]
        return Simplex(domain.dim, [half] * len(faces)), [*map(math.prod, subsets)]
    if isinstance(domain, Product) and all(isinstance(side, Jacobi) for side in domain.components):
        sides, pairs = zip(*itertools.starmap(_equilibrium, domain.split(variables)), strict=True)
        return Product(*sides), [*map(math.prod, itertools.product(*pairs))]
    raise InputError(
        f"give the generators: they are known for an interval, ball, box or simplex, not {domain}"
    )


def pell_identity(
    domain: Any, degree: int, generators: Any = None, precision: object = None
) -> PellIdentity:
    """Σ_g g · p^{gμ}_{n−t_g} = Σ_g s(n − t_g), with t_g = ⌈deg g / 2⌉ and gμ not renormalised.

    μ is the equilibrium measure of `domain`: an interval, ball, box or simplex. With `generators`,
    μ is `domain` itself and g runs over 1 and them, so that any measure can be tried.

    >>> import cdsym as cd
    >>> pell_identity(cd.Interval(), 1).terms
    [(1, 2*x**2 + 1), (1 - x**2, 2)]
    >>> pell_identity(cd.Interval(), 1, ["1 - x^2"]).holds
    False
    """
    import sympy

    measure, n = numeric_measure(domain, "the Pell identity"), whole_number(degree, "the degree")
    chosen, variables = choose_precision(precision, measure.exact_by_default), measure.variables
    if generators is None:
        measure, (_, *generators) = _equilibrium(measure, np.array(variables, dtype=object))
    cone = QuadraticModule(generators, 2 * n).multipliers(measure.names)
    function, terms = ClosedForm(measure, cone, "exact", literal=True), []
    for index, half in enumerate(cone.halves.tolist()):
        form, mass = function.forms.get(index), function.masses[index]
        if not (mass > 0 and (not half or isinstance(form, Positive))):
            raise InputError(
                f"the generator {cone.expression(index)} is not positive on the support"
            )
        diagonal = form.kernel.polynomial() / form.mass if isinstance(form, Positive) else 1 / mass
        terms.append([sympy.Poly(part, *variables) for part in (cone.expression(index), diagonal)])
    total: Any = sum(g * p for g, p in terms)
    constant = sum(monomial_count(measure.dim, half) for half in cone.halves.tolist())

    def shown(polynomial: Any) -> Any:
        values = exact.delivered(polynomial.coeffs(), chosen, normwise=True)
        return to_expression(np.array(polynomial.monoms()), values, variables, chosen)

    pairs = [(shown(g), shown(p)) for g, p in terms]
    return PellIdentity(
        bool((total - constant).is_zero), constant, shown(total), pairs, measure, "exact", chosen
    )
