"""Orthonormal polynomials of a point cloud in float64, degree by degree on the points."""

from dataclasses import dataclass

import numpy as np

from cdsym.arithmetic import EPSILON, Array
from cdsym.christoffel.recurrence import Recurrence, Step, candidates
from cdsym.polynomials import monomial_count

# Below this a singular value is taken for zero, until a shaken refit confirms or refutes it.
_NEGLIGIBLE = 1e-11
# The coordinates themselves are accurate, so at degree one only their uncertainty counts.
_NEGLIGIBLE_WIDTH = 8 * EPSILON


@dataclass(frozen=True)
class Fit:
    """A recurrence, and for each degree the figures behind its rank.

    `weakest` is the least singular value kept and `residuals` the largest dropped. `drift` is how
    far from orthonormal the template's polynomials were on these points, summed over the degrees.
    """

    recurrence: Recurrence
    weakest: Array
    residuals: Array
    drift: float

    @property
    def hilbert_function(self) -> list[int]:
        return self.recurrence.ends

    @property
    def rank(self) -> int:
        return self.hilbert_function[-1]

    @property
    def is_full_rank(self) -> bool:
        return self.rank == monomial_count(len(self.recurrence.center), len(self.weakest))


def left_singular(wide: Array) -> tuple[Array, Array]:
    """All left singular vectors (rows) of a matrix, and its singular values."""
    _, values, vectors = np.linalg.svd(np.asarray(np.linalg.qr(wide.T, mode="r")))
    return vectors, values


def _directions(products: Array, most: int, singular: bool) -> tuple[Array, Array]:
    """Left singular vectors (rows) and values; from the Gram matrix where that is accurate."""
    if not singular and most:
        squares, vectors = np.linalg.eigh(products @ products.T)
        if squares[-most] > 1e-6 * squares[-1]:
            return vectors[:, ::-1].T, np.sqrt(squares[::-1][:most])
    return left_singular(products)


def _choose(products: Array, monomials: int, room: int, floor: float) -> tuple[Array, Array, float]:
    """Orthonormal combinations of `products`, vanishing ones, and the weakest value kept."""
    most = min(monomials, room, len(products))
    vectors, values = _directions(products, most, most < monomials)
    rank = int((values[:most] > floor).sum())
    nulls = vectors[rank : len(vectors) if rank < monomials else rank]
    return vectors[:rank] / values[:rank, None], nulls, values[:rank].min(initial=1.0)


def fit(coordinates: Array, weights: Array, degree: int, template: Recurrence | None = None) -> Fit:
    """Orthogonalise on points (columns) whose `coordinates` are of size one at most.

    The weights are scaled to mass 1.
    A `template` prescribes which combinations of the candidates to take, so that fits to nearby
    points give nearby polynomials.
    """
    dim, count = coordinates.shape
    basis = np.empty((min(monomial_count(dim, degree), count), count))
    basis[0] = np.sqrt(weights / weights.sum())
    start, end = 0, 1
    linear = coordinates
    steps, checks, weakest, residuals, drift = [], [], [], [], 0.0
    for k in range(1, degree + 1):
        earlier = basis[:end]
        products = candidates(linear, basis[start:end])
        overlaps = products @ earlier.T
        products -= overlaps @ earlier
        if template is None:
            floor = _NEGLIGIBLE if k > 1 else _NEGLIGIBLE_WIDTH
            # Linear relations are checked at degree one, so only the remaining variables count.
            monomials = monomial_count(len(linear) - 1, k) if len(linear) else 0
            mix, null_mix, least = _choose(products, monomials, count - end, floor)
            weakest.append(least)
        else:
            assert template.checks is not None
            mix, null_mix = template.steps[k - 1].mix, template.checks[k - 1].mix
        block, history = mix @ products, mix @ overlaps
        again = block @ earlier.T
        block -= again @ earlier
        gram = block @ block.T
        drift += np.abs(np.linalg.eigvalsh(gram) - 1).max(initial=0)
        correction = np.linalg.inv(np.linalg.cholesky(gram))
        start, end = end, end + len(mix)
        basis[start:end] = correction @ block
        steps.append(Step(correction @ mix, correction @ (history + again)))
        if k == 1:
            linear = steps[0].mix @ coordinates - steps[0].history
        nulls = null_mix @ products
        leaks = nulls @ basis[:end].T
        nulls -= leaks @ basis[:end]
        leaks[:, :start] += null_mix @ overlaps
        checks.append(Step(null_mix, leaks))
        residuals.append(np.sqrt(np.linalg.eigvalsh(nulls @ nulls.T).max(initial=0)))
    return Fit(
        Recurrence(np.zeros(dim), 1.0, steps, checks), np.array(weakest), np.array(residuals), drift
    )
