"""Points as users give them: checked once, and then available in every arithmetic."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Floats,
    Number,
    as_number,
    each,
    exact_value,
    is_algebraic,
    is_exact,
    is_symbolic,
    significant_bits,
)
from cdsym.arithmetic.balls import magnitude, midpoint_fraction
from cdsym.arithmetic.numbers import is_sympy
from cdsym.arithmetic.precision import with_enough_bits
from cdsym.errors import InputError
from cdsym.limits import MAX_DIMENSION, check_size
from cdsym.measures.uncertainty import kicks, relative_uncertainty
from cdsym.polynomials import default_names

Summary = TypeVar("Summary")

_SCAN_ENTRIES = 1 << 16


def slices(count: int, step: int) -> Iterator[slice]:
    """Consecutive slices of at most `step` rows that cover `count` rows."""
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


class _Reordered:
    """The numbers of a `Table`, with its columns in another order."""

    def __init__(self, table: Any, order: list[int]) -> None:
        self._table, self._order, self.floats = table, order, table.floats[:, order]

    def exact(self, rows: Any = slice(None)) -> Array:
        return np.asarray(self._table.exact(rows)[:, self._order])


class Points:
    """N points in R^d.

    `data` is a numeric array, an object array of `Number`s, or a `Table`. `bits` holds the binary
    precision of each column, with 0 for an exact one. `in_floats` marks NumPy arrays and files,
    whose results are floats by default. Only `floats`, `shaken` and a call for all rows hold all
    points in memory, so the array may be memory-mapped.
    """

    def __init__(
        self, data: Any, bits: Array, in_floats: bool, names: tuple[str, ...] | None = None
    ) -> None:
        self.table = None if hasattr(data, "dtype") else data
        self.array: Array = data if self.table is None else data.floats
        self.bits, self.in_floats, self.names = bits, in_floats, names
        self.dim = self.array.shape[1]

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_exact(self) -> bool:
        return not self.bits.any()

    @cached_property
    def constants(self) -> list[Number]:
        """The coordinates that are not plain rationals or floats."""
        return [v for v in self.array.flat if is_sympy(v)] if self.array.dtype == object else []

    @property
    def is_symbolic(self) -> bool:
        return any(map(is_symbolic, self.constants))

    @property
    def exact_by_default(self) -> bool:
        exact = self.is_exact and not self.in_floats and all(map(is_algebraic, self.constants))
        return exact or self.is_symbolic

    @cached_property
    def floats(self) -> Array:
        """The nearest float64 coordinates."""
        return Floats().array(self.array)

    @cached_property
    def fits_floats(self) -> bool:
        """Whether float64 holds every coordinate exactly."""
        if self.table is not None or self.array.dtype == object:
            return False
        return self.array.dtype.kind == "f" or bool(np.abs(self.bounds).max() < 2**53)

    def float_rows(self, rows: Any) -> Array:
        """Some rows of `floats`."""
        return (
            self.floats[rows] if self.array.dtype == object else np.asarray(self.array[rows], float)
        )

    def chunks(self, rows_per_chunk: int) -> Iterator[Array]:
        """All points in order, as float64 arrays of at most so many rows. Do not write to them."""
        return map(self.float_rows, slices(len(self), rows_per_chunk))

    def summarize(
        self,
        work: Callable[["Points", "Points | None", int], Summary],
        merge: Callable[[Summary, Summary], Summary],
        masses: "Points | None" = None,
    ) -> Summary:
        """work(part, its masses, its first row), merged in order over the parts of the points.

        There is one part, unless Dask holds the points: then its workers take one block each.
        """
        return work(self, masses, 0)

    @cached_property
    def bounds(self) -> Array:
        """The least (row 0) and the greatest (row 1) float of each column."""
        return self.summarize(_bounds_of, _joint_bounds)

    def values(self, rows: Any = slice(None)) -> Array:
        """The coordinates of some points with all their digits."""
        return np.asarray(self.array[rows] if self.table is None else self.table.exact(rows))

    def coordinates(self, arithmetic: Arithmetic, rows: Any = slice(None)) -> Array:
        """Some points in `arithmetic`, with one row for each coordinate."""
        source = self.float_rows(rows) if isinstance(arithmetic, Floats) else self.values(rows)
        return np.ascontiguousarray(arithmetic.array(source).T)

    def offsets(self, center: Array, rows: Any = slice(None)) -> Array:
        """`coordinates` minus a float `center`, in floats, with no digit lost to cancellation."""
        offsets = np.subtract(self.float_rows(rows).T, center[:, None], order="C")
        if self.fits_floats:
            return offsets
        if (np.abs(center) <= 1e3 * np.abs(offsets).max(axis=1, initial=0)).all():
            return offsets
        return with_enough_bits(
            lambda balls: (self.coordinates(balls, rows) - balls.array(center)[:, None]).astype(
                float
            ),
            256,
        )

    def take(self, rows: Any) -> "Points":
        """Some of the points."""
        return Points(self.values(rows), self.bits, self.in_floats, self.names)

    def locate(self, x: Any) -> tuple["Points", bool]:
        """`as_located`, in the variables of these points."""
        return as_located(x, self.names or default_names(self.dim))

    def in_order(self, names: tuple[str, ...]) -> "Points":
        """The points with their columns in the order of `names`, if they go by those names."""
        own = self.names or names
        if all(a == b or a not in names for a, b in zip(own, names, strict=True)):
            return self
        if set(own) != set(names):
            raise InputError(
                f"the columns {', '.join(own)} do not match the variables {', '.join(names)}; "
                "rename them"
            )
        order = [own.index(name) for name in names]
        data = self.array[:, order] if self.table is None else _Reordered(self.table, order)
        return Points(data, self.bits[order], self.in_floats, names)

    def same_as(self, other: "Points") -> bool:
        """Whether both are plainly the same points in the same order; if in doubt, they are not."""
        if self.array is other.array:
            return True
        if self.array.shape != other.array.shape or not (self.fits_floats and other.fits_floats):
            return False
        step = _SCAN_ENTRIES // self.dim + 1
        return all(map(np.array_equal, self.chunks(step), other.chunks(step)))

    def as_exact(self) -> "Points":
        """The same points, with each float standing for its binary value."""
        return type(self)(
            self.array if self.table is None else self.table,
            0 * self.bits,
            self.in_floats,
            self.names,
        )

    @cached_property
    def scales(self) -> Array:
        """The largest absolute value in each column, as Fractions."""
        largest = np.abs(self.bounds).max(axis=0)
        usable = (largest > 1e-290) & (largest < 1e290)
        if self.fits_floats or usable.all():
            return each(Fraction, largest)
        sizes = with_enough_bits(lambda balls: [*map(magnitude, self.coordinates(balls))])
        return each(midpoint_fraction, sizes)

    @property
    def relative_uncertainty(self) -> Array:
        return each(lambda bits: relative_uncertainty(bits) if bits else Fraction(0), self.bits)

    @property
    def uncertainty(self) -> Array:
        """How uncertain each column is: a few units in the last place, at the column's scale."""
        return np.asarray(self.relative_uncertainty * self.scales)

    def shaken(self, random: np.random.Generator, noise: Array | None) -> "Points":
        """Exact points near these: each moved by a few times its uncertainty, or `noise`."""
        sizes = self.uncertainty if noise is None else noise
        moves = each(Fraction, kicks(random, self.array.shape)) * sizes
        return Points(each(exact_value, self.values()) + moves, 0 * self.bits, self.in_floats)


def _joint_bounds(first: Array, second: Array) -> Array:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


def _bounds_of(points: Points, *_: object) -> Array:
    bounds = np.outer([np.inf, -np.inf], np.ones(points.dim))
    for chunk in points.chunks(max(64, _SCAN_ENTRIES // points.dim)):
        # NumPy reduces long contiguous rows many times faster than short ones.
        columns = np.ascontiguousarray(chunk.T)
        bounds = _joint_bounds(bounds, np.array([columns.min(axis=1), columns.max(axis=1)]))
    return bounds


def as_points(source: Any, dim: int | None = None, name: str = "points") -> tuple[Points, bool]:
    """`source` as `Points` in dimension `dim`, and whether it was a single point.

    >>> points, single = as_points(("1/3", 2), dim=2)
    >>> points.values().tolist(), single
    ([[Fraction(1, 3), Fraction(2, 1)]], True)
    """
    single = False
    if isinstance(source, Points):
        points = source
    elif isinstance(source, os.PathLike) or (isinstance(source, str) and dim is None):
        from cdsym.reading import read_table

        points = from_table(read_table(source))
    elif hasattr(source, "__dask_graph__"):
        from cdsym.measures.dask_points import from_dask

        points, single = from_dask(source, dim, name)
    elif hasattr(source, "columns"):
        from cdsym.reading import table_from_frame

        points = from_table(table_from_frame(source))
    else:
        array, in_floats = _as_array(source, name)
        array, single = as_rows(array, dim, name)
        points = _checked(array, in_floats, name)
    if dim is not None and points.dim != dim:
        raise InputError(
            f"wrong dimension: the measure lives in R^{dim}, but got {name} in R^{points.dim}"
        )
    check_size(points.dim, MAX_DIMENSION, "the dimension", "give one point per row")
    return points, single


def as_located(x: Any, names: Sequence[str]) -> tuple[Points, bool]:
    """`as_points` in the variables `names`, which the columns of a table match by name."""
    points, single = as_points(x, len(names))
    return points.in_order(tuple(names)), single


def one_point(x: Any, names: Sequence[str]) -> Points:
    """`x` as exactly one point in the variables `names`."""
    points = as_located(x, names)[0]
    if len(points) > 1:
        raise InputError(f"give one point, with {len(names)} coordinates; got {len(points)} points")
    return points


def as_rows(array: Array, dim: int | None, name: str) -> tuple[Array, bool]:
    """`array` with one row for each point, and whether it was a single point."""
    if array.ndim > 2:
        raise InputError(f"{name} must form an (N, d) array, not one of shape {array.shape}")
    if array.size == 0:
        raise InputError(f"no {name} were given: the input is empty")
    single = array.ndim == 0 or (array.ndim == 1 and dim not in (None, 1))
    return (array.reshape((1, -1) if single else (-1, 1)) if array.ndim < 2 else array), single


def numeric_points(array: Array, in_floats: bool, kind: type[Points] = Points) -> Points:
    """The rows of an array of floats, which are uncertain, or of integers, which are exact."""
    if array.dtype.kind != "f":
        whole = array.astype(int) if array.dtype == bool else array
        return kind(whole, np.zeros(array.shape[1], dtype=int), in_floats)
    floats = array.astype(float) if array.dtype.itemsize > 8 else array
    return kind(floats, np.full(array.shape[1], np.finfo(floats.dtype).nmant + 1), in_floats)


def refuse_non_finite(points: Points, name: str) -> None:
    """Name the first row that holds NaN or infinity; there must be one."""
    for rows in slices(len(points), _SCAN_ENTRIES):
        chunk = points.float_rows(rows)
        for row in np.flatnonzero(~np.isfinite(chunk).all(axis=1)):
            raise InputError(
                f"the {name} must be finite, but entry {rows.start + row} holds NaN or infinity: "
                f"{chunk[row]}"
            )


def from_table(table: Any) -> Points:
    """The rows of a `Table`. Its decimals count as floats, or as finer ones if they are longer."""
    largest = np.maximum(table.floats.max(axis=0), -table.floats.min(axis=0)).clip(1e-300, 1e300)
    digits = np.log10(largest) - table.rounding.log10_steps(largest[None, :])[0]
    shown = np.nan_to_num(digits, posinf=0) * math.log2(10)
    bits = np.where(table.rounding.from_floats, 53, np.maximum(53, shown)).astype(int)
    return Points(table, np.where(table.exact_columns, 0, bits), True, table.names)


def _as_array(source: Any, name: str) -> tuple[Array, bool]:
    if np.ma.is_masked(source):
        raise InputError(f"some {name} are masked; drop those rows first")
    if is_sympy(source) and hasattr(source, "tolist"):
        source = list(source) if source.shape[1:] == (1,) else source.tolist()
    elif type(source).__name__ == "matrix" and hasattr(source, "cols"):
        source = list(source) if source.cols == 1 else source.tolist()
    elif hasattr(source, "__array__") and not isinstance(source, np.generic):
        array = np.asarray(source)
        if array.dtype.kind in "biuf":
            return array, True
        source = array.tolist()
    elif hasattr(source, "__next__") or isinstance(source, set | frozenset):
        source = list(source)
    try:
        array = np.array(source, dtype=object)
    except ValueError:
        raise InputError(f"the {name} are ragged: they differ in shape") from None
    kinds = set(map(type, array.flat))
    if kinds & {list, tuple, np.ndarray}:
        lengths = sorted({len(row) if hasattr(row, "__len__") else 1 for row in array.flat})
        raise InputError(f"the {name} are ragged: their lengths are {lengths}, and must be equal")
    if kinds == {np.float32}:
        return array.astype(np.float32), True
    from_numpy = any(issubclass(kind, np.generic) for kind in kinds)
    return (array.astype(float) if kinds <= {float, np.float64} else array), from_numpy


def _checked(array: Array, in_floats: bool, name: str) -> Points:
    if array.dtype != object:
        points = numeric_points(array, in_floats)
        if not (np.isfinite(points.array.min()) and np.isfinite(points.array.max())):
            refuse_non_finite(points, name)
        return points
    numbers = each(lambda value: as_number(value, f"each of the {name}"), array)
    exact = each(is_exact, numbers).astype(bool)
    bits = 0 if exact.all() else significant_bits(numbers[~exact].tolist())
    return Points(numbers, np.where(exact.all(axis=0), 0, bits), in_floats)
