"""The result of a problem over a cone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from cdsym.arithmetic import Precision
from cdsym.cones.results import Status
from cdsym.records import Evidence, Record


class Square(NamedTuple):
    """The term weight · multiplier · root² of a polynomial in a cone; the weight is positive."""

    weight: Any
    multiplier: Any
    root: Any


class Witness(ABC):
    """What stands behind a value. Each part is computed when it is first asked for."""

    @abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """A lower and an upper bound on the value."""

    @abstractmethod
    def decomposition(self) -> list[Square] | None:
        """The minimiser, term by term."""

    def polynomial(self) -> Any:
        """The minimiser, expanded."""
        import sympy

        if (squares := self.decomposition()) is None:
            return None
        return sympy.Add(*(sympy.expand(w * g * root**2) for w, g, root in squares))


@dataclass(frozen=True, repr=False, eq=False)
class ConeMinimum(Record):
    """The least ∫q dμ over a cone, with its primal and dual solutions.

    `status` is "optimal", "infeasible" (the value is +∞), "unbounded" (−∞) or "inaccurate" (the
    bounds are further apart than the precision). `dual` holds a multiplier λ_i for each linear
    condition ℓ_i(q) = y_i: ∫q dμ ≥ Σ λ_i ℓ_i(q) on the whole cone. Unless the `evidence` is
    "estimated", `lower` and `upper` are rigorous.
    """

    value: Any
    status: Status
    evidence: Evidence
    dual: list[Any] | None
    precision: Precision
    cross_check: dict[str, float] | None
    _witness: Witness

    @cached_property
    def _bounds(self) -> tuple[Any, Any]:
        return self._witness.bounds()

    @property
    def lower(self) -> Any:
        """A lower bound on the value."""
        return self._bounds[0]

    @property
    def upper(self) -> Any:
        """An upper bound on the value."""
        return self._bounds[1]

    @cached_property
    def decomposition(self) -> list[Square] | None:
        """The minimiser as Σ weight · multiplier · root², which shows that it is in the cone."""
        return self._witness.decomposition()

    @cached_property
    def polynomial(self) -> Any:
        """The minimiser, as a SymPy expression; None where there is none."""
        return self._witness.polynomial()

    def _shown(self) -> dict[str, Any]:
        first = {"value": self.value, "lower": self.lower, "upper": self.upper}
        return first | super()._shown() | {"polynomial": self.polynomial}
