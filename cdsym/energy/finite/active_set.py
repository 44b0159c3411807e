"""Wolfe's active-set method, in any arithmetic. It also serves matrices that are singular."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, NeedsMoreBits
from cdsym.energy.finite.linear import SINGULAR, border, solve_midpoints
from cdsym.energy.numbers import dot, holds


def finish(
    columns: Callable[[Array], Array],
    support: Array,
    weights: Array,
    arithmetic: Arithmetic,
    tolerance: Any,
) -> tuple[Array, Array, Array]:
    """From a feasible start, the support, weights and potentials of the optimum.

    `columns(indices)` gives those columns of K. No potential ends more than `tolerance` below the
    energy, unless rounding stops the descent first.
    """
    known: dict[int, Array] = {}

    def matrix(indices: Array) -> Array:
        if new := [i for i in indices.tolist() if i not in known]:
            known.update(zip(new, arithmetic.midpoint(columns(np.array(new))).T, strict=True))
        return np.array([known[i] for i in indices.tolist()]).T

    def descend(support: Array, weights: Array) -> tuple[Array, Array]:
        """Towards the signed optimum on the support, dropping each weight that reaches zero."""
        while True:
            target = np.append(arithmetic.zeros(len(support)), arithmetic.number(1))
            optimum = _solve(matrix(support)[support], target, arithmetic)
            if holds(optimum > 0).all():
                return support, optimum
            support, weights = _step(support, weights, optimum - weights, 1, arithmetic)

    try:
        support, weights = descend(support, weights)
    except SINGULAR:
        support, weights = descend(support[[np.argmax(weights)]], arithmetic.ones(1))
    visited = set()
    while True:
        potentials = arithmetic.midpoint(dot(matrix(support), weights, arithmetic))
        new = np.argmin(potentials)
        depth = dot(weights, potentials[support] - potentials[new], arithmetic)
        if new in support or not depth > tolerance or (key := frozenset(support)) in visited:
            return support, weights, potentials
        visited.add(key)
        larger = np.append(support, new)
        gram = matrix(larger)[larger]
        # Along this direction the potential stays level on the support.
        column = np.append(gram[:-1, -1], arithmetic.number(1))
        direction = np.append(-_solve(gram[:-1, :-1], column, arithmetic), arithmetic.number(1))
        curvature = dot(direction, dot(gram, direction, arithmetic), arithmetic)
        length = depth / curvature if curvature > 0 else None
        start = np.append(weights, arithmetic.number(0))
        support, weights = _step(larger, start, direction, length, arithmetic)
        if len(support) < len(larger):
            try:
                support, weights = descend(support, weights)
            except SINGULAR:
                raise NeedsMoreBits from None


def _solve(gram: Array, right: Array, arithmetic: Arithmetic) -> Array:
    system = border(gram, arithmetic.ones(1, len(gram)), arithmetic)
    return solve_midpoints(system, right, arithmetic)[:-1]


def _step(
    support: Array, weights: Array, direction: Array, length: Any, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """Move by `length`, or until a weight reaches zero, and then drop that one."""
    direction = arithmetic.midpoint(direction)
    falling = np.flatnonzero(holds(direction < 0))
    room = arithmetic.midpoint(-weights[falling] / direction[falling])
    blocked = len(falling) > 0 and (length is None or not room.min() > length)
    moved = arithmetic.midpoint(weights + direction * (room.min() if blocked else length))
    kept = holds(moved > 0)
    if blocked:
        kept[falling[np.argmin(room)]] = False
    return support[kept], moved[kept]
