"""A problem over a cone as a well-scaled semidefinite program with rational data.

The Gram matrix of each sum of squares is written in a basis that is orthonormal for the measure,
up to a rounding. The change of basis is exact, so the program is the problem itself.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import RATIONALS, Array
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.conic.certificates import is_semidefinite
from cdsym.cones.conic.families import Multipliers
from cdsym.cones.conic.program import Program, flat, identity
from cdsym.cones.tolerance import is_noise
from cdsym.limits import check_size
from cdsym.measures import Measure
from cdsym.polynomials import graded_exponents, monomial_count, positions_of_sums

MAX_GRAM_ORDER = 100
MAX_PROGRAM_ENTRIES = 5 * 10**6


def check_program_size(cone: Multipliers, conditions: int) -> None:
    """Refuse a program past the limits."""
    orders = [monomial_count(len(cone.names), half) for half in cone.halves.tolist()]
    check_size(max(orders), MAX_GRAM_ORDER, "the order of a Gram matrix in a cone program")
    entries = sum(order**2 for order in orders) * (conditions + 1)
    check_size(entries, MAX_PROGRAM_ENTRIES, "the number of entries in a cone program")


@dataclass
class Block:
    """The term g·(Bᵀv)ᵀX(Bᵀv)·scale, for multiplier `index`; a slack variable has index −1."""

    index: int
    basis: Array
    matrices: Array
    scale: Any = 1

    def restrict(self, columns: Array) -> None:
        """Keep only the polynomials in the span of `columns`."""
        self.basis = RATIONALS.matmul(self.basis, columns)
        self.matrices = np.array([exact.congruent(columns, matrix) for matrix in self.matrices])

    def balance(self, rank: int) -> None:
        """Scale the polynomials after the first `rank`, which have no norm, like those."""
        diagonals = abs(self.matrices.diagonal(axis1=1, axis2=2))
        ratios = [row / size for row in diagonals if (size := row[:rank].max())]
        sizes = np.max(ratios, axis=0)[rank:] if ratios else []
        factors = RATIONALS.ones(self.order)
        factors[rank : rank + len(sizes)] = [1 / exact.power_of_two(size, 2) for size in sizes]
        self.basis, self.matrices = self.basis * factors, self.matrices * np.outer(factors, factors)

    @property
    def order(self) -> int:
        return int(self.basis.shape[1])


def _kernel_of(matrix: Array) -> Array:
    """Columns that span the nullspace, nearly orthonormal so that the scaling stays good."""
    columns = RATIONALS.nullspace(matrix)
    if columns.shape[1] == 0:
        return columns
    return RATIONALS.matmul(columns, exact.orthonormalizer(RATIONALS.matmul(columns.T, columns)))


class Tables(NamedTuple):
    """The cost and conditions as `rows` on the monomials, and the products of generators."""

    rows: Array
    monomials: Array
    products: list[tuple[Array, Array]]


class Statement:
    """min rows[0]·q over the cone, subject to rows[i]·q = right[i − 1], or ≤ for `inequalities`.

    `readings` holds the data, and then any shaken copies. `is_literal` tells whether inexact data
    could be taken as they are: whether no entry had to be recognised as zero at their tolerance.
    """

    def __init__(self, measure: Measure, cone: Multipliers, readings: list[Tables]) -> None:
        self.measure, self.cone, self.readings, self.rows = (
            measure,
            cone,
            readings,
            readings[0].rows,
        )
        self.is_literal, self._bases = True, dict[int, tuple[list[Array], int]]()
        self.blocks = [self._block(index) for index in range(len(cone.powers))]

    def _basis(self, half: int) -> tuple[list[Array], int]:
        """Orthonormal polynomials, then those that vanish on the support, by reading; the rank."""
        if half not in self._bases:
            grams = [exact.hankel(own.rows[0], self.measure.dim, half) for own in self.readings]
            kernel = CDKernel(self.measure, half, None if len(grams) > 1 else "exact")
            standard = exact.standard_rows(kernel)
            columns = RATIONALS.zeros(len(grams[0]), len(standard))
            columns[standard] = exact.orthonormalizer(grams[0][np.ix_(standard, standard)])
            nulls = [exact.null_columns(gram, standard, RATIONALS) for gram in grams]
            self._bases[half] = [np.hstack([columns, null]) for null in nulls], len(standard)
        return self._bases[half]

    def _block(self, index: int) -> Block:
        half, dim = int(self.cone.halves[index]), self.measure.dim
        (bases, rank), found = self._basis(half), []
        for (rows, monomials, products), basis in zip(self.readings, bases, strict=True):
            places, coefficients = products[index]
            at = positions_of_sums(graded_exponents(dim, 2 * half), monomials[places])
            localized = (rows[:, at] * coefficients).sum(axis=2)
            found.append([exact.congruent(basis, exact.hankel(m, dim, half)) for m in localized])
        for matrix, *copies in zip(*found, strict=True) if len(found) > 1 else ():
            # The multiplier may vanish altogether, or a point may lie on the variety.
            noise = is_noise(matrix, copies, by_rows=True)
            start = 0 if noise.all() else rank
            if noise[start:].all() and matrix[start:].any():
                matrix[start:] = matrix[:, start:] = RATIONALS.number(0)
                self.is_literal = False
        block = Block(index, bases[0], np.array(found[0]))
        if rank < block.order:
            block.balance(rank)
        return block

    def add_slacks(self, inequalities: Array) -> None:
        """Turn each condition ≤ into an equation."""
        for row in 1 + np.flatnonzero(inequalities):
            matrices = RATIONALS.zeros(len(self.rows), 1, 1)
            matrices[row] += max(exact.largest(block.matrices[row]) for block in self.blocks) or 1
            self.blocks.append(Block(-1, RATIONALS.ones(1, 1), matrices))

    def reduce_to_face(self, right: Array) -> bool:
        """Restrict the cone by the conditions such as q(x) = 0, which leave it no interior."""
        reduced, pending = False, (1 + np.flatnonzero(right == 0)).tolist()
        while row := next(filter(self._is_one_sided, pending), None):
            pending.remove(row)
            for block in self.blocks:
                if block.matrices[row].any():
                    block.restrict(_kernel_of(block.matrices[row]))
                    reduced = True
            self.blocks = [block for block in self.blocks if block.order]
        return reduced

    def _is_one_sided(self, row: int) -> bool:
        return any(
            all(is_semidefinite(side * block.matrices[row]) for block in self.blocks)
            for side in (1, -1)
        )

    def drop_idle_directions(self) -> None:
        """Leave out polynomials that neither the cost nor any condition can see."""
        for block in self.blocks:
            seen = RATIONALS.echelon(block.matrices.reshape(-1, block.order))[0]
            block.basis, block.matrices = block.basis[:, seen], block.matrices[:, seen][:, :, seen]
        self.blocks = [block for block in self.blocks if block.order]

    def independent_conditions(self, right: Array) -> list[int] | None:
        """Conditions that imply the others; None if they contradict one another."""
        table = np.hstack(
            [RATIONALS.zeros(len(right), 1), *(flat(b.matrices[1:]) for b in self.blocks)]
        )
        gram = RATIONALS.matmul(table, table.T)
        pivots = RATIONALS.echelon(np.column_stack([gram, right]))[0]
        return None if len(right) in pivots else pivots

    def program(self, kept: list[int], right: Array) -> tuple[Program, Array, Any]:
        """The program with entries near one, each condition's divisor, and the divisor of q."""
        for block in self.blocks:
            size = exact.largest(block.matrices[0]) or exact.largest(block.matrices)
            block.scale = 1 / exact.power_of_two(size)
        self.blocks.sort(key=lambda block: block.order == 1)
        chosen = [0, *(1 + i for i in kept)]
        parts = [block.matrices[chosen] * block.scale for block in self.blocks]
        arrays = [part for part in parts if part.shape[1] > 1]
        if len(arrays) < len(parts):
            arrays.append(np.hstack([part[:, 0] for part in parts[len(arrays) :]]))
        sizes = [max(exact.largest(part[i]) for part in arrays) for i in range(1, len(chosen))]
        divisors = np.array([RATIONALS.number(1), *map(exact.power_of_two, sizes)])
        arrays = [(part.T / divisors).T for part in arrays]
        unit = exact.power_of_two(exact.largest(right[kept] / divisors[1:]))
        return Program(arrays, right[kept] / divisors[1:] / unit), divisors[1:], unit

    def directions(self) -> Program | None:
        """The program for the directions of trace one that leave every condition unchanged."""
        other, zeros = copy.copy(self), RATIONALS.zeros(len(self.rows) - 1)
        other.blocks = [*map(replace, self.blocks)]
        other.reduce_to_face(zeros)
        if not other.blocks:
            return None
        program = other.program(other.independent_conditions(zeros) or [], zeros)[0]
        blocks = [np.concatenate([b, identity(b, RATIONALS)[None]]) for b in program.blocks]
        return Program(blocks, np.hstack([program.right, RATIONALS.ones(1)]))

    def grams(self, primal: list[Array], unit: Any) -> list[tuple[int, Array, Array]]:
        """For each multiplier in use: its index, its basis, and the Gram matrix in that basis."""
        parts = [
            m for part in primal for m in (part[None] if part.ndim == 2 else part[:, None, None])
        ]
        return [
            (block.index, block.basis, part * (block.scale * unit))
            for block, part in zip(self.blocks, parts, strict=True)
            if block.index >= 0
        ]
