"""What one cell holds, and its spelling for `parse_number`."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from cdsym.arithmetic import parse_number
from cdsym.errors import InputError

_SPACING = "[ '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"
_EXPONENT = r"(?:[eEdD][+\-−]?[0-9]+)?"


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:(?:{group}|{_SPACING})[0-9]{{3}})+|[0-9]*)"
    decimal = rf"[+\-−]?(?={mark}?[0-9]){whole}(?:{mark}[0-9]*)?{_EXPONENT}"
    return re.compile(rf"{decimal}(?: ?/ ?{decimal})?")


_NUMBER = {".": _number_pattern(r"\.", ","), ",": _number_pattern(",", r"\.")}
_PLAIN = re.compile(r"[+-]?[0-9]{1,99}(\.[0-9]{0,99})?(e[+-]?[0-9]{1,2})?")
_EITHER_WAY = re.compile(r"[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|na|n/a|null|none|<na>|[-?.]|#[a-z/0]+[!?]?", re.I)
_MISTYPED = re.compile(r"\W*(\d|[OolI][.,]\d)[\W\d]*[a-zA-Z]?[\W\d]*")
_WITH_UNIT = re.compile(r"[+\-(]?[$€£]? ?[+-]?\d[\d.,]*( ?[%°$€£)]\w?| [^\W\d]{1,3})?")
_RESPELL = str.maketrans("−EdD", "-eee")


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_missing(cell: str) -> bool:
    """Whether `cell` is empty or one of the usual stand-ins for a number, such as NaN."""
    return bool(_MISSING.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether `cell` is surely not a number, even a missing or mistyped one."""
    return not (is_number(cell) or is_missing(cell) or _MISTYPED.fullmatch(cell))


def are_labels(cells: list[str]) -> bool:
    """Whether a column holds text and nothing that was meant as a number."""
    filled = [cell for cell in cells if cell]
    return not any(is_number(cell) or _WITH_UNIT.fullmatch(cell) for cell in filled) and not (
        filled and all(map(is_missing, filled))
    )


def to_float(cell: str) -> tuple[float, bool]:
    """The nearest float to a respelled cell, and whether it lies in float64's normal range."""
    if _PLAIN.fullmatch(cell):
        return float(cell), True
    value = parse_number(cell)
    try:
        return float(value), value == 0 or abs(float(value)) >= 2.0**-1022
    except OverflowError:
        return (math.inf if value > 0 else -math.inf), False


@dataclass(frozen=True)
class Spelling:
    """A file's decimal mark, and whether the other mark is known to separate thousands."""

    mark: str = "."
    grouped: bool = False

    def respell(self, cell: str) -> str:
        """`cell` with a decimal point, a plain exponent and no thousands separators."""
        if self.mark == "." and _PLAIN.fullmatch(cell):
            return cell
        other = "," if self.mark == "." else "."
        if not _NUMBER[self.mark].fullmatch(cell):
            raise InputError(self._complaint(cell))
        if other in cell and not self.grouped and _EITHER_WAY.fullmatch(cell):
            raise InputError(
                f"{cell!r} may mean {cell.replace(other, '')} or {cell.replace(other, self.mark)}; "
                "write one of these, and save the file without thousands separators"
            )
        return re.sub(_SPACING, "", cell).replace(other, "").replace(",", ".").translate(_RESPELL)

    def _complaint(self, cell: str) -> str:
        if is_missing(cell):
            found = f"{cell!r} is not a finite number" if cell else "the cell is empty"
            return f"{found}; fill it in, delete the row, or pick other columns"
        if is_number(cell):
            return f"{cell!r:.60} does not use the decimal mark {self.mark!r} as other cells do"
        return f"{cell!r:.60} is not a number; write it like 2, -0.25 or 1/3, or pick other columns"


def find_spelling(cells: Iterable[str], delimiter: str | None) -> Spelling:
    """The spelling that most of `cells` prove; 1,234 and 1.234 prove nothing."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not any("," in cell for cell in marked) and all(cell.count(".") < 2 for cell in marked):
        return Spelling()
    clear = [cell for cell in marked if not _EITHER_WAY.fullmatch(cell)]
    points, commas = ([cell for cell in clear if _NUMBER[mark].fullmatch(cell)] for mark in ".,")
    if len(commas) > len(points) or (not points and delimiter == ";"):
        return Spelling(",", any("." in cell for cell in commas))
    return Spelling(".", any("," in cell for cell in points))
