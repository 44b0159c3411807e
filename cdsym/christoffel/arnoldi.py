"""Orthonormal polynomials of a point cloud in float64, degree by degree on the points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.christoffel.recurrence import Recurrence, Step, candidates
from cdsym.polynomials import monomial_count

# Below this a singular value is taken for zero, until a shaken refit confirms or refutes it.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Fit:
    """A recurrence, and for each degree the figures behind its rank.

    `weakest` is the least singular value kept and `residuals` the largest dropped. `drift` is how
    far from orthonormal the template's polynomials were on these points.
    """

    recurrence: Recurrence
    weakest: Array
    residuals: Array
    drift: float

    @property
    def hilbert_function(self) -> list[int]:
        return [int(r) for r in np.cumsum([1, *(len(step.mix) for step in self.recurrence.steps)])]


def _directions(products: Array, most: int, singular: bool) -> tuple[Array, Array]:
    """Left singular vectors (rows) and values; from the Gram matrix where that is accurate."""
    if not singular and most:
        squares, vectors = np.linalg.eigh(products @ products.T)
        if squares[-most] > 1e-6 * squares[-1]:
            return vectors[:, ::-1].T, np.sqrt(squares[::-1][:most])
    vectors, values, _ = np.linalg.svd(np.linalg.qr(products.T, mode="r").T)
    return vectors.T, values


def fit(
    offsets: Array,
    weights: Array,
    center: Array,
    scales: Array,
    degree: int,
    ranks: Sequence[int] | None = None,
    template: Recurrence | None = None,
    seed: int | None = None,
) -> Fit:
    """Orthogonalise on the points center + offsets, whose coordinates are of size `scales`.

    `ranks` prescribes the Hilbert function. A `template` prescribes which combinations of the
    candidates to take, so that fits to nearby points give nearby polynomials. A `seed`
    adds magnified rounding errors.
    """
    dim, count = offsets.shape
    floats = Floats(seed)
    constant = 1 / np.sqrt(weights.sum())
    basis = np.empty((min(monomial_count(dim, degree), count), count))
    basis[0] = np.sqrt(weights) * constant
    start, end = 0, 1
    linear = offsets[:0]
    steps, checks, weakest, residuals, drift = [], [], [], [], 0.0
    for k in range(1, degree + 1):
        earlier = basis[:end]
        if k == 1:
            products = floats.array(offsets) * np.sqrt(weights)
        else:
            products = candidates(floats.array(linear), basis[start:end])
        overlaps = products @ earlier.T
        products -= overlaps @ earlier
        monomials = monomial_count(dim - 1, k)
        if template is None:
            units = np.ones(len(products)) if k > 1 else scales / constant
            most = min(monomials, count - end, len(products))
            vectors, values = _directions(products / units[:, None], most, most < monomials)
            floor = NEGLIGIBLE if k > 1 else NEGLIGIBLE / 1e3
            rank = ranks[k] - ranks[k - 1] if ranks else int((values[:most] > floor).sum())
            mix = vectors[:rank] / units / values[:rank, None]
            null_mix = vectors[rank : len(vectors) if rank < monomials else rank] / units
            weakest.append(values[:rank].min(initial=1.0))
        else:
            assert template.checks is not None
            mix, null_mix = template.steps[k - 1].mix, template.checks[k - 1].mix
        block, history = mix @ products, mix @ overlaps
        again = block @ earlier.T
        block -= again @ earlier
        gram = block @ block.T
        drift = max(drift, np.abs(gram - np.eye(len(gram))).max(initial=0))
        correction = np.linalg.inv(np.linalg.cholesky(gram))
        start, end = end, end + len(mix)
        basis[start:end] = correction @ block
        steps.append(Step(correction @ mix, correction @ (history + again)))
        if k == 1:
            linear = steps[0].mix @ floats.array(offsets) - steps[0].history * constant
        nulls = null_mix @ products
        leaks = nulls @ basis[:end].T
        nulls -= leaks @ basis[:end]
        leaks[:, :start] += null_mix @ overlaps
        checks.append(Step(null_mix, leaks))
        residuals.append(np.sqrt(np.linalg.eigvalsh(nulls @ nulls.T).max(initial=0)))
    recurrence = Recurrence(center, float(constant), steps, checks)
    return Fit(recurrence, np.array(weakest), np.array(residuals), drift)
