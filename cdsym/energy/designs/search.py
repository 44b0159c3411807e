"""Greedy steps and exchanges among candidates, then gradient steps off them."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum.regions import Cuboid, Region, Round
from cdsym.energy.designs.criterion import Criterion
from cdsym.energy.finite.linear import SINGULAR
from cdsym.energy.numbers import FLOATS, goal_bits


class Selection:
    """A design of candidates, with the kernel between its points and all candidates."""

    def __init__(self, criterion: Criterion, candidates: Array, size: int) -> None:
        self.criterion, self.candidates = criterion, candidates
        self.f, self.own = criterion.f(candidates, FLOATS), criterion.diagonal(candidates, FLOATS)
        self.chosen, self.cross = np.zeros(size, dtype=int), np.zeros((len(candidates), size))
        self.value = np.inf

    def put(self, slot: Any, index: Any) -> None:
        self.chosen[slot] = index
        column = self.criterion.kernel.values(self.candidates, self.candidates[[index]], FLOATS)
        self.cross[:, slot] = np.clip(column[:, 0], -1e100, 1e100)

    def _best_beside(self, slots: Array) -> tuple[Any, float]:
        cross, others = self.cross[:, slots], self.chosen[slots]
        gram = cross[others]
        np.fill_diagonal(gram, self.own[others])
        values = self.criterion.with_one_more(gram, self.f[others], cross, self.own, self.f)
        return values.argmin(), float(values.min())

    def greedy(self, start: Any = ()) -> None:
        """Add the best point, again and again. For the OLSE this is kernel herding."""
        for slot in range(len(self.chosen)):
            index, self.value = (
                (start[slot], np.inf) if slot < len(start) else self._best_beside(np.arange(slot))
            )
            self.put(slot, index)

    def exchange(self, sweeps: int) -> None:
        """Replace each point by the best one beside the others, until that gains nothing."""
        slots = np.arange(len(self.chosen))
        for _ in range(sweeps):
            before = self.value
            for slot in slots:
                index, value = self._best_beside(np.delete(slots, slot))
                if value < self.value - 1e-13 * abs(value):
                    self.put(slot, index)
                    self.value = value
            if not self.value < before:
                return


def _in_floats(criterion: Criterion, region: Region, z: Array) -> tuple[float, Array]:
    moves = np.array([-1, 1])[:, None, None] * np.full(z.shape, 1e-6 * region.size)
    if isinstance(region, Cuboid):
        z = region.project(z)
        moves = region.project(z + moves) - z
    with np.errstate(all="ignore"):
        try:
            return criterion.with_gradient(z, region.project, moves, FLOATS)
        except SINGULAR:
            return np.inf, 0 * z


def descend(criterion: Criterion, region: Region, start: Array) -> tuple[float, Array]:
    """L-BFGS from `start`, in units of the region and of the value at the start."""
    from scipy.optimize import minimize

    size, first = region.size, _in_floats(criterion, region, start)[0]
    scale = abs(first) or 1.0

    def objective(flat: Array) -> tuple[float, Array]:
        z = start + size * flat.reshape(start.shape)
        value, gradient = _in_floats(criterion, region, z)
        usable = np.isfinite(value) and np.isfinite(gradient).all()
        return (value / scale, gradient.ravel() * size / scale) if usable else (1e30, 0 * flat)

    limits = None
    if isinstance(region, Cuboid):
        limits = np.column_stack([(end - start).ravel() / size for end in region.ends])
    options = {"ftol": 1e-14, "gtol": 1e-9, "maxfun": int(np.clip(3e8 / start.size**2, 60, 3000))}
    found = minimize(
        objective, np.zeros(start.size), jac=True, method="L-BFGS-B", bounds=limits, options=options
    )
    points = region.project(start + size * found.x.reshape(start.shape))
    for end in getattr(region, "ends", ()):
        points = np.where(abs(points - end) < 1e-12 * size, end, points)
    return float(found.fun * scale), points


def polish(
    criterion: Criterion, region: Region, start: Array, goal: Fraction
) -> tuple[Array, bool]:
    """Newton steps with a gradient in balls and a Hessian in floats; whether they converged."""
    size, free = region.size, np.ones(start.shape, dtype=bool)
    with Balls(3 * goal_bits(goal) + 150) as balls:
        z, h = balls.array(start), flint.arb(2) ** (-balls.bits // 3) * size
        moves, outer = np.array([np.full(z.shape, -h), np.full(z.shape, h)]), start.copy()
        if isinstance(region, Cuboid):
            for side, (end, exact) in enumerate(
                zip(region.ends, (region.low, region.high), strict=True)
            ):
                z, free = np.where(start == end, balls.array(exact), z), free & (start != end)
                moves[side][start == end] = 0 * h
        if isinstance(region, Round):
            center, middle = balls.array(region.center), FLOATS.array(region.center)
            rim = np.linalg.norm(start - middle, axis=1) > size / 2 * (1 - 1e-9)
            # Just outside, the projection is smooth.
            outer[rim] += 1e-3 * (start[rim] - middle)

        def place(z: Array) -> Array:
            if not isinstance(region, Round) or not rim.any():
                return z
            offsets, points = z[rim] - center, z.copy()
            lengths = np.sqrt((offsets * offsets).sum(axis=1))[:, None]
            points[rim] = center + offsets / lengths * balls.number(region.radius)
            return points

        if not free.any():
            return z, True
        inverse, best, least = _inverse_hessian(criterion, region, outer, free), z, None
        for _ in range(10 + goal_bits(goal) // 4):
            try:
                value, gradient = criterion.with_gradient(z, place, moves, balls)
            except SINGULAR:
                break
            if not value.is_finite() or (least is not None and value.mid() > least):
                break
            best, least, slope = z, value.mid(), abs(balls.midpoint(gradient[free])).max()
            if slope * size <= abs(value) * balls.number(goal) / 1000:
                return place(z), True
            z = z.copy()
            z[free] = balls.midpoint(
                z[free] - slope * balls.array(inverse @ (gradient[free] / slope).astype(float))
            )
            if abs(region.project(rough := place(z).astype(float)) - rough).max() > 1e-14 * size:
                break
        return place(best), False


def _inverse_hessian(criterion: Criterion, region: Region, z: Array, free: Array) -> Array:
    """Its pseudo-inverse, because a symmetry of the problem makes it singular."""
    rows = []
    for index in np.argwhere(free):
        step = np.zeros(z.shape)
        step[tuple(index)] = 3e-5 * region.size
        ahead, behind = (_in_floats(criterion, region, z + side * step)[1] for side in (1, -1))
        rows.append((ahead - behind)[free] / (2 * step.sum()))
    hessian = np.nan_to_num(rows)
    return np.linalg.pinv((hessian + hessian.T) / 2, 1e-4)
