"""A rigorous interval for a symmetric step density on a line, under a kernel that is rough at 0.

Let ψ be convex for t > 0, up to terms with a bounded second derivative. On a cell of height ρ, the
potential of the mass above ρ elsewhere is convex, and that of all the rest is concave. So samples
of the two bound their sum between the samples.
"""

from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.continuum.antiderivatives import Antiderivatives
from cdsym.energy.continuum.series import roughness
from cdsym.energy.kernels.analysis import T, blow_up, definiteness, switches
from cdsym.energy.numbers import dot, holds
from cdsym.limits import MAX_DIMENSION


def _bend(profile: Any) -> Any:
    """A bound on |ψ″| for the terms that are not convex; None if some term has none."""
    bend = sympy.S.Zero
    for term in sympy.Add.make_args(profile):
        # By Schoenberg's theorem, ψ(t²) is definite in every dimension only for a convex ψ.
        if not switches(term) and definiteness(term.xreplace({T: T**2}), MAX_DIMENSION):
            continue
        if switches(term) or (roughness(term) or 0) < 3 or not definiteness(term, 1):
            return None
        bend += abs(term.diff(T, 2).subs(T, 0))
    return bend


def _mass_near_zero(profile: Any, reach: Any, balls: Balls) -> Any:
    """A bound on ∫|ψ| from 0 to `reach` < 1, for terms t^p · log t · (a bounded factor)."""
    total = flint.arb(0)
    for term in sympy.Add.make_args(profile):
        power, logs, rest = sympy.S.Zero, 0, sympy.S.One
        for factor in sympy.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if base == T and exponent.is_number:
                power += exponent
            elif factor == sympy.log(T):
                logs = 1
            else:
                rest *= factor
        rise = balls.number(power + 1)
        size = abs(evaluate(rest, {T: reach.union(0)}, balls))
        total += size * reach**rise / rise * (1 / rise - reach.log()) ** logs
    return total


def bounds(profile: Any, length: Any, edges: Array, masses: Array) -> tuple[Any, Any] | None:
    """The energy of `masses` on the cells between `edges` and their mirror images, and 2 inf P − E.

    The edges are shares of `length` from 0 to 1/2.
    """
    strength = float(blow_up(profile) or 0)
    if (bend := _bend(profile)) is None or strength > 0.9:
        return None
    depth = int(70 / (1 - strength))
    with Balls(2 * depth + 128) as balls:
        size, reach = balls.number(length), flint.arb(2) ** -depth
        reach = (reach * min(size.mid(), 1)).mid()
        lost = _mass_near_zero(profile, reach, balls)
        if not lost.is_finite():
            return None
        table = Antiderivatives(profile, size, size * flint.arb(2) ** -70, 24, balls, reach)
        half = balls.array(edges) * size
        nodes, shares = (
            np.append(half, size - half[-2::-1]),
            balls.array(np.append(masses, masses[::-1])),
        )
        heights = shares / shares.sum() / np.diff(nodes)
        jumps = np.diff(np.concatenate([balls.zeros(1), heights, balls.zeros(1)]))
        near = np.frompyfunc(table.near, 2, 1)
        energy = -dot(jumps, dot(near(2, nodes[:, None] - nodes), jumps, balls), balls)
        lows = []
        for cell, step in enumerate(np.diff(half) / 2):
            samples = half[cell] + step * np.arange(3).astype(object)
            by_cell = -np.diff(near(1, samples[:, None] - nodes), axis=1)
            excess = heights - heights[cell]
            convex = dot(by_cell, (excess + abs(excess)) / 2, balls)
            sag = convex[0] - 2 * convex[1] + convex[2]
            sag += balls.number(bend) * step**2 * (2 + 2 * heights[cell] * size)
            lows += [(value - sag.abs_upper()).lower() for value in dot(by_cell, heights, balls)]
        tallest = max(height.upper() for height in heights)
        error = 2 * tallest * (lost + table.error * len(table.starts))
        if not holds([low.is_finite() for low in lows]).all():
            return None
        return balls.widened(energy, error)[()], 2 * min(lows) - energy - 3 * error
