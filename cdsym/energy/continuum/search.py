"""The search in floats: solve on a grid, add the minima of the potential, and solve again."""

import itertools
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import Array
from cdsym.energy.continuum.regions import Region
from cdsym.energy.finite import working_set
from cdsym.energy.integration.blocks import float_matrix, require_finite, row_blocks
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import FLOATS
from cdsym.progress import track


class Rough(NamedTuple):
    """Atoms, their energy, and the lowest places of their potential with its least value."""

    points: Array
    weights: Array
    energy: float
    minima: Array
    least: float
    spacing: float

    @property
    def gap(self) -> float:
        return 2 * (self.energy - self.least)


def on_points(kernel: Kernel, pool: Array, start: Array | None = None) -> working_set.Solution:
    """The optimum on the rows of `pool`."""

    def entries(rows: Array, columns: Array) -> Array:
        return require_finite(kernel, float_matrix(kernel, pool[rows], pool[columns]))

    return working_set.minimize(entries, len(pool), start)


def local_minima(
    kernel: Kernel,
    region: Region,
    atoms: Array,
    weights: Array,
    starts: Array,
    step: float,
    moves: int,
) -> tuple[Array, Array]:
    """Where a compass search of the potential ends from each start. It needs no derivative."""
    unit = np.eye(region.dim)
    compass = np.vstack([0 * unit[:1], unit, -unit])
    if region.dim == 2:
        compass = np.array(list(itertools.product((0, 1, -1), repeat=2)))
    places, steps, each = starts, np.full(len(starts), step / 2), np.arange(len(starts))
    for _ in range(moves):
        trials = region.project(places[:, None] + steps[:, None, None] * compass)
        flat = trials.reshape(-1, region.dim)
        blocks = (kernel.values(flat[b], atoms, FLOATS) for b in row_blocks(len(flat), len(atoms)))
        values = np.concatenate([block @ weights for block in blocks]).reshape(len(places), -1)
        best = values.argmin(axis=1)
        places, steps = trials[each, best], np.where(best == 0, steps / 3, steps)
    return places, values[each, best]


def exchange(kernel: Kernel, region: Region, count: int, most: int) -> Rough:
    """The best atoms after some rounds. More than `most` mean a density, and end the search."""
    grid, spacing, random = region.grid(count), region.spacing(count), np.random.default_rng(0)
    pool, start, best = grid, None, None
    for round_ in track(range(14), "exchanges, at most"):
        found = on_points(kernel, pool, start)
        atoms, on_grid = pool[found.support], found.potentials[-len(grid) :]
        crowded = len(atoms) > most or (len(atoms) > 60 and round_ > 8)
        low = np.argsort(on_grid)[: max(4 * len(atoms), len(grid) // 8)]
        starts = np.vstack(
            [atoms, grid[random.permutation(low)[: 20 + len(atoms) // 2]], grid[low[:1]]]
        )
        moves = 3 if crowded else min(8 + 2 * round_, 24)
        minima, values = local_minima(kernel, region, atoms, found.weights, starts, spacing, moves)
        rough = Rough(atoms, found.weights, found.energy, minima, float(values.min()), spacing)
        best = rough if best is None or rough.gap < best.gap else best
        enough = 4e-10 if region.own_dim == 1 and len(atoms) > 60 else 1e-12
        if crowded or rough.gap <= enough * abs(rough.energy):
            break
        new = np.unique(minima[values < rough.energy], axis=0)
        pool, start = np.vstack([atoms, new, grid]), np.arange(len(atoms) + len(new))
    assert best is not None
    return best


def merged(points: Array, weights: Array, radius: float, ends: Array) -> Array:
    """One point for each chain of atoms closer than `radius`; on a face, if one of them is."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial.distance import cdist

    count, labels = connected_components(cdist(points / radius, points / radius) < 1)
    centers = np.empty((count, points.shape[1]))
    for label in range(count):
        members = labels == label
        centers[label] = np.average(points[members], axis=0, weights=weights[members])
        for end in ends:
            centers[label] = np.where((points[members] == end).any(axis=0), end, centers[label])
    return centers
