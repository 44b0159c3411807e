"""A method for each kind of region: finite sets, domains, and those with symmetry."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal
from cdsym.cones.design import symmetric
from cdsym.cones.design.criteria import (
    Criterion,
    Information,
    loss_factor,
    refined_root,
)
from cdsym.cones.design.support import Domain
from cdsym.cones.design.weights import curvature, optimal_weights
from cdsym.cones.patches import Patch, support_of
from cdsym.cones.search import peaks, spread_nodes
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Ball, Empirical, Jacobi, Sphere, as_points
from cdsym.polynomials import monomial_count

MAX_DESIGN_RANK = 1_000
MAX_DOMAIN_RANK = 300
MAX_DESIGN_ENTRIES = 2 * 10**8


class Method(ABC):
    """A design in floats (`points` as rows of coordinates, `weights`), and more digits of it."""

    points: Array
    weights: Array
    indices: Array | None = None

    def __init__(self, basis: Orthonormal, criterion: Criterion, tolerance: float) -> None:
        self.basis, self.criterion, self.tolerance = basis, criterion, tolerance
        self.region, self.degree = basis.kernel.measure, basis.kernel.degree
        self.loss = loss_factor(criterion, basis, Floats())
        self.solve()

    @abstractmethod
    def solve(self) -> None:
        """Find the design in floats."""

    @abstractmethod
    def refined(self, bits: int, balls: Balls) -> tuple[Array, Array]:
        """The coordinates and the weights, to `bits`."""

    @abstractmethod
    def highest(self, information: Information) -> Any:
        """The maximum of the sensitivity over the region."""

    @abstractmethod
    def candidates(self) -> Array:
        """A finite part of the region that holds the design, for cvxpy."""

    def exactly(self) -> tuple[Array, Array]:
        """The coordinates and the weights as SymPy numbers, proved to be optimal."""
        raise UndecidedError("this design has no closed form; ask for digits or floats")


class OnFiniteSet(Method):
    def solve(self) -> None:
        self.adopt(np.arange(len(self.basis.probes)))

    def adopt(self, rows: Array) -> None:
        """Take the best design on some of the points; a repeated point counts once."""
        values = self.basis.values
        own = values if len(rows) == values.shape[1] else values[:, rows]
        kept, weights = optimal_weights(own, self.loss, self.tolerance)
        _, firsts, labels = np.unique(own[:, kept], True, True, axis=1)
        order = np.argsort(firsts)
        self.indices, self.weights = rows[kept[firsts[order]]], np.bincount(labels, weights)[order]
        self.points = self.basis.probes.floats[self.indices].T

    def candidates(self) -> Array:
        return self.basis.probes.floats.T

    def highest(self, information: Information) -> Any:
        own = information.arithmetic
        values = (
            self.basis.values
            if isinstance(own, Floats)
            else self.basis(self.basis.probes.coordinates(own), own)
        )
        return own.midpoint(information.sensitivity(values)).max()

    def refined(self, bits: int, balls: Balls) -> tuple[Array, Array]:
        points = self.basis.probes.coordinates(balls, self.indices)
        values, rough = self.basis(points, balls), self.basis.values[:, self.indices]
        loss, start = (
            loss_factor(self.criterion, self.basis, balls),
            Information(rough, self.weights, self.loss),
        )

        def residual(weights: Array) -> Array:
            return np.asarray(
                1 - Information(values, weights, loss, balls).sensitivity(values) / start.level
            )

        weights = refined_root(
            residual, curvature(start, rough)[1] / start.level, self.weights, bits, balls
        )
        return points, weights / weights.sum()

    def exactly(self) -> tuple[Array, Array]:
        cloud = self.basis.probes.as_exact()
        points = exact.delivered(cloud.values(self.indices).astype(object), "exact")
        if self.criterion == "D":
            with Balls(exact.working_bits(60, self.degree)) as balls:
                digits = map(midpoint_fraction, self.refined(200, balls)[1])
            weights = [weight.limit_denominator(10**25) for weight in digits]
            if min(weights) > 0:
                kernel = CDKernel(Empirical(points, weights), self.degree, "exact")
                if sum(weights) == 1 and max(kernel.diagonal(cloud)) == kernel.rank:
                    return points.T, exact.delivered(weights, "exact")
        raise UndecidedError("no rational weights were proved optimal; ask for digits or floats")


class OnDomain(Method):
    @property
    def domain(self) -> Domain:
        return Domain(support_of(self.region), self.basis)

    def solve(self) -> None:
        self.sites, self.weights = self.domain.optimize(self.loss, self.tolerance)
        self.points = self.domain.points(self.sites, Floats())

    def candidates(self) -> Array:
        return np.hstack([self.points, self.basis.probes.floats.T])

    def highest(self, information: Information) -> Any:
        if isinstance(information.arithmetic, Floats):
            return self.domain.peaks(information)[1].max()
        # Floats found no higher peak than those at the design's own points.
        return information.level

    def refined(self, bits: int, balls: Balls) -> tuple[Array, Array]:
        losses = self.loss, loss_factor(self.criterion, self.basis, balls)
        return self.domain.refined(self.sites, self.weights, losses, bits, balls)


class InClosedForm(OnDomain):
    """Lobatto points on an interval, or a cubature of the sphere, whose p_n is constant."""

    def _design(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        region = self.region
        if isinstance(region, Sphere):
            points, weights = symmetric.sphere_rule(region.dim, self.degree, arithmetic)
            return symmetric.placed(region, points, arithmetic), weights
        low, high = arithmetic.array(np.array(region.parameters[2:], dtype=object))
        shares = (symmetric.lobatto_points(self.degree, arithmetic)[None, :] + 1) / 2
        return low * (1 - shares) + high * shares, arithmetic.ones(self.degree + 1) / (
            self.degree + 1
        )

    def solve(self) -> None:
        self.points, self.weights = self._design(Floats())

    def highest(self, information: Information) -> Any:
        # By theory the maxima of these designs are at their own points.
        own = information.arithmetic
        return own.midpoint(information.sensitivity(self.basis(self._design(own)[0], own))).max()

    def refined(self, bits: int, balls: Balls) -> tuple[Array, Array]:
        return self._design(balls)

    def exactly(self) -> tuple[Array, Array]:
        if isinstance(self.region, Sphere) and self.region.dim == 2:
            _, radius, *center = exact.sympy_numbers(self.region.parameters)
            points = radius * symmetric.exact_polygon(2 * self.degree + 1) + center
            return points.T, np.full(len(points), to_sympy(Fraction(1, len(points))))
        if not isinstance(self.region, Jacobi):
            return super().exactly()
        low, high = exact.sympy_numbers(self.region.parameters[2:])
        points = (low + high) / 2 + (high - low) / 2 * symmetric.exact_lobatto_points(self.degree)
        return points[None, :], np.full(len(points), to_sympy(Fraction(1, len(points))))


class OnBall(OnDomain):
    """Concentric shells; a criterion that is invariant under rotations has such an optimum."""

    def solve(self) -> None:
        self.shells = symmetric.Shells(self.basis, self.criterion == "I")
        self.found = self.shells.solve()
        self.points, self.weights = self.shells.design(self.found.x, Floats())
        self.weights /= self.weights.sum()

    def highest(self, information: Information) -> Any:
        if not isinstance(information.arithmetic, Floats):
            return information.level
        region = self.region
        assert isinstance(region, Ball)
        ray = Patch(
            [(0, 0)], lambda u, a: (symmetric.placed(region, np.eye(region.dim, 1) * u, a), u[0])
        )
        return peaks(lambda x: information.sensitivity(self.basis(x)), ray, 4 * self.degree)[
            1
        ].max()

    def refined(self, bits: int, balls: Balls) -> tuple[Array, Array]:
        points, weights = self.shells.refined(self.found, bits, balls)
        return points, weights / weights.sum()


def method_for(kernel: CDKernel, criterion: Criterion, tolerance: float) -> Method:
    """The method that suits the kernel's measure, solved in floats."""
    region, degree = kernel.measure, kernel.degree
    if isinstance(region, Empirical):
        # Finding the rank of a set that is too large would itself take minutes.
        most = min(monomial_count(region.dim, degree), len(region.cloud))
        check_size(most, MAX_DESIGN_RANK, "the number of coefficients")
        check_size(most * len(region.cloud), MAX_DESIGN_ENTRIES, "points times coefficients")
        return OnFiniteSet(Orthonormal(kernel, region.cloud), criterion, tolerance)
    check_size(kernel.rank, MAX_DESIGN_RANK, "the number of coefficients")
    patches = support_of(region)
    if len({patch.dim for patch in patches}) > 1 or not patches[0].dim:
        raise InputError(
            "the region must be a finite set of points, or a domain of one dimension throughout"
        )
    kind: type[Method] = OnDomain
    if degree and isinstance(region, Jacobi) and criterion == "D":
        kind = InClosedForm
    elif degree and isinstance(region, Sphere | Ball) and region.dim > 1 and criterion != "A":
        kind = InClosedForm if isinstance(region, Sphere) else OnBall
    else:
        check_size(kernel.rank, MAX_DOMAIN_RANK, "the number of coefficients on a domain")
    return kind(
        Orthonormal(kernel, as_points(spread_nodes(patches, kernel.rank).T)[0]),
        criterion,
        tolerance,
    )
