"""Separate a dense plane cloud from its outliers, and draw its outline."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.asymptotics.gram import arnoldi, hessenberg_values
from cdsym.asymptotics.pairs import complex_points
from cdsym.asymptotics.plane import planar_measure
from cdsym.clouds.inputs import float_points
from cdsym.clouds.traces import MAX_EXTRACTION_ORDER, commutator_traces, exponential_transform
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Empirical
from cdsym.progress import track
from cdsym.records import Evidence, Record

MIN_EXTRACTION_POINTS = 1_000
MAX_EXTRACTION_DEGREE = 200
MAX_EXTRACTION_ENTRIES = 2 * 10**8

_HIGHEST_DEFAULT_DEGREE = 60
_HIGHEST_DEFAULT_ORDER = 8
_MOST_PEELINGS = 100
# A point that carries this share of a polynomial's norm is an atom at the resolution of A.
_ISOLATED_LEVERAGE = 0.3
# A point that is repeated this many times more often than most is an atom too.
_HEAVY = 10
# Ratios of length to width: of a cloud that is stretched first, and of one that is a segment.
_LONG, _FLAT = 4, 1e9


def _peeled(points: Array, degree: int) -> tuple[Array, Array, complex]:
    """The rows left when isolated points are taken off, their Hessenberg matrix and their mean."""
    dense = np.arange(len(points))
    for _ in track(range(_MOST_PEELINGS), "peeling"):
        with np.errstate(all="ignore"):
            matrix, center, constant = arnoldi(Empirical(points[dense]), degree, Floats())
            # The recurrence is unstable only at isolated points, and there it errs upwards.
            values = hessenberg_values(matrix, constant, points[dense] @ [1, 1j] - center)
            ordinary = (np.abs(values) ** 2).sum(axis=0) <= _ISOLATED_LEVERAGE * len(dense)
        if ordinary.all():
            return dense, matrix, center
        dense = dense[ordinary]
        if len(dense) < len(points) / 2:
            break
    raise UndecidedError(f"no dense part stands out at degree {degree}; lower the degree")


def _stretch(points: Array) -> Array:
    """The linear map of determinant 1 that makes a long cloud round; for others the identity.

    The area of a long cloud is a small difference of entries of A, which sampling noise drowns.
    """
    _, (length, width), axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    if not _LONG * width < length < _FLAT * width:
        return np.eye(2)
    return np.asarray(axes.T * (width / length) ** np.array([0.5, -0.5]) @ axes)


def _extrapolated(matrix: Array, order: int, cutoff: int) -> Array:
    """The area moments, less the error of size 1/(J + 2) that the cutoff J leaves."""
    half = cutoff // 2
    fine, coarse = ((j + 2) * commutator_traces(matrix, order, j)[0] for j in (cutoff, half))
    return np.asarray((fine - coarse) / (cutoff - half))


def _quadrature_order(b: Array, cutoff: int) -> int:
    """How many pivots of b stand out from the error of its entries."""
    order, rest = 0, b.copy()
    while order < len(b) - 1 and rest[order, order].real > b[0, 0].real / cutoff**2:
        rest -= np.outer(rest[:, order], rest[order] / rest[order, order])
        order += 1
    return order


def _outline(b: Array, order: int) -> Array:
    """Q_kl, the polynomial part of |P(z)|² (1 − Σ b_kl z^(−k−1) conj(z)^(−l−1)), where P·b = 0."""
    p = np.append(-np.linalg.solve(b[:order, :order].T, b[order, :order]), 1)
    shifts = np.array([np.pad(p[k + 1 :], (0, k + 1)) for k in range(order)])
    return np.asarray(np.outer(p, p.conj()) - shifts.T @ b[:order, :order] @ shifts.conj())


@dataclass(frozen=True, repr=False, eq=False)
class DenseCloud(Record):
    """The `area`, `centroid` and outline of the dense part, with its holes filled.

    `outliers` lists the rows that are scattered outside it, and `embedded` the rows inside that
    are repeated enough to be atoms. The outline is that of a quadrature domain of `order`.
    """

    area: float
    centroid: tuple[float, float]
    outliers: Array
    embedded: Array
    order: int
    degree: int
    cutoff: int
    evidence: Evidence
    _stretch: Array
    _outline: Array

    def contains(self, z: Any) -> Any:
        """Whether z lies inside the outline: a complex number, several, or an (N, 2) array."""
        points, single = complex_points(z)
        scaled = np.dot([1, 1j], self._stretch @ points.offsets(np.array(self.centroid)))
        scaled /= math.sqrt(self.area / math.pi)
        with np.errstate(all="ignore"):
            powers = scaled ** np.arange(self.order + 1)[:, None]
            within = (powers * (self._outline @ powers.conj())).sum(axis=0).real <= 0
        return bool(within[0]) if single else within


def extract_cloud(points: Any, degree: int | None = None, order: int | None = None) -> DenseCloud:
    """The dense part of points in the plane, by the Hessenberg matrix of their polynomials in z.

    Points of leverage above 0.3 are taken off as outliers, layer by layer. `cloud_moments` of the
    rest, extrapolated in the cutoff, give the area, and their exponential transform the outline.
    A long cloud is first made round by a linear map. `degree` defaults to √N/3, at most 60.
    This is a heuristic: no bound on its error is known.

    >>> import cdsym as cd
    >>> cloud = np.vstack([cd.Disk().sample(5000, seed=0), [(2, 0), (0, -1.5)]])
    >>> found = extract_cloud(cloud)
    >>> found.outliers, round(found.area / np.pi, 1), found.contains([0.9j, 1.1])
    (array([5000, 5001]), 1.0, array([ True, False]))
    """
    cloud = float_points(planar_measure(points), 2)
    z, places, repeats = np.unique(cloud.floats @ [1, 1j], return_inverse=True, return_counts=True)
    if len(z) < MIN_EXTRACTION_POINTS:
        raise InputError(
            f"a dense cloud needs {MIN_EXTRACTION_POINTS:,} distinct points; got {len(z):,}. "
            "For fewer, use find_outliers"
        )
    if degree is None:
        degree = min(math.isqrt(len(z)) // 3, _HIGHEST_DEFAULT_DEGREE)
    degree = whole_number(degree, "the degree", 6, MAX_EXTRACTION_DEGREE)
    check_size(len(z) * degree, MAX_EXTRACTION_ENTRIES, "the number of points times the degree")
    cutoff = degree // 2
    highest = min(_HIGHEST_DEFAULT_ORDER, cutoff - 1)
    if order is not None:
        highest = whole_number(order, "the order", 1, min(MAX_EXTRACTION_ORDER, cutoff - 1))
    distinct = np.column_stack([z.real, z.imag])
    dense, matrix, center = _peeled(distinct, degree)
    origin, stretch = np.zeros(2), _stretch(distinct[dense])
    if (stretch != np.eye(2)).any():
        origin = np.array([center.real, center.imag])
        dense, matrix, center = _peeled((distinct - origin) @ stretch, degree)
    (squared_radius, _), (first_moment, _) = _extrapolated(matrix, 1, cutoff)
    if not squared_radius.real > 1e-3 * abs(matrix[cutoff + 1, cutoff]) ** 2:
        raise UndecidedError("the points enclose no area that shows; they may lie along an arc")
    shift, radius = first_moment / squared_radius.real, math.sqrt(squared_radius.real)
    unit = (matrix - shift * np.eye(len(matrix))) / radius
    b = exponential_transform(_extrapolated(unit, highest, cutoff))
    order = order or _quadrature_order(b, cutoff)
    in_dense, center = np.isin(places, dense), center + shift
    x, y = (origin + np.linalg.solve(stretch, [center.real, center.imag])).tolist()
    return DenseCloud(
        area=math.pi * radius**2,
        centroid=(x, y),
        outliers=np.flatnonzero(~in_dense),
        embedded=np.flatnonzero(in_dense & (repeats[places] >= _HEAVY * np.median(repeats))),
        order=order,
        degree=degree,
        cutoff=cutoff,
        evidence="estimated",
        _stretch=stretch,
        _outline=_outline(b, order),
    )
