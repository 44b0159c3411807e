"""The kernel of any measure, from its moment matrix: exactly, or in balls."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    ExactArithmetic,
    Floats,
    Number,
    with_enough_bits,
)
from cdsym.christoffel.exact_rank import exact_degrees, gram_nullspace, leading_rows
from cdsym.christoffel.orthogonalization import orthogonalize, solve_by_blocks
from cdsym.christoffel.recurrence import Recurrence, from_moments
from cdsym.christoffel.relations import Relations
from cdsym.christoffel.route import FloatBasis, Route
from cdsym.christoffel.shaken_rank import TRANSCENDENTAL_BITS, ShakenRank, shaken_rank
from cdsym.measures import Empirical, Measure
from cdsym.measures.matrices import MomentTable
from cdsym.measures.points import Points
from cdsym.polynomials import (
    derivative,
    graded_exponents,
    monomial_count,
    monomial_values,
    positions,
    sum_of_products,
)
from cdsym.records import Evidence


class MomentRoute(Route):
    """The kernel lives on the span of the *standard* monomials, on which M is definite."""

    bits_lost_per_degree = 14

    def __init__(
        self, measure: Measure, degree: int, noise: Array | None, exact_inputs: bool
    ) -> None:
        super().__init__(measure, degree, noise, exact_inputs)
        self.table = MomentTable(measure, degree)
        self._ball_basis: tuple[int, Array] = (0, np.empty(0))
        if not measure.certainly_positive:
            self._require_positive()

    def _require_positive(self) -> None:
        # Finding the standard monomials also reports a missing moment.
        if len(self.standard) and not self.measure.is_symbolic:
            with_enough_bits(self._orthogonal, 64 + self.bits_lost_per_degree * self.degree)

    @property
    def has_uncertain_data(self) -> bool:
        noisy = self.noise is not None and bool(self.noise.any())
        return not self.measure.is_symbolic and (noisy or super().support_bits > 0)

    @cached_property
    def is_decided_exactly(self) -> bool:
        if self.measure.full_dimensional or self.measure.is_symbolic:
            return True
        closed = not self.has_uncertain_data and self.measure.is_elementary
        return closed and self.table.field.canonical

    @property
    def support_bits(self) -> int:
        return super().support_bits or (0 if self.is_decided_exactly else TRANSCENDENTAL_BITS)

    @property
    def evidence(self) -> Evidence:
        return "exact" if self.is_decided_exactly else "estimated"

    @cached_property
    def _exact_quotient(self) -> tuple[Array, Array]:
        """The exponents of the standard monomials, and generating relations as columns."""
        exponents, field = self.table.exponents, self.table.field
        if not isinstance(self.measure, Empirical) or not self.measure.certainly_positive:
            relations = gram_nullspace(self.table.matrix(field), field)
            leading = exponents[leading_rows(relations, field)]
            standard = np.delete(exponents, leading_rows(relations, field), axis=0)
            if self.measure.certainly_positive:
                # A relation whose leading monomial is a multiple of another's follows from it.
                divisors = (leading[:, None, :] >= leading[None, :, :]).all(axis=2).sum(axis=1)
                relations = relations[:, divisors == 1]
            return standard, relations
        standard, columns = exponents[:1], [field.zeros(len(exponents), 0)]
        for step in itertools.islice(exact_degrees(self.measure), self.degree):
            columns.append(field.zeros(len(exponents), step.relations.shape[1]))
            columns[-1][positions(step.exponents)] = field.array(step.relations)
            standard = step.standard
        return standard, np.hstack(columns)

    @property
    def exact_relations(self) -> Relations | None:
        relations = self._exact_quotient[1]
        if not relations.size:
            return None
        last = leading_rows(relations, self.table.field).max()
        size = monomial_count(self.measure.dim, int(self.table.exponents[last].sum()))
        return Relations(self.table.exponents[:size], relations[None, :size], self.constants())

    @cached_property
    def shaken(self) -> ShakenRank:
        return shaken_rank(self.table, self.noise, self.has_uncertain_data, self._known_counts())

    def _known_counts(self) -> Array | None:
        """How many standard monomials each degree has, where that is known beforehand."""
        if self.measure.full_dimensional:
            return np.bincount(self.table.exponents.sum(axis=1))
        return None

    @cached_property
    def _on_same_support(self) -> "MomentRoute":
        """The rank and the relations depend on the support alone, so they may avoid quadrature."""
        simplest = self.measure.with_simplest_weight()
        if simplest is self.measure or self.measure.is_elementary:
            return self
        return MomentRoute(simplest, self.degree, self.noise, self.exact_inputs)

    @cached_property
    def standard(self) -> Array:
        """The exponents of monomials that are a basis on the support."""
        if self._on_same_support is not self:
            return self._on_same_support.standard
        counts = self._known_counts()
        if counts is not None and counts.sum() == len(self.table.exponents):
            return self.table.exponents
        if self.is_decided_exactly:
            return self._exact_quotient[0]
        return np.asarray(self.table.exponents[self.shaken.standard])

    @cached_property
    def hilbert_function(self) -> list[int]:
        counts = self._known_counts()
        if counts is None:
            counts = np.bincount(self.standard.sum(axis=1), minlength=self.degree + 1)
        return [int(rank) for rank in np.cumsum(counts)]

    @property
    def is_full_rank(self) -> bool:
        return self.hilbert_function[-1] == len(self.table.exponents)

    @cached_property
    def relations(self) -> Relations | None:
        if self.is_full_rank:
            return None
        if self._on_same_support is not self:
            return self._on_same_support.relations
        if self.is_decided_exactly:
            return self.exact_relations
        return Relations(self.table.exponents, self.shaken.relations, [], self.shaken.bits)

    def constants(self) -> list[Number]:
        return self.measure.constants(2 * self.degree)

    def _orthogonal(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The orthogonal basis over the standard monomials, and its squared norms."""
        if not isinstance(arithmetic, Balls):
            field = self.table.field
            columns, norms = orthogonalize(self.table.matrix(field, self.standard), field)
            return arithmetic.array(columns), arithmetic.array(norms)
        if self._ball_basis[0] < arithmetic.bits:
            gram = self.table.matrix(arithmetic, self.standard)
            self._ball_basis = arithmetic.bits, orthogonalize(gram, arithmetic)[0]
        return self._ball_basis[1], arithmetic.ones(len(self.standard))

    @cached_property
    def _inverse(self) -> Array:
        field = self.table.field
        gram = self.table.matrix(field, self.standard)
        return solve_by_blocks(gram, field.eye(len(gram)), field)

    def _solve(self, right: Array, field: ExactArithmetic) -> Array:
        """M⁻¹ · right. Solving in a larger field than M's own would be far slower."""
        if field is self.table.field and right.shape[1] < len(right):
            return solve_by_blocks(self.table.matrix(field, self.standard), right, field)
        return field.matmul(field.array(self._inverse), right)

    def factors(self, coordinates: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        monomials = monomial_values(coordinates, self.standard, arithmetic)
        if isinstance(arithmetic, ExactArithmetic):
            return monomials, self._solve(monomials, arithmetic)
        values = arithmetic.matmul(self._orthogonal(arithmetic)[0].T, monomials)
        return values, values

    def _graded(self, columns: Array, arithmetic: Arithmetic) -> Array:
        full = arithmetic.zeros(len(self.table.exponents), columns.shape[1])
        full[positions(self.standard)] = columns
        return full

    def basis(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        columns, norms = self._orthogonal(arithmetic)
        return self._graded(columns, arithmetic), norms

    def section(self, point: Points, arithmetic: Arithmetic) -> Array:
        _, right = self.factors(point.coordinates(arithmetic), arithmetic)
        if isinstance(arithmetic, Balls):
            right = arithmetic.matmul(self._orthogonal(arithmetic)[0], right)
        return self._graded(right, arithmetic)[:, 0]

    def diagonal(self, arithmetic: Arithmetic) -> Array:
        standard = self.standard
        field = self.table.field if isinstance(arithmetic, ExactArithmetic) else arithmetic
        top = int((standard.sum(axis=1) == self.degree).sum())
        if not isinstance(field, ExactArithmetic):
            columns = self._orthogonal(field)[0]
            coefficients = sum_of_products(columns, standard, columns, standard, field)
        elif self.is_full_rank and 3 * top < len(standard):
            coefficients = self._diagonal_from_top_degree(top, field)
        else:
            identity = field.eye(len(standard))
            coefficients = sum_of_products(identity, standard, self._inverse, standard, field)
        padded = arithmetic.zeros(monomial_count(self.measure.dim, 2 * self.degree))
        padded[: len(coefficients)] = arithmetic.array(coefficients[: len(padded)])
        return padded

    def _diagonal_from_top_degree(self, top: int, field: ExactArithmetic) -> Array:
        """p_n = R′·Z − R·Z′ (Christoffel–Darboux), which needs 2·top solves and no inverse.

        Z holds the columns of M⁻¹ for the monomials v of degree n, R is x·v less its projection
        onto degree n, and ′ is ∂/∂x. Moments of degree 2n + 1 cancel, so they are taken as zero.
        """
        exponents, dim = self.table.exponents, self.measure.dim
        longer = graded_exponents(dim, self.degree + 1)
        raised = exponents[-top:] + np.eye(dim, dtype=np.int64)[0]
        right = field.zeros(len(exponents), 2 * top)
        right[-top:, :top] = field.eye(top)
        right[:-top, top:] = self.table.matrix(field, exponents[:-top], raised)
        solved = solve_by_blocks(self.table.matrix(field), right, field)
        z, r = solved[:, :top], field.zeros(len(longer), top)
        r[: len(exponents)] = -solved[:, top:]
        r[positions(raised), np.arange(top)] = field.number(1)
        left = np.hstack([derivative(r, longer, 0, field), -r])
        return sum_of_products(
            left, longer, np.hstack([z, derivative(z, exponents, 0, field)]), exponents, field
        )

    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        # Modulo relations that hold only roughly, the recurrence would span another space.
        if point_count > self.hilbert_function[-1] and (
            self.is_full_rank or self.is_decided_exactly
        ):

            def values(points: Points, rows: Array, floats: Floats) -> Array:
                offsets = floats.array(points.offsets(self._recurrence.center, rows))
                return self._recurrence.run(offsets, floats)[0]

            yield values

    @cached_property
    def _recurrence(self) -> Recurrence:
        def attempt(balls: Balls) -> Recurrence:
            basis = self._orthogonal(balls)[0]
            return from_moments(self.table, self.standard, basis, self.frame.center, balls)

        return with_enough_bits(attempt, 128 + self.bits_lost_per_degree * self.degree)
