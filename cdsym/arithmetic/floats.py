"""float64 arithmetic, and the estimate of its rounding error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic.balls import Balls
from cdsym.arithmetic.interface import Arithmetic, Array, Scalar, each
from cdsym.arithmetic.numbers import Number

EPSILON = float(np.finfo(float).eps)

# The promise is 1e-8. One rerun can agree by chance, so it must agree far better than that;
# three reruns need a smaller margin.
_AGREEMENT_BY_RERUN = (1e-12, 3e-11, 5e-10)
# Moves of a few ulps often round to the same result, so they are magnified, and their effect
# is scaled back.
_MAGNIFICATION = 2.0**16


def nearest_float(value: Number) -> float:
    """`value` rounded to float64; infinite if it is too large."""
    if isinstance(value, float):
        return value
    with Balls(128) as balls:
        ball = balls.number(value)
    if not ball.is_zero() and ball.rel_accuracy_bits() < 60:
        with Balls(4096) as balls:
            ball = balls.number(value)
    return float(ball)


class Floats(Arithmetic):
    """float64. With a `seed`, every number that enters is moved by a magnified rounding error."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self._random = None if seed is None else np.random.default_rng(seed)

    def number(self, value: Number) -> Scalar:
        return self.array([value])[0]

    def array(self, values: Any) -> Array:
        entries = np.asarray(values)
        if entries.dtype == object:
            entries = each(nearest_float, entries)
        floats = entries.astype(float, copy=False)
        if self._random is None:
            return floats
        return floats * (1 + self._random.uniform(-2, 2, floats.shape) * _MAGNIFICATION * EPSILON)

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


def checked_columns(compute: Callable[[Floats], Array]) -> tuple[Array, Array]:
    """A matrix computed in float64, and which of its columns are accurate to 1e-8 in norm.

    The error is estimated by computing again with every input moved. `compute` must pass each
    coefficient through `Floats.array`, so that the moves stand for all of its rounding errors.
    """
    with np.errstate(all="ignore"):
        values = compute(Floats())
        squared_norms = np.einsum("ij,ij->j", values, values)
        in_range = (squared_norms > 1e-280) & (squared_norms < 1e280)
        errors = np.zeros(values.shape[1])
        for seed, agreement in enumerate(_AGREEMENT_BY_RERUN):
            change = compute(Floats(seed)) - values
            squared_errors = np.einsum("ij,ij->j", change, change) / squared_norms
            errors = np.maximum(errors, np.sqrt(squared_errors) / _MAGNIFICATION)
            trusted = in_range & (errors <= agreement)
            hopeless = not (errors <= _AGREEMENT_BY_RERUN[-1]).any()
            if hopeless or (trusted == in_range).all():
                break
    return values, trusted
