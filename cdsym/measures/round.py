"""Balls, spheres and tori."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Number, as_number, each
from cdsym.limits import MAX_DIMENSION, whole_number
from cdsym.measures.base import Measure, as_sequence, require_above, rising_factorials
from cdsym.measures.constructions import Product, image_moments
from cdsym.measures.sampling import rejection_sample


def _unit_moments(exponents: Array, power: Any, arithmetic: Arithmetic) -> Array:
    """E x^(2k) = Π (1/2)_{k_i} / (d/2 + power + 1)_{|k|} for the weight (1 − |x|²)^power."""
    values = arithmetic.zeros(len(exponents))
    even = (exponents % 2 == 0).all(axis=1)
    halves = exponents[even] // 2
    totals = halves.sum(axis=1)
    highest = int(totals.max(initial=0))
    half = arithmetic.number(Fraction(1, 2))
    tops = rising_factorials(half, highest, arithmetic)
    bottoms = rising_factorials(half * exponents.shape[1] + power + 1, highest, arithmetic)
    values[even] = tops[halves].prod(axis=1) / bottoms[totals]
    return values


class Radial(Measure):
    """The weight (1 − |u|²)^exponent, u = (x − center)/radius; exponent −1 is the sphere."""

    def __init__(self, dim: int, center: Any, radius: Any, exponent: Number) -> None:
        dim = whole_number(dim, "the dimension", 1, MAX_DIMENSION)
        if center is None or (dim == 1 and np.ndim(center) == 0):
            center = [center or 0] * dim
        middle = [as_number(c, "the center") for c in as_sequence(center, "the center", dim)]
        super().__init__(dim, [exponent, require_above(radius, 0, "the radius"), *middle])

    @property
    def exponent(self) -> Number:
        return self.parameters[0]

    @property
    def radius(self) -> Number:
        return self.parameters[1]

    @property
    def center(self) -> tuple[Number, ...]:
        return self.parameters[2:]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        def unit_moments(inner: Array) -> Array:
            return _unit_moments(inner, arithmetic.number(self.exponent), arithmetic)

        if all(coordinate == 0 for coordinate in self.center):
            scales = each(arithmetic.number(self.radius).__pow__, exponents.sum(axis=1))
            return np.asarray(unit_moments(exponents) * scales)
        axes = map(tuple, np.eye(self.dim, dtype=int).tolist())
        affine = [
            {axis: self.radius, (0,) * self.dim: shift}
            for axis, shift in zip(axes, self.center, strict=True)
        ]
        return image_moments(affine, exponents, self.dim, unit_moments, arithmetic)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        exponent, radius, *center = self.float_parameters()
        points = random.normal(size=(count, self.dim))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        if self.full_dimensional:
            points *= np.sqrt(random.beta(self.dim / 2, exponent + 1, (count, 1)))
        return np.asarray(np.array(center) + radius * points)

    def _arguments(self) -> list[str]:
        shown = [] if isinstance(self, Disk | Circle) else [str(self.dim)]
        if any(coordinate != 0 for coordinate in self.center):
            shown.append(f"center=({', '.join(map(str, self.center))})")
        if self.radius != 1:
            shown.append(f"radius={self.radius}")
        return shown if self.exponent in (0, -1) else [*shown, f"exponent={self.exponent}"]


class Ball(Radial):
    """The uniform measure on a ball in R^dim, or the density ∝ (1 − |u|²)^exponent on it.

    >>> Ball(3).moment((2, 0, 0)), Ball(2, exponent="-1/2").moment((2, 0))
    (1/5, 1/3)
    """

    full_dimensional = True

    def __init__(self, dim: int, center: Any = None, radius: Any = 1, exponent: Any = 0) -> None:
        super().__init__(dim, center, radius, require_above(exponent, -1, "the exponent"))


class Disk(Ball):
    """`Ball(2)`: normalised area on a disk.

    >>> Disk(center=(1, 0), radius=2).moment((2, 0))
    2
    """

    def __init__(self, center: Any = None, radius: Any = 1, exponent: Any = 0) -> None:
        super().__init__(2, center, radius, exponent)


class Sphere(Radial):
    """Normalised surface measure on the sphere |x − center| = radius in R^dim.

    >>> Sphere().moment((0, 0, 4))
    1/5
    """

    def __init__(self, dim: int = 3, center: Any = None, radius: Any = 1) -> None:
        super().__init__(dim, center, radius, Fraction(-1))


class Circle(Sphere):
    """`Sphere(2)`: normalised arc length on a circle.

    >>> Circle().moment((2, 2))
    1/8
    """

    def __init__(self, center: Any = None, radius: Any = 1) -> None:
        super().__init__(2, center, radius)


class FlatTorus(Product):
    """The product of unit circles x1² + x2² = x3² + x4² = … = 1 in R^(2·circles).

    >>> FlatTorus().moment((2, 0, 0, 2))
    1/4
    """

    def __init__(self, circles: int = 2) -> None:
        super().__init__(*[Circle()] * whole_number(circles, "circles", 1, MAX_DIMENSION // 2))

    def _arguments(self) -> list[str]:
        return [str(len(self.components))]


class Torus(Measure):
    """Normalised surface measure on (√(x² + y²) − R)² + z² = r², for R ≥ r > 0.

    >>> import sympy
    >>> Torus(*sympy.symbols("R r")).moment((2, 0, 0))
    R**2/2 + 3*r**2/4
    """

    def __init__(self, R: Any = 2, r: Any = 1) -> None:
        tube = require_above(r, 0, "the tube radius r")
        super().__init__(3, [require_above(R, tube, "the radius R", or_equal=True), tube])

    @property
    def R(self) -> Number:
        return self.parameters[0]

    @property
    def r(self) -> Number:
        return self.parameters[1]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        ring, tube = map(arithmetic.number, self.parameters)
        circle = arithmetic.number(-1)
        profiles = [(a + b, c) for a, b, c in exponents.tolist()]
        around_tube = {}
        for m, c in set(profiles):
            # Area is (R + r cos φ)/R against uniform angles, φ going round the tube.
            powers = range(0, m + 2, 2)
            angles = _unit_moments(np.array([(k, c) for k in powers]), circle, arithmetic)
            weights = [math.comb(m + 1, k) * ring ** (m - k) * tube ** (k + c) for k in powers]
            around_tube[m, c] = (angles * np.array(weights, dtype=object)).sum()
        around_axis = _unit_moments(exponents[:, :2], circle, arithmetic)
        return np.asarray(around_axis * np.array([around_tube[key] for key in profiles], object))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        ring, tube = self.float_parameters()

        def propose(size: int) -> tuple[Array, Array]:
            theta, phi = random.uniform(0, 2 * np.pi, (2, size))
            rho = ring + tube * np.cos(phi)
            coordinates = [rho * np.cos(theta), rho * np.sin(theta), tube * np.sin(phi)]
            return np.column_stack(coordinates), rho

        return rejection_sample(propose, count, random)
