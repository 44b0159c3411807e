"""What an algorithm may ask of an arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cdsym.arithmetic.numbers import Number

Array: TypeAlias = NDArray[Any]
Scalar: TypeAlias = Any


def each(function: Callable[[Any], Any], values: Any) -> Array:
    """The object array of `function` applied to every entry of `values`."""
    entries = np.asarray(values, dtype=object)
    results = np.fromiter(map(function, entries.flat), dtype=object, count=entries.size)
    return results.reshape(entries.shape)


def to_flint(matrix_type: Any, matrix: Array) -> Any:
    """An object array as a python-flint matrix."""
    return matrix_type(*matrix.shape, matrix.ravel().tolist())


def from_flint(matrix: Any) -> Array:
    """A python-flint matrix as an object array."""
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.entries(), dtype=object, count=shape[0] * shape[1]).reshape(shape)


class Arithmetic(ABC):
    """A number type. Its scalars support + - * / and integer powers, among them and with ints."""

    @abstractmethod
    def number(self, value: Number) -> Scalar:
        """One number in this arithmetic. A float stands for its binary value."""

    def array(self, values: Any) -> Array:
        """An array of numbers in this arithmetic."""
        return each(self.number, values)

    def zeros(self, *shape: int) -> Array:
        """An array of zeros."""
        return np.full(shape, self.number(0))

    def ones(self, *shape: int) -> Array:
        """An array of ones."""
        return np.full(shape, self.number(1))

    def eye(self, order: int) -> Array:
        """The identity matrix."""
        matrix = self.zeros(order, order)
        np.fill_diagonal(matrix, self.number(1))
        return matrix

    @abstractmethod
    def matmul(self, left: Array, right: Array) -> Array:
        """The product of two matrices."""

    @abstractmethod
    def solve(self, matrix: Array, right: Array) -> Array:
        """matrix⁻¹ · right, for an invertible matrix and a matrix of right-hand sides."""

    def is_zero(self, values: Array) -> Array:
        """Which entries are known to be exactly zero."""
        return np.asarray(values == 0, dtype=bool)

    def common_denominator(self, values: Array) -> Scalar:
        """A factor that makes `values` cheaper to add: for rationals, their denominator."""
        return self.number(1)

    def midpoint(self, values: Array) -> Array:
        """`values` without error bounds, for a computation that is certified afterwards."""
        return values

    @abstractmethod
    def normalizers(self, squared_norms: Array) -> Array:
        """What to divide polynomials by: their norms, or ones where roots would not be exact."""


class ExactArithmetic(Arithmetic):
    """A field in which zero can be recognised."""

    # Whether a number that is not written as zero is certainly not zero.
    canonical: bool = True

    def normalizers(self, squared_norms: Array) -> Array:
        return self.ones(*squared_norms.shape)

    @abstractmethod
    def echelon(self, matrix: Array) -> tuple[list[int], Array]:
        """The pivot columns and the nonzero rows of the reduced row echelon form."""

    def nullspace(self, matrix: Array) -> Array:
        """Columns that span the kernel: each writes one column by the independent ones before."""
        pivots, rows = self.echelon(matrix)
        free = np.setdiff1d(np.arange(matrix.shape[1]), pivots)
        kernel = self.zeros(matrix.shape[1], len(free))
        kernel[pivots] = -rows[:, free]
        kernel[free, np.arange(len(free))] = self.number(1)
        return kernel

    @abstractmethod
    def to_sympy(self, values: Array) -> Array:
        """The same numbers as SymPy objects."""
