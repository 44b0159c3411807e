"""Passes over a cloud in chunks, and the samples that prepare them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.measures import Empirical
from cdsym.measures.points import Points, Summary, slices
from cdsym.parallel import threaded_map
from cdsym.progress import track

# A chunk of so many floats stays in the processor's cache.
_CHUNK_ENTRIES = 1 << 17
_WIDE_CHUNK_ROWS = 1024
_FEW_CHUNKS = 8


def chunk_rows(width: int) -> int:
    """How many points to take at once, if each gives rise to `width` floats."""
    return max(_WIDE_CHUNK_ROWS, _CHUNK_ENTRIES // width // 64 * 64)


def _over_chunks(
    work: Callable[[slice], Summary], count: int, step: int, description: str
) -> Iterator[Summary]:
    """work(rows) for each chunk, in order."""
    chunks = slices(count, step)
    if count <= _FEW_CHUNKS * step:
        return map(work, chunks)
    # Only wide chunks keep threads busy. And a thread may need balls, for which it would wait.
    threaded = step == _WIDE_CHUNK_ROWS and not Balls.are_in_use()
    results = threaded_map(work, chunks) if threaded else map(work, chunks)
    return iter(track(results, description, -(-count // step)))


def merged(summaries: Iterator[Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
    """Summaries merged in a balanced tree: rounding and memory grow like the log of their number.

    >>> merged(iter("abcde"), "({} {})".format)
    '(((a b) (c d)) e)'
    """
    stack: list[Summary] = []
    for count, summary in enumerate(summaries, 1):
        stack.append(summary)
        while len(stack) > count.bit_count():
            stack[-2:] = [merge(*stack[-2:])]
    while len(stack) > 1:
        stack[-2:] = [merge(*stack[-2:])]
    return stack[0]


def _summarize_part(
    work: Callable[[Points, slice, Array | None, int], Summary],
    merge: Callable[[Summary, Summary], Summary],
    step: int,
    points: Points,
    masses: Points | None,
    first: int,
) -> Summary:
    def of_chunk(rows: slice) -> Summary:
        weights = None if masses is None else masses.float_rows(rows)[:, 0]
        return work(points, rows, weights, first + rows.start)

    with np.errstate(all="ignore"):
        return merged(_over_chunks(of_chunk, len(points), step, "fit"), merge)


def summarize(
    atoms: Empirical,
    work: Callable[[Points, slice, Array | None, int], Summary],
    merge: Callable[[Summary, Summary], Summary],
    step: int,
) -> Summary:
    """work(points, rows, their weights as given, index of the first), merged over all chunks."""
    return atoms.cloud.summarize(partial(_summarize_part, work, merge, step), merge, atoms.masses)


def _score_part(
    score: Callable[[Points, slice], Array], step: int, points: Points, *_: object
) -> Array:
    values = np.empty(len(points))
    with np.errstate(all="ignore"):
        parts = _over_chunks(partial(score, points), len(points), step, "kernel")
        for rows, part in zip(slices(len(points), step), parts, strict=True):
            values[rows] = part
    return values


def scores(points: Points, score: Callable[[Points, slice], Array], step: int) -> Array:
    """score(points, rows) for all rows, one float each."""
    return points.summarize(partial(_score_part, score, step), np.append)


def given_weights(atoms: Empirical, rows: Array) -> Array:
    """The weights of some atoms before they are normalised."""
    return np.ones(len(rows)) if atoms.masses is None else atoms.masses.float_rows(rows)[:, 0]


@dataclass(frozen=True)
class Sample:
    """Some `rows` of a cloud, with `weights` that let them stand for the rest."""

    rows: Array
    points: Points
    weights: Array

    @staticmethod
    def of(atoms: Empirical, basis_size: int) -> "Sample":
        """Enough random points to see the shape of the cloud; all, if there are not many more."""
        count = len(atoms.cloud)
        size = 600 + min(12 * basis_size, 3 * basis_size + 4000)
        if count <= 2 * size:
            rows = np.arange(count)
            return Sample(rows, atoms.cloud, given_weights(atoms, rows))
        rows = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
        return Sample(rows, atoms.cloud.take(rows), given_weights(atoms, rows) * (count / size))

    def only(self, kept: Array) -> "Sample":
        return Sample(self.rows[kept], self.points.take(kept), self.weights[kept])

    def joined(self, atoms: Empirical, rows: Array) -> "Sample":
        """The sample with more rows, which stand for themselves alone."""
        if not len(rows):
            return self
        every, first = np.unique(np.hstack([rows, self.rows]), return_index=True)
        weights = np.hstack([given_weights(atoms, rows), self.weights])[first]
        return Sample(every, atoms.cloud.take(every), weights)
