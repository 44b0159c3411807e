"""From the weights of a design to a whole number of runs at each point."""

import numpy as np

from cdsym.arithmetic import Array
from cdsym.cones.basis import well_spread
from cdsym.cones.design.criteria import Information

_MOST_EXCHANGES = 2_000


def apportion(weights: Array, runs: int) -> Array:
    """Efficient rounding: counts that add up to `runs` and have the largest min counts/weights."""
    counts = np.ceil((runs - len(weights) / 2) * weights).astype(np.int64)
    while (excess := counts.sum() - runs) != 0:
        chosen = np.argmax((counts - 1) / weights) if excess > 0 else np.argmin(counts / weights)
        counts[chosen] -= np.sign(excess)
    return np.asarray(counts)


def _gains(values: Array, counts: Array, loss: Array | None) -> Array:
    """The relative gain from moving one run from point i (rows) to point j, by Woodbury."""
    information, used = Information(values, counts, loss), counts > 0
    spread = information.inverse @ values
    kernel, own = values[:, used].T @ spread, (values * spread).sum(axis=0)
    left, joined = 1 - own[used, None], 1 + own
    ratios = left * joined + kernel**2
    if loss is None:
        return np.asarray(ratios - 1)
    loaded, heights = (
        values[:, used].T @ information.middle @ values,
        information.sensitivity(values),
    )
    drop = left * heights + 2 * kernel * loaded - joined * heights[used, None]
    return np.where(ratios > 1e-8, drop / np.maximum(ratios, 1e-8) / information.level, -1)


def whole_runs(values: Array, weights: Array, loss: Array | None, runs: int) -> Array:
    """Counts by efficient rounding, then improved by moving single runs while that helps."""
    if runs >= len(weights):
        counts = apportion(weights, runs)
    else:
        counts = np.zeros(len(weights), dtype=np.int64)
        counts[well_spread(values * np.sqrt(weights))] = 1
        for _ in range(runs - len(values)):
            counts[np.argmax(Information(values, counts, loss).sensitivity(values))] += 1
    for _ in range(_MOST_EXCHANGES):
        gains = _gains(values, counts, loss)
        source, target = np.unravel_index(np.argmax(gains), gains.shape)
        if gains[source, target] < 1e-10:
            break
        counts[np.flatnonzero(counts)[source]] -= 1
        counts[target] += 1
    return counts
