"""The least sup|q| over the support, with q(x) = 1."""

import bisect
import itertools
import math
from typing import Any, NamedTuple

import flint
import numpy as np

from cdsym import convex
from cdsym.arithmetic import RATIONALS, Array, Balls, Floats, sign
from cdsym.cones.basis import Orthonormal, well_spread
from cdsym.cones.exact import sympy_numbers, to_rationals
from cdsym.cones.lp.newton import Fit
from cdsym.cones.patches import Patch
from cdsym.cones.search import peaks
from cdsym.errors import UndecidedError
from cdsym.measures import Ball, Jacobi, Measure, Product, Simplex
from cdsym.progress import track

_MOST_ROUNDS = 60


def widest_slab(measure: Measure, point: list[Any], variables: Any) -> tuple[Any, Any] | None:
    """An affine ℓ with |ℓ| ≤ 1 on a convex classical support and the largest ℓ(x); and ℓ(x).

    Outside a convex body no polynomial bounded by one grows faster than T_n(ℓ).
    """
    import sympy

    numbers = sympy_numbers(measure.parameters)
    if isinstance(measure, Product):
        parts = measure.split(np.array([*zip(point, variables, strict=True)], dtype=object))
        slabs = [widest_slab(part, [*own[:, 0]], own[:, 1]) for part, own in parts]
        return None if None in slabs else max(filter(None, slabs), key=lambda slab: slab[1])
    if isinstance(measure, Jacobi):
        a, b = numbers[2:]
        form = (2 * variables[0] - a - b) / (b - a) * (sign(2 * point[0] - a - b) or 1)
    elif isinstance(measure, Ball):
        offsets = np.array([point, variables], dtype=object) - numbers[2:]
        form = offsets[0] @ offsets[1] / numbers[1] / (sympy.sqrt(offsets[0] @ offsets[0]) or 1)
    elif isinstance(measure, Simplex):
        shares = zip([*point, 1 - sum(point)], [*variables, 1 - sum(variables)], strict=True)
        form = sum((sign(share) or 1) * variable for share, variable in shares)
    else:
        return None
    form = sympy.sympify(form, strict=True)
    return form, form.xreplace(dict(zip(variables, point, strict=True)))


class Alternation(NamedTuple):
    """Bounds on the least supremum, and the coefficients of a polynomial that gives the upper."""

    lower: Any
    upper: Any
    coefficients: Array


def segments(patches: list[Patch], balls: Balls) -> list[tuple[Any, Any]] | None:
    """A support on the line as disjoint intervals in order; None if a patch passes its ends."""
    pairs = []
    for patch in patches:
        if not patch.dim:
            pairs += [(t, t) for t in to_rationals(patch.atoms(balls)[0][0])]
            continue
        if patch.dim > 1:
            return None
        low, high = sorted(to_rationals(patch.place(balls.array([[0, 1]]), balls)[0][0]))
        slack = 1e-15 * float(max(abs(low), abs(high)))
        for side, end in ((1, high), (-1, low)):
            farthest = peaks(lambda t, s=side: s * t[0], patch, 64)[1].max()  # type: ignore[misc]
            if farthest > side * float(end) + slack:
                return None
        pairs.append((low, high))
    merged: list[tuple[Any, Any]] = []
    for low, high in sorted(pairs):
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged


def _nearest(support: list[tuple[Any, Any]], t: Any) -> list[Any]:
    """t if it is in the support, and else the support's nearest point on each side."""
    place = bisect.bisect_right(support, t, key=lambda pair: pair[0])
    if place and t <= support[place - 1][1]:
        return [t]
    return [
        *(pair[1] for pair in support[max(place - 1, 0) : place]),
        *(p[0] for p in support[place : place + 1]),
    ]


def _first_reference(support: list[tuple[Any, Any]], degree: int) -> list[Any]:
    """Leja points: each is the candidate farthest, in the product of distances, from the others."""
    shares = RATIONALS.array(np.sin(np.linspace(0, np.pi / 2, 4 * degree + 1)) ** 2)
    pool = [t for a, b in support for t in ([a] if a == b else a + (b - a) * shares)]
    floats = np.array([float(t - pool[0]) for t in pool])
    scores, chosen = np.zeros(len(pool)), []
    for _ in range(degree + 1):
        chosen.append(int(np.argmax(scores)))
        with np.errstate(divide="ignore"):
            scores += np.log(np.abs(floats - floats[chosen[-1]]))
    return [pool[i] for i in chosen]


def exchange(
    support: list[tuple[Any, Any]], degree: int, x: Any, bits: int, balls: Balls
) -> Alternation:
    """Remez's exchange on the line. Any n + 1 points of the support give the bound 1/Σ|ℓ_i(x)|."""
    if _nearest(support, x) == [x] or not degree:
        return Alternation(balls.number(1), balls.number(1), balls.eye(degree + 1)[0])
    reference = _first_reference(support, degree)
    for _ in range(_MOST_ROUNDS):
        nodes, at = balls.array(reference), balls.number(x)
        gaps = np.subtract.outer(nodes, nodes) + balls.eye(len(nodes))
        lagrange = (at - nodes).prod() / (at - nodes) / gaps.prod(axis=1)
        sides = [1 if value > 0 else -1 for value in lagrange]
        fitted = flint.arb_poly.interpolate([*nodes], [*balls.array(sides)], "barycentric")
        rational = flint.fmpq_poly([*to_rationals(balls.midpoint(fitted.coeffs()))])
        q, turning = flint.arb_poly(rational), rational.derivative().complex_roots()
        turns = [root.real for root, _ in turning if root.imag.contains(0)]
        near = [
            t for turn in [*to_rationals(balls.array(turns)), x] for t in _nearest(support, turn)
        ]
        candidates = {*reference, *near, support[0][0], support[-1][1]}
        heights = {t: q(balls.number(t)).mid() for t in candidates}
        lower, upper = 1 / abs(lagrange).sum(), max(map(abs, heights.values())) / q(at)
        if upper - lower < lower * balls.number(4) ** -bits:
            coefficients = balls.zeros(degree + 1)
            coefficients[: len(q)] = q.coeffs()
            return Alternation(lower, upper, balls.midpoint(coefficients / q(at)))
        # Seen from x the line closes at infinity, and q changes sign exactly n times along it.
        ordered = sorted(
            (t for t in candidates if abs(heights[t]) > 0.5), key=lambda t: 1 / (t - x)
        )
        signed = [((heights[t] > 0) ^ (t < x and degree % 2 == 1), t) for t in ordered]
        runs = itertools.groupby(signed, lambda pair: pair[0])
        reference = [max((abs(heights[t]), t) for _, t in run)[1] for _, run in runs]
        if len(reference) != degree + 1:
            break
    raise UndecidedError("the exchange of extreme points did not settle")


def _highest(
    function: Any, patches: list[Patch], degree: int, count: int, finest: float = 1e-7
) -> tuple[Array, Array]:
    """The `count` highest local maxima over the support: their coordinates and heights."""
    found = []
    for patch in patches:
        if patch.dim:
            angles, heights = peaks(function, patch, degree, finest)
            found.append((patch.at_angles(angles, Floats()), heights))
        else:
            points = patch.atoms(Floats())[0]
            found.append((points, function(points)))
    points, heights = (np.hstack(side) for side in zip(*found, strict=True))
    order = np.argsort(-heights)[:count]
    return points[:, order], heights[order]


def cutting_planes(
    patches: list[Patch], basis: Orthonormal, x: Array, at_x: Array, scale: Any
) -> Fit:
    """Linear programs in cvxpy on more and more points, each round adding the peaks of |q|."""
    import cvxpy

    degree, rank = basis.kernel.degree, len(at_x)
    nearest, _ = _highest(lambda t: -np.linalg.norm(t - x, axis=0), patches, 4, 1, 1e-14)
    size = np.abs(at_x).max()
    table = np.hstack([basis.values[:, well_spread(basis.values)], basis(nearest)])
    # The constant is feasible, and the best of all where x is in the support.
    best = np.linalg.lstsq(basis.values.T, np.ones(basis.values.shape[1]))[0]
    upper, lower = float(scale), 0.0
    for _ in track(range(_MOST_ROUNDS), "exchanges"):
        unknown = cvxpy.Variable(rank)
        heights = table.T @ unknown
        problem = cvxpy.Problem(
            cvxpy.Maximize(at_x / size @ unknown), [heights <= 1, heights >= -1]
        )
        if convex.solve(problem, 1e-11) not in ("optimal", "inaccurate"):
            break
        found, reach = unknown.value, unknown.value @ at_x
        lower = max(lower, 1 / reach)
        points, tops = _highest(lambda t, c=found: np.abs(c @ basis(t)), patches, degree, 2 * rank)
        if tops[0] / reach < upper:
            upper, best = tops[0] / reach, found
        if upper - lower < 2e-9 * upper or tops[0] <= 1:
            break
        table = np.hstack([table, basis(points[:, tops > 1])])
    return Fit(best, math.log(upper), abs(1 - lower / upper) + 1e-10)
