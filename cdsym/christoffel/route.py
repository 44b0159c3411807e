"""What the kernel asks of a way to orthogonal polynomials."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Number
from cdsym.christoffel.relations import Frame, Relations
from cdsym.measures import Measure
from cdsym.measures.points import Points
from cdsym.records import Evidence

# An orthonormal basis (rows) at some of the points (columns), in float64.
FloatBasis: TypeAlias = Callable[[Points, Array, Floats], Array]


class Route(ABC):
    """The polynomials of degree at most `degree` on the support of `measure`.

    With `exact_inputs`, floats stand for their binary values. `noise` replaces their uncertainty.
    """

    # A guess at the bits that ball arithmetic loses for each degree.
    bits_lost_per_degree: int

    def __init__(
        self, measure: Measure, degree: int, noise: Array | None, exact_inputs: bool
    ) -> None:
        self.measure, self.degree, self.noise = measure, degree, noise
        self.exact_inputs = exact_inputs
        self.frame = Frame(measure)

    @property
    @abstractmethod
    def hilbert_function(self) -> list[int]:
        """The rank of the moment matrix at each degree up to `degree`."""

    @property
    @abstractmethod
    def evidence(self) -> Evidence:
        """How firmly the ranks are known."""

    @property
    @abstractmethod
    def relations(self) -> Relations | None:
        """Polynomials that cut out the variety; None where the rank is full."""

    @abstractmethod
    def constants(self) -> list[Number]:
        """Numbers that an exact arithmetic must hold for this route."""

    @abstractmethod
    def factors(self, coordinates: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """L and R, one column for each point, with K(x, y) = L(x)·R(y); exactly or in balls."""

    @abstractmethod
    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        """Ways to evaluate in float64 that pay off for so many points, the best first."""

    @abstractmethod
    def basis(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """Graded coefficients (columns) and squared norms of an orthogonal basis."""

    @abstractmethod
    def diagonal(self, arithmetic: Arithmetic) -> Array:
        """The graded coefficients of p_n."""

    @abstractmethod
    def section(self, point: Points, arithmetic: Arithmetic) -> Array:
        """The graded coefficients of K(·, y), for one point y."""

    @property
    def support_bits(self) -> int:
        """To how many bits the support is known; 0 if exactly."""
        return 0 if self.exact_inputs else self.measure.inexact_bits

    def contains(self, points: Points) -> Array:
        """Which points lie on the variety."""
        relations = self.relations
        if relations is None:
            return np.ones(len(points), dtype=bool)
        if not (points.is_symbolic or self.measure.is_symbolic):
            judged = points.as_exact() if self.exact_inputs else points
            tolerance = self.frame.tolerance(judged, self.noise, self.support_bits)
            if not tolerance.is_zero:
                return relations.hold_within(points, tolerance, self.frame)
        return relations.vanish_at(points)
