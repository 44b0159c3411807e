"""The routes to a minimum on a continuum, tried in turn until the gap is closed."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeGuard

import numpy as np
import sympy

from cdsym import convex
from cdsym.arithmetic import Balls, Precision
from cdsym.energy import sizes
from cdsym.energy.continuum import (
    atoms,
    cells,
    densities,
    graded,
    lattice,
    mirrors,
    plane,
    search,
    symbolic,
)
from cdsym.energy.continuum.models import is_analytic, smoothness
from cdsym.energy.continuum.regions import Cuboid, Region, Round, as_region
from cdsym.energy.continuum.rings import Rings
from cdsym.energy.continuum.series import roughness
from cdsym.energy.finite import solve as finite
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.convexity import require_convex
from cdsym.energy.integration.parts import Part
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

# No lattice in the plane gives a narrower interval.
_LATTICE_WIDTH = Fraction(1, 10**7)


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
    sampled = region.at_origin() if kernel.is_stationary else region
    if not has_symbols:
        _test_convexity(kernel, sampled)
    found = _best(kernel, region, signed, precision, goal)
    branch = _branch_within_reach(kernel, region) if isinstance(kernel, Formula) else None
    found.rigorous &= bool(
        kernel.definiteness(region.dim)
        or (branch and analysis.definiteness(branch.formula, region.dim))
    )
    check = None
    if cross_check or solver == "cvxpy":
        grid = Candidates(kernel, as_points(sampled.grid(300))[0])
        check = finite.solve(grid, False, "float", relative_goal("float"), solver, True, {})[1]
        assert check is not None
        lower = float(found.lower)
        convex.require_agreement(min(check["cvxpy"], lower), lower, abs(check["cvxpy"]))
    return found, check


def _is_radial(kernel: Kernel) -> TypeGuard[Formula]:
    return isinstance(kernel, Formula) and kernel.is_radial


def _is_smooth_in_plane(kernel: Kernel, region: Region) -> TypeGuard[Formula]:
    return region.dim == 2 and _is_radial(kernel) and smoothness(kernel, 2) > 2


def _test_convexity(kernel: Kernel, region: Region) -> None:
    """Look for a witness on a grid. Off its domain a kernel raises."""
    if kernel.is_singular:
        if kernel.definiteness(region.dim) or not _is_radial(kernel):
            return
        # Close pairs of points stand in for the densities that a singular kernel needs.
        blur = sympy.Rational(region.spacing(400) / 10)
        kernel = Formula(kernel.formula.xreplace({T: sympy.sqrt(T**2 + blur**2)}))
    grid = region.grid(400)
    kernel.values(grid[:1], grid, FLOATS)
    require_convex(Candidates(kernel, as_points(grid)[0]))
    if not _is_radial(kernel) or kernel.definiteness(region.dim) or region.own_dim == 1:
        return
    # That grid may be too coarse to see the kernel, so shrink it towards one of its points.
    knots = [float(sympy.log(knot, 2)) for knot in analysis.knots(kernel.formula)]
    finest = min([analysis.finest_scale(kernel.formula), *knots])
    width = 2 ** min(finest + 3 - math.log2(region.size), 0)
    for share in (width, width / 2) if 1e-8 < width < 1 else ():
        patch = region.project(grid[0] + share * (region.grid(800) - grid[0]))
        require_convex(Candidates(kernel, as_points(patch)[0]))


def _best(
    kernel: Kernel, region: Region, signed: bool, precision: Precision, goal: Fraction
) -> Finding:
    found = _own_measure(kernel, region) if isinstance(kernel, Reduced) else None
    if isinstance(kernel, Formula):
        found = symbolic.derive(kernel, region, signed, precision, goal)
        found = found or _by_factors(kernel, region, signed, precision, goal)
        if not found and (branch := _branch_within_reach(kernel, region)):
            found = _best(branch, region, signed, precision, goal)
    if found:
        return found
    if kernel.is_symbolic:
        raise InputError(
            f"found no closed form for the optimum of {kernel}; give its symbols values"
        )
    if precision == "exact":
        raise UndecidedError(
            "found no closed form for this optimum; ask for digits, such as precision=30"
        )
    findings = []
    # Where there is nearly always a proof, it is worth more than a narrower guess.
    provable = not signed and isinstance(kernel, Formula)
    provable &= region.dim == 1 or _is_smooth_in_plane(kernel, region)
    for finding in (_signed_routes if signed else _routes)(kernel, region, precision, goal):
        if finding.is_within(goal) and (finding.rigorous or not provable):
            return finding
        findings.append(finding)
    if not findings:
        raise UndecidedError(f"no route applies to {kernel} on this domain")

    def shortfall(found: Finding) -> tuple[Any, ...]:
        width, unproved = float(found.energy) - float(found.lower), provable and not found.rigorous
        return unproved, not found.is_within(goal), width, float(found.energy)

    return min(findings, key=shortfall)


def _own_measure(kernel: Reduced, region: Region) -> Finding | None:
    """Under K_μ the energy is MMD²(μ, ·), so μ is optimal if the domain holds it."""
    mu = kernel.measure
    if not mu.certainly_positive or not kernel.definiteness(region.dim):
        return None
    if not all(_holds(region, part) for _, part in kernel.parts):
        return None
    zero = sympy.S.Zero
    found = Finding("the measure that reduces the kernel", zero, zero, True, mu)
    if isinstance(mu, Empirical):
        found.points, found.weights = mu.cloud.values().astype(object), mu.weights(EXPRESSIONS)
    return found


def _holds(region: Region, part: Part) -> bool:
    """Whether a part of a measure is known to lie in `region`."""
    if isinstance(part, Empirical):
        return region.contains(part.cloud.coordinates(EXPRESSIONS).T)
    if part.round and isinstance(region, Round):
        exponent, radius, center = part.round
        apart = sympy.sqrt(((center - region.center) ** 2).sum())
        if region.hollow:
            return bool(exponent == -1 and apart == 0 and radius == region.radius)
        return bool(apart + radius <= region.radius)
    corners = part.hull()
    return not region.hollow and corners is not None and region.contains(corners)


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
    if infinite := [part for part in parts if part.energy == math.inf]:
        return infinite[0]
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


def _line_roughness(kernel: Formula, region: Region) -> float | None:
    """`roughness` for a kernel on a line that is smooth at all other distances."""
    if region.dim > 1 or kernel.is_singular or analysis.knots(kernel.formula):
        return None
    return roughness(kernel.formula)


def _branch_within_reach(kernel: Formula, region: Region) -> Formula | None:
    """On a set smaller than every knot, only the first branch of ψ matters."""
    knots = analysis.knots(kernel.formula) if kernel.is_radial and not kernel.is_symbolic else ()
    if not knots or not (min(knots) - region.diameter).is_nonnegative:
        return None
    switches = analysis.switches(kernel.formula)
    if not all(analysis.knots(sympy.Abs(switch, evaluate=False)) for switch in switches):
        return None
    return Formula(analysis.on_branch(kernel.formula, {T: min(knots) / 2}), definite=True)


def _routes(
    kernel: Kernel, region: Region, precision: Precision, goal: Fraction
) -> Iterator[Finding]:
    if not (_is_radial(kernel) and isinstance(region, Cuboid)):
        yield from _atom_routes(kernel, region, precision, goal)
        if region.dim == 1 and isinstance(kernel, Formula) and not kernel.is_singular:
            assert isinstance(region, Cuboid)
            yield atoms.with_measure(atoms.on_coarse_grid(kernel, region, goal), precision)
        return
    rough_at = _line_roughness(kernel, region)
    if rough_at in (1, 3):
        count = atoms.grid_size(kernel, region.at_origin())
        yield from densities.solve(kernel, region, int(rough_at), False, count, precision, goal)
    proved = False
    for finding in _atom_routes(kernel, region, precision, goal):
        proved |= finding.rigorous and finding.is_within(_LATTICE_WIDTH)
        yield finding
    if _is_smooth_in_plane(kernel, region):
        if proved:
            return
        if found := plane.on_rectangle(kernel, region):
            yield atoms.with_measure(found, precision)
            return
    if region.dim == 1 and not kernel.is_singular and (found := lattice.solve(kernel, region)):
        yield atoms.with_measure(found, precision)
    if rough_at is None and (found := cells.solve(kernel, region, False)):
        yield found


def _atom_routes(
    kernel: Kernel, region: Region, precision: Precision, goal: Fraction
) -> Iterator[Finding]:
    """Atoms or, for a radial kernel on a ball, spheres."""
    ball, shift, own = None, 0 * region.low, kernel
    if _is_radial(kernel) and isinstance(region, Round):
        if kernel.is_singular and analysis.blow_up(kernel.formula) > region.dim - 2:
            return
        ball, shift = region, shift[:1]
        # Under a singular kernel the center is an atom of infinite energy.
        least = ball.radius / 1000 if kernel.is_singular else 0
        kernel, region = Rings(kernel, ball.dim), Cuboid([least], [ball.radius])
    elif kernel.is_singular:
        return
    elif _is_radial(kernel) and region.dim == 2:
        half = (region.high - region.low) / 2
        kernel, region, shift = mirrors.Mirrored(kernel), Cuboid(0 * half, half), region.low + half
    elif kernel.is_stationary:
        moved = region.at_origin()
        region, shift = moved, region.low - moved.low
    count, most = atoms.grid_size(kernel, region), atoms.most_atoms(kernel, region)
    rough = search.exchange(kernel, region, count, most)

    def finished(found: Finding) -> Finding:
        if isinstance(kernel, mirrors.Mirrored):
            found = mirrors.unfolded(found, goal_bits(relative_goal(precision)) + 128)
        return atoms.with_measure(found, precision, shift, ball)

    yield from map(finished, atoms.refined(kernel, region, rough, goal))
    found = atoms.unrefined(kernel, region, rough, goal)
    if ball and not found.rigorous and _is_smooth_in_plane(own, ball):
        found = plane.on_disk(own, ball, rough) or found
    yield finished(found)


def _signed_routes(
    kernel: Kernel, region: Region, precision: Precision, goal: Fraction
) -> Iterator[Finding]:
    rough_at = _line_roughness(kernel, region) if _is_radial(kernel) else None
    if rough_at and rough_at < 13 and _is_radial(kernel) and isinstance(region, Cuboid):
        yield from densities.solve(kernel, region, int(rough_at), True, 0, precision, goal)
    found = None
    if _is_radial(kernel) and kernel.definiteness(region.dim) and region.dim > 1:
        powers = set(analysis.power_terms(kernel.formula) or ()) - {0}
        if (
            kernel.is_singular
            and len(powers) == 1
            and analysis.blow_up(kernel.formula) >= region.dim - 2
        ):
            # By Frostman's maximum principle, the best probability measure has a level potential.
            yield from _routes(kernel, region, precision, goal)
            return
        folds = region.dim == 2 or isinstance(region, Round)
        plain = not (kernel.is_singular or is_analytic(kernel) or analysis.switches(kernel.formula))
        if folds and plain and (found := graded.solve(kernel, region, precision)):
            yield found
            return
    if not kernel.is_singular:
        count = 60 if is_analytic(kernel) or not isinstance(kernel, Formula) else 500
        grid = Candidates(kernel, as_points(region.grid(count))[0])
        found = finite.solve(grid, True, "float", goal, "auto", False, {})[0]
        found.method, found.indices = "signed atoms on a grid", None
    elif _is_radial(kernel) and isinstance(region, Cuboid):
        found = cells.solve(kernel, region, True)
    if found and found.status != "unbounded":
        positive = kernel.definiteness(region.dim) == Definiteness.POSITIVE
        found.lower, found.status = 0.0 if positive else -math.inf, "unknown"
    if found:
        yield found
