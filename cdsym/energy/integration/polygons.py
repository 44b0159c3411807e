"""A radial kernel on a uniform polygon, by integrals along its edges.

In these the kink at the distance 0 lies at the end of an axis, where quadrature can bear it.
Each function gives an integral with symbols for the edges, and their values: the cases to add up.
"""

from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Array
from cdsym.energy.integration.integrals import Axis, Integral
from cdsym.energy.integration.parts import ONE, parameter
from cdsym.energy.kernels.analysis import T, blow_up

_U, _V, _S = map(parameter, "uvs")
_START, _FIRST, _SECOND = (np.array([parameter(f"{k}{i}") for i in (0, 1)]) for k in "aef")
_COPIES = parameter("copies")


def _cross(p: Array, q: Array) -> Any:
    return p[0] * q[1] - p[1] * q[0]


def _edges(outline: Any) -> tuple[Array, Array, Any]:
    """The corners, the edges that leave them, and the signed area."""
    corners = np.array(outline, dtype=object)
    edges = np.roll(corners, -1, axis=0) - corners
    return corners, edges, _cross(corners.T, edges.T).sum() / 2


def _along(profile: Any, start: Array, edge: Array) -> tuple[Any, Any, tuple[Axis, ...], float]:
    """At t = |start + v·edge|: ψ(s·t)·s, t², the axes of v and s, and their margin."""
    square = ((start + _V * edge) ** 2).sum()
    nearest = -(start @ edge) / (edge @ edge)
    axes = Axis(_V, sympy.S.Zero, ONE, (nearest,)), Axis(_S, sympy.S.Zero, ONE)
    margin = min(0.99, 2 - float(blow_up(profile) or 0))
    return profile.xreplace({T: _S * sympy.sqrt(square)}) * _S, square, axes, margin


def energy(profile: Any, outline: Any) -> tuple[Integral, dict[Any, Array]]:
    """−∮∮ Φ dx·dy, by the divergence theorem: Φ(t) = −t² ∫ ψ(st) s log s ds has ΔΦ = ψ."""
    corners, edges, area = _edges(outline)
    i, j = np.nonzero(np.tril(edges @ edges.T != 0))
    radial, square, axes, margin = _along(profile, _START - _U * _FIRST, _SECOND)
    integrand = radial * square * sympy.log(_S) * (_FIRST @ _SECOND) * _COPIES / area**2
    columns = [*(corners[j] - corners[i]).T, *edges[i].T, *edges[j].T, 1 + (i != j)]
    cases = dict(zip([*_START, *_FIRST, *_SECOND, _COPIES], columns, strict=True))
    return Integral(integrand, (Axis(_U, sympy.S.Zero, ONE), *axes), margin), cases


def potentials(profile: Any, outline: Any, x: Array) -> tuple[Integral, dict[Any, Array]]:
    """The polygon is the signed sum of the triangles from a point to its edges.

    The cases run through the edges for each of the exact points `x` in turn.
    """
    corners, edges, area = _edges(outline)
    radial, _, axes, margin = _along(profile, _START, _SECOND)
    columns = [*(corners - x[:, None]).reshape(-1, 2).T, *np.tile(edges, (len(x), 1)).T]
    cases = dict(zip([*_START, *_SECOND], columns, strict=True))
    return Integral(radial * _cross(_START, _SECOND) / area, axes, margin), cases
