"""Gram matrices and quadratic forms of monomials or Chebyshev products, chunk by chunk.

All layouts give the same numbers. `Whole` works with the s(n) basis functions. The others use that
their s(n)² products span only the polynomials of degree 2n, which is far cheaper for many points.
"""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cdsym.arithmetic import Array
from cdsym.arithmetic.floats import aligned_rows, column_squares
from cdsym.christoffel.passes import chunk_rows
from cdsym.measures.points import slices
from cdsym.polynomials import graded_exponents, monomial_count, positions, positions_of_sums

# BLAS multiplies matrices with fewer multiply-adds than this without copying them first.
_SMALL_PRODUCT = 10**6


def _chebyshev_line(x: Array, values: Array) -> None:
    doubled, rows = 2 * x, list(values)
    for older, old, new in zip(rows, rows[1:], rows[2:], strict=False):
        np.multiply(doubled, old, new)
        np.subtract(new, older, new)


def tensor_values(coordinates: Array, degree: int, chebyshev: bool) -> Array:
    """Π x_i^(e_i) or Π T_(e_i)(x_i) at points (columns), one row for each e in graded order."""
    dim, count = coordinates.shape
    values = aligned_rows(monomial_count(dim, degree), count)
    values[0] = 1
    values[1 : dim + 1] = coordinates[: len(values) - 1]
    if chebyshev and dim == 1:
        _chebyshev_line(coordinates[0], values)
        return values
    # The last tails[i] rows of a degree are free of the variables before x_i.
    older_tails, tails = [1] * dim, list(range(dim, 0, -1))
    older_end, end = 1, dim + 1
    for _ in range(1, degree):
        at = end
        for x, older, tail in zip(values[1 : dim + 1], older_tails, tails, strict=True):
            np.multiply(values[end - tail : end], x, values[at : at + tail])
            if chebyshev:
                repeated = values[at : at + older]
                repeated *= 2
                repeated -= values[older_end - older : older_end]
            at += tail
        older_tails, tails = tails, list(itertools.accumulate(tails[::-1]))[::-1]
        older_end, end = end, at
    return values


@dataclass
class Whole:
    """The summary is the Gram matrix itself."""

    dim: int
    degree: int
    chebyshev: bool

    @property
    def size(self) -> int:
        return monomial_count(self.dim, self.degree)

    @property
    def step(self) -> int:
        """How many points to take at once."""
        return chunk_rows(self.size)

    def cost(self, count: int) -> float:
        """Rough time for so many points, in units of one elementwise operation."""
        return count * (self.size + self.size**2 / 16)

    def sums(self, coordinates: Array, weights: Array | None) -> Array:
        """A summary of some points; those of several chunks add up."""
        values = tensor_values(coordinates, self.degree, self.chebyshev)
        if weights is not None:
            values *= np.sqrt(weights)
        return np.asarray(values @ values.T)

    def gram(self, sums: Array) -> Array:
        return sums

    def form(self, factor: Array) -> Array:
        """What `evaluate` needs in order to give |factor · basis|²."""
        return factor

    def evaluate(self, form: Array, coordinates: Array) -> Array:
        return column_squares(form @ tensor_values(coordinates, self.degree, self.chebyshev))


class _Moments(Whole, ABC):
    """The summary lists the moments to degree 2n: some blocks of the product of two tables."""

    @abstractmethod
    def _tables(self, coordinates: Array) -> tuple[Array, Array]:
        """The left and the right factors (rows) at some points."""

    @cached_property
    @abstractmethod
    def _blocks(self) -> list[tuple[slice, slice]]:
        """Runs of left rows, in order, each with the right rows that it meets."""

    @cached_property
    @abstractmethod
    def _places(self) -> Array:
        """[term, a, b]: the entries of the summary whose mean is the Gram entry (a, b)."""

    @cached_property
    def _sizes(self) -> list[int]:
        return [(a.stop - a.start) * (b.stop - b.start) for a, b in self._blocks]

    @property
    def step(self) -> int:
        return max(512, min(_SMALL_PRODUCT // max(self._sizes), 8192) // 64 * 64)

    def cost(self, count: int) -> float:
        set_up = 3e5 + 30 * self.size**2 * self.dim
        return count * (2 * self.size + monomial_count(self.dim, 2 * self.degree) / 8) + set_up

    def sums(self, coordinates: Array, weights: Array | None) -> Array:
        left, right = self._tables(coordinates)
        if weights is not None:
            left *= weights
        return np.concatenate([left[a] @ right[b].T for a, b in self._blocks], axis=None)

    def gram(self, sums: Array) -> Array:
        return np.asarray(sums[self._places].mean(axis=0))

    def form(self, factor: Array) -> Array:
        shares = np.broadcast_to(factor.T @ factor / len(self._places), self._places.shape)
        return np.bincount(self._places.ravel(), shares.ravel(), sum(self._sizes))

    def evaluate(self, form: Array, coordinates: Array) -> Array:
        left, right = self._tables(coordinates)
        values, start = np.zeros(coordinates.shape[1]), 0
        for (a, b), size in zip(self._blocks, self._sizes, strict=True):
            block = form[start : start + size].reshape(a.stop - a.start, -1)
            values += np.einsum("ij,ij->j", block @ right[b], left[a])
            start += size
        return values


class ChebyshevMoments(_Moments):
    """The left table is for the first variable, and the right one for the others."""

    def _tables(self, coordinates: Array) -> tuple[Array, Array]:
        top = 2 * self.degree
        return tensor_values(coordinates[:1], top, True), tensor_values(coordinates[1:], top, True)

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice]]:
        top = 2 * self.degree
        runs = slices(top + 1, max(4, 600 // monomial_count(self.dim - 1, top)))
        return [(run, slice(0, monomial_count(self.dim - 1, top - run.start))) for run in runs]

    @cached_property
    def _places(self) -> Array:
        # T_a·T_b is the mean of T_(a+b) and T_|a−b|.
        widths = np.hstack([np.full(a.stop - a.start, b.stop) for a, b in self._blocks])
        starts = np.cumsum(widths) - widths
        exponents = graded_exponents(self.dim, self.degree)
        places = []
        for signs in itertools.product((1, -1), repeat=self.dim):
            terms = abs(exponents[:, None] + exponents * signs).reshape(-1, self.dim)
            places.append(starts[terms[:, 0]] + positions(terms[:, 1:]))
        return np.reshape(places, (-1, self.size, self.size))


class PowerMoments(_Moments):
    """Write a monomial as a sorted word of 2n letters from 1, x_1 … x_d, and cut it in the middle.

    Both halves have degree n at most, and the left one ends no later than the right one begins.
    """

    @cached_property
    def _last_letters(self) -> Array:
        used = graded_exponents(self.dim, self.degree) > 0
        return np.asarray((used * np.arange(1, self.dim + 1)).max(axis=1))

    @cached_property
    def _left_order(self) -> Array:
        return np.argsort(self._last_letters, kind="stable")

    def _tables(self, coordinates: Array) -> tuple[Array, Array]:
        values = tensor_values(coordinates, self.degree, False)
        return values[self._left_order], values

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice]]:
        ends = [0, *np.cumsum(np.bincount(self._last_letters)).tolist()]
        starts = [
            self.size - monomial_count(self.dim - i, self.degree) for i in range(self.dim + 1)
        ]
        return [
            (slice(*run), slice(start, self.size))
            for run, start in zip(itertools.pairwise(ends), starts, strict=True)
        ]

    @cached_property
    def _places(self) -> Array:
        exponents = graded_exponents(self.dim, self.degree)
        sums = positions_of_sums(exponents, exponents)
        listed = np.concatenate([sums[self._left_order[a], b] for a, b in self._blocks], axis=None)
        return np.asarray(np.argsort(listed)[sums][None])


def cheapest_layout(dim: int, degree: int, chebyshev: bool, count: int) -> Whole:
    """The layout that is fastest for so many points."""
    whole = Whole(dim, degree, chebyshev)
    moments = (ChebyshevMoments if chebyshev else PowerMoments)(dim, degree, chebyshev)
    return moments if dim > 1 and degree > 1 and moments.cost(count) < whole.cost(count) else whole
