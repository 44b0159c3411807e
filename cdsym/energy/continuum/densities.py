"""Optima on an interval that have a density: Galerkin's method with free ends.

A grid shows which stretches carry mass. On each, the density is a polynomial of growing degree.
An end inside the interval gets one more pole than a measure may have, and moves until that
pole's coefficient vanishes.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Precision
from cdsym.energy.continuum import bounds, search
from cdsym.energy.continuum.antiderivatives import Antiderivatives, Pole
from cdsym.energy.continuum.regions import Cuboid
from cdsym.energy.finite.linear import SINGULAR, border, solve_midpoints
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import dot, expression, goal_bits, holds, presented
from cdsym.energy.results import Finding
from cdsym.measures import Empirical, Interval, Measure, Mixture, Signed, Weighted

_DEGREES = (0, 6, 12, 24, 48, 96)


@dataclass
class _Layout:
    """Nodes, measured from the left end; which are free; and the stretches between them."""

    nodes: Array
    free: list[int]
    stretches: list[tuple[int, int]]


@dataclass
class _Solution:
    energy: Any
    points: dict[Pole, Any]
    polynomials: Array
    poles: dict[Pole, Any]


def _layout(kernel: Formula, box: Cuboid, count: int) -> tuple[list[float], list[tuple[int, int]]]:
    """Shares of the interval at which the optimum on a grid has atoms, or stretches end."""
    support = np.sort(search.on_points(kernel, box.at_origin().grid(count)).support)
    shares: list[float] = []
    stretches = []
    for run in np.split(support, np.flatnonzero(np.diff(support) > 3) + 1):
        if len(run) > 2:
            stretches.append((len(shares), len(shares) + 1))
            shares += [run[0] / (count - 1), run[-1] / (count - 1)]
        else:
            shares.append(
                0 if run[0] == 0 else 1 if run[-1] == count - 1 else run.mean() / (count - 1)
            )
    return shares, stretches


def _galerkin(
    table: Antiderivatives, layout: _Layout, points: list[Pole], degree: int, balls: Balls
) -> _Solution:
    """The least energy among the poles `points` and polynomials on the stretches."""
    orders = range(degree + 1)
    poles = points + [(end, j + 1) for ends in layout.stretches for end in ends for j in orders]
    basis = balls.zeros(len(poles), len(points) + len(layout.stretches) * len(orders))
    basis[: len(points), : len(points)] = balls.eye(len(points))
    for number, (a, b) in enumerate(layout.stretches):
        row, column = (len(points) + copies * number * len(orders) for copies in (2, 1))
        scale = 2 / (layout.nodes[b] - layout.nodes[a])
        for j, k in itertools.combinations_with_replacement(orders, 2):
            derivative = math.perm(k, j) * scale**j
            basis[row + j, column + k] = derivative * (-1) ** (k - j)
            basis[row + len(orders) + j, column + k] = -derivative
    mutual, masses = table.gram(poles, layout.nodes)
    gram, masses = balls.matmul(basis.T, balls.matmul(mutual, basis)), dot(basis.T, masses, balls)
    target = np.append(balls.zeros(len(gram)), balls.number(1))
    solution = solve_midpoints(border(gram, masses[None, :], balls), target, balls)[:-1]
    solution = solution / dot(masses, solution, balls)
    return _Solution(
        dot(solution, dot(gram, solution, balls), balls),
        dict(zip(points, solution, strict=False)),
        solution[len(points) :].reshape(len(layout.stretches), -1),
        dict(zip(poles, dot(basis, solution, balls), strict=True)),
    )


def _move_free_nodes(
    table: Antiderivatives, layout: _Layout, top: int, degree: int, small: Any, balls: Balls
) -> bool:
    """Newton's method on the coefficients of the extra poles; whether it converged."""
    points = [(node, 0) for node in range(len(layout.nodes))]
    points += [(node, top) for node in layout.free if top]

    def residuals(shift: Array) -> Array:
        nodes = layout.nodes.copy()
        nodes[layout.free] += shift
        found = _galerkin(
            table, _Layout(nodes, layout.free, layout.stretches), points, degree, balls
        )
        return balls.midpoint(np.array([found.points[node, top] for node in layout.free]))

    for _ in range(25 if layout.free else 0):
        here = residuals(balls.zeros(len(layout.free)))
        slopes = np.array([residuals(row) - here for row in balls.eye(len(here)) * small]).T / small
        move = solve_midpoints(slopes, -here, balls)
        room = balls.midpoint(np.diff(layout.nodes)).min() / 3
        if not (largest := abs(move).max()).is_finite():
            return False
        layout.nodes[layout.free] = balls.midpoint(
            layout.nodes[layout.free] + move * min(1, room / largest)
        )
        if largest < small:
            return True
    return not layout.free


def _least_potential(
    table: Antiderivatives,
    layout: _Layout,
    found: _Solution,
    length: Any,
    tolerance: Any,
    balls: Balls,
) -> Any:
    """Under the polynomial kernel the potential is a polynomial between the cuts."""
    cuts = {(z + s * t).mid() for z in layout.nodes for t in table.starts for s in (-1, 1)}
    ends = [flint.arb(0), *sorted(cut for cut in cuts if 0 < cut < length), length]
    polynomials = []
    for a, b in itertools.pairwise(ends):
        center, half = (a + b) / 2, (b - a) / 2
        terms = (
            table.near(j, center - layout.nodes[z], half) * c for (z, j), c in found.poles.items()
        )
        polynomials.append(sum(terms, -flint.arb_poly([found.energy])).coeffs())
    width = max(2, *map(len, polynomials))
    batch = np.array([[*row, *balls.zeros(width - len(row))] for row in polynomials])
    return found.energy + bounds.polynomial_minimum(batch, tolerance, balls)


def _is_positive(found: _Solution, balls: Balls) -> bool:
    batch = np.hstack([found.polynomials, balls.zeros(len(found.polynomials), 1)])
    margin = abs(batch[:, 0]).min().mid() / 10**6
    batch[:, 0] -= margin
    above = bounds.polynomial_minimum(batch, margin / 2, balls) > -margin
    return bool(above) and bool(holds(np.array([*found.points.values()]) > 0).all())


def solve(
    kernel: Formula,
    box: Cuboid,
    rough: int,
    signed: bool,
    count: int,
    precision: Precision,
    goal: Fraction,
) -> Iterator[Finding]:
    """Findings of growing degree, for a ψ whose least odd power at 0 is t^rough."""
    shares, stretches = ([0.0, 1.0], [(0, 1)]) if signed else _layout(kernel, box, count)
    if not stretches or len(shares) > 12:
        return
    free, previous = [i for i, share in enumerate(shares) if 0 < share < 1], None
    lowest = -(rough // 2)
    points = [(i, j) for i in range(len(shares)) for j in (range(lowest, 1) if signed else [0])]
    points = [(i, j) for i, j in points if lowest or i not in free]
    for degree in _DEGREES:
        accuracy = 2 * goal_bits(goal) + 30 + 2 * rough * degree
        with Balls(2 * accuracy + 16 * degree + 128) as balls:
            length = balls.number(box.high[0] - box.low[0]).mid()
            size = abs(kernel.values(balls.zeros(1, 1), balls.array([[0], [length]]), balls)).max()
            error = (size * flint.arb(2) ** -accuracy).mid()
            table = Antiderivatives(kernel.formula, length, error, accuracy // 3, balls)
            layout = _Layout(balls.midpoint(balls.array(shares) * length), free, stretches)
            try:
                small = length * balls.number(goal).mid() / 2**20
                if not _move_free_nodes(table, layout, lowest, degree, small, balls):
                    continue
                found = _galerkin(table, layout, points, degree, balls)
            except SINGULAR:
                continue
            shares = (layout.nodes / length).tolist()
            if signed:
                lower = None if previous is None else 2 * found.energy - previous - 2 * error
                lower = lower if lower is None else min(lower.mid(), (found.energy - error).mid())
            elif _is_positive(found, balls):
                tolerance = (abs(found.energy) * balls.number(goal) / 8).mid()
                least = _least_potential(table, layout, found, length, tolerance, balls)
                lower = 2 * least - found.energy - 4 * error
            else:
                lower = None
            previous = found.energy
            result = lower is not None and _finding(
                found, layout, box, lower, error, signed, precision, balls
            )
        if result:
            yield result


def _finding(
    found: _Solution,
    layout: _Layout,
    box: Cuboid,
    lower: Any,
    error: Any,
    signed: bool,
    precision: Precision,
    balls: Balls,
) -> Finding:
    result = Finding(
        "polynomial density", balls.widened(found.energy, 2 * error)[()], lower, not signed
    )
    if any(j < 0 and abs(c) > error.sqrt().sqrt() for (_, j), c in found.points.items()):
        result.status, result.method = (
            "unattained",
            "polynomial density, with derivatives at the ends",
        )
        return result
    nodes = presented(layout.nodes + balls.number(box.low[0]), precision).tolist()
    atoms = {node: weight for (node, j), weight in found.points.items() if j == 0}
    result.points = np.array([[nodes[node]] for node in atoms])
    result.weights = presented([*atoms.values()], precision)
    terms: list[tuple[Any, Measure]] = [
        (w, Empirical(x))
        for x, w in zip(result.points.tolist(), result.weights.tolist(), strict=True)
    ]
    result.components, x = [], sympy.Symbol("x")
    for (a, b), coefficients in zip(layout.stretches, found.polynomials, strict=True):
        side, width = Interval(nodes[a], nodes[b]), layout.nodes[b] - layout.nodes[a]
        shape = flint.arb_poly((coefficients * width).tolist())
        mass = (shape.integral()(1) - shape.integral()(-1)) / 2
        in_x = shape(flint.arb_poly([-(balls.number(side.a) * 2 / width + 1), 2 / width])) * (
            1 / mass
        )
        density = sympy.Poly([expression(c) for c in in_x.coeffs()[::-1]], x).as_expr()
        part = side if len(coefficients) == 1 else Weighted(side, density, False, signed=True)
        terms.append((presented([mass], precision).tolist()[0], part))
        result.components.append({"kind": "density", "from": side.a, "to": side.b, "mass": mass})
    result.measure = Signed(terms) if signed else Mixture(terms, normalize=False)
    return result
