"""A table of numbers: floats at once, exact values on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.reading.rounding import Rounding


@dataclass(frozen=True, eq=False)
class Table:
    """N rows of d numbers, as `read_table` and `table_from_frame` return them.

    `names` is None without a header. `floats` is correctly rounded, so a cell beyond float64's
    range is inf or 0 there. `notes` says what was skipped or assumed.

    >>> import pandas
    >>> from cdsym.reading import table_from_frame
    >>> table = table_from_frame(pandas.DataFrame({"x": [0.1, 0.2], "y": ["1/3", "2"]}))
    >>> table.exact([0])
    array([[Fraction(1, 10), Fraction(1, 3)]], dtype=object)
    >>> table.exact_columns
    array([False,  True])
    """

    names: tuple[str, ...] | None
    floats: Array
    rounding: Rounding
    notes: tuple[str, ...]
    _exact_rows: Callable[[Array], Array] = field(repr=False)

    def __post_init__(self) -> None:
        self.floats.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that the copy is read-only too.
        return Table, (self.names, self.floats, self.rounding, self.notes, self._exact_rows)

    @property
    def exact_columns(self) -> Array:
        """For each column, whether it holds only integers and fractions."""
        return self.rounding.exact_columns

    def exact(self, rows: Any = slice(None)) -> Array:
        """The rows picked by a slice or an index array, as an object array of `Fraction`."""
        if isinstance(rows, slice):
            return self._exact_rows(np.arange(*rows.indices(len(self.floats))))
        indices = np.atleast_1d(rows)
        if indices.dtype == bool:
            indices = np.flatnonzero(indices)
        return self._exact_rows(indices.astype(np.intp))
