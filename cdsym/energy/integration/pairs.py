"""Potentials and mutual energies of measures that are split into parts, at one level of effort."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import EPSILON, Arithmetic, Array, Balls, each
from cdsym.energy import sizes
from cdsym.energy.integration.integrals import Integral
from cdsym.energy.integration.parts import ONE, Chart, Part, Parts, mass_of, parameter, rows_of
from cdsym.energy.integration.reductions import reduce_pair
from cdsym.energy.kernels.base import Combined, Kernel
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.kernels.reduced import Reduced
from cdsym.energy.numbers import FLOATS, dot
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Empirical
from cdsym.progress import track

# Blocks of this many entries stay in the processor's cache.
BLOCK = 1 << 15
# Up to this many pairs of atoms, balls are quick enough.
_FEW_PAIRS = 2_500


class Infinite(Exception):
    """The energy is +∞."""


@dataclass(frozen=True)
class Effort:
    """Exact or ball arithmetic. With `quick`, floats may do the work, and balls hold its error."""

    arithmetic: Arithmetic
    quick: bool = False

    @property
    def bits(self) -> int:
        return getattr(self.arithmetic, "bits", 0)

    def integrate(self, integral: Integral, given: dict[Any, Array]) -> Array:
        if isinstance(self.arithmetic, Balls):
            return integral.numerically(given, self.arithmetic, self.quick)
        cases = zip(*map(self.arithmetic.array, given.values()), strict=True) if given else [()]
        values = [integral.exactly(dict(zip(given, case, strict=True))) for case in cases]
        return np.array(values, dtype=object)


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that cut a matrix into blocks of rows."""
    step = max(1, BLOCK // max(columns, 1))
    starts = range(0, rows, step)
    for start in track(starts, "kernel values") if rows * columns > 10**8 else starts:
        yield slice(start, start + step)


def float_matrix(kernel: Kernel, x: Array, y: Array) -> Array:
    """K(x_i, y_j) in floats."""
    if not isinstance(kernel, Formula):
        return kernel.values(x, y, FLOATS)
    matrix = np.empty((len(x), len(y)))
    for rows in row_blocks(*matrix.shape):
        matrix[rows] = kernel.values(x[rows], y, FLOATS)
    return matrix


def _atom_potentials(kernel: Kernel, atoms: Empirical, x: Array, effort: Effort) -> Array:
    numbers, count = effort.arithmetic, len(x) * len(atoms.cloud)
    if effort.quick and count > _FEW_PAIRS:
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
    return np.array([sympy.Add(*row) for block in blocks for row in block * weights], dtype=object)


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
    # Exact coordinates far from the origin lose digits of their differences on the way to floats.
    lossy = rounded or atoms.cloud.array.dtype == object or atoms.cloud.table is not None
    offset = np.abs(y).max() / max(np.ptp(y, axis=0).max(), 1e-300) if lossy else 0
    return values, scales * EPSILON * (16 + 100 * offset) + 1e-300


def _chart_pairing(
    kernel: Kernel, left: Chart, right: Chart, given: dict[Any, Array], effort: Effort
) -> Array:
    if not isinstance(kernel, Formula):
        raise UndecidedError(f"{kernel} has no formula to integrate against a density")
    dims = [len(factor.coordinates) for factor in right.factors]
    if dims and (kernels := kernel.factors(dims)) and (blocks := _blocks(left, dims)):
        triples = zip(kernels, blocks, right.factors, strict=True)
        return np.prod([_chart_pairing(*triple, given, effort) for triple in triples], axis=0)
    integral = reduce_pair(kernel, left, right)
    if integral is None:
        raise Infinite
    values = effort.integrate(integral, given)
    for divisor in left.divisors + right.divisors:
        values = values / effort.integrate(divisor, {})[0]
    return values


def _blocks(chart: Chart, dims: list[int]) -> tuple[Chart, ...] | None:
    """`chart` as a product of factors of the given dimensions, if it is one."""
    if chart.axes:
        return chart.factors if [len(f.coordinates) for f in chart.factors] == dims else None
    ends = np.cumsum([0, *dims])
    return tuple(
        Chart(chart.coordinates[a:b], ONE, ()) for a, b in zip(ends, ends[1:], strict=False)
    )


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
    x = cloud.array if cloud.table is None else cloud.floats if effort.quick else cloud.values()
    terms = potentials(kernel, [(ONE, right)], x, effort) * left.weights(effort.arithmetic)
    return terms.sum() if effort.bits else sympy.Add(*terms)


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


def require_finite(kernel: Kernel, values: Array) -> Array:
    """`values` of the kernel, unless some are undefined or infinite."""
    if values.dtype != object:
        finite = np.isfinite(values.sum())
    else:
        finite = each(_is_finite, values).all()
    if not finite:
        cause = (
            "infinite at coincident points" if kernel.is_singular else "undefined at some points"
        )
        raise InputError(f"the kernel {kernel} is {cause}")
    return values


def _is_finite(value: Any) -> bool:
    if hasattr(value, "free_symbols"):
        return not value.has(sympy.zoo, sympy.oo, sympy.nan, sympy.I)
    return bool(value.is_finite())
