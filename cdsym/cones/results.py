"""The record of a minimum over polynomials."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from cdsym.arithmetic import Precision, as_vector
from cdsym.convex import require_agreement
from cdsym.records import Evidence, Record

Status: TypeAlias = Literal["optimal", "inaccurate", "infeasible", "unbounded"]


def compared(by_cvxpy: Any, by_own_route: Any, scale: float | None = None) -> dict[str, float]:
    """The two values of a cross-check, which must agree."""
    require_agreement(float(by_cvxpy), float(by_own_route), scale)
    return {"cvxpy": float(by_cvxpy), "auto": float(by_own_route)}


@dataclass(frozen=True, repr=False, eq=False)
class Minimum(Record):
    """The least `value` of a problem over polynomials, and a `polynomial` that attains it.

    The value is +∞ where the `status` is "infeasible" and −∞ where it is "unbounded"; there is
    no polynomial then. The polynomial is computed on first use.
    """

    value: Any
    status: Status
    evidence: Evidence
    precision: Precision
    cross_check: dict[str, float] | None
    _polynomial: Callable[[], Any] | None

    @cached_property
    def polynomial(self) -> Any:
        """A minimiser, as a SymPy expression."""
        return None if self._polynomial is None else self._polynomial()

    def _shown(self) -> dict[str, Any]:
        return super()._shown() | {"polynomial": self.polynomial}


class Several(Record):
    """The results at several points: a sequence of records, whose attributes come as lists."""

    def __init__(self, value: Any, result_at: Callable[[int], Any], precision: Precision) -> None:
        self.__dict__.update(value=value, precision=precision, _result_at=result_at, _known={})

    value: Any
    _result_at: Callable[[int], Any]
    _known: dict[int, Any]

    @classmethod
    def of(cls, results: list[Any]) -> "Several":
        """Records that are already computed."""
        precision = results[0].precision
        values = np.array([r.value for r in results], float if precision == "float" else object)
        return cls(as_vector(values), results.__getitem__, precision)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a result cannot be changed")

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        if index not in self._known:
            self._known[index] = self._result_at(index)
        return self._known[index]

    def __getattr__(self, name: str) -> list[Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return [getattr(self[i], name) for i in range(len(self))]

    def _shown(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("value", "status", "evidence", "precision")}
