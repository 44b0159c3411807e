"""Checks of the arguments that the applications share."""

from typing import Any

import numpy as np

from cdsym.arithmetic import Floats, as_number
from cdsym.errors import FloatRangeError, InputError
from cdsym.limits import whole_number
from cdsym.measures import Empirical, Measure, Points, as_points


def as_float(value: Any, name: str) -> float:
    """One number, rounded to float64."""
    return float(Floats().number(as_number(value, name)))


def probability(value: Any, name: str) -> float:
    """A number strictly between 0 and 1."""
    number = as_float(value, name)
    if not 1e-300 < number < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1; got {value}")
    return number


def as_seed(seed: Any) -> int:
    """A seed for NumPy's generator."""
    return whole_number(seed, "the seed", most=2**128)


def as_cloud(source: Any, dim: int | None = None) -> Points:
    """Bare points, or those of an `Empirical` measure with equal weights."""
    if isinstance(source, Empirical) and source.masses is None:
        source = source.cloud
    if isinstance(source, Measure):
        raise InputError(f"this takes points of equal weight, not {source}; use its sample(n)")
    return as_points(source, dim)[0]


def float_points(source: Any, dim: int | None = None) -> Points:
    """`as_cloud`, for points that float64 must be able to hold."""
    points = as_cloud(source, dim)
    if not np.isfinite(points.bounds).all():
        raise FloatRangeError("a coordinate is outside the range of float64; change its unit")
    return points
