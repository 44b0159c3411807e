"""Newton's method for atoms in a box: P = E at each atom, and ∇P = 0 along its free coordinates.

Derivatives are differences at a high precision, so any kernel will do.
"""

import itertools
from functools import cache
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum.regions import Cuboid
from cdsym.energy.finite.linear import SINGULAR, border, solve_midpoints
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import dot, holds
from cdsym.progress import track


def refine(kernel: Kernel, box: Cuboid, start: Array, balls: Balls) -> tuple[Array, Array] | None:
    """Atoms and positive weights, right to about half the bits; None without convergence."""
    low, high = balls.array(box.low), balls.array(box.high)
    free = (start != box.ends[0]) & (start != box.ends[1])
    atoms = np.where(free, balls.array(start), np.where(start == box.ends[0], low, high))
    step = flint.arb(2) ** (-balls.bits // 4) * box.size
    small, slow = flint.arb(2) ** (-balls.bits // 3) * box.size, 0
    for _ in track(range(40 + balls.bits // 50), "Newton steps, at most"):
        try:
            weights, moves = _step(kernel, atoms, free, step, balls)
        except SINGULAR:
            return None
        if moves is None and len(atoms) < len(start) - 3:
            return None
        if moves is None:
            keep = np.arange(len(atoms)) != np.argmin(weights)
            atoms, free = atoms[keep], free[keep]
            continue
        largest = abs(moves).max()
        if largest < small:
            return atoms, weights / weights.sum()
        reach = 0.3 * _closest(atoms.astype(float), box.size)
        if not largest.is_finite() or (slow := slow + (largest > reach)) > 12:
            return None
        atoms = np.where(free, balls.midpoint(atoms + moves * min(1, reach / largest.mid())), atoms)
        for end, outside in ((low, holds(atoms < low)), (high, holds(atoms > high))):
            atoms, free = np.where(outside, end, atoms), free & ~outside
    return None


def _closest(points: Array, size: float) -> float:
    from scipy.spatial.distance import pdist

    return float(pdist(points / size).min(initial=1) * size)


def _step(
    kernel: Kernel, atoms: Array, free: Array, h: Any, balls: Balls
) -> tuple[Array, Array | None]:
    """The best weights for these atoms and, if they are all positive, Newton's move."""
    count, dim = atoms.shape
    unit, zero = np.eye(dim, dtype=int), (0,) * dim

    @cache
    def moved(shift: tuple[int, ...]) -> Array:
        return atoms + np.array(shift, dtype=object) * h if any(shift) else atoms

    @cache
    def block(left: tuple[int, ...], right: tuple[int, ...]) -> Array:
        return balls.midpoint(kernel.values(moved(left), moved(right), balls))

    def at(shift: Array, other: Array | None = None) -> Array:
        return block(tuple(shift.tolist()), zero if other is None else tuple(other.tolist()))

    gram, ones = block(zero, zero), balls.ones(1, count)
    target = np.append(balls.zeros(count), balls.number(1))
    weights = solve_midpoints(border(gram, ones, balls), target, balls)[:-1]
    if not holds(weights > 0).all():
        return weights, None
    moves, loose = balls.zeros(dim, count), free.T.ravel()
    if not loose.any():
        return weights, moves.T
    slopes = np.vstack([(at(e) - at(-e)) / (2 * h) for e in unit])[loose]
    mixed = np.empty((dim, count, dim, count), dtype=object)
    for (i, e), (j, f) in itertools.product(enumerate(unit), repeat=2):
        mixed[i, :, j] = at(e, f) - at(e) - at(f).T + gram
        bend = at(e) + at(-e) - 2 * gram if i == j else at(e + f) - at(e) - at(f) + gram
        mixed[i, range(count), j, range(count)] += dot(bend, weights, balls) / weights
    curvature = mixed.reshape(dim * count, -1)[np.ix_(loose, loose)] / (h * h)
    mass = np.hstack([ones, balls.zeros(1, len(slopes))])
    system = border(np.block([[gram, slopes.T], [slopes, curvature]]), mass, balls)
    right = np.concatenate([balls.zeros(count), -dot(slopes, weights, balls), balls.zeros(1)])
    moves.ravel()[loose] = solve_midpoints(system, right, balls)[count:-1]
    return weights, balls.midpoint((moves / weights).T)
