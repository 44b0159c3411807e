"""Guesses at the limit of a sequence, each with the spread that earlier data would have given.

A method is run on the data up to the last index, and again up to earlier ones, down to about 70%
of it. The spread is the largest change, plus the uncertainty that the values themselves carry.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, arb_poly

from cdsym.arithmetic import Array, Scalar

_NODE_RATIO = 0.95
_MOST_NODES = 48
_STRIDES = (1, 5)
_EARLIEST = 0.7
_FEWEST_RERUNS = 3
_STALLING = 30
_MOST_AVERAGED = 20_000


class Guess(NamedTuple):
    """`results` come from the data up to each of the decreasing `indices`.

    `noise` is the part of `spread` that comes from the uncertainty of the values.
    """

    method: str
    indices: Array
    results: Array
    spread: Scalar
    noise: Scalar

    @property
    def value(self) -> Scalar:
        return self.results[0].mid()

    @property
    def drifts(self) -> bool:
        """Whether the results move one way, at a pace in log n that hardly changes."""
        logs = np.log(self.indices[: len(self.results)].astype(float))
        paces = np.diff(self.results) / np.diff(logs)
        if not ((paces > 0).all() or (paces < 0).all()):
            return False
        slopes = np.log(abs(paces / paces[0]).astype(float))
        return bool(abs(slopes).max() < 0.6 * (logs[0] - logs[-2]))


def nodes_from_top(indices: Array) -> list[int]:
    """Places in `indices`, from the last one down, whose indices fall by a steady ratio."""
    places = [len(indices) - 1]
    while len(places) < _MOST_NODES and places[-1] > 0:
        wanted = int(np.searchsorted(indices, indices[places[-1]] * _NODE_RATIO))
        places.append(min(wanted, places[-1] - 1))
    return places


def _reruns(indices: Array) -> int:
    return max(_FEWEST_RERUNS, int((indices >= _EARLIEST * indices[0]).sum()) - 1)


def _guesses(method: str, indices: Array, orders: Iterable[Array]) -> Iterator[Guess]:
    """From the results of one method at rising orders. One order may agree by chance, so the
    spread covers the results of the order before as well."""
    before: Any = []
    for results in orders:
        if not all(result.is_finite() for result in results):
            return
        noise = max(result.rad() for result in results)
        value = results[0].mid()
        spread = max(abs(result.mid() - value).mid() for result in results)
        if spread > noise:
            spread = max([spread, *(abs(result.mid() - value).mid() for result in before)])
        yield Guess(method, indices, results, (spread + noise).mid(), noise)
        before = results


def _neville(steps: Array, values: Array, stride: int, count: int) -> Iterator[Array]:
    column, order = values, 0
    while len(column) >= count:
        yield column[:count]
        order += 1
        near, far = steps[: -order * stride], steps[order * stride :]
        column = (column[:-stride] * far - column[stride:] * near) / (far - near)


def richardson(method: str, indices: Array, values: Array) -> Iterator[Guess]:
    """Polynomials in 1/n and in 1/√n of every order, by Neville's scheme; `indices` decrease.

    Close nodes allow high orders, and distant ones magnify rounding errors less.
    """
    reruns = _reruns(indices)
    for power, name in ((1, "1/n"), (0.5, "1/√n")):
        steps = np.array([arb(n) ** -power for n in indices.tolist()])
        for stride in _STRIDES:
            orders = _neville(steps, values, stride, reruns + 1)
            yield from _guesses(f"{method} in {name}", indices, orders)


def _epsilon_table(windows: Array) -> Iterator[Array]:
    """The even columns of Wynn's ε algorithm, for a sequence in each row."""
    before, column = 0 * windows, windows
    for order in range(1, windows.shape[1]):
        before, column = column, before[:, 1 : column.shape[1]] + 1 / np.diff(column, axis=1)
        if order % 2 == 0:
            yield column[:, -1]


def _wynn(indices: Array, values: Array) -> Iterator[Guess]:
    """Sums of geometric sequences: in n, and in log n, which covers unknown powers of n."""
    places = nodes_from_top(indices)
    ends = np.array(places[: _reruns(indices[places]) + 1])
    if len(ends) <= _FEWEST_RERUNS:
        return
    windows = values[ends[:, None] + np.arange(-min(16, ends[-1]), 1)]
    for guess in _guesses("Wynn's epsilon", indices[ends], _epsilon_table(windows)):
        # On anything but geometric sequences it stalls at a wrong value that hardly moves.
        yield guess._replace(
            spread=guess.spread + _STALLING * max(guess.spread - 2 * guess.noise, arb(0)).mid()
        )
    for depth in (2, 4, 6, 8):
        wanted = np.outer(np.unique(indices[ends] >> depth)[::-1], 1 << np.arange(depth + 1))
        found = np.searchsorted(indices, wanted)
        if (indices[found] == wanted).all() and len(wanted) > _FEWEST_RERUNS:
            table = _guesses(
                "Wynn's epsilon in log n", wanted[:, -1], _epsilon_table(values[found])
            )
            steps = np.diff(values[found[0]])
            yield from (g for m, g in enumerate(table, 1) if _all_decay(steps[-2 * m :], m))


def _all_decay(steps: Array, count: int) -> bool:
    """Whether `count` geometric sequences that add up to `steps` decay; else ε finds no limit."""
    hankel = steps[np.add.outer(np.arange(count), np.arange(count + 1))]
    try:
        solved = arb_mat(hankel[:, :-1].tolist()).solve(arb_mat(hankel[:, -1:].tolist()))
    except ZeroDivisionError:
        return False
    weights = np.array(solved.entries()[::-1], dtype=float)
    return bool(np.isfinite(weights).all() and abs(np.roots([-1, *weights])).max() < 0.97)


def _with_logarithms(indices: Array, values: Array) -> Iterator[Array]:
    """Fits by the terms log(n)^i/n^j with i ≤ j, which n-th roots such as p_n^(1/2n) have."""
    count, sizes = _reruns(indices) + 1, [arb(n) / int(indices[0]) for n in indices.tolist()]
    terms = [(i, j) for j in range(6) for i in range(j, -1, -1)]
    table = np.array([[(n.log() ** i if i else arb(1)) / n**j for i, j in terms] for n in sizes])
    for used in range(1, len(terms) + 1):
        if (stride := min(5, (len(sizes) - count) // max(used - 1, 1))) < 1:
            return
        picks = [slice(first, first + stride * used, stride) for first in range(count)]
        systems = ((table[p, :used].tolist(), values[p, None].tolist()) for p in picks)
        fits = (arb_mat(left).solve(arb_mat(right), nonstop=True) for left, right in systems)
        yield np.array([fit[0, 0] for fit in fits])


def _smoothed(indices: Array, values: Array, digits: int) -> Iterator[tuple[Array, Array]]:
    """Gaussian means at decreasing centres, for several widths.

    Any window keeps an expansion in 1/n, and this one damps a wave of frequency ω by about
    exp(−σ²ω²/2), down to the size of its cut-off ends. Slow waves need a wide, hence a cruder, one.
    """
    reach = min(len(values) // 10, _MOST_AVERAGED // 2)
    if reach < 3 or len(set(np.diff(indices))) > 1:
        return
    places = np.array(nodes_from_top(indices[reach:-reach]))
    if sparse := len(values) > len(places) * reach:
        windows = values[places[:, None] + np.arange(2 * reach + 1)]
    damping = min(digits * math.log(10), 1.5 * reach)
    while damping > 3:
        half = [(arb(j * j) * (-damping / reach**2)).exp().mid() for j in range(reach + 1)]
        window = np.array([*half[:0:-1], *half])
        if sparse:
            sums = windows.dot(window)
        else:
            product = arb_poly(values.tolist()) * arb_poly(window.tolist())
            sums = np.array([product[place + 2 * reach] for place in places.tolist()])
        yield indices[places + reach], sums / window.sum()
        damping /= 1.6


def guesses(indices: Array, values: Array, digits: int) -> Iterator[Guess]:
    """Every method's guesses. `indices` are positive and increase; `digits` is the accuracy."""
    places = nodes_from_top(indices)
    yield from _wynn(indices, values)
    yield from richardson("Richardson", indices[places], values[places])
    fits = _with_logarithms(indices[places], values[places])
    yield from _guesses("Richardson with logarithms", indices[places], fits)
    for centres, means in _smoothed(indices, values, digits):
        yield from richardson("Gaussian window, Richardson", centres, means)
