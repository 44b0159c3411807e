"""The graded order of monomials, and their values at points."""

import math
from functools import lru_cache

import numpy as np

from cdsym.arithmetic import Arithmetic, Array


def monomial_count(dim: int, degree: int) -> int:
    """s(n) = C(n + d, d), the number of monomials of degree at most n; 0 for n < 0."""
    return math.comb(degree + dim, dim) if degree >= 0 else 0


@lru_cache(maxsize=32)
def graded_exponents(dim: int, degree: int) -> Array:
    """The exponents of all monomials up to `degree`, one row each, in graded order."""
    blocks = [np.zeros((1, dim), dtype=np.int64)]
    unit = np.eye(dim, dtype=np.int64)
    for total in range(degree):
        # The monomials free of the variables before x_i end each block.
        tails = [blocks[-1][-math.comb(total + dim - i - 1, total) :] for i in range(dim)]
        blocks.append(np.vstack([tail + step for tail, step in zip(tails, unit, strict=True)]))
    exponents = np.vstack(blocks)
    exponents.flags.writeable = False
    return exponents


def positions_of_sums(left: Array, right: Array) -> Array:
    """The place in the graded order of left[i] + right[j], as a matrix."""
    dim = left.shape[1]
    left_tails, right_tails = (np.cumsum(side[:, ::-1], axis=1) for side in (left, right))
    highest = int(left_tails.max(initial=0) + right_tails.max(initial=0))
    places = np.zeros((len(left), len(right)), dtype=np.int64)
    below = np.arange(highest + 1)  # below[t]: how many monomials in the last variables are < t
    for axis in range(dim):
        places += below[left_tails[:, axis, None] + right_tails[None, :, axis]]
        below = np.cumsum(below)
    return places


def positions(exponents: Array) -> Array:
    """The place of each exponent in the graded order."""
    return positions_of_sums(exponents, np.zeros((1, exponents.shape[1]), dtype=np.int64))[:, 0]


def monomial_values(coordinates: Array, exponents: Array, arithmetic: Arithmetic) -> Array:
    """The monomials (rows) at points (columns), from one row of `coordinates` per variable."""
    values = arithmetic.ones(len(exponents), coordinates.shape[1])
    untouched = np.ones(len(exponents), dtype=bool)
    for coordinate, powers in zip(coordinates, exponents.T, strict=True):
        used = powers > 0
        if used.any():
            table = np.cumprod(np.broadcast_to(coordinate, (powers.max(), len(coordinate))), axis=0)
            values[used & untouched] = table[powers[used & untouched] - 1]
            values[used & ~untouched] *= table[powers[used & ~untouched] - 1]
            untouched &= ~used
    return values


def next_candidates(standard: Array, degree: int, every: bool = False) -> Array:
    """The monomials of `degree`, in graded order, all of whose divisors are `standard`.

    With `every`, all monomials of that degree.
    """
    dim = standard.shape[1]
    if every:
        return graded_exponents(dim, degree)[monomial_count(dim, degree - 1) :]
    last = standard[standard.sum(axis=1) == degree - 1]
    multiples = (last[:, None, :] + np.eye(dim, dtype=np.int64)).reshape(-1, dim)
    distinct, divisors = np.unique(multiples, axis=0, return_counts=True)
    return np.asarray(distinct[divisors == np.count_nonzero(distinct, axis=1)][::-1])
