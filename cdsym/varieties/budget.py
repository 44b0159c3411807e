"""How far a search goes when no `max_degree` is given. docs/equations.md states these figures."""

from dataclasses import dataclass

from cdsym.limits import MAX_MATRIX_ORDER
from cdsym.polynomials import monomial_count

HIGHEST_DEGREE = 12
# Polynomials under consideration at one degree: a basis on the support, and the candidates.
POLYNOMIALS_FOR_POINTS = 400
POLYNOMIALS_FOR_DECIMALS = 150
MONOMIALS_FOR_MEASURES = 220
MONOMIALS_IN_HIGH_PRECISION = 85
MONOMIALS_WITH_SYMBOLS = 60
# Every search reaches the quadrics, if there are no more than this.
QUADRICS = 1_400


@dataclass(frozen=True)
class Budget:
    """Up to `max_degree` if there is one; else while a degree has at most `size` polynomials."""

    max_degree: int | None
    size: int
    highest: int = HIGHEST_DEGREE

    def allows(self, degree: int, polynomials: int) -> bool:
        if self.max_degree is not None:
            return degree <= self.max_degree and polynomials <= MAX_MATRIX_ORDER
        most = max(self.size, QUADRICS) if degree <= 2 else self.size
        return degree <= self.highest and polynomials <= most

    def last_degree(self, dim: int) -> int:
        """The highest degree at which all monomials in `dim` variables are allowed."""
        degree = 0
        while self.allows(degree + 1, monomial_count(dim, degree + 1)):
            degree += 1
        return degree


def for_finite_set(max_degree: int | None, exact: bool) -> Budget:
    """The ideal of a finite set is complete at some degree, so its search may go further."""
    return Budget(max_degree, 220, 220) if exact else Budget(max_degree, 120, 40)
