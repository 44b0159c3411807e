"""Split a cloud into a few cells, so that a point can be compared with its own group.

A polynomial of low degree is small between two groups as well, and so misses the outliers there.
"""

import numpy as np

from cdsym.arithmetic import Array

_POWER_STEPS = 6
_MEAN_STEPS = 3
_LEAST_FILLING = 0.4
# Discrete data has ties, which rounding must not decide. Coordinates are of size 1.
_TIE = 1e-9


def _nearest(coordinates: Array, centers: Array) -> Array:
    offsets = (centers * centers).sum(axis=1) / 2 + _TIE * np.arange(len(centers))
    return np.asarray((offsets[:, None] - centers @ coordinates).argmin(axis=0))


def residuals(coordinates: Array, centers: Array) -> Array:
    """Each point (a column) minus the nearest of the `centers` (rows)."""
    return np.asarray(coordinates - centers.T.take(_nearest(coordinates, centers), axis=1))


def _split(points: Array) -> tuple[float, Array]:
    """The scatter of some points, and their sides of the plane across their principal axis."""
    offsets = points - points.mean(axis=1, keepdims=True)
    axis = np.random.default_rng(0).normal(size=len(points))
    for _ in range(_POWER_STEPS):
        axis = offsets @ (axis @ offsets)
        axis /= np.linalg.norm(axis) or 1
    sides = axis @ offsets > _TIE
    return float(np.vdot(offsets, offsets)) if sides.any() else 0.0, sides


def cell_centers(coordinates: Array, count: int) -> Array:
    """The means (rows) of up to `count` cells: the widest is halved in turn, then k-means."""
    cells = [(coordinates, *_split(coordinates))]
    while len(cells) < count:
        widest = max(range(len(cells)), key=lambda k: cells[k][1] * (1 - _TIE * k))
        points, scatter, sides = cells[widest]
        if not scatter:
            break
        halves = points.compress(sides, axis=1), points.compress(~sides, axis=1)
        cells[widest : widest + 1] = [(half, *_split(half)) for half in halves]
    centers = np.array([points.mean(axis=1) for points, _, _ in cells])
    for _ in range(_MEAN_STEPS):
        nearest = _nearest(coordinates, centers)
        sizes = np.bincount(nearest)
        # A few outliers must not have a cell to themselves.
        members = np.flatnonzero(sizes >= _LEAST_FILLING * len(nearest) / count)[:, None] == nearest
        centers = members / members.sum(axis=1, keepdims=True) @ coordinates.T
    return centers
