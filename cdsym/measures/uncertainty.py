"""The one rule for how uncertain an inexact number is, and how it is shaken.

A question about inexact input is asked again of a copy that is shaken by a few times its
uncertainty. What the shaking changes by as much as its own size counts as zero.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Number, as_number, each, exact_value, is_exact, to_sympy
from cdsym.arithmetic.numbers import is_sympy, significant_bits
from cdsym.errors import InputError

# Data is shaken by this many uncertainties; one point may lie twice as far from a variety.
SHAKE = 3
REACH = 2 * SHAKE


def relative_uncertainty(bits: int) -> Fraction:
    """Two to four units in the last place of a number with `bits` bits."""
    return Fraction(4, 2**bits)


def kicks(random: np.random.Generator, shape: Any) -> Array:
    """Random multiples of an uncertainty: of root mean square about `SHAKE`, and never small."""
    sizes = random.uniform(0.5 * SHAKE, 1.45 * SHAKE, shape)
    return np.asarray(np.where(random.random(shape) < 0.5, -sizes, sizes))


def shaken_number(value: Number, random: np.random.Generator, bits: int | None = None) -> Number:
    """An exact number near `value`; `value` itself if that is exact."""
    if is_exact(value):
        return value
    factor = 1 + relative_uncertainty(bits or significant_bits([value])) * Fraction(
        float(kicks(random, ()))
    )
    return exact_value(value) * (to_sympy(factor) if is_sympy(exact_value(value)) else factor)


def check_noise(noise: Any, dim: int) -> Array | None:
    """A user's `noise` argument as one Fraction for each coordinate."""
    if noise is None:
        return None
    given = np.asarray(noise, dtype=object)
    if given.shape not in ((), (1,), (dim,)):
        raise InputError(f"noise must be one number, or one for each of the {dim} coordinates")
    values = each(lambda value: exact_value(as_number(value, "noise")), given)
    if not all(isinstance(value, Fraction) and value >= 0 for value in values.flat):
        raise InputError(f"noise must be a plain number that is not negative; got {noise}")
    return np.broadcast_to(values, (dim,))
