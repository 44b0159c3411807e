"""The result of a minimisation."""

import decimal
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np

from cdsym.arithmetic import Array, Balls, Precision, as_vector, exact_value
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import goal_bits, present, present_bound, presented
from cdsym.measures import Measure
from cdsym.records import Evidence, Record

Status: TypeAlias = Literal["attained", "unattained", "unbounded", "unknown"]


@dataclass(frozen=True, repr=False, eq=False)
class MinimumEnergy(Record):
    """The least energy, which lies in [`lower`, `upper`], an interval of width `gap`.

    `rigorous` says whether that interval is proved. Where it is wider than the precision asked
    for allows, `evidence` is "undetermined", and `energy` is that of the best measure found.
    `points` and `weights` are the atoms of `measure`, and `components` describes the rest of it.
    On a finite set, `indices` places the atoms among the candidates. An unbounded energy falls
    along the weights `direction`.
    """

    energy: Any
    gap: Any
    lower: Any
    upper: Any
    status: Status
    evidence: Evidence
    rigorous: bool
    points: Any
    weights: Any
    components: list[dict[str, Any]] | None
    indices: Array | None
    direction: Any
    cross_check: dict[str, float] | None
    method: str
    precision: Precision
    _measure: Measure | None = field(default=None)
    _kernel: Kernel | None = None
    _domain: Any = None

    @property
    def measure(self) -> Measure | None:
        """The minimiser, or the best measure found; None if there is none."""
        return self._measure

    def _shown(self) -> dict[str, Any]:
        return super()._shown() | {"measure": self.measure and str(self.measure)[:200]}

    def as_dict(self) -> dict[str, Any]:
        """The record in the types of JSON. The digits of the interval are rounded outwards."""
        shown = super().as_dict()
        for name, rounding in (("lower", decimal.ROUND_FLOOR), ("upper", decimal.ROUND_CEILING)):
            if isinstance(self.precision, int) and abs(end := getattr(self, name)) < math.inf:
                context = decimal.Context(self.precision + 1, rounding)
                shown[name] = str(context.divide(*exact_value(end).as_integer_ratio())).lower()
        return shown

    def plot(self, axes: Any = None) -> Any:
        """A figure of the measure with its potential."""
        from cdsym.energy.pictures import measure_with_potential

        return measure_with_potential(self, axes)


@dataclass
class Finding:
    """What a route found, in its own numbers. The minimum lies in [lower, energy]."""

    method: str
    energy: Any
    lower: Any
    rigorous: bool
    measure: Measure | None = None
    points: Array | None = None
    weights: Array | None = None
    components: list[dict[str, Any]] | None = None
    status: Status = "attained"
    indices: Array | None = None
    direction: Array | None = None
    # The size of the kernel's values, against which a minimum of zero is judged.
    scale: float = 0.0

    @property
    def is_exact(self) -> bool:
        """Whether the minimum itself is known, as a formula or as infinity."""
        infinite = isinstance(self.energy, float) and math.isinf(self.energy)
        return infinite or (self.energy is self.lower and hasattr(self.energy, "free_symbols"))

    def is_within(self, goal: Fraction) -> bool:
        """Whether the interval is narrower than `goal`, relative to the energy."""
        if self.is_exact:
            return True
        with Balls(goal_bits(goal or Fraction(1)) + 128) as balls:
            upper, lower = balls.number(self.energy), balls.number(self.lower)
            # A minimum of zero has no digits; then the interval must be tiny beside the kernel.
            tiny = balls.number(min(goal, Fraction(1, 10**9))) * self.scale
            size = abs(upper) if upper * lower > 0 else tiny
            return bool(upper - lower <= size * balls.number(goal))


def as_points_shown(points: Array) -> Any:
    """Presented points as users get them: on a line a flat sequence, else one row each."""
    return as_vector(points[:, 0] if points.shape[1] == 1 else points)


def record(
    found: Finding, kernel: Kernel, domain: Any, precision: Precision, goal: Fraction
) -> MinimumEnergy:
    """`found`, with its numbers in the type that `precision` promises."""
    evidence: Evidence = "certified" if found.rigorous else "estimated"
    if found.is_exact:
        evidence = "exact" if precision == "exact" and found.rigorous else evidence
        gap: Any = 0
    else:
        evidence = evidence if found.is_within(goal) else "undetermined"
        with Balls(goal_bits(goal or Fraction(1)) + 4096) as balls:
            gap = (balls.number(found.energy) - balls.number(found.lower)).abs_upper()
            gap = gap if gap.is_finite() else math.inf

    def vector(values: Array | None) -> Any:
        return None if values is None else as_vector(presented(values, precision))

    def shown(value: Any) -> Any:
        return value if isinstance(value, str | Measure) else present(value, precision)

    points = np.empty((0, domain.dim)) if found.points is None else found.points
    return MinimumEnergy(
        energy=present(found.energy, precision),
        gap=present_bound(gap, precision, 1),
        lower=present_bound(found.lower, precision, -1),
        upper=present_bound(found.energy, precision, 1),
        status=found.status,
        evidence=evidence,
        rigorous=found.rigorous,
        points=as_points_shown(presented(points, precision)),
        weights=vector(np.empty(0) if found.weights is None else found.weights),
        components=found.components
        and [{key: shown(value) for key, value in part.items()} for part in found.components],
        indices=found.indices,
        direction=vector(found.direction),
        cross_check=None,
        method=found.method,
        precision=precision,
        _measure=found.measure,
        _kernel=kernel,
        _domain=domain,
    )
