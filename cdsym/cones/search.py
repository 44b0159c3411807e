"""The local maxima of a function over a patch."""

import itertools
from collections.abc import Callable

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.cones.patches import Patch
from cdsym.limits import check_size

MAX_GRID_POINTS = 300_000
_MOST_STARTS = 1_500
_MOST_MOVES = 150


def angle_grid(patch: Patch, count: int) -> Array:
    """`count` angles on each axis, which give Chebyshev points; one row for each axis."""
    check_size(
        count**patch.dim, MAX_GRID_POINTS, "the number of points needed to search the support"
    )
    axes = np.meshgrid(*[np.linspace(0, np.pi, count)] * patch.dim, indexing="ij")
    return np.reshape(axes, (patch.dim, -1))


def grid_count(patch: Patch, degree: int, per_degree: int) -> int:
    """A side for a grid that resolves polynomials of `degree`, within the limit if possible."""
    affordable = int((MAX_GRID_POINTS / 8) ** (1 / patch.dim))
    return max(min(per_degree * degree + 1, affordable), degree + 1, 3)


def climb(
    function: Callable[[Array], Array],
    patch: Patch,
    angles: Array,
    step: float,
    finest: float = 1e-7,
) -> tuple[Array, Array]:
    """Local maxima near `angles` (columns), by a compass search of all at once; and the values."""
    dim = patch.dim
    moves = np.array([*itertools.product((0, 1, -1), repeat=dim)]).T
    moves = moves[:, np.abs(moves).sum(axis=0) <= 2]
    angles, steps = angles.copy(), np.full(angles.shape[1], step)
    heights = np.empty(angles.shape[1])
    for _ in range(_MOST_MOVES):
        if not len(live := np.flatnonzero(steps > finest)):
            break
        trials = angles[:, live, None] + moves[:, None, :] * steps[live, None]
        values = function(patch.at_angles(trials.reshape(dim, -1), Floats())).reshape(len(live), -1)
        # A gain within rounding is no reason to wander along a ridge.
        values[:, 1:] -= 1e-14 * np.abs(values[:, :1])
        best, rows = values.argmax(axis=1), np.arange(len(live))
        angles[:, live], heights[live] = trials[:, rows, best], values[rows, best]
        steps[live] /= np.where(best == 0, 4, 1)
    return angles, heights


def peaks(
    function: Callable[[Array], Array], patch: Patch, degree: int, finest: float = 1e-7
) -> tuple[Array, Array]:
    """The angles and heights of the local maxima of a function like a polynomial of `degree`."""
    from scipy.ndimage import maximum_filter

    count = grid_count(patch, degree, 4)
    grid = angle_grid(patch, count)
    values = function(patch.at_angles(grid, Floats()))
    around = maximum_filter(values.reshape((count,) * patch.dim), 3, mode="nearest").ravel()
    tops = np.flatnonzero(values >= around - 1e-12 * np.abs(around))
    tops = tops[np.argsort(-values[tops])[:_MOST_STARTS]]
    return climb(function, patch, grid[:, tops], np.pi / count / 2, finest)


def spread_nodes(patches: list[Patch], rank: int) -> Array:
    """Points of the support, enough of them to determine `rank` polynomials well."""
    random, count = np.random.default_rng(0), 6 * rank // len(patches) + rank + 16
    parts = [
        patch.at_angles(random.uniform(0, np.pi, (patch.dim, count)), Floats())
        if patch.dim
        else patch.atoms(Floats())[0]
        for patch in patches
    ]
    return np.hstack(parts)
