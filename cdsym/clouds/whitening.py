"""Mahalanobis distances in float64, with memory that does not grow with the cloud."""

import operator
from dataclasses import dataclass, replace

import numpy as np

from cdsym.arithmetic import EPSILON, Array
from cdsym.arithmetic.floats import column_squares
from cdsym.christoffel.direct_basis import inverse_factor
from cdsym.christoffel.passes import chunk_rows, scores, summarize
from cdsym.measures import Empirical, Points

_CENTER_ROWS = 200
_ALLOWED_ERROR = 1e-9


@dataclass(frozen=True)
class _Frame:
    """The coordinates matrix · (1, x − center), in some `columns` of x."""

    center: Array
    columns: Array
    matrix: Array | None = None

    def __call__(self, points: Points, rows: slice) -> Array:
        offsets = points.offsets(self.center, rows)[self.columns]
        lifted = np.vstack([np.ones(offsets.shape[1]), offsets])
        return lifted if self.matrix is None else self.matrix @ lifted

    def _sums(self, points: Points, rows: slice, *_: object) -> Array:
        values = self(points, rows)
        return np.asarray(values @ values.T)

    def gram(self, atoms: Empirical) -> Array:
        sums = summarize(atoms, self._sums, operator.add, chunk_rows(atoms.dim + 16))
        return np.asarray(sums / len(atoms.cloud))

    def distances(self, points: Points, rows: slice) -> Array:
        return np.sqrt(column_squares(self(points, rows)[1:]))


def float_distances(atoms: Empirical, at: Points, columns: Array) -> Array:
    """The distances in independent `columns`; NaN where rounding may cost the eighth digit."""
    cloud, unknown = atoms.cloud, np.full(len(at), np.nan)
    some = cloud.float_rows(np.linspace(0, len(cloud) - 1, _CENTER_ROWS, dtype=int))
    frame = _Frame((some / _CENTER_ROWS).sum(axis=0), columns)
    gram = frame.gram(atoms)
    if (matrix := inverse_factor(gram)) is None:
        return unknown
    sizes = np.sqrt(np.diag(gram))
    # The Gram matrix squares the condition number; a pass in the new coordinates undoes that.
    if EPSILON * np.linalg.norm(matrix * sizes) ** 2 > _ALLOWED_ERROR / 10:
        if (correction := inverse_factor(replace(frame, matrix=matrix).gram(atoms))) is None:
            return unknown
        matrix = correction @ matrix
    if not (cloud.fits_floats and at.fits_floats):
        sizes[1:] += np.abs(frame.center[columns])
    error = 2 * EPSILON * np.linalg.norm(np.abs(matrix) @ sizes)
    distances = scores(at, replace(frame, matrix=matrix).distances, chunk_rows(at.dim + 16))
    accurate = (error * (1 + distances) <= _ALLOWED_ERROR * distances) & (distances < 1e140)
    return np.where(accurate, distances, np.nan)
