"""Optima made of atoms, or on a ball of whole spheres."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, Precision
from cdsym.energy.continuum import newton, search
from cdsym.energy.continuum.mirrors import Mirrored
from cdsym.energy.continuum.models import MOST_ROUGH_ATOMS, is_analytic, least_potential, smoothness
from cdsym.energy.continuum.regions import Cuboid, Region, Round
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.finite.active_set import finish
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import FLOATS, dot, goal_bits, presented, relative_goal
from cdsym.energy.results import Finding
from cdsym.measures import Circle, Empirical, Mixture, Signed, Sphere

_MOST_REFINED, _MOST_BY_QUADRATURE = 400, 10


def grid_size(kernel: Kernel, region: Region) -> int:
    """Enough grid points to resolve the distance over which the kernel falls."""
    steps = np.linspace(0, region.size, 2000)[:, None] * np.eye(region.dim)[0]
    line = region.grid(2000)[:1] + steps
    own = kernel.kernel if isinstance(kernel, Rings | Mirrored) else kernel
    line = region.project(line) if isinstance(region, Cuboid) else line
    values, widths = own.values(line[:1], line, FLOATS)[0], 4.0
    if np.isfinite(values).all():
        change = np.abs(values - values[0])
        widths = 2000 / max(int(np.argmax(change > change.max() / 2)), 10)
    if region.own_dim == 1:
        return int(np.clip(20 * widths, 120 if isinstance(kernel, Rings) else 240, 3000)) | 1
    return int(np.clip((5 * widths) ** region.own_dim, 900, 3600))


def refined(
    kernel: Kernel, region: Region, rough: search.Rough, goal: Fraction
) -> Iterator[Finding]:
    """Newton's method from ever more careful guesses at which atoms belong together."""
    if not isinstance(region, Cuboid) or rough.gap > 1e-6 * abs(rough.energy) + 1e-14 * _scale(
        kernel, rough
    ):
        return
    bits, tried = 3 * goal_bits(goal) + 160, set()
    # Under a kernel with a kink, many atoms stand for a density, out of reach of this method.
    most = _MOST_REFINED // region.dim if is_analytic(kernel) else MOST_ROUGH_ATOMS
    if region.dim == 1 and goal > 1e-12:
        # On a line the search alone reaches such a goal.
        most = min(most, 60)
    most = most if kernel.is_rigorous else _MOST_BY_QUADRATURE
    for guess in _guesses(kernel, region, rough, bits, most):
        key = (guess / region.size).round(3).tobytes()
        if len(guess) > most or key in tried:
            continue
        tried.add(key)
        with Balls(bits) as balls:
            solved = newton.refine(kernel, region, guess, balls)
            found = solved and _assess(kernel, region, *solved, rough, goal, balls, strict=True)
        if found:
            found.method = "atoms by Newton's method"
            yield found


def most_atoms(kernel: Kernel, region: Region) -> int:
    """The number of atoms past which the search gives way to a density."""
    if isinstance(kernel, Rings):
        return 100 if kernel.is_closed else 50
    if isinstance(kernel, Mirrored):
        return 220 if is_analytic(kernel) else 120
    return 900 if region.dim == 1 and smoothness(kernel, 1) == math.inf else 300


def _scale(kernel: Kernel, rough: search.Rough) -> float:
    """About the size of the kernel's values."""
    return float(np.abs(kernel.values(rough.points[-1:], rough.points, FLOATS)).max())


def _guesses(
    kernel: Kernel, box: Cuboid, rough: search.Rough, bits: int, most: int
) -> Iterator[Array]:
    for share in (1.1, 1 / 8, 1 / 100):
        yield search.merged(rough.points, rough.weights, share * rough.spacing, box.ends)
    few = box.dim == 1 and kernel.is_rigorous and len(rough.points) <= min(2 * most, 120)
    if not few or rough.gap > 1e-9 * abs(rough.energy):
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
        and len(rough.points) <= most_atoms(kernel, region)
        and kernel.is_rigorous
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
    if isinstance(kernel, Rings) and len(atoms) <= _MOST_BY_QUADRATURE:
        kernel = Rings(kernel.kernel, kernel.space, goal_bits(goal) + 12)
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
    scale, share = _scale(kernel, rough), balls.number(goal)
    tolerance = (max(abs(energy).mid(), (share * scale).mid()) * share / 4).mid()
    proved = least_potential(kernel, box, atoms, weights, level, tolerance, balls)
    lower, rigorous = 2 * (level if proved is None else proved) - energy, proved is not None
    return Finding("atoms by exchange", energy, lower, rigorous, None, atoms, weights, scale=scale)


def on_coarse_grid(kernel: Kernel, line: Cuboid, goal: Fraction) -> Finding:
    """Few enough atoms for a rigorous bound under any formula."""
    grid = line.grid(MOST_ROUGH_ATOMS - 1)
    best = search.on_points(kernel, grid)
    atoms, spacing, middles = (
        grid[best.support],
        line.spacing(len(grid)),
        (grid[1:] + grid[:-1]) / 2,
    )
    minima, values = search.local_minima(kernel, line, atoms, best.weights, middles, spacing, 8)
    rough = search.Rough(atoms, best.weights, best.energy, minima, float(values.min()), spacing)
    return unrefined(kernel, line, rough, goal)


def with_measure(
    found: Finding, precision: Precision, shift: Any = 0, ball: Round | None = None
) -> Finding:
    """`found` with its atoms moved by `shift` and in order, as a measure; on a `ball`, spheres."""
    assert found.points is not None and found.weights is not None
    rough = found.points.astype(float)
    order = np.lexsort((rough / (np.abs(rough).max() or 1)).round(12).T[::-1])
    with Balls(goal_bits(relative_goal(precision)) + 128) as balls:
        points = presented(balls.array(found.points[order]) + balls.array(shift), precision)
    weights = presented(found.weights[order], precision)
    signed = weights.astype(float).min() < 0
    if ball is None:
        found.points, found.weights = points, weights
        found.measure = (Signed if signed else Empirical)(points.tolist(), weights.tolist())
        return found
    center, terms = ball.center.tolist(), []
    for radius, weight in zip(points[:, 0].tolist(), weights.tolist(), strict=True):
        shell: Any = Empirical([center]) if radius == 0 else None
        shell = shell or (
            Circle(center, radius) if ball.dim == 2 else Sphere(ball.dim, center, radius)
        )
        terms.append((weight, shell))
    found.measure = Signed(terms) if signed else Mixture(terms)
    found.method = found.method.replace("atoms", "spheres")
    found.components = [
        {"kind": "sphere", "radius": part.radius, "mass": weight}
        for weight, part in terms
        if isinstance(part, Sphere)
    ]
    central = int(points[0, 0] == 0)
    found.points, found.weights = ball.center[None][:central], weights[:central]
    return found
