"""Least-squares polynomials, without the loss of digits that the normal equations bring."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    RATIONALS,
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    as_vector,
    deliver,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.clouds.bases import standard_exponents
from cdsym.clouds.inputs import as_cloud
from cdsym.clouds.results import mapped, one_or_all, with_guard_digits
from cdsym.errors import InputError
from cdsym.measures import Empirical, Points, as_points
from cdsym.measures.atoms import atom_moments
from cdsym.measures.base import precision_for
from cdsym.measures.points import slices
from cdsym.polynomials import graded_exponents, monomial_values, positions, to_expression, translate
from cdsym.progress import track
from cdsym.records import Evidence, Record

# Up to this many entries of the design matrix, every coefficient gets all of its digits.
_SMALL_DESIGN = 20_000
_CHUNK_ENTRIES = 1 << 17


class _Problem:
    """Fit `values` on `cloud`, by projecting on the kernel's basis or by QR in floats."""

    def __init__(self, cloud: Points, values: Points, kernel: CDKernel) -> None:
        self.cloud, self.values, self.kernel = cloud, values, kernel
        self.exponents = graded_exponents(cloud.dim, kernel.degree)
        self._solutions: dict[int, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Problem, (self.cloud, self.values, self.kernel)

    def constants(self) -> list[Number]:
        return [*self.cloud.constants, *self.values.constants]

    def solution(self, arithmetic: Arithmetic) -> Array:
        """The coefficients, then the residual sum of squares, then Σy²."""
        # Each prediction would otherwise cost a pass over all points.
        if arithmetic is RATIONALS:
            return self._rational_solution
        if not isinstance(arithmetic, Balls):
            return self._projection(arithmetic)
        if max(self._solutions, default=0) < arithmetic.bits:
            self._solutions = {arithmetic.bits: self._projection(arithmetic)}
        return self._solutions[max(self._solutions)]

    @cached_property
    def _rational_solution(self) -> Array:
        return self._projection(RATIONALS)

    def _projection(self, arithmetic: Arithmetic) -> Array:
        y, count = self.values.coordinates(arithmetic)[0], len(self.cloud)
        sums = atom_moments(self.cloud.coordinates(arithmetic), y, self.exponents, arithmetic)
        route, total = self.kernel.route(), (y * y).sum()
        if arithmetic is RATIONALS and isinstance(route, MomentRoute):
            # One solve is far cheaper than the huge fractions of an orthogonal basis.
            basis, products = arithmetic.eye(len(sums))[:, self._standard], sums[self._standard]
            gram = route.table.matrix(arithmetic, route.standard)
            shares = arithmetic.solve(gram, products[:, None])[:, 0] / count
        else:
            basis, norms = route.basis(arithmetic)
            products = arithmetic.matmul(sums[None, :], basis)[0]
            shares = products / norms / count
        coefficients = arithmetic.matmul(basis, shares[:, None])[:, 0]
        return np.array([*coefficients, total - (shares * products).sum(), total], dtype=object)

    def results(self, precision: Precision) -> Array:
        """The coefficients, then the residual sum of squares."""
        if precision == "exact":
            return deliver(precision, self.solution, self.constants)[:-1]
        if precision == "float" and self._is_large(self.cloud) and self._in_floats:
            return self._in_floats[0]

        def with_scales(balls: Balls) -> tuple[Array, Array]:
            # What is exactly zero can only be shown to be far below its neighbours.
            *coefficients, residual, total = self.solution(balls)
            values = np.array([*coefficients, residual])
            sizes = np.array([*[magnitude(coefficients)] * len(coefficients), total])
            return values, np.abs(values) + sizes * 2.0**-400

        return rounded(refine(with_scales, precision), precision)

    def _is_large(self, *tables: Points) -> bool:
        return sum(map(len, tables)) * len(self.exponents) > _SMALL_DESIGN

    @cached_property
    def _frame(self) -> tuple[Array, Array]:
        """The center and the radii of a box around the cloud."""
        low, high = self.cloud.bounds
        used = np.isin(np.arange(len(self.exponents)), self._standard)[:, None]
        # On a variety a shift may bring in other monomials than those of the other precisions.
        if translate(1.0 * used, self.exponents, np.ones(len(low)))[~used].any():
            low, high = np.minimum(low, -high), np.maximum(high, -low)
        return low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1)

    @cached_property
    def _standard(self) -> Array:
        """The places of the monomials that are a basis on the cloud."""
        return positions(standard_exponents(self.kernel))

    def _design(self, points: Points, rows: slice, floats: Floats) -> Array:
        center, radius = self._frame
        scaled = points.offsets(center, rows) / radius[:, None]
        return floats.array(monomial_values(scaled, self.exponents[self._standard], Floats()))

    def _chunks(self, points: Points) -> list[slice]:
        size = len(self.exponents)
        return list(slices(len(points), max(4 * size, _CHUNK_ENTRIES // size)))

    def _by_qr(self, floats: Floats) -> Array:
        """As columns: the coefficients, those on the bounding box, and the norm of the residual."""
        size, (center, radius) = len(self._standard), self._frame
        factor: Any = np.zeros((size + 1, size + 1))
        for rows in track(self._chunks(self.cloud), "least squares"):
            block = [self._design(self.cloud, rows, floats), self.values.coordinates(floats, rows)]
            factor = np.linalg.qr(np.hstack([factor.T, np.vstack(block)]).T, mode="r")
        factor, boxed = floats.array(factor), np.zeros((len(self.exponents), 1))
        if not (np.isfinite(factor).all() and np.diag(factor)[:-1].all()):
            return np.full((len(boxed), 3), np.nan)
        boxed[self._standard] = np.linalg.solve(factor[:-1, :-1], factor[:-1, -1:])
        unscaled = floats.array(boxed) / np.prod(radius**self.exponents, axis=1)[:, None]
        residual = np.abs(factor[-1, -1]) * np.eye(len(boxed), 1)
        return np.hstack([translate(unscaled, self.exponents, -center), boxed, residual])

    @cached_property
    def _in_floats(self) -> tuple[Array, Array] | None:
        """`results` and the coefficients on the bounding box, if floats are enough."""
        table, accurate = checked_columns(self._by_qr)
        if not accurate.all():
            return None
        return np.append(table[:, 0], table[0, 2] ** 2), table[self._standard, 1]

    def at(self, points: Points, precision: Precision) -> Array:
        """The fitted polynomial at `points`, accurate in norm."""
        if precision == "float" and self._is_large(self.cloud, points) and self._in_floats:
            boxed, spans = self._in_floats[1], self._chunks(points)
            values, accurate = checked_columns(
                lambda floats: np.hstack(
                    [floats.array(boxed) @ self._design(points, rows, floats) for rows in spans]
                )[:, None]
            )
            if accurate.all():
                return values[:, 0]

        def with_floor(arithmetic: Arithmetic) -> Array:
            solution = self.solution(arithmetic)
            monomials = monomial_values(points.coordinates(arithmetic), self.exponents, arithmetic)
            values = arithmetic.matmul(solution[None, :-2], monomials)[0]
            return np.append(values, arithmetic.normalizers(solution[-1:]) / 2**200)

        return deliver(
            precision, with_floor, lambda: [*self.constants(), *points.constants], normwise=True
        )[:-1]


@dataclass(frozen=True, repr=False, eq=False)
class PolynomialFit(Record):
    """Σ coefficients[i] · x^exponents[i]. Call it to predict.

    If `rank` is below the number of coefficients, the points lie on a variety, and the polynomial
    is one of many that agree there.
    """

    coefficients: Any
    exponents: list[tuple[int, ...]]
    residual_sum_of_squares: Any
    degrees_of_freedom: int
    rank: int
    precision: Precision
    evidence: Evidence
    _problem: _Problem

    @property
    def polynomial(self) -> Any:
        """The fit as a SymPy expression."""
        problem = self._problem
        variables = problem.kernel.variables
        return to_expression(problem.exponents, self.coefficients, variables, self.precision)

    def _request(self, x: Any, precision: object) -> tuple[Points, bool, Precision]:
        at, single = self._problem.cloud.locate(x)
        if precision is None and self.precision != "exact":
            precision = self.precision
        return at, single, precision_for(precision, at)

    def __call__(self, x: Any, precision: object = None) -> Any:
        at, single, chosen = self._request(x, precision)
        if not self._problem.kernel.contains(at).all():
            raise InputError("a point is off the variety of the data, where they determine no fit")
        return one_or_all(self._problem.at(at, chosen), single)

    def variance(self, x: Any, precision: object = None) -> Any:
        """The variance σ² p_n(x)/N of the fit at x, with σ² estimated from the residuals."""
        if not self.degrees_of_freedom:
            raise InputError(
                "the fit interpolates, so no residual shows the noise; use more points"
            )
        at, single, chosen = self._request(x, precision)
        problem, finer = self._problem, with_guard_digits(chosen)
        divisor = len(problem.cloud) * self.degrees_of_freedom
        diagonal, residual = problem.kernel.diagonal(at, finer), problem.results(finer)[-1]
        return one_or_all(mapped(diagonal, lambda p, r: p * r / divisor, residual, chosen), single)


def least_squares(points: Any, values: Any, degree: int, precision: object = None) -> PolynomialFit:
    """The polynomial q of degree ≤ n with the least Σ (q(x_i) − y_i)²: q(x) = Σ y_i K_n(x, x_i)/N.

    >>> fit = least_squares([0, 1, 2, 5], [1, 2, 2, 7], 1)
    >>> fit.polynomial, fit.residual_sum_of_squares, fit(3)
    (17*x/14 + 4/7, 19/14, 59/14)
    """
    cloud, targets = as_cloud(points), as_points(values, 1, "values")[0]
    if len(targets) != len(cloud):
        raise InputError(f"there are {len(cloud)} points but {len(targets)} values")
    chosen = precision_for(precision, cloud, targets)
    kernel = CDKernel(cloud, degree, chosen)
    # The measure keeps copies, so that later changes to the caller's arrays do not reach the fit.
    owned = Empirical(cloud).cloud, Empirical(targets).cloud
    problem = _Problem(*owned, kernel)
    results = problem.results(chosen)
    return PolynomialFit(
        coefficients=as_vector(results[:-1]),
        exponents=[*map(tuple, problem.exponents.tolist())],
        residual_sum_of_squares=results[-1],
        degrees_of_freedom=len(cloud) - kernel.rank,
        rank=kernel.rank,
        precision=chosen,
        evidence=kernel.evidence,
        _problem=problem,
    )
