"""Orthonormal polynomials in float64, evaluated by a recurrence over blocks of one degree.

Monomial coefficients lose a digit or so per degree. The recurrence loses next to nothing:

    Q_k = mix_k · C_k − history_k · (the polynomials just before Q_k),

where the candidates C_1 are the offsets x − center, and C_k holds all products Q_1 ⊗ Q_{k−1}.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import Array, Balls, Floats, NeedsMoreBits
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import aligned_rows
from cdsym.measures.matrices import MomentTable


class Step(NamedTuple):
    mix: Array
    history: Array


def candidates(linear: Array, previous: Array, out: Array | None = None) -> Array:
    """Every product of a row of `linear` with a row of `previous`."""
    shape = len(linear), *previous.shape
    products = np.multiply(linear[:, None], previous, None if out is None else out.reshape(shape))
    return np.asarray(products).reshape(-1, shape[2])


@dataclass(frozen=True)
class Recurrence:
    """`constant` is Q_0. `checks[k − 1]` yields the relations of degree k, if there are any."""

    center: Array
    constant: float
    steps: list[Step]
    checks: list[Step] | None = None

    @cached_property
    def ends(self) -> list[int]:
        """How many polynomials there are up to each degree."""
        return [*itertools.accumulate((len(step.mix) for step in self.steps), initial=1)]

    def three_term(self) -> "Recurrence":
        """Without the history before the last two degrees, which is only rounding error."""
        sizes = [0, 1, *(len(step.mix) for step in self.steps)]
        steps = [
            Step(mix, history[:, history.shape[1] - older - old :])
            for (mix, history), older, old in zip(self.steps, sizes, sizes[1:], strict=False)
        ]
        return replace(self, steps=steps)

    @cached_property
    def _by_seed(self) -> dict[tuple[type, int | None], list[Array]]:
        return {}

    def _matrices(self, kind: type[Floats], seed: int | None) -> list[Array]:
        """Each step as one matrix, moved as for the rerun `seed`; kept for later chunks."""
        if (kind, seed) not in self._by_seed:
            floats = kind(None if seed is None else seed + 1000)
            matrices = [floats.array(np.hstack([-history, mix])) for mix, history in self.steps]
            self._by_seed[kind, seed] = matrices
        return self._by_seed[kind, seed]

    def run(self, offsets: Array, floats: Floats, check: bool = False) -> tuple[Array, list[Array]]:
        """The basis (rows) at center + `offsets`; with `check`, each degree's relations."""
        ends = self.ends
        widths = [step.mix.shape[1] for step in self.steps]
        count = offsets.shape[1]
        # The candidates are formed right after the history, so one product makes each degree.
        values = aligned_rows(ends[-1] + max(widths, default=0), count, floats.dtype)
        values[0] = self.constant
        residuals = []
        for k, matrix in enumerate(self._matrices(type(floats), floats.seed)):
            end, stop = ends[k], ends[k] + widths[k]
            products = values[end:stop]
            if k:
                candidates(values[1 : ends[1]], values[ends[k - 1] : end], products)
            else:
                products[:] = offsets
            block = np.dot(matrix, values[stop - matrix.shape[1] : stop])
            if check and self.checks:
                residuals.append(self.checks[k].mix @ products)
            values[end : ends[k + 1]] = block
            if check and self.checks:
                residuals[k] -= self.checks[k].history @ values[: ends[k + 1]]
        return values[: ends[-1]], residuals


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
                balls.matmul(np.tensordot(weights, np.array(shifted), 1), basis),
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
