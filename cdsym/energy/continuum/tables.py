"""A smooth radial kernel as a piecewise polynomial in floats, with a rigorous bound on its error.

The bounds assume only that +, × and √ are rounded correctly.
"""

import math
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import EPSILON, Array, Balls
from cdsym.energy.continuum.series import taylor
from cdsym.energy.kernels.analysis import T

_PIECES, _ORDER = 1024, 5


@dataclass(frozen=True)
class Table:
    """ψ at distances up to 1, in some unit of length.

    `bounds[k]` bounds the k-th derivative of x ↦ ψ(|x|) in any direction, for k ≤ 3.
    """

    coefficients: Array
    error: float
    bounds: Array

    def at(self, squares: Array) -> Array:
        """ψ(√squares). `error` allows for 16 roundings in the distance, each of a number ≤ 1."""
        places = np.sqrt(squares) * _PIECES
        pieces = np.minimum(places.astype(np.intp), _PIECES - 1)
        places -= pieces + 0.5
        values = self.coefficients[-1].take(pieces)
        for row in self.coefficients[-2::-1]:
            values *= places
            values += row.take(pieces)
        return np.asarray(values)

    def error_of_mean(self, terms: int) -> float:
        """The error of a weighted mean of so many values, in any order of summation."""
        return float(self.error + 4 * (terms + 100) * EPSILON * self.bounds[0])


def tabulate(profile: Any, unit: Any) -> Table | None:
    """The table of ψ(unit·t), where ψ′(0) = 0; None if it has no finite Taylor models."""
    rows, errors, sizes = [], [], []
    with Balls(128) as balls:
        step = balls.number(unit) / _PIECES
        for piece in range(_PIECES):
            # A model reaches a whole step each way, so a rounded distance cannot leave it.
            cell = (piece + flint.arb(0.5)) * step, step
            coefficients, rest = taylor(profile, T, cell, _ORDER, {}, balls)
            rows.append(coefficients.astype(float))
            errors.append(float(rest + sum(c.rad() for c in coefficients)))
            sizes.append([*(float(c.abs_upper()) for c in coefficients), float(rest)])
    # A formula that has no series comes back as a constant.
    if not np.isfinite(sizes).all() or not np.array(sizes)[:, 1:-1].any(axis=1).all():
        return None
    # The last size bounds the last derivative on the whole piece, so Taylor's formula applies.
    factors = np.array([[math.perm(j, k) for k in range(4)] for j in range(_ORDER + 1)])
    bounds = 1.001 * (sizes @ factors).max(axis=0) * _PIECES ** np.arange(4)
    # Across the radius, a third derivative gains at most (2/√3)·|ψ″ − ψ′/t|/t ≤ sup|ψ‴|/√3.
    bounds[3] *= 1.58
    error = 1.001 * max(errors) + 32 * EPSILON * (bounds[0] + bounds[1])
    return Table(np.transpose(rows).copy(), float(error), bounds)


def least_between(values: Array, error: float, third: Array) -> float:
    """A lower bound on a function, from `values` within `error` on a grid of odd sides.

    `third` bounds its third derivative along each axis, in steps of the grid. A quadratic
    interpolant lies above its Bernstein coefficients, and has the Lebesgue constant 5/4.
    """
    rounding = 64 * EPSILON * np.abs(values).max()
    for axis in range(values.ndim):
        values = np.moveaxis(values, axis, 0).copy()
        values[1::2] = 2 * values[1::2] - (values[:-1:2] + values[2::2]) / 2
        values = np.moveaxis(values, 0, axis)
        error = 1.25 * error + 0.0642 * third[axis]
    return float(values.min() - 1.001 * error - rounding)
