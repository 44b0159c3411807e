"""∫∫ K dμ dν for two charts, as a closed form or an integral in as few variables as possible."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy

from cdsym.energy.integration.integrals import FAR, Axis, Integral
from cdsym.energy.integration.parts import Chart, angle_weight, parameter, radius_law
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.analysis import T
from cdsym.energy.kernels.formula import Formula

ZERO = sympy.S.Zero


def round_power_energy(terms: dict[Any, Any], exponent: Any, radius: Any, dim: int) -> Any:
    """The energy of the law ∝ (1 − |u|²)^exponent on a ball, under ψ = Σ c·t^p + c·log t.

    Its Fourier transform is a Bessel function J_ν, ν = dim/2 + exponent, so the mean of t^p is a
    Weber–Schafheitlin integral. The mean of log t is the derivative at p = 0.
    """
    gamma, half, p = sympy.gamma, sympy.Rational(dim, 2), sympy.Dummy("p")
    nu = half + exponent
    mean = (
        radius**p
        * (gamma(half + p / 2) / gamma(half))
        * (gamma(nu + 1) / gamma(nu + 1 + p / 2)) ** 2
        * (gamma(2 * nu + 1 + p) / gamma(2 * nu + 1 + p / 2))
    )
    means = {key: mean.diff(p).subs(p, 0) if key == "log" else mean.subs(p, key) for key in terms}
    means[0] = sympy.S.One
    return sympy.expand(sum(factor * means[key] for key, factor in terms.items()))


@lru_cache(maxsize=64)
def reduce_pair(kernel: Formula, left: Chart, right: Chart) -> Integral | None:
    """The pairing of two charts, without their divisors; None where it is infinite."""
    integral = _reduced(kernel, left, right)
    extents = [extent for chart in (left, right) if (extent := chart.extent())]
    if integral is None or not extents or kernel.is_symbolic:
        return integral
    finest = min(map(analysis.finest_scale, kernel.along_axes(len(left.coordinates))))
    sizes, distances = zip(*extents, strict=True)
    sharpness, offset = max(max(sizes) - finest, 0), max(max(distances) - min(sizes), 0)
    return replace(integral, sharpness=sharpness, offset=int(min(offset, 4096)))


def _reduced(kernel: Formula, left: Chart, right: Chart) -> Integral | None:
    same = left == right
    blow_up = analysis.blow_up(kernel.formula) if kernel.is_radial else None
    if same and blow_up is not None and blow_up >= _finite_energy_limit(left):
        return None
    margin = min(left.margin, right.margin)
    if kernel.is_singular:
        strength = float(blow_up or 0)
        room = max(len(left.axes), len(right.axes)) - strength
        # The kernel's singularity may meet the density's.
        met = (2 if left.axes else 1) * margin - strength + (len(right.axes) > 1)
        margin = min(margin, 0.99, max(room, 0.05), max(met, 0.1))
    elif any(not power.exp.is_Integer for power in kernel.formula.atoms(sympy.Pow)):
        margin = min(margin, 0.99) if kernel.formula.has(T) and not kernel.is_symbolic else margin
    if kernel.is_radial and same and left.round:
        if (terms := analysis.power_terms(kernel.formula)) is not None:
            return Integral(round_power_energy(terms, *left.round[:2], len(left.coordinates)))
        if left.round[0] == 0 and len(left.coordinates) > 1:
            return Integral(*_uniform_ball(kernel.formula, left), margin)
    uniform = right.round and right.round[0] == 0 and len(right.coordinates) == 1
    if uniform and not left.axes and kernel.gaussian and kernel.gaussian.definiteness(1):
        return Integral(_gaussian_potential(kernel.formula, left.coordinates[0], right.axes[0]))
    left, right = left.renamed("x"), right.renamed("y")
    if kernel.is_radial and right.round and len(right.coordinates) > 1:
        return Integral(*_by_rotation(kernel.formula, left, right), margin)
    if _is_box(left) and _is_box(right):
        return Integral(*_by_differences(kernel, left, right), margin)
    inner = right.axes
    if same:
        pairs = zip(left.axes, right.axes, strict=True)
        inner = tuple(b._replace(cuts=(*b.cuts, a.symbol)) for a, b in pairs)
    value = kernel.between(left.coordinates, right.coordinates)
    return Integral(value * left.weight * right.weight, left.axes + inner, margin)


def _gaussian_potential(profile: Any, x: Any, interval: Axis) -> Any:
    """The mean of c·exp(−a(x − y)²) over y, in a form that does not cancel far away."""
    height = profile.subs(T, 0)
    root = sympy.sqrt(-sympy.diff(profile, T, 2).subs(T, 0) / (2 * height))
    half, away = (interval.high - interval.low) / 2, abs(x - (interval.low + interval.high) / 2)
    tails = sympy.erfc(root * (away - half)) - sympy.erfc(root * (away + half))
    return height * sympy.sqrt(sympy.pi) / (4 * root * half) * tails


def _finite_energy_limit(chart: Chart) -> float:
    """The s from which on t^−s gives the chart infinite energy."""
    dim = len(chart.coordinates)
    if chart.round and chart.round[0].is_number:
        return min(dim, dim + 1 + 2 * float(chart.round[0]))
    return len(chart.axes)


def _uniform_ball(profile: Any, ball: Chart) -> tuple[Any, tuple[Axis, ...]]:
    """The distance has the density d·t^(d−1)/R^d times the overlap of two balls that far apart."""
    assert ball.round
    dim, radius, angle, t = len(ball.coordinates), ball.round[1], parameter(0), parameter(1)
    density = 2 * angle_weight(angle, dim + 2) * dim * t ** (dim - 1) / radius**dim
    knots = analysis.knots(profile)
    turns = tuple(sympy.acos(knot / (2 * radius)) for knot in knots if knot < 2 * radius)
    axes = (
        Axis(angle, ZERO, sympy.pi / 2, turns),
        Axis(t, ZERO, 2 * radius * sympy.cos(angle), knots),
    )
    return profile.xreplace({T: t}) * density, axes


def _by_rotation(profile: Any, left: Chart, right: Chart) -> tuple[Any, tuple[Axis, ...]]:
    """Only the distances from the center of `right`, and the angle between them, matter."""
    assert right.round
    (exponent, radius, center), dim = right.round, len(right.coordinates)
    if left.round and left.round[2] == center:
        outer = radius_law(*left.round[:2], dim, parameter("r"))
        r, axes = outer.coordinates[0], tuple(a._replace(cuts=(radius,)) for a in outer.axes)
    else:
        outer, axes = left, left.axes
        r = sympy.sqrt(sum((x - c) ** 2 for x, c in zip(left.coordinates, center, strict=True)))
    inner = radius_law(exponent, radius, dim, parameter("rho"))
    rho, angle, knots = inner.coordinates[0], parameter("angle"), analysis.knots(profile)
    touching = (r, *(abs(r + side * knot) for knot in knots for side in (-1, 1)))
    axes += tuple(axis._replace(cuts=touching) for axis in inner.axes)
    distance = sympy.sqrt((r - rho) ** 2 + 4 * r * rho * sympy.sin(angle / 2) ** 2)
    if r == rho:
        distance = 2 * r * sympy.sin(angle / 2)
    cosines = [(r**2 + rho**2 - k**2) / (2 * r * rho + sympy.Rational(1, 10**300)) for k in knots]
    cuts = tuple(sympy.acos(sympy.Max(-1, sympy.Min(1, cosine))) for cosine in cosines)
    weight = outer.weight * inner.weight * angle_weight(angle, dim)
    return profile.xreplace({T: distance}) * weight, (*axes, Axis(angle, ZERO, sympy.pi, cuts))


def _is_box(chart: Chart) -> bool:
    """Whether each coordinate is a variable of its own, or is fixed."""
    symbols = [axis.symbol for axis in chart.axes]
    return symbols == [c for c in chart.coordinates if symbols and c.has(*symbols)]


def _by_differences(kernel: Formula, left: Chart, right: Chart) -> tuple[Any, tuple[Axis, ...]]:
    """In the variables u = x − y the kernel's kinks lie still, and a uniform y drops out."""
    knots = analysis.knots(kernel.formula) if kernel.is_radial else _coordinate_knots(kernel)
    kinks = (ZERO, *knots, *(-knot for knot in knots))
    spans = {axis.symbol: axis for axis in left.axes + right.axes}
    weight, outer, inner = left.weight * right.weight, [], []
    moved: dict[Any, Any] = {}
    for i, (x, y) in enumerate(zip(left.coordinates, right.coordinates, strict=True)):
        if x not in spans and y not in spans:
            continue
        u = parameter(f"u{i}")
        (_, a, b, own), (_, c, d, other) = (spans.get(z, Axis(z, z, z)) for z in (x, y))
        corners = {p - q for p in (a, *own, b) for q in (c, *other, d)} - {a - d, b - c}
        cuts = tuple(sympy.ordered(corner for corner in {*kinks, *corners} if not corner.has(FAR)))
        mirrored = kernel.is_radial and (a, b) == (c, d) and x in spans and not weight.has(x, y)
        outer.append(
            Axis(
                u,
                ZERO if mirrored else a - d,
                b - c,
                tuple(k for k in cuts if not mirrored or k.is_positive),
            )
        )
        weight *= 1 + mirrored
        moved |= {x: y + u} if x in spans else {y: x - u}
        if x in spans and y in spans:
            low, high = sympy.Max(c, a - u), sympy.Min(d, b - u)
            if kernel.is_stationary and not weight.has(x, y):
                weight *= high - low
            else:
                inner.append(Axis(y, low, high, (*other, *(cut - u for cut in own))))
    x, y = (sympy.Tuple(*chart.coordinates).xreplace(moved) for chart in (left, right))
    return kernel.between(x, y) * weight.xreplace(moved), (*outer, *inner)


def _coordinate_knots(kernel: Formula) -> tuple[Any, ...]:
    """The knots of a stationary kernel along each axis."""
    profiles = kernel.along_axes(kernel.dim or 1) if kernel.is_stationary else []
    return tuple(sympy.ordered({knot for profile in profiles for knot in analysis.knots(profile)}))
