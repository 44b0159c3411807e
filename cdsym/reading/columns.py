"""Which columns of a table are data, and what they are called."""

import numbers
import re
from collections.abc import Sequence

import numpy as np

from cdsym.arithmetic import Array
from cdsym.errors import InputError
from cdsym.limits import MAX_DIMENSION, check_size

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_INDEX = re.compile(r"#|(\w+[ _])?(id|index)|idx|row([ _]?(names?|number))?|(no|nr)\.?|obs", re.I)


def column_label(header: Sequence[str] | None, position: int) -> str:
    """A column as a message calls it."""
    name = f" ({header[position][:40]!r})" if header and header[position] else ""
    return f"column {position + 1}{name}"


def pick(columns: Sequence[str | int], header: Sequence[str] | None, width: int) -> list[int]:
    """The 0-based positions of `columns`, given by name or by 1-based position."""
    wanted = [columns] if isinstance(columns, str) else columns
    positions = [_position(column, header or [], width) for column in wanted]
    if not positions or len(set(positions)) < len(positions):
        raise InputError(f"pick at least one column, and each only once; got {columns!r:.60}")
    return positions


def _position(column: str | int, header: Sequence[str], width: int) -> int:
    if isinstance(column, str):
        column = column.strip()
        matches = [position for position, name in enumerate(header) if name and name == column]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are named {column!r}; pick one by position")
        if matches:
            return matches[0]
        if re.fullmatch(r"[0-9]{1,9}", column):
            column = int(column)
    if isinstance(column, numbers.Integral) and 1 <= int(column) <= width:
        return int(column) - 1
    names = f"one of {', '.join(filter(None, header)):.200}, or " if any(header) else ""
    raise InputError(f"there is no column {column!r:.60}; give {names}a position from 1 to {width}")


def check_count(positions: list[int]) -> None:
    """Refuse a table with no columns of numbers, or too many."""
    if not positions:
        raise InputError("no column holds numbers")
    check_size(len(positions), MAX_DIMENSION, "the number of columns", "put one point in each row")


def is_index(header: Sequence[str] | None, position: int, values: Array, notes: list[str]) -> bool:
    """Whether a column only numbers the rows. Any decision about it goes into `notes`."""
    if header is None:
        return False
    if position == 0 and _UNNAMED.fullmatch(header[0]):
        # A filtered or sorted data frame keeps its old row numbers.
        index = bool((values == np.rint(values)).all())
    elif _INDEX.fullmatch(header[position]):
        index = values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
    else:
        return False
    label = column_label(header, position)
    notes.append(
        f"skipped {label}, which numbers the rows"
        if index
        else f"kept {label}, which does not count the rows; pick columns to leave it out"
    )
    return index


def final_names(
    header: Sequence[str] | None, positions: list[int], notes: list[str]
) -> tuple[str, ...] | None:
    """Unique, non-empty names for the columns at `positions`."""
    if header is None or not any(header[position] for position in positions):
        return None
    names: list[str] = []
    for position in positions:
        name = header[position]
        if not name or name in names:
            name = f"{name or 'column'}_{position + 1}"
            while name in header:
                name += "_"
            notes.append(f"named {column_label(header, position)} {name!r}")
        names.append(name)
    return tuple(names)
