"""Certified vᵀG⁻¹v for every leading block of a positive definite G, with no inverse.

Cholesky's method on midpoints factors a matrix near G, and the radii that it drops bound the
difference. So the factors of G + δI and G − δI, for δ twice that bound, lie on either side of G,
and their forms bracket the true one.
"""

import numpy as np
from flint import arb

from cdsym.arithmetic import Array, Balls, NeedsMoreBits, Scalar, each
from cdsym.christoffel.orthogonalization import diagonal_blocks
from cdsym.progress import track

_PANEL = 6


def leading_forms(gram: Array, vector: Array, balls: Balls) -> Array:
    """Balls around v[:k]ᵀ·G[:k, :k]⁻¹·v[:k], for k = 1, 2, …"""
    forms = balls.zeros(len(gram))
    for block in diagonal_blocks(gram):
        part = np.hstack(
            [balls.zeros(1), _bracket(gram[np.ix_(block, block)], vector[block], balls)]
        )
        forms += part[np.searchsorted(block, np.arange(len(gram)), side="right")]
    return forms


def _bracket(gram: Array, vector: Array, balls: Balls) -> Array:
    order, scales = len(gram), each(lambda entry: entry.rsqrt().mid(), np.diag(gram))
    bordered = np.vstack([gram * scales[:, None], vector]) * scales
    radii = each(arb.rad, bordered[:-1]).sum(axis=1)
    shift = (8 * (radii.max() + order**2 * arb(2) ** (3 - balls.bits))).mid()
    if not shift < 1e-3:
        raise NeedsMoreBits
    low, low_slack = _shifted_forms(bordered, shift, balls)
    high, high_slack = _shifted_forms(bordered, -shift, balls)
    return np.array([*map(arb.union, low - low_slack, high + high_slack)])


def _shifted_forms(bordered: Array, shift: Scalar, balls: Balls) -> tuple[Array, Array]:
    """Running sums of w², where L·Lᵀ ≈ G + shift·I and L·w ≈ v; and what the error of w may add.

    `bordered` holds G, with a diagonal near 1, and then the row v.
    """
    order = bordered.shape[1]
    factor, (errors, residuals) = bordered.copy(), balls.zeros(2, order)
    factor[range(order), range(order)] += shift
    for start in track(range(0, order, _PANEL), "factorisation"):
        # After each panel, the last 2^k panels update the next 2^k: products stay large.
        width = _PANEL * (start // _PANEL & -(start // _PANEL))
        if width:
            done = factor[start:, start - width : start]
            factor[start:, start : start + width] -= balls.matmul(
                done, done[: min(width, order - start)].T
            )
        for j in range(start, min(start + _PANEL, order)):
            column = factor[j:, j] - factor[j:, start:j].dot(factor[j, start:j])
            if not column[0] > 0:
                raise NeedsMoreBits
            pivot = column[0].sqrt().mid()
            factor[j:, j] = each(arb.mid, np.hstack([pivot, column[1:] / pivot]))
            misses = each(arb.abs_upper, column - factor[j:, j] * pivot)
            errors[j] += misses[1:-1].sum()
            errors[j:] += misses[:-1]
            residuals[j] = misses[-1]
    # The largest row sum bounds the norm of the symmetric error.
    if not (errors < abs(shift) / 2).all():
        raise NeedsMoreBits
    return np.cumsum(factor[-1] * factor[-1]), np.cumsum(residuals * residuals) * (2 / abs(shift))
