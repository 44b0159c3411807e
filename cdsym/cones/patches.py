"""A measure as a sum of images of cubes, so that one can integrate over it and search it."""

import copy
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats, Number, each
from cdsym.cones.exact import rational_array
from cdsym.errors import InputError, NotPositiveError
from cdsym.limits import check_size
from cdsym.measures import (
    Ball,
    Empirical,
    Jacobi,
    Measure,
    Mixture,
    Normal,
    Parametric,
    Polygon,
    Product,
    Pushforward,
    Simplex,
    Sphere,
    Torus,
    Weighted,
)
from cdsym.measures.base import rising_factorials
from cdsym.measures.constructions import terms_values
from cdsym.measures.polytopes import triangulate
from cdsym.measures.round import Radial

MAX_PATCHES = 2_000
_VERTEX_BITS = 4096

# From points of the cube (one row for each axis) to coordinates (rows) and a density.
Place: TypeAlias = Callable[[Array, Arithmetic], tuple[Array, Array]]


class NoSupport(InputError):
    """The measure does not say where it lies."""


@dataclass(frozen=True)
class Patch:
    """The image under `place` of a density on [0, 1]^k, times the Beta laws u^a (1 − u)^b.

    `powers` holds (a, b) for each axis. With no axis, `place` gives atoms and their weights.
    """

    powers: list[tuple[Number, Number]]
    place: Place

    @property
    def dim(self) -> int:
        return len(self.powers)

    def atoms(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The coordinates and weights of a patch with no axis."""
        return self.place(arithmetic.zeros(0, 1), arithmetic)

    def at_angles(self, angles: Array, arithmetic: Arithmetic) -> Array:
        """The points at u = sin²(angle/2): smooth, and with no boundary to respect."""
        return self.place(np.sin(angles / 2) ** 2, arithmetic)[0]

    def with_last(self, axis: int) -> "Patch":
        """The same patch with its axes moved round, so that `axis` is the last."""
        powers = [*self.powers[axis + 1 :], *self.powers[: axis + 1]]
        return Patch(powers, lambda u, a: self.place(np.roll(u, axis + 1, axis=0), a))

    def then(self, change: Callable[[Array, Array, Arithmetic], tuple[Array, Array]]) -> "Patch":
        """The patch with its coordinates and density changed."""
        return Patch(self.powers, lambda u, a: change(*self.place(u, a), a))


class Meridian(Measure):
    """The law of (±distance from an axis, height along it) on the unit `Ball` of `dim` ≥ 2."""

    full_dimensional = True

    def __init__(self, dim: int, exponent: Number) -> None:
        self.ball = Ball(dim, exponent=exponent)
        super().__init__(2, [self.ball.exponent])

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        # The powers of the distance are fixed multiples of those of one coordinate.
        halves, others = exponents[:, 0] // 2, self.ball.dim - 1
        tops, bottoms = (
            rising_factorials(arithmetic.number(Fraction(k, 2)), halves.max(), arithmetic)
            for k in (others, 1)
        )
        planar = self.ball.moments(np.pad(exponents, ((0, 0), (0, others - 1))), arithmetic)
        return np.asarray(planar * (tops / bottoms)[halves])

    def draw(self, count: int, random: np.random.Generator) -> Array:
        points = self.ball.draw(count, random)
        distances = np.linalg.norm(points[:, 1:], axis=1)
        return np.column_stack([np.copysign(distances, points[:, 1]), points[:, 0]])


def pi(arithmetic: Arithmetic) -> Any:
    """π in floats or in balls."""
    return arithmetic.number(0).pi() if isinstance(arithmetic, Balls) else math.pi


def _numbers(measure: Measure, arithmetic: Arithmetic) -> Array:
    return arithmetic.array(np.array(measure.parameters, dtype=object))


def _ones(u: Array, arithmetic: Arithmetic) -> Array:
    return arithmetic.ones(u.shape[1])


def _root(values: Array, arithmetic: Arithmetic) -> Array:
    return arithmetic.normalizers(abs(arithmetic.midpoint(values)))


def _interval(measure: Jacobi, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    _, _, a, b = _numbers(measure, arithmetic)
    return a + (b - a) * u, _ones(u, arithmetic)


def _normal(measure: Normal, start: int, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    mean, std = _numbers(measure, arithmetic)
    t = start + 2 * u
    return mean + std * t, np.exp(-t[0] * t[0] / 2) * 2 / (2 * pi(arithmetic)) ** 0.5


def _round(measure: Radial, arc: int, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Each coordinate takes its share of what the earlier ones leave; a sphere ends in an arc."""
    _, radius, *center = _numbers(measure, arithmetic)
    on_sphere = isinstance(measure, Sphere)
    left, rows = radius * _ones(u, arithmetic), []
    for row in u[: len(u) - on_sphere]:
        rows.append(left * (2 * row - 1))
        left = left * 2 * _root(row * (1 - row), arithmetic)
    if on_sphere:
        angle = (arc + u[-1]) * pi(arithmetic) / 2
        rows += [left * np.cos(angle), left * np.sin(angle)]
    return np.array(rows) + np.array(center)[:, None], _ones(u, arithmetic) / (1 + 3 * on_sphere)


def _meridian(side: int, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    rows = [side * _root(u[0], arithmetic), _root(1 - u[0], arithmetic) * (2 * u[1] - 1)]
    return np.array(rows), _ones(u, arithmetic) / 2


def _torus(measure: Torus, arc: int, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    ring, tube = _numbers(measure, arithmetic)
    around, inner = 2 * pi(arithmetic) * u[0], (arc + u[1]) * pi(arithmetic) / 2
    reach = ring + tube * np.cos(inner)
    rows = [reach * np.cos(around), reach * np.sin(around), tube * np.sin(inner)]
    return np.array(rows), reach / ring / 4


def _simplex(u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    ones = _ones(u, arithmetic)
    return u * np.cumprod(np.vstack([ones, 1 - u[:-1]]), axis=0), ones


def _triangle(
    corners: Array, share: float, points: Array, density: Array, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    moved = arithmetic.matmul(arithmetic.array((corners[1:] - corners[0]).T), points)
    return moved + arithmetic.array(corners[0])[:, None], density * share


def _parametric(
    measure: Parametric, cell: Any, u: Array, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    low, high = arithmetic.array(np.array(cell, dtype=object)).T[:, :, None]
    coordinates, density = measure.at(low + (high - low) * u, arithmetic)
    return coordinates, density * (high - low).prod()


def _normalized(patches: list[Patch], measure: Any) -> list[Patch]:
    """The patches over the mass that `measure` has before it is normalised."""
    if not measure.normalize:
        return patches
    raw = measure.unnormalized() if isinstance(measure, Parametric) else copy.copy(measure)
    raw.normalize = False
    masses: dict[int, Any] = {}

    def divided(points: Array, density: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        bits = getattr(arithmetic, "bits", 128)
        if bits not in masses:
            with Balls(2 * bits) as balls:
                masses[bits] = raw.moments(np.zeros((1, raw.dim), dtype=int), balls)[0].mid()
        return points, density / arithmetic.number(masses[bits])

    return [patch.then(divided) for patch in patches]


def _one_by_one(patch: Patch) -> list[Patch]:
    """Atoms as one patch each, so that they can be a factor of a product."""
    if patch.dim:
        return [patch]

    def atom(index: int, u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        points, weights = patch.atoms(arithmetic)
        return points[:, [index] * u.shape[1]], weights[[index] * u.shape[1]]

    return [Patch([], partial(atom, index)) for index in range(len(patch.atoms(Floats())[1]))]


def _product(factors: tuple[Patch, ...]) -> Patch:
    def place(u: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        own = np.split(u, np.cumsum([factor.dim for factor in factors])[:-1])
        points, densities = zip(
            *(f.place(rows, arithmetic) for f, rows in zip(factors, own, strict=True)), strict=True
        )
        return np.vstack(points), np.prod(densities, axis=0)

    return Patch([pair for factor in factors for pair in factor.powers], place)


def _reference(measure: Measure, reach: float) -> list[Patch]:
    dim, uniform = measure.dim, (Fraction(0), Fraction(0))
    if isinstance(measure, Empirical):
        atoms = measure.on_support()
        return [Patch([], lambda _, a: (atoms.cloud.coordinates(a), atoms.weights(a)))]
    if isinstance(measure, Jacobi):
        return [Patch([(measure.beta, measure.alpha)], partial(_interval, measure))]
    if isinstance(measure, Normal) and reach < math.inf:
        starts = range(-2 * math.ceil(reach / 2), math.ceil(reach), 2)
        return [Patch([uniform], partial(_normal, measure, start)) for start in starts]
    if isinstance(measure, Sphere) and dim == 1:
        ends = [measure.center[0] + side * measure.radius for side in (-1, 1)]
        return _reference(Empirical(ends), reach)
    if isinstance(measure, Radial):
        powers = [(measure.exponent + Fraction(k, 2),) * 2 for k in reversed(range(dim))]
        if isinstance(measure, Sphere):
            return [Patch([*powers[:-2], uniform], partial(_round, measure, k)) for k in range(4)]
        return [Patch([*powers], partial(_round, measure, 0))]
    if isinstance(measure, Meridian):
        (power,), ball = measure.parameters, measure.ball
        powers = [(Fraction(ball.dim - 3, 2), power + Fraction(1, 2)), (power, power)]
        return [Patch([*powers], partial(_meridian, side)) for side in (1, -1)]
    if isinstance(measure, Torus):
        return [Patch([uniform] * 2, partial(_torus, measure, arc)) for arc in range(4)]
    if isinstance(measure, Simplex):
        own = measure.exponents
        return [Patch([(own[i], sum(own[i + 1 :]) + dim - 1 - i) for i in range(dim)], _simplex)]
    if isinstance(measure, Polygon):
        triangles = triangulate(rational_array(measure.vertices, _VERTEX_BITS))
        areas = np.abs(np.linalg.det((triangles[:, 1:] - triangles[:, :1]).astype(float)))
        (unit,) = _reference(Simplex(2), reach)
        shares = zip(triangles, areas / areas.sum(), strict=True)
        return [unit.then(partial(_triangle, t, share)) for t, share in shares if share > 1e-15]
    if isinstance(measure, Parametric):
        cells = measure.cells
        smooth = [Patch([uniform] * len(c), partial(_parametric, measure, c)) for c in cells]
        return _normalized(smooth, measure)
    raise NoSupport(f"this needs the support of the measure, and {measure} gives no bounded one")


def patches_of(measure: Measure, reach: float = math.inf) -> list[Patch]:
    """`measure` in patches. A normal law is cut off at `reach` standard deviations."""
    if isinstance(measure, Product):
        factors = [
            [single for patch in patches_of(part, reach) for single in _one_by_one(patch)]
            for part in measure.components
        ]
        check_size(math.prod(map(len, factors)), MAX_PATCHES, "the number of pieces", "use fewer")
        return [*map(_product, itertools.product(*factors))]
    if isinstance(measure, Mixture):

        def scaled(weight: Number, x: Array, density: Array, a: Arithmetic) -> tuple[Array, Array]:
            return x, density * a.number(weight)

        terms = [(w, patch) for w, part in measure.terms for patch in patches_of(part, reach)]
        return _normalized([patch.then(partial(scaled, w)) for w, patch in terms], measure)
    if isinstance(measure, Weighted | Pushforward):

        def changed(x: Array, density: Array, a: Arithmetic) -> tuple[Array, Array]:
            values = np.array([terms_values(terms, x, a) for terms in measure.polynomials])
            return (x, density * values[0]) if isinstance(measure, Weighted) else (values, density)

        patches = [patch.then(changed) for patch in patches_of(measure.source, reach)]
        return _normalized(patches, measure) if isinstance(measure, Weighted) else patches
    return _reference(measure, reach)


def require_positive(density: Array) -> Array:
    """A float density, with zero at singular ends and where rounding made it negative."""
    density = np.where(np.isfinite(density), density, 0)
    if density.min() < -1e-9 * np.abs(density).max():
        raise NotPositiveError("the density is negative on part of the support")
    return np.maximum(density, 0)


def _has_mass(patch: Patch, u: Array) -> Array:
    """Where the density is not zero. Balls decide where floats may have underflowed."""
    density = require_positive(patch.place(u, Floats())[1])
    if (density > 1e-9 * density.max()).all():
        return np.ones(len(density), dtype=bool)
    with Balls(256) as balls:
        return ~each(lambda ball: ball.contains(0), patch.place(balls.array(u), balls)[1]).astype(
            bool
        )


def support_of(measure: Measure) -> list[Patch]:
    """Patches whose images make up the support, without the parts where the density is zero."""
    random, kept = np.random.default_rng(0), []
    for patch in patches_of(measure):
        shares = np.sin(random.uniform(0, np.pi / 2, (patch.dim, 400 if patch.dim else 1))) ** 2
        if (has_mass := _has_mass(patch, shares)).all():
            kept.append(patch)
        elif has_mass.any() and not patch.dim:
            kept.append(patch.then(lambda x, w, _, own=has_mass: (x[:, own], w[own])))  # type: ignore[misc]
        elif has_mass.any():
            raise NoSupport(
                "the density is zero on a part of its box whose edge cannot be followed; "
                "describe the support with cd.Parametric or cd.Polygon"
            )
    return kept
