"""The Gröbner basis, dimension and degree of the ideal that some generators span."""

import itertools
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, ExactArithmetic, Floats
from cdsym.measures.constructions import terms_values
from cdsym.polynomials import monomial_count, to_expression
from cdsym.varieties.generators import Exponent, Generator
from cdsym.varieties.independence import multiples_rank
from cdsym.varieties.residuals import slope_terms

_MOST_FORMS = 1_500
_FLINT_ORDERS = {"grevlex": "degrevlex", "grlex": "deglex"}


def groebner_basis(
    generators: list[Generator], variables: tuple[Any, ...], order: str
) -> list[Any]:
    """The reduced Gröbner basis of exact generators, as monic SymPy expressions."""
    import sympy

    if order in _FLINT_ORDERS and all(generator.is_rational for generator in generators):
        basis = [
            Generator(dict(p.terms())).expression(variables) / int(p.leading_coefficient())
            for p in _rational_basis(generators, order)
        ]
        return [polynomial.expand() for polynomial in basis]
    expressions = [generator.expression(variables) for generator in generators]
    options = (
        {"field": True}
        if any(e.free_symbols - {*variables} for e in expressions)
        else {"extension": True, "field": True}
    )
    return list(sympy.groebner(expressions, *variables, order=order, **options).exprs)


def lexicographic_basis(
    matrices: list[Array], field: ExactArithmetic, variables: tuple[Any, ...]
) -> list[Any]:
    """The reduced lex basis of a finite set, from the matrices that multiply by each variable.

    This is FGLM: each monomial in turn is new in the quotient, or leads a relation.
    """
    standard: list[Exponent] = []
    leads: list[Exponent] = []
    columns, basis = field.zeros(len(matrices[0]), 0), []
    waiting = {(0,) * len(matrices): field.eye(len(columns))[:, :1]}
    while waiting:
        vector = waiting.pop(monomial := min(waiting))
        if any(_divides(lead, monomial) for lead in leads):
            continue
        extended = np.hstack([columns, vector])
        if (relation := field.nullspace(extended)).size:
            leads.append(monomial)
            exponents = np.array([*standard, monomial])
            basis.append(to_expression(exponents, field.to_sympy(relation[:, 0]), variables))
            continue
        columns, standard = extended, [*standard, monomial]
        for axis, matrix in enumerate(matrices):
            raised = tuple(power + (i == axis) for i, power in enumerate(monomial))
            waiting[raised] = field.matmul(matrix, vector)
    return basis[::-1]


def _divides(divisor: Exponent, monomial: Exponent) -> bool:
    return all(map(int.__le__, divisor, monomial))


def _rational_basis(generators: list[Generator], order: str = "grevlex") -> list[Any]:
    ring = flint.fmpz_mpoly_ctx.get(("x", generators[0].exponents.shape[1]), _FLINT_ORDERS[order])
    polynomials = [ring.from_dict({e: int(c) for e, c in g.terms.items()}) for g in generators]
    start = flint.fmpz_mpoly_vec(polynomials, ring)
    return list(start.buchberger_naive().autoreduction())


def _leading_exponents(generators: list[Generator], variables: tuple[Any, ...]) -> list[Exponent]:
    if all(generator.is_rational for generator in generators):
        return [
            tuple(map(int, polynomial.monomial(0))) for polynomial in _rational_basis(generators)
        ]
    import sympy

    basis = groebner_basis(generators, variables, "grevlex")
    return [sympy.Poly(p, *variables).monoms(order="grevlex")[0] for p in basis]


def _hilbert_numerator(monomials: list[Exponent]) -> Any:
    """K(t), where K(t)/(1 − t)^d counts the monomials outside the ideal by degree."""
    minimal: list[Exponent] = []
    for monomial in sorted(set(monomials), key=sum):
        if not any(_divides(other, monomial) for other in minimal):
            minimal.append(monomial)
    t = flint.fmpz_poly([0, 1])
    uses = np.count_nonzero(minimal, axis=0) if minimal else np.zeros(1)
    if uses.max() <= 1:
        numerator = t**0
        for monomial in minimal:
            numerator *= 1 - t ** sum(monomial)
        return numerator
    # Split the monomials by whether the most used variable divides them.
    axis = int(np.argmax(uses))
    variable = tuple(int(i == axis) for i in range(len(uses)))
    quotient = [tuple(max(a - b, 0) for a, b in zip(m, variable, strict=True)) for m in minimal]
    return _hilbert_numerator([*minimal, variable]) + t * _hilbert_numerator(quotient)


def exact_dimension_and_degree(
    generators: list[Generator], variables: tuple[Any, ...]
) -> tuple[int, int]:
    """From the Hilbert series of the leading monomials."""
    numerator, dimension = (
        _hilbert_numerator(_leading_exponents(generators, variables)),
        len(variables),
    )
    while numerator != 0 and numerator(1) == 0:
        numerator, dimension = numerator // flint.fmpz_poly([1, -1]), dimension - 1
    return dimension, int(numerator(1))


def estimated_dimension_and_degree(
    generators: list[Generator], ranks: list[int], scales: Array, points: Array | None
) -> tuple[int | None, int | None]:
    """From the Hilbert function, continued by the multiples of generators with decimals.

    Where that does not become a polynomial within reach, the dimension comes from the rank of the
    Jacobian at the `points`, and the degree stays open.
    """
    dim, highest = len(scales), max(generator.degree for generator in generators)
    linear = sum(generator.degree == 1 for generator in generators)
    if len(generators) <= linear + 1:
        return dim - len(generators), highest
    ranks = list(ranks)
    while len(ranks) < 2 * highest + dim + 2 and monomial_count(dim - 1, len(ranks)) <= _MOST_FORMS:
        forms = monomial_count(dim - 1, len(ranks))
        ranks.append(ranks[-1] + forms - multiples_rank(generators, len(ranks), scales))
    differences = np.array(ranks[highest - 1 :])
    for dimension in range(dim):
        if len(differences) >= 3 and len(set(differences[-3:])) == 1 and differences[-1] > 0:
            return dimension, int(differences[-1])
        differences = np.diff(differences)
    return (None if points is None else dim - _jacobian_rank(generators, scales, points)), None


def _jacobian_rank(generators: list[Generator], scales: Array, points: Array) -> int:
    coordinates = points[:: len(points) // 50 + 1].T
    axes = range(len(scales))
    slopes = [
        terms_values(slope_terms(generator.terms, axis), coordinates, Floats())
        * float(scales[axis])
        for generator, axis in itertools.product(generators, axes)
    ]
    jacobians = np.array(slopes).T.reshape(-1, len(generators), len(scales))
    jacobians /= np.linalg.norm(jacobians, axis=2, keepdims=True).clip(1e-300)
    return int(np.median((np.linalg.svd(jacobians, compute_uv=False) > 1e-3).sum(axis=1)))
