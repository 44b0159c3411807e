"""Drawing from a density."""

from collections.abc import Callable

import numpy as np

from cdsym.arithmetic import Array
from cdsym.errors import InputError, UndecidedError

_BATCH = 1 << 15
_LEAST_ACCEPTANCE = 1e-4


def rejection_sample(
    propose: Callable[[int], tuple[Array, Array]], count: int, random: np.random.Generator
) -> Array:
    """`count` points; `propose` gives points and the target's density relative to theirs.

    The bound on that density is the largest value seen. A point is kept if its mark is below the
    final bound, so raising the bound thins the earlier batches too.
    """
    points, marks = [], np.empty(0)
    bound, proposed = 0.0, 0
    while not proposed or (marks > bound).sum() < count:
        batch, density = propose(max(_BATCH, count))
        if not np.isfinite(density).all() or density.min() < -1e-9 * np.abs(density).max():
            raise InputError("the density is negative or undefined on part of the support")
        bound = max(bound, density.max())
        fresh = density / (1 - random.random(len(density)))
        points.append(batch[fresh > bound])
        marks = np.concatenate([marks, fresh[fresh > bound]])
        proposed += len(batch)
        if proposed > 100 * _BATCH and (marks > bound).sum() < _LEAST_ACCEPTANCE * proposed:
            raise UndecidedError("the density is too sharply peaked to draw from by rejection")
    return np.asarray(np.vstack(points)[marks > bound][:count])
