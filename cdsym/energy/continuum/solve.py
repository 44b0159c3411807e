"""The routes to a minimum on a continuum, tried in turn until the gap is closed."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy

from cdsym import convex
from cdsym.arithmetic import Balls, Precision
from cdsym.energy import sizes
from cdsym.energy.continuum import atoms, cells, densities, search, symbolic
from cdsym.energy.continuum.regions import Cuboid, Region, Round, as_region
from cdsym.energy.continuum.series import roughness
from cdsym.energy.finite import solve as finite
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.convexity import require_convex
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.analysis import Definiteness, T
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.kernels.reduced import Reduced
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, goal_bits, relative_goal
from cdsym.energy.results import Finding
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Empirical, Measure, Product, as_points


def solve(
    kernel: Kernel,
    domain: Measure,
    signed: bool,
    precision: Precision,
    goal: Fraction,
    solver: convex.Solver,
    cross_check: bool,
) -> tuple[Finding, dict[str, float] | None]:
    """The minimum. cvxpy can only check it: no measure on a grid may fall below the lower bound."""
    region = as_region(domain)
    if kernel.dim not in (None, region.dim):
        raise InputError(
            f"wrong dimension: the kernel lives in R^{kernel.dim}, not in R^{region.dim}"
        )
    if isinstance(precision, int):
        check_size(precision, sizes.MAX_CONTINUUM_DIGITS, "the number of digits", "ask for fewer")
    has_symbols = kernel.is_symbolic or domain.is_symbolic
    if has_symbols and precision != "exact":
        raise InputError(
            "the problem is symbolic; give its symbols values, or use precision='exact'"
        )
    proved = bool(kernel.definiteness(region.dim)) or hasattr(kernel, "parameters") and has_symbols
    if not has_symbols:
        _test_convexity(kernel, region)
    found = _best(kernel, region, signed, precision, goal)
    found.rigorous &= proved
    check = None
    if cross_check or solver == "cvxpy":
        grid = Candidates(kernel, as_points(region.grid(300))[0])
        check = finite.solve(grid, False, "float", relative_goal("float"), solver, True, {})[1]
        assert check is not None
        lower = float(found.lower)
        convex.require_agreement(min(check["cvxpy"], lower), lower, abs(check["cvxpy"]))
    return found, check


def _test_convexity(kernel: Kernel, region: Region) -> None:
    """Look for a witness on a grid, and on a small copy of it. Off its domain a kernel raises."""
    if isinstance(kernel, Formula) and kernel.is_radial and kernel.is_singular:
        if kernel.definiteness(region.dim):
            return
        # Close pairs of points stand in for the densities that a singular kernel needs.
        blur = sympy.Rational(region.spacing(400) / 10)
        kernel = Formula(kernel.formula.xreplace({T: sympy.sqrt(T**2 + blur**2)}))
    grid = region.grid(400)
    kernel.values(grid[:1], grid, FLOATS)
    require_convex(Candidates(kernel, as_points(grid)[0]))


def _best(
    kernel: Kernel, region: Region, signed: bool, precision: Precision, goal: Fraction
) -> Finding:
    found = _own_measure(kernel, region) if isinstance(kernel, Reduced) else None
    if isinstance(kernel, Formula):
        found = symbolic.derive(kernel, region, signed, precision, goal)
        found = found or _by_factors(kernel, region, signed, precision, goal)
    if found:
        return found
    if precision == "exact":
        raise UndecidedError(
            "found no closed form for this optimum; ask for digits, such as precision=30"
        )
    findings = []
    for finding in (_signed_routes if signed else _routes)(kernel, region, precision, goal):
        if finding.is_within(goal):
            return finding
        findings.append(finding)
    if not findings:
        raise UndecidedError(f"no route applies to {kernel} on this domain")
    # On a line a proved interval is worth more than a narrower guess.
    return min(
        findings,
        key=lambda f: (
            region.dim == 1 and not f.rigorous,
            float(f.energy) - float(f.lower),
            float(f.energy),
        ),
    )


def _own_measure(kernel: Reduced, region: Region) -> Finding | None:
    """Under K_μ the energy is MMD²(μ, ·), so μ is optimal if the domain holds it."""
    mu = kernel.measure
    if not mu.certainly_positive or not kernel.definiteness(region.dim):
        return None
    sample = mu.cloud.floats if isinstance(mu, Empirical) else mu.sample(20_000, seed=0)
    if np.abs(region.project(sample) - sample).max() > 1e-14 * region.size:
        return None
    zero, sure = sympy.S.Zero, isinstance(mu, Empirical) and isinstance(region, Cuboid)
    with contextlib.suppress(InputError):
        own = as_region(mu)
        sure = type(own) is type(region) and [*own.low, *own.high] == [*region.low, *region.high]
    found = Finding("the measure that reduces the kernel", zero, zero, sure, mu)
    if isinstance(mu, Empirical):
        found.points, found.weights = mu.cloud.values().astype(object), mu.weights(EXPRESSIONS)
    return found


def _by_factors(
    kernel: Formula, region: Region, signed: bool, precision: Precision, goal: Fraction
) -> Finding | None:
    """Potentials multiply, so a tensor product of definite kernels has a product as its optimum."""
    factors = (
        kernel.factors([1] * region.dim) if isinstance(region, Cuboid) and region.dim > 1 else None
    )
    if not factors or min(factor.definiteness(1) for factor in factors) < Definiteness.POSITIVE:
        return None
    sides = [Cuboid([a], [b]) for a, b in zip(region.low, region.high, strict=True)]
    parts = [
        _best(k, side, signed, precision, goal / (2 * region.dim))
        for k, side in zip(factors, sides, strict=True)
    ]
    with Balls(goal_bits(goal or Fraction(1)) + 128) as balls:
        numbers = EXPRESSIONS if all(part.is_exact for part in parts) else balls
        energy = math.prod(numbers.number(part.energy) for part in parts)
        lower = (
            energy
            if numbers is EXPRESSIONS
            else math.prod(max(balls.number(part.lower).lower(), 0) for part in parts)
        )
        found = Finding(
            "product of the optima on the axes", energy, lower, all(p.rigorous for p in parts)
        )
        found.status = next((p.status for p in parts if p.status != "attained"), "attained")
        if all(part.measure for part in parts):
            found.measure = Product(*(part.measure for part in parts if part.measure))
            found.components = (
                [{"kind": "product"}] if any(part.components for part in parts) else None
            )
        lines = [
            (p.points[:, 0], p.weights)
            for p in parts
            if p.points is not None and p.weights is not None
        ]
        if len(lines) == region.dim and math.prod(len(w) for _, w in lines) <= 10**5:
            found.points = np.array(list(itertools.product(*(x for x, _ in lines))), dtype=object)
            found.weights = np.array(
                [*map(math.prod, itertools.product(*(numbers.array(w) for _, w in lines)))]
            )
    return found


def _line_roughness(kernel: Kernel, region: Region) -> float | None:
    """`roughness` for a kernel on a line that is smooth at all other distances."""
    if (
        region.dim > 1
        or not isinstance(kernel, Formula)
        or not kernel.is_radial
        or kernel.is_singular
    ):
        return None
    if any(knot < region.size for knot in analysis.knots(kernel.formula)):
        return None
    return roughness(kernel.formula)


def _within_reach(kernel: Kernel, region: Region) -> Kernel:
    """On a set smaller than every knot, only the first branch of ψ matters."""
    if not isinstance(kernel, Formula) or not kernel.is_radial or kernel.is_symbolic:
        return kernel
    knots, diameter = analysis.knots(kernel.formula), region.size * math.sqrt(region.dim)
    return (
        kernel
        if not knots or min(knots) < diameter
        else Formula(analysis.on_branch(kernel.formula, {T: min(knots) / 2}), definite=True)
    )


def _routes(
    kernel: Kernel, region: Region, precision: Precision, goal: Fraction
) -> Iterator[Finding]:
    if (plain := _within_reach(kernel, region)) is not kernel:
        assert isinstance(plain, Formula)
        yield _best(plain, region, False, precision, goal)
        return
    radial = isinstance(kernel, Formula) and kernel.is_radial
    on_radii, space = atoms.as_rings(kernel, region)
    ball = region if isinstance(region, Round) and space is not region else None
    strength = analysis.blow_up(kernel.formula) if isinstance(kernel, Formula) and radial else None
    if not kernel.is_singular or (ball and strength is not None and strength < region.dim - 1):
        count, rough_at = atoms.grid_size(on_radii, space), _line_roughness(kernel, region)
        if rough_at in (1, 3) and isinstance(kernel, Formula) and isinstance(region, Cuboid):
            yield from densities.solve(kernel, region, int(rough_at), False, count, precision, goal)
        rough = search.exchange(on_radii, space, count, 50 if ball else 250)
        for found in atoms.refined(on_radii, space, rough, goal):
            yield atoms.with_measure(found, precision, ball)
        yield atoms.with_measure(atoms.unrefined(on_radii, space, rough, goal), precision, ball)
    if (
        radial
        and isinstance(region, Cuboid)
        and (region.dim > 1 or _line_roughness(kernel, region) is None)
    ):
        assert isinstance(kernel, Formula)
        yield from filter(None, [cells.solve(kernel, region, False)])


def _signed_routes(
    kernel: Kernel, region: Region, precision: Precision, goal: Fraction
) -> Iterator[Finding]:
    if (plain := _within_reach(kernel, region)) is not kernel:
        yield _best(plain, region, True, precision, goal)
        return
    rough_at = _line_roughness(kernel, region)
    if rough_at and rough_at < 13 and isinstance(kernel, Formula) and isinstance(region, Cuboid):
        yield from densities.solve(kernel, region, int(rough_at), True, 0, precision, goal)
    floor = 0.0 if kernel.definiteness(region.dim) == Definiteness.POSITIVE else -math.inf
    found = None
    if not kernel.is_singular:
        count = 60 if rough_at == math.inf or not isinstance(kernel, Formula) else 500
        grid = Candidates(kernel, as_points(region.grid(count))[0])
        found = finite.solve(grid, True, "float", goal, "auto", False, {})[0]
        found.method, found.indices = "signed atoms on a grid", None
    elif isinstance(kernel, Formula) and kernel.is_radial and isinstance(region, Cuboid):
        found = cells.solve(kernel, region, True)
    if found and found.status != "unbounded":
        found.lower, found.status = floor, "unknown"
    yield from filter(None, [found])
