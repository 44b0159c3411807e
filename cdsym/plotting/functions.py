"""Graphs and level sets of functions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.plotting.canvas import axes_for, literal

MOST_POINTS_DRAWN = 20_000


def curves(
    x: Array, graphs: Mapping[str, Array], xlabel: str = "x", log: bool = False, axes: Any = None
) -> Any:
    """One labelled graph over `x` for each entry of `graphs`."""
    axes = axes_for(axes)
    for label, values in graphs.items():
        axes.plot(x, values, label=label)
    axes.set(xlabel=literal(xlabel), yscale="log" if log else "linear")
    axes.legend()
    return axes.figure


def level_sets(
    x: Array,
    y: Array,
    values: Array,
    marked: float,
    labels: Sequence[str],
    cloud: Array | None = None,
    axes: Any = None,
) -> Any:
    """Level sets of positive values[j, i] at (x[i], y[j]), with the level `marked` in red."""
    axes = axes_for(axes)
    if cloud is not None:
        shown = cloud[:: -(-len(cloud) // MOST_POINTS_DRAWN)]
        axes.scatter(*shown.T, s=3, color="0.55", linewidths=0)
    logs = np.log10(values)
    levels = np.log10(marked) + np.array([-0.3, 0.5, 1, 2, 3, 5])
    axes.contour(x, y, logs, levels, cmap="viridis", linewidths=0.8)
    axes.contour(x, y, logs, [np.log10(marked)], colors="red", linewidths=1.6)
    axes.set(xlabel=literal(labels[0]), ylabel=literal(labels[1]))
    if 0.2 < np.ptp(x) / np.ptp(y) < 5:
        axes.set_aspect("equal")
    return axes.figure


def values_at_points(
    points: Array, values: Array, labels: Sequence[str], name: str, axes: Any = None
) -> Any:
    """A function known only at some points of a line or a plane."""
    axes = axes_for(axes)
    stride = -(-len(points) // MOST_POINTS_DRAWN)
    points, values = points[::stride], values[::stride]
    if points.shape[1] == 1:
        axes.stem(points[:, 0], values)
        axes.set(xlabel=literal(labels[0]), ylabel=name)
        return axes.figure
    dots = axes.scatter(*points.T, c=values, s=8, vmin=0)
    axes.figure.colorbar(dots, label=name)
    axes.set(xlabel=literal(labels[0]), ylabel=literal(labels[1]))
    return axes.figure
