"""Tables of numbers with their printed precision, and formulas typed on the command line.

A file passes through `source` (bytes to text), `dialect` (lines to cells), `layout` (titles,
header, rows) and `files` (cells to numbers). Files, arrays and data frames all end as a `Table`,
whose `Rounding` says how far each cell can be trusted:

>>> rounding_of_array([[1, 0.25, 2**0.5], [2, 0.75, 3**0.5]]).describe()
['exact', '2 decimals', 'float64']
"""

from cdsym.reading.arrays import table_from_frame
from cdsym.reading.files import read_table
from cdsym.reading.formula import parse_formula
from cdsym.reading.rounding import Rounding, decimal_values, rounding_of_array
from cdsym.reading.table import Table

__all__ = [
    "Rounding",
    "Table",
    "decimal_values",
    "parse_formula",
    "read_table",
    "rounding_of_array",
    "table_from_frame",
]
