"""Results in the number type that `precision` promises."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Number, Precision, as_vector, deliver


def with_guard_digits(precision: Precision) -> Precision:
    """The precision for values that will go through a little more arithmetic."""
    return precision + 4 if isinstance(precision, int) else precision


def one_or_all(values: Array, single: bool) -> Any:
    """Delivered values as users get them: one number for one point."""
    return values[0] if single else as_vector(values)


def infinities(count: int, precision: Precision) -> Array:
    """∞, `count` times, in the number type of `precision`."""
    if precision == "float":
        return np.full(count, np.inf)
    import mpmath
    import sympy

    return np.full(count, sympy.oo if precision == "exact" else mpmath.inf, dtype=object)


def mapped(
    values: Any, formula: Callable[[Any, Any], Any], constant: Number, precision: Precision
) -> Array:
    """formula(value, constant) for the finite `values` of a kernel; ∞ stays ∞.

    The formula must magnify a relative error no more than tenfold.
    """
    given = np.array(values, dtype=float if precision == "float" else object, ndmin=1)
    results = infinities(len(given), precision)
    finite = given != results
    if precision == "float":
        results[finite] = formula(given[finite], deliver("float", lambda a: a.array([constant]))[0])
    elif finite.any():
        results[finite] = deliver(
            precision,
            lambda a: formula(a.array(given[finite]), a.number(constant)),
            lambda: [*given[finite], constant],
        )
    return results
