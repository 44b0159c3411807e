"""Moving a measure to the origin, where float64 can tell its points apart."""

import copy
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Balls, each, exact_value, to_sympy, with_enough_bits
from cdsym.arithmetic.balls import log2_size, midpoint_fraction
from cdsym.christoffel import CDKernel
from cdsym.cones.exact import sympy_numbers
from cdsym.measures import (
    Empirical,
    Jacobi,
    Measure,
    Mixture,
    Normal,
    Polygon,
    Product,
    Weighted,
)
from cdsym.measures.round import Radial
from cdsym.polynomials import to_expression

_FAR = 64


def _offset(measure: Measure) -> Array:
    """The mean to a few bits below the spread, on each axis where it is far from zero."""
    unit = np.eye(measure.dim, dtype=np.int64)

    def attempt(balls: Balls) -> Array:
        moments = measure.moments(np.vstack([0 * unit[:1], unit, 2 * unit]), balls)
        means, squares = (moments[1:] / moments[0]).reshape(2, -1)
        variances, offset = squares - means * means, np.full(measure.dim, Fraction(0))
        for axis in np.flatnonzero((variances > 0) & (means * means > variances * _FAR**2)):
            step = Fraction(2) ** int(log2_size(variances[[axis]])[0] // 2)
            offset[axis] = round(midpoint_fraction(means[axis]) / step) * step
        return offset

    return with_enough_bits(attempt, 512)


def less(values: Any, offset: Array) -> Array:
    """`values` minus `offset` along their last axis, exactly."""
    return each(exact_value, sympy_numbers(values) - sympy_numbers(offset))


def _moved(measure: Measure, offset: Array) -> Measure:
    """The image under x ↦ x − offset, of the same kind where there is one."""
    variables = np.array(measure.variables, dtype=object)
    if not offset.any():
        return measure
    if isinstance(measure, Empirical):
        return Empirical(less(measure.cloud.values(), offset), measure.masses, measure.normalize)
    if isinstance(measure, Product):
        return Product(*(_moved(part, own) for part, own in measure.split(offset)))
    if isinstance(measure, Mixture):
        return Mixture([(w, _moved(part, offset)) for w, part in measure.terms], measure.normalize)
    if isinstance(measure, Weighted):
        source, (terms,) = _moved(measure.source, offset), measure.polynomials
        shifted = np.array(source.variables, dtype=object) + each(to_sympy, offset)
        weight = to_expression(np.array([*terms]), map(exact_value, terms.values()), [*shifted])
        return Weighted(source, weight, measure.normalize)
    if not isinstance(measure, Jacobi | Radial | Normal | Polygon):
        return measure.pushforward([*variables - each(to_sympy, offset)])
    places = slice(2, None) if isinstance(measure, Jacobi | Radial) else slice(None)
    places = slice(1) if isinstance(measure, Normal) else places
    numbers, other = each(exact_value, measure.parameters), copy.copy(measure)
    numbers[places] = less(numbers[places].reshape(-1, measure.dim), offset).ravel()
    other.parameters = tuple(numbers)
    return other


def centered(kernel: CDKernel) -> tuple[CDKernel, Array]:
    """The kernel of the measure moved by −offset, and that offset; it is zero if none helps."""
    measure = kernel.measure
    in_floats = isinstance(measure, Empirical) and (
        measure.cloud.fits_floats or not measure.cloud.is_exact
    )
    if measure.is_elementary and not in_floats and (offset := _offset(measure)).any():
        moved = CDKernel(_moved(measure, offset), kernel.degree, kernel.precision)
        # Moved floats are exact, and then may have lost a relation.
        if moved.rank == kernel.rank:
            return moved, offset
    return kernel, np.full(measure.dim, Fraction(0))
