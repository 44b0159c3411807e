"""The three-term recurrence of a measure on the line, in any arithmetic.

Monic polynomials obey π_{k+1} = (x − b_k) π_k − c_k π_{k−1}, and c_0 is the mass, so that
∫π_k² dμ = c_0 c_1 ⋯ c_k.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    ExactArithmetic,
    Floats,
    NeedsMoreBits,
    Precision,
    Scalar,
)
from cdsym.asymptotics.halving import recurrence_by_halves
from cdsym.asymptotics.lanczos import lanczos
from cdsym.asymptotics.quadrature import converged
from cdsym.asymptotics.sizes import MAX_EXACT_DEGREE, MAX_RECURRENCE_DEGREE, MAX_WEIGHT_DEGREE
from cdsym.asymptotics.weights import Laguerre, discretizer
from cdsym.christoffel.classical import jacobi_coefficients
from cdsym.christoffel.orthogonalization import NOT_POSITIVE
from cdsym.errors import InputError, NotPositiveError
from cdsym.limits import check_size
from cdsym.measures import Ball, Empirical, Jacobi, Measure, Mixture, Normal, Parametric, Weighted
from cdsym.polynomials.stepping import STEPPING_BITS, moved_rows, solve_recurrence, three_term
from cdsym.progress import track

ClassicalLine = Jacobi | Normal | Laguerre
_MOST_SYMBOLIC_INTEGRALS = 60
# Below these degrees balls are fast enough, and spare the import of SciPy.
_FEWEST_STEPS_IN_FLOATS = 5_000
_FEWEST_LANCZOS_STEPS = 150
_FEWEST_HALVED_STEPS = 100


class Coefficients(NamedTuple):
    """b_0 … b_{n−1} and c_0 … c_n, or c_0 … c_{n−1} where the last is not needed."""

    shifts: Array
    products: Array


def check_line_degree(measure: Measure, degree: int) -> None:
    """Refuse a degree past the limit for `measure`."""
    closed = isinstance(measure, ClassicalLine)
    limit = MAX_RECURRENCE_DEGREE if closed else MAX_WEIGHT_DEGREE
    check_size(degree, limit, "the degree of this recurrence")


def check_exact_degree(degree: int, precision: Precision) -> None:
    """Refuse a degree whose exact values are too long."""
    if precision == "exact":
        advice = "ask for digits, or for floats"
        check_size(degree, MAX_EXACT_DEGREE, "the degree of an exact result", advice)


def leaves(measure: Measure) -> Iterator[Measure]:
    """The measures that are left when mixtures and polynomial weights are taken apart."""
    if not isinstance(measure, Mixture | Weighted):
        yield measure
        return
    for part in measure.components:
        yield from leaves(part)


def prefers_floats(measure: Measure, degree: int) -> bool:
    """Whether `measure` has a recurrence in float64, and it is long enough to pay."""
    if isinstance(measure, ClassicalLine | Ball):
        return degree > _FEWEST_STEPS_IN_FLOATS
    return degree > _FEWEST_LANCZOS_STEPS and _has_known_parts(measure)


def _has_known_parts(measure: Measure) -> bool:
    known = (isinstance(part, ClassicalLine) or type(part) is Empirical for part in leaves(measure))
    return measure.dim == 1 and all(known)


def _prefers_halving(measure: Measure, degree: int) -> bool:
    return degree > _FEWEST_HALVED_STEPS and _has_known_parts(measure)


def uses_quadrature(measure: Measure, degree: int) -> bool:
    """Whether results in digits rest on quadrature, whose error is only estimated."""
    integrated = any(isinstance(part, Parametric) for part in measure.parts())
    return not measure.is_elementary or (integrated and degree > _MOST_SYMBOLIC_INTEGRALS // 2)


def spare_bits(measure: Measure, degree: int) -> int:
    """A guess at the bits that the recurrence of `measure` loses."""
    if isinstance(measure, ClassicalLine):
        return STEPPING_BITS
    per_degree = 9 if _prefers_halving(measure, degree) else 6
    return 40 if uses_quadrature(measure, degree) else STEPPING_BITS + per_degree * degree


def line_coefficients(measure: Measure, order: int, arithmetic: Arithmetic) -> Coefficients:
    """The coefficients that the moments up to `order` determine: c_k needs 2k, and b_k 2k + 1."""
    if isinstance(measure, ClassicalLine):
        shifts, products = _classical(measure, order // 2 + 1, arithmetic)
        products = np.hstack([arithmetic.ones(1), products])
    elif isinstance(arithmetic, Floats):
        shifts, products = lanczos(measure, order // 2 + 1, arithmetic, _classical)
    elif (found := _by_quadrature(measure, order, arithmetic)) is not None:
        shifts, products = found
    elif isinstance(arithmetic, Balls) and _prefers_halving(measure, order // 2):
        shifts, products = _by_halves(measure, order // 2 + 1, arithmetic)
    else:
        moments = measure.moments(np.arange(order + 1)[:, None], arithmetic)
        shifts, products = _from_moments(moments, arithmetic)
    return Coefficients(shifts[: (order + 1) // 2], products[: order // 2 + 1])


def _classical(measure: Measure, count: int, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """b_k and c_{k+1} for k < count."""
    parameters = arithmetic.array(np.array(measure.parameters, dtype=object))
    if isinstance(measure, Jacobi):
        a, b = parameters[2:]
        shifts, products = jacobi_coefficients(parameters[:1], parameters[1:2], count, arithmetic)
        half = (b - a) / 2
        return shifts[:, 0] * half + (a + b) / 2, products[:, 0] * (half * half)
    k = arithmetic.array(range(1, count + 1))
    first, scale = parameters
    if isinstance(measure, Normal):
        return np.full(count, first), k * (scale * scale)
    return (2 * k + (first - 1)) * scale, k * (k + first) * (scale * scale)


def require_positive(norm: Scalar, degree: int, arithmetic: Arithmetic) -> None:
    """Check the squared norm of the monic polynomial of `degree`."""
    if isinstance(arithmetic, ExactArithmetic):
        value = arithmetic.to_sympy(np.array([norm]))[0]
        if arithmetic.is_zero(np.array([norm]))[0]:
            raise InputError(f"the measure has only {degree} atoms; the degree must be below that")
        negative = value.is_negative
    else:
        negative = norm < 0
        if not (negative or norm > 0):
            raise NeedsMoreBits
    if negative:
        raise NotPositiveError(NOT_POSITIVE)


def _from_moments(moments: Array, arithmetic: Arithmetic) -> Coefficients:
    """Chebyshev's algorithm: row[j] = ∫ π_k x^(k+j) dμ."""
    row, earlier = moments, arithmetic.zeros(len(moments) + 2)
    shifts, products = [], []
    norm, drift = arithmetic.number(1), arithmetic.number(0)
    for k in track(range((len(moments) + 1) // 2), "recurrence from moments"):
        require_positive(row[0], k, arithmetic)
        products.append(row[0] / norm)
        if len(row) > 1:
            shifts.append(row[1] / row[0] - drift)
            norm, drift = row[0], row[1] / row[0]
            row, earlier = row[2:] - row[1:-1] * shifts[-1] - earlier[2:-2] * products[-1], row
    return Coefficients(np.array(shifts, dtype=object), np.array(products, dtype=object))


def _by_halves(measure: Measure, count: int, balls: Balls) -> tuple[Array, Array]:
    moments = measure.moments(np.arange(2 * count)[:, None], balls)
    with suppress(NotPositiveError):
        return recurrence_by_halves(moments, balls)
    if measure.certainly_positive:
        raise NeedsMoreBits
    return _from_moments(moments, balls)


def _by_quadrature(measure: Measure, order: int, balls: Arithmetic) -> Coefficients | None:
    """Stieltjes's procedure on ever finer discretisations; it avoids the moments' conditioning."""
    count = order // 2 + 1
    if not (isinstance(balls, Balls) and uses_quadrature(measure, (order + 1) // 2)):
        return None
    if (rule := discretizer(measure, 2 * count, balls)) is None:
        return None

    def stieltjes(level: int) -> tuple[Array, Array]:
        nodes, masses = map(balls.midpoint, rule(level))
        previous, current = balls.zeros(len(nodes)), balls.ones(len(nodes))
        norm, table = balls.number(1), []
        for _ in track(range(count), "recurrence by quadrature"):
            squares = masses * current * current
            total = squares.sum().mid()
            shift, product = (squares.dot(nodes) / total).mid(), (total / norm).mid()
            following = balls.midpoint((nodes - shift) * current - previous * product)
            previous, current, norm = current, following, total
            table.append([shift, product])
        shifts, products = np.array(table).T
        spread = abs(nodes - shifts[0]).dot(masses) / products[0]
        return np.hstack([shifts, products]), np.hstack([abs(shifts) + spread, abs(products)])

    values = converged(stieltjes, balls, max(4, (count + balls.bits // 6).bit_length() - 1))
    for k, product in enumerate(values[count:]):
        require_positive(product, k, balls)
    return Coefficients(values[:count], values[count:])


def _three_term_in_floats(columns: Array, first: float, floats: Floats) -> Array:
    """The same recurrence as a banded triangular system, which LAPACK solves."""
    from scipy.linalg.blas import dtbsv

    slopes, links = moved_rows(columns, floats)
    band, right = np.zeros((3, len(slopes) + 1), order="F"), np.zeros(len(slopes) + 1)
    band[1, :-1], band[2, :-2], right[0] = -slopes, links[1:], first
    return np.asarray(dtbsv(2, band, right, lower=1, diag=1))


def polynomial_values(
    coefficients: Coefficients, x: Scalar, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """L and R with K_n(x, y) = Σ_{k ≤ n} L_k(x) R_k(y); both orthonormal unless it is exact."""
    shifts, products = coefficients
    roots = arithmetic.normalizers(products)
    exact = isinstance(arithmetic, ExactArithmetic)
    columns = np.array([x - shifts[: len(roots) - 1], (products if exact else roots)[:-1]])
    if isinstance(arithmetic, Floats):
        values = _three_term_in_floats(columns / roots[1:], 1 / roots[0], arithmetic)
    else:
        start = [1 / roots[0], arithmetic.number(0)]
        values = solve_recurrence(three_term, columns / roots[1:], start, arithmetic)[0]
    return values, values / np.cumprod(products) if exact else values
