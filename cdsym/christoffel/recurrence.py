"""Orthonormal polynomials in float64, evaluated by a recurrence over blocks of one degree.

Monomial coefficients lose a digit or so per degree. The recurrence loses next to nothing:

    Q_k = mix_k · C_k − history_k · (the polynomials just before Q_k),

where the candidates C_1 are the offsets x − center, and C_k holds all products Q_1 ⊗ Q_{k−1}.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import Array, Balls, Floats, NeedsMoreBits
from cdsym.arithmetic.balls import magnitude
from cdsym.measures.matrices import MomentTable


class Step(NamedTuple):
    mix: Array
    history: Array


def candidates(linear: Array, previous: Array) -> Array:
    """Every product of a row of `linear` with a row of `previous`."""
    return np.asarray(linear[:, None, :] * previous[None, :, :]).reshape(-1, linear.shape[1])


@dataclass(frozen=True)
class Recurrence:
    """`constant` is Q_0. `checks[k − 1]` yields the relations of degree k, if there are any."""

    center: Array
    constant: float
    steps: list[Step]
    checks: list[Step] | None = None

    def run(self, offsets: Array, floats: Floats, check: bool = False) -> tuple[Array, list[Array]]:
        """The basis (rows) at center + `offsets`; with `check`, each degree's relations."""
        ends = np.cumsum([1, *(len(step.mix) for step in self.steps)])
        values = np.empty((ends[-1], offsets.shape[1]))
        values[0] = self.constant
        residuals = []
        for k, step in enumerate(self.steps):
            end = ends[k]
            products = candidates(values[1 : ends[1]], values[ends[k - 1] : end]) if k else offsets
            earlier = values[end - step.history.shape[1] : end]
            values[end : ends[k + 1]] = (
                floats.array(step.mix) @ products - floats.array(step.history) @ earlier
            )
            if check and self.checks:
                mix, history = self.checks[k]
                residuals.append(mix @ products - history @ values[: ends[k + 1]])
        return values, residuals


def from_moments(
    table: MomentTable, standard: Array, basis: Array, center: Array, balls: Balls
) -> Recurrence:
    """The block three-term recurrence of an orthonormal `basis` over `standard`, in float64."""
    ends = [0, *np.cumsum(np.bincount(standard.sum(axis=1)))]
    blocks = [slice(low, high) for low, high in itertools.pairwise(ends) if high > low]
    steps = []
    if len(blocks) > 1:
        linear = basis[: ends[2], blocks[1]]
        mix = balls.zeros(linear.shape[1], len(center))
        mix[:, np.argmax(standard[1 : ends[2]], axis=1)] = linear[1:].T
        at_center = linear[0] + balls.matmul(mix, balls.array(center)[:, None])[:, 0]
        steps.append(Step(mix, -at_center[:, None] / basis[0, 0]))
        lower = blocks[-1].start
        shifted = [
            table.matrix(balls, standard[:lower] + step, standard) for step in standard[: ends[2]]
        ]
        # products[i][a, b] = ∫ Q_{1,i} P_a P_b dμ
        products = [
            balls.matmul(
                basis[:lower, :lower].T,
                balls.matmul(sum(m * c for m, c in zip(shifted, weights, strict=True)), basis),
            )
            for weights in linear.T
        ]
        for older, old, new in zip(blocks, blocks[1:], blocks[2:], strict=False):
            forward = np.vstack([product[old, new] for product in products])
            backward = np.vstack([product[old, older.start : old.stop] for product in products])
            mix = balls.solve(balls.matmul(forward.T, forward), forward.T)
            steps.append(Step(mix, balls.matmul(mix, backward)))
    for mix, history in steps:
        error = magnitude([entry.rad() for entry in [*mix.flat, *history.flat]])
        if not error < 1e-20 * min(magnitude(mix), 1):
            raise NeedsMoreBits
    rounded = [Step(mix.astype(float), history.astype(float)) for mix, history in steps]
    return Recurrence(center, float(basis[0, 0]), rounded)
