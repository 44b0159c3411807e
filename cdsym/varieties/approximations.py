"""Telling equations from approximations, which fit a smooth arc as well as the truth does."""

import math
import statistics

import numpy as np

from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.sample import Gauge, Part
from cdsym.varieties.spectrum import Level

# Gradients count as dependent if they stay within this angle of it at every point.
_PARALLEL = 0.1


def _sinks_steadily(level: Level) -> bool:
    """Whether the gap above a level's equations is no wider than the steps between its others."""
    logs = np.log(level.distances[level.nulls - 1 :].clip(1))
    gap, *steps = np.diff(logs) if len(logs) > 1 else [math.inf]
    # One step may be wide only because a column has more digits than the others.
    return len(steps) > 1 and bool(gap < math.log(2) + statistics.median_low(steps))


def _is_too_short_for_a_conic(linear: Level, part: Part) -> bool:
    """Whether the points form a plane arc so flat that every smooth one lies as near a conic.

    A conic has three more orders of contact than a line, and each gains about the arc's flatness.
    """
    distances = linear.distances[linear.nulls :]
    if len(distances) != 2 or distances[0] > 2 * (distances[1] / distances[0]) ** 3:
        return False
    # A flat closed curve is no graph over its long axis.
    across, along = linear.kept_block.values / np.sqrt(part.weights)
    bend = across - np.polyval(np.polyfit(along, across, 3), along)
    return bool(bend.var() < 0.1 * across.var())


def why_any_set_would_fit(levels: list[Level], part: Part) -> str | None:
    """The reason, if the last level's equations are no more than smoothness would give."""
    if _sinks_steadily(levels[-1]):
        return (
            "its polynomials come steadily nearer to the points, with no jump, as on a set that is "
            "not algebraic"
        )
    if len(levels) == 2 and _is_too_short_for_a_conic(levels[0], part):
        return "the arc is so short for its noise that a conic would fit any smooth curve like it"
    return None


def _codimension(generators: list[Generator], part: Part) -> int:
    """The largest rank of the Jacobian at the points."""
    if len(generators) < 2:
        return len(generators)
    slopes = Gauge(generators, part).linearized(part.coordinates.T)[1]
    # Combinations with orthonormal gradient fields, so that no generator's scale matters.
    fields = np.linalg.qr(slopes.transpose(0, 2, 1).reshape(-1, len(generators)))[0]
    values = np.linalg.svd(fields.reshape(len(slopes), -1, len(generators)), compute_uv=False)
    return int((values.max(axis=0) > _PARALLEL * np.sqrt((values[:, 0] ** 2).mean())).sum())


def withdraw_surplus(findings: Findings, found: list[Generator], part: Part) -> bool:
    """End the search if some of the generators `found` can only be approximations.

    A hypersurface has one equation. And where equations with exact coefficients already cut out a
    set of the right dimension, a further one with measured coefficients is not believed.
    """
    everything = [*findings.generators, *found]
    nonlinear = [generator for generator in everything if generator.degree > 1]
    if len(nonlinear) < 2 or not any(generator.decimals for generator in nonlinear):
        return False
    linear, codimension = len(everything) - len(nonlinear), _codimension(everything, part)
    trusted = [g for g in everything if g.degree == 1 or not g.decimals]
    is_hypersurface = codimension <= linear + 1
    suspect = any(generator.is_mostly_measured for generator in found)
    if not (is_hypersurface or (suspect and _codimension(trusted, part) == codimension)):
        return False
    degree = found[0].degree
    exact = [generator for generator in found if not generator.decimals]
    if is_hypersurface and (len(exact) != 1 or len(nonlinear) > len(found)):
        exact = []
    elif is_hypersurface:
        findings.hilbert_function[-1] += len(found) - 1
        degree += 1
    findings.truncate(
        degree,
        f"degree {degree} is undetermined: more equations hold within the noise than such a set "
        "should have, so some only approximate it; less noise, or points over a wider part of the "
        "set, would settle it",
    )
    findings.generators += exact
    return True
