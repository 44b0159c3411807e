"""Energy, potential and MMD, with the effort raised until the precision asked for is reached."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Floats, Precision, choose_precision, each
from cdsym.arithmetic.balls import magnitude
from cdsym.energy import sizes
from cdsym.energy.integration.blocks import float_matrix, require_finite, rounding_error
from cdsym.energy.integration.pairs import Effort, Infinite, pairing, potentials
from cdsym.energy.integration.parts import (
    ONE,
    Chart,
    Parts,
    as_polygon,
    center_for,
    float_rows,
    rows_of,
    split,
)
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import (
    EXPRESSIONS,
    FLOATS,
    LONG_FLOATS,
    goal_bits,
    present,
    presented,
    relative_goal,
)
from cdsym.errors import InputError, NotPositiveError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Empirical, Measure, Points, as_measure, as_measures
from cdsym.measures.atoms import SignedAtoms


def parts_for(kernel: Kernel, mu: Measure) -> Parts:
    """The parts of `mu`, which must live where the kernel does."""
    if kernel.dim not in (None, mu.dim):
        raise InputError(f"wrong dimension: the kernel lives in R^{kernel.dim}, {mu} in R^{mu.dim}")
    if polygon := as_polygon(mu):
        return [(ONE, polygon)]
    return [
        (c, part.on_support() if isinstance(part, Empirical) else part) for c, part in split(mu)
    ]


def exact_by_default(kernel: Kernel, measures: list[Measure], parts: Parts) -> bool:
    """Whether the input is exact and the result stays algebraic."""
    if kernel.is_symbolic or any(mu.is_symbolic for mu in measures):
        return True
    if not (kernel.is_algebraic and all(mu.exact_by_default for mu in measures)):
        return False
    charts = [part for _, part in parts if isinstance(part, Chart)]
    formula = getattr(getattr(kernel, "kernel", kernel), "formula", sympy.exp(ONE))
    powers = formula.atoms(sympy.Pow)
    polynomial = all(p.exp.is_Integer and p.exp > 0 for p in powers if p.free_symbols)
    return all(polynomial and len(c.coordinates) == 1 and _is_polynomial(c) for c in charts)


def _is_polynomial(chart: Chart) -> bool:
    return chart.is_flat and bool(chart.weight.is_polynomial(*chart.coordinates))


def settle(
    compute: Callable[[Effort], Array], precision: Precision, root: bool = False, tries: int = 8
) -> Array:
    """The values of `compute` or their square roots, accurate in norm to `precision`."""
    if precision == "exact":
        values = each(sympy.expand, compute(Effort(EXPRESSIONS)))
        return each(sympy.sqrt, _not_negative(values)) if root else values
    goal = relative_goal(precision)
    bits = goal_bits(goal) + 40
    efforts: list[tuple[int, Floats | None]] = [(bits << k, None) for k in range(tries)]
    if precision == "float":
        efforts[:1] = [(64, FLOATS), (128, LONG_FLOATS), *efforts[:1] * (tries > 2)]
    for working, floats in efforts:
        with Balls(working) as balls:
            values = compute(Effort(balls, floats))
            if not all(value.is_finite() for value in values.flat):
                continue
            allowed = max(value.abs_lower() for value in values.flat) * balls.number(goal)
            allowed *= 1 + root
            if magnitude(each(lambda value: value.rad(), values)) <= allowed:
                return presented(np.sqrt(_not_negative(values)) if root else values, precision)
    # Balls cannot prove a zero.
    with contextlib.suppress(UndecidedError):
        exact = settle(compute, "exact")
        if all(value.equals(0) for value in exact.flat):
            return presented(0 * exact, precision)
    raise UndecidedError("the result is infinite, undefined, or too close to zero to tell from it")


def _not_negative(squares: Array) -> Array:
    if any(getattr(square, "is_number", True) and square < 0 for square in squares):
        raise NotPositiveError(
            "E(μ − ν) is negative, so there is no MMD: the kernel is not positive definite, "
            "or is so only conditionally and the masses differ"
        )
    return squares


def _merged(parts: Parts) -> Parts:
    """`parts` with equal charts and equal atoms added up, so that they cancel exactly."""
    charts: dict[Chart, Any] = {}
    for coefficient, part in parts:
        if isinstance(part, Chart):
            charts[part] = charts.get(part, 0) + coefficient
    clouds = [(c, part) for c, part in parts if isinstance(part, Empirical)]
    if (
        len(clouds) == 2
        and clouds[0][0] == -clouds[1][0]
        and _same_atoms(clouds[0][1], clouds[1][1])
    ):
        clouds = []
    elif 0 < sum(len(part.cloud) for _, part in clouds) <= 2_000:
        masses = _masses(parts)
        if len(masses) < sum(len(part.cloud) for _, part in clouds):
            kept = {point: mass for point, mass in masses.items() if mass != 0}
            clouds = [(ONE, SignedAtoms([*kept], [*kept.values()]))] if kept else []
    return [*clouds, *((c, chart) for chart, c in charts.items() if c != 0)]


def _same_atoms(one: Empirical, other: Empirical) -> bool:
    if one.masses is not None or other.masses is not None or one.normalize != other.normalize:
        return one is other
    left, right = one.cloud.values(), other.cloud.values()
    if object not in (left.dtype, right.dtype):
        left, right = left[np.lexsort(left.T)], right[np.lexsort(right.T)]
    return np.array_equal(left, right)


def energy(kernel: Kernel, mu: Any, nu: Any, precision: object, root: bool = False) -> Any:
    """E(μ) or, given ν, E(μ − ν); with `root`, its square root."""
    measures = as_measures(mu) if nu is None else as_measures(mu, nu)
    signed = zip((1, -1), measures, strict=False)
    parts = [(side * c, part) for side, m in signed for c, part in parts_for(kernel, m)]
    chosen = choose_precision(precision, exact_by_default(kernel, measures, parts))
    if getattr(kernel, "measure", None) is measures[0] and nu is None:
        parts = []
    parts = _merged(parts) if len(parts) > 1 else parts

    def compute(effort: Effort) -> Array:
        return np.array([pairing(kernel, parts, parts, effort)], dtype=object)

    try:
        return settle(compute, chosen, root, _tries(kernel, parts)).tolist()[0]
    except Infinite:
        return present(math.inf, chosen)


def _tries(kernel: Kernel, parts: Parts) -> int:
    """How often the precision may double: quadrature is much dearer than a sum."""
    every = [*parts, *getattr(kernel, "parts", [])]
    return 2 if any(isinstance(part, Chart) for _, part in every) else 8


def potential(kernel: Kernel, mu: Any, x: Any, precision: object) -> tuple[Array, bool]:
    """P_μ at the points `x`, and whether that was a single point."""
    measure = as_measure(mu)
    parts = parts_for(kernel, measure)
    points, single = measure.locate(x)
    exact = exact_by_default(kernel, [measure], parts) and points.exact_by_default
    chosen = choose_precision(precision, exact or kernel.is_symbolic or points.is_symbolic)
    rows = points.values()
    charges = _charges(parts, points) if kernel.is_singular else np.zeros(len(points))
    values = np.empty(len(points), dtype=float if chosen == "float" else object)
    values[charges != 0] = [present(math.inf * c, chosen) for c in charges[charges != 0].tolist()]
    if (regular := charges == 0).any():
        values[regular] = settle(
            lambda effort: potentials(kernel, parts, rows[regular], effort),
            chosen,
            tries=_tries(kernel, parts),
        )
    return values, single


def _masses(parts: Parts) -> dict[Any, Any]:
    """The exact mass at each atom."""
    masses: dict[Any, Any] = {}
    for coefficient, part in parts:
        if isinstance(part, Empirical):
            rows = map(tuple, rows_of(part.cloud, EXPRESSIONS))
            for point, weight in zip(rows, part.weights(EXPRESSIONS), strict=True):
                masses[point] = masses.get(point, 0) + coefficient * weight
    return masses


def _charges(parts: Parts, points: Points) -> Array:
    """The sign of the atom at each point, where a singular kernel's potential is infinite."""
    masses = _masses(parts)
    at = map(tuple, rows_of(points, EXPRESSIONS)) if masses else [None] * len(points)
    return np.array([int(sympy.sign(masses.get(point, 0))) for point in at])


def kernel_matrix(kernel: Kernel, left: Points, right: Points, precision: Precision) -> Array:
    """K(x_i, y_j), accurate in norm."""
    count = len(left) * len(right)
    limit = sizes.MAX_GRAM_ORDER if precision == "float" else sizes.MAX_PRECISE_ORDER
    check_size(count, limit**2, "the number of entries", "use energy or potential, which need none")
    if precision == "float" and isinstance(kernel, Formula) and (count > 400 or kernel.is_singular):
        center = center_for(kernel.is_stationary, left, right)
        x, y = float_rows(left, center), float_rows(right, center)
        matrix = float_matrix(kernel, x, y)
        finite = np.where(np.isposinf(matrix), 0, matrix) if kernel.is_singular else matrix
        size = max(require_finite(kernel, finite).max(), -finite.min())
        if kernel.is_singular or rounding_error(kernel, x, y) <= 1e-10 * size:
            return matrix
        check_size(count, sizes.MAX_PRECISE_ORDER**2, "the number of entries", "they cancel")

    def compute(effort: Effort) -> Array:
        x = rows_of(left, effort.arithmetic)
        y = x if right is left else rows_of(right, effort.arithmetic)
        return require_finite(kernel, kernel.values(x, y, effort.arithmetic))

    return settle(compute, precision)
