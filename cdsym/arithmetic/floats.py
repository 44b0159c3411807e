"""float64 arithmetic, and the estimate of its rounding error."""

import contextlib
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic.balls import Balls
from cdsym.arithmetic.interface import Arithmetic, Array, Scalar, each
from cdsym.arithmetic.numbers import Number

EPSILON = float(np.finfo(float).eps)

# The promise is 1e-8. One rerun can agree by chance, so it must agree far better than that;
# more reruns need a smaller margin.
_AGREEMENT_BY_RERUN = (1e-12, 3e-11, 5e-10, 8e-10, 1.2e-9, 1.6e-9)
# Moves of a few ulps often round to the same result, so they are magnified, and their effect
# is scaled back.
_MAGNIFICATION = 2.0**16


def nearest_float(value: Number) -> float:
    """`value` rounded to float64; infinite if it is too large."""
    if isinstance(value, float):
        return value
    if isinstance(value, Fraction):
        with contextlib.suppress(OverflowError):
            return value.numerator / value.denominator
    with Balls(128) as balls:
        ball = balls.number(value)
    if not ball.is_zero() and ball.rel_accuracy_bits() < 60:
        with Balls(4096) as balls:
            ball = balls.number(value)
    return float(ball)


class Floats(Arithmetic):
    """float64. With a `seed`, every number that enters is moved by a magnified rounding error."""

    dtype: Any = np.float64

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self._random = None if seed is None else np.random.default_rng(seed)

    def number(self, value: Number) -> Scalar:
        return self.array([value])[0]

    def array(self, values: Any) -> Array:
        entries = np.asarray(values)
        if entries.dtype == object:
            entries = each(nearest_float, entries)
        floats = entries.astype(self.dtype, copy=False)
        if self._random is None:
            return floats
        size = _MAGNIFICATION * np.finfo(self.dtype).eps
        return np.asarray(floats * (1 + self._random.uniform(-2, 2, floats.shape) * size))

    def zeros(self, *shape: int) -> Array:
        return np.zeros(shape)

    def ones(self, *shape: int) -> Array:
        return np.ones(shape)

    def matmul(self, left: Array, right: Array) -> Array:
        return np.asarray(left @ right)

    def solve(self, matrix: Array, right: Array) -> Array:
        return np.linalg.solve(matrix, right)

    def normalizers(self, squared_norms: Array) -> Array:
        return np.asarray(np.sqrt(squared_norms))


class LongFloats(Floats):
    """The processor's widest floats, for arrays that already hold floats.

    They have 11 bits more on x86, and are slow. Where they are just float64, estimates say so.
    """

    dtype = np.longdouble


def aligned_rows(rows: int, columns: int, dtype: Any = np.float64) -> Array:
    """Like `np.empty`, but starting on a cache line, which speeds up elementwise work."""
    memory = np.empty(rows * columns + 8, dtype)
    skipped = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skipped : skipped + rows * columns].reshape(rows, columns)


def column_squares(matrix: Array) -> Array:
    """The squared norm of each column."""
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def rounding_errors(
    compute: Callable[[Floats], Array], values: Array | None = None, seed: int = 0
) -> Array:
    """Errors of the size and shape that rounding leaves in `values` = compute(Floats())."""
    errors = compute(Floats(seed)) - (compute(Floats()) if values is None else values)
    errors *= 1 / _MAGNIFICATION
    return np.asarray(errors)


def accurate_columns(
    compute: Callable[[Floats], Array], values: Array, squares: Array, may_leave: float = 0
) -> Array:
    """Where the error of `values` = compute(Floats()) is below 1e-8 of √`squares`.

    It stops early if only the share `may_leave` of the columns is still in doubt.
    """
    in_range = (squares > 1e-280) & (squares < 1e280)
    errors = np.zeros(len(squares))
    trusted = np.zeros(len(squares), dtype=bool)
    for seed, agreement in enumerate(_AGREEMENT_BY_RERUN):
        changes = column_squares(rounding_errors(compute, values, seed))
        errors = np.maximum(errors, np.sqrt(changes / squares))
        trusted = in_range & (errors <= agreement)
        in_doubt = in_range & ~trusted & (errors <= _AGREEMENT_BY_RERUN[-1])
        if in_doubt.sum() <= may_leave * len(squares):
            break
    return trusted


def checked_columns(compute: Callable[[Floats], Array]) -> tuple[Array, Array]:
    """A matrix computed in float64, and which of its columns are accurate to 1e-8 in norm.

    The error is estimated by computing again with every input moved. `compute` must pass each
    coefficient through `Floats.array`, so that the moves stand for all of its rounding errors.
    """
    with np.errstate(all="ignore"):
        values = compute(Floats())
        return values, accurate_columns(compute, values, column_squares(values))
