"""A sequence beside its limit."""

from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.plotting.canvas import axes_for, literal
from cdsym.plotting.functions import MOST_POINTS_DRAWN


def convergence(
    degrees: Array,
    values: Array,
    name: str,
    limit: tuple[str, float] | None = None,
    log10_gaps: Array | None = None,
    title: str = "",
) -> Any:
    """The `values` over n with a labelled `limit`, and below them their distance to it.

    The distances come as logarithms, because they may be far below the range of floats.

    >>> n = np.arange(1, 50)
    >>> len(convergence(n, 1 + 1 / n, "a_n", ("limit", 1.0), -np.log10(n)).axes)
    2
    """
    # Evenly spaced in log n, so that thinning keeps every early degree.
    shown = np.unique(np.geomspace(1, len(degrees), MOST_POINTS_DRAWN).round().astype(int)) - 1
    n, style = degrees[shown], ".-" if len(degrees) <= 300 else "-"
    below = log10_gaps is not None and bool(np.isfinite(log10_gaps).any())
    figure = axes_for().figure
    figure.clear()
    top, *others = figure.subplots(1 + below, sharex=True, squeeze=False)[:, 0]
    top.plot(n, values[shown], style, linewidth=0.8, markersize=3, label="computed")
    if limit is not None:
        top.axhline(limit[1], color="red", linewidth=1, label=literal(limit[0]))
    top.set(ylabel=literal(name), title=literal(title))
    top.legend()
    for axes in others:
        assert log10_gaps is not None
        axes.plot(n, log10_gaps[shown], style, linewidth=0.8, markersize=3)
        axes.set(ylabel="log₁₀ |value − limit|")
    figure.axes[-1].set(xlabel="degree n")
    if n[0] > 0 and n[-1] >= 30 * n[0]:
        top.set(xscale="log")
    return figure
