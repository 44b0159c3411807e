"""Pictures of Christoffel-like functions beside Λ_n, and of designs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cdsym import plotting
from cdsym.arithmetic import Array, Floats
from cdsym.christoffel import CDKernel
from cdsym.christoffel.pictures import outline
from cdsym.cones.basis import Orthonormal
from cdsym.cones.conic import Cone, christoffel_like
from cdsym.cones.design.criteria import Information, loss_factor
from cdsym.cones.functionals import numeric_measure
from cdsym.cones.lp import lp_christoffel
from cdsym.cones.patches import support_of
from cdsym.cones.regularized import regularized_christoffel
from cdsym.cones.search import angle_grid
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Empirical, as_points
from cdsym.plotting import designs

if TYPE_CHECKING:
    from cdsym.cones.design import Design


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | np.ndarray) else [given]


def plot_functions(
    mu: Any,
    degree: int,
    cones: Any = (),
    p: Any = (),
    sides: Any = (),
    segment: Any = None,
    count: int = 101,
    axes: Any = None,
) -> Any:
    """A figure of Λ_n beside the functions of `cones`, of the exponents `p`, and of cubes' `sides`.

    They are drawn at `count` points of `segment`, a pair of points. By default it crosses the
    middle of the support along the first variable.

    >>> import cdsym as cd
    >>> cone = cd.cones.QuadraticModule(["1 - x^2"], 8)
    >>> len(plot_functions(cd.Interval(), 4, cones=[cone], p=[1], count=9).axes[0].get_lines())
    3
    """
    source = numeric_measure(mu, "a plot")
    if segment is None:
        cloud = outline(source)
        ends = np.tile(cloud.mean(axis=0), (2, 1))
        ends[:, 0] = cloud[:, 0].min(), cloud[:, 0].max()
        ends[:, 0] += np.array([-0.05, 0.05]) * np.ptp(cloud[:, 0])
    elif len(ends := as_points(segment, source.dim, "ends of the segment")[0].floats) != 2:
        raise InputError("the segment must be a pair of points")
    points = np.linspace(ends[0], ends[1], whole_number(count, "count", 2))
    graphs = {rf"$\Lambda_{{{degree}}}$": CDKernel(source, degree).christoffel(points)}
    for cone in _listed(cones):
        name = f"{type(cone).__name__}, degree {cone.degree}" if isinstance(cone, Cone) else ""
        values = christoffel_like(source, points, cone).value
        graphs[name if name not in graphs else plotting.literal(cone)] = values
    for power in _listed(p):
        name = f"p = {plotting.literal(power)}"
        graphs[name] = lp_christoffel(source, degree, points, power).value
    for side in _listed(sides):
        name = f"cube of side {plotting.literal(side)}"
        graphs[name] = regularized_christoffel(source, degree, points, side).value
    axis = int(np.argmax(np.abs(ends[1] - ends[0])))
    positive = {name: np.where(values > 0, values, np.nan) for name, values in graphs.items()}
    if np.isnan([*positive.values()]).all():
        raise InputError(
            "every function is zero on this segment: it misses the variety of the measure"
        )
    return plotting.curves(points[:, axis], positive, source.names[axis], True, axes)


def _sensitivity(design: "Design") -> Callable[[Array], Array]:
    """The design's sensitivity over its level, as a function of coordinates."""
    atoms = design.measure
    basis = Orthonormal(CDKernel(design._region, design.degree), as_points(atoms.cloud.floats)[0])
    loss = loss_factor(design.criterion, basis, Floats())
    information = Information(basis.values, atoms.weights(Floats()), loss)
    return lambda points: information.sensitivity(basis(points)) / information.level


def plot_design(design: "Design", axes: Any) -> Any:
    """The figure behind `Design.plot`."""
    region, atoms = design._region, design.measure
    if region.dim > 3:
        raise InputError(f"a plot needs at most three variables; the design has {region.dim}")
    points, weights = atoms.cloud.floats, atoms.weights(Floats())
    if isinstance(region, Empirical):
        shown = region.cloud.floats[:: -(-len(region.cloud) // 20_000)].T
    else:
        counts = {1: 801, 2: 121, 3: 5}
        shown = np.hstack(
            [p.at_angles(angle_grid(p, counts.get(p.dim, 2)), Floats()) for p in support_of(region)]
        )
    label = f"$p_{{{design.degree}}}$ / rank" if design.criterion == "D" else "sensitivity / level"
    return designs.weighted_points(
        points, weights, shown.T, _sensitivity(design)(shown), region.names, label, axes
    )
