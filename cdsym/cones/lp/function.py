"""`lp_christoffel`: the choice among closed forms, Newton's method and exchange algorithms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    exact_value,
    is_exact,
    is_symbolic,
    with_enough_bits,
)
from cdsym.arithmetic.precision import bits_for
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal, interpolant, well_spread
from cdsym.cones.functionals import kernel_for, numeric_measure
from cdsym.cones.lp import polish, supremum
from cdsym.cones.lp.fibres import crossing_axis
from cdsym.cones.lp.newton import Descent, Fit, Integral
from cdsym.cones.lp.reductions import Reduction, reduction_of
from cdsym.cones.patches import NoSupport, Patch, patches_of, support_of
from cdsym.cones.results import Minimum, Several, Status, compared
from cdsym.cones.search import spread_nodes
from cdsym.convex import check_solver
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Normal, Points, as_points
from cdsym.measures.base import require_above
from cdsym.progress import track
from cdsym.records import Evidence

MAX_EXPONENT = 200
MAX_LP_RANK = 500


@dataclass(frozen=True, repr=False, eq=False)
class LpMinimum(Minimum):
    """A `Minimum` with its absolute `error`, which counts the quadrature and the optimiser.

    The status is "inaccurate" where that error is more than 1e-8 of the value.
    """

    error: Any


def _exponent(p: Any) -> Number:
    if str(p).lower().lstrip("+") in ("inf", "infinity", "oo", "∞"):
        return math.inf
    number = require_above(p, 1, "p", or_equal=True)
    if is_symbolic(number):
        raise InputError(f"p must be a number, not {number}")
    check_size(math.ceil(Floats().number(number)), MAX_EXPONENT, "p", "use p=math.inf")
    return exact_value(number)


def _chebyshev(degree: int, form: Any, peak: Any, kernel: CDKernel, precision: Precision) -> Any:
    import sympy

    terms = sympy.Poly(sympy.expand(sympy.chebyshevt(degree, form) / peak), *kernel.variables)
    if precision == "exact":
        return terms.as_expr()
    return terms.as_expr().evalf(precision if isinstance(precision, int) else 15)


def _restored(reduction: Reduction, result: LpMinimum, point: Points) -> Any:
    return reduction.polynomial(result.polynomial, point, result.precision)


class _Problem:
    """One measure, degree and p, for any number of points."""

    def __init__(self, kernel: CDKernel, p: Number, precision: Precision) -> None:
        self.kernel, self.p, self.precision = kernel, p, precision
        self.measure, self.degree, self.bits = kernel.measure, kernel.degree, bits_for(precision)
        self._integrals: dict[tuple[int, ...], Integral] = {}

    def _result(
        self, value: Any, error: float, polynomial: Any, evidence: Evidence = "estimated"
    ) -> LpMinimum:
        """The record of an exact or ball `value` with a relative `error`."""
        precision = self.precision
        if precision == "exact":
            return LpMinimum(value, "optimal", evidence, precision, None, polynomial, 0 * value)
        with Balls(self.bits) as balls:
            own = balls.number(value).mid()
            unit = balls.number(10) ** -(precision if isinstance(precision, int) else 15)
            both = exact.to_rationals(np.array([own, (own * (unit + error)).mid()]))
        shown, size = exact.delivered(both, precision).tolist()
        status: Status = "inaccurate" if error > 1e-8 else "optimal"
        return LpMinimum(shown, status, evidence, precision, None, polynomial, size)

    @property
    def _closed_evidence(self) -> Evidence:
        if self.kernel.evidence != "exact":
            return "estimated"
        if self.precision == "exact":
            return "exact"
        return "certified" if self.measure.is_elementary else "estimated"

    def closed_form(self, point: Points) -> LpMinimum | None:
        """The result where a formula gives it."""
        kernel, precision = self.kernel, self.precision
        only_constants = not self.degree and self.p != math.inf
        if self.p == 2 or only_constants or not kernel.contains(point)[0]:
            value = kernel.christoffel(point, 15 if precision == "float" else precision)[0]
            root = partial(kernel.optimal_polynomial, point, precision)
            return self._result(value, 0, root, self._closed_evidence)
        if self.p != math.inf:
            return None
        import sympy

        at = [*exact.sympy_numbers(point.values()[0])]
        unbounded = self.measure.dim == 1 and type(self.measure) is Normal
        slab = supremum.widest_slab(self.measure, at, kernel.variables)
        if unbounded or not self.degree or (slab is not None and slab[1] <= 1):
            return self._result(sympy.S.One, 0, partial(sympy.Integer, 1), self._closed_evidence)
        if slab is None:
            return None
        peak = sympy.expand(sympy.chebyshevt_poly(self.degree, polys=True).eval(slab[1]))
        polynomial = partial(_chebyshev, self.degree, slab[0], peak, kernel, precision)
        return self._result(1 / peak, 0, polynomial, self._closed_evidence)

    @cached_property
    def patches(self) -> list[Patch]:
        check_size(self.kernel.rank, MAX_LP_RANK, "the number of polynomials")
        if self.p == math.inf:
            return support_of(self.measure)
        # |t|^m exp(−t²/2) falls from its peak at √m at least as fast as a normal law.
        return patches_of(self.measure, math.sqrt(self.p * self.degree) + 1.2 * self.bits**0.5 + 2)

    @cached_property
    def _probes(self) -> Array:
        return spread_nodes(self.patches, self.kernel.rank)

    @cached_property
    def basis(self) -> Orthonormal:
        return Orthonormal(self.kernel, as_points(self._probes.T)[0])

    @cached_property
    def nodes(self) -> Array:
        """Points of the support at which the values of q determine it well."""
        return np.asarray(self._probes[:, well_spread(self.basis.values)])

    def _integral(self, at_x: Array) -> Integral:
        """The quadrature whose fibres cross the zeros of K_n(·, x)."""
        axes = tuple(crossing_axis(patch, self.basis, at_x) for patch in self.patches)
        if axes not in self._integrals:
            patches = [*map(Patch.with_last, self.patches, axes)]
            mass = self.measure.moment((0,) * self.measure.dim, "float")
            self._integrals[axes] = Integral(patches, self.basis, Floats().number(self.p), mass)
        return self._integrals[axes]

    def _log_value(self, fit: Fit, scale: Any, balls: Balls) -> Any:
        power = 1 if self.p == math.inf else balls.number(self.p)
        return fit.log_value - power * balls.number(scale).log()

    def _from_fit(self, fit: Fit, at_x: Array, scale: Any) -> LpMinimum:
        heights = fit.coefficients @ self.basis(self.nodes) / (fit.coefficients @ at_x)
        with Balls(64) as balls:
            value = self._log_value(fit, scale, balls).exp()
            heights = exact.to_rationals(balls.array(heights) / scale)
        polynomial = partial(interpolant, self.kernel, self.nodes, heights, "float")
        return self._result(value, fit.error, polynomial)

    def _from_balls(self, value: Any, column: Array, evidence: Evidence = "estimated") -> LpMinimum:
        coefficients = exact.to_rationals(column)
        polynomial = partial(
            exact.expression, coefficients, self.measure, self.degree, self.precision
        )
        return self._result(value, 0, polynomial, evidence)

    def by_cvxpy(self, point: Points) -> LpMinimum:
        at_x, scale = self.basis.at(point)
        if self.p == math.inf:
            fit = supremum.cutting_planes(self.patches, self.basis, point.floats.T, at_x, scale)
        else:
            descent = Descent(self._integral(at_x), at_x)
            fit = descent.by_cvxpy(descent.run())
        return self._from_fit(fit, at_x, scale)

    def _supremum(self, point: Points) -> LpMinimum:
        with Balls(3 * self.bits + 64 + 14 * self.degree) as balls:
            support = supremum.segments(self.patches, balls) if self.measure.dim == 1 else None
            if support is not None:
                x = exact.to_rationals(point.coordinates(balls))[0, 0]
                found = supremum.exchange(support, self.degree, x, self.bits, balls)
                return self._from_balls(found.lower, found.coefficients)
        if self.precision != "float":
            raise UndecidedError(
                "at p = ∞, digits need a support on the line, a ball, a box or a simplex"
                "; ask for floats"
            )
        return self.by_cvxpy(point)

    def _from_moments(self, point: Points) -> LpMinimum:
        solve = partial(polish.even_power, self.kernel, point, int(self.p), self.bits)
        return self._from_balls(
            *with_enough_bits(solve, 3 * self.bits + 8 * int(self.p) * self.degree)
        )

    @cached_property
    def _reduced(self) -> tuple[Reduction, "_Problem"] | None:
        if (reduction := reduction_of(self.kernel, self.precision)) is None:
            return None
        return reduction, _Problem(reduction.kernel, self.p, self.precision)

    def solve(self, point: Points, use_cvxpy: bool = False) -> LpMinimum:
        if not use_cvxpy and (known := self.closed_form(point)) is not None:
            return known
        if self.precision == "exact":
            raise UndecidedError("this L^p minimum has no closed form; ask for digits or floats")
        method = _Problem.by_cvxpy if use_cvxpy else _Problem._iterate
        if self._reduced is None:
            return method(self, point)
        reduction, problem = self._reduced
        result = method(problem, reduction.point(point))
        return replace(result, _polynomial=partial(_restored, reduction, result, point))

    def _iterate(self, point: Points) -> LpMinimum:
        if self.p == math.inf:
            return self._supremum(point)
        is_even = self.p % 2 == 0
        try:
            on_curves = all(patch.dim <= 1 for patch in self.patches)
        except NoSupport:
            if not is_even:
                raise
            return self._from_moments(point)
        if self.precision != "float" and not on_curves:
            if not is_even:
                raise UndecidedError(
                    "beyond curves and atoms, digits are reached only for even p; ask for floats"
                )
            return self._from_moments(point)
        at_x, scale = self.basis.at(point)
        integral = self._integral(at_x)
        fit = Descent(integral, at_x).run()
        if self.precision == "float" and (fit.error <= 1e-8 or not on_curves):
            return self._from_fit(fit, at_x, scale)
        with Balls(
            2 * self.bits + 64 + self.basis.route.bits_lost_per_degree * self.degree
        ) as balls:
            polisher = polish.CurvePolish(integral, fit.coefficients, self.nodes, self.p, balls)
            value, coefficients = polisher.run(point, self.bits)
            if not abs(value.log() - self._log_value(fit, scale, balls)) < 10 * fit.error + 1e-9:
                raise UndecidedError("polishing left the minimum that float64 found")
            return self._from_balls(value, polish.on_monomials(self.basis, coefficients, balls))


def lp_christoffel(
    mu: Any,
    degree: int,
    x: Any,
    p: Any,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> Any:
    """min{∫|q|^p dμ : deg q ≤ n, q(x) = 1}, with no root taken, as an `LpMinimum`.

    At p = 2 this is Λ_n(x), and at p = ∞ the least sup|q| over the support. Several points give
    one result each. With `precision="float"` given, an error above 1e-8 raises.

    >>> import cdsym as cd
    >>> lp_christoffel(cd.Interval(), 3, 2, "inf").polynomial
    2*x**3/13 - 3*x/26
    >>> result = lp_christoffel(cd.Interval(), 2, 0, 1, precision=30)  # 2^(2/3) − 1
    >>> result.as_dict()["value"]
    '0.587401051968199474751705639272'
    """
    source, power = numeric_measure(mu, "an L^p minimum"), _exponent(p)
    points, single = source.locate(x)
    if points.is_symbolic:
        raise InputError("an L^p minimum needs numbers, but the point is symbolic")
    use_cvxpy = check_solver(solver) == "cvxpy"
    origin = [*exact.sympy_numbers([0] * source.dim)] if power == math.inf else None
    convex_body = origin and supremum.widest_slab(source, origin, source.variables)
    algebraic = (power == 2 and not isinstance(p, float) and is_exact(power)) or bool(convex_body)
    kernel, chosen = kernel_for(
        source, degree, precision, points, iterative=use_cvxpy or not algebraic
    )
    if use_cvxpy and chosen != "float":
        raise InputError("solver='cvxpy' works in floats; use solver='auto' for other precisions")
    problem = _Problem(kernel, power, chosen)
    in_floats = problem if chosen == "float" else _Problem(kernel, power, "float")

    def solve(index: int) -> LpMinimum:
        point = points.take([index])
        on_variety = kernel.contains(point)[0]
        result = problem.solve(point, use_cvxpy and on_variety)
        if cross_check and on_variety:
            both = (
                (result, problem.solve(point))
                if use_cvxpy
                else (in_floats.solve(point, True), result)
            )
            result = replace(result, cross_check=compared(both[0].value, both[1].value))
        if precision is not None and result.status == "inaccurate":
            raise UndecidedError(
                f"the minimum is {result.value!r} ± {result.error:.1e}, short of the precision "
                "asked for; omit precision to get this estimate"
            )
        return result

    results = [solve(index) for index in track(range(len(points)), "points")]
    return results[0] if single else Several.of(results)
