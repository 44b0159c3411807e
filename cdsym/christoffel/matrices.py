"""Moment and localising matrices, with their rank."""

import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cdsym.arithmetic import (
    Precision,
    as_matrix,
    check_precision,
    choose_precision,
    deliver,
)
from cdsym.christoffel.exact_rank import gram_nullspace
from cdsym.christoffel.kernel import choose_route
from cdsym.errors import NotPositiveError, UndecidedError
from cdsym.limits import whole_number
from cdsym.measures import Measure, Signed, Weighted, as_measure
from cdsym.measures.matrices import MomentTable
from cdsym.measures.uncertainty import check_noise
from cdsym.polynomials import positions_of_sums
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class MomentMatrix(Record):
    """matrix[i, j] = ∫ x^(exponents[i] + exponents[j]) dμ. The rank is found on first use."""

    matrix: Any
    exponents: list[tuple[int, ...]]
    precision: Precision
    _measure: Measure
    _noise: Any = field(default=None)
    _exact_inputs: bool = False

    @cached_property
    def _decision(self) -> tuple[int, Evidence]:
        measure, degree = self._measure, sum(self.exponents[-1])
        plain = not (self._noise is not None or (measure.inexact_bits and not self._exact_inputs))
        try:
            route = choose_route(measure, degree, self._noise, self._exact_inputs)
        except NotPositiveError:
            if not (plain and measure.is_elementary):
                raise UndecidedError(
                    "the rank of an indefinite matrix is decided only exactly; "
                    "use precision='exact'"
                ) from None
            table = MomentTable(measure, degree)
            nullity = gram_nullspace(table.matrix(table.field), table.field).shape[1]
            return len(self.exponents) - nullity, "exact"
        return route.hilbert_function[-1], route.evidence

    @property
    def rank(self) -> int:
        """The rank: exact, or at the tolerance of inexact data."""
        return self._decision[0]

    @property
    def evidence(self) -> Evidence:
        """How the rank is known."""
        return self.decided_rank()[1]

    @property
    def variables(self) -> tuple[Any, ...]:
        """The coordinates, as plain SymPy symbols."""
        return self._measure.variables

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the variables."""
        return self._measure.names

    def decided_rank(self) -> tuple[int | None, Evidence]:
        """The rank and its evidence, or (None, "undetermined") where `rank` would raise."""
        try:
            return self._decision
        except UndecidedError:
            return None, "undetermined"

    def _shown(self) -> dict[str, Any]:
        rank, evidence = self.decided_rank()
        return super()._shown() | {"rank": rank, "evidence": evidence}


def _matrix_of(measure: Measure, degree: int, precision: object, noise: Any) -> MomentMatrix:
    table = MomentTable(measure, whole_number(degree, "the degree"))
    chosen = choose_precision(precision, measure.exact_by_default)
    moments = table.float_moments() if chosen == "float" else None
    if moments is None and chosen == "exact":
        moments = table.field.to_sympy(table.moments(table.field))
    elif moments is None:
        moments = deliver(chosen, table.moments, normwise=True)
    matrix = as_matrix(moments[positions_of_sums(table.exponents, table.exponents)], chosen)
    exponents = [*map(tuple, table.exponents.tolist())]
    exact_inputs = check_precision(precision) == "exact"
    return MomentMatrix(
        matrix, exponents, chosen, measure, check_noise(noise, measure.dim), exact_inputs
    )


def moment_matrix(
    mu: Any, degree: int, precision: object = None, noise: Any = None
) -> MomentMatrix:
    """M_n = ∫ v vᵀ dμ, where v lists the monomials of degree ≤ n in graded order.

    >>> import cdsym as cd
    >>> moments = moment_matrix(cd.Interval(), 2)
    >>> moments.matrix
    Matrix([
    [  1,   0, 1/3],
    [  0, 1/3,   0],
    [1/3,   0, 1/5]])
    >>> moment_matrix(cd.Circle(), 2).rank
    5
    """
    result = _matrix_of(as_measure(mu), degree, precision, noise)
    source = result._measure
    if not source.certainly_positive and not isinstance(source, Signed):
        # This refuses an indefinite matrix. If only the rank is open, the matrix still stands.
        with contextlib.suppress(UndecidedError):
            choose_route(source, degree, result._noise, result._exact_inputs)
    return result


def localizing_matrix(
    mu: Any, polynomial: Any, degree: int, precision: object = None
) -> MomentMatrix:
    """M_n(gμ) = ∫ g v vᵀ dμ. The measure gμ is not renormalised, and g may change sign.

    >>> import cdsym as cd
    >>> localizing_matrix(cd.Interval(), "1 - x^2", 1).matrix
    Matrix([
    [2/3,    0],
    [  0, 2/15]])
    """
    localized = Weighted(as_measure(mu), polynomial, normalize=False, signed=True)
    return _matrix_of(localized, degree, precision, None)
