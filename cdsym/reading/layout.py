"""Which lines of a text are titles, the header, the rows and the footer.

A line that may be a damaged row is kept as a row, so that it is reported and not skipped.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress

import numpy as np

from cdsym.arithmetic import Array
from cdsym.errors import InputError
from cdsym.reading.cells import is_number, is_word
from cdsym.reading.dialect import find_delimiter, split
from cdsym.reading.rounding import spread

_ROW_START = [ord(character) for character in "0123456789-+."]
# Spreadsheet errors such as #N/A are cells, not comments.
_COMMENT = r"(?:#(?!N/A|[A-Z/0]+[!?])|%|//|!)+"
_NO_CONTENT = re.compile(rf'[\s,;|"\x1a]*$|\s*{_COMMENT}')
_TRAILING_COMMENT = re.compile(r"(?<=\d)\s+#(\s.*|[^,;\t]*)$")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.I)
_INTEGER = re.compile(r"[+-]?[0-9]+")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg):?", re.I)
_UNIT = re.compile(
    r"|-|%|[\[(].*[\])]|°.?|Å|deg|rad|sec|min|(unit|degree|radian|second|\w*met(er|re))s?"
    r"|[kcmµnM]?(m|s|g|h|K|J|W|V|A|N|Pa|Hz|eV|mol)([/^²³].*)?"
)


@dataclass
class Layout:
    """The rows of a text, with their line numbers and what stood around them."""

    rows: list[str]
    line_numbers: Array
    delimiter: str | None
    width: int
    # Rows may leave out the empty cells that most of them end with.
    least_width: int
    header: list[str] | None
    notes: list[str]

    def fitted(self, cells: list[str]) -> list[str] | None:
        """`cells` at the table's width, or None if they do not have it."""
        if len(cells) == self.width:
            return cells
        if len(cells) < self.least_width or any(cells[self.width :]):
            return None
        return (cells + [""] * self.width)[: self.width]

    def cells(self, row: int) -> list[str]:
        """The cells of a row, which must have the table's width."""
        cells = split(self.rows[row], self.delimiter)
        fitted = self.fitted(cells)
        if fitted is None:
            raise InputError(
                f"{self.quote(row)} has {len(cells)} cell{'s' * (len(cells) != 1)} where other "
                f"rows have {self.width}; correct it, or start it with # if it is not a row"
            )
        return fitted

    def quote(self, row: int) -> str:
        return f"line {self.line_numbers[row]} ({self.rows[row].strip()[:60]!r})"

    def remove(self, start: int, stop: int) -> None:
        del self.rows[start:stop]
        self.line_numbers = np.delete(self.line_numbers, slice(start, stop))


def find_layout(text: str) -> Layout:
    """Cut `text` down to its rows of numbers."""
    lines = text.splitlines()
    if "#" in text:
        lines = [_TRAILING_COMMENT.sub("", line) if "#" in line else line for line in lines]
    declared = _DECLARATION.fullmatch(lines[0]) if lines else None
    if declared:
        lines[0] = ""
    rows, numbers = _content_lines(lines)
    sampled = [rows[row] for row in spread(len(rows))]
    delimiter = declared[1].strip(" ") or None if declared else find_delimiter(sampled)
    sample = [cells for line in sampled if any(map(is_number, cells := split(line, delimiter)))]
    if not sample:
        found = f"line {numbers[-1]} is {rows[-1]!r:.60}" if rows else "it is empty"
        raise InputError(
            f"no rows of numbers: {found}; separate cells by commas, semicolons, tabs or spaces"
        )
    width = _commonest([len(cells) for cells in sample])
    sample = [cells for cells in sample if len(cells) == width]
    least_width = _commonest([len(_trimmed(cells)) for cells in sample])
    numeric = [
        position
        for position, column in enumerate(zip(*sample, strict=True))
        if 2 * sum(map(is_number, column)) > len(column)
    ]
    layout = Layout(rows, numbers, delimiter, width, least_width, None, [])
    _take_footer(layout)
    one_name = _take_head(layout, numeric)
    if layout.header is None:
        _take_numeric_header(layout)
    if layout.header is None:
        _take_commented_header(layout, lines)
    if layout.header is None and delimiter == "," and not declared:
        _check_decimal_commas(layout, one_name)
    if one_name and layout.header is None and delimiter is None and not declared:
        _check_spaced_thousands(layout)
    return layout


def _content_lines(lines: list[str]) -> tuple[list[str], Array]:
    """The lines that are neither empty nor comments, and their numbers."""
    # Most lines start like a number, and need no closer look.
    kept = np.isin(np.array(lines, dtype="U1").view(np.uint32), _ROW_START)
    others = np.flatnonzero(~kept)
    kept[others] = [not _NO_CONTENT.match(lines[at]) for at in others.tolist()]
    return list(compress(lines, kept.tolist())), np.flatnonzero(kept) + 1


def _commonest(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells = cells[:-1]
    return cells


def _may_be_row(layout: Layout, cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if layout.fitted(cells) and len(filled) >= layout.least_width and any(map(is_number, cells)):
        return True
    if len(filled) == 1 and layout.width > 1:
        # A row typed with another delimiter.
        filled = re.split(r"[\s,;|]+", filled[0])
    return 2 * sum(map(is_word, filled)) <= len(filled)


def _take_footer(layout: Layout) -> None:
    while len(layout.rows) > 1:
        last = len(layout.rows) - 1
        cells = split(layout.rows[last], layout.delimiter)
        filled = [cell for cell in cells if cell]
        if filled and _SUMMARY.fullmatch(filled[0]):
            layout.notes.insert(0, f"skipped {layout.quote(last)}, a summary row")
        elif len(filled) != layout.least_width and not _may_be_row(layout, cells):
            layout.notes.insert(0, f"skipped {layout.quote(last)}, text below the table")
        else:
            return
        layout.remove(last, last + 1)


def _take_head(layout: Layout, numeric: list[int]) -> bool:
    """Remove titles, the header and units; say whether a single cell stood above the rows."""
    head: list[list[str]] = []
    for line in layout.rows:
        cells = split(line, layout.delimiter)
        fitted = layout.fitted(cells)
        if fitted and all(is_number(fitted[position]) for position in numeric):
            break
        head.append(cells)
    headers = [
        (row, names)
        for row, cells in enumerate(head)
        if (names := _as_header(layout, layout.rows[row], cells, numeric))
    ]
    if len(headers) > 1 and all(map(_UNIT.fullmatch, headers[-1][1])):
        headers.pop()
    header_row, layout.header = headers[-1] if headers else (-1, None)
    first = header_row + 1
    while first < len(head) and (
        not _may_be_row(layout, head[first])
        or (headers and any(head[first]) and all(map(_is_unit_or_rule, head[first])))
    ):
        first += 1
    if first == len(layout.rows):
        raise InputError(f"no rows of numbers follow {layout.quote(first - 1)}")
    above = _trimmed(head[first - 1]) if first else []
    if not headers and layout.delimiter and len(above) > 1 and not _is_metadata(above):
        raise InputError(
            f"{layout.quote(first - 1)} has {len(above)} names but the rows have {layout.width} "
            "cells; name every column, quote numbers that hold commas, or start a title with #"
        )
    skipped = [row for row in range(first) if row != header_row]
    layout.notes[:0] = [f"skipped {layout.quote(row)}, text above the rows" for row in skipped]
    layout.remove(0, first)
    return len(above) == 1


def _is_metadata(cells: list[str]) -> bool:
    """A line such as "Source:,survey"."""
    return cells[0].endswith((":", "=")) and not cells[-1].endswith((":", "="))


def _is_unit_or_rule(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell)) or (len(cell) > 1 and not cell.strip("-=:+"))


def _as_header(layout: Layout, line: str, cells: list[str], numeric: list[int]) -> list[str] | None:
    if layout.delimiter is None and len(cells) > layout.width:
        # Names with spaces in them: "x (m)  y (m)".
        cells = re.split(r"\s{2,}|\t", line.strip())
        if len(cells) != layout.width:
            cells = re.split(r"\s+(?![\s(\[])", line.strip())
    if len(cells) == layout.width - 1 and _starts_with_row_names(layout, line):
        cells = ["", *cells]
    names = layout.fitted(cells)
    if (
        names is None
        or _is_metadata(names)
        or any(is_number(names[position]) for position in numeric)
    ):
        return None
    # A spreadsheet pads a title with empty cells; an index column alone has no name.
    named = [position for position in numeric if names[position] or position == 0]
    if 2 * len(named) <= len(numeric) or (len(_trimmed(names)) == 1 and layout.least_width > 1):
        return None
    return names if any(is_word(names[position]) for position in numeric) else None


def _starts_with_row_names(layout: Layout, header: str) -> bool:
    """R's write.table and a printed data frame give their first column no cell in the header."""
    last = layout.rows[-1]
    if header.startswith('"') and last.startswith('"'):
        return True
    if layout.width == 2 and not header.startswith(" "):
        return False
    firsts = [(split(line, layout.delimiter) or [""])[0] for line in layout.rows[-3:]]
    if all(cell.isdecimal() and len(cell) < 19 for cell in firsts):
        return header.startswith(" ") and bool((np.diff(list(map(int, firsts))) == 1).all())
    return all(map(is_word, firsts))


def _take_numeric_header(layout: Layout) -> None:
    """pandas names columns 0, 1, 2, …, and people name them by years."""
    first = split(layout.rows[0], layout.delimiter)
    indexed = first[0] == ""
    labels = first[indexed:]
    if len(layout.rows) < 2 or not labels or not all(map(_INTEGER.fullmatch, labels)):
        return
    counted = labels == [str(label) for label in range(len(labels))]
    if not counted and (len(labels) < 3 or set(np.diff(list(map(float, labels)))) != {1}):
        return
    below = [split(layout.rows[row], layout.delimiter) for row in spread(len(layout.rows))[1:]]
    stands_out = not any(_INTEGER.fullmatch(cell) or "/" in cell for row in below for cell in row)
    if counted and (indexed or (stands_out and len(labels) > 2)):
        layout.notes.append(f"skipped {layout.quote(0)}, which numbers the columns")
        layout.header = [""] * layout.width
        layout.remove(0, 1)
    elif stands_out and len(labels) > 1:
        raise InputError(
            f"{layout.quote(0)} may be a header or a point; "
            "replace it with names such as x and y, or put names above it"
        )
    elif counted:
        layout.notes.append(f"took {layout.quote(0)} as a point; delete it if it is a header")


def _take_commented_header(layout: Layout, lines: list[str]) -> None:
    """np.savetxt writes its header as a comment, right above the rows."""
    number = layout.line_numbers[0] - 1
    line = lines[number - 1].strip() if number else ""
    comment = re.match(_COMMENT, line)
    if comment is None:
        return
    after = line[comment.end() :].strip()
    if re.match(r"[\w ]+[:=] ", after):
        # Metadata, such as "Source: survey".
        return
    if after[:1] == layout.delimiter:
        after = line
    for delimiter in (layout.delimiter, ",", None):
        names = split(after, delimiter)
        if len(names) == layout.width and all(is_word(name) or name == "#" for name in names):
            if delimiter is None and layout.delimiter and layout.delimiter in after:
                return
            layout.header = names
            layout.notes.append(f"took the column names from the comment on line {number}")
            return


def _check_decimal_commas(layout: Layout, one_name: bool) -> None:
    """Rows such as 1,5 are two integers or one decimal."""
    sample = [layout.rows[row].strip() for row in spread(len(layout.rows))]
    if not all(re.fullmatch(r"-?[0-9]+(,[0-9]+([eE][+-]?[0-9]+)?)?", line) for line in sample):
        return
    if one_name or any(re.search(r"^-0,|,0[0-9]", line) for line in sample):
        raise InputError(
            f"{layout.quote(0)} may be one number with a decimal comma, or two numbers; "
            "add a first line 'sep=;' for one column, or 'sep=,' for two"
        )
    layout.notes.append(
        f"took {layout.quote(0)} as two integers; for decimal commas add a first line 'sep=;'"
    )


def _check_spaced_thousands(layout: Layout) -> None:
    """Under a single name, rows such as 1 234.5 are two numbers or one."""
    sample = (layout.rows[row].strip() for row in spread(len(layout.rows)))
    if layout.width > 1 and all(map(is_number, sample)):
        raise InputError(
            f"{layout.quote(0)} may be one number with spaced thousands, or several numbers; "
            "add a first line 'sep=;' for one column, or name every column"
        )
