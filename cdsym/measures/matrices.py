"""Moment matrices in any arithmetic."""

from functools import cached_property

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, ExactArithmetic, exact_arithmetic
from cdsym.limits import MAX_MATRIX_ORDER, MAX_MOMENT_ENTRIES, check_size
from cdsym.measures.base import Measure
from cdsym.polynomials import graded_exponents, monomial_count, positions_of_sums


def check_matrix_size(dim: int, degree: int, with_moments: bool = True) -> None:
    """Refuse a matrix, and the list of its moments, past the limits, before any allocation."""
    what = f"at degree {degree:,} in {dim} variable{'s' * (dim > 1)}"
    check_size(monomial_count(dim, degree), MAX_MATRIX_ORDER, f"the number of monomials {what}")
    entries = dim * monomial_count(dim, 2 * degree) * with_moments
    check_size(entries, MAX_MOMENT_ENTRIES, f"the dimension times the number of moments {what}")


class MomentTable:
    """The moments of a measure up to twice `degree`, kept for reuse, and their matrices."""

    def __init__(self, measure: Measure, degree: int) -> None:
        # A cloud in floats may never need its moments.
        check_matrix_size(measure.dim, degree, with_moments=False)
        self.measure, self.degree = measure, degree
        self.exponents = graded_exponents(measure.dim, degree)
        self._balls: tuple[int, Array] = (0, np.empty(0))

    @cached_property
    def field(self) -> ExactArithmetic:
        """The smallest exact arithmetic that holds the moments."""
        return exact_arithmetic(self.measure.constants(2 * self.degree))

    @cached_property
    def _exact(self) -> Array:
        return self._compute(self.field)

    def _doubled_exponents(self) -> Array:
        check_matrix_size(self.measure.dim, self.degree)
        return graded_exponents(self.measure.dim, 2 * self.degree)

    def _compute(self, arithmetic: Arithmetic) -> Array:
        return self.measure.moments(self._doubled_exponents(), arithmetic)

    def float_moments(self) -> Array | None:
        """All moments straight in float64, if the measure has an accurate way to them."""
        return self.measure.float_moments(self._doubled_exponents())

    def moments(self, arithmetic: Arithmetic) -> Array:
        """All moments, in graded order."""
        if isinstance(arithmetic, ExactArithmetic):
            return self._exact if arithmetic is self.field else arithmetic.array(self._exact)
        if not isinstance(arithmetic, Balls):
            return self._compute(arithmetic)
        if self._balls[0] < arithmetic.bits:
            self._balls = arithmetic.bits, self._compute(arithmetic)
        return self._balls[1]

    def matrix(
        self, arithmetic: Arithmetic, rows: Array | None = None, columns: Array | None = None
    ) -> Array:
        """[∫ x^a x^b dμ] for exponents a in `rows` and b in `columns`; by default all."""
        rows = self.exponents if rows is None else rows
        moments = self.moments(arithmetic)
        return np.asarray(moments[positions_of_sums(rows, rows if columns is None else columns)])
