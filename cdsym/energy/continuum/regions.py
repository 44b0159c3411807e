"""The domains, as the searches see them: a grid, and a projection."""

import itertools
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from cdsym import measures
from cdsym.arithmetic import Array
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, expression, holds
from cdsym.errors import InputError
from cdsym.measures.round import Radial


class Region(ABC):
    """A compact set inside the box from `low` to `high`, whose corners are exact."""

    # It is a sphere.
    hollow = False

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = EXPRESSIONS.array(low), EXPRESSIONS.array(high)
        self.dim = self.own_dim = len(self.low)

    @cached_property
    def size(self) -> float:
        size = float(FLOATS.array(self.high - self.low).max())
        if not 1e-300 < size < 1e300:
            raise InputError("the domain's size is outside the range of float64; rescale it")
        return size

    def _require_resolved(self) -> None:
        if np.abs(FLOATS.array(self.low)).max() > 1e10 * self.size:
            raise InputError("the domain is too small for its distance from 0; move it closer")

    @property
    def diameter(self) -> Any:
        return sympy.sqrt(((self.high - self.low) ** 2).sum())

    def contains(self, points: Array) -> bool:
        """Whether all these exact points belong to the set."""
        return bool(holds(points >= self.low).all() and holds(points <= self.high).all())

    @abstractmethod
    def grid(self, count: int) -> Array:
        """About `count` well spread points, the boundary's among them."""

    @abstractmethod
    def at_origin(self) -> "Region":
        """A translate on which floats lose no digits; for a box, `low` moves to 0."""

    @abstractmethod
    def project(self, points: Array) -> Array:
        """The nearest points of the set."""

    def spacing(self, count: int) -> float:
        """About the distance between neighbours in `grid(count)`."""
        return float(self.size / count ** (1 / self.own_dim))


class Cuboid(Region):
    """An interval or a box."""

    def __init__(self, low: Any, high: Any) -> None:
        super().__init__(low, high)
        numeric = all(end.is_number for end in (*self.low, *self.high))
        self.ends = FLOATS.array(np.array([self.low, self.high])) if numeric else np.empty(0)

    def grid(self, count: int) -> Array:
        self._require_resolved()
        if 3**self.dim > 4 * count:
            shares = np.random.default_rng(0).uniform(-1, 2, (count, self.dim)).clip(0, 1)
            return np.asarray(self.ends[0] + shares * (self.ends[1] - self.ends[0]))
        sides = FLOATS.array(self.high - self.low) / self.size
        step = (sides.prod() / count) ** (1 / self.dim)
        counts = np.clip(sides / step, 3, count / 3 ** (self.dim - 1) + 3).astype(int) | 1
        return np.array(list(itertools.product(*map(np.linspace, *self.ends, counts))))

    def at_origin(self) -> "Cuboid":
        return Cuboid(0 * self.low, self.high - self.low)

    def project(self, points: Array) -> Array:
        return np.asarray(np.clip(points, *self.ends))


class Round(Region):
    """A ball or, if `hollow`, a sphere."""

    def __init__(self, center: Any, radius: Any, hollow: bool) -> None:
        self.center, self.radius = EXPRESSIONS.array(center), expression(radius)
        self.hollow = hollow
        super().__init__(self.center - self.radius, self.center + self.radius)
        self.own_dim -= hollow

    @property
    def diameter(self) -> Any:
        return 2 * self.radius

    def contains(self, points: Array) -> bool:
        excess = ((points - self.center) ** 2).sum(axis=1) - self.radius**2
        return bool(holds(excess == 0 if self.hollow else excess <= 0).all())

    def spacing(self, count: int) -> float:
        return super().spacing(count) * (2.5 if self.hollow else 1)

    def grid(self, count: int) -> Array:
        self._require_resolved()
        random = np.random.default_rng(0)
        directions = random.normal(size=(count, self.dim))
        if self.dim == 2:
            turns = np.arange(count) * (1 / count if self.hollow else (5**0.5 - 1) / 2)
            directions = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        lengths = np.linspace(0, 1.15, count).clip(self.hollow, 1) ** (1 / self.dim)
        return np.asarray(FLOATS.array(self.center) + self.size / 2 * lengths[:, None] * directions)

    def at_origin(self) -> "Round":
        return Round(0 * self.center, self.radius, self.hollow)

    def project(self, points: Array) -> Array:
        center, radius = FLOATS.array(self.center), self.size / 2
        lengths = np.linalg.norm(points - center, axis=-1, keepdims=True)
        floor = 1e-300 if self.hollow else radius
        return np.asarray(center + (points - center) * (radius / np.maximum(lengths, floor)))


def as_region(domain: Any) -> Region:
    """The support of a reference measure."""
    if isinstance(domain, measures.Jacobi):
        return Cuboid([domain.a], [domain.b])
    if isinstance(domain, measures.Product):
        sides = [as_region(side) for side in domain.components]
        if all(isinstance(side, Cuboid) for side in sides):
            return Cuboid(
                *(np.concatenate([getattr(s, e) for s in sides]) for e in ("low", "high"))
            )
    if isinstance(domain, Radial) and (domain.dim > 1 or domain.full_dimensional):
        ball = Round(domain.center, domain.radius, not domain.full_dimensional)
        return ball if domain.dim > 1 else Cuboid(ball.low, ball.high)
    raise InputError(
        f"the domain must be an interval, a box, a disk, a ball, a circle or a sphere, not "
        f"{domain!s:.60}; for another set give points of it, such as domain.sample(2000)"
    )
