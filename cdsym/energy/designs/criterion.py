"""The variance of an estimator as a function of its design."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.finite.linear import border, solve_midpoints
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import FLOATS, dot

# Keeps the search in floats going where the Gram matrix is singular. Results never include it.
_NUGGET = 1e-11


@dataclass(frozen=True)
class Criterion:
    """wᵀKw for the weights of the OLSE or the BLUE. A singular kernel's diagonal is left out."""

    kernel: Kernel
    is_blue: bool
    regressor: Any
    variables: tuple[Any, ...]

    def f(self, points: Array, numbers: Arithmetic) -> Array:
        known = dict(zip(self.variables, points.T, strict=True))
        with np.errstate(all="ignore"):
            return np.asarray(numbers.zeros(len(points)) + evaluate(self.regressor, known, numbers))

    def diagonal(self, points: Array, numbers: Arithmetic) -> Array:
        if self.kernel.is_singular or self.kernel.is_stationary:
            own = self.gram(points[:1], numbers)[0, 0]
            return np.asarray(numbers.zeros(len(points)) + own)
        blocks = np.array_split(points, -(-len(points) // 64))
        return np.concatenate([self.kernel.values(b, b, numbers).diagonal() for b in blocks])

    def gram(self, points: Array, numbers: Arithmetic) -> Array:
        gram = self.kernel.values(points, points, numbers)
        if self.kernel.is_singular:
            np.fill_diagonal(gram, numbers.number(0))
        return np.clip(gram, -1e100, 1e100) if isinstance(numbers, Floats) else gram

    def _system(self, gram: Array, f: Array, numbers: Arithmetic) -> Array:
        if isinstance(numbers, Floats):
            gram = gram + _NUGGET * (np.abs(gram).max(initial=0) or 1) * np.eye(len(gram))
        return border(gram, f[None, :], numbers)

    def weights(self, gram: Array, f: Array, numbers: Arithmetic) -> Array:
        if not self.is_blue:
            return np.asarray(f / (f * f).sum())
        target = np.append(numbers.zeros(len(f)), numbers.number(1))
        return solve_midpoints(self._system(gram, f, numbers), target, numbers)[:-1]

    def with_one_more(self, gram: Array, f: Array, cross: Array, own: Array, new_f: Array) -> Array:
        """The variance after adding each candidate, whose kernel values are `cross` and `own`."""
        with np.errstate(all="ignore"):
            if self.is_blue and f.any():
                inverse = np.linalg.inv(self._system(gram, f, FLOATS))
                columns = np.column_stack([cross, new_f])
                solved = columns @ inverse
                spread = own - (solved * columns).sum(axis=1)
                floor = 10 * _NUGGET * np.abs(gram).max() + 1e-300
                values = -inverse[-1, -1] - solved[:, -1] ** 2 / np.maximum(spread, floor)
            else:
                total = f @ gram @ f + 2 * new_f * (cross @ f) + new_f**2 * own
                values = total / (f @ f + new_f**2) ** 2
        return np.asarray(np.where(np.isnan(values), np.inf, values))

    def with_gradient(
        self, z: Array, place: Callable[[Array], Array], moves: Array, numbers: Arithmetic
    ) -> tuple[Any, Array]:
        """The variance at the points place(z), and its gradient in z.

        The differences are taken between z + moves[0] and z + moves[1], one axis at a time.
        """
        points = place(z)
        gram, f = self.gram(points, numbers), self.f(points, numbers)
        weights = self.weights(gram, f, numbers)
        potentials = dot(gram, weights, numbers)
        value = dot(weights, potentials, numbers)
        by_f = (
            -2 * value * weights
            if self.is_blue
            else (2 * potentials - 4 * value * f) / (f * f).sum()
        )

        def response(axis: int, move: Array) -> Array:
            """What the variance gains, to first order, as each point alone moves."""
            moved = z.copy()
            moved[:, axis] += move[:, axis]
            moved = place(moved)
            cross = self.kernel.values(moved, points, numbers)
            np.fill_diagonal(cross, self.diagonal(moved, numbers) / 2)
            cross = np.clip(cross, -1e100, 1e100) if isinstance(numbers, Floats) else cross
            return np.asarray(
                2 * weights * dot(cross, weights, numbers) + by_f * self.f(moved, numbers)
            )

        changes = [
            response(axis, moves[1]) - response(axis, moves[0]) for axis in range(z.shape[1])
        ]
        return value, np.column_stack(changes) / (moves[1] - moves[0])
