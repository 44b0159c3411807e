"""Kernel values in floats, a block at a time, and how far they can be trusted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Floats, each
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import FLOATS
from cdsym.errors import InputError
from cdsym.progress import track

# Blocks of this many entries stay in the processor's cache.
_BLOCK = 1 << 15
_TILE = 192


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that cut a matrix into blocks of rows."""
    step = max(1, _BLOCK // max(columns, 1))
    starts = range(0, rows, step)
    for start in track(starts, "kernel values") if rows * columns > 10**8 else starts:
        yield slice(start, start + step)


def float_matrix(kernel: Kernel, x: Array, y: Array) -> Array:
    """K(x_i, y_j) in floats."""
    if not isinstance(kernel, Formula):
        return kernel.values(x, y, FLOATS)
    matrix = np.empty((len(x), len(y)))
    for rows in row_blocks(*matrix.shape):
        matrix[rows] = kernel.values(x[rows], y, FLOATS)
    return matrix


def rounding_error(kernel: Kernel, x: Array, y: Array, floats: Floats = FLOATS) -> float:
    """The largest error among a few float values. A formula such as 1 − exp(−t²) cancels."""
    if not isinstance(kernel, Formula) or not kernel.formula.has(sympy.Add, sympy.sin, sympy.cos):
        return 0.0
    x, y = x[:: -(-len(x) // 4)], y[:: -(-len(y) // 5)]
    rough = kernel.values(x, y, floats)
    with Balls(1024) as balls:
        precise = kernel.values(as_balls(x, balls), as_balls(y, balls), balls)
        errors = (as_balls(rough, balls) - precise).astype(float)
    return float(np.abs(errors[np.isfinite(errors)]).max(initial=0))


def as_balls(values: Any, balls: Balls) -> Array:
    """Floats of either width, without rounding."""
    head = np.asarray(values).astype(float)
    with np.errstate(invalid="ignore"):
        return np.asarray(balls.array(head) + balls.array((values - head).astype(float)))


def weighted_sum(
    kernel: Kernel, left: tuple[Array, Array], right: tuple[Array, Array], floats: Floats
) -> Array:
    """Σ K(x_i, y_j) v_i w_j and the sum of its terms' sizes, for two pairs (points, weights).

    Square tiles keep each sum short, and the same atoms on both sides need only half of them.
    """
    (x, v), (y, w), totals = left, right, []
    width = max(_TILE, _BLOCK // len(x))
    height = width if left is right else max(_TILE, _BLOCK // len(y))
    starts = range(0, len(x), height)
    for i in track(starts, "kernel values") if len(x) * len(y) > 10**8 else starts:
        rows, sums = slice(i, i + height), []
        for j in range(0, i + 1 if left is right else len(y), width):
            columns = slice(j, j + width)
            tile = kernel.values(x[rows], y[columns], floats)
            copies = 2 if left is right and i != j else 1
            value = (tile @ w[columns] * v[rows]).sum()
            size = np.abs(tile, out=tile) @ np.abs(w[columns]) @ np.abs(v[rows])
            sums.append((copies * value, copies * size))
        totals.append(np.transpose(sums).copy().sum(axis=1))
    return np.asarray(np.transpose(totals).copy().sum(axis=1))


def require_finite(kernel: Kernel, values: Array) -> Array:
    """`values` of the kernel, unless some are undefined or infinite."""
    finite = each(_is_finite, values).all() if values.dtype == object else np.isfinite(values.sum())
    if not finite:
        cause = (
            "infinite at coincident points" if kernel.is_singular else "undefined at some points"
        )
        raise InputError(f"the kernel {kernel} is {cause}")
    return values


def _is_finite(value: Any) -> bool:
    if hasattr(value, "free_symbols"):
        return not value.has(sympy.zoo, sympy.oo, sympy.nan, sympy.I)
    return bool(value.is_finite())
