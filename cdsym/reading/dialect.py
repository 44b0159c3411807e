"""From lines to cells: which delimiter a file uses."""

import csv
import re
from collections.abc import Sequence

from cdsym.errors import InputError
from cdsym.reading.cells import is_number

# A comma comes late because it may be a decimal mark. None stands for white space.
_DELIMITERS = ("\t", ";", "|", ",")
_SEPARATORS = re.compile(r"[\s,;|]+")
_QUOTED_OR_BARE = re.compile(r'"([^"]*)"|(\S+)')


def split(line: str, delimiter: str | None) -> list[str]:
    """The cells of `line`, without quotes and surrounding space."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    if delimiter is None:
        return [quoted.strip() or bare for quoted, bare in _QUOTED_OR_BARE.findall(line)]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{line!r:.60} cannot be split ({error}); check its quotes") from None
    return [cell.strip() for cell in cells]


def find_delimiter(lines: Sequence[str]) -> str | None:
    """The delimiter that cuts the most `lines` into separate numbers."""

    def rows_cut(delimiter: str | None) -> int:
        return sum(_is_cut(split(line, delimiter)) for line in lines if (delimiter or "") in line)

    counts = {delimiter: rows_cut(delimiter) for delimiter in (*_DELIMITERS, None)}
    most = max(counts.values())
    # Titles and labels hold spaces and commas, so an earlier delimiter need not win outright.
    return next((delimiter for delimiter, count in counts.items() if 2 * count > most), None)


def _is_cut(cells: list[str]) -> bool:
    others = [cell for cell in cells if not is_number(cell)]
    return len(cells) > max(1, len(others)) and not any(map(_is_numbers_run_together, others))


def _is_numbers_run_together(cell: str) -> bool:
    pieces = [piece for piece in _SEPARATORS.split(cell) if piece]
    return bool(pieces) and all(map(is_number, pieces))
