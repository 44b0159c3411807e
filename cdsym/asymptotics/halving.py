"""A long recurrence from moments in balls: Chebyshev's algorithm by halves, certified afterwards.

The series R_k = Σ_j z^j ∫ π_k x^(k+j) dμ obey z²·(R_{k+1}, R_k) = M_k·(R_k, R_{k−1}), with
M_k = [[1 − b_k z, −c_k], [z², 0]] and R_{−1} = 1. So m steps need only 2m terms, and the product of
their matrices brings the other terms up to date in a few products of polynomials.
"""

from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits
from cdsym.arithmetic.balls import magnitude
from cdsym.christoffel.orthogonalization import NOT_POSITIVE
from cdsym.errors import NotPositiveError
from cdsym.progress import track


def recurrence_by_halves(moments: Array, balls: Balls) -> tuple[Array, Array]:
    """b_k and c_k for k < n, from 2n moments. A `NotPositiveError` from here is no proof."""
    count, found = len(moments) // 2, []
    ticks = iter(track(range(count), "recurrence from moments"))

    def advance(current: Any, previous: Any, steps: int) -> list[list[Any]]:
        if steps == 1:
            next(ticks)
            product = (current[0].mid() / previous[0].mid()).mid()
            if not product > 0:
                raise NotPositiveError(NOT_POSITIVE)
            shift = ((current[1] - product * previous[1]).mid() / current[0].mid()).mid()
            found.append((shift, product))
            rows = [[1, -shift], [-product]], [[0, 0, 1], []]
            return [[*map(flint.arb_poly, row)] for row in rows]
        half = steps // 2
        current, previous = current.truncate(2 * steps), previous.truncate(2 * steps)
        first = advance(current, previous, half)
        later = ((p * current + q * previous).coeffs()[2 * half : 2 * steps] for p, q in first)
        current, previous = (flint.arb_poly([term.mid() for term in terms]) for terms in later)
        second = advance(current, previous, steps - half)
        return [[p * u + q * v for u, v in zip(*first, strict=True)] for p, q in second]

    series = flint.arb_poly(moments.tolist())
    denominator, numerator = advance(series, flint.arb_poly([1]), count)[0]
    residual = (denominator * series + numerator).coeffs()[: 2 * count]
    shifts, products = np.array(found).T
    shift_error, relative_error = _errors(shifts, products, residual, balls)
    symmetric = all(moment.is_zero() for moment in moments[1::2])
    shifts = balls.zeros(count) if symmetric else balls.widened(shifts, shift_error)
    return shifts, balls.widened(products, products * relative_error)


def _errors(shifts: Array, products: Array, residual: list[Any], balls: Balls) -> tuple[Any, Any]:
    """Bounds on the error of each b_k, and on the relative error of each c_k.

    The moments of μ differ from those of the computed recurrence by the terms of the series
    residual/Π(1 − x_i z), so by at most δρ^j if all nodes x_i lie within ρ/2. Under μ, the computed
    orthonormal P_k then have a Gram matrix within η = δ·Σ|P_k|(ρ)² of the identity, where |P| has
    the absolute coefficients of P. That moves the norm² of each monic polynomial by a share η at
    most, and the trace b_0 + … + b_k by 3ρη(k + 1).
    """
    count, roots = len(shifts), balls.normalizers(products)
    rho = (2 * (magnitude(shifts) + 2 * magnitude(roots[1:]))).upper()
    delta = flint.arb_poly([term.abs_upper() for term in residual])(1 / rho) * 2**count
    previous, current, total = flint.arb(0), 1 / roots[0], 1 / products[0]
    for shift, root, following in zip(shifts, roots, roots[1:], strict=False):
        previous, current = current, ((rho + abs(shift)) * current + root * previous) / following
        total += current * current
    eta = (delta * total).upper()
    if not 2 * eta < 1:
        raise NeedsMoreBits
    return 6 * count * rho * eta, 4 * eta
