"""How far each column of a table can be trusted: one rule for arrays and for text."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, parse_number
from cdsym.errors import InputError
from cdsym.reading.digits import (
    Digits,
    digits_and_place,
    digits_of_floats,
    digits_of_text,
    shortest_decimals,
)

SAMPLE_ROWS = 1_000
_CHUNK_ROWS = 1 << 14
# The significant digits that tell all floats of a type apart.
_FULL_DIGITS = {"float16": 5, "float32": 9, "float64": 17}
# Python and pandas write a whole float as 12.0.
_EXACT_CELL = re.compile(r"[+-]?\d+(\.0|/[+-]?\d+)?")


@dataclass(frozen=True)
class ColumnRounding:
    """`digits` is None in an exact column. `float_type` is set where its precision is reached."""

    digits: Digits | None = None
    float_type: str | None = None

    def log10_steps(self, values: Array) -> Array:
        if self.digits is None:
            return np.full(values.shape, -np.inf)
        places = self.digits.last_places(values)
        if self.float_type is None:
            return places
        kind = np.finfo(self.float_type)
        _, exponents = np.frexp(np.maximum(np.abs(values), float(kind.smallest_normal)))
        steps: Array = np.maximum(places, (exponents - 1 - kind.nmant) * math.log10(2))
        return steps

    def describe(self) -> str:
        digits = self.digits
        if digits is None:
            return "exact"
        if self.float_type:
            return self.float_type
        if digits.finest < 0 and digits.missing_in_largest < max(digits.missing_in_smallest, 1):
            count, unit = -digits.finest, "decimal"
        else:
            count, unit = digits.significant, "significant digit"
        return f"{count:.0f} {unit}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Rounding:
    """The last trusted place of every cell of a table.

    >>> rounding = rounding_of_array([[1, 123.456], [2, 0.00123456]])
    >>> rounding.describe()
    ['exact', '6 significant digits']
    >>> rounding.log10_steps([[1, 123.456], [2, 0.00123456]])
    array([[-inf,  -3.],
           [-inf,  -8.]])
    """

    columns: tuple[ColumnRounding, ...]

    @property
    def exact_columns(self) -> Array:
        """For each column, whether it holds only integers and fractions."""
        return np.array([column.digits is None for column in self.columns], dtype=bool)

    @property
    def from_floats(self) -> Array:
        """For each column, whether it shows all the digits of a binary float."""
        return np.array([column.float_type is not None for column in self.columns], dtype=bool)

    def log10_steps(self, floats: Any) -> Array:
        """log10 of the unit in the last trusted place of each cell in some rows; -inf if exact."""
        rows = np.asarray(floats, dtype=np.float64)
        by_column = zip(self.columns, rows.reshape(-1, len(self.columns)).T, strict=True)
        steps = [column.log10_steps(values) for column, values in by_column]
        return np.stack(steps, axis=1).reshape(rows.shape)

    def describe(self) -> list[str]:
        """A few words for each column."""
        return [column.describe() for column in self.columns]


def rounding_of_array(array: Any) -> Rounding:
    """The rounding that an (N, d) array of floats or integers shows; a flat one is one column.

    >>> rounding_of_array(np.round([[1 / 3, 7], [2 / 3, 8]], 4)).describe()
    ['4 decimals', 'exact']
    """
    return Rounding(tuple(rounding_of_floats(column) for column in as_columns(array).T))


def decimal_values(array: Any, rounding: Rounding) -> Array:
    """The decimals that the floats in `array` stand for, as an object array of `Fraction`.

    >>> decimal_values([[0.1, 2]], rounding_of_array([[0.1, 2]]))
    array([[Fraction(1, 10), Fraction(2, 1)]], dtype=object)
    """
    rows = np.asarray(array).reshape(-1, len(rounding.columns))
    values = np.empty(rows.shape, dtype=object)
    for position, exact in enumerate(rounding.exact_columns):
        column = rows[:, position]
        if exact:
            values[:, position] = list(map(Fraction, column.tolist()))
        else:
            values[:, position] = list(map(parse_number, shortest_decimals(column)))
    return values.reshape(np.shape(array))


def as_columns(array: Any) -> Array:
    """`array` as a real (N, d) array, without a copy."""
    values = np.asarray(array)
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"expected an (N, d) array of real numbers, not {values.dtype} of shape {values.shape}"
        )
    return values.reshape(len(values), -1)


def spread(count: int) -> Array:
    """The indices of a sample of `count` rows, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, SAMPLE_ROWS)).round().astype(np.intp)


def rounding_of_floats(column: Array, written: Digits | None = None) -> ColumnRounding:
    """The rounding of one column; `written` is what its text shows, if it came from text."""
    if column.dtype.kind != "f" or (written is None and all(map(_are_whole, _chunks(column)))):
        return ColumnRounding()
    kind = column.dtype.name if column.dtype.name in _FULL_DIGITS else "float64"
    sample = next(_chunks(column[spread(len(column))], kind), column[:0])
    digits = digits_of_floats(sample, written or Digits())
    if kind == "float64" and digits.significant >= 16 and all(map(_are_single, _chunks(column))):
        kind, digits = "float32", digits_of_floats(sample.astype(np.float32), Digits())
    full = _FULL_DIGITS[kind]
    for chunk in _chunks(column, kind):
        # Further rows could only lower the finest place, which is below the data's spacing.
        if digits.significant >= full - (kind != "float64"):
            return ColumnRounding(digits._replace(significant=full), kind)
        digits = digits_of_floats(chunk, digits)
    if not digits.significant:
        return ColumnRounding()
    return ColumnRounding(digits, kind if digits.significant >= full - 1 else None)


def rounding_of_text(
    floats: Array, sample: Sequence[str], every_cell: Callable[[], Sequence[str]], in_range: bool
) -> ColumnRounding:
    """The rounding of a column of text, read from its `floats` wherever they hold every digit.

    The `sample` of cells adds what floats cannot show: trailing zeros and further digits.
    `in_range` says that no cell overflows or underflows.
    """
    if _are_exact(sample) and ((in_range and _are_whole(floats)) or _are_exact(every_cell())):
        return ColumnRounding()
    written = _written_digits(sample)
    if in_range and not any("/" in cell for cell in sample):
        if written.significant < 16:
            return rounding_of_floats(floats, written)
        if _were_floats(sample):
            return rounding_of_floats(floats)
    written = _written_digits(every_cell())
    if not written.significant:
        return ColumnRounding()
    from_floats = in_range and written.significant >= 16 and _were_floats(sample)
    return ColumnRounding(written, "float64" if from_floats else None)


def _written_digits(cells: Sequence[str]) -> Digits:
    # Beside 0.125, the zero of 1200.0 only marks a float.
    if len({len(cell.partition(".")[2]) for cell in cells}) > 1:
        cells = [cell.removesuffix(".0") for cell in cells]
    return digits_of_text(cells)


def _were_floats(cells: Sequence[str]) -> bool:
    """Whether long cells are a float's digits padded with zeros, or its binary expansion."""
    if 15 <= digits_of_text(cells, zeros=False).significant <= 17:
        return True
    return all(
        abs(parse_number(cell) - Fraction(float(cell))) <= Fraction(10) ** digits_and_place(cell)[1]
        for cell in cells
        if "/" not in cell
    )


def _chunks(column: Array, kind: str | None = None) -> Iterator[Array]:
    """The finite values of `column`, a piece at a time."""
    for start in range(0, len(column), _CHUNK_ROWS):
        chunk = np.ascontiguousarray(column[start : start + _CHUNK_ROWS], dtype=kind)
        yield chunk[np.isfinite(chunk)]


def _are_exact(cells: Sequence[str]) -> bool:
    return all(map(_EXACT_CELL.fullmatch, cells))


def _are_whole(values: Array) -> bool:
    # Past this size every float is whole, whatever it was rounded from.
    largest = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return bool(((values == np.rint(values)) & (np.abs(values) <= largest)).all())


def _are_single(values: Array) -> bool:
    with np.errstate(over="ignore"):
        return bool((values.astype(np.float32) == values).all())
