"""Optima on a box as constant densities on graded cells, faces, edges and corners.

The kernel is fitted by a sum of Gaussians, whose means over a pair of cells split into one factor
for each axis. This also serves singular kernels. The optimum has the symmetry of the box, so each
piece of an axis is joined with its mirror image.
"""

import itertools
import math
from functools import reduce
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import erfc

from cdsym.arithmetic import Array
from cdsym.energy.continuum import steps
from cdsym.energy.continuum.regions import Cuboid
from cdsym.energy.finite import working_set
from cdsym.energy.finite.linear import border
from cdsym.energy.kernels.analysis import T, blow_up
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import EXPRESSIONS, FLOATS
from cdsym.energy.results import Finding
from cdsym.measures import Empirical, Interval, Measure, Mixture, Product, Signed

_PIECES = {1: 100, 2: 30, 3: 11, 4: 5, 5: 3}


def _gaussian_sum(kernel: Formula, diameter: float) -> tuple[Array, Array, float] | None:
    """Rates a, coefficients c and the error of ψ ≈ Σ c·exp(−a t²), where c ≥ 0 unless a = 0."""
    rates = np.append(0, np.exp(np.arange(-9, 53, 0.4)) / diameter**2)
    t = diameter * np.exp(np.linspace(-25, 0, 1200))
    t[0] *= kernel.is_singular
    values = kernel.at(kernel.formula, {T: t}, FLOATS)
    scales = np.maximum(np.abs(values), np.abs(values[-200:]).mean())
    design = np.column_stack([np.exp(-np.outer(t * t, rates)), -np.ones(len(t))]) / scales[:, None]
    norms = np.linalg.norm(design, axis=0)
    fit = nnls(design / norms, values / scales, maxiter=10**5)[0] / norms
    error = float(np.abs(design @ fit - values / scales).max())
    fit[0] -= fit[-1]
    return (rates[fit[:-1] != 0], fit[:-1][fit[:-1] != 0], error) if error < 1e-6 else None


def _means(left: Array, right: Array, rate: float) -> Array:
    """The means of exp(−rate·(x − y)²) over pairs of intervals, which may be points."""
    (a, b), (c, d), root = left.T[:, :, None], right.T[:, None, :], math.sqrt(rate)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    x, y = (p[..., None] + (q - p)[..., None] * (nodes + 1) / 2 for p, q in ((a, b), (c, d)))
    smooth = np.exp(-rate * (x[..., None] - y[..., None, :]) ** 2) @ weights @ weights / 4

    def once(z: Array) -> Array:
        return np.asarray(-np.sign(z) * erfc(root * abs(z)))

    def twice(z: Array) -> Array:
        return np.asarray(
            np.exp(-rate * z * z) / (root * np.sqrt(np.pi)) - abs(z) * erfc(root * abs(z))
        )

    with np.errstate(all="ignore"):
        overlap = 2 * np.maximum(np.minimum(b, d) - np.maximum(a, c), 0)
        both = (twice(b - c) + twice(a - d) - twice(a - c) - twice(b - d) + overlap) / (
            (b - a) * (d - c)
        )
        one = (np.sign(b - c) - np.sign(a - d) + (once(b - c) - once(a - d))) / (b - a + d - c)
        sharp = np.where((b > a) & (d > c), both, one) * np.sqrt(np.pi) / (2 * root)
    return np.asarray(np.where(root * np.maximum(b - a, d - c) < 0.3, smooth, sharp))


def _folded(left: Array, right: Array, length: float, rates: Array) -> Array:
    mirrored = length - right[:, ::-1]
    means = [(_means(left, right, rate) + _means(left, mirrored, rate)) / 2 for rate in rates]
    return np.array(means)


def _assemble(factors: list[Array], coefficients: Array) -> Array:
    """Σ_j c_j ⊗_axes factors[axis][j], with the last axis by one matrix product."""
    head = coefficients[:, None, None]
    for factor in factors[:-1]:
        head = np.array([np.kron(one, other) for one, other in zip(head, factor, strict=True)])
    product = np.tensordot(head, factors[-1], (0, 0)).transpose(0, 2, 1, 3)
    return product.reshape(head.shape[1] * factors[-1].shape[1], -1)


def solve(kernel: Formula, box: Cuboid, signed: bool) -> Finding | None:
    """The best measure on the cells. The lower bound is estimated from samples of P."""
    lengths = FLOATS.array(box.high - box.low)
    if box.dim not in _PIECES or not (fit := _gaussian_sum(kernel, float(np.linalg.norm(lengths)))):
        return None
    rates, coefficients, error = fit
    # Cells shrink towards the boundary, where densities blow up.
    edges = np.linspace(0, 1, _PIECES[box.dim] + 1) ** (3 if kernel.is_singular else 2) / 2
    pieces = np.column_stack([np.append(0, edges[:-1]), edges])
    probes = np.repeat(
        np.union1d(edges, pieces.mean(axis=1) if box.dim < 3 else [])[:, None], 2, axis=1
    )
    gram, at_probes = (
        _assemble(
            [_folded(rows * side, pieces * side, side, rates) for side in lengths], coefficients
        )
        for rows in (pieces, probes)
    )
    labels = np.array(list(itertools.product(range(len(pieces)), repeat=box.dim)))
    # On a line the atoms are left out, because `steps` bounds densities.
    strength = 0 if box.dim == 1 else blow_up(kernel.formula)
    usable = np.flatnonzero((labels > 0).sum(axis=1) > (-1 if strength is None else int(strength)))
    gram = gram[np.ix_(usable, usable)]
    if signed:
        system = border(gram, np.ones((1, len(gram))), FLOATS)
        support, weights = (
            np.arange(len(gram)),
            np.linalg.solve(system, np.eye(len(system))[-1])[:-1],
        )
    else:
        support, weights, _ = working_set.minimize(lambda i, j: gram[np.ix_(i, j)], len(gram))
    energy = float(weights @ gram[np.ix_(support, support)] @ weights)
    potentials = at_probes[:, usable[support]] @ weights
    lower = min(2 * float(potentials.min()) - energy, energy) - error * abs(energy)
    found = Finding(
        "graded cells", energy, lower, False, status="unknown" if signed else "attained"
    )
    _describe(found, box, pieces, labels[usable[support]], weights, signed)
    if box.dim == 1 and not signed:
        masses = np.bincount(support, weights, len(usable))
        if proved := steps.bounds(kernel.formula, box.high[0] - box.low[0], edges, masses):
            (found.energy, found.lower), found.rigorous = proved, True
    return found


def _describe(
    found: Finding, box: Cuboid, pieces: Array, labels: Array, weights: Array, signed: bool
) -> None:
    def both_sides(low: Any, high: Any, piece: Array) -> Measure:
        a, b = EXPRESSIONS.array(piece) * (high - low)
        if a == b:
            return Empirical([low, high])
        return Mixture([(1, Interval(low + a, low + b)), (1, Interval(high - b, high - a))])

    sides = list(zip(box.low, box.high, strict=True))
    axes = [[both_sides(low, high, piece) for piece in pieces] for low, high in sides]
    cells = [
        reduce(Product, [axis[i] for axis, i in zip(axes, row, strict=True)]) for row in labels
    ]
    terms = list(zip(weights.tolist(), cells, strict=True))
    found.measure = Signed(terms) if signed else Mixture(terms)
    dims = (labels > 0).sum(axis=1)
    if (dims == 0).any():
        found.points = np.array(list(itertools.product(*sides)))
        found.weights = np.full(2**box.dim, weights[dims == 0].sum() / 2**box.dim)
    found.components = [
        {
            "kind": "density" if k == box.dim else f"faces of dimension {k}",
            "mass": weights[dims == k].sum(),
        }
        for k in np.unique(dims[dims > 0])
    ]
