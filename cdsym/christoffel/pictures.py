"""Pictures of a kernel."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cdsym import plotting
from cdsym.arithmetic import Array
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Moments, as_points
from cdsym.polynomials import monomial_count

if TYPE_CHECKING:
    from cdsym.christoffel.kernel import CDKernel

_MOST_ATOMS = 200_000


def outline(measure: Measure) -> Array:
    """Points that show where a measure lies."""
    if isinstance(measure, Empirical):
        return measure.cloud.float_rows(slice(None, None, -(-len(measure.cloud) // _MOST_ATOMS)))
    if not any(isinstance(part, Moments) for part in measure.parts()):
        return measure.sample(2000, seed=0)
    unit = np.eye(measure.dim, dtype=int)
    mass = measure.moment(0 * unit[0], "float")
    mean, square = (np.array([measure.moment(k * e, "float") for e in unit]) / mass for k in (1, 2))
    return np.asarray(mean + np.outer([-2, 2], np.sqrt(np.abs(square - mean**2))))


def plot_kernel(kernel: "CDKernel", axes: Any, bounds: Any, level: float | None = None) -> Any:
    """The figure behind `CDKernel.plot`, with `level` in red; by default the rank."""
    measure, marked = kernel.measure, level or kernel.rank
    if measure.dim > 2:
        raise InputError(f"a plot needs one or two variables; the measure has {measure.dim}")
    points = outline(measure)
    label = f"$p_{{{kernel.degree}}}$"
    if kernel.rank < monomial_count(measure.dim, kernel.degree):
        # Off the variety p_n is infinite, so only the support has anything to show.
        shown = points[kernel.contains(points, "float")]
        if not len(shown):
            raise InputError("p_n is finite only on the variety, and no point of it is known")
        values = kernel.diagonal(shown, "float")
        return plotting.values_at_points(shown, values, measure.names, label, axes)
    low, high = (
        measure.cloud.bounds if isinstance(measure, Empirical) else as_points(points)[0].bounds
    )
    margin = 0.15 * np.where(high > low, high - low, 1)
    low, high = low - margin, high + margin
    if bounds is not None:
        sides = as_points(bounds, 2, "bounds")[0].floats
        if len(sides) != measure.dim or (sides[:, 0] >= sides[:, 1]).any():
            raise InputError("bounds must hold one pair (low, high) for each variable")
        low, high = sides.T
    grids = np.linspace(low, high, 1001 if measure.dim == 1 else 251).T
    nodes = np.column_stack([axis.ravel() for axis in np.meshgrid(*grids)])
    values = kernel.diagonal(nodes, "float")
    if measure.dim == 1:
        figure_axes = plotting.axes_for(axes)
        figure_axes.axhline(marked, color="red", label=f"{marked:.4g}")
        return plotting.curves(grids[0], {label: values}, measure.names[0], True, figure_axes)
    cloud = points if isinstance(measure, Empirical) else None
    values = values.reshape(len(grids[1]), len(grids[0]))
    return plotting.level_sets(
        grids[0], grids[1], values, marked, measure.names, cloud, axes, name=label
    )
