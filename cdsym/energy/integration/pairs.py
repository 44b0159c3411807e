"""Potentials and mutual energies of measures that are split into parts, at one level of effort."""

import itertools
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cdsym.arithmetic import EPSILON, Arithmetic, Array, Balls, Floats
from cdsym.energy import sizes
from cdsym.energy.integration import polygons
from cdsym.energy.integration.blocks import as_balls, rounding_error, row_blocks, weighted_sum
from cdsym.energy.integration.integrals import Integral
from cdsym.energy.integration.parts import (
    ONE,
    Chart,
    Part,
    Parts,
    center_for,
    float_rows,
    mass_of,
    parameter,
    rows_of,
    triangles,
)
from cdsym.energy.integration.reductions import reduce_pair
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.base import Combined, Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.kernels.reduced import Reduced
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, dot, exact_dot, has_long_floats
from cdsym.errors import UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Empirical

# Up to this many pairs of atoms, balls are quick enough.
FEW_PAIRS = 2_500


class Infinite(Exception):
    """The energy is +∞."""


@dataclass(frozen=True)
class Effort:
    """Exact or ball arithmetic. Given `floats`, they may do the work, and balls hold its error."""

    arithmetic: Arithmetic
    floats: Floats | None = None

    @property
    def bits(self) -> int:
        return getattr(self.arithmetic, "bits", 0)

    def integrate(self, integral: Integral, given: dict[Any, Array]) -> Array:
        if isinstance(self.arithmetic, Balls):
            return integral.numerically(given, self.arithmetic, self.floats)
        cases = zip(*map(self.arithmetic.array, given.values()), strict=True) if given else [()]
        values = [integral.exactly(dict(zip(given, case, strict=True))) for case in cases]
        return np.array(values, dtype=object)


def _atom_potentials(kernel: Kernel, atoms: Empirical, x: Array, effort: Effort) -> Array:
    numbers, count = effort.arithmetic, len(x) * len(atoms.cloud)
    if effort.floats is FLOATS and count > FEW_PAIRS:
        assert isinstance(numbers, Balls)
        check_size(count, sizes.MAX_FLOAT_PAIRS, "the number of pairs of points", "take a sample")
        values, errors = _float_potentials(kernel, atoms, FLOATS.array(x), x.dtype == object)
        return numbers.widened(numbers.array(values), errors)
    check_size(count, sizes.MAX_PRECISE_PAIRS, "the number of pairs beyond float64", "take fewer")
    y, weights = rows_of(atoms.cloud, numbers), atoms.weights(numbers)
    at = y if x is atoms.cloud.array else numbers.array(x)
    blocks = (kernel.values(at[rows], y, numbers) for rows in row_blocks(len(x), len(y)))
    if isinstance(numbers, Balls):
        return np.concatenate([dot(block, weights, numbers) for block in blocks])
    return np.array([exact_dot(row, weights) for block in blocks for row in block], dtype=object)


def _float_potentials(
    kernel: Kernel, atoms: Empirical, x: Array, rounded: bool
) -> tuple[Array, Array]:
    """Values, and a generous estimate of their rounding errors."""
    y, weights = atoms.cloud.floats, atoms.weights(FLOATS)
    values, scales = np.empty((2, len(x)))
    with np.errstate(invalid="ignore"):
        for rows in row_blocks(len(x), len(y)):
            block = kernel.values(x[rows], y, FLOATS)
            values[rows] = block @ weights
            scales[rows] = np.abs(block, out=block) @ np.abs(weights)
    lossy = rounded or _is_rounded(atoms)
    slips = rounding_error(kernel, x, y) * np.abs(weights).sum()
    return values, scales * EPSILON * (16 + 100 * _offset(y) * lossy) + slips + 1e-300


def _is_rounded(atoms: Empirical) -> bool:
    return atoms.cloud.table is not None or atoms.cloud.array.dtype.kind != "f"


def _offset(points: Array) -> float:
    """Rounded coordinates far from the origin lose this factor in the accuracy of differences."""
    return float(np.abs(points).max() / max(np.ptp(points, axis=0).max(), 1e-300))


def _float_pairing(kernel: Kernel, left: Empirical, right: Empirical, effort: Effort) -> Any:
    """Σ K(x_i, y_j) v_i w_j as a ball, whose radius is the estimated rounding error."""
    balls, floats = effort.arithmetic, effort.floats
    assert isinstance(balls, Balls) and floats is not None
    count = len(left.cloud) * len(right.cloud)
    check_size(count, sizes.MAX_FLOAT_PAIRS, "the number of pairs of points", "take a sample")
    center = center_for(kernel.is_stationary, left.cloud, right.cloud)

    def in_floats(atoms: Empirical) -> tuple[Array, Array]:
        if floats is FLOATS:
            return float_rows(atoms.cloud, center), atoms.weights(FLOATS)
        rows = rows_of(atoms.cloud, balls) - (0 if center is None else balls.array(center))
        return floats.array(rows), floats.array(atoms.weights(balls))

    one = in_floats(left)
    other = one if left is right else in_floats(right)
    with np.errstate(invalid="ignore"):
        value, size = weighted_sum(kernel, one, other, floats)
    slips = rounding_error(kernel, one[0], other[0], floats)
    slips *= float(np.abs(one[1]).sum() * np.abs(other[1]).sum())
    lossy = center is None and (_is_rounded(left) or _is_rounded(right))
    units = 3 + 100 * _offset(other[0]) * (lossy and isinstance(kernel, Formula))
    error = max(float(size * np.finfo(size).eps * units), slips) + 1e-300
    return balls.widened(as_balls([value], balls), error)[0]


def _chart_pairing(
    kernel: Kernel, left: Chart, right: Chart, given: dict[Any, Array], effort: Effort
) -> Array:
    if not isinstance(kernel, Formula):
        raise UndecidedError(f"{kernel} has no formula to integrate against a density")
    if left.outline or right.outline:
        return _polygon_pairing(
            kernel, *((left, right) if right.outline else (right, left)), given, effort
        )
    dims = [len(factor.coordinates) for factor in right.factors]
    if dims and (kernels := kernel.factors(dims)) and (blocks := _blocks(left, dims)):
        triples = zip(kernels, blocks, right.factors, strict=True)
        values = np.prod([_chart_pairing(*triple, given, effort) for triple in triples], axis=0)
        return np.asarray(values)
    integral = reduce_pair(kernel, left, right)
    if integral is None:
        raise Infinite
    values = effort.integrate(integral, given)
    for divisor in left.divisors + right.divisors:
        values = values / effort.integrate(divisor, {})[0]
    return np.asarray(values)


def _polygon_pairing(
    kernel: Formula, other: Chart, polygon: Chart, given: dict[Any, Array], effort: Effort
) -> Array:
    """Along the edges where that applies, and otherwise triangle by triangle."""
    profile, extent = kernel.formula, polygon.extent()
    by_edges = effort.bits and kernel.is_radial and not analysis.switches(profile)
    if not (by_edges and extent and (given or other == polygon)):
        parts = triangles(polygon.outline)
        terms = [
            _chart_pairing(kernel, other, part, given, effort) * effort.arithmetic.number(share)
            for share, part in parts
            if isinstance(part, Chart)
        ]
        return np.asarray(np.sum(terms, axis=0))
    if given:
        x = EXPRESSIONS.array(np.column_stack([given[symbol] for symbol in other.coordinates]))
        integral, cases = polygons.potentials(profile, polygon.outline, x)
    elif (analysis.blow_up(profile) or 0) >= 2:
        raise Infinite
    else:
        integral, cases = polygons.energy(profile, polygon.outline)
    sharpness = max(extent[0] - analysis.finest_scale(profile), 0)
    values = effort.integrate(replace(integral, sharpness=sharpness), cases)
    return np.asarray(values.reshape(len(x) if given else 1, -1).sum(axis=1))


def _blocks(chart: Chart, dims: list[int]) -> tuple[Chart, ...] | None:
    """`chart` as a product of factors of the given dimensions, if it is one."""
    if chart.axes:
        return chart.factors if [len(f.coordinates) for f in chart.factors] == dims else None
    ends = np.cumsum([0, *dims])
    return tuple(Chart(chart.coordinates[a:b], ONE, ()) for a, b in itertools.pairwise(ends))


def potentials(kernel: Kernel, parts: Parts, x: Array, effort: Effort) -> Array:
    """P(x) at the rows of `x`, which hold numbers of any type."""
    if isinstance(kernel, Combined) and kernel.operation is operator.add:
        left, right = (potentials(side, parts, x, effort) for side in (kernel.left, kernel.right))
        return np.asarray(left + right)
    if isinstance(kernel, Reduced):
        rest = _centered(parts, kernel.parts, effort)
        shift = pairing(kernel.kernel, rest, kernel.parts, effort)
        return np.asarray(potentials(kernel.kernel, rest, x, effort) - shift)
    point = Chart(tuple(parameter(f"at{i}") for i in range(x.shape[1])), ONE, ())
    total = effort.arithmetic.zeros(len(x))
    for coefficient, part in parts:
        if isinstance(part, Empirical):
            values = _atom_potentials(kernel, part, x, effort)
        else:
            given = dict(zip(point.coordinates, x.T, strict=True))
            values = _chart_pairing(kernel, point, part, given, effort)
        total = total + values * effort.arithmetic.number(coefficient)
    return total


def _centered(parts: Parts, reducer: Parts, effort: Effort) -> Parts:
    """ξ − ξ(X)·μ: under K it has the energy that ξ has under K_μ."""
    mass = mass_of(parts, effort.arithmetic)
    return [*parts, *((-mass * effort.arithmetic.number(c), part) for c, part in reducer)]


def _part_pairing(kernel: Kernel, left: Part, right: Part, effort: Effort) -> Any:
    if isinstance(right, Empirical) and isinstance(left, Chart):
        left, right = right, left
    if isinstance(left, Chart):
        assert isinstance(right, Chart)
        first, second = (right, left) if left.round and not right.round else (left, right)
        return _chart_pairing(kernel, first, second, {}, effort)[0]
    if kernel.is_singular and left is right:
        raise Infinite
    cloud = left.cloud
    if isinstance(right, Empirical) and effort.floats:
        usable = effort.floats is FLOATS or (
            isinstance(kernel, Formula) and has_long_floats(kernel.formula)
        )
        if usable and len(cloud) * len(right.cloud) > FEW_PAIRS:
            return _float_pairing(kernel, left, right, effort)
    x = cloud.array if cloud.table is None else cloud.values()
    values, weights = potentials(kernel, [(ONE, right)], x, effort), left.weights(effort.arithmetic)
    return (values * weights).sum() if effort.bits else exact_dot(values, weights)


def pairing(kernel: Kernel, left: Parts, right: Parts, effort: Effort) -> Any:
    """∫∫ K dμ dν."""
    numbers = effort.arithmetic
    if isinstance(kernel, Combined) and kernel.operation is operator.add:
        return sum(pairing(side, left, right, effort) for side in (kernel.left, kernel.right))
    if isinstance(kernel, Reduced):
        one = _centered(left, kernel.parts, effort)
        other = one if left is right else _centered(right, kernel.parts, effort)
        return pairing(kernel.kernel, one, other, effort)
    total = numbers.number(0)
    for i, (c, first) in enumerate(left):
        for j, (d, second) in enumerate(right[: i + 1] if left is right else right):
            copies = 2 if left is right and i != j else 1
            value = _part_pairing(kernel, first, second, effort)
            total += copies * numbers.number(c) * numbers.number(d) * value
    return total
