"""Variances on growing grids (Smit's paradox), and the scales at which an optimum gains an atom."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, Precision, as_vector, choose_precision
from cdsym.energy import estimators
from cdsym.energy.continuum import newton
from cdsym.energy.continuum.regions import Cuboid, as_region
from cdsym.energy.kernels.base import Kernel, as_kernel
from cdsym.energy.minimize import minimum_energy
from cdsym.energy.numbers import dot, expression, goal_bits, present, relative_goal
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Box, Empirical, Interval, Measure
from cdsym.measures.base import as_sequence, require_above
from cdsym.progress import track
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class VarianceCurves(Record):
    """The variances at each of `sizes`, and their limits where those are known.

    `increasing_from` is the least size from which the OLSE's variance grows strictly up to the
    last size, and `best_size` is where it is least. Both speak only of the sizes given.
    """

    sizes: list[int]
    olse: Any
    blue: Any
    olse_limit: Any
    blue_limit: Any
    increasing_from: int | None
    best_size: int
    evidence: Evidence
    precision: Precision

    def plot(self, axes: Any = None) -> Any:
        """A figure of the curves with their limits."""
        from cdsym.plotting.potentials import curves_with_limits

        graphs = {"OLSE": (self.olse, self.olse_limit), "BLUE": (self.blue, self.blue_limit)}
        return curves_with_limits(self.sizes, graphs, axes)


def _box(domain: Measure) -> Cuboid:
    if not isinstance(region := as_region(domain), Cuboid):
        raise InputError(f"the domain must be an interval or a box, not {domain}")
    return region


def variance_curves(
    kernel: Any,
    domain: Measure,
    sizes: Iterable[int] = range(2, 41),
    blue: bool = True,
    midpoints: bool = False,
    precision: object = None,
) -> VarianceCurves:
    """The variances on n equidistant points to an axis: with both ends, or cells' `midpoints`.

    With the Gram matrix K of N points, the OLSE has 1ᵀK1/N², and the BLUE 1/(1ᵀK⁻¹1).

    >>> import cdsym as cd
    >>> variance_curves(cd.kernels.Exponential("1/5"), cd.Interval(0, 1), blue=False).best_size
    9
    """
    kernel, box, chosen = as_kernel(kernel), _box(domain), choose_precision(precision, False)
    counts = sorted({whole_number(n, "a size", 2 - midpoints) for n in as_sequence(sizes, "sizes")})
    check_size(counts[-1] ** box.dim, 10**7, "the number of points", "use smaller sizes")
    if kernel.is_singular:
        raise InputError(f"{kernel} is infinite on the diagonal, so every variance is infinite")

    plain, best = [], []
    for n in track(counts, "variances"):
        places = np.indices((n,) * box.dim).reshape(box.dim, -1).T
        steps = (box.high - box.low) / (n - 1 + midpoints)
        radial = getattr(kernel, "is_radial", False)
        if blue or not radial:
            points = (box.low + (2 * places + midpoints) * steps / 2).tolist()
        if blue:
            best.append(estimators.blue(kernel, points, precision=chosen).variance)
        if radial:
            # The kernel sees only the lag between two points, so count the pairs at each lag.
            pairs = ((n - places) * (1 + (places > 0))).prod(axis=1)
            lags = places * (steps.astype(float) if chosen == "float" else steps)
            plain.append(kernel.potential(Empirical(lags, pairs), [[0] * box.dim], chosen)[0])
        else:
            plain.append(estimators.olse(kernel, points, precision=chosen).variance)
    values = np.array(plain, dtype=float if chosen == "float" else object)
    rising = [
        b - a > 1e-14 * abs(a) if chosen == "float" else b > a
        for a, b in itertools.pairwise(values)
    ]
    start = len(rising) - len([*itertools.takewhile(bool, rising[::-1])])
    limits: list[Any] = [None, None]
    with contextlib.suppress(UndecidedError):
        limits[0] = kernel.energy(Box(zip(box.low, box.high, strict=True)), chosen)
        signed = minimum_energy(kernel, domain, True, chosen) if blue else None
        limits[1] = signed.energy if signed and signed.evidence != "undetermined" else None
    return VarianceCurves(
        counts,
        as_vector(values),
        as_vector(np.array(best, dtype=values.dtype)) if blue else None,
        limits[0],
        limits[1],
        counts[start] if start < len(rising) else None,
        counts[int(np.argmin(values))],
        "exact" if chosen == "exact" else "estimated",
        chosen,
    )


def atom_threshold(
    family: Callable[[Any], Kernel],
    domain: Interval,
    atoms: int,
    between: Any = ("1/20", 2),
    precision: object = None,
) -> Any:
    """The least scale at which the optimum of `family(scale)` on an interval has `atoms` atoms.

    Bisection brackets it within `between`, in units of the interval's length. Below it an atom is
    born at the middle, where P − E has a root, or the middle atom splits, where P″ has one.

    >>> import cdsym as cd
    >>> round(atom_threshold(cd.kernels.Cauchy, cd.Interval(0, 1), 2), 12)
    0.707106781187
    """
    box, chosen = _box(domain), choose_precision(precision, False)
    if box.dim > 1 or chosen == "exact":
        raise InputError("thresholds are found on an interval, to some digits or in floats")
    if isinstance(family, Kernel) or not callable(family):
        raise InputError("give a function from scales to kernels, such as cd.kernels.Gaussian")
    wanted = whole_number(atoms, "atoms", 2)
    low, high = (
        float(require_above(end, 0, "a scale")) * box.size
        for end in as_sequence(between, "between", 2)
    )
    ends, above = (low, high), None
    while high > low * 1.002:
        found = minimum_energy(family(middle := math.sqrt(low * high)), domain, tolerance="1e-6")
        few = len(found.weights) <= wanted and not found.components
        low, high, above = (low, middle, found) if few else (middle, high, above)
    if above is None or low == ends[0] or len(above.weights) != wanted:
        raise InputError(f"the optimum does not pass from {wanted} atoms to more between {between}")
    goal = relative_goal(chosen)
    with Balls(6 * goal_bits(goal) + 200) as balls:
        scales, start = [flint.arb(high * 1.001), flint.arb(high)], above.points[:, None]
        margins = [_margin(family(expression(scale)), box, start, balls) for scale in scales]
        for _ in range(60):
            slope = (margins[-1] - margins[-2]) / (scales[-1] - scales[-2])
            scales.append((scales[-1] - margins[-1] / slope).mid())
            if not 0.99 * low < scales[-1] < 1.01 * high:
                break
            if abs(scales[-1] - scales[-2]) < scales[-1] * balls.number(goal) / 10**6:
                return present(scales[-1], chosen)
            margins.append(_margin(family(expression(scales[-1])), box, start, balls))
    raise UndecidedError(
        f"the threshold lies in [{low}, {high}], but the new atom is not at the middle"
    )


def _margin(kernel: Kernel, box: Cuboid, start: Array, balls: Balls) -> Any:
    """P − E at the middle or, if an atom sits there, P″."""
    solved = newton.refine(kernel, box, start, balls)
    if solved is None or len(solved[0]) != len(start):
        raise UndecidedError("Newton's method lost the atoms near the threshold")
    (points, weights), h = solved, flint.arb(2) ** (-balls.bits // 8)
    middle = balls.number((box.low[0] + box.high[0]) / 2)
    probes = np.array([[middle - h], [middle], [middle + h], points[0]])
    left, center, right, energy = dot(kernel.values(probes, points, balls), weights, balls)
    return ((left + right - 2 * center) / (h * h) if len(points) % 2 else center - energy).mid()
