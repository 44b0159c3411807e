"""A measure as a sum of atoms and parametrised charts."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import sympy

from cdsym import measures
from cdsym.arithmetic import Arithmetic, Array, Balls, Floats
from cdsym.arithmetic.balls import log2_size
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.integration.integrals import FAR, Axis, Integral
from cdsym.energy.numbers import EXPRESSIONS, expression
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Points
from cdsym.measures.atoms import SignedAtoms
from cdsym.measures.constructions import Combination, terms_values
from cdsym.measures.round import Radial

ONE = sympy.S.One


@dataclass(frozen=True)
class Chart:
    """The image of weight·du under `coordinates`, divided by the integrals in `divisors`.

    `round` is (exponent, radius, center) where this is the law ∝ (1 − |u|²)^exponent on a ball.
    `factors` are the measures whose product it is. With an `outline` it is uniform on that polygon,
    and the other fields describe only the first of its `triangles`.
    """

    coordinates: tuple[Any, ...]
    weight: Any
    axes: tuple[Axis, ...]
    margin: float = 1.0
    divisors: tuple[Integral, ...] = ()
    round: tuple[Any, Any, tuple[Any, ...]] | None = None
    factors: tuple["Chart", ...] = ()
    outline: tuple[tuple[Any, Any], ...] = ()

    @property
    def is_flat(self) -> bool:
        """Whether it is a density on a box."""
        return self.coordinates == tuple(axis.symbol for axis in self.axes)

    def extent(self) -> tuple[float, float] | None:
        """About log₂ of its diameter and of its distance from the origin; None for symbols."""
        symbols = {axis.symbol for axis in self.axes} | {FAR}
        if not self.axes or sympy.Tuple(self.coordinates, self.axes).free_symbols - symbols:
            return None
        with Balls(1 << 12) as balls:
            known, shares = {FAR: balls.number(6)}, balls.array([0.03, 0.41, 0.87])
            for symbol, low, high, _ in self.axes:
                a, b = (evaluate(end, known, balls) for end in (low, high))
                known[symbol] = a + (b - a) * shares
            points = np.array([0 * shares + evaluate(x, known, balls) for x in self.coordinates])
            return log2_size(np.diff(points)).max() + 1, log2_size(points).max()

    def hull(self) -> Array | None:
        """Points whose convex hull holds the support, if some are plain to see."""
        if self.outline:
            return np.array(self.outline, dtype=object)
        if self.round:
            _, radius, center = self.round
            return np.array([*itertools.product(*((c - radius, c + radius) for c in center))])
        symbols, image = [axis.symbol for axis in self.axes], sympy.Tuple(*self.coordinates)
        if any(
            x.diff(symbol, 2) != 0 or x.has(sympy.Function) for x in image for symbol in symbols
        ):
            return None
        ends = itertools.product(*((axis.low, axis.high) for axis in self.axes))
        corners = [image.xreplace(dict(zip(symbols, end, strict=True))) for end in ends]
        return None if any(corner.has(FAR) for corner in corners) else np.array(corners, object)

    def renamed(self, prefix: str) -> "Chart":
        """The same chart in other variables."""
        names = {axis.symbol: parameter(prefix + axis.symbol.name) for axis in self.axes}
        coordinates, weight, axes = sympy.Tuple(self.coordinates, self.weight, self.axes).xreplace(
            names
        )
        moved = tuple(Axis(symbol, low, high, tuple(cuts)) for symbol, low, high, cuts in axes)
        return replace(self, coordinates=tuple(coordinates), weight=weight, axes=moved)


Part: TypeAlias = Empirical | Chart
Parts: TypeAlias = list[tuple[Any, Part]]


def parameter(name: str | int) -> Any:
    """A variable of integration, whose name no user's symbol has."""
    return sympy.Symbol(f"{name} ", real=True)


def split(mu: Measure) -> Parts:
    """`mu` as pairs (coefficient, part)."""
    if isinstance(mu, Empirical):
        return [(ONE, mu)]
    if isinstance(mu, Combination):
        parts = [(expression(c) * d, part) for c, term in mu.terms for d, part in split(term)]
        return _normalized(parts) if mu.normalize else parts
    if isinstance(mu, measures.Product):
        return _product([split(factor) for factor in mu.components])
    if isinstance(mu, measures.Weighted):
        parts = [(c, _weighted(part, mu.polynomials[0])) for c, part in split(mu.source)]
        return _normalized(parts) if mu.normalize else parts
    if isinstance(mu, measures.Pushforward):
        return [(c, _pushed(part, mu.polynomials)) for c, part in split(mu.source)]
    if isinstance(mu, measures.Polygon):
        return triangles(mu.vertices)
    if isinstance(mu, Radial) and mu.dim == 1:
        exponent, radius, center = map(expression, mu.parameters)
        ends = center - radius, center + radius
        return split(
            Empirical(ends) if exponent == -1 else measures.Jacobi(exponent, exponent, *ends)
        )
    if isinstance(mu, measures.Parametric):
        return [(ONE, _parametric(mu))]
    for kind, make in _CHARTS.items():
        if isinstance(mu, kind):
            return [(ONE, make(*map(expression, mu.parameters)))]
    raise InputError(f"energies need atoms or a density, which {mu} does not give")


def mass_of(parts: Parts, arithmetic: Arithmetic) -> Any:
    """The total mass."""

    def value(integral: Integral) -> Any:
        if isinstance(arithmetic, Balls):
            return integral.numerically({}, arithmetic, None)[0]
        return integral.exactly({})

    total = arithmetic.number(0)
    for coefficient, part in parts:
        if isinstance(part, Empirical):
            mass = 1 if part.normalize else part.weights(arithmetic).sum()
        elif part.round or part.outline or part.weight in [d.integrand for d in part.divisors]:
            mass = 1
        elif part.factors:
            mass = np.prod([mass_of([(ONE, factor)], arithmetic) for factor in part.factors])
        else:
            mass = value(Integral(part.weight, part.axes, part.margin))
            mass /= np.prod([value(divisor) for divisor in part.divisors], initial=1)
        total += arithmetic.number(coefficient) * mass
    return total


def _normalized(parts: Parts) -> Parts:
    mass = mass_of(parts, EXPRESSIONS)
    return [(coefficient / mass, part) for coefficient, part in parts]


def margin_of(*exponents: Any) -> float:
    """1 + the least exponent; a fractional one is at most 0.99, which rules out Gauss rules."""
    fractional = [float(e) + 1 for e in exponents if e.is_number and not e.is_Integer]
    return min(0.99, *fractional) if fractional else 1.0


def _beta(*shapes: Any) -> Any:
    return sympy.Mul(*map(sympy.gamma, shapes)) / sympy.gamma(sum(shapes))


def _jacobi(alpha: Any, beta: Any, a: Any, b: Any) -> Chart:
    x = parameter(0)
    total = (b - a) ** (alpha + beta + 1) * _beta(alpha + 1, beta + 1)
    weight = (b - x) ** alpha * (x - a) ** beta / total
    shape = (alpha, (b - a) / 2, ((a + b) / 2,)) if alpha == beta else None
    return Chart((x,), weight, (Axis(x, a, b),), margin_of(alpha, beta), round=shape)


def _normal(mean: Any, std: Any) -> Chart:
    x = parameter(0)
    weight = sympy.exp(-(((x - mean) / std) ** 2) / 2) / (std * sympy.sqrt(2 * sympy.pi))
    return Chart((x,), weight, (Axis(x, mean - FAR * std, mean + FAR * std, (mean,)),))


def radius_law(exponent: Any, radius: Any, dim: int, symbol: Any) -> Chart:
    """The law of |x − center| on a ball or, for the exponent −1, a sphere."""
    if exponent == -1:
        return Chart((radius,), ONE, ())
    share = symbol / radius
    total = radius * _beta(sympy.Rational(dim, 2), exponent + 1) / 2
    weight = share ** (dim - 1) * (1 - share**2) ** exponent / total
    return Chart((symbol,), weight, (Axis(symbol, sympy.S.Zero, radius),), margin_of(exponent))


def angle_weight(angle: Any, dim: int) -> Any:
    """The density on [0, π] of the angle between a fixed and a uniform direction in R^dim."""
    return sympy.sin(angle) ** (dim - 2) / _beta(sympy.S.Half, sympy.Rational(dim - 1, 2))


def _radial(exponent: Any, radius: Any, *center: Any) -> Chart:
    dim = len(center)
    law = radius_law(exponent, radius, dim, parameter(0))
    length, weight, axes, offsets = law.coordinates[0], law.weight / 2, list(law.axes), []
    for k in range(dim, 1, -1):
        angle = parameter(k)
        axes.append(Axis(angle, sympy.S.Zero, sympy.pi * (2 if k == 2 else 1)))
        offsets.append(length * sympy.cos(angle))
        length, weight = length * sympy.sin(angle), weight * angle_weight(angle, k)
    coordinates = tuple(c + offset for c, offset in zip(center, [*offsets, length], strict=True))
    return Chart(coordinates, weight, tuple(axes), law.margin, round=(exponent, radius, center))


def _torus(ring: Any, tube: Any) -> Chart:
    theta, phi = parameter(0), parameter(1)
    rho = ring + tube * sympy.cos(phi)
    coordinates = rho * sympy.cos(theta), rho * sympy.sin(theta), tube * sympy.sin(phi)
    axes = tuple(Axis(angle, sympy.S.Zero, 2 * sympy.pi) for angle in (theta, phi))
    return Chart(coordinates, rho / (4 * sympy.pi**2 * ring), axes)


def _simplex(*exponents: Any) -> Chart:
    axes = tuple(Axis(parameter(i), sympy.S.Zero, ONE) for i in range(len(exponents) - 1))
    left, weight, coordinates = ONE, 1 / _beta(*(e + 1 for e in exponents)), []
    for i, (share, *_) in enumerate(axes):
        coordinates.append(left * share)
        weight *= share ** exponents[i] * (1 - share) ** (
            sum(e + 1 for e in exponents[i + 1 :]) - 1
        )
        left *= 1 - share
    return Chart(tuple(coordinates), weight, axes, margin_of(*exponents))


_CHARTS: dict[type, Any] = {
    measures.Jacobi: _jacobi,
    measures.Normal: _normal,
    Radial: _radial,
    measures.Torus: _torus,
    measures.Simplex: _simplex,
}


def as_polygon(mu: Measure) -> Chart | None:
    """`mu` as one chart, if it is uniform on a polygon."""
    if isinstance(mu, measures.Simplex) and mu.exponents == (0, 0, 0):
        mu = measures.Polygon([(0, 0), (1, 0), (0, 1)])
    if not isinstance(mu, measures.Polygon) or mu.is_symbolic:
        return None
    first = triangles(mu.vertices)[0][1]
    assert isinstance(first, Chart)
    return replace(first, outline=tuple((expression(x), expression(y)) for x, y in mu.vertices))


def triangles(vertices: Any) -> Parts:
    """A fan of triangles, whose signed areas also serve a polygon that is not convex."""
    corners = EXPRESSIONS.array(np.array(vertices, dtype=object))
    unit, sides = _simplex(*[sympy.S.Zero] * 3), corners[1:] - corners[0]
    u, v = unit.coordinates
    fan = [
        (p[0] * q[1] - p[1] * q[0], replace(unit, coordinates=tuple(corners[0] + p * u + q * v)))
        for p, q in itertools.pairwise(sides)
    ]
    total = sum(area for area, _ in fan)
    return [(area / total, chart) for area, chart in fan if area != 0]


def _parametric(mu: measures.Parametric) -> Chart:
    ranges = zip(mu.ranges, mu.cuts, strict=True)
    axes = tuple(Axis(t, a, b, tuple(cuts[1:-1])) for (t, a, b), cuts in ranges)
    smooth = all(power.exp.is_Integer for power in mu.weight.atoms(sympy.Pow) if power.free_symbols)
    chart = Chart(tuple(mu.coordinates), mu.weight, axes, 1.0 if smooth else 0.4).renamed("p")
    mass = Integral(chart.weight, chart.axes, chart.margin)
    return replace(chart, divisors=(mass,)) if mu.normalize else chart


def _as_charts(parts: Parts) -> list[tuple[Any, Chart]]:
    """`parts` with each atom as a chart of no variables."""
    charts = []
    for coefficient, part in parts:
        if isinstance(part, Chart):
            charts.append((coefficient, part))
            continue
        atoms = zip(part.weights(EXPRESSIONS), part.cloud.coordinates(EXPRESSIONS).T, strict=True)
        charts += [(coefficient * w, Chart(tuple(point), ONE, ())) for w, point in atoms]
    return charts


def _product(factors: list[Parts]) -> Parts:
    parts: Parts = []
    points, weights = [], []
    for choice in itertools.product(*map(_as_charts, factors)):
        coefficient = sympy.Mul(*(c for c, _ in choice))
        charts = [chart.renamed(f"{i}.") for i, (_, chart) in enumerate(choice)]
        coordinates = sum((chart.coordinates for chart in charts), ())
        if not (axes := sum((chart.axes for chart in charts), ())):
            points.append(coordinates)
            weights.append(coefficient)
            continue
        weight = sympy.Mul(*(chart.weight for chart in charts))
        margin = min(chart.margin for chart in charts)
        divisors = sum((chart.divisors for chart in charts), ())
        own = tuple(chart for _, chart in choice)
        parts.append((coefficient, Chart(coordinates, weight, axes, margin, divisors, None, own)))
    return [*parts, (ONE, SignedAtoms(points, weights))] if points else parts


def _polynomial_values(terms: Any, part: Part) -> Array:
    if isinstance(part, Chart):
        powers = [zip(part.coordinates, exponent, strict=True) for exponent in terms]
        monomials = [sympy.Mul(*(x**k for x, k in pairs)) for pairs in powers]
        return np.array([np.dot(monomials, EXPRESSIONS.array([*terms.values()]))], dtype=object)
    return terms_values(terms, part.cloud.coordinates(EXPRESSIONS), EXPRESSIONS)


def _weighted(part: Part, terms: Any) -> Part:
    values = _polynomial_values(terms, part)
    if isinstance(part, Chart):
        return replace(part, weight=part.weight * values[0], round=None, factors=())
    return SignedAtoms(part.cloud, (part.weights(EXPRESSIONS) * values).tolist())


def _pushed(part: Part, polynomials: list[Any]) -> Part:
    images = np.array([_polynomial_values(terms, part) for terms in polynomials], dtype=object)
    if isinstance(part, Chart):
        return replace(part, coordinates=tuple(images[:, 0]), round=None, factors=())
    return SignedAtoms(images.T.tolist(), part.weights(EXPRESSIONS).tolist())


def center_for(stationary: bool, *tables: Points) -> Array | None:
    """A point to measure from, where rounding the coordinates would spoil their differences."""
    rounded = any(points.table is not None or points.array.dtype.kind != "f" for points in tables)
    return tables[0].floats[0] if stationary and rounded else None


def float_rows(points: Points, center: Array | None) -> Array:
    """Points as an (N, d) float array, measured from `center` if there is one."""
    return points.floats if center is None else np.ascontiguousarray(points.offsets(center).T)


def rows_of(points: Points, arithmetic: Arithmetic) -> Array:
    """Points as an (N, d) array of `arithmetic`."""
    return points.floats if isinstance(arithmetic, Floats) else points.coordinates(arithmetic).T
