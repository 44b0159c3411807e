"""A rigorous interval on a line for any bounded stationary kernel, from atoms on a lattice.

Every cell sees the same distances to the atoms, so one table of Taylor models serves them all,
and the potential is its convolution with the weights.
"""

import itertools
import math
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum import search
from cdsym.energy.continuum.bounds import polynomial_minimum
from cdsym.energy.continuum.regions import Cuboid
from cdsym.energy.continuum.series import enclosure, taylor
from cdsym.energy.kernels.analysis import T, knots
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import dot
from cdsym.energy.results import Finding

_CELLS, _ORDER = 720, 4
# A cell is cut at these shares from either end, since the kinks lie at its ends.
_CUTS = (0, 2.0**-20, 2.0**-12, 2.0**-8, 2.0**-6, 2.0**-4, 2.0**-3, 0.25, 0.5)


def solve(kernel: Formula, box: Cuboid) -> Finding | None:
    """The best atoms on the lattice; None if the kernel has no finite models."""
    length = box.high[0] - box.low[0]
    shares = [knot / length for knot in knots(kernel.formula)]
    fitting = math.lcm(*(share.q for share in shares if share.is_Rational and share < 1))
    count = fitting * (_CELLS // fitting) or _CELLS
    best = search.on_points(kernel, np.linspace(0, box.size, count + 1)[:, None])
    with Balls(128) as balls:
        step, weights = balls.number(length / count), balls.zeros(count + 1)
        weights[best.support] = balls.array(best.weights) / balls.array(best.weights).sum()
        distances = step * np.arange(count + 1).astype(object)
        values = kernel.at(kernel.formula, {T: distances}, balls) + 0 * distances
        energy = dot(weights, _convolved(np.append(values[:0:-1], values), weights), balls)
        if (models := _potential_models(kernel.formula, step, weights, balls)) is None:
            return None
        models[:, 0] -= energy
        tolerance = balls.midpoint(abs(values)).max() / 10**11
        lower = energy + 2 * polynomial_minimum(models, tolerance, balls)
        points = balls.number(box.low[0]) + distances[best.support, None]
    return Finding("atoms on a lattice", energy, lower, True, None, points, weights[best.support])


def _convolved(table: Array, weights: Array) -> Array:
    """Σ_i weights[i]·table[j − i], for each j at which all those entries exist."""
    product = flint.arb_poly(table.tolist()) * flint.arb_poly(weights.tolist())
    return np.array([product[j] for j in range(len(weights) - 1, len(table))])


def _potential_models(profile: Any, step: Any, weights: Array, balls: Balls) -> Array | None:
    """Polynomials on [−1, 1] that lie below the potential, one for each piece of each cell."""
    edges = balls.array([*_CUTS, *(1 - cut for cut in _CUTS[-2::-1])])
    table = np.empty((len(edges) - 1, len(weights) - 1, _ORDER), dtype=object)
    for piece, (a, b) in enumerate(itertools.pairwise(edges)):
        for cell in range(table.shape[1]):
            span = (cell + (a + b) / 2) * step, (b - a) / 2 * step
            table[piece, cell], error = taylor(profile, T, span, _ORDER, {}, balls)
            # Beside a kink such as √t, the derivatives are too large to help.
            if cell == 0 and (whole := enclosure(profile, T, span, {}, balls)).rad() < error:
                table[piece, cell], error = [whole.mid(), *balls.zeros(_ORDER - 1)], whole.rad()
            if not error.is_finite():
                return None
            table[piece, cell, 0] -= error
    leftwards = table[::-1, ::-1] * (-1) ** np.arange(_ORDER).astype(object)
    both = np.concatenate([leftwards, table], axis=1)
    return np.vstack([np.transpose([_convolved(c, weights) for c in piece.T]) for piece in both])
