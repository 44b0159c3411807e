"""Exact linear algebra on moments: congruences, and the polynomials that vanish on a support."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    RATIONALS,
    Array,
    Balls,
    ExactArithmetic,
    Number,
    Precision,
    as_number,
    deliver,
    each,
    exact_arithmetic,
    exact_value,
    to_sympy,
    with_enough_bits,
)
from cdsym.arithmetic.balls import magnitude, midpoint_fraction
from cdsym.arithmetic.precision import bits_for
from cdsym.arithmetic.rationals import modular_pivots
from cdsym.christoffel import CDKernel
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.orthogonalization import orthogonalize
from cdsym.measures import Measure
from cdsym.polynomials import graded_exponents, positions, positions_of_sums, to_expression


def to_rationals(balls: Array) -> Array:
    """The midpoints of balls, as rationals. A ball around zero gives zero."""
    return RATIONALS.array(each(lambda b: 0 if b.contains(0) else midpoint_fraction(b), balls))


def sympy_numbers(values: Any) -> Array:
    """Numbers of any kind as exact SymPy numbers; a float stands for its binary value."""
    return each(lambda value: to_sympy(exact_value(as_number(value))), values)


def is_rational(constants: Iterable[Number]) -> bool:
    """Whether the rationals hold all of `constants`."""
    return exact_arithmetic(constants) is RATIONALS


def has_rational_moments(measure: Measure, degree: int) -> bool:
    """Whether the moments up to twice `degree` are rational, floats being binary fractions."""
    return measure.is_elementary and is_rational(measure.constants(2 * degree))


def working_bits(precision: Precision, degree: int) -> int:
    """To how many bits irrational data are rounded, for polynomials of `degree`."""
    return 2 * bits_for(precision) + 64 + 14 * degree


def rational_array(values: Any, bits: int) -> Array:
    """Numbers as rationals; irrational ones are rounded to `bits`."""
    entries = np.asarray(values, dtype=object)
    if is_rational(entries.flat):
        return RATIONALS.array(entries)
    with Balls(bits) as balls:
        return to_rationals(balls.array(entries))


def rational_moments(measure: Measure, degree: int, bits: int) -> Array:
    """The graded moments up to `degree` as rationals; irrational ones are rounded to `bits`."""
    exponents = graded_exponents(measure.dim, degree)
    if has_rational_moments(measure, (degree + 1) // 2):
        return measure.moments(exponents, RATIONALS)
    return with_enough_bits(lambda balls: to_rationals(measure.moments(exponents, balls)), bits)


def congruent(basis: Array, matrix: Array, arithmetic: Any = RATIONALS) -> Array:
    """basisᵀ · matrix · basis."""
    return np.asarray(arithmetic.matmul(basis.T, arithmetic.matmul(matrix, basis)))


def orthonormalizer(gram: Array) -> Array:
    """Short rational columns C with Cᵀ·gram·C near the identity, for a definite matrix."""

    def attempt(balls: Balls) -> Array:
        columns = balls.midpoint(orthogonalize(balls.array(gram), balls)[0])
        return to_rationals(columns)

    return with_enough_bits(attempt, 64)


def diagonalize(matrix: Array, most_negative: int) -> tuple[Array, Array] | None:
    """Invertible C and d with Cᵀ·matrix·C = diag(d), for a symmetric rational matrix.

    None as soon as more than `most_negative` entries of d are known to be negative.
    """
    rest, columns = matrix.copy(), RATIONALS.eye(len(matrix))
    for k in range(len(matrix)):
        linked = k + 1 + np.flatnonzero(rest[k, k + 1 :] != 0)
        if rest[k, k] == 0 and len(linked):
            other = linked[0]
            step = 1 if 2 * rest[k, other] + rest[other, other] != 0 else -1
            columns[:, k] += step * columns[:, other]
            rest[:, k] += step * rest[:, other]
            rest[k] += step * rest[other]
            linked = k + 1 + np.flatnonzero(rest[k, k + 1 :] != 0)
        most_negative -= int(rest[k, k] < 0)
        if most_negative < 0:
            return None
        if len(linked):
            factors = rest[k, linked] / rest[k, k]
            rest[np.ix_(linked, linked)] -= np.outer(factors, rest[k, linked])
            columns[:, linked] -= np.outer(columns[:, k], factors)
            rest[k, linked] = rest[linked, k] = RATIONALS.number(0)
    return columns, np.diag(rest).copy()


def standard_rows(kernel: CDKernel) -> Array:
    """The places of monomials that are a basis on the support."""
    measure, degree = kernel.measure, kernel.degree
    count = len(graded_exponents(measure.dim, degree))
    if kernel.rank == count:
        return np.arange(count)
    return positions(MomentRoute(measure, degree, None, kernel.precision == "exact").standard)


def null_columns(gram: Array, standard: Array, field: ExactArithmetic) -> Array:
    """What vanishes on the support: each other monomial less its projection on the standard."""
    others = np.setdiff1d(np.arange(len(gram)), standard)
    columns = field.eye(len(gram))[:, others]
    if len(others):
        inner = gram[np.ix_(standard, standard)]
        columns[standard] = -field.solve(inner, gram[np.ix_(standard, others)])
    return columns


def hankel(moments: Array, dim: int, degree: int) -> Array:
    """The moment matrix of graded `moments`."""
    exponents = graded_exponents(dim, degree)
    return np.asarray(moments[positions_of_sums(exponents, exponents)])


def independent_rows(matrix: Array, field: ExactArithmetic = RATIONALS) -> list[int]:
    """Rows that are a basis of all rows."""
    if field is RATIONALS and len(pivots := modular_pivots(matrix.T)) == min(matrix.shape):
        return pivots
    return field.echelon(matrix.T)[0]


def power_of_two(size: Any, root: int = 1) -> Any:
    """A power of two near that `root` of a positive rational; one for zero."""
    return RATIONALS.number(2) ** ((size.p.bit_length() - size.q.bit_length()) // root * bool(size))


def largest(values: Array) -> Any:
    """The largest absolute value, as a rational, roughly."""
    with Balls(64) as balls:
        return RATIONALS.number(midpoint_fraction(magnitude(balls.array(values))))


def delivered(values: Any, precision: Precision, normwise: bool = False) -> Array:
    """Exact numbers in the type of `precision`."""
    entries = np.asarray(values, dtype=object)
    return deliver(precision, lambda a: a.array(entries), lambda: entries.flat, normwise)


def expression(coefficients: Array, measure: Measure, degree: int, precision: Precision) -> Any:
    """Exact graded coefficients as a SymPy polynomial of `precision`."""
    values = delivered(coefficients, precision, normwise=True)
    exponents = graded_exponents(measure.dim, degree)
    return to_expression(exponents, values, measure.variables, precision)


def outward(value: Number, precision: Precision, up: bool) -> Any:
    """A rational bound in the type of `precision`, rounded so that it stays a bound."""
    if precision == "exact":
        return delivered([value], precision)[0]
    from mpmath import libmp, mp

    exact = RATIONALS.number(value)
    bits = 53 if precision == "float" else bits_for(precision)
    bound = mp.make_mpf(libmp.from_rational(int(exact.p), int(exact.q), bits, "c" if up else "f"))
    return float(bound) if precision == "float" else bound


def infinity(precision: Precision) -> Any:
    """+∞ in the type of `precision`."""
    if precision == "float":
        return float("inf")
    import mpmath
    import sympy

    return sympy.oo if precision == "exact" else mpmath.inf
