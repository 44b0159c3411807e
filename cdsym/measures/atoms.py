"""Measures made of finitely many atoms."""

import copy
import mmap
import operator
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Number, each, is_algebraic, sign
from cdsym.errors import InputError
from cdsym.measures.base import Measure
from cdsym.measures.points import Points, as_points, slices
from cdsym.polynomials import monomial_count, monomial_values
from cdsym.progress import track

# For each of two factors: its distinct exponents, and which of them each monomial takes.
Factors: TypeAlias = tuple[tuple[Array, Array], tuple[Array, Array]]

_CHUNK_ENTRIES = 1 << 19
_LOADED_ENTRIES = 1 << 18


def _distinct_rows(table: Array) -> tuple[Array, Array]:
    """The distinct rows, and the place of each row among them. Long rows sort fastest as bytes."""
    compact = table.astype(np.min_scalar_type(table.max()), order="C")
    keys = compact.view((np.void, compact.itemsize * compact.shape[1]))
    _, first, inverse = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return table[first], inverse


def _factored(exponents: Array) -> Factors:
    """Each monomial as a product of two: split by variables or by degree, whichever needs fewer."""
    by_variable = exponents * (np.arange(exponents.shape[1]) < exponents.shape[1] / 2)
    before = np.cumsum(exponents, axis=1) - exponents
    by_degree = np.clip(exponents.sum(axis=1, keepdims=True) // 2 - before, 0, exponents)
    in_blocks = exponents // (stride := int(np.sqrt(exponents.max() + 1))) * stride
    splits = [
        (_distinct_rows(part), _distinct_rows(exponents - part))
        for part in (by_variable, by_degree, in_blocks)
    ]
    # Forming an entry of a factor costs far more than one multiply-add inside the product.
    return min(splits, key=lambda s: (len(s[0][0]) + 30) * (len(s[1][0]) + 30))


def atom_moments(
    coordinates: Array, weights: Array | None, exponents: Array, arithmetic: Arithmetic
) -> Array:
    """Σ_i w_i x_i^e for each row e of `exponents`, by one matrix product."""
    return _sums_of_products(coordinates, weights, _factored(exponents), arithmetic)


def _sums_of_products(
    coordinates: Array, weights: Array | None, factors: Factors, arithmetic: Arithmetic
) -> Array:
    (left, rows), (right, columns) = factors
    step = max(64, _CHUNK_ENTRIES // (len(left) + len(right)))
    total = arithmetic.zeros(len(rows))
    for start in track(range(0, coordinates.shape[1], step), "moments"):
        chunk = arithmetic.array(coordinates[:, start : start + step])
        factor = monomial_values(chunk, left, arithmetic)
        if weights is not None:
            factor *= arithmetic.array(weights[start : start + step])
        product = arithmetic.matmul(factor, monomial_values(chunk, right, arithmetic).T)
        total += product[rows, columns]
    return total


class Empirical(Measure):
    """Σ w_i δ(x_i), scaled to mass 1 unless `normalize=False`. The weights default to 1.

    `points` is a list, an array, a data frame or the path of a table.

    >>> Empirical([0, 1, 2, 5]).moment(2)
    15/2
    """

    def __init__(self, points: Any, weights: Any = None, normalize: bool = True) -> None:
        self.cloud = _own(as_points(points)[0])
        self.masses = None if weights is None else self._checked_weights(weights)
        self.normalize = normalize
        super().__init__(self.cloud.dim, names=self.cloud.names)

    def _checked_weights(self, weights: Any) -> Points:
        masses = _own(as_points(weights, 1, "weights")[0])
        if len(masses) != len(self.cloud):
            raise InputError(f"there are {len(self.cloud)} points but {len(masses)} weights")
        if self.certainly_positive and not _plainly_positive(masses):
            signs = _signs(masses)
            if (signs < 0).any():
                raise InputError(
                    f"weight {int(np.argmax(signs < 0))} is negative; "
                    "use cd.Signed for a signed measure"
                )
            if not signs.any():
                raise InputError("all weights are zero, so there is no mass")
        return masses

    @property
    def points(self) -> Array:
        """The atoms as an (N, dim) array: numeric, or of objects where they were not floats."""
        return self.cloud.array

    def weights(self, arithmetic: Arithmetic) -> Array:
        """The mass of each atom."""
        given = self.masses
        raw = (
            arithmetic.ones(len(self.cloud)) if given is None else given.coordinates(arithmetic)[0]
        )
        return np.asarray(raw / raw.sum()) if self.normalize else raw

    def on_support(self) -> Self:
        """The same measure without its atoms of weight zero."""
        if self.masses is None or _plainly_positive(self.masses):
            return self
        if (kept := _signs(self.masses) != 0).all():
            return self
        other = copy.copy(self)
        other.cloud, other.masses = self.cloud.take(kept), self.masses.take(kept)
        return other

    def _tables(self) -> list[Points]:
        return [self.cloud] if self.masses is None else [self.cloud, self.masses]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        with_mass = np.vstack([0 * exponents[:1], exponents])
        work = partial(_power_sums, with_mass, arithmetic)
        if isinstance(arithmetic, Floats):
            sums = self.cloud.summarize(work, operator.add, self.masses)
        else:
            sums = work(self.cloud, self.masses)
        if not self.normalize:
            return np.asarray(sums[1:])
        return np.asarray(sums[1:] / (len(self.cloud) if self.masses is None else sums[0]))

    def float_moments(self, exponents: Array) -> Array | None:
        if self.is_symbolic or not self.certainly_positive:
            return None
        # Σ w|x^e| is at most the geometric mean of the two even moments around e. A whole table
        # up to an even degree needs no such bound, since it holds its own largest even moment.
        odd, degree = exponents % 2, int(exponents.sum(axis=1).max())
        whole = degree % 2 == 0 and len(exponents) == monomial_count(self.dim, degree)
        wanted = exponents if whole else np.vstack([exponents, exponents - odd, exponents + odd])
        with np.errstate(all="ignore"):
            sums = self.moments(wanted, Floats()).reshape(-1, len(exponents))
            size = np.sqrt(sums[1] * sums[2]).max() if len(sums) > 1 else 0
        accurate = np.isfinite(sums).all() and np.abs(sums[0]).max() > max(1e-280, 1e-4 * size)
        return sums[0] if accurate else None

    def draw(self, count: int, random: np.random.Generator) -> Array:
        weights = self.weights(Floats())
        return self.cloud.float_rows(random.choice(len(weights), count, p=weights / weights.sum()))

    def constants(self, degree: int) -> list[Number]:
        return [value for table in self._tables() for value in table.constants]

    @property
    def inexact_bits(self) -> int:
        return min((int(b) for table in self._tables() for b in table.bits if b), default=0)

    @property
    def is_symbolic(self) -> bool:
        return any(table.is_symbolic for table in self._tables())

    @property
    def is_algebraic(self) -> bool:
        return all(map(is_algebraic, self.constants(0)))

    @property
    def in_floats(self) -> bool:
        return any(table.in_floats for table in self._tables())

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        other = copy.copy(self)
        other.cloud = self.cloud.shaken(random, noise)
        return other

    def _arguments(self) -> list[str]:
        return [f"{len(self.cloud):,} points in R^{self.dim}"]


class SignedAtoms(Empirical):
    """Atoms with weights of either sign."""

    certainly_positive = False

    def __init__(self, points: Any, weights: Any) -> None:
        super().__init__(points, weights, normalize=False)


def _power_sums(
    exponents: Array, arithmetic: Arithmetic, points: Points, masses: Points | None, _: int = 0
) -> Array:
    """Σ_i w_i x_i^e, loading a bounded number of points at a time."""
    load = points.float_rows if isinstance(arithmetic, Floats) else points.values
    total, factors = arithmetic.zeros(len(exponents)), _factored(exponents)
    for rows in track(list(slices(len(points), _LOADED_ENTRIES // points.dim)), "moments"):
        weights = None if masses is None else masses.coordinates(arithmetic, rows)[0]
        total += _sums_of_products(load(rows).T, weights, factors, arithmetic)
    return total


def _plainly_positive(masses: Points) -> bool:
    return masses.array.dtype != object and bool(masses.bounds[0, 0] > 0)


def _signs(masses: Points) -> Array:
    """The sign of each weight; a symbol counts as positive."""
    if masses.table is None and masses.array.dtype != object:
        return np.asarray(np.sign(masses.values()[:, 0]))
    return each(lambda w: 1 if (s := sign(w)) is None else s, masses.values()[:, 0]).astype(int)


def _own(points: Points) -> Points:
    """`points`, safe from later changes to the caller's array.

    Read-only memory, memory-mapped files and Dask arrays are not copied.
    """
    owner: Any = points.array
    if points.table is not None or not isinstance(owner, np.ndarray) or not owner.flags.writeable:
        return points
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        return points
    array = points.array.copy()
    array.flags.writeable = False
    return Points(array, points.bits, points.in_floats, points.names)
