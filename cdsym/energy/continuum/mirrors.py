"""A radial kernel on a rectangle, as a kernel on one quarter of it.

The energy is convex and invariant under both reflections, so some minimiser is symmetric.
"""

import itertools
from functools import reduce

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.results import Finding

_SIGNS = np.array(list(itertools.product((1, -1), repeat=2)))


class Mirrored(Kernel):
    """The mean of K(x, (±y₁, ±y₂))."""

    dim = 2

    def __init__(self, kernel: Formula) -> None:
        self.kernel = kernel

    def definiteness(self, dim: int) -> Definiteness:
        return self.kernel.definiteness(dim)

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        images = (y * signs.astype(y.dtype) if signs.min() < 0 else y for signs in _SIGNS)
        return np.asarray(
            reduce(np.add, (self.kernel.values(x, z, arithmetic) for z in images)) / 4
        )


def unfolded(found: Finding, bits: int) -> Finding:
    """`found` with each atom shared among its distinct images."""
    assert found.points is not None and found.weights is not None
    off_axis = found.points.astype(float) != 0
    atoms, images = np.nonzero((off_axis[:, None] | (_SIGNS > 0)).all(axis=2))
    with Balls(bits) as balls:
        found.points = balls.array(found.points)[atoms] * _SIGNS[images].astype(object)
        found.weights = (balls.array(found.weights) / balls.array(2 ** off_axis.sum(axis=1)))[atoms]
    return found
