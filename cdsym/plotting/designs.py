"""Weighted points over a function that they touch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.plotting.canvas import axes_for, literal

_LARGEST_DOT = 220


def weighted_points(
    points: Array,
    weights: Array,
    places: Array,
    heights: Array,
    labels: Sequence[str],
    name: str,
    axes: Any = None,
) -> Any:
    """Weights at `points`, with the function `name` that has `heights` at `places`.

    On a line the weights are stems; otherwise they are the areas of dots.
    """
    dim = points.shape[1]
    axes = axes_for(axes, **({"projection": "3d"} if dim == 3 else {}))
    axes.set(**{f"{axis}label": literal(label) for axis, label in zip("xyz", labels, strict=False)})
    if dim == 1:
        order = np.argsort(places[:, 0])
        axes.plot(places[order, 0], heights[order], "." if len(order) < 100 else "-", label=name)
        axes.axhline(1, color="0.6", linewidth=0.8)
        axes.stem(points[:, 0], weights, linefmt="r-", markerfmt="ro", basefmt=" ", label="weight")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return axes.figure
    if dim == 2:
        size = float(np.clip(60_000 / len(places), 12, 60))
        dots = axes.scatter(*places.T, c=heights, s=size, vmax=1, cmap="Blues", linewidths=0)
        axes.figure.colorbar(dots, label=name)
        axes.margins(0.08)
    areas = _LARGEST_DOT * weights / weights.max() * min(1, 40 / len(weights))
    axes.scatter(*points.T, s=areas, color="red", edgecolors="white", linewidths=0.5)
    sizes = np.ptp(points, axis=0)
    if sizes.max() < 5 * sizes.min():
        axes.set_aspect("equal")
    return axes.figure
