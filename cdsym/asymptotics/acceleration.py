"""Guesses at the limit of a sequence, each with the spread that earlier data would have given.

A method is run on the data up to the last index, and again up to earlier ones, down to about 70%
of it. The spread is the largest change, plus the uncertainty that the values themselves carry.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import arb, arb_poly

from cdsym.arithmetic import Array, Scalar, each
from cdsym.arithmetic.balls import magnitude

_NODE_RATIO = 0.95
_MOST_NODES = 48
_EARLIEST = 0.7
_FEWEST_RERUNS = 3
_MOST_AVERAGED = 20_000


class Guess(NamedTuple):
    """`noise` is the part of `spread` that comes from the uncertainty of the values."""

    method: str
    order: int
    value: Scalar
    spread: Scalar
    noise: Scalar


def nodes_from_top(indices: Array, ratio: float = _NODE_RATIO) -> list[int]:
    """Places in `indices`, from the last one down, whose indices fall by about `ratio`."""
    places = [len(indices) - 1]
    while len(places) < _MOST_NODES and places[-1] > 0:
        wanted = int(np.searchsorted(indices, indices[places[-1]] * ratio))
        places.append(min(wanted, places[-1] - 1))
    return places


def _reruns(indices: Array) -> int:
    return max(_FEWEST_RERUNS, int((indices >= _EARLIEST * indices[0]).sum()) - 1)


def _guess(method: str, order: int, results: Array) -> Iterator[Guess]:
    """From the results of one method; the first used all of the data."""
    if all(result.is_finite() for result in results):
        noise = magnitude([result.rad() for result in results])
        spread = magnitude(each(arb.mid, results) - results[0].mid()) + noise
        yield Guess(method, order, results[0].mid(), spread.mid(), noise)


def richardson(method: str, indices: Array, values: Array, power: float) -> Iterator[Guess]:
    """Polynomials in n^−power of every order, by Neville's scheme; `indices` decrease."""
    steps, reruns, column = each(lambda n: arb(n) ** -power, indices), _reruns(indices), values
    for order in range(len(values) - reruns):
        if order:
            near, far = steps[:-order], steps[order:]
            column = (column[:-1] * far - column[1:] * near) / (far - near)
        yield from _guess(method, order, column[: reruns + 1])


def epsilon_table(windows: Array) -> Iterator[tuple[int, Array]]:
    """The even columns of Wynn's ε algorithm, for a sequence in each row."""
    before, column = 0 * windows, windows
    for order in range(1, windows.shape[1]):
        before, column = column, before[:, 1 : column.shape[1]] + 1 / np.diff(column, axis=1)
        if order % 2 == 0:
            yield order, column[:, -1]


def _wynn(indices: Array, values: Array) -> Iterator[Guess]:
    """Sums of geometric sequences: in n, and in log n, which covers unknown powers of n."""
    places = nodes_from_top(indices)
    ends = np.array(places[: _reruns(indices[places]) + 1])
    if len(ends) <= _FEWEST_RERUNS:
        return
    width = min(17, ends[-1] + 1)
    for order, results in epsilon_table(values[ends[:, None] + np.arange(1 - width, 1)]):
        yield from _guess("Wynn's epsilon", order, results)
    for depth in (2, 4, 6, 8):
        wanted = np.outer(indices[ends] >> depth, 1 << np.arange(depth + 1))
        found = np.searchsorted(indices, wanted)
        if (indices[found] == wanted).all() and len(set(wanted[:, 0])) > _FEWEST_RERUNS:
            *_, (order, results) = epsilon_table(values[found])
            yield from _guess("Wynn's epsilon on doubled indices", order, results)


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
    for power, name in ((1, "1/n"), (0.5, "1/√n")):
        yield from richardson(f"Richardson in {name}", indices[places], values[places], power)
    for centres, means in _smoothed(indices, values, digits):
        for power, name in ((1, "1/n"), (0.5, "1/√n")):
            yield from richardson(f"Gaussian window, Richardson in {name}", centres, means, power)
