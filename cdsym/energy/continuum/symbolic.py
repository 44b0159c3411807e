"""Optima that follow from the structure of the kernel, by exact computation."""

import math
from fractions import Fraction
from typing import Any

import flint
import numpy as np
import sympy

from cdsym import measures
from cdsym.arithmetic import Balls, Precision
from cdsym.energy import sizes
from cdsym.energy.continuum import enclosures
from cdsym.energy.continuum.regions import Cuboid, Region, Round
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.finite import solve as finite
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.integration.reductions import round_power_energy
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.analysis import Definiteness, T
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import goal_bits
from cdsym.energy.results import Finding
from cdsym.measures import Empirical, Mixture, as_points


def _known(method: str, energy: Any, **others: Any) -> Finding:
    return Finding(method, energy, energy, True, **others)


def infinite(kernel: Formula, region: Region) -> Finding | None:
    """A set of dimension at most s has capacity zero for t^−s."""
    strength = analysis.blow_up(kernel.formula) if kernel.is_radial else None
    if strength is None or not strength >= region.own_dim:
        return None
    return _known("every measure has infinite energy", math.inf, status="unattained")


def uniform(
    kernel: Formula, measure: Any, part: dict[str, Any], precision: Precision, goal: Fraction
) -> Finding:
    """A sphere or a period: the potential is constant by symmetry, and the energy is convex."""
    method = "uniform, by symmetry"
    described: dict[str, Any] = {"measure": measure, "components": [part | {"mass": 1}]}
    if precision == "exact" or analysis.power_terms(kernel.formula) is not None:
        return _known(method, kernel.energy(measure, "exact"), **described)
    bits = goal_bits(goal) + 20
    with Balls(2 * bits + 64) as balls:
        energy = _enclosed_energy(kernel, measure, bits, balls)
        if energy is not None:
            found = Finding(method, energy, energy, True, **described)
            found.scale = abs(kernel(0, 0, "float"))
            if found.is_within(goal):
                return found
        energy = balls.number(kernel.energy(measure, goal_bits(goal) // 3 + 3))
        lower = energy - abs(energy) * balls.number(goal) / 100
        return Finding(method, energy, lower, False, **described)


def _enclosed_energy(kernel: Formula, measure: Any, bits: int, balls: Balls) -> Any:
    """The level of the potential, if it has a rigorous value."""
    if measure.dim > 1:
        rings, radius = Rings(kernel, measure.dim, bits), balls.array([[measure.radius]])
        return rings.values(radius, radius, balls)[0, 0] if rings.is_rigorous else None
    if kernel.is_singular or not enclosures.is_meromorphic(kernel.formula):
        return None
    profile = enclosures.complex_function(kernel.formula, balls)
    period, size = balls.number(measure.b - measure.a), abs(profile(flint.acb(0)))
    return enclosures.integral(lambda share, _: profile(share * period), 1, bits, size)


def period_of(profile: Any) -> Any:
    """The period of a ψ that is built from sines and cosines, or None."""
    waves = profile.atoms(sympy.sin, sympy.cos)
    rates = [wave.args[0] / T for wave in waves]
    if not waves or profile.xreplace(dict.fromkeys(waves, sympy.Dummy())).has(T):
        return None
    if not all((rate / rates[0]).is_Rational and rate.is_number for rate in rates):
        return None
    period = abs(2 * sympy.pi / rates[0]) * sympy.ilcm(1, *((rate / rates[0]).q for rate in rates))
    period = period / 2 if sympy.expand(profile.subs(T, T + period / 2) - profile) == 0 else period
    mirrored = sympy.expand(profile.subs(T, period - T) - profile) == 0
    return period if mirrored else None


def power_law(kernel: Formula, region: Region, signed: bool) -> Finding | None:
    """ψ = c·t^p or c·log t, plus a constant, on an interval or a ball.

    Inside the ball, the law ∝ (1 − |u|²)^α has the potential ₂F₁(−p/2, −(p + d)/2 − α; d/2; |u|²)
    times a constant, which is level for α = −(p + d)/2. Below α = −1 that is no measure: it gives
    the signed infimum by continuation, while for the sphere, α = −1, the potential falls outwards.
    """
    terms = analysis.power_terms(kernel.formula)
    if terms is None or len(keys := set(terms) - {0}) != 1 or not kernel.definiteness(region.dim):
        return None
    key, dim = keys.pop(), region.dim
    power = sympy.S.Zero if key == "log" else key
    center, radius = (region.low + region.high) / 2, (region.high[0] - region.low[0]) / 2
    exponent = -(power + dim) / 2
    if signed and power == 2:
        return _known("a signed measure can have any variance", -math.inf, status="unbounded")
    if signed and exponent < -1:
        energy = round_power_energy(terms, exponent, radius, dim)
        return _known("power law, continued beyond measures", energy, status="unattained")
    exponent = max(exponent, sympy.S.NegativeOne)
    ends = np.array([region.low, region.high])
    # Two atoms make the formula 0/0, but they need none.
    if dim == 1 and exponent == -1:
        halves, pair = np.full(2, sympy.S.Half), Empirical(ends.tolist())
        return _known(
            "power law", kernel.energy(pair, "exact"), measure=pair, points=ends, weights=halves
        )
    energy = round_power_energy(terms, exponent, radius, dim)
    part: dict[str, Any] = {"kind": "density (1 − |u|²)^exponent", "exponent": exponent, "mass": 1}
    measure: Any
    if exponent == -1:
        measure = measures.Sphere(dim, center.tolist(), radius)
        part = {"kind": "sphere", "radius": radius, "mass": 1}
    elif dim == 1:
        measure = measures.Jacobi(exponent, exponent, *ends[:, 0])
    else:
        measure = measures.Ball(dim, center.tolist(), radius, exponent)
    return _known("power law", energy, measure=measure, components=[part])


def exponential_polynomial(kernel: Formula, box: Cuboid, signed: bool) -> Finding | None:
    """ψ = q(t)·exp(−kt): a constant density, whose edge effect derivatives at the ends cancel.

    At the distance t from an end, the density 1 lacks the potential ∫_t^∞ ψ, and Σ a_j ψ^(j)(t)
    must supply it. Matching powers of t gives the a_j.
    """
    waves = kernel.formula.atoms(sympy.exp)
    if len(waves) != 1 or (rate := -(wave := waves.pop()).exp / T).has(T) or rate.is_negative:
        return None
    if not (q := sympy.expand(kernel.formula / wave)).is_polynomial(T):
        return None
    degree = sympy.degree(q, T)
    derivatives = [q]
    for _ in range(2 * degree):
        derivatives.append(sympy.expand(derivatives[-1].diff(T) - rate * derivatives[-1]))
    # The derivatives of an atom have finite energy only if ψ is that smooth at 0.
    if any(odd.subs(T, 0) != 0 for odd in derivatives[1::2]) or (degree and not signed):
        return None
    tail = sympy.Add(*(q.diff(T, j) / rate ** (j + 1) for j in range(degree + 1)))
    unknowns = sympy.symbols(f"a:{degree + 1}", cls=sympy.Dummy)
    balance = sympy.Poly(np.dot(unknowns, derivatives[: degree + 1]) - tail, T).coeffs()
    (solution,) = sympy.linsolve(balance, unknowns)
    low, high = box.low[0], box.high[0]
    mass = 2 * solution[0] + high - low
    energy, atom = sympy.factor(2 * tail.subs(T, 0) / mass), sympy.factor(solution[0] / mass)
    found = _known("constant density with terms at the ends", energy)
    found.components = [
        {"kind": "density", "from": low, "to": high, "mass": sympy.factor(1 - 2 * atom)}
    ]
    found.points, found.weights = np.array([[low], [high]]), np.array([atom, atom])
    if degree:
        found.status = "unattained"
        found.components += [
            {
                "kind": f"outward derivative of order {j} at each end",
                "weight": sympy.factor(a / mass),
            }
            for j, a in enumerate(solution)
            if j
        ]
        return found
    found.measure = Mixture(
        [(2 * atom, Empirical([low, high])), (1 - 2 * atom, measures.Interval(low, high))]
    )
    return found


def piecewise_linear(
    kernel: Formula, box: Cuboid, signed: bool, precision: Precision, goal: Fraction
) -> Finding | None:
    """The ends, moved by the knots again and again, hold every kink of their own potential.

    So the optimum on that finite set is the optimum on the interval.
    """
    (x,), (y,) = analysis.coordinates("x", 1), analysis.coordinates("y", 1)
    variable, formula = (T, kernel.formula) if kernel.is_radial else (x, kernel.in_coordinates(1))
    switches = analysis.switches(formula)
    on_diagonal = all(
        _is_linear(switch, variable) and (kernel.is_radial or sympy.expand(switch.subs(x, y)) == 0)
        for switch in switches
    )
    nested = any(map(analysis.switches, switches))
    if kernel.is_symbolic or nested or not (on_diagonal and _is_linear(formula, variable)):
        return None
    low, high, knots = box.low[0], box.high[0], analysis.knots(formula)
    if not (low.is_number and high.is_number):
        return None
    points, fresh = {low, high}, {low, high}
    while fresh:
        moved = {point + side * knot for point in fresh for knot in knots for side in (-1, 1)}
        fresh = {point for point in moved - points if low < point < high}
        if len(points := points | fresh) > sizes.MAX_PRECISE_ORDER:
            return None
    working = precision
    if precision != "exact" and (precision != "float" or len(points) < 400):
        working = goal_bits(goal) // 3 + 10
    candidates = Candidates(kernel, as_points(sorted(points))[0])
    found = finite.solve(candidates, signed, working, goal, "auto", False, {})[0]
    found.method, found.indices = "atoms on the kinks of the potential", None
    return found


def _is_linear(node: Any, variable: Any) -> bool:
    if not node.has(variable) or node == variable:
        return True
    if node.is_Mul and sum(factor.has(variable) for factor in node.args) > 1:
        return False
    kinds = sympy.Add | sympy.Mul | sympy.Abs | sympy.Max | sympy.Min
    return isinstance(node, kinds) and all(_is_linear(part, variable) for part in node.args)


def analytic_infimum(kernel: Formula, region: Region) -> Finding | None:
    """For an analytic ψ, the signed infimum on a set with interior is the spectral mass at 0.

    That is ψ(∞). Were 1 in the RKHS of the rest, it would stay 1 far away, where members vanish.
    """
    profile = kernel.formula
    if region.hollow or kernel.definiteness(region.dim) < Definiteness.POSITIVE:
        return None
    even = profile.xreplace({T: -T}) == profile and not analysis.switches(profile)
    roots = [p.base for p in profile.atoms(sympy.Pow) if not p.exp.is_Integer and p.has(T)]
    if not even or kernel.is_singular or any(not base.is_positive for base in roots):
        return None
    if profile.atoms(sympy.Function) - profile.atoms(sympy.exp, sympy.cos, sympy.sin):
        return None
    limit = sympy.limit(profile, T, sympy.oo)
    if not limit.is_comparable or limit.has(sympy.AccumBounds) or not profile.has(T):
        return None
    return _known("analytic kernel: the spectral mass at 0", limit, status="unattained")


def derive(
    kernel: Formula, region: Region, signed: bool, precision: Precision, goal: Fraction
) -> Finding | None:
    """The optimum by whichever derivation applies, if one does."""
    line = region if isinstance(region, Cuboid) and region.dim == 1 else None
    if not kernel.is_radial:
        return piecewise_linear(kernel, line, signed, precision, goal) if line else None
    if found := infinite(kernel, region):
        return found
    if isinstance(region, Round) and region.hollow:
        sphere = measures.Sphere(region.dim, region.center.tolist(), region.radius)
        return uniform(kernel, sphere, {"kind": "sphere", "radius": region.radius}, precision, goal)
    if line or isinstance(region, Round):
        found = power_law(kernel, region, signed)
    if line and not found:
        period, low = period_of(kernel.formula), line.low[0]
        if period is not None and (line.high[0] - low - period).is_nonnegative:
            part = {"kind": "density", "from": low, "to": low + period}
            return uniform(kernel, measures.Interval(low, low + period), part, precision, goal)
        found = exponential_polynomial(kernel, line, signed)
        found = found or piecewise_linear(kernel, line, signed, precision, goal)
    return found or (analytic_infimum(kernel, region) if signed else None)
