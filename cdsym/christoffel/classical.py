"""The classical orthogonal bases, by three-term recurrences in any arithmetic.

On a ball, a sphere or a simplex the basis is a product over the coordinates of Jacobi
polynomials h^k P_k(u/h), whose weight depends on the degree m of the later factors. The
recurrences are homogeneous in (u, h), so no root or quotient of a coordinate is taken.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Scalar
from cdsym.measures import Jacobi, Measure, Normal, Product, Pushforward, Simplex, Sphere
from cdsym.measures.round import Radial
from cdsym.polynomials import monomial_count
from cdsym.polynomials.stepping import solve_recurrence, three_term

# From here on, a tree of transfer matrices costs less than the bits that single steps lose.
LONG_RECURRENCE = 1_000


class Basis(NamedTuple):
    """Orthogonal polynomials (rows) at points (columns), in order of degree."""

    values: Array
    squared_norms: Array
    degrees: Array


def sphere_factors(measure: Measure) -> int | None:
    """How many factors of a classical measure are spheres; None for any other measure."""
    if isinstance(measure, Jacobi | Normal | Radial | Simplex):
        return int(isinstance(measure, Sphere))
    affine = isinstance(measure, Pushforward) and measure.is_invertible_affine
    if not (affine or isinstance(measure, Product)):
        return None
    counts = [sphere_factors(part) for part in measure.components]
    return None if None in counts else sum(filter(None, counts))


def hilbert_of_quadrics(dim: int, count: int, degree: int) -> int:
    """The rank at `degree` on a complete intersection of `count` quadrics, such as spheres."""
    terms = (math.comb(count, j) * monomial_count(dim, degree - 2 * j) for j in range(count + 1))
    return sum((-1) ** j * term for j, term in enumerate(terms))


def jacobi_coefficients(
    alpha: Array, beta: Array, count: int, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """b_k and c_{k+1}, k < count, in p_{k+1} = (t − b_k) p_k − c_k p_{k−1} on [−1, 1].

    `alpha` and `beta` are rows of parameters; the results have a column for each.
    """
    total = alpha + beta
    k = arithmetic.array(range(1, max(count, 1)))[:, None]
    t = total + 2 * k
    shifts = np.vstack([(beta - alpha) / (total + 2), (beta - alpha) * total / (t * (t + 2))])
    first = 4 * (alpha + 1) * (beta + 1) / ((total + 2) * (total + 2) * (total + 3))
    top = 4 * (k + 1) * (k + 1 + alpha) * (k + 1 + beta) * (k + 1 + total)
    return shifts, np.vstack([first, top / ((t + 2) * (t + 2) * (t + 3) * (t + 1))])


def _gegenbauer_coefficients(power: Array, count: int, arithmetic: Arithmetic) -> Array:
    """c_{k+1} for the weight (1 − t²)^power, also at power = −1: the two points ±1."""
    k = arithmetic.array(range(2, count + 1))[:, None]
    t = 2 * (power + k)
    return np.vstack([1 / (2 * power + 3), k * (k + 2 * power) / ((t + 1) * (t - 1))])


class _Family(NamedTuple):
    """Recurrences for tail degrees m = 0, 1, … (columns), with the mass of each weight."""

    shifts: Array | None
    products: Array
    masses: Array
    is_on_line: bool = False


def _run(
    family: _Family, u: Array, h: Any, h2: Any, degree: int, steps: int, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """values[k, m] = h^k P_k(u/h) for the m-th weight, and its squared norm, for k + m ≤ degree."""
    width = len(family.masses)
    values = np.empty((steps + 1, width, len(u)), dtype=u.dtype)
    start = arithmetic.normalizers(family.masses)
    values[0] = (1 / start)[:, None]
    # Rounding errors of neighbouring coefficients may share a sign, so they also move together.
    products = family.products[:steps] * arithmetic.array(np.ones(1, dtype=int))
    roots = arithmetic.normalizers(products)
    inverses, backs = 1 / roots, products / roots
    norms = np.cumprod(np.vstack([family.masses / (start * start), backs * inverses]), axis=0)
    if family.is_on_line and isinstance(arithmetic, Balls) and steps > LONG_RECURRENCE:
        shifts = arithmetic.zeros(steps) if family.shifts is None else family.shifts[:steps, 0]
        behind = np.hstack([arithmetic.zeros(1), backs[:-1, 0]])
        for column, point in zip(values[:, 0].T, u, strict=True):
            steps_at = np.array([point - shifts, behind]) * inverses[:, 0]
            column[:] = solve_recurrence(three_term, steps_at, [column[0], 0], arithmetic)[0]
        return values, norms
    for k in range(steps):
        live = slice(0, min(width, degree - k))
        factor = u if family.shifts is None else u - family.shifts[k, live, None] * h
        following = values[k, live] * factor
        if k:
            following -= values[k - 1, live] * (backs[k - 1, live, None] * h2)
        values[k + 1, live] = following * inverses[k, live, None]
    return values, norms


def _pairs(head_degrees: Array, tail_degrees: Array, degree: int) -> tuple[Array, Array]:
    """The (head, tail) index pairs of total degree at most `degree`, in graded order."""
    counts = np.searchsorted(tail_degrees, degree - head_degrees, side="right")
    heads = np.repeat(np.arange(len(head_degrees)), counts)
    tails = np.arange(len(heads)) - np.repeat(np.cumsum(counts) - counts, counts)
    order = np.lexsort((tail_degrees[tails], head_degrees[heads] + tail_degrees[tails]))
    return heads[order], tails[order]


def _nested(table: tuple[Array, Array], tail: Basis | None, degree: int) -> Basis:
    values, norms = table
    if tail is None:
        return Basis(values[:, 0], norms[:, 0], np.arange(len(values)))
    k, rest = _pairs(np.arange(len(values)), tail.degrees, degree)
    m = tail.degrees[rest]
    return Basis(values[k, m] * tail.values[rest], norms[k, m] * tail.squared_norms[rest], k + m)


def _tail_degrees(tail: Basis | None, arithmetic: Arithmetic) -> Array:
    return arithmetic.array(range(1 if tail is None else tail.degrees[-1] + 1))


def _masses(ratios: Array, arithmetic: Arithmetic) -> Array:
    return np.cumprod(np.hstack([arithmetic.ones(1), ratios[:-1]]))


def _radial(measure: Radial, coordinates: Array, degree: int, arithmetic: Arithmetic) -> Basis:
    exponent, radius, *center = arithmetic.array(np.array(measure.parameters, dtype=object))
    u = (coordinates - np.array(center)[:, None]) / radius
    left = np.vstack([arithmetic.ones(1, u.shape[1]), 1 - np.cumsum(u[:-1] * u[:-1], axis=0)])
    half = arithmetic.number(Fraction(1, 2))
    tail = None
    for axis in reversed(range(measure.dim)):
        powers = _tail_degrees(tail, arithmetic) + (exponent + half * (measure.dim - 1 - axis))
        steps = min(degree, 1) if tail is None and isinstance(measure, Sphere) else degree
        masses = _masses((powers + 1) / (powers + 3 * half), arithmetic)
        family = _Family(None, _gegenbauer_coefficients(powers, steps, arithmetic), masses)
        table = _run(family, u[axis], None, left[axis], degree, steps, arithmetic)
        tail = _nested(table, tail, degree)
    assert tail is not None
    return tail


def _simplex(measure: Simplex, coordinates: Array, degree: int, arithmetic: Arithmetic) -> Basis:
    powers = arithmetic.array(np.array(measure.exponents, dtype=object))
    ones = arithmetic.ones(1, coordinates.shape[1])
    left = np.vstack([ones, 1 - np.cumsum(coordinates[:-1], axis=0)])
    tail = None
    for axis in reversed(range(measure.dim)):
        alpha = 2 * _tail_degrees(tail, arithmetic) + ((powers[axis + 1 :] + 1).sum() - 1)
        beta = 0 * alpha + powers[axis]
        ratios = (alpha + 1) * (alpha + 2) / ((alpha + beta + 2) * (alpha + beta + 3))
        coefficients = jacobi_coefficients(alpha, beta, degree, arithmetic)
        family = _Family(*coefficients, _masses(ratios, arithmetic))
        h = left[axis]
        table = _run(family, 2 * coordinates[axis] - h, h, h * h, degree, degree, arithmetic)
        tail = _nested(table, tail, degree)
    assert tail is not None
    return tail


def _line(measure: Jacobi | Normal, x: Array, degree: int, arithmetic: Arithmetic) -> Basis:
    parameters: list[Scalar] = [*arithmetic.array(np.array(measure.parameters, dtype=object))]
    if isinstance(measure, Normal):
        u = (x - parameters[0]) / parameters[1]
        products = arithmetic.array(range(1, degree + 2))[:, None]
        family = _Family(None, products, arithmetic.ones(1), True)
    else:
        alpha, beta, a, b = parameters
        u = ((x - a) + (x - b)) / (b - a)
        coefficients = jacobi_coefficients(np.array([alpha]), np.array([beta]), degree, arithmetic)
        family = _Family(*coefficients, arithmetic.ones(1), True)
    return _nested(_run(family, u, 1, 1, degree, degree, arithmetic), None, degree)


def classical_basis(
    measure: Measure, coordinates: Array, degree: int, arithmetic: Arithmetic
) -> Basis:
    """An orthogonal basis of a classical measure at points; orthonormal unless it is exact."""
    if isinstance(measure, Jacobi | Normal):
        return _line(measure, coordinates[0], degree, arithmetic)
    if isinstance(measure, Radial):
        return _radial(measure, coordinates, degree, arithmetic)
    if isinstance(measure, Simplex):
        return _simplex(measure, coordinates, degree, arithmetic)
    if isinstance(measure, Pushforward):
        matrix, shift = measure.affine_parts(arithmetic)
        preimages = arithmetic.solve(matrix, coordinates - shift[:, None])
        return classical_basis(measure.source, preimages, degree, arithmetic)
    assert isinstance(measure, Product)
    *heads, tail = (
        classical_basis(*part, degree, arithmetic) for part in measure.split(coordinates)
    )
    for head in reversed(heads):
        i, j = _pairs(head.degrees, tail.degrees, degree)
        tail = Basis(
            head.values[i] * tail.values[j],
            head.squared_norms[i] * tail.squared_norms[j],
            head.degrees[i] + tail.degrees[j],
        )
    return tail
