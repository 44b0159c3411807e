"""The user's own constraints, written in cvxpy on values, derivatives and integrals of q."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import RATIONALS, Array
from cdsym.cones import exact
from cdsym.cones.functionals import as_orders, derivative_rows, numeric_measure
from cdsym.cones.tolerance import Reading
from cdsym.errors import InputError
from cdsym.measures import Points
from cdsym.measures.points import one_point
from cdsym.polynomials import default_names, graded_exponents


class Unknown:
    """The polynomial q of a cone program. Each method gives a scalar cvxpy expression."""

    def __init__(self, dim: int, degree: int, reading: Reading) -> None:
        self._dim, self._degree, self._reading = dim, degree, reading
        self.rows: list[Array] = []
        self.variables: list[Any] = []
        self.is_exact = self.is_rational = True

    def rows_at(self, points: Points, orders: Array) -> Array:
        """The functionals q ↦ ∂^order q(x), in rationals."""
        if points.is_symbolic:
            raise InputError("a cone program needs numbers, but a point is symbolic")
        self.is_exact &= points.is_exact
        self.is_rational &= exact.is_rational(points.constants)
        coordinates = self._reading.rationals(points).T
        exponents = graded_exponents(self._dim, self._degree)
        return derivative_rows(coordinates, orders, exponents, RATIONALS)

    def _variable(self, row: Array) -> Any:
        import cvxpy

        self.rows.append(row)
        self.variables.append(cvxpy.Variable())
        return self.variables[-1]

    def __call__(self, x: Any) -> Any:
        """q(x)."""
        return self.derivative(x, 0)

    def derivative(self, x: Any, order: Any = 1) -> Any:
        """∂^order q(x); in several variables the order has one entry for each."""
        rows = self.rows_at(
            one_point(x, default_names(self._dim)), as_orders([order], 1, self._dim)
        )
        return self._variable(rows[0])

    def integral(self, measure: Any) -> Any:
        """∫ q dν."""
        other = numeric_measure(measure, "a cone program")
        if other.dim != self._dim:
            raise InputError(f"wrong dimension: q lives in R^{self._dim}, but not {other}")
        self.is_exact &= not other.inexact_bits
        self.is_rational &= exact.has_rational_moments(other, self._degree)
        return self._variable(self._reading.moments(other, self._degree))

    def constraints(self, build: Callable[["Unknown"], Any]) -> list[Any]:
        """What the user's function returns, checked."""
        import cvxpy

        advice = "constraints must be a function such as lambda q: [q(0.5) <= 2]"
        if not callable(build):
            raise InputError(advice)
        given = build(self)
        listed = list(given) if isinstance(given, list | tuple) else [given]
        if not all(isinstance(entry, cvxpy.Constraint) for entry in listed):
            raise InputError(f"{advice}, which returns cvxpy constraints")
        return listed

    def linear(self, constraints: list[Any]) -> tuple[Array, Array, Array] | None:
        """Rows, right sides and which are ≤, if every constraint is linear in q alone."""
        from cvxpy.constraints import Equality, Inequality

        own = {variable.id for variable in self.variables}
        for constraint in constraints:
            plain = isinstance(constraint, Equality | Inequality) and constraint.expr.is_affine()
            if not plain or {variable.id for variable in constraint.variables()} - own:
                return None
        for variable in self.variables:
            variable.value = 0.0
        slopes, sides, inequalities = [], [], []
        for constraint in constraints:
            gradients, size = constraint.expr.grad, constraint.expr.size
            columns = [gradients.get(variable, np.zeros(size)) for variable in self.variables]
            dense = [np.ravel(c.toarray() if hasattr(c, "toarray") else c) for c in columns]
            slopes.append(np.reshape(dense, (-1, size)).T)
            sides.append(-np.ravel(constraint.expr.value, "F"))
            inequalities += [isinstance(constraint, Inequality)] * size
        if not np.isfinite(np.hstack([*sides, *map(np.ravel, slopes)])).all():
            raise InputError("the numbers in a constraint must be finite")
        own_rows = np.array(self.rows).reshape(-1, len(graded_exponents(self._dim, self._degree)))
        rows = RATIONALS.matmul(RATIONALS.array(np.vstack(slopes)), own_rows)
        return rows, RATIONALS.array(np.hstack(sides)), np.array(inequalities)
