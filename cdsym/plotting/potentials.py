"""Measures with their potentials, and variance curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.plotting.canvas import axes_for
from cdsym.plotting.functions import MOST_POINTS_DRAWN


def on_line(
    graph: tuple[Array, Array],
    energy: float,
    atoms: Array,
    weights: Array,
    density: tuple[Array, Array | None],
    axes: Any = None,
) -> Any:
    """Atoms as stems and a density as an area, with the potential's `graph` on a second scale."""
    axes = axes_for(axes)
    if len(atoms):
        axes.stem(atoms, weights, basefmt=" ", label="atoms")
    if density[1] is not None:
        axes.fill_between(*density, alpha=0.3, label="density")
    bottom, top = axes.get_ylim()
    axes.set(xlabel="x", ylabel="weight, density", ylim=(min(bottom, 0), 2 * top))
    second = axes.twinx()
    second.plot(*graph, color="C3", label="potential")
    second.axhline(energy, color="0.4", linestyle="--", linewidth=0.8, label="energy")
    # A level potential must look level, not like its magnified rounding errors.
    low, span = min(graph[1].min(), energy), max(np.ptp(graph[1]), 1e-6 * abs(energy), 1e-300)
    second.set(ylabel="potential", ylim=(low - 1.6 * span, low + 1.2 * span))
    second.ticklabel_format(axis="y", useOffset=False)
    (own, names), (other, more) = (
        axes.get_legend_handles_labels(),
        second.get_legend_handles_labels(),
    )
    axes.legend(own + other, names + more, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return axes.figure


def in_plane(
    x: Array,
    y: Array,
    values: Array,
    energy: float,
    atoms: Array,
    weights: Array,
    cloud: Array | None = None,
    axes: Any = None,
) -> Any:
    """The potential values[j, i] at (x[i], y[j]), under atoms whose areas show their weights."""
    axes = axes_for(axes)
    low, high = np.quantile(values, [0.02, 0.99])
    image = axes.pcolormesh(x, y, values, cmap="YlGnBu", vmin=low, vmax=high, shading="gouraud")
    axes.figure.colorbar(image, label=f"potential (energy {energy:.6g})")
    if cloud is not None:
        axes.scatter(*cloud[:: -(-len(cloud) // MOST_POINTS_DRAWN)].T, s=2, color="k", linewidths=0)
    if len(atoms):
        areas = 120 * np.abs(weights) / np.abs(weights).max()
        axes.scatter(*atoms.T, s=areas, c=np.where(weights > 0, "C3", "C4"), edgecolors="w")
    axes.set(xlabel="x", ylabel="y", aspect="equal" if 0.2 < np.ptp(x) / np.ptp(y) < 5 else "auto")
    return axes.figure


def curves_with_limits(
    sizes: Sequence[int], graphs: Mapping[str, tuple[Any, Any]], axes: Any = None
) -> Any:
    """For each label, values over `sizes` and their limit as a dashed line; None is left out."""
    axes = axes_for(axes)
    for (label, (values, limit)), color in zip(graphs.items(), ("C3", "C0"), strict=False):
        if values is not None:
            axes.plot(sizes, np.array(values, dtype=float), ".-", color=color, label=label)
        if limit is not None:
            axes.axhline(float(limit), color=color, linestyle="--", linewidth=0.8)
    axes.set(xlabel="n", ylabel="variance")
    axes.legend()
    return axes.figure
