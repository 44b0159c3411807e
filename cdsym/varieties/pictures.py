"""The picture of a variety and of the spectrum behind it."""

from typing import Any

import numpy as np

from cdsym.arithmetic import Array
from cdsym.christoffel.pictures import outline
from cdsym.errors import InputError
from cdsym.measures import Measure, as_points
from cdsym.plotting.varieties import variety_figure
from cdsym.varieties.generators import Findings
from cdsym.varieties.sample import Gauge, Sample


def _onto_zeros(gauge: Gauge, starts: Array) -> Array:
    """The points that Gauss–Newton steps carry from `starts` onto the zeros of the generators."""
    points = starts.copy()
    with np.errstate(all="ignore"):
        for _ in range(25):
            values, jacobians = gauge.linearized(points)
            steps = np.linalg.pinv(np.nan_to_num(jacobians), rtol=1e-3) @ values[:, :, None]
            points = np.nan_to_num(points - steps[:, :, 0]).clip(-1e6, 1e6)
    return np.asarray(points[np.abs(gauge.linearized(points)[0]).max(axis=1) < 1e-4])


def plot_variety(findings: Findings, source: Measure) -> Any:
    """The figure behind `Variety.plot`. Beyond three variables it shows the first three."""
    if source.is_symbolic:
        raise InputError(f"{source} is symbolic; give it numbers to plot it")
    cloud = outline(source)
    zeros = np.empty((0, source.dim))
    if findings.generators:
        sample = Sample(as_points(cloud)[0], None, np.full(source.dim, np.nan))
        part = sample.part(sample.pick(2000))
        own = part.coordinates.T
        low, high = own.min(axis=0) - 0.5, own.max(axis=0) + 0.5
        starts = np.random.default_rng(0).uniform(low, high, (12_000 // source.dim, source.dim))
        found = _onto_zeros(Gauge(findings.generators, part), starts)
        zeros = part.center + part.scales * found[((found >= low) & (found <= high)).all(axis=1)]
    return variety_figure(
        cloud[:, :3], zeros[:, :3], source.names[:3], findings.spectra, findings.cuts
    )
