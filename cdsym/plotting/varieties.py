"""Points with the set that was recovered from them, beside the spectrum that decided it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.plotting.canvas import literal

_MOST_POINTS = 1_500


def variety_figure(
    cloud: Array,
    zeros: Array,
    names: Sequence[str],
    spectra: Mapping[int, Array],
    cuts: Mapping[int, float],
) -> Any:
    """`cloud` and `zeros` hold points in up to three variables; `spectra` may be empty."""
    from matplotlib import pyplot

    panels = 2 if spectra else 1
    figure = pyplot.figure(figsize=(5.5 * panels, 5), layout="constrained")
    axes: Any = figure.add_subplot(1, panels, 1, projection="3d" if len(names) == 3 else None)
    shown = cloud[:: len(cloud) // _MOST_POINTS + 1]
    # On a surface, shading by height shows the shape that one flat colour would hide.
    shading = {"c": zeros[:, -1], "cmap": "autumn"} if len(names) == 3 else {"color": "red"}
    for points, style in (
        (shown, {"s": 9, "color": "0.25", "label": "points"}),
        (zeros, {"s": 2, "label": "zeros of the equations", **shading}),
    ):
        columns = [*points.T, *[0 * points[:, 0]] * (len(names) == 1)]
        axes.scatter(*columns, linewidths=0, **style)
    axes.set(**{f"{axis}label": literal(name) for axis, name in zip("xyz", names, strict=False)})
    extents = np.ptp(cloud, axis=0)
    if len(names) > 1 and extents.max() < 5 * extents.min():
        axes.set_aspect("equal")
    if len(names) == 3:
        axes.view_init(elev=50)
        axes.locator_params(nbins=4)
    figure.legend(loc="outside upper left", markerscale=2, ncols=2, frameon=False)
    if spectra:
        axes = figure.add_subplot(1, 2, 2)
        for degree, distances in spectra.items():
            colors = np.where(distances <= cuts[degree], "red", "0.25")
            places = degree + np.linspace(-0.3, 0.3, len(distances) + 2)[1:-1]
            axes.scatter(places, distances, s=10, c=colors)
        cut_lines = [*cuts.values()], np.array([*cuts]) - 0.45, np.array([*cuts]) + 0.45
        axes.hlines(*cut_lines, color="red", linestyle="--", label="cut")
        axes.set(xlabel="degree", ylabel="distance from the points / noise", yscale="log")
        axes.set_xticks([*spectra])
        axes.legend()
    return figure
