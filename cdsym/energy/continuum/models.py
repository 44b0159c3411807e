"""Rigorous bounds on the potential of atoms, from polynomial models of it."""

import itertools
import math
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum.bounds import Cell, along_axes, lower_bound
from cdsym.energy.continuum.mirrors import Mirrored
from cdsym.energy.continuum.regions import Cuboid
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.continuum.series import has_series, roughness, taylor
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.analysis import T
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.kernels.reduced import Reduced
from cdsym.energy.numbers import dot

_MOST_SERIES, _MOST_VALUES = 40_000, 3_000_000
_COST_OF_INTEGRAL = 1_000
# Past this many atoms, a Taylor model for each is too slow, unless the kernel is smooth.
MOST_ROUGH_ATOMS = 50


def least_potential(
    kernel: Kernel,
    box: Cuboid,
    atoms: Array,
    weights: Array,
    level: Any,
    tolerance: Any,
    balls: Balls,
) -> Any:
    """A rigorous lower bound on the potential over `box`, or None where there is no model."""
    smooth = smoothness(kernel, box.dim) > 2
    few = len(atoms) <= (30 if smooth else MOST_ROUGH_ATOMS) or (is_analytic(kernel) and not smooth)
    if isinstance(kernel, Formula) and box.dim == 1 and few and has_series(kernel.formula):
        bound = _by_taylor(kernel, box, atoms[:, 0], weights, level, tolerance, balls)
    elif smooth:
        bound = _by_interpolation(kernel, box, atoms, weights, level, tolerance, balls)
    else:
        return None
    return bound if bound is not None and bound.is_finite() else None


def is_analytic(kernel: Kernel) -> bool:
    """Whether the formula has no kink, at the distance 0 or elsewhere."""
    own = kernel.kernel if isinstance(kernel, Rings | Mirrored | Reduced) else kernel
    if not isinstance(own, Formula) or analysis.switches(own.formula):
        return False
    return roughness(own.along_axes(own.dim or 1)[0]) == math.inf or not own.formula.has(T)


def _order_for(tolerance: Any, level: Any) -> int:
    """A Taylor order at which few cells reach `tolerance`."""
    bits = float(((abs(level) + tolerance) / tolerance).log()) / math.log(2)
    return max(4, int(bits / 2.5))


def _cells_between(cuts: list[Any], low: Any, high: Any, sliver: Any) -> list[Cell]:
    """Cells that cover [low, high]: a sliver around each cut, and the stretches between them."""
    inside = sorted(cut.mid() for cut in cuts if low < cut < high)
    marks = [low.lower(), *((c + s * sliver).mid() for c in [low, *inside, high] for s in (-1, 1))]
    ends = sorted(end for end in [*marks, high.upper()] if low.lower() <= end <= high.upper())
    pairs = [(a, b) for a, b in itertools.pairwise(ends) if a < b]
    return [(np.array([(a + b) / 2]), np.array([(b - a) / 2])) for a, b in pairs]


def _by_taylor(
    kernel: Formula,
    box: Cuboid,
    atoms: Array,
    weights: Array,
    level: Any,
    tolerance: Any,
    balls: Balls,
) -> Any:
    (x,), (y,) = analysis.coordinates("x", 1), analysis.coordinates("y", 1)
    formula, order = kernel.in_coordinates(1), _order_for(tolerance, level)
    low, high = balls.number(box.low[0]), balls.number(box.high[0])
    knots = balls.array(np.array([0, *analysis.knots(kernel.formula)], dtype=object))
    cuts = [atom + side * knot for atom in atoms for knot in knots for side in (-1, 1)]
    cells = [(np.array([(low + high) / 2]), np.array([(high - low) / 2]))]
    if analysis.switches(formula):
        cells = _cells_between(cuts, low, high, (high - low) * flint.arb(2) ** (16 - balls.bits))

    def model(cell: Cell) -> tuple[Array, Any]:
        span = cell[0][0], cell[1][0]
        terms = [taylor(formula, x, span, order, {y: atom}, balls) for atom in atoms]
        coefficients, errors = (np.array(part) for part in zip(*terms, strict=True))
        return dot(coefficients.T, weights, balls), (errors * weights).sum()

    budget = len(cells) + _MOST_SERIES // len(atoms)
    return lower_bound(model, cells, level, tolerance, budget, balls)


def _profiles(kernel: Kernel, dim: int) -> list[Any]:
    """ψ along each axis, for a stationary kernel whose values are rigorous."""
    if isinstance(kernel, Rings):
        return [kernel.kernel.formula] if kernel.is_rigorous else []
    kernel = kernel.kernel if isinstance(kernel, Mirrored) else kernel
    usable = kernel.is_stationary and dim <= 2
    return kernel.along_axes(dim) if isinstance(kernel, Formula) and usable else []


def smoothness(kernel: Kernel, dim: int) -> float:
    """A bound, not attained, on the number of derivatives of such a kernel; 0 for any other."""
    orders = (0 if analysis.switches(p) else roughness(p) or 0 for p in _profiles(kernel, dim))
    return min(orders, default=0)


def _by_interpolation(
    kernel: Kernel,
    box: Cuboid,
    atoms: Array,
    weights: Array,
    level: Any,
    tolerance: Any,
    balls: Balls,
) -> Any:
    """Chebyshev interpolation, whose error needs only values and one derivative of ψ at 0.

    By Bochner's theorem, no even derivative of a definite kernel exceeds its size at 0.
    """
    low, high = balls.array(box.low), balls.array(box.high)
    half, dim = (high - low) / 2, box.dim
    most = int(min(2 * _order_for(tolerance, level), smoothness(kernel, dim)))
    origin = flint.arb(0), flint.arb(2) ** -balls.bits
    expansions = [taylor(p, T, origin, most + 1, {}, balls) for p in _profiles(kernel, dim)]
    series = np.array([abs(coefficients) for coefficients, _ in expansions])
    # A formula that has no series comes back as a constant.
    if not (series[:, 2] > 0).all():
        return None

    def error(order: int, widths: Array) -> Any:
        growth = (2 + math.log(order)) ** (dim - 1)
        return 2 * growth * (series[:, order] * (widths / 2 / origin[1]) ** order).sum()

    def divisions(order: int) -> int:
        return max(
            1, math.ceil(float((2.5 * error(order, half) / tolerance + origin[1]).root(order)))
        )

    order = min(range(2, most + 1, 2), key=lambda m: m * divisions(m))
    # A kernel with few derivatives gets small cells only where the potential is low.
    count = divisions(order) if order > 6 else 4
    cost = _COST_OF_INTEGRAL if getattr(kernel, "proof_bits", 0) else 1
    cost *= 4 if isinstance(kernel, Mirrored) else 1
    budget = _MOST_VALUES // (cost * order**dim * len(atoms) + 200)
    if count**dim > budget:
        return None
    nodes = np.array([(flint.arb(2 * k + 1) / (2 * order)).cos_pi() for k in range(order)])
    inverse = balls.solve(np.array([nodes**k for k in range(order)]).T, balls.eye(order))
    unit = np.array(list(itertools.product(nodes, repeat=dim)))

    def model(cell: Cell) -> tuple[Array, Any]:
        values = dot(kernel.values(cell[0] + unit * cell[1], atoms, balls), weights, balls)
        coefficients = values.reshape((order,) * dim)
        for axis in range(dim):
            coefficients = along_axes(inverse, coefficients, axis, balls)
        return coefficients.copy(), error(order, cell[1])

    places = itertools.product(range(1, 2 * count, 2), repeat=dim)
    cells = [(low + half * np.array(place, dtype=object) / count, half / count) for place in places]
    return lower_bound(model, cells, level, tolerance, budget, balls)
