"""Optima made of atoms, or on a ball of whole spheres."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, Precision
from cdsym.energy.continuum import newton, search
from cdsym.energy.continuum.models import least_potential
from cdsym.energy.continuum.regions import Cuboid, Region, Round
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.finite.active_set import finish
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import FLOATS, dot, goal_bits, presented
from cdsym.energy.results import Finding
from cdsym.measures import Circle, Empirical, Mixture, Sphere

_MOST_REFINED = 400


def grid_size(kernel: Kernel, region: Region) -> int:
    """Enough grid points to resolve the distance over which the kernel falls."""
    line = (
        region.grid(2000)[:1]
        + region.size * np.linspace(0, 1, 2000)[:, None] * np.eye(region.dim)[0]
    )
    own = kernel.kernel if isinstance(kernel, Rings) else kernel
    values = own.values(
        line[:1], region.project(line) if isinstance(region, Cuboid) else line, FLOATS
    )[0]
    change = np.abs(values - values[0])
    widths = (
        4 if not np.isfinite(change).all() else 2000 / max(np.argmax(change > change.max() / 2), 10)
    )
    if region.own_dim == 1:
        return int(np.clip(20 * widths, 120 if isinstance(kernel, Rings) else 240, 3000)) | 1
    return int(np.clip((5 * widths) ** region.own_dim, 900, 3600))


def refined(
    kernel: Kernel, region: Region, rough: search.Rough, goal: Fraction
) -> Iterator[Finding]:
    """Newton's method from ever more careful guesses at which atoms belong together."""
    if not isinstance(region, Cuboid) or rough.gap > 1e-6 * abs(rough.energy) + 1e-14:
        return
    bits, tried = 3 * goal_bits(goal) + 160, set()
    for guess in _guesses(kernel, region, rough, bits):
        if (
            len(guess) * region.dim > _MOST_REFINED
            or (len(guess), guess.round(3).tobytes()) in tried
        ):
            continue
        tried.add((len(guess), guess.round(3).tobytes()))
        with Balls(bits) as balls:
            solved = newton.refine(kernel, region, guess, balls)
            found = solved and _assess(kernel, region, *solved, rough, goal, balls, strict=True)
        if found:
            found.method = "atoms by Newton's method"
            yield found


def _guesses(kernel: Kernel, box: Cuboid, rough: search.Rough, bits: int) -> Iterator[Array]:
    for share in (1.1, 1 / 8, 1 / 100):
        yield search.merged(rough.points, rough.weights, share * rough.spacing, box.ends)
    if box.dim > 1 or len(rough.points) > 120 or rough.gap > 1e-9 * abs(rough.energy):
        return
    # A potential that is flat to within float64 hides its atoms, so solve a grid in balls.
    grid = box.grid(round(box.size / rough.spacing))
    with Balls(min(bits, 400)) as balls:
        nodes = balls.array(grid)
        start = np.array([0, len(grid) - 1])
        support, weights, _ = finish(
            lambda chosen: kernel.values(nodes, nodes[chosen], balls),
            start,
            balls.ones(len(start)) / len(start),
            balls,
            flint.arb(2) ** (-balls.bits // 2),
        )
    yield search.merged(grid[support], weights.astype(float), 1.5 * np.ptp(grid[:2]), box.ends)


def unrefined(kernel: Kernel, region: Region, rough: search.Rough, goal: Fraction) -> Finding:
    """The atoms of the search as they are, with a rigorous bound where one is within reach."""
    found = None
    if (
        isinstance(region, Cuboid)
        and len(rough.points) <= 300
        and getattr(kernel, "is_closed", True)
    ):
        with Balls(192) as balls:
            atoms, weights = balls.array(rough.points), balls.array(rough.weights)
            for end, exact in zip(region.ends, (region.low, region.high), strict=True):
                atoms = np.where(rough.points == end, balls.array(exact), atoms)
            loose = max(goal, Fraction(1, 10**11), Fraction(rough.gap / (abs(rough.energy) or 1)))
            found = _assess(kernel, region, atoms, weights / weights.sum(), rough, loose, balls)
    lower = rough.energy - abs(rough.gap) - 1e-14 * abs(rough.energy)
    return found or Finding(
        "atoms by exchange", rough.energy, lower, False, None, rough.points, rough.weights
    )


def _assess(
    kernel: Kernel,
    box: Cuboid,
    atoms: Array,
    weights: Array,
    rough: search.Rough,
    goal: Fraction,
    balls: Balls,
    strict: bool = False,
) -> Finding | None:
    """Bound the minimum by 2 inf P − E. With `strict`, give up at once where P visibly dips."""
    at_atoms = dot(kernel.values(atoms, atoms, balls), weights, balls)
    energy = dot(weights, at_atoms, balls)
    points, masses = atoms.astype(float), weights.astype(float)
    grid = box.grid(round((box.size / rough.spacing) ** box.dim))
    lowest = np.argsort(kernel.values(grid, points, FLOATS) @ masses)[: 100 + 4 * len(atoms)]
    starts = np.vstack([rough.minima, grid[lowest]])
    minima, values = search.local_minima(kernel, box, points, masses, starts, rough.spacing, 20)
    if strict and values.min() < float(energy) - 1e-11 * np.abs(values).max():
        return None
    probes = balls.array(minima[np.argsort(values)[:20]])
    probes = np.minimum(np.maximum(probes, balls.array(box.low)), balls.array(box.high))
    seen = [*dot(kernel.values(probes, atoms, balls), weights, balls), *at_atoms]
    level = min(value.lower() for value in seen)
    tolerance = (max(abs(energy).mid(), balls.number(goal)) * balls.number(goal) / 4).mid()
    proved = least_potential(kernel, box, atoms, weights, level, tolerance, balls)
    lower = 2 * (level if proved is None else proved) - energy
    return Finding("atoms by exchange", energy, lower, proved is not None, None, atoms, weights)


def with_measure(found: Finding, precision: Precision, ball: Round | None = None) -> Finding:
    """`found` with its atoms in order, as a measure; on a `ball` they are radii of spheres."""
    assert found.points is not None and found.weights is not None
    order = np.lexsort(found.points.astype(float).round(12).T[::-1])
    points, weights = (
        presented(values[order], precision) for values in (found.points, found.weights)
    )
    if ball is None:
        found.points, found.weights = points, weights
        found.measure = Empirical(points.tolist(), weights.tolist())
        return found
    center, terms = ball.center.tolist(), []
    for radius, weight in zip(points[:, 0].tolist(), weights.tolist(), strict=True):
        shell: Any = Empirical([center]) if radius == 0 else None
        shell = shell or (
            Circle(center, radius) if ball.dim == 2 else Sphere(ball.dim, center, radius)
        )
        terms.append((weight, shell))
    found.measure, found.method = Mixture(terms), found.method.replace("atoms", "spheres")
    found.components = [
        {"kind": "sphere", "radius": part.radius, "mass": weight}
        for weight, part in terms
        if isinstance(part, Sphere)
    ]
    central = int(points[0, 0] == 0)
    found.points, found.weights = ball.center[None][:central], weights[:central]
    return found


def as_rings(kernel: Kernel, region: Region) -> tuple[Kernel, Region]:
    """The problem on the radii, where the kernel and the domain allow it."""
    if isinstance(region, Round) and isinstance(kernel, Formula) and kernel.is_radial:
        return Rings(kernel, region.dim), Cuboid([0], [region.radius])
    return kernel, region
