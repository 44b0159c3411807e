"""Exact arithmetic in the rationals, on FLINT."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic.interface import Array, ExactArithmetic, Scalar, each, from_flint, to_flint
from cdsym.arithmetic.numbers import Number, exact_value, to_sympy

_PRIME = 2**61 - 1


class Rationals(ExactArithmetic):
    """The rational numbers."""

    def number(self, value: Number) -> Scalar:
        if isinstance(value, flint.fmpq | flint.fmpz | int):
            return flint.fmpq(value)
        if isinstance(value, Fraction):
            return flint.fmpq(value.numerator, value.denominator)
        if isinstance(value, float):
            return flint.fmpq(*value.as_integer_ratio())
        fraction = exact_value(value.field.expression(value) if hasattr(value, "field") else value)
        return flint.fmpq(fraction.numerator, fraction.denominator)

    def matmul(self, left: Array, right: Array) -> Array:
        return from_flint(to_flint(flint.fmpq_mat, left) * to_flint(flint.fmpq_mat, right))

    def solve(self, matrix: Array, right: Array) -> Array:
        return from_flint(to_flint(flint.fmpq_mat, matrix).solve(to_flint(flint.fmpq_mat, right)))

    def common_denominator(self, values: Array) -> Scalar:
        return flint.fmpq(to_flint(flint.fmpq_mat, values.reshape(1, -1)).numer_denom()[1])

    def echelon(self, matrix: Array) -> tuple[list[int], Array]:
        width = matrix.shape[1]
        # A rank modulo a prime is a lower bound, so it settles the common case of full rank.
        if len(matrix) >= width and modulo_prime(matrix).rank() == width:
            return list(range(width)), self.eye(width)
        reduced, rank = to_flint(flint.fmpq_mat, matrix).rref()
        rows = from_flint(reduced)[:rank]
        return [int(np.argmax(row != 0)) for row in rows], rows

    def to_sympy(self, values: Array) -> Array:
        return each(to_sympy, values)


def modulo_prime(matrix: Array) -> Any:
    """A rational matrix modulo a large prime that divides no denominator."""
    prime = flint.fmpz(_PRIME)
    while True:
        try:
            return flint.nmod_mat(*matrix.shape, matrix.ravel().tolist(), int(prime))
        except ZeroDivisionError:
            prime -= 2
            while not prime.is_prime():
                prime -= 2


def modular_pivots(matrix: Array) -> list[int]:
    """Columns that are independent of those before them, modulo a prime and so certainly."""
    reduced, rank = modulo_prime(matrix).rref()
    pivots: list[int] = []
    for column in range(matrix.shape[1]):
        if len(pivots) < rank and reduced[len(pivots), column] != 0:
            pivots.append(column)
    return pivots


RATIONALS = Rationals()
