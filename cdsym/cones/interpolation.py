"""The least ∫q² dμ under linear conditions that may be dependent or off the variety."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cdsym import convex
from cdsym.arithmetic import (
    RATIONALS,
    Arithmetic,
    Array,
    ExactArithmetic,
    Number,
    Precision,
    deliver,
    exact_arithmetic,
)
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal, well_spread
from cdsym.cones.functionals import Average, Derivatives
from cdsym.cones.results import Minimum, compared
from cdsym.errors import UndecidedError
from cdsym.measures import Points
from cdsym.polynomials import graded_exponents, to_expression
from cdsym.records import Evidence


class Interpolation:
    """min ∫q² dμ subject to F q = y. What depends on what is settled exactly, before any digit.

    Polynomials that vanish on the support cost nothing and absorb some conditions. The others
    are the combinations `kept`, which are independent, and `implied`, which y must satisfy.
    """

    def __init__(
        self, kernel: CDKernel, conditions: Derivatives | Average, targets: Points | None
    ) -> None:
        self.kernel, self.conditions, self.targets = kernel, conditions, targets
        self.route, self.exponents = (
            kernel.route(),
            graded_exponents(kernel.measure.dim, kernel.degree),
        )
        self.is_singular = kernel.rank < len(self.exponents)
        exact_data = conditions.is_exact and not kernel.measure.inexact_bits
        self.is_literal = kernel.precision == "exact" or (exact_data and kernel.evidence == "exact")

    def __reduce__(self) -> tuple[Any, ...]:
        return Interpolation, (self.kernel, self.conditions, self.targets)

    def constants(self) -> list[Number]:
        given = self.targets.constants if self.targets else []
        return [*self.route.constants(), *self.conditions.constants, *given]

    @cached_property
    def field(self) -> ExactArithmetic:
        own = self.kernel.measure.constants(2 * self.kernel.degree) if self._has_moments else []
        return exact_arithmetic([*own, *self.conditions.constants, *self._target_constants])

    @property
    def _target_constants(self) -> list[Number]:
        return self.targets.constants if self.targets else []

    @property
    def _has_moments(self) -> bool:
        return self.is_singular and self.kernel.measure.is_elementary

    @cached_property
    def rows(self) -> Array:
        return self.conditions.rows(self.exponents, self.field)

    @cached_property
    def _standard(self) -> Array:
        return exact.standard_rows(self.kernel)

    @cached_property
    def null(self) -> Array:
        """The polynomials that vanish on the support, as columns."""
        measure, degree, field = self.kernel.measure, self.kernel.degree, self.field
        if not self.is_singular:
            return field.zeros(len(self.exponents), 0)
        if self._has_moments:
            moments = measure.moments(graded_exponents(measure.dim, 2 * degree), field)
        else:
            bits = exact.working_bits(self.kernel.precision or "float", degree)
            moments = field.array(exact.rational_moments(measure, 2 * degree, bits))
        return exact.null_columns(exact.hankel(moments, measure.dim, degree), self._standard, field)

    @cached_property
    def absorbed(self) -> Array:
        """The conditions on the polynomials that vanish on the support."""
        if not self.is_singular:
            return self.field.zeros(len(self.rows), 0)
        values = self.field.matmul(self.rows, self.null)
        if self.is_literal:
            return values
        sizes = RATIONALS.matmul(exact.absolute(self.rows), exact.absolute(self.null))
        values = exact.without_noise(values, sizes)
        if isinstance(self.conditions, Derivatives):
            plain = ~self.conditions.orders.any(axis=1)
            values[plain & self.route.contains(self.conditions.points)] = self.field.number(0)
        return values

    @cached_property
    def _split(self) -> tuple[Array, Array]:
        field = self.field
        free = field.eye(len(self.rows))
        if self.is_singular:
            free = field.nullspace(self.absorbed.T).T
        if not len(free):
            return free, free
        reduced = field.matmul(free, self.rows[:, self._standard])
        pivots = self._independent(reduced)
        if len(pivots) == len(free):
            return free, free[:0]
        others = np.setdiff1d(np.arange(len(free)), pivots)
        if not len(pivots):
            return free[:0], free
        basis = reduced[pivots].T
        gram = field.matmul(basis.T, basis)
        mix = field.solve(gram, field.matmul(basis.T, reduced[others].T))
        return free[pivots], free[others] - field.matmul(mix.T, free[pivots])

    def _independent(self, reduced: Array) -> list[int]:
        """Rows that are a basis: exactly, or for inexact points at their tolerance."""
        pivots = self.field.echelon(reduced.T)[0]
        if self.is_literal or not self._is_plain or len(reduced) < len(self.rows):
            return pivots
        assert isinstance(self.conditions, Derivatives)
        points = self.conditions.points
        if points.dim == 1 or (own := CDKernel(points, self.kernel.degree)).rank >= len(pivots):
            return pivots
        return sorted(well_spread(Orthonormal(own, points).values))

    @property
    def _is_plain(self) -> bool:
        return isinstance(self.conditions, Derivatives) and not self.conditions.orders.any()

    @property
    def kept(self) -> Array:
        return self._split[0]

    @property
    def implied(self) -> Array:
        return self._split[1]

    def _wanted(self, arithmetic: Arithmetic) -> Array:
        return (
            arithmetic.ones(1, 1)
            if self.targets is None
            else self.targets.coordinates(arithmetic).T
        )

    @property
    def is_feasible(self) -> bool:
        if not len(self.implied):
            return True
        wanted = self._wanted(self.field)
        misses = self.field.matmul(self.implied, wanted)
        inexact_targets = self.targets and not self.targets.is_exact
        if not self.is_literal or (inexact_targets and self.kernel.precision != "exact"):
            sizes = exact.absolute(self.implied).sum(axis=1, keepdims=True) * exact.largest(wanted)
            misses = exact.without_noise(misses, sizes * (self.kernel.degree + 1) ** 2)
        return bool(self.field.is_zero(misses).all())

    @property
    def evidence(self) -> Evidence:
        decided = self.is_literal or not (self.is_singular or len(self.implied))
        if not decided or (self.is_singular and self.kernel.evidence != "exact"):
            return "estimated"
        return "certified" if self.kernel.measure.is_elementary else "estimated"

    def _on_basis(self, arithmetic: Arithmetic) -> tuple[Array, Array, Array]:
        """The orthogonal basis, the kept conditions on it, and its squared norms."""
        columns, norms = self.route.basis(arithmetic)
        rows = arithmetic.array(self.field.matmul(self.kept, self.rows))
        return columns, arithmetic.matmul(rows, columns), norms

    def gram(self, arithmetic: Arithmetic) -> Array:
        """The kernel between the kept conditions."""
        if not self._is_plain:
            _, rows, norms = self._on_basis(arithmetic)
            return arithmetic.matmul(rows, (rows / norms).T)
        assert isinstance(self.conditions, Derivatives)
        left, right = self.route.factors(self.conditions.points.coordinates(arithmetic), arithmetic)
        kept = arithmetic.array(self.kept)
        return exact.congruent(kept.T, arithmetic.matmul(left.T, right), arithmetic)

    def form(self, sides: Array, arithmetic: Arithmetic) -> Array:
        """sidesᵀ · gram⁻¹ · sides, for exact columns over the kept conditions."""
        if self.field.is_zero(sides).all():
            return arithmetic.zeros(sides.shape[1], sides.shape[1])
        right = arithmetic.array(sides)
        return arithmetic.matmul(right.T, arithmetic.solve(self.gram(arithmetic), right))

    @cached_property
    def _right(self) -> Array:
        if not len(self.kept):
            return self.field.zeros(0, 1)
        return self.field.matmul(self.kept, self._wanted(self.field))

    def value(self, precision: Precision) -> Any:
        return deliver(precision, lambda a: self.form(self._right, a), self.constants).item()

    def _coefficients(self, arithmetic: Arithmetic) -> Array:
        column = arithmetic.zeros(len(self.exponents), 1)
        if not self.field.is_zero(self._right).all():
            columns, rows, norms = self._on_basis(arithmetic)
            weighted = (rows / norms).T
            mix = arithmetic.solve(arithmetic.matmul(rows, weighted), arithmetic.array(self._right))
            column = arithmetic.matmul(columns, arithmetic.matmul(weighted, mix))
        if used := (self.field.echelon(self.absorbed)[0] if self.is_singular else []):
            reach = arithmetic.array(self.absorbed[:, used])
            miss = self._wanted(arithmetic) - arithmetic.matmul(arithmetic.array(self.rows), column)
            mix = arithmetic.solve(*(arithmetic.matmul(reach.T, m) for m in (reach, miss)))
            column = column + arithmetic.matmul(arithmetic.array(self.null[:, used]), mix)
        return np.asarray(column[:, 0])

    def polynomial(self, precision: Precision) -> Any:
        values = deliver(precision, self._coefficients, self.constants, normwise=True)
        return to_expression(self.exponents, values, self.kernel.variables, precision)

    def by_cvxpy(self) -> float:
        """The same minimum as a quadratic program, in an orthonormal basis."""
        import cvxpy

        if not len(self.kept):
            return 0.0

        def orthonormal_rows(balls: Arithmetic) -> Array:
            _, rows, norms = self._on_basis(balls)
            return np.asarray(rows / balls.normalizers(norms))

        rows = deliver("float", orthonormal_rows, normwise=True)
        sizes = np.linalg.norm(rows, axis=1)
        right = exact.delivered(self._right[:, 0], "float") / sizes
        scale = np.abs(right).max() or 1.0
        mix = cvxpy.Variable(rows.shape[1])
        conditions = [(rows / sizes[:, None]) @ mix == right / scale]
        problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(mix)), conditions)
        if (outcome := convex.solve(problem, 1e-12)) != "optimal":
            raise UndecidedError(f"cvxpy's solve ended as {outcome!r}; use solver='auto'")
        return float(problem.value * scale**2)

    def minimum(self, precision: Precision, solver: object, cross_check: bool) -> Minimum:
        """The result as users get it."""
        use_cvxpy = convex.check_solver(solver) == "cvxpy"
        evidence = self.evidence
        if precision == "exact" and self.kernel.evidence == "exact":
            evidence = "exact"
        if not self.is_feasible:
            return Minimum(exact.infinity(precision), "infeasible", evidence, precision, None, None)
        value = self.value(precision)
        result = Minimum(
            value, "optimal", evidence, precision, None, partial(self.polynomial, precision)
        )
        if not (use_cvxpy or cross_check):
            return result
        both = compared(self.by_cvxpy(), value)
        if use_cvxpy and precision == "float" and abs(both["cvxpy"] - value) <= 1e-9 * value:
            result = replace(result, value=both["cvxpy"], evidence="estimated")
        return replace(result, cross_check=both)
