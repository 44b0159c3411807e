"""How p_n(z) grows for polynomials in z: on the unit circle, and on a disk."""

import itertools
from typing import Any

import sympy

from cdsym.arithmetic import exact_arithmetic
from cdsym.asymptotics.circle import CircleWeight, Verblunsky, lies_on_circle
from cdsym.asymptotics.expressions import Judge, numeric, parameters, raw_mass, settled
from cdsym.asymptotics.laws import UNKNOWN, Law, law_inside, local_power
from cdsym.asymptotics.potential import unit_coordinates
from cdsym.asymptotics.quadrature import Piece, integral
from cdsym.asymptotics.supports import Parts, Stretch, T, coordinates_of, take_apart
from cdsym.asymptotics.weights import branch_at
from cdsym.measures import Measure
from cdsym.measures.cuts import breakpoints
from cdsym.measures.round import Radial


def complex_law(measure: Measure, z: list[Any], judge: Judge) -> Law:
    """The law of p_n at z = z[0] + i·z[1]."""
    parts = take_apart(measure)
    if not parts.continuous:
        mass = parts.mass_at(z, judge)
        return Law("atom", sympy.S.Zero, 1 / mass) if mass != 0 else Law("off the variety")
    if isinstance(measure, Radial):
        unit, judge = unit_coordinates(measure, z, judge)
        power, square = parameters(measure)[0] + 2, sum(u**2 for u in unit)
        if (place := judge(1 - square)) == 0:
            return Law("boundary", power, 1 / sympy.gamma(power + 1))
        if place > 0:
            return Law("interior", sympy.S.Zero, (1 - square) ** -power)
        return Law("exterior", growth=sympy.sqrt(square))
    if not lies_on_circle(measure):
        return UNKNOWN
    if (mass := parts.mass_at(z, judge)) != 0:
        return Law("atom", sympy.S.Zero, 1 / mass)
    if (found := _angular_density(parts)) is None:
        return UNKNOWN
    return _on_circle(found, z, judge)


def _angular_density(parts: Parts) -> list[Stretch] | None:
    """The density against dθ/2π, if it is a formula that is positive on the whole circle."""
    on_circle = dict(zip(coordinates_of(2), [sympy.cos(T), sympy.sin(T)], strict=True))
    total, spans = sympy.S.Zero, set()
    for factor, base in parts.continuous:
        density = 1
        if isinstance(base, CircleWeight):
            angles = base.angles
            if not hasattr(angles.weight, "free_symbols"):
                return None
            spans.add((angles.a, angles.b))
            mass = base.exact_mass() if base.is_elementary else raw_mass(angles)
            density = angles.weight.xreplace({angles.variable: T}) * 2 * sympy.pi / mass
        elif isinstance(base, Verblunsky):
            density = _bernstein_szego(base)
        total += factor.xreplace(on_circle) * density
    a, b = spans.pop() if spans else (-sympy.pi, sympy.pi)
    if spans or abs(b - a - 2 * sympy.pi) > 1e-12:
        return None
    # Constant factors would keep SymPy from finding the zeros.
    shape = sympy.factor_terms(total).as_independent(T, as_Add=False)[1]
    zero_free = any(isinstance(base, Verblunsky) for _, base in parts.continuous)
    cuts = [a, *sorted(breakpoints(shape if zero_free else sympy.log(shape), [(T, a, b)])), b]
    found = [Stretch(p, q, branch_at(total, T, (p + q) / 2)) for p, q in itertools.pairwise(cuts)]
    return None if any(stretch.factor == 0 for stretch in found) else found


def _bernstein_szego(measure: Verblunsky) -> Any:
    """1/|φ_m(exp(iθ))|², for the orthonormal polynomial φ_m."""
    field = exact_arithmetic(measure.parameters)
    count = len(measure.parameters) // 2
    monic = measure.monic(count, field)[-1].map(field.to_sympy)
    terms = [
        (x, y, sympy.cos(k * T), sympy.sin(k * T))
        for k, (x, y) in enumerate(zip(monic.real, monic.imag, strict=True))
    ]
    real, imag = (
        sum(x * c - y * s for x, y, c, s in terms),
        sum(x * s + y * c for x, y, c, s in terms),
    )
    norm = field.to_sympy(1 - measure.coefficients(count, field).squared_modulus()).prod()
    return norm / (real**2 + imag**2)


def _on_circle(found: list[Stretch], z: list[Any], judge: Judge) -> Law:
    square = z[0] ** 2 + z[1] ** 2
    if (place := judge(1 - square)) < 0:
        return Law("exterior", growth=sympy.sqrt(square))
    if place == 0:
        return _at_angle(found, sympy.atan2(z[1], z[0]))
    # Szegő: Λ_n(z) → (1 − |z|²)·exp of the Poisson integral of log w.
    poisson = (1 - square) / (1 + square - 2 * (z[0] * sympy.cos(T) + z[1] * sympy.sin(T)))
    # Near the circle the Poisson kernel has a narrow peak, which must be the end of a piece.
    near = square.is_number and square > sympy.Rational(1, 2)
    peaks = [_turned_into(found, sympy.atan2(z[1], z[0]))] if near else []

    def geometric_mean(balls: Any) -> Any:
        pieces = []
        for stretch in found:
            integrand = poisson * sympy.log(settled(stretch.factor, balls))
            cuts = [stretch.a, *(t for t in peaks if stretch.a < t < stretch.b), stretch.b]
            pieces += [Piece(integrand, T, *span, signed=True) for span in itertools.pairwise(cuts)]
        return (integral(pieces, balls) / balls.number(2 * sympy.pi)).exp()

    return Law("interior", sympy.S.Zero, 1 / ((1 - square) * numeric(geometric_mean)))


def _turned_into(found: list[Stretch], angle: Any) -> Any:
    """The angle, moved by whole turns into the range of the stretches."""
    return angle + 2 * sympy.pi * sympy.ceiling((found[0].a - angle) / (2 * sympy.pi))


def _at_angle(found: list[Stretch], angle: Any) -> Law:
    start, end, turn = found[0].a, found[-1].b, 2 * sympy.pi
    angle = _turned_into(found, angle)
    sides = local_power(found, end if angle == start else angle, -1), local_power(found, angle, 1)
    return law_inside(*sides, 1 / turn, "boundary", turn)
