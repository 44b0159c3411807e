"""A function, jumps and all, from the moments of its graph."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from cdsym.arithmetic import (
    Array,
    Balls,
    Floats,
    NeedsMoreBits,
    Precision,
    choose_precision,
    each,
    exact_value,
    rounded,
    with_enough_bits,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.precision import bits_for
from cdsym.christoffel import CDKernel
from cdsym.clouds.inputs import as_float
from cdsym.clouds.results import one_or_all
from cdsym.errors import InputError, NotPositiveError, UndecidedError
from cdsym.limits import whole_number
from cdsym.measures import Box, Empirical, Measure, Mixture, Points, as_measure, as_points
from cdsym.measures.base import require_above
from cdsym.polynomials import graded_exponents, monomial_count, monomial_values
from cdsym.progress import track
from cdsym.records import Evidence, Record

MAX_GRAPH_DEGREE = 30

# The default β is the first of these that outweighs the rounding of the moments.
_REGULARIZATIONS = [Fraction(1, 10**power) for power in (8, 6, 4, 2)]
_NEWTON_STEPS = 400
# Noise may carry a graph this far past its bounds, relative to half their width.
_OVERHANG = 0.1


def _chebyshev_forms(ends: Array, degree: int, balls: Balls) -> Array:
    """Column k writes y^k in the Chebyshev polynomials of the interval `ends`."""
    (low, high), forms = ends, balls.zeros(degree + 2, degree + 1)
    forms[0, 0] = balls.number(1)
    for k in range(degree):
        column, quarter = forms[:, k], (high - low) / 4
        forms[:, k + 1] = column * ((low + high) / 2)
        forms[1:, k + 1] += column[:-1] * quarter
        forms[:-1, k + 1] += column[1:] * quarter
        forms[1, k + 1] += column[0] * quarter
    return forms[:-1]


def _polished(slope: Any, start: Any, tolerance: Any, balls: Balls) -> Any:
    """The zero of `slope` that Newton's method finds from `start`; None if it finds none."""
    curvature, y = slope.derivative(), start
    for _ in range(_NEWTON_STEPS):
        value = slope(y)
        if value.contains(0):
            return y
        step = value.mid() / curvature(y).mid()
        y = (y - step).mid()
        if not step.is_finite() or abs(step) < tolerance:
            return y if step.is_finite() else None
    return None


def _least_minimizer(
    coefficients: Array, series: Array, ends: Array, tolerance: Any, balls: Balls
) -> Any:
    """Where a polynomial, given also as a Chebyshev `series` in floats, is least between `ends`."""
    import flint

    polynomial, (low, high) = flint.arb_poly(coefficients.tolist()), ends
    slope = polynomial.derivative()
    roots = chebyshev.chebroots(chebyshev.chebtrim(chebyshev.chebder(series), 1e-18))
    # Rounding turns close real zeros into complex ones, so those near the axis are tried too.
    roots = roots.real[(np.abs(roots.imag) < 0.02) & (np.abs(roots.real) < 1.01)]
    starts = [(low + (high - low) * (1 + root) / 2).mid() for root in np.unique(roots).tolist()]
    zeros = [_polished(slope, start, tolerance, balls) for start in starts]
    places = sorted([low, *(y for y in zeros if y is not None and low < y < high), high], key=float)
    values = [polynomial(y) for y in places]
    if any(value.rel_accuracy_bits() < balls.bits // 2 for value in values):
        raise NeedsMoreBits
    least = min(value.mid() for value in values) * (1 + balls.number(2) ** (8 - balls.bits // 2))
    return next(y for y, value in zip(places, values, strict=True) if value.mid() <= least)


@dataclass(frozen=True, repr=False, eq=False)
class RecoveredFunction(Record):
    """f_n(x): the least y within the last of `bounds` at which p_n(x, y) is least. Call it.

    p_n belongs to the graph's measure plus `regularization` times the uniform one on `bounds`.
    """

    degree: int
    regularization: float
    bounds: list[tuple[Any, Any]]
    evidence: Evidence
    _kernel: CDKernel

    @property
    def kernel(self) -> CDKernel:
        """The kernel behind p_n."""
        return self._kernel

    def _minimizers(self, at: Points, precision: Precision, balls: Balls) -> Array:
        order, ends = 2 * self.degree, balls.array(self.bounds[-1])
        exponents = graded_exponents(at.dim + 1, order)
        table = balls.zeros(len(exponents), order + 1)
        table[np.arange(len(table)), exponents[:, -1]] = self._kernel.route().diagonal(balls)
        monomials = monomial_values(at.coordinates(balls), exponents[:, :-1], balls)
        in_y = balls.matmul(monomials.T, table)
        series = balls.matmul(in_y, _chebyshev_forms(ends, order, balls).T)
        series = np.array([row / magnitude(row) for row in series]).astype(float)
        if not np.isfinite(series).all():
            raise NeedsMoreBits
        tolerance = (ends[1] - ends[0]) * balls.number(2) ** -(bits_for(precision) + 8)
        rows = track(zip(in_y, series, strict=True), "minima", len(at))
        found = np.array([_least_minimizer(*row, ends, tolerance, balls) for row in rows])
        return balls.widened(found, tolerance)

    def __call__(self, x: Any, precision: object = None) -> Any:
        """The values at x; their error is relative to the range of y."""
        at, single = as_points(x, len(self.bounds) - 1)
        chosen = choose_precision(precision, exact_by_default=False)
        if chosen == "exact":
            raise InputError("a minimiser is found by iteration; ask for digits, or for 'float'")
        low, high = Floats().array(np.array(self.bounds[:-1], dtype=object)).T
        slack = 1e-12 * (high - low)
        if (at.bounds[0] < low - slack).any() or (at.bounds[1] > high + slack).any():
            raise InputError("a point lies outside the bounds, where the moments say nothing")
        bits = 2 * bits_for(chosen) + 16 * self.degree + 64
        values = with_enough_bits(lambda balls: self._minimizers(at, chosen, balls), bits)
        return one_or_all(rounded(values, chosen), single)


def _regularized(measure: Measure, box: Box, degree: int, beta: Any) -> CDKernel | None:
    """The kernel of μ + β·box, unless the rounding of μ drowns β."""
    try:
        kernel = CDKernel(Mixture([(1, measure), (beta, box)], normalize=False), degree)
        return kernel if kernel.rank == monomial_count(box.dim, degree) else None
    except (NotPositiveError, UndecidedError):
        return None


def _require_within(measure: Measure, box: Box) -> None:
    """Refuse points outside the box, and a measure with ∫(x − low)(high − x) dμ < 0."""
    low, high = Floats().array(np.array(box.bounds, dtype=object)).T
    center, radius = low / 2 + high / 2, high / 2 - low / 2
    if isinstance(measure, Empirical):
        reach = np.abs(measure.on_support().cloud.bounds - center).max(axis=0)
    else:
        axes = np.eye(box.dim, dtype=int)
        mass, first, second = (
            np.array([measure.moment(tuple(e), "float") for e in (k * axes).tolist()])
            for k in range(3)
        )
        squares = (second - 2 * center * first) / mass + center**2
        reach = np.sqrt(np.maximum(squares - 1e-7 * second / mass, 0))
    for axis in np.flatnonzero(reach > (1 + _OVERHANG) * radius):
        raise InputError(
            f"the graph reaches beyond the bounds ({low[axis]:g}, {high[axis]:g}) of coordinate "
            f"{axis + 1}; give bounds that hold it, those of y last"
        )


def recover_function(
    graph: Any, degree: int, bounds: Any, regularization: Any = None
) -> RecoveredFunction:
    """The function whose graph {(x, f(x))} carries the measure `graph`, with no Gibbs oscillation.

    `graph` is `cd.Moments` up to degree 2n, any measure, or points (x, f(x)). `bounds` holds
    (low, high) for each coordinate, y last. The method adds β = `regularization` times the uniform
    measure on that box: by default 1e-8, or more if the moments are too inexact for it.

    >>> import cdsym as cd
    >>> steps = [(1, cd.Product(cd.Interval(a, a + 1), cd.Empirical([2 * a + 1]))) for a in (-1, 0)]
    >>> sign = recover_function(cd.Mixture(steps), 4, [(-1, 1), ("-1.5", "1.5")])
    >>> sign([-0.9, -0.01, 0.01, 0.5]).round(5)
    array([-1., -1.,  1.,  1.])
    """
    measure, degree = as_measure(graph), whole_number(degree, "the degree", 1, MAX_GRAPH_DEGREE)
    box = Box([each(exact_value, side) for side in np.array(Box(bounds).bounds, dtype=object)])
    if measure.dim < 2 or box.dim != measure.dim:
        raise InputError(
            f"a graph needs coordinates (x, …, y) and one pair of bounds for each; "
            f"got {measure.dim} coordinate(s) and {box.dim} pair(s)"
        )
    _require_within(measure, box)
    choices = _REGULARIZATIONS
    if regularization is not None:
        choices = [exact_value(require_above(regularization, 0, "the regularization"))]
    for beta in choices:
        if kernel := _regularized(measure, box, degree, beta):
            return RecoveredFunction(degree, as_float(beta, "β"), box.bounds, "estimated", kernel)
    raise InputError(
        f"at degree {degree} the moments are not positive definite even with β = {float(beta):g}; "
        "lower the degree, give more digits or raise regularization="
    )
