"""Points in a Dask array: summaries are made where the blocks are, and merged in a tree."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import dask
import dask.array
import numpy as np

from cdsym.arithmetic import Array
from cdsym.errors import InputError
from cdsym.measures.points import Points, Summary, as_rows, numeric_points, refuse_non_finite


class DaskPoints(Points):
    """`array` is a numeric Dask array, in blocks of whole rows."""

    _last_block: tuple[int, Array] = (-1, np.empty(0))

    @cached_property
    def _starts(self) -> Array:
        lazy: Any = self.array
        return np.cumsum([0, *lazy.chunks[0]])

    def _block(self, index: int) -> Array:
        """One block. The last is kept, since chunks are mostly asked for in order."""
        if (last := self._last_block)[0] != index:
            lazy: Any = self.array
            last = self._last_block = index, np.asarray(lazy.blocks[index])
        return last[1]

    def values(self, rows: Any = slice(None)) -> Array:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        if not len(rows):
            return np.empty((0, self.dim), self.array.dtype)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows % len(self)
        blocks = np.searchsorted(self._starts, rows, side="right") - 1
        used = np.unique(blocks)
        if len(used) > 2:
            return np.asarray(self.array[rows])
        values = np.empty((len(rows), self.dim), self.array.dtype)
        for index in used:
            inside = blocks == index
            values[inside] = self._block(int(index))[rows[inside] - self._starts[index]]
        return values

    def float_rows(self, rows: Any) -> Array:
        return np.asarray(self.values(rows), float)

    def summarize(
        self,
        work: Callable[[Points, Points | None, int], Summary],
        merge: Callable[[Summary, Summary], Summary],
        masses: Points | None = None,
    ) -> Summary:
        spans = [*map(slice, self._starts[:-1].tolist(), self._starts[1:].tolist())]
        tasks = [
            dask.delayed(work)(_part(self, span), masses and _part(masses, span), span.start)
            for span in spans
            if span.stop > span.start
        ]
        while len(tasks) > 1:
            pairs = map(dask.delayed(merge), tasks[::2], tasks[1::2])
            tasks = [*pairs, *tasks[len(tasks) // 2 * 2 :]]
        result: Summary = tasks[0].compute()
        return result


def _part(points: Points, rows: slice) -> Any:
    """Some rows, as a task that makes `Points` of them."""
    data = points.array[rows] if isinstance(points, DaskPoints) else points.values(rows)
    return dask.delayed(Points)(data, points.bits, points.in_floats)


def from_dask(source: Any, dim: int | None, name: str) -> tuple[Points, bool]:
    """A Dask array or data frame as points, and whether it was a single point."""
    names = tuple(map(str, getattr(source, "columns", ())))
    array = source.to_dask_array(lengths=True) if hasattr(source, "to_dask_array") else source
    if not isinstance(array, dask.array.Array) or array.dtype.kind not in "biuf":
        raise InputError(f"{name} held by Dask must be an array or a data frame of real numbers")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    rows, single = as_rows(array, dim, name)
    points = numeric_points(dask.array.rechunk(rows, {1: -1}), True, DaskPoints)
    if names and all(map(str.isidentifier, names)):
        points.names = names
    if not np.isfinite(points.bounds).all():
        refuse_non_finite(points, name)
    return points, single
