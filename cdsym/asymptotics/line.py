"""Recurrence coefficients and the Christoffel–Darboux formula on the real line."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Precision,
    Scalar,
    choose_precision,
    deliver,
    exact_value,
    refine,
    rounded,
)
from cdsym.arithmetic.floats import checked_columns
from cdsym.arithmetic.precision import as_vector
from cdsym.arithmetic.roots import exact_root
from cdsym.asymptotics.closed_forms import has_infinite_support, simplified
from cdsym.asymptotics.coefficients import (
    ClassicalLine,
    Coefficients,
    check_exact_degree,
    check_line_degree,
    line_coefficients,
    polynomial_values,
    prefers_floats,
    spare_bits,
    uses_quadrature,
)
from cdsym.asymptotics.large_degree import ISOLATED_FROM, TooCostly, isolated_diagonal
from cdsym.asymptotics.sizes import MAX_RECURRENCE_DEGREE
from cdsym.christoffel import CDKernel
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Measure, as_measure
from cdsym.measures.base import precision_for
from cdsym.measures.points import one_point
from cdsym.polynomials.stepping import solve_recurrence
from cdsym.progress import track
from cdsym.records import Evidence, Record


def line_measure(mu: Any, degree: int, precision: object) -> Measure:
    """A user's measure, checked to lie on the line and to have more than `degree` points."""
    measure = as_measure(mu)
    if measure.dim != 1:
        raise InputError(f"wrong dimension: this needs a measure on a line, not in R^{measure.dim}")
    check_line_degree(simplified(measure), degree)
    if not has_infinite_support(measure):
        rank = CDKernel(measure, degree, precision).rank
        if rank <= degree:
            raise InputError(
                f"the measure has only {rank} atoms, within the precision of its data, so its "
                f"orthogonal polynomials end at degree {rank - 1}"
            )
    return simplified(measure)


def evidence_for(measure: Measure, degree: int, precision: Precision) -> Evidence:
    """How firmly the recurrence of `measure` is known."""
    if precision == "exact":
        return "exact"
    return "estimated" if uses_quadrature(measure, degree) else "certified"


@dataclass(frozen=True, repr=False, eq=False)
class Recurrence(Record):
    """x P_k = a_{k+1} P_{k+1} + b_k P_k + a_k P_{k−1} for the orthonormal P_k, and P_0 = mass^−½.

    `a` holds a_1 … a_n and `b` holds b_0 … b_{n−1}. The monic polynomials use `a_squared`.
    """

    a: Any
    b: Any
    a_squared: Any
    mass: Any
    precision: Precision
    evidence: Evidence


def recurrence(mu: Any, degree: int, precision: object = None) -> Recurrence:
    """The three-term recurrence up to P_degree, from a closed form, moments or a weight.

    The error of b_k is relative to |b_k| + a_{k+1}.

    >>> import cdsym as cd
    >>> recurrence(cd.Interval(), 3).a_squared
    [1/3, 4/15, 9/35]
    >>> recurrence(cd.Moments([1, 1, 2, 6, 24]), 2).b
    [1, 3]
    """
    n = whole_number(degree, "the degree", 1, MAX_RECURRENCE_DEGREE)
    chosen = choose_precision(precision, as_measure(mu).exact_by_default)
    check_exact_degree(n, chosen)
    measure = line_measure(mu, n, precision)
    evidence = evidence_for(measure, n, chosen)

    def with_scales(balls: Balls) -> tuple[Array, Array]:
        shifts, products = line_coefficients(measure, 2 * n, balls)
        roots = balls.normalizers(products[1:])
        positive = np.hstack([products, roots])
        return np.hstack([shifts, positive]), np.hstack([abs(shifts) + roots, positive])

    if chosen == "exact":
        values = deliver(
            chosen,
            lambda field: np.hstack(line_coefficients(measure, 2 * n, field)),
            lambda: measure.constants(2 * n),
        )
        values = np.hstack([values, [*map(exact_root, track(values[n + 1 :], "roots"))]])
    elif chosen == "float" and (found := _float_recurrence(measure, n)) is not None:
        values, evidence = found, "estimated"
    else:
        values = rounded(refine(with_scales, chosen, spare_bits(measure, n)), chosen)
    b, (mass,), squares, a = map(as_vector, np.split(values, [n, n + 1, 2 * n + 1]))
    return Recurrence(a, b, squares, mass, chosen, evidence)


def _float_recurrence(measure: Measure, n: int) -> Array | None:
    """b_k, c_k and a_k by Lanczos's process, where it pays and reruns confirm it."""
    if isinstance(measure, ClassicalLine) or not prefers_floats(measure, n):
        return None

    def with_scales(floats: Floats) -> Array:
        shifts, products = line_coefficients(measure, 2 * n, floats)
        return np.array(
            [np.hstack([shifts, products]), np.hstack([products[1:] ** 0.5, 0 * products])]
        )

    (values, roots), trusted = checked_columns(with_scales)
    return np.hstack([values, roots[:n]]) if trusted.all() else None


def _step_with_slopes(column: Any, state: Any) -> list[Any]:
    value, before, slope, slope_before = state
    following = column[0] * slope - column[1] * slope_before + value
    return [column[0] * value - column[1] * before, value, following, slope]


def darboux_coefficients(measure: Measure, degree: int, arithmetic: Arithmetic) -> Coefficients:
    """b_n cancels from both formulas, so zero stands for it and for the moment of order 2n + 1."""
    shifts, products = line_coefficients(measure, 2 * degree, arithmetic)
    return Coefficients(np.hstack([shifts, arithmetic.zeros(1)]), products)


def darboux(
    coefficients: Coefficients, x: Scalar, y: Scalar | None, arithmetic: Arithmetic
) -> tuple[Scalar, Scalar, Scalar]:
    """K_n(x, y), p_n(x) and p_n(y), from b_k and c_k for k ≤ n. None stands for y = x."""
    shifts, products = coefficients
    norm, start = products.prod(), [*arithmetic.array([1, 0, 0, 0])]
    columns = (np.array([t - shifts, products]) for t in ([x] if y is None else [x, y]))
    ends = [solve_recurrence(_step_with_slopes, c, start, arithmetic)[:, -1] for c in columns]
    p = [(slope * before - slope_before * top) / norm for top, before, slope, slope_before in ends]
    if y is None:
        return p[0], p[0], p[0]
    return (ends[0][0] * ends[1][1] - ends[0][1] * ends[1][0]) / (norm * (x - y)), p[0], p[1]


def cd_formula(mu: Any, degree: int, x: Any, y: Any = None, precision: object = None) -> Any:
    """K_n(x, y) = a_{n+1} (P_{n+1}(x) P_n(y) − P_n(x) P_{n+1}(y))/(x − y) on the line.

    Where y is x or omitted, it is the confluent form p_n = a_{n+1} (P′_{n+1} P_n − P′_n P_{n+1}).

    >>> import cdsym as cd
    >>> cd_formula(cd.Interval(), 7, "1/3", "-1/2"), cd_formula(cd.Interval(), 2, "1/3")
    (25847/55296, 17/9)
    """
    n = whole_number(degree, "the degree", most=MAX_RECURRENCE_DEGREE)
    points = [one_point(t, "x") for t in (x, x if y is None else y)]
    chosen = precision_for(precision, as_measure(mu), *points)
    check_exact_degree(n, chosen)
    measure = line_measure(mu, n, precision)
    first, second = (exact_value(point.values().tolist()[0][0]) for point in points)

    def values(arithmetic: Arithmetic) -> tuple[Scalar, Scalar, Scalar]:
        coefficients = darboux_coefficients(measure, n, arithmetic)
        other = None if first == second else arithmetic.number(second)
        return darboux(coefficients, arithmetic.number(first), other, arithmetic)

    def with_scale(balls: Balls) -> tuple[Array, Any]:
        if first == second and n > ISOLATED_FROM and isinstance(measure, ClassicalLine):
            with suppress(TooCostly):
                diagonal = isolated_diagonal(measure, balls.number(first), n, balls)
                return np.array([diagonal]), diagonal
        kernel, left, right = values(balls)
        return np.array([kernel]), (left * right).sqrt()

    def basis(floats: Floats) -> Array:
        coefficients = line_coefficients(measure, 2 * n, floats)
        pair = floats.array([first, second])
        return np.column_stack([polynomial_values(coefficients, t, floats)[0] for t in pair])

    if chosen == "float" and first != second and prefers_floats(measure, n):
        table, trusted = checked_columns(basis)
        if trusted.all():
            return table[:, 0] @ table[:, 1]
    if chosen != "exact":
        return rounded(refine(with_scale, chosen, spare_bits(measure, n)), chosen)[0]
    constants = [*measure.constants(2 * n), first, second]
    return deliver(chosen, lambda field: np.array(values(field)[:1]), lambda: constants)[0]
