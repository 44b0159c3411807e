"""The digits that a column of numbers shows, whether it is text or floats.

A column was printed to fixed decimals or to fixed significant digits, and may have lost trailing
zeros. Its finest place bounds the first and its longest cell the second, so the coarser of the two
bounds is safe for every cell, whichever format it was.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import EPSILON, Array

_LARGEST_EXACT_POWER = 22
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])


class Digits(NamedTuple):
    """Places are powers of ten: 0.0125 leads at -2, ends at -4 and has 3 significant digits."""

    finest: float = math.inf
    significant: float = 0
    highest_lead: float = -math.inf
    lowest_lead: float = math.inf

    def merged(self, other: "Digits") -> "Digits":
        return Digits(
            min(self.finest, other.finest),
            max(self.significant, other.significant),
            max(self.highest_lead, other.highest_lead),
            min(self.lowest_lead, other.lowest_lead),
        )

    @property
    def missing_in_largest(self) -> float:
        """The digits that the largest cells lack, if the column has fixed decimals."""
        return self.highest_lead - self.significant + 1 - self.finest

    @property
    def missing_in_smallest(self) -> float:
        """The digits that the smallest cells lack, if it has fixed significant digits."""
        return self.finest - (self.lowest_lead - self.significant + 1)

    def last_places(self, values: Array) -> Array:
        """The last trusted place of each of the float64 `values`."""
        with np.errstate(divide="ignore"):
            leads = np.floor(np.log10(np.abs(values)))
        leads[np.isposinf(leads)] = self.highest_lead
        places: Array = np.maximum(leads - self.significant + 1, self.finest)
        return places


def digits_and_place(cell: str, zeros: bool = True) -> tuple[int, int]:
    """The significant digits of a decimal, and its last place. `zeros` counts trailing ones."""
    mantissa, _, exponent = cell.partition("e")
    whole, _, decimals = mantissa.lstrip("+-").partition(".")
    shown = (whole + decimals).lstrip("0")
    # The zeros that end an integer may only be holding its place.
    kept = shown if zeros and decimals else shown.rstrip("0")
    return len(kept), int(float(exponent or 0)) - len(decimals) + len(shown) - len(kept)


def digits_of_text(cells: Iterable[str], zeros: bool = True) -> Digits:
    """What the decimals among `cells` show; a fraction shows nothing."""
    shapes = {digits_and_place(cell, zeros) for cell in cells if "/" not in cell}
    leads = [place + count - 1 for count, place in shapes if count]
    if not leads:
        return Digits()
    finest = min(place for count, place in shapes if count or (zeros and place < 0))
    return Digits(finest, max(count for count, _ in shapes), max(leads), min(leads))


def shortest_decimals(values: Array) -> list[str]:
    """The shortest text that reads back as each value, in the values' own type."""
    if values.dtype == np.float64:
        return list(map(repr, values.tolist()))
    return [np.format_float_scientific(value) for value in values]


def digits_of_floats(values: Array, known: Digits) -> Digits:
    """`known`, widened to cover finite `values`. Only those that it misses are printed."""
    values = values[values != 0]
    if known.significant and values.size:
        sizes = np.abs(values)
        extremes = values[[sizes.argmin(), sizes.argmax()]]
        values = np.concatenate([extremes, values[~_are_rounded(values, known)]])
    return known.merged(digits_of_text(shortest_decimals(values), zeros=False))


def _are_rounded(values: Array, digits: Digits) -> Array:
    wide = values.astype(np.float64)
    places = digits.last_places(wide).astype(np.intp)
    scale = _POWERS_OF_TEN.take(np.abs(places), mode="clip")
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.where(places < 0, np.rint(wide * scale) / scale, np.rint(wide / scale) * scale)
        fits: Array = rounded.astype(values.dtype) == values
    # Larger powers of ten are not floats, so scaling by them is itself rounded.
    far = np.abs(places) > _LARGEST_EXACT_POWER
    fits[far] |= np.abs(rounded[far] - wide[far]) <= 2 * EPSILON * np.abs(wide[far])
    return fits
