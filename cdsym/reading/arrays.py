"""Tables from NumPy arrays and data frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, parse_number
from cdsym.errors import InputError
from cdsym.reading.cells import Spelling, are_labels, to_float
from cdsym.reading.columns import check_count, column_label, final_names, is_index, pick
from cdsym.reading.rounding import (
    ColumnRounding,
    Rounding,
    as_columns,
    decimal_values,
    rounding_of_floats,
    rounding_of_text,
    spread,
)
from cdsym.reading.table import Table


def table_from_array(array: Array, columns: Sequence[str | int] | None = None) -> Table:
    """The table of a .npy file. A whole float64 array is used in place, so it stays mapped."""
    fields = [array[name] for name in array.dtype.names or ()]
    if fields and array.size and all(field.ndim == 1 for field in fields):
        return _table(fields, array.dtype.names, columns)
    array = as_columns(array)
    in_place = columns is None and array.dtype == np.float64
    return _table(list(array.T), None, columns, array if in_place else None)


def table_from_frame(frame: Any, columns: Sequence[str | int] | None = None) -> Table:
    """The numbers in a pandas-like data frame, whose columns are treated as those of a file.

    >>> import pandas
    >>> table = table_from_frame(pandas.DataFrame({"site": ["a", "b"], "x": [0.25, 0.5]}))
    >>> table.names, table.rounding.describe()
    (('x',), ['2 decimals'])
    """
    labels = list(frame.columns)
    # items() also reaches columns that share a name.
    series = (
        [c for _, c in frame.items()] if hasattr(frame, "items") else [frame[c] for c in labels]
    )
    data = [np.array(column) for column in series]
    if not data or not len(data[0]):
        raise InputError("the data frame is empty")
    numbered = labels == list(range(len(labels)))
    return _table(data, None if numbered else [str(label).strip() for label in labels], columns)


def _table(
    data: list[Array],
    header: Sequence[str] | None,
    columns: Sequence[str | int] | None,
    floats: Array | None = None,
) -> Table:
    notes: list[str] = []
    if columns is None:
        positions = [p for p, column in enumerate(data) if not _holds_labels(column)]
        labels = [column_label(header, p) for p in sorted({*range(len(data))} - {*positions})]
        notes += [f"skipped {label}, which holds no numbers" for label in labels]
    else:
        positions = pick(columns, header, len(data))
    check_count(positions)
    read = {p: _read_column(data[p], column_label(header, p)) for p in positions}
    if columns is None and len(positions) > 1:
        positions = [
            p for p in positions if not is_index(header, p, read[p][1], notes)
        ] or positions
    sources, values, roundings = zip(*(read[p] for p in positions), strict=True)
    if floats is None:
        floats = np.stack(values, axis=1, dtype=np.float64)
    names = final_names(header, positions, notes)
    exact = partial(_exact_rows, sources, roundings)
    return Table(names, floats, Rounding(roundings), tuple(notes), exact)


def _holds_labels(column: Array) -> bool:
    if column.dtype.kind in "iufc":
        return False
    return are_labels([str(cell).strip() for cell in column[spread(len(column))]])


def _read_column(column: Array, label: str) -> tuple[Array, Array, ColumnRounding]:
    """A column's source for exact values, its numbers, and its rounding."""
    # Floats wider than float64 keep their digits as text.
    if column.dtype.kind in "biuf" and column.dtype.itemsize <= 8:
        # The extremes show NaN and infinity without a temporary the size of the column.
        if not np.isfinite([column.min(), column.max()]).all():
            row = int(np.isfinite(column).argmin())
            raise InputError(
                f"row {row + 1}, {label}: {column[row]} is not a finite number; "
                "fill it in, delete the row, or pick other columns"
            )
        return column, column, rounding_of_floats(column)
    cells, values, in_range = [], [], True
    for row, entry in enumerate(column, 1):
        try:
            cells.append(Spelling().respell(str(entry).strip()))
            value, fits = to_float(cells[-1])
        except InputError as error:
            raise type(error)(f"row {row}, {label}: {error}") from None
        values.append(value)
        in_range &= fits
    floats = np.array(values)
    rounding = rounding_of_text(floats, cells, lambda: cells, in_range)
    return np.array(cells, dtype=object), floats, rounding


def _exact_rows(
    sources: Sequence[Array], roundings: Sequence[ColumnRounding], rows: Array
) -> Array:
    values = np.empty((len(rows), len(sources)), dtype=object)
    for position, (source, rounding) in enumerate(zip(sources, roundings, strict=True)):
        if source.dtype == object:
            values[:, position] = list(map(parse_number, source[rows]))
        else:
            values[:, position] = decimal_values(source[rows], Rounding((rounding,)))
    return values
