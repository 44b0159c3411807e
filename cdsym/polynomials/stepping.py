"""Linear recurrences and products of power series, in any arithmetic.

Stepping through a recurrence in balls loses a bit or more at each step. A tree of transfer
matrices loses a few bits at each *level*, so a million steps stay rigorous at a fixed precision.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import flint
import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats, Rationals
from cdsym.progress import track

# (coefficients of one step, state) ↦ the next state; linear in the state.
Step: TypeAlias = Callable[[Any, Sequence[Any]], Sequence[Any]]

_BLOCK = 16
# What a recurrence loses in balls, within its blocks and in the tree above them.
STEPPING_BITS = 96


def moved_rows(coefficients: Array, floats: Floats) -> Array:
    """`coefficients` with the moves that stand for rounding: of each entry, and of each row.

    Moving the inputs alone can leave a result unchanged, as at the end 0 of the interval (0, b).
    """
    return np.asarray(floats.array(coefficients) * floats.array(np.ones((len(coefficients), 1))))


def three_term(column: Any, state: Sequence[Any]) -> Sequence[Any]:
    """The `Step` of p_{k+1} = a_k p_k − b_k p_{k−1}, for the column (a_k, b_k)."""
    return [column[0] * state[0] - column[1] * state[1], state[0]]


def solve_recurrence(
    step: Step, coefficients: Array, start: Sequence[Any], arithmetic: Arithmetic
) -> Array:
    """states[i, k]: component i after k steps. `coefficients` has a column for each step."""
    order, count = len(start), coefficients.shape[1]
    if isinstance(arithmetic, Floats):
        coefficients = moved_rows(coefficients, arithmetic)
    # Floats must go step by step: near a double root the products of the tree cancel.
    if not isinstance(arithmetic, Balls) or count <= 2 * _BLOCK:
        states = [np.array(start, dtype=coefficients.dtype).tolist()]
        for entries in track(zip(*coefficients.tolist(), strict=True), "recurrence", count):
            states.append(step(entries, states[-1]))
        return np.array(states, dtype=coefficients.dtype).T
    padded = coefficients[:, np.minimum(np.arange((count // _BLOCK + 1) * _BLOCK), count - 1)]
    # columns[j] holds the j-th step of every block, so that all blocks advance at once.
    columns = padded.reshape(len(padded), -1, _BLOCK).transpose(2, 0, 1)
    transfer: Any = np.repeat(arithmetic.eye(order)[:, :, None], columns.shape[2], axis=2)
    for column in track(columns, "transfer matrices"):
        transfer = step(column, transfer)
    first = np.array(start, dtype=coefficients.dtype)[:, None]
    blocks = np.array(transfer).transpose(2, 0, 1)[:-1]
    states = [_prefixes(blocks, first)[:, :, 0].T]
    for column in track(columns[:-1], "recurrence"):
        states.append(step(column, states[-1]))
    return np.array(states).transpose(1, 2, 0).reshape(order, -1)[:, : count + 1]


def _prefixes(matrices: Array, start: Array) -> Array:
    """start, M_0·start, M_1·M_0·start, …, each through logarithmically many products."""
    states = np.empty((len(matrices) + 1, *start.shape), dtype=start.dtype)
    states[0] = start
    if len(matrices):
        states[::2] = _prefixes(matrices[1::2] @ matrices[:-1:2], start)
        states[1::2] = matrices[::2] @ states[:-1:2]
    return states


def series_product(left: Array, right: Array, length: int, arithmetic: Arithmetic) -> Array:
    """The first `length` coefficients of the product of two power series."""
    left, right = left[:length], right[:length]
    if isinstance(arithmetic, Balls | Rationals):
        polynomial = flint.arb_poly if isinstance(arithmetic, Balls) else flint.fmpq_poly
        terms = (polynomial(left.tolist()) * polynomial(right.tolist())).truncate(length).coeffs()
    else:
        terms = np.convolve(left, right)[:length]
    product = arithmetic.zeros(length)
    product[: len(terms)] = terms
    return product


def from_ratios(ratios: Array, arithmetic: Arithmetic) -> Array:
    """1, r_0, r_0·r_1, …"""
    return np.cumprod(np.hstack([arithmetic.ones(1), ratios]))


def binomial_series(power: Any, length: int, arithmetic: Arithmetic) -> Array:
    """The first `length` coefficients of (1 + z)^power."""
    k = arithmetic.array(range(length - 1))
    return from_ratios((power - k) / (k + 1), arithmetic)
