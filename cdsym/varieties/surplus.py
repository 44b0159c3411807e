"""More equations than a set can have. On a smooth arc, approximations fit as well as the truth."""

import numpy as np

from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.sample import Gauge, Part

# Gradients count as dependent if they stay within this angle of it at every point.
_PARALLEL = 0.1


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
