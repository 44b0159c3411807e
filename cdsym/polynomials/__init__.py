"""Polynomials as arrays of coefficients over the graded monomials 1, x, y, x², xy, y², …

This layer knows the monomial order and the way to and from SymPy. It knows no measure.

>>> graded_exponents(2, 2).tolist()
[[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2]]
>>> to_expression(graded_exponents(2, 2), [-1, 0, 0, 1, 0, 1], symbols(default_names(2)))
x**2 + y**2 - 1
"""

from cdsym.polynomials.coefficients import (
    derivative,
    expand_products,
    sum_of_products,
    times_variable,
    translate,
)
from cdsym.polynomials.conversion import Terms, default_names, symbols, to_expression, to_terms
from cdsym.polynomials.monomials import (
    graded_exponents,
    monomial_count,
    monomial_values,
    next_candidates,
    positions,
    positions_of_sums,
)

__all__ = [
    "Terms",
    "default_names",
    "derivative",
    "expand_products",
    "graded_exponents",
    "monomial_count",
    "monomial_values",
    "next_candidates",
    "positions",
    "positions_of_sums",
    "sum_of_products",
    "symbols",
    "times_variable",
    "to_expression",
    "to_terms",
    "translate",
]
