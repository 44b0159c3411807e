"""Slow, plain routes in SymPy, which share no algorithm with cdsym's own."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import sympy
from sympy import Matrix
from sympy.polys.matrices import DomainMatrix

import cdsym as cd

# An exact number or formula, in SymPy or as an int.
Exact: TypeAlias = Any
Point: TypeAlias = Sequence[Exact]
# What a claim returns or yields.
Checks: TypeAlias = Any

X, Y, Z = sympy.symbols("x y z")
HALF = sympy.S.Half


def size(n: int, dim: int) -> int:
    """s(n), the number of monomials of degree at most n."""
    return math.comb(n + dim, dim)


def doublings(first: int, last: int) -> list[int]:
    """first, 2·first, 4·first, … up to last."""
    return [first << j for j in range((last // first).bit_length())]


def monomials(point: Point, n: int) -> Matrix:
    """The column v(x), in graded order."""
    products = (itertools.combinations_with_replacement(point, k) for k in range(n + 1))
    return Matrix([math.prod(factors) for factors in itertools.chain(*products)])


def polynomial(coefficients: Sequence[Exact], point: Point, n: int) -> Exact:
    """The polynomial of degree at most n whose first coefficients are given."""
    return sum(c * m for c, m in zip(coefficients, monomials(point, n), strict=False))


def integral(integrand: Exact, mu: cd.Measure) -> Exact:
    """∫ q dμ for a polynomial q, moment by moment."""
    terms = sympy.Poly(integrand, *mu.variables).terms()
    return sympy.expand(sum(c * mu.moment(exponent) for exponent, c in terms))


def sum_over_zeros(q: Exact, nodal: Exact) -> Exact:
    """Σ q(x) over the zeros of a polynomial P in x: the leading part of q·P′ mod P."""
    monic = nodal.monic()
    return (sympy.Poly(q, X) * monic.diff()).rem(monic).nth(monic.degree() - 1)


def complex_moment(mu: cd.Measure, j: int, k: int) -> Exact:
    """∫ z^j conj(z)^k dμ in the plane."""
    return integral((X + sympy.I * Y) ** j * (X - sympy.I * Y) ** k, mu)


def solve(matrix: Matrix, right: Matrix) -> Matrix:
    """matrix⁻¹ · right, by elimination over the field of the entries."""
    system = DomainMatrix.from_Matrix(matrix.row_join(right)).to_field()
    return system[:, : matrix.cols].lu_solve(system[:, matrix.cols :]).to_Matrix()


def inverse_form(matrix: Matrix, left: Matrix, right: Matrix | None = None) -> Exact:
    """leftᵀ · matrix⁻¹ · right; `right` defaults to `left`."""
    return (left.T * solve(matrix, left if right is None else right))[0]


def pseudo_inverse_form(matrix: Matrix, vector: Matrix) -> Exact:
    """vᵀM⁺v for a symmetric M, through a basis B of its range: M⁺ = B (BᵀMB)⁻¹ Bᵀ."""
    basis = Matrix.hstack(*matrix.columnspace())
    return inverse_form(basis.T * matrix * basis, basis.T * vector)


def kernel_by_inversion(mu: cd.Measure, n: int, x: Point, y: Point | None = None) -> Exact:
    """v(x)ᵀ M⁻¹ v(y), from the moment matrix."""
    return inverse_form(cd.moment_matrix(mu, n).matrix, monomials(x, n), monomials(y or x, n))


def least_quadratic(matrix: Matrix, conditions: Matrix, values: Matrix) -> tuple[Exact, Matrix]:
    """min{cᵀ·matrix·c : conditionsᵀc = values} and its minimiser, by Lagrange multipliers."""
    count = conditions.cols
    system = matrix.row_join(conditions).col_join(conditions.T.row_join(sympy.zeros(count)))
    best = solve(system, sympy.zeros(matrix.rows, 1).col_join(values))[: matrix.rows, :]
    return (best.T * matrix * best)[0], best


def is_semidefinite(matrix: Matrix) -> bool:
    """Whether a rational symmetric matrix is positive semidefinite, by Descartes' rule of signs."""
    coefficients = DomainMatrix.from_Matrix(matrix).to_field().charpoly()
    return all((-1) ** k * c >= 0 for k, c in enumerate(coefficients))


def rank(matrix: Matrix) -> int:
    """The rank of a rational matrix."""
    return int(DomainMatrix.from_Matrix(matrix).to_field().rank())


def design_matrix(points: Sequence[Point], n: int) -> Matrix:
    """The matrix whose rows are the v(x_i)."""
    return Matrix([list(monomials(point, n)) for point in points])


def on_circle(slope: Exact) -> tuple[Exact, Exact]:
    """The rational point of the unit circle at the angle 2·arctan(slope)."""
    return (1 - slope**2) / (1 + slope**2), 2 * slope / (1 + slope**2)


def on_sphere(u: Exact, v: Exact) -> tuple[Exact, Exact, Exact]:
    """A rational point of the unit sphere, by stereographic projection."""
    scale = 1 + u**2 + v**2
    return 2 * u / scale, 2 * v / scale, (u**2 + v**2 - 1) / scale
