"""min wᵀKw where Σ f_i w_i = 1: the BLUE, and for f = 1 the signed measure of least energy."""

from typing import Any, NamedTuple

import flint
import numpy as np
import sympy

from cdsym.arithmetic import (
    EPSILON,
    Array,
    Balls,
    NeedsMoreBits,
    Precision,
    each,
    exact_arithmetic,
    with_enough_bits,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.energy.finite import linear
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, dot, goal_bits, holds, relative_goal
from cdsym.records import Evidence

# A matrix that still looks singular at this precision is taken to be singular.
_BITS_FOR_RANK = 2_048


class Optimum(NamedTuple):
    """The weights and the minimum. With no minimum, a direction along which wᵀKw falls."""

    weights: Array
    value: Any
    evidence: Evidence


def solve(candidates: Candidates, indices: Array, f: Array, precision: Precision) -> Optimum:
    """The optimum on the points `indices`; the value is None where it is unbounded."""
    if precision == "exact":
        return _exactly(candidates.gram(indices, EXPRESSIONS), EXPRESSIONS.array(f))
    if precision == "float" and len(indices) > 16:
        # What is too ill-conditioned on some of the points is so on all, and is found out sooner.
        for step in (len(indices) // 1_500, 1) if len(indices) > 4_500 else (1,):
            values = FLOATS.array(f[::step])
            if values.any() and not (found := _in_floats(candidates, indices[::step], values)):
                break
            if step == 1 and found:
                return found
    goal = relative_goal(precision) / 10**4
    distinct = len(indices) == len(candidates.copies[0])
    regular = distinct and candidates.kernel.is_strictly_definite(candidates.cloud.dim)

    def attempt(balls: Balls) -> Optimum:
        gram, values = candidates.gram(indices, balls), balls.array(f)
        try:
            found = _in_balls(gram, values, balls)
        except NeedsMoreBits:
            if balls.bits < _BITS_FOR_RANK or regular:
                raise
            found = _singular(gram, values, balls)
        if found.value is None:
            return found
        error = magnitude(each(flint.arb.rad, found.weights)) / magnitude(found.weights)
        vanishes = found.value.contains(0) and (balls.bits >= _BITS_FOR_RANK or found.value == 0)
        narrow = found.value.rad() <= found.value.abs_lower() * balls.number(goal)
        if not (error <= balls.number(goal) and (narrow or vanishes)):
            raise NeedsMoreBits
        return found if narrow else found._replace(evidence="estimated")

    return with_enough_bits(attempt, goal_bits(goal) + 80)


def _exactly(gram: Array, f: Array) -> Optimum:
    system = linear.border(gram, f[None, :], EXPRESSIONS)
    size, right = len(system), EXPRESSIONS.array(np.arange(len(system))[:, None] // len(gram))
    try:
        values = EXPRESSIONS.solve(system, right)[:, 0]
    except ZeroDivisionError:
        field = exact_arithmetic(system.flat)
        pivots, rows = field.echelon(field.array(np.hstack([system, right])))
        if size in pivots:
            null = field.nullspace(field.array(system))
            ray = null[:, np.argmin(field.is_zero(null[-1]))]
            return Optimum(field.to_sympy(ray[:-1] / ray[-1]), None, "exact")
        values = EXPRESSIONS.zeros(size)
        values[pivots] = field.to_sympy(rows[:, -1])
    return Optimum(values[:-1], sympy.S.NegativeOne * values[-1], "exact")


def _in_floats(candidates: Candidates, indices: Array, f: Array) -> Optimum | None:
    """The float solution, if rounding errors of random signs would hardly move it."""
    from scipy.linalg import lu_solve

    system = linear.border(candidates.gram(indices, FLOATS), f[None, :], FLOATS)
    factors, right = linear.float_factors(system), np.eye(1, len(system), len(f))[0]
    rounding = max(8 * EPSILON, candidates.float_error(indices) / (candidates.scale or 1))
    with np.errstate(all="ignore"):
        solution = lu_solve(factors, right, check_finite=False)
        solution += lu_solve(factors, right - system @ solution, check_finite=False)
        noise = rounding * (np.abs(system, out=system) @ np.abs(solution))
        kicks = noise[:, None] * np.random.default_rng(0).normal(size=(len(system), 4))
        moves = np.abs(lu_solve(factors, kicks, check_finite=False))
        steady = moves[:-1].max() <= 5e-9 * np.abs(solution[:-1]).max()
        if steady and noise @ np.abs(solution) <= 1e-9 * abs(solution[-1]):
            return Optimum(solution[:-1], -solution[-1], "estimated")
    return None


def _in_balls(gram: Array, f: Array, balls: Balls) -> Optimum:
    system = linear.border(gram, f[None, :], balls)
    # A point with no variance and no signal, such as Brownian motion's start, gets no weight.
    for i in np.flatnonzero(holds(gram.diagonal() == 0)):
        if holds(system[i] == 0).all():
            system[i, i] = balls.number(1)
    right = np.append(balls.zeros(len(gram)), balls.number(1))
    solution = linear.by_refinement(system, right, balls) if len(gram) >= linear.LARGE else None
    if solution is not None:
        return Optimum(solution[:-1], -solution[-1], "estimated")
    solution = balls.solve(system, right[:, None])[:, 0]
    return Optimum(solution[:-1], -solution[-1], "certified")


def _singular(gram: Array, f: Array, balls: Balls) -> Optimum:
    """Solve on independent points, where a wide gap among the pivots shows the rank."""
    anchor = int(np.argmax(balls.midpoint(abs(f))))
    form, slope = linear.restricted(gram, f, anchor)
    unit, scale = flint.arb(2) ** (-balls.bits // 4), magnitude(gram)
    chosen, pivots, _ = linear.eliminate(balls.midpoint(form), balls, scale * unit**3)
    if pivots and not pivots[-1] > scale * unit:
        raise NeedsMoreBits
    kept = [anchor, *chosen]
    weights = balls.zeros(len(f))
    weights[kept], value, _ = _in_balls(gram[np.ix_(kept, kept)], f[kept], balls)
    residuals = dot(gram, weights, balls) - value * f
    uneven = np.flatnonzero(holds(abs(residuals) > scale * unit))
    if not len(uneven):
        return Optimum(weights, value, "estimated")
    ray = balls.zeros(len(f))
    ray[uneven[0]] = balls.number(1)
    if chosen:
        ray[chosen] = -balls.solve(form[np.ix_(chosen, chosen)], form[chosen][:, uneven[:1]])[:, 0]
    ray[anchor] = -(f * ray).sum() / f[anchor]
    return Optimum(ray * -(slope * ray).sum().mid().sgn(), None, "estimated")
