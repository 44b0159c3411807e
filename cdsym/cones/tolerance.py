"""What is zero within the uncertainty of the input, by the rule of `measures.uncertainty`.

A quantity is computed again from shaken copies of the data. If that changes it by a good share of
its size, it counts as zero. Copies round irrational numbers more coarsely, so that this rounding
shows in the same way.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits, with_enough_bits
from cdsym.arithmetic.balls import magnitude
from cdsym.cones import exact
from cdsym.measures import Measure, Points

_COPIES = 2
_MARGIN = 32


class Reading(NamedTuple):
    """Data as they are, or shaken by `random`; irrational numbers are rounded to `bits`."""

    bits: int
    random: np.random.Generator | None = None

    def __call__(self, data: Any) -> Any:
        """A measure, points or anything else that can be shaken, in this reading."""
        return data if self.random is None else data.shaken(self.random, None)

    def rationals(self, points: Points) -> Array:
        """The points (rows) in this reading."""
        return exact.rational_array(self(points).values().astype(object), self.bits)

    def moments(self, measure: Measure, degree: int) -> Array:
        """The graded moments in this reading."""
        return exact.rational_moments(self(measure), degree, self.bits)

    def copies(self) -> Iterator["Reading"]:
        """The shaken readings."""
        return (Reading(self.bits - 64, np.random.default_rng(seed)) for seed in range(_COPIES))


def is_noise(values: Array, copies: Sequence[Array], by_rows: bool = False) -> Array:
    """Which `values`, or which of their rows, are zero within the changes in their `copies`."""
    with Balls(64) as balls:
        sizes = balls.midpoint(abs(balls.array(values)))
        changes = balls.midpoint(abs(balls.array([own - values for own in copies]))).max(axis=0)
        if by_rows:
            sizes, changes = sizes.max(axis=1), changes.max(axis=1)
        return np.asarray(sizes <= balls.midpoint(changes * _MARGIN), dtype=bool)


def _misses(rows: Array, right: Array, basis: Sequence[int], balls: Balls) -> Array:
    """By how much the shortest solution of the `basis` rows of rows·c = right misses the others."""
    table, wanted = balls.array(rows), balls.array(right).reshape(-1, 1)
    others, own = np.setdiff1d(np.arange(len(rows)), basis), table[basis]
    if not len(own):
        return np.asarray(wanted[others, 0])
    solution = balls.matmul(own.T, balls.solve(balls.matmul(own, own.T), wanted[basis]))
    return np.asarray((wanted[others] - balls.matmul(table[others], solution))[:, 0])


def are_consistent(systems: Sequence[tuple[Array, Array]], basis: Sequence[int], bits: int) -> bool:
    """Whether the `basis` rows imply the others; (rows, right) comes before its shaken copies."""

    def attempt(balls: Balls) -> bool:
        own, *copies = found = [_misses(*system, basis, balls) for system in systems]
        scale = magnitude(balls.array(systems[0][1])) * balls.number(2) ** -bits
        if not magnitude([miss.rad() for part in found for miss in part]) <= scale:
            raise NeedsMoreBits
        return bool((is_noise(own, copies) | (abs(own) <= 2 * scale)).all())

    return with_enough_bits(attempt, 2 * bits)
