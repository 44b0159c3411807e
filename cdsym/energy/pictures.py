"""A minimiser and its potential, as arrays for `cdsym.plotting`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.arithmetic.formulas import evaluate
from cdsym.energy.continuum.regions import as_region
from cdsym.energy.integration.blocks import row_blocks
from cdsym.energy.integration.parts import Chart, split
from cdsym.energy.kernels.base import Gram, Kernel
from cdsym.energy.numbers import FLOATS
from cdsym.errors import InputError
from cdsym.measures import Empirical, Jacobi, Measure, Product
from cdsym.measures.constructions import Combination
from cdsym.plotting import potentials

if TYPE_CHECKING:
    from cdsym.energy.results import MinimumEnergy


def measure_with_potential(result: "MinimumEnergy", axes: Any) -> Any:
    """On a line, atoms and density under the potential; in a plane, mass on its level sets."""
    kernel, domain, measure = result._kernel, result._domain, result.measure
    if kernel is None or measure is None:
        raise InputError(f"there is no measure to draw: the minimum is {result.status}")
    if domain.dim > 2 or kernel.is_symbolic or measure.is_symbolic:
        raise InputError("only a measure on a line or in a plane, with no symbols, can be drawn")
    atoms = np.array(result.points, dtype=float).reshape(-1, domain.dim)
    weights, energy = np.array(result.weights, dtype=float), float(result.energy)
    cloud = None if isinstance(domain, Measure) else domain.floats
    corners = cloud if cloud is not None else FLOATS.array([(r := as_region(domain)).low, r.high])
    low, high = corners.min(axis=0), corners.max(axis=0)
    if domain.dim == 1:
        x = (
            cloud[:, 0]
            if cloud is not None and isinstance(kernel, Gram)
            else np.linspace(low[0], high[0], 401)
        )
        x = x[1:-1] if kernel.is_singular else x
        density = _density(measure, x) if result.components else None
        coarse = x[:: 8 if result.method == "graded cells" else 2] if result.components else x
        graph = coarse, _potential(kernel, measure, coarse[:, None], result)
        return potentials.on_line(graph, energy, atoms[:, 0], weights, (x, density), axes)
    margin = 0.08 * (high - low).max() or 1
    x, y = (np.linspace(a - margin, b + margin, 90) for a, b in zip(low, high, strict=True))
    grid = np.dstack(np.meshgrid(x, y)).reshape(-1, 2)
    values = _potential(kernel, measure, grid, result).reshape(len(y), len(x))
    if result.components and measure.certainly_positive:
        cloud = measure.sample(1500, seed=0)
    return potentials.in_plane(x, y, values, energy, atoms, weights, cloud, axes)


def _potential(kernel: Kernel, measure: Measure, points: Array, result: "MinimumEnergy") -> Array:
    """A picture needs few digits, so a sample stands in for a density that is dear to integrate."""
    if {part["kind"] for part in result.components or ()} == {"sphere"}:
        return _in_floats(kernel, *_on_circles(result), points)
    if "graded" in result.method and not measure.certainly_positive:
        return _in_floats(kernel, *_on_nodes(measure), points)
    dear = result.components and (measure.dim > 1 or result.method == "graded cells")
    if not (dear and measure.certainly_positive):
        return np.asarray(kernel.potential(measure, points, "float"))
    return np.asarray(kernel.potential(measure.sample(20_000, seed=1), points, "float"))


def _in_floats(kernel: Kernel, atoms: Array, weights: Array, points: Array) -> Array:
    blocks = row_blocks(len(points), len(atoms))
    return np.concatenate([kernel.values(points[b], atoms, FLOATS) @ weights for b in blocks])


def _on_circles(result: "MinimumEnergy", count: int = 360) -> tuple[Array, Array]:
    """Equally spaced atoms, which keep the symmetry that a sample would blur."""
    region, angles = as_region(result._domain), 2 * np.pi * (np.arange(count) + 0.3) / count
    rings = [(part["radius"], part["mass"]) for part in result.components or ()]
    radii, masses = np.array([*rings, (0, sum(result.weights))], dtype=float).T
    offsets = radii[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    center = FLOATS.array(region.low + region.high) / 2
    return center + offsets.reshape(-1, 2), np.repeat(masses / count, count)


def _on_nodes(measure: Measure) -> tuple[Array, Array]:
    """Points and weights for a measure on cells, with two Gauss nodes for each interval."""
    if isinstance(measure, Empirical):
        return measure.cloud.floats, measure.weights(FLOATS)
    if isinstance(measure, Jacobi):
        a, b = FLOATS.array([measure.a, measure.b])
        return (a + b) / 2 + (b - a) / 12**0.5 * np.array([[-1], [1]]), np.full(2, 0.5)
    if isinstance(measure, Product):
        (x, v), (y, w) = map(_on_nodes, measure.components)
        return np.dstack(np.meshgrid(x, y, indexing="ij")).reshape(-1, 2), np.outer(v, w).ravel()
    assert isinstance(measure, Combination)
    terms = [(float(c), *_on_nodes(term)) for c, term in measure.terms]
    weights = np.concatenate([c * w for c, _, w in terms])
    return np.vstack([x for _, x, _ in terms]), weights / weights.sum()


def _density(measure: Measure, x: Array) -> Array:
    total = np.zeros(len(x))
    for coefficient, part in split(measure):
        if isinstance(part, Chart) and part.is_flat:
            ((symbol, low, high, _),) = part.axes
            inside = (x > float(low)) & (x < float(high))
            with Balls(512) as balls:
                values = evaluate(
                    coefficient * part.weight, {symbol: balls.array(x[inside])}, balls
                )
            total[inside] += np.asarray(values).astype(float)
    return total
