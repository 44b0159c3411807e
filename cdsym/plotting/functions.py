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


def _other_levels(marked: float, values: Array) -> list[float]:
    """Round levels above `marked`, in steps that lengthen as a polynomial's growth speeds up."""
    decades = np.log10(np.quantile(values[np.isfinite(values)], 0.8) / marked)
    steps = max(decades, 1) * np.array([0.1, 0.25, 0.55, 1])
    return sorted({float(f"{marked * 2 * 10**step:.1g}") for step in steps - steps[0]})


def level_sets(
    x: Array,
    y: Array,
    values: Array,
    marked: float,
    labels: Sequence[str],
    cloud: Array | None = None,
    axes: Any = None,
    name: str = "level",
) -> Any:
    """Level sets of positive values[j, i] at (x[i], y[j]), with the level `marked` in red."""
    from matplotlib import colormaps

    axes = axes_for(axes)
    if cloud is not None:
        shown = cloud[:: -(-len(cloud) // MOST_POINTS_DRAWN)]
        size = np.clip(10_000 / len(shown), 1, 20)
        axes.scatter(*shown.T, s=size, color="0.6", linewidths=0)
    logs = np.log10(values)
    levels = [marked, *_other_levels(marked, values)]
    colors = ["red", *colormaps["viridis"](np.linspace(0, 0.85, len(levels) - 1))]
    for level, color in sorted(zip(levels, colors, strict=True), key=lambda pair: pair[0]):
        style = {"linewidth": 1.6 if level == marked else 0.7, "color": color}
        if values.min() < level < values.max():
            axes.contour(
                x, y, logs, [np.log10(level)], colors=[color], linewidths=style["linewidth"]
            )
            axes.plot([], [], label=f"{level:.4g}", **style)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(title=name, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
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
