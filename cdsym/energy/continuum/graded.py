"""The signed infimum on a rectangle or a ball, for a radial kernel that is not analytic.

It is approached by derivatives across the boundary, so the nodes crowd there.
"""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Balls, Precision
from cdsym.arithmetic.balls import magnitude
from cdsym.energy.continuum import atoms, cells, mirrors
from cdsym.energy.continuum.models import smoothness
from cdsym.energy.continuum.regions import Cuboid, Region, Round
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.finite.linear import SINGULAR, border, solve_midpoints
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import dot
from cdsym.energy.results import Finding

_BITS = 192
# It keeps the weights so small that they still sum to 1 as floats.
_RIDGE = 1e-14


def solve(kernel: Formula, region: Region, precision: Precision) -> Finding | None:
    """The best measure on the finer of two grids. Their difference estimates what is left."""
    ball = region if isinstance(region, Round) else None
    folded: Kernel = Rings(kernel, region.dim) if ball else mirrors.Mirrored(kernel)
    half = ((region.high - region.low) / 2)[: 1 if ball else 2]
    with Balls(_BITS) as balls:
        grids = [
            _grid(balls.array(half), count, balls) for count in ((16, 32) if ball else (7, 14))
        ]
        grams = [folded.values(grid, grid, balls) for grid in grids]
        try:
            coarse, fine = (_best(gram, 0, balls)[0] for gram in grams)
            energy, weights = _best(grams[1], _RIDGE * magnitude(grams[1]), balls)
        except SINGULAR:
            return None
        lower = (fine - abs(coarse - fine)).mid()
    found = Finding("signed atoms on a graded grid", energy, lower, False, None, grids[1], weights)
    found.status = "unknown"
    if kernel.definiteness(region.dim) == Definiteness.POSITIVE:
        found.lower = max(found.lower, 0.0)
    if not isinstance(region, Cuboid):
        return atoms.with_measure(found, precision, 0, ball)
    # Under a kink, densities do better than atoms.
    dense = smoothness(kernel, 2) < 2 and cells.solve(kernel, region, True)
    if dense and dense.energy < found.energy:
        dense.lower = min(float(found.lower), 2 * dense.energy - float(found.energy))
        return dense
    return atoms.with_measure(mirrors.unfolded(found, _BITS), precision, region.low + half)


def _grid(half: Array, count: int, balls: Balls) -> Array:
    shares = balls.array([1 - Fraction(k, count) ** 2 for k in range(count + 1)])
    return balls.midpoint(np.array(list(itertools.product(shares, repeat=len(half)))) * half)


def _best(gram: Array, ridge: Any, balls: Balls) -> tuple[Any, Array]:
    """The weights that are best with a `ridge`, after their energy without it."""
    system = border(gram + ridge * balls.eye(len(gram)), balls.ones(1, len(gram)), balls)
    weights = solve_midpoints(system, np.append(balls.zeros(len(gram)), balls.ones(1)), balls)[:-1]
    weights = weights / weights.sum()
    return dot(weights, dot(gram, weights, balls), balls), weights
