"""Mahalanobis distances in float64, with memory that does not grow with the cloud."""

import operator
from dataclasses import dataclass, replace

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.arithmetic.floats import column_squares
from cdsym.christoffel.direct_basis import inverse_factor
from cdsym.christoffel.passes import chunk_rows, scores, summarize
from cdsym.measures import Empirical, Points

_CENTER_ROWS = 200
_ALLOWED_ERROR = 1e-9
_REGULAR_SHARE = 1e-4


@dataclass(frozen=True)
class _Frame:
    """The coordinates matrix · (1, x − center), in some `columns` of x."""

    center: Array
    columns: Array
    matrix: Array | None = None

    def __call__(self, points: Points, rows: slice) -> Array:
        offsets = points.offsets(self.center, rows)
        lifted = np.empty((1 + len(self.columns), offsets.shape[1]))
        lifted[0], lifted[1:] = (
            1,
            offsets if len(self.columns) == len(offsets) else offsets[self.columns],
        )
        return lifted if self.matrix is None else self.matrix @ lifted

    def _sums(self, points: Points, rows: slice, *_: object) -> Array:
        values = self(points, rows)
        return np.asarray(values @ values.T)

    def gram(self, atoms: Empirical) -> Array:
        sums = summarize(atoms, self._sums, operator.add, chunk_rows(atoms.dim + 16))
        return np.asarray(sums / len(atoms.cloud))

    def distances(self, points: Points, rows: slice) -> Array:
        return np.sqrt(column_squares(self(points, rows)[1:]))


def _is_plainly_regular(cloud: Points, center: Array, sizes: Array, matrix: Array) -> bool:
    """Whether the cloud is far thicker in every direction than its coordinates are uncertain."""
    largest = np.abs(center) + sizes[1:] * np.sqrt(len(cloud))
    uncertainty = Floats().array(cloud.relative_uncertainty) * largest
    return bool(np.linalg.norm(np.abs(matrix[:, 1:]) @ uncertainty) < _REGULAR_SHARE)


def float_distances(atoms: Empirical, at: Points, columns: Array | None = None) -> Array:
    """The distances in independent `columns`; NaN where rounding may cost the eighth digit.

    Without `columns` all are taken, and all distances are NaN unless they are plainly independent.
    """
    cloud, decided = atoms.cloud, columns is not None
    columns = np.arange(cloud.dim) if columns is None else columns
    some = cloud.float_rows(np.linspace(0, len(cloud) - 1, _CENTER_ROWS, dtype=int))
    frame = _Frame((some / _CENTER_ROWS).sum(axis=0), columns)
    gram = frame.gram(atoms)
    if (matrix := inverse_factor(gram)) is None:
        return np.full(len(at), np.nan)
    sizes = np.sqrt(np.diag(gram))
    rough = EPSILON * np.linalg.norm(matrix * sizes) ** 2 > _ALLOWED_ERROR / 10
    if not decided and (rough or not _is_plainly_regular(cloud, frame.center, sizes, matrix)):
        return np.full(len(at), np.nan)
    # The Gram matrix squares the condition number; a pass in the new coordinates undoes that.
    if rough:
        if (correction := inverse_factor(replace(frame, matrix=matrix).gram(atoms))) is None:
            return np.full(len(at), np.nan)
        matrix = correction @ matrix
    if not (cloud.fits_floats and at.fits_floats):
        sizes[1:] += np.abs(frame.center[columns])
    error = 2 * EPSILON * np.linalg.norm(np.abs(matrix) @ sizes)
    distances = scores(at, replace(frame, matrix=matrix).distances, chunk_rows(at.dim + 16))
    # error·(1 + distance) must be at most the allowed share of the distance.
    least = error / (_ALLOWED_ERROR - error) if error < _ALLOWED_ERROR else np.inf
    distances[~((distances >= least) & (distances < 1e140))] = np.nan
    return distances
