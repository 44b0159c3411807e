"""The primal solution of a cone program as a polynomial, and as a sum of squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, Precision, to_sympy
from cdsym.cones import exact
from cdsym.cones.conic.families import Multipliers
from cdsym.cones.conic.solution import Square, Witness
from cdsym.measures import Measure
from cdsym.polynomials import (
    graded_exponents,
    monomial_count,
    positions_of_sums,
    sum_of_products,
)


@dataclass(frozen=True)
class Grams(Witness):
    """Bounds, and a polynomial Σ g_j (B_jᵀv)ᵀ X_j (B_jᵀv) with rational B_j and X_j."""

    measure: Measure
    cone: Multipliers
    precision: Precision
    interval: tuple[Any, Any]
    grams: list[tuple[int, Array, Array]] | None

    def bounds(self) -> tuple[Any, Any]:
        return self.interval

    def decomposition(self) -> list[Square] | None:
        if self.grams is None:
            return None
        squares = []
        for index, basis, gram in self.grams:
            if (factors := exact.diagonalize(gram, 0)) is None:
                return None
            roots = RATIONALS.solve(factors[0], basis.T)
            half, multiplier = int(self.cone.halves[index]), self.cone.expression(index)
            squares += [
                Square(
                    to_sympy(weight),
                    multiplier,
                    exact.expression(root, self.measure, half, "exact"),
                )
                for weight, root in zip(factors[1], roots, strict=True)
                if weight
            ]
        return squares

    def polynomial(self) -> Any:
        if self.grams is None:
            return None
        cone, dim = self.cone, self.measure.dim
        bits = exact.working_bits(self.precision, cone.degree)
        monomials, products = cone.rational_products(bits)
        total = RATIONALS.zeros(monomial_count(dim, cone.degree))
        for index, basis, gram in self.grams:
            half, (places, values) = int(cone.halves[index]), products[index]
            own = graded_exponents(dim, half)
            squares = sum_of_products(basis, own, RATIONALS.matmul(basis, gram), own, RATIONALS)
            at = positions_of_sums(graded_exponents(dim, 2 * half), monomials[places])
            np.add.at(total, at, np.outer(squares, values))
        return exact.expression(total, self.measure, cone.degree, self.precision)
