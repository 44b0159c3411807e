"""Rigorous intervals in the plane for smooth radial kernels whose optimum is no few atoms.

The potential is sampled densely, in floats whose errors `tables` bounds.
"""

import math
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum import search, tables
from cdsym.energy.continuum.regions import Cuboid, Round
from cdsym.energy.finite import working_set
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import EXPRESSIONS, FLOATS
from cdsym.energy.results import Finding
from cdsym.progress import track

# Cells from a corner of a square to its center, and samples along each.
_CELLS, _SAMPLES = 40, 20
# Samples along the radius of a disk, and along half of its rim.
_RADII, _ANGLES = 801, 1200


def on_rectangle(kernel: Formula, box: Cuboid) -> Finding | None:
    """The best atoms on a lattice, whose potential is a convolution."""
    if (table := tables.tabulate(kernel.formula, box.diameter)) is None:
        return None
    sides = box.high - box.low
    with Balls(128) as balls:
        shares = (balls.array(sides) / balls.number(box.diameter)).astype(float)
    is_square = bool(sides[0] == sides[1])
    wanted = (_CELLS if is_square else 0.8 * _CELLS) * np.sqrt(shares / shares[::-1])
    halves = np.clip(wanted, 8, 3 * _CELLS).astype(int)
    steps = shares / (2 * halves)
    weights = _lattice_weights(table, halves, steps, is_square)
    potentials = _lattice_potentials(table, weights, halves, steps)
    error = table.error_of_mean(weights.size)
    least = tables.least_between(potentials, error, table.bounds[3] * (steps / _SAMPLES) ** 3)
    folded = np.ix_(*(h - abs(np.arange(-h, h + 1)) for h in halves))
    energy = float((potentials[::_SAMPLES, ::_SAMPLES][folded] * weights).sum())
    support = np.nonzero(weights)
    axes = zip(box.low, sides, halves.tolist(), support, strict=True)
    points = [
        (a + side * EXPRESSIONS.array(np.arange(2 * h + 1)) / (2 * h))[i] for a, side, h, i in axes
    ]
    return _finding(
        "atoms on a lattice", energy, 2 * error, least, np.column_stack(points), weights[support]
    )


def _lattice_weights(table: tables.Table, halves: Array, steps: Array, is_square: bool) -> Array:
    """The optimum has the symmetries of the rectangle, so each orbit has one unknown."""
    across, along = (
        (np.arange(2 * h + 1) * step) ** 2 for h, step in zip(halves, steps, strict=True)
    )
    values, nodes = table.at(across[:, None] + along), np.indices(tuple(halves + 1)).reshape(2, -1)
    nodes = nodes[:, nodes[0] <= nodes[1]] if is_square else nodes
    images, gram = [nodes, nodes[::-1]] if is_square else [nodes], np.zeros(())
    for image in images:
        first, second = (
            (abs(a[:, None] - b), 2 * h - a[:, None] - b)
            for a, b, h in zip(nodes, image, halves, strict=True)
        )
        gram = gram + sum(values[i, j] for i in first for j in second)
    best = working_set.minimize(lambda i, j: gram[np.ix_(i, j)], len(gram))
    weights = np.zeros(2 * halves + 1)
    for image in images:
        weights[tuple(image[:, best.support])] += best.weights
    weights = weights + weights[::-1]
    weights = weights + weights[:, ::-1]
    return np.asarray(weights / math.fsum(weights.flat))


def _lattice_potentials(table: tables.Table, weights: Array, halves: Array, steps: Array) -> Array:
    """P on the finer lattice of one quarter, by a matrix product for each distance between rows."""
    (rows, columns), fine = halves.tolist(), np.arange(_SAMPLES) / _SAMPLES
    shifts = np.arange(-2 * columns, columns + 1)
    along = ((shifts[:, None] + fine) * steps[1]) ** 2
    padded = np.pad(weights, ((rows, 2 * rows), (columns, 2 * columns)))
    sources = np.arange(columns + 1)[:, None] - shifts + columns
    total = np.zeros(((rows + 1) * (columns + 1), _SAMPLES**2))
    for shift in range(-2 * rows, rows + 1):
        values = table.at((((shift + fine) * steps[0]) ** 2)[:, None] + along[:, None])
        masses = padded[rows - shift : 2 * rows + 1 - shift, sources]
        total += masses.reshape(len(total), -1) @ values.reshape(len(shifts), -1)
    grid = total.reshape(rows + 1, columns + 1, _SAMPLES, _SAMPLES).transpose(0, 2, 1, 3)
    return grid.reshape((rows + 1) * _SAMPLES, -1)[: rows * _SAMPLES + 1, : columns * _SAMPLES + 1]


def on_disk(kernel: Formula, disk: Round, rough: search.Rough) -> Finding | None:
    """The circles of a search, whose means come from the trapezoidal rule.

    With m nodes, that rule errs by at most 2ζ(3)·max|f‴|/m³ for a periodic f.
    """
    if (table := tables.tabulate(kernel.formula, disk.diameter)) is None:
        return None
    radii = np.clip(rough.points[:, 0] / FLOATS.number(disk.diameter), 0, 0.5)
    weights = rough.weights / math.fsum(rough.weights)
    places = np.append(np.linspace(0, 0.5, _RADII), radii)[:, None]
    with Balls(64):
        turns = (flint.arb(2 * k + 1) / (4 * _ANGLES) for k in range(_ANGLES))
        chords = np.array([float(4 * turn.sin_pi() ** 2) for turn in turns])
    potentials, error = np.zeros(len(places)), table.error_of_mean(_ANGLES + len(radii))
    for radius, weight in track(zip(radii, weights, strict=True), "circles", len(radii)):
        # Every n-th node is a trapezoidal rule too, if n is odd and the first is the (n+1)/2-th.
        stride = next(n for n in (15, 5, 3, 1) if n * radius <= 0.5)
        nodes = chords[stride // 2 :: stride]
        for rows in np.array_split(np.arange(len(places)), 32 // stride):
            squares = (places[rows] - radius) ** 2 + places[rows] * radius * nodes
            potentials[rows] += weight * table.at(squares).mean(axis=1)
        third = table.bounds[1:] @ (radius, 3 * radius**2, radius**3)
        error += weight * 2.41 * third / (2 * len(nodes)) ** 3
    third = table.bounds[3:] * (0.5 / (_RADII - 1)) ** 3
    least = tables.least_between(potentials[:_RADII], error, third)
    energy = float(weights @ potentials[_RADII:])
    points = EXPRESSIONS.array(radii[:, None]) * disk.diameter
    error += table.error_of_mean(len(radii))
    return _finding("atoms by exchange", energy, error, least, points, weights)


def _finding(
    method: str, energy: float, error: float, least: float, points: Array, weights: Array
) -> Finding | None:
    """None where the samples are too coarse for the kernel, and prove next to nothing."""
    if not energy - least < 0.02 * abs(energy):
        return None
    with Balls(128):
        ball: Any = flint.arb(energy, error)
        return Finding(method, ball, 2 * flint.arb(least) - ball, True, None, points, weights)
