"""Christoffel functions of a few columns at a time, under weights that change.

`CDKernel` decides each rank at the rounding of the data, in high precision if need be. A detector
fits hundreds of small kernels, most of them singular, so it decides at one stated tolerance and
reuses one orthonormal basis for all weights.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from cdsym.arithmetic import Arithmetic, Array
from cdsym.arithmetic.floats import column_squares
from cdsym.christoffel.tensor_basis import tensor_values
from cdsym.limits import check_size
from cdsym.polynomials import graded_exponents, monomial_count, monomial_values

# A monomial that the others match to this relative norm on the rows is a relation, such as x² = x.
RANK_TOLERANCE = 1e-6
# A point is off the variety if it misses a relation this many times more than any fitted row,
# but within these bounds, at the monomial's scale.
_MISS_MARGIN = 100
_MISS_BOUNDS = 1e-7, 1e-3
MAX_VIEW_MONOMIALS = 1_001

_WIDEST = 5
_LEAST_VIEWS = 24
_HIGHEST_DEGREE = 6
_MOST_MONOMIALS = 36
_WIDEST_LOCAL = 30
_LEAST_LOCAL_VIEWS = 4
_ROWS_PER_LOCAL_COLUMN = 10
_LOCAL_SHARE = 0.5
_MOST_CELLS = 8
_ROWS_PER_CELL = 30


@dataclass(frozen=True)
class View:
    """The polynomials of `degree` in some `columns`, and their `share` in the score.

    A `local` view sees each point relative to the center of its cell.
    """

    columns: Array
    degree: int
    share: float
    local: bool = False

    def monomials(self, coordinates: Array, arithmetic: Arithmetic | None = None) -> Array:
        """The graded monomials (rows) at points, from one row of `coordinates` per column."""
        own = coordinates[self.columns]
        if arithmetic is None:
            return tensor_values(own, self.degree, chebyshev=False)
        exponents = graded_exponents(len(own), self.degree)
        return monomial_values(arithmetic.array(own), exponents, arithmetic)


def _groups(dim: int, width: int, least: int, random: np.random.Generator) -> list[Array]:
    """All sets of `width` columns if they are few, else random ones that use each equally."""
    if math.comb(dim, width) <= least:
        return [*map(np.array, itertools.combinations(range(dim), width))]
    groups: list[Array] = []
    while len(groups) < least:
        groups += [*np.sort(np.resize(random.permutation(dim), (-(-dim // width), width)))]
    return groups


def choose_views(count: int, degree: int | None, seed: int, dim: int) -> list[View]:
    """The views for `count` rows of `dim` columns; nothing else about the data enters."""
    if not dim:
        return []
    random = np.random.default_rng(seed)
    widths = range(1, min(dim, _WIDEST) + 1)
    width = max((k for k in widths if 3 * monomial_count(k, 2) <= count), default=1)
    if degree is None:
        # The sampling error of p_n is about √(max p_n / N), and max p_n is of order s(n)².
        most = min(_MOST_MONOMIALS, math.sqrt(count))
        degrees = range(2, _HIGHEST_DEGREE + 1)
        degree = max((n for n in degrees if monomial_count(width, n) <= most), default=2)
        degree = degree if count >= 9 else 1
    check_size(monomial_count(width, degree), MAX_VIEW_MONOMIALS, "the number of monomials")
    narrow = _groups(dim, width, _LEAST_VIEWS, random)
    # Wider views of degree 1 also see the linear relations that no narrow view holds.
    span = max(width, min(dim, count // _ROWS_PER_LOCAL_COLUMN, _WIDEST_LOCAL))
    wide = _groups(dim, span, _LEAST_LOCAL_VIEWS, random) if cell_count(count) else []
    rest = 1 - _LOCAL_SHARE if wide else 1
    return [
        *(View(columns, degree, rest / len(narrow)) for columns in narrow),
        *(View(columns, 1, _LOCAL_SHARE / len(wide), local=True) for columns in wide),
    ]


def cell_count(count: int) -> int:
    """How many cells `count` rows can fill."""
    return min(max(count // _ROWS_PER_CELL, 2), _MOST_CELLS) if count >= _ROWS_PER_CELL else 0


@dataclass(frozen=True)
class FittedView:
    """`basis` and `relations` hold coefficients (rows); the basis uses the `kept` monomials.

    The relations are scaled so that a point may miss them by 1.
    """

    view: View
    kept: Array
    basis: Array
    relations: Array

    def on_variety(self, monomials: Array) -> Array:
        """Which points satisfy the relations."""
        misses = np.abs(self.relations @ monomials).max(axis=0, initial=0)
        return np.asarray(misses <= 1)

    def christoffel(self, coordinates: Array) -> Array:
        """Λ_n at points; zero off the variety."""
        monomials = self.view.monomials(coordinates)
        values = reciprocal_squares(self.basis @ monomials)
        return values * self.on_variety(monomials) if len(self.relations) else values

    def changed(self, change: Array) -> "FittedView":
        """The same view with the basis `change` · basis."""
        return replace(self, basis=change @ self.basis)


def reciprocal_squares(values: Array) -> Array:
    """Λ_n from the values of an orthonormal basis (rows)."""
    return np.asarray(1 / column_squares(values))


def fit_view(view: View, coordinates: Array) -> tuple[FittedView, Array]:
    """A nearly orthonormal basis for equal weights, and its values at the points."""
    from scipy.linalg import lapack

    monomials = view.monomials(coordinates)
    gram = monomials @ monomials.T / monomials.shape[1]
    # Coordinates are of size 1, so a monomial that is far smaller is not magnified.
    norms = np.sqrt(np.diag(gram)).clip(min=1e-2)
    scaled = gram / np.outer(norms, norms)
    scaled[0] *= 2  # The constant must be the first pivot.
    scaled[:, 0] *= 2
    factor, order, rank, _ = lapack.dpstrf(scaled, tol=RANK_TOLERANCE**2, lower=1)
    factor[0, 0] = 1
    kept, dropped = order[:rank] - 1, order[rank:] - 1
    inverse = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=1)[0]
    basis, relations = np.zeros((rank, len(gram))), np.eye(len(gram))[dropped]
    basis[:, kept] = inverse
    relations[:, kept] = -factor[rank:, :rank] @ inverse
    relations /= norms
    misses = np.abs(relations @ monomials).max(axis=1, keepdims=True)
    fitted = FittedView(
        view, kept, basis / norms, relations / (_MISS_MARGIN * misses).clip(*_MISS_BOUNDS)
    )
    return fitted, fitted.basis @ monomials


def orthonormalizer(values: Array, roots: Array) -> Array:
    """The matrix that makes the rows of `values` orthonormal for the weights `roots`²."""
    weighted = values * roots
    return np.linalg.inv(np.linalg.cholesky(weighted @ weighted.T))
