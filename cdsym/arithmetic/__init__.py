"""Exact, ball and float64 arithmetic behind one interface; the only layer that sets a precision.

Every matrix is a NumPy array, of float64 or of objects, so slicing and entrywise operations are
the same everywhere. An `Arithmetic` converts numbers and supplies the whole-matrix operations.
An algorithm is a function of an arithmetic, and `deliver` runs it at the precision asked for:

>>> def corner_of_inverse(arithmetic):
...     hilbert = 1 / arithmetic.array([[1, 2], [2, 3]])
...     return arithmetic.solve(hilbert, arithmetic.eye(2))[0] / 7
>>> deliver("exact", corner_of_inverse)
array([4/7, -6/7], dtype=object)
>>> deliver("float", corner_of_inverse)
array([ 0.57142857, -0.85714286])
"""

from cdsym.arithmetic.balls import Balls, NeedsMoreBits
from cdsym.arithmetic.floats import EPSILON, Floats
from cdsym.arithmetic.interface import Arithmetic, Array, ExactArithmetic, Scalar, each
from cdsym.arithmetic.numbers import (
    Number,
    as_number,
    exact_value,
    is_algebraic,
    is_exact,
    is_symbolic,
    parse_number,
    sign,
    significant_bits,
    to_sympy,
)
from cdsym.arithmetic.precision import (
    Precision,
    as_matrix,
    as_vector,
    check_precision,
    choose_precision,
    deliver,
    exact_arithmetic,
    mp_context,
    refine,
    rounded,
    with_enough_bits,
)
from cdsym.arithmetic.rationals import RATIONALS, Rationals

__all__ = [
    "EPSILON",
    "RATIONALS",
    "Arithmetic",
    "Array",
    "Balls",
    "ExactArithmetic",
    "Floats",
    "NeedsMoreBits",
    "Number",
    "Precision",
    "Rationals",
    "Scalar",
    "as_matrix",
    "as_number",
    "as_vector",
    "check_precision",
    "choose_precision",
    "deliver",
    "each",
    "exact_arithmetic",
    "exact_value",
    "is_algebraic",
    "is_exact",
    "is_symbolic",
    "mp_context",
    "parse_number",
    "refine",
    "rounded",
    "sign",
    "significant_bits",
    "to_sympy",
    "with_enough_bits",
]
