"""Designs as users get them."""

from dataclasses import dataclass, replace
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, Precision, with_enough_bits
from cdsym.arithmetic.balls import NeedsMoreBits, magnitude
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.design.criteria import Criterion, Information
from cdsym.cones.design.rounding import whole_runs
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import whole_number
from cdsym.measures import Empirical, Jacobi, Measure, as_points
from cdsym.polynomials import graded_exponents, monomial_values, positions
from cdsym.records import Evidence, Record

MAX_RUNS = 10**12


@dataclass(frozen=True, repr=False, eq=False)
class Runs(Record):
    """`counts[i]` runs at `points[i]`, and their `efficiency` against the design they came from."""

    points: Any
    counts: Array
    efficiency: float
    evidence: Evidence


@dataclass(frozen=True, repr=False, eq=False)
class Design(Record):
    """A measure that is optimal for regression on the polynomials of `degree`.

    `gap` is the maximum of the sensitivity less its mean `level`; for the D-criterion, max p_n
    less the rank. No design is better than this one by more than the factor 1/`efficiency`.
    `indices` gives the rows of a finite set that the `points` are.
    """

    points: Any
    weights: Any
    gap: Any
    level: Any
    efficiency: Any
    criterion: Criterion
    degree: int
    rank: int
    indices: Array | None
    evidence: Evidence
    precision: Precision
    cross_check: dict[str, float] | None
    _region: Measure
    _values: Array
    _loss: Array | None

    @property
    def measure(self) -> Empirical:
        """The design as a measure."""
        atoms = Empirical(self.points, self.weights)
        atoms.names = self._region.names
        return atoms

    def round(self, runs: int) -> Runs:
        """The design as a whole number of `runs` on its own points.

        >>> import cdsym as cd
        >>> cd.optimal_design(cd.Interval(), 2, criterion="A").round(8).counts
        array([2, 4, 2])
        """
        total = whole_number(runs, "the number of runs", 0, MAX_RUNS)
        if total < self.rank:
            raise InputError(
                f"{self.rank} coefficients need at least {self.rank} runs; got {total}"
            )
        weights = as_points(self.weights, 1)[0].floats[:, 0]
        counts = whole_runs(self._values, weights, self._loss, total)
        ideal, real = (
            Information(self._values, w, self._loss).cost for w in (weights, counts / total)
        )
        efficiency = np.exp((ideal - real) / self.rank) if self._loss is None else ideal / real
        used = counts > 0
        return Runs(np.asarray(self.points)[used], counts[used], float(efficiency), "estimated")

    def _peak(self, balls: Balls) -> tuple[Any, Any]:
        """A ball around the maximum of the sensitivity, and one around its level."""
        region, atoms = self._region, self.measure
        exponents = graded_exponents(region.dim, self.degree)
        exponents = exponents[exact.standard_rows(CDKernel(region, self.degree))]

        def gram(measure: Measure) -> Array:
            moments = measure.moments(graded_exponents(region.dim, 2 * self.degree), balls)
            places = positions(exponents)
            return np.asarray(
                exact.hankel(moments, region.dim, self.degree)[np.ix_(places, places)]
            )

        inverse = balls.solve(gram(atoms), balls.eye(self.rank))
        middle, level = inverse, balls.number(self.rank)
        if self.criterion != "D":
            loss = gram(region) if self.criterion == "I" else balls.eye(self.rank)
            middle, level = exact.congruent(inverse, loss, balls), (inverse * loss).sum()
        if isinstance(region, Empirical):
            values = monomial_values(region.cloud.coordinates(balls), exponents, balls)
            heights = (balls.matmul(middle, values) * values).sum(axis=0)
        else:
            heights = _extremes(middle, region, balls)
        if not magnitude([height.rad() for height in [*heights, level]]) < level * 2.0**-100:
            raise NeedsMoreBits
        return magnitude(heights), level

    def certified(self) -> "Design":
        """The same design with a rigorous bound as its `gap`; on a finite set or an interval.

        >>> import cdsym as cd
        >>> design = cd.optimal_design([0, 1, 2, 3, 4], 2).certified()
        >>> design.evidence, design.gap < 1e-8
        ('certified', True)
        """
        if self.evidence == "exact":
            return self
        if not isinstance(self._region, Empirical | Jacobi):
            raise UndecidedError("a rigorous gap needs a finite set or an interval")

        def bounds(balls: Balls) -> Array:
            peak, level = self._peak(balls)
            return exact.to_rationals(np.array([(peak - level).upper(), (level / peak).lower()]))

        gap, efficiency = with_enough_bits(bounds, exact.working_bits(self.precision, self.degree))
        gap, efficiency = (
            exact.outward(v, self.precision, up) for v, up in ((gap, True), (efficiency, False))
        )
        return replace(self, gap=gap, efficiency=efficiency, evidence="certified")

    def plot(self, axes: Any = None) -> Any:
        """A figure of the points and weights, over the sensitivity function."""
        from cdsym.cones.pictures import plot_design

        return plot_design(self, axes)


def _extremes(middle: Array, interval: Any, balls: Balls) -> Array:
    """Balls that bound vᵀ·middle·v at the ends of an interval and at its turning points.

    The turning points are those of the polynomial of midpoints, whose error is bounded apart.
    """
    coefficients = balls.zeros(2 * len(middle) - 1)
    np.add.at(coefficients, np.add.outer(*[np.arange(len(middle))] * 2), middle)
    rational = flint.fmpq_poly([*exact.to_rationals(coefficients)])
    low, high = balls.number(interval.a), balls.number(interval.b)
    turns = [
        root.real for root, _ in rational.derivative().complex_roots() if root.imag.contains(0)
    ]
    places = [low, high, *(turn for turn in turns if not (turn < low or turn > high))]
    errors = flint.arb_poly([2 * entry.rad() for entry in coefficients])(magnitude([low, high]))
    return balls.widened(np.array([*map(flint.arb_poly(rational), places)]), errors.upper())
