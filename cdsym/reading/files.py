"""Reading a file of numbers into a `Table`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cdsym.arithmetic import Array, parse_number
from cdsym.errors import InputError
from cdsym.reading.arrays import table_from_array
from cdsym.reading.cells import Spelling, are_labels, find_spelling, to_float
from cdsym.reading.columns import check_count, column_label, final_names, is_index, pick
from cdsym.reading.dialect import split
from cdsym.reading.layout import Layout, find_layout
from cdsym.reading.rounding import Rounding, rounding_of_text, spread
from cdsym.reading.source import load
from cdsym.reading.table import Table

_MAY_UNDERFLOW = re.compile(r"[eE][+-]?[0-9]{3}|0{200}")


def read_table(source: str | os.PathLike[str], columns: Sequence[str | int] | None = None) -> Table:
    r"""The numbers in a delimited text or .npy file, gzipped or not; "-" is standard input.

    `columns` picks by name or by 1-based position, in the order given. Without it, every column
    is read except those of labels and of row numbers. docs/files.md has the rules.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "points.csv")
    ...     _ = path.write_text("site;x;y\nA;0,25;1/3\nB;0,5;2\n")
    ...     table = read_table(path)
    >>> table.names, table.rounding.describe()
    (('x', 'y'), ['2 decimals', 'exact'])
    >>> table.notes
    ("skipped column 1 ('site'), which holds no numbers",)
    """
    name = "standard input" if source == "-" else os.fspath(source)
    try:
        content = load(source)
        if isinstance(content, str):
            return _table_from_layout(find_layout(content), columns)
        return table_from_array(content, columns)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


@dataclass(frozen=True)
class _Text:
    """The picked columns of a file, kept as text so that no digit is lost."""

    layout: Layout
    positions: list[int]
    spelling: Spelling

    def read(self, row: int) -> list[tuple[float, bool]]:
        """For each cell of a row, its float and whether that is in range."""
        cells, found = self.layout.cells(row), []
        for position in self.positions:
            try:
                found.append(to_float(self.spelling.respell(cells[position])))
            except InputError as error:
                line = self.layout.line_numbers[row]
                label = column_label(self.layout.header, position)
                raise type(error)(f"line {line}, {label}: {error}") from None
        return found

    def column(self, position: int) -> list[str]:
        rows = range(len(self.layout.rows))
        return [self.spelling.respell(self.layout.cells(row)[position]) for row in rows]

    def exact(self, rows: Array) -> Array:
        values = np.empty((len(rows), len(self.positions)), dtype=object)
        for at, row in enumerate(rows.tolist()):
            cells = self.layout.cells(row)
            values[at] = [parse_number(self.spelling.respell(cells[p])) for p in self.positions]
        return values


def _table_from_layout(layout: Layout, columns: Sequence[str | int] | None) -> Table:
    header, notes = layout.header, layout.notes
    sampled = _telling_rows(layout.rows)
    fitted = (layout.fitted(split(layout.rows[row], layout.delimiter)) for row in sampled)
    sample = [cells for cells in fitted if cells] or [layout.cells(0)]
    if columns is None:
        positions = _numeric_columns(layout, sample)
    else:
        positions = pick(columns, header, layout.width)
    check_count(positions)
    spelling = find_spelling((row[p] for row in sample for p in positions), layout.delimiter)
    text = _Text(layout, positions, spelling)
    floats, in_range = _floats(text)
    if columns is None and len(positions) > 1:
        kept = [k for k, p in enumerate(positions) if not is_index(header, p, floats[:, k], notes)]
        if 0 < len(kept) < len(positions):
            positions, floats, in_range = (
                [positions[k] for k in kept],
                floats[:, kept],
                in_range[kept],
            )
            text = replace(text, positions=positions)
    _check_last_row(layout, floats)
    roundings = [
        rounding_of_text(
            floats[:, k],
            [spelling.respell(row[position]) for row in sample],
            partial(text.column, position),
            bool(in_range[k]),
        )
        for k, position in enumerate(positions)
    ]
    names = final_names(header, positions, notes)
    rounding = Rounding(tuple(roundings))
    return Table(names, np.ascontiguousarray(floats), rounding, tuple(notes), text.exact)


def _telling_rows(rows: list[str]) -> list[int]:
    """An even sample, and the longest row, which is where extra digits would be."""
    lengths = np.fromiter(map(len, rows), dtype=np.intp, count=len(rows))
    return sorted({*spread(len(rows)).tolist(), int(lengths.argmax())})


def _numeric_columns(layout: Layout, sample: list[list[str]]) -> list[int]:
    positions = []
    for position in range(layout.width):
        cells = [row[position] for row in sample]
        if not are_labels(cells):
            positions.append(position)
        elif any(cells) or (layout.header and layout.header[position]):
            label = column_label(layout.header, position)
            layout.notes.append(f"skipped {label}, which holds no numbers")
    return positions


def _floats(text: _Text) -> tuple[Array, Array]:
    """The table in float64, and for each column whether all of it is in range."""
    in_range = np.ones(len(text.positions), dtype=bool)
    floats = _floats_by_numpy(text)
    rows = text.layout.rows
    if floats is None:
        floats = np.empty((len(rows), len(text.positions)))
        doubtful = list(range(len(rows)))
    else:
        # NumPy takes NaN, and turns a cell out of range into inf or 0 without a word.
        odd = np.nonzero(~np.isfinite(floats))[0].tolist()
        tiny = set(np.nonzero(np.abs(floats) < 2.0**-1022)[0].tolist())
        doubtful = sorted({*odd, *(row for row in tiny if _MAY_UNDERFLOW.search(rows[row]))})
    for row in doubtful:
        floats[row], fits = zip(*text.read(row), strict=True)
        if not all(fits):
            in_range &= fits
    return floats, in_range


def _floats_by_numpy(text: _Text) -> Array | None:
    """None where a cell needs more than NumPy's parser, or is wrong."""
    layout, rows = text.layout, text.layout.rows
    if text.spelling.mark == ",":
        if layout.delimiter == ",":
            return None
        # A point must not pass for a decimal mark here.
        rows = [row.replace(".", "!").replace(",", ".") for row in rows]
    fields = [(str(p), "f8" if p in text.positions else "U1") for p in range(layout.width)]
    try:
        records = np.loadtxt(
            rows, dtype=fields, delimiter=layout.delimiter, comments=None, quotechar='"', ndmin=1
        )
    except (ValueError, TypeError):
        return None
    if len(records) != len(rows):
        return None
    return np.stack([records[str(position)] for position in text.positions], axis=1)


def _check_last_row(layout: Layout, floats: Array) -> None:
    """A row of totals without a label would pass for a point."""
    last, rest = floats[-1], floats[:-1]
    if rest.size < 6 or len(rest) < 3 or not last.any() or not np.isfinite(last).all():
        return
    with np.errstate(over="ignore", invalid="ignore"):
        is_sum = all(
            np.isclose(column.sum(), total, rtol=1e-9, atol=0)
            for column, total in zip(rest.T, last, strict=True)
        )
    if is_sum:
        raise InputError(
            f"{layout.quote(len(rest))} is the sum of the rows above it; "
            "delete it if it holds totals, or move it up if it is a point"
        )
