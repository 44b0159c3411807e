"""min wᵀKw over probability vectors, in floats, touching only the rows of K that matter."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack

from cdsym.arithmetic import EPSILON, Array
from cdsym.energy import sizes
from cdsym.energy.finite.active_set import finish
from cdsym.energy.integration.blocks import row_blocks
from cdsym.energy.numbers import FLOATS
from cdsym.limits import check_size
from cdsym.progress import track

Entries: TypeAlias = Callable[[Array, Array], Array]

# Up to this many candidates, the rows of K that were needed are kept.
_POOL = 4_000
# Up to this size, Lawson and Hanson's method beats block pivoting.
_SMALL = 160
# From this size on, interior points beat it too.
_LARGE = 500
_TOLERANCE = 2e-13


class Solution(NamedTuple):
    """Weights on a support, and their potential at every candidate."""

    support: Array
    weights: Array
    potentials: Array

    @property
    def energy(self) -> float:
        return float(self.weights @ self.potentials[self.support])

    def violators(self) -> Array:
        """The candidates off the support where the potential is below the energy, worst first."""
        scale = max(abs(self.energy), 1e-2 * np.abs(self.potentials).max())
        below = self.potentials < self.energy - _TOLERANCE * scale
        below[self.support] = False
        found = np.flatnonzero(below)
        return np.asarray(found[np.argsort(self.potentials[found])])


def minimize(entries: Entries, count: int, start: Array | None = None) -> Solution:
    """The optimum over `count` candidates, where `entries(rows, columns)` is a block of K."""
    random, everyone = np.random.default_rng(0), np.arange(count)
    if count <= _POOL:
        first = random.permutation(count)[:48]
        return _solve_pool(entries, count, first if start is None else start, random)
    pool, support, best = random.choice(count, _POOL // 2, replace=False), start, None
    for _ in track(range(200), "rounds, at most"):
        pool = pool if support is None else np.concatenate([support, np.setdiff1d(pool, support)])
        check_size(len(pool), sizes.MAX_GRAM_ORDER, "the size of the support", "take fewer points")
        inner = _solve_pool(
            lambda rows, columns, pool=pool: entries(pool[rows], pool[columns]),  # type: ignore[misc]
            len(pool),
            np.arange(48 if support is None else len(support)),
            random,
        )
        support = pool[inner.support]
        blocks = row_blocks(count, -(-len(support) // 4))
        potentials = np.concatenate([inner.weights @ entries(support, everyone[b]) for b in blocks])
        previous, best = best, Solution(support, inner.weights, potentials)
        pool = _pick(best.violators(), max(_POOL // 2, len(support)), random)
        if not len(pool) or (previous is not None and best.energy >= previous.energy):
            break
    assert best is not None
    return best


def _pick(violators: Array, count: int, random: np.random.Generator) -> Array:
    """The worst violators crowd together, so most are drawn, with a bias to the worst."""
    if len(violators) <= count:
        return violators
    ranks = (len(violators) * random.random(count) ** 2).astype(int)
    return np.asarray(violators[np.union1d(ranks, np.arange(min(len(violators), 2)))])


class _Rows:
    """The rows of K that have been needed, in the order of their arrival."""

    def __init__(self, entries: Entries, count: int) -> None:
        self.entries, self.everyone = entries, np.arange(count)
        self.stored, self.used = np.empty((count, count)), 0
        self.slots = np.full(count, -1)

    def gram(self, indices: Array) -> Array:
        new = indices[self.slots[indices] < 0]
        self.slots[new] = self.used + np.arange(len(new))
        for rows in row_blocks(len(new), len(self.everyone) // 4):
            self.stored[self.slots[new[rows]]] = self.entries(new[rows], self.everyone)
        self.used += len(new)
        return _block(self.stored, self.slots[indices], indices)

    def potentials(self, support: Array, weights: Array) -> Array:
        spread = np.bincount(self.slots[support], weights, self.used)
        return np.asarray(spread @ self.stored[: self.used])


def _block(matrix: Array, rows: Array, columns: Array) -> Array:
    """matrix[rows][:, columns], a few rows at a time, which is much quicker than at once."""
    block = np.empty((len(rows), len(columns)))
    for some in row_blocks(len(rows), matrix.shape[1]):
        matrix[rows[some]].take(columns, axis=1, out=block[some], mode="clip")
    return block


def _solve_pool(
    entries: Entries, count: int, start: Array, random: np.random.Generator
) -> Solution:
    rows, working, best = _Rows(entries, count), start, None
    most, failures, stalls = count, 0, 0
    for _ in track(itertools.count(), "working sets") if count > _LARGE else itertools.count():
        exact = failures > 2 or len(working) <= _SMALL
        weights = _solve_dense(rows.gram(working), exact)
        support, weights = working[weights > 0], weights[weights > 0]
        found = Solution(support, weights, rows.potentials(support, weights))
        if best is None or found.energy < best.energy or exact or not len(found.violators()):
            stalls += best is not None and not found.energy < best.energy
            best, most = found, count if exact else 2 * most
        else:
            # Dropping greedily lost more than the new points gained, so add fewer.
            most, failures = (len(working) - len(best.support)) // 4 + 1, failures + 1
        if stalls == 3 or not len(violators := best.violators()):
            break
        # Where most of the working set stays, the support is large, and it pays to grow fast.
        size = len(best.support) * (3 if len(best.support) > 0.75 * len(working) else 1)
        working = np.concatenate([best.support, _pick(violators, min(max(48, size), most), random)])
    assert best is not None
    return best


def _solve_dense(gram: Array, exact: bool) -> Array:
    """The optimum is v/Σv for the v ≥ 0 that minimises ½vᵀGv − Σv, if G = K + c is definite.

    A ridge of the size of rounding errors lets the factorisations through. It only steers the
    search: the gap is measured with K itself. Unless `exact`, the result may be only feasible.
    """
    size = len(gram)
    scale = max(np.abs(gram[0]).max(), np.abs(gram.diagonal()).max()) or 1.0
    for shift in (0, 2, 200, 2e4):
        matrix = gram + shift * scale if shift else gram
        ridge = 2 * size * EPSILON * scale * (1 + shift)
        solution = None
        if size > (_LARGE if exact else 0):
            solution = (_by_interior_points if exact else _by_block_pivoting)(matrix, ridge)
        if solution is None and (factor := _cholesky(matrix.copy(), ridge)) is not None:
            from scipy.optimize import nnls

            target = lapack.dtrtrs(factor, np.ones(size), lower=1)[0]
            solution = nnls(np.tril(factor).T, target, maxiter=50 * size)[0]
        if solution is not None:
            return np.asarray(solution / solution.sum())
    # No constant makes a kernel such as −t² definite.
    start = np.array([gram.diagonal().argmin()])
    support, weights, _ = finish(
        lambda c: gram[:, c], start, np.ones(1), FLOATS, _TOLERANCE * scale
    )
    return np.bincount(support, weights, size)


def _cholesky(matrix: Array, ridge: float | Array) -> Array | None:
    """The lower factor of matrix + ridge, in the place of `matrix`."""
    matrix.flat[:: len(matrix) + 1] += ridge
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
    return None if failed else np.asarray(factor)


def _by_interior_points(matrix: Array, ridge: float) -> Array | None:
    """Mehrotra's method, whose number of steps hardly depends on the condition of the matrix."""
    v, slack = np.full(len(matrix), len(matrix) / matrix.sum()), np.ones(len(matrix))

    def room(moves: tuple[Array, Array]) -> float:
        return float(1 / max(1, (-moves[0] / v).max(), (-moves[1] / slack).max()))

    for _ in range(60):
        residual, mean = 1 - matrix @ v - ridge * v, v @ slack / len(v)
        if mean < 1e-17 * v.mean():
            break
        if (factor := _cholesky(matrix.copy(), ridge + slack / v)) is None:
            return None
        target = np.zeros(len(v))
        for _ in ("predict", "correct"):
            move = lapack.dpotrs(factor, residual + target / v, lower=1)[0]
            change = (target - slack * move) / v - slack
            step = room((move, change))
            shrink = (v + step * move) @ (slack + step * change) / (mean * len(v))
            target = shrink**3 * mean - move * change
        v, slack = v + 0.995 * step * move, slack + 0.995 * step * change
    # Where the matrix is singular in floats, rounding the small weights away does harm.
    rounded = _by_block_pivoting(matrix, ridge, v / v.mean() > slack)
    harmless = rounded is not None and (matrix @ rounded).min() > 1 - 1e-11
    return rounded if harmless else np.where(v > 1e-14 * v.mean(), v, 0)


def _by_block_pivoting(matrix: Array, ridge: float, free: Array | None = None) -> Array | None:
    """Swap all wrong signs at once; None if the matrix is not definite.

    Once that stops paying, as on ill-conditioned matrices, only drop points, which must end.
    """
    free = np.ones(len(matrix), dtype=bool) if free is None else free
    fewest, swapping = len(matrix) + 1, True
    while True:
        chosen = np.flatnonzero(free)
        factor = _cholesky(matrix.copy() if free.all() else _block(matrix, chosen, chosen), ridge)
        if factor is None:
            return None
        solution = np.zeros(len(matrix))
        solution[chosen] = lapack.dpotrs(factor, np.ones(len(chosen)), lower=1)[0]
        wrong = solution < 0
        if swapping:
            missing = ~free & (matrix @ solution < 1 - _TOLERANCE / 2)
            swapping, fewest = (wrong | missing).sum() < 0.8 * fewest, (wrong | missing).sum()
            wrong |= missing & swapping
        if not wrong.any():
            return solution
        free = free ^ wrong
