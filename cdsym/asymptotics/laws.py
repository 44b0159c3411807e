"""How p_n(x) grows, by the theorems that cover the measure and the point."""

from typing import Any, NamedTuple

import sympy
from sympy import gamma, pi

from cdsym.arithmetic import Balls
from cdsym.asymptotics.expressions import Judge, in_balls, parameters
from cdsym.asymptotics.intervals import Intervals
from cdsym.asymptotics.potential import extremal, factors_with_points, unit_coordinates
from cdsym.asymptotics.supports import (
    Parts,
    Stretch,
    T,
    coordinates_of,
    merged,
    preimage,
    stretches,
    take_apart,
)
from cdsym.asymptotics.weights import Laguerre, Weight
from cdsym.measures import (
    Ball,
    Empirical,
    Measure,
    Moments,
    Normal,
    Polygon,
    Product,
    Pushforward,
    Simplex,
    Sphere,
)

HALF = sympy.S.Half
_JUMPS = sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling


class Law(NamedTuple):
    """p_n ~ constant·n^order on the support, and p_n^(1/2n) → growth outside. None is unknown."""

    regime: str
    order: Any = None
    constant: Any = None
    growth: Any = None
    spheres: int = 0


UNKNOWN = Law("unknown")


def growth_law(measure: Measure, x: list[Any], judge: Judge) -> Law:
    """The law of p_n(x)."""
    parts = take_apart(measure)
    if (mass := parts.mass_at(x, judge)) == 0:
        return _of_continuous_part(parts, x, judge)
    # Outside, Λ_n falls exponentially even a rounding error away from an atom.
    beside = parts.mass_at(x, Judge(0)) == 0
    if beside and (law := _of_continuous_part(parts, x, judge)).regime == "exterior":
        return law
    plain = all(_adds_no_mass(part) for _, base in parts.continuous for part in base.parts())
    return Law("atom", sympy.S.Zero, 1 / mass if plain else None)


def _of_continuous_part(parts: Parts, x: list[Any], judge: Judge) -> Law:
    if not parts.continuous:
        return Law("off the variety")
    if len(x) == 1 and (found := stretches(parts)):
        return _on_intervals(found, x[0], judge)
    if (common := parts.common_base()) is None:
        return UNKNOWN
    density, base = common
    law = _of_reference(base, x, judge)
    if law.constant is None or density == 1:
        return law
    value = density.xreplace(dict(zip(coordinates_of(len(x)), x, strict=True)))
    if density.has(*_JUMPS) or value == 0 or value.has(sympy.zoo, sympy.nan, sympy.oo):
        return Law(law.regime)
    return law._replace(constant=law.constant / value)


def _adds_no_mass(part: Measure) -> bool:
    """Whether a part hides no atom, and is known to be determined by its moments."""
    if isinstance(part, Weight):
        return not (part.b - part.a).is_infinite
    if isinstance(part, Pushforward):
        return part.polynomial_degree > 0 and part.source.full_dimensional
    return not isinstance(part, Empirical | Moments)


def _of_reference(base: Measure, x: list[Any], judge: Judge) -> Law:
    if isinstance(base, Product):
        return _of_product([growth_law(*part, judge) for part in factors_with_points(base, x)])
    if isinstance(base, Pushforward) and base.is_invertible_affine:
        return growth_law(base.source, *preimage(base, x, judge)[:2])
    if isinstance(base, Normal):
        mean, std = parameters(base)
        return Law("interior", HALF, sympy.sqrt(2 / pi) * sympy.exp(((x[0] - mean) / std) ** 2 / 2))
    if isinstance(base, Laguerre):
        alpha, scale = parameters(base)
        if (place := judge(u := x[0] / scale)) > 0:
            return Law(
                "interior", HALF, gamma(alpha + 1) * sympy.exp(u) / (pi * u ** (alpha + HALF))
            )
        return Law("boundary", alpha + 1, 1 / gamma(alpha + 2)) if place == 0 else Law("exterior")
    if isinstance(base, Polygon):
        return _in_polygon(base, x, judge)
    if isinstance(base, Simplex):
        depths = [*x, 1 - sum(x)]
    elif isinstance(base, Ball | Sphere):
        unit, judge = unit_coordinates(base, x, judge)
        depths = [1 - sum(u**2 for u in unit)]
    else:
        return UNKNOWN
    places, d = [*map(judge, depths)], sympy.Integer(base.dim)
    if isinstance(base, Sphere):
        if places[0]:
            return Law("off the variety")
        return Law("variety", d - 1, 2 / gamma(d), spheres=1)
    if min(places) < 0:
        return Law("exterior", growth=extremal(base, x, judge))
    if isinstance(base, Simplex):
        return _in_simplex(parameters(base), depths, places)
    power = parameters(base)[0]
    if places[0] == 0:
        return Law("boundary", d + 2 * power + 1, 2 / gamma(d + 2 * power + 2))
    ratio = gamma((d + 1) / 2) * gamma(power + 1) / (sympy.sqrt(pi) * gamma(power + d / 2 + 1))
    return Law("interior", d, ratio / (gamma(d + 1) * depths[0] ** (power + HALF)))


def _in_simplex(powers: list[Any], depths: list[Any], places: list[int]) -> Law:
    """From the singularity at z = 1 of Xu's generating function; it covers every face."""
    free = [(e, depth) for e, depth, place in zip(powers, depths, places, strict=True) if place]
    total = sum(e + 1 for e in powers)
    m = total - sum(e + HALF for e, _ in free)
    constant = gamma(m) / gamma(total) * 4**m / gamma(2 * m)
    for e, depth in free:
        constant *= gamma(e + 1) / (2 * sympy.sqrt(pi) * depth ** (e + HALF))
    return Law("interior" if all(places) else "boundary", 2 * m - 1, constant)


def _in_polygon(polygon: Polygon, x: list[Any], judge: Judge) -> Law:
    """Where x lies, by counting the edges that a ray crosses. No formula gives the constants."""
    numbers, inside = parameters(polygon), False
    corners = [(a - x[0], b - x[1]) for a, b in zip(numbers[::2], numbers[1::2], strict=True)]
    for (a, b), (c, d) in zip(corners, [*corners[1:], corners[0]], strict=True):
        square = (a - c) ** 2 + (b - d) ** 2
        along = judge.in_units(abs(a - c) + abs(b - d), *x)
        turn = along((a * d - b * c) / square)
        if turn == 0 and along((a * c + b * d) / square) <= 0:
            return Law("boundary")
        upward = Judge(0)(d) > 0
        inside ^= upward != (Judge(0)(b) > 0) and upward == (turn > 0)
    return Law("interior", sympy.Integer(2)) if inside else Law("exterior")


def _of_product(laws: list[Law]) -> Law:
    regimes = {law.regime for law in laws}
    if "off the variety" in regimes or "unknown" in regimes:
        return Law("off the variety") if "off the variety" in regimes else UNKNOWN
    if "exterior" in regimes:
        rates = [law.growth for law in laws if law.regime == "exterior"]
        closed = None not in rates and not any(rate.has(sympy.Dummy) for rate in rates)
        return Law("exterior", growth=None if None in rates else sympy.Max(*rates, evaluate=closed))
    regime = next((r for r in ("boundary", "variety", "interior") if r in regimes), "atom")
    if any(law.constant is None for law in laws):
        return Law(regime)
    # Generating functions multiply, and c·n^k has the singularity c·Γ(k + 1)/(1 − z)^(k+1).
    order = sum(law.order for law in laws)
    constant = sympy.Mul(*(law.constant * gamma(law.order + 1) for law in laws)) / gamma(order + 1)
    return Law(regime, order, constant, spheres=sum(law.spheres for law in laws))


def local_power(found: list[Stretch], x: Any, side: int) -> tuple[Any, Any] | None:
    """(W, a) with density(x + side·ε) ~ W·ε^a as ε ↓ 0; None if it is no such power."""
    epsilon, terms = sympy.Dummy(positive=True), []
    for stretch in found:
        near, far = (x - stretch.a, stretch.b - x)[::side]
        if near.is_negative or far.is_nonpositive:
            continue
        if near != 0 and (value := stretch.value(x)) != 0 and not value.has(sympy.zoo, sympy.nan):
            if stretch.function is not None and not differ(value, 0):
                return None
            terms.append((value, sympy.S.Zero))
            continue
        if stretch.function is not None:
            return None
        term = _leading_term(stretch.factor.subs(T, x + side * epsilon), epsilon)
        if term is None:
            return None
        terms.append(term)
    least = min(power for _, power in terms) if len(terms) > 1 else terms[0][1]
    return sum(size for size, power in terms if power == least), least


def _leading_term(formula: Any, epsilon: Any) -> tuple[Any, Any] | None:
    size, power = sympy.S.One, sympy.S.Zero
    for factor in sympy.Mul.make_args(formula):
        base, exponent = factor.as_base_exp()
        if exponent.has(epsilon):
            base, exponent = factor, 1
        try:
            coefficient, order = base.leadterm(epsilon)
        except (ValueError, NotImplementedError, sympy.PoleError):
            return None
        if coefficient == 0 or coefficient.has(epsilon, sympy.zoo, sympy.nan, sympy.oo):
            return None
        size, power = size * coefficient**exponent, power + order * exponent
    return size, power


def _on_intervals(found: list[Stretch], x: Any, judge: Judge) -> Law:
    """Totik's theorems for a density that behaves like a power at x, inside or at an end."""
    support = Intervals(merged(found))
    place, x = support.locate(x, judge)
    if place < 0:
        return Law("exterior", growth=support.extremal(x))
    if place == 0:
        if (local := local_power(found, x, 1 if x in support.ends[::2] else -1)) is None:
            return Law("boundary")
        size, a = local
        edge = pi * support.density(x, at_end=True)
        return Law(
            "boundary", 2 * a + 2, edge ** (2 * a + 2) / (size * gamma(a + 1) * gamma(a + 2))
        )
    left, right = (local_power(found, x, side) for side in (-1, 1))
    return law_inside(left, right, support.density(x), "interior")


def law_inside(left: Any, right: Any, equilibrium: Any, regime: str, unit: Any = 1) -> Law:
    """The law at an inner point of an interval or an arc, from the local powers of unit·density."""
    if left is None or right is None or left[1] != right[1]:
        return Law(regime)
    size, a = left
    if differ(size, right[0]):
        if a != 0:
            return Law(regime, a + 1)
        # At a jump the logarithmic mean of the two sides takes the place of the density.
        size = (size - right[0]) / sympy.log(size / right[0])
    factor = 2 ** (a + 1) * gamma((a + 1) / 2) * gamma((a + 3) / 2)
    return Law(regime, a + 1, (pi * equilibrium) ** (a + 1) * unit / (size * factor))


def differ(left: Any, right: Any) -> bool:
    """Whether two values of a density can be told apart."""
    if left == right:
        return False
    with Balls(256) as balls:
        return not in_balls(left - right, balls).contains(0)
