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
    Floats,
    Number,
    Precision,
    deliver,
    exact_arithmetic,
)
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.orthogonalization import solve_by_blocks
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal, well_spread
from cdsym.cones.functionals import Average, Derivatives
from cdsym.cones.results import Minimum, compared
from cdsym.cones.tolerance import Reading, are_consistent, is_noise
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Points
from cdsym.polynomials import graded_exponents, positions, to_expression
from cdsym.records import Evidence


class Interpolation:
    """min ∫q² dμ subject to F q = y. What depends on what is settled exactly, before any digit.

    Polynomials that vanish on the support cost nothing and absorb some conditions. Of the
    combinations that are left, those numbered `kept` are independent, and must imply the others.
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
        self.reading = Reading(exact.working_bits(kernel.precision or "float", kernel.degree))
        is_plain = isinstance(conditions, Derivatives) and not conditions.orders.any()
        # The points, if the conditions are just values there.
        self.points = conditions.points if is_plain else None  # type: ignore[union-attr]

    def __reduce__(self) -> tuple[Any, ...]:
        return Interpolation, (self.kernel, self.conditions, self.targets)

    def constants(self) -> list[Number]:
        return [*self.route.constants(), *self.conditions.constants, *self._target_constants]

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

    def _null(self, reading: Reading) -> Array:
        measure, degree, field = self.kernel.measure, self.kernel.degree, self.field
        if self._has_moments:
            moments = reading(measure).moments(graded_exponents(measure.dim, 2 * degree), field)
        else:
            moments = field.array(reading.moments(measure, 2 * degree))
        return exact.null_columns(exact.hankel(moments, measure.dim, degree), self._standard, field)

    @cached_property
    def null(self) -> Array:
        """The polynomials that vanish on the support, as columns."""
        return self._null(self.reading)

    @cached_property
    def absorbed(self) -> Array | None:
        """The conditions on the polynomials that vanish on the support; None if all are zero."""
        if not self.is_singular or (self.points and self.route.contains(self.points).all()):
            return None
        field = self.field
        values = field.matmul(self.rows, self.null)
        if not self.is_literal:
            copies = [
                field.matmul(copy(self.conditions).rows(self.exponents, field), self._null(copy))
                for copy in self.reading.copies()
            ]
            zero = is_noise(values, copies)
            if isinstance(self.conditions, Derivatives):
                plain = ~self.conditions.orders.any(axis=1)
                zero[plain & self.route.contains(self.conditions.points)] = True
            values[zero] = field.number(0)
        return values

    @cached_property
    def _combinations(self) -> Array | None:
        return None if self.absorbed is None else self.field.nullspace(self.absorbed.T).T

    def _left(self, table: Array) -> Array:
        """From a row for each condition, a row for each combination that is left."""
        if (combinations := self._combinations) is None:
            return table
        return self.field.matmul(combinations, table) if len(combinations) else table[:0]

    @cached_property
    def kept(self) -> list[int]:
        """Combinations that are a basis: exactly, or for inexact points at their tolerance."""
        points = self.points if self.absorbed is None else None
        on_line = points and points.dim == 1 and not (self.is_singular or points.constants)
        if points and on_line:
            # Distinct points need no matrix, whose exact entries would be very long.
            firsts = np.unique(points.coordinates(RATIONALS)[0], return_index=True)[1]
            pivots = sorted(firsts[: self.kernel.rank].tolist())
        elif len(reduced := self._left(self.rows[:, self._standard])):
            pivots = exact.independent_rows(reduced, self.field)
        else:
            return []
        if self.is_literal or not points or (on_line and len(firsts) == len(pivots)):
            return pivots
        # Among inexact points, a basis that is badly spread would magnify their uncertainty.
        own = CDKernel(points, self.kernel.degree)
        if own.rank > len(pivots) or own.rank == len(points):
            return pivots
        return sorted(well_spread(Orthonormal(own, points).values))

    @property
    def has_implied(self) -> bool:
        """Whether some conditions depend on others."""
        return len(self.kept) < len(self._left(self._wanted(self.field)))

    def _wanted(self, arithmetic: Arithmetic, reading: Reading | None = None) -> Array:
        if self.targets is None:
            return arithmetic.ones(1, 1)
        return np.asarray((reading or self.reading)(self.targets).coordinates(arithmetic).T)

    def _system(self, reading: Reading) -> tuple[Array, Array]:
        rows = reading(self.conditions).rows(self.exponents[self._standard], self.field)
        return self._left(rows), self._left(self._wanted(self.field, reading))

    @property
    def is_feasible(self) -> bool:
        if not self.has_implied:
            return True
        system = self._system(self.reading)
        exact_targets = not self.targets or self.targets.is_exact
        if self.is_literal and (exact_targets or self.kernel.precision == "exact"):
            return len(exact.independent_rows(np.hstack(system), self.field)) == len(self.kept)
        copies = map(self._system, self.reading.copies())
        return are_consistent([system, *copies], self.kept, self.reading.bits)

    @property
    def evidence(self) -> Evidence:
        decided = self.is_literal or not (self.is_singular or self.has_implied)
        if not decided or (self.is_singular and self.kernel.evidence != "exact"):
            return "estimated"
        return "certified" if self.kernel.measure.is_elementary else "estimated"

    def _kept_rows(self, arithmetic: Arithmetic) -> Array:
        if self.absorbed is None:
            return self.conditions.rows(self.exponents, arithmetic)[self.kept]
        return arithmetic.array(self._left(self.rows)[self.kept])

    def _on_basis(self, arithmetic: Arithmetic) -> tuple[Array, Array, Array]:
        """A basis (columns), the kept conditions on it, and their representers in it (columns)."""
        route, rows = self.route, self._kept_rows(arithmetic)
        if arithmetic is RATIONALS and isinstance(route, MomentRoute):
            # One solve is far cheaper than the huge fractions of an orthogonal basis.
            places, gram = positions(route.standard), route.table.matrix(arithmetic, route.standard)
            monomials, rows = arithmetic.eye(len(self.exponents))[:, places], rows[:, places]
            return monomials, rows, solve_by_blocks(gram, rows.T, arithmetic)
        columns, norms = route.basis(arithmetic)
        rows = arithmetic.matmul(rows, columns)
        return columns, rows, (rows / norms).T

    def gram(self, arithmetic: Arithmetic) -> Array:
        """The kernel between the kept conditions."""
        if not self.points or self.absorbed is not None:
            return arithmetic.matmul(*self._on_basis(arithmetic)[1:])
        left, right = self.route.factors(self.points.coordinates(arithmetic, self.kept), arithmetic)
        return arithmetic.matmul(left.T, right)

    def _form(self, sides: Array, arithmetic: Arithmetic) -> Array:
        """sidesᵀ · gram⁻¹ · sides, for exact columns over the kept conditions."""
        if self.field.is_zero(sides).all():
            return arithmetic.zeros(sides.shape[1], sides.shape[1])
        right = arithmetic.array(sides)
        return arithmetic.matmul(right.T, arithmetic.solve(self.gram(arithmetic), right))

    def _form_in_floats(self, sides: Array) -> Array | None:
        """The same for values at points that are clearly independent, if float64 is enough."""
        from scipy.linalg import solve_triangular

        points = self.points
        if not points or len(points) > self.kernel.rank or not self.route.contains(points).all():
            return None

        def form(way: Any, floats: Floats) -> Array:
            table = floats.array(way(points, np.arange(len(points)), floats))
            sizes = np.linalg.norm(table, axis=0)
            triangle = np.linalg.qr(table / sizes, "r")
            if not np.abs(np.diag(triangle)).min() > 1e-6:
                return np.full((sides.shape[1] ** 2, 1), np.nan)
            root = solve_triangular(triangle, sides / sizes[:, None], "T", check_finite=False)
            return np.reshape(root.T @ root, (-1, 1))

        for way in self.route.float_bases(len(points)):
            values, trusted = checked_columns(partial(form, way))
            if trusted[0]:
                return values.reshape(sides.shape[1], -1)
        return None

    def matrix(self, precision: Precision) -> Array:
        """The matrix of the minimum, as a quadratic form in the prescribed values."""
        assert isinstance(self.conditions, Derivatives)
        count = len(self.conditions.points)
        if precision == "float" and (quick := self._form_in_floats(np.eye(count))) is not None:
            return quick
        sides = self._left(self.field.eye(count))
        if len(self.kept) < len(sides):
            raise InputError(
                f"at degree {self.kernel.degree} these conditions depend on one another, so some "
                "values cannot be interpolated; raise the degree or drop a point"
            )
        return deliver(precision, partial(self._form, sides), self.constants, normwise=True)

    @cached_property
    def _right(self) -> Array:
        return self._left(self._wanted(self.field))[self.kept]

    def value(self, precision: Precision) -> Any:
        return deliver(precision, partial(self._form, self._right), self.constants).item()

    def _coefficients(self, arithmetic: Arithmetic) -> Array:
        column = arithmetic.zeros(len(self.exponents), 1)
        if not self.field.is_zero(self._right).all():
            columns, rows, weighted = self._on_basis(arithmetic)
            mix = arithmetic.solve(arithmetic.matmul(rows, weighted), arithmetic.array(self._right))
            column = arithmetic.matmul(columns, arithmetic.matmul(weighted, mix))
        if self.absorbed is not None and (used := self.field.echelon(self.absorbed)[0]):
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
            columns, norms = self.route.basis(balls)
            rows = balls.matmul(self._kept_rows(balls), columns)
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
        polynomial = partial(self.polynomial, precision)
        if precision == "float" and self.targets and not (use_cvxpy or cross_check):
            quick = self._form_in_floats(self.targets.floats)
            if quick is not None:
                return Minimum(quick.item(), "optimal", "estimated", precision, None, polynomial)
        evidence = self.evidence
        if precision == "exact" and self.kernel.evidence == "exact":
            evidence = "exact"
        if not self.is_feasible:
            return Minimum(exact.infinity(precision), "infeasible", evidence, precision, None, None)
        value = self.value(precision)
        result = Minimum(value, "optimal", evidence, precision, None, polynomial)
        if not (use_cvxpy or cross_check):
            return result
        both = compared(self.by_cvxpy(), value)
        if use_cvxpy and precision == "float" and abs(both["cvxpy"] - value) <= 1e-9 * value:
            result = replace(result, value=both["cvxpy"], evidence="estimated")
        return replace(result, cross_check=both)
