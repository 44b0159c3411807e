"""The dense part of a plane measure, from the Hessenberg matrix A of multiplication by z.

Atoms give A a normal part, which commutators do not see. Their traces are the area moments of
what is left, with its holes filled.
"""

from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Precision, as_matrix, each, mp_context
from cdsym.arithmetic.precision import bits_for
from cdsym.asymptotics import hessenberg
from cdsym.asymptotics.plane import planar_measure
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Measure
from cdsym.measures.base import precision_for

MAX_EXTRACTION_ORDER = 12

_SPARE_FLOAT_DIGITS = 4


def commutator_traces(matrix: Array, order: int, cutoff: int) -> tuple[Array, float]:
    """Σ_{j ≤ cutoff} [A*^(l+1), A^(k+1)]_jj / ((k + 1)(l + 1)), and the size of what cancelled."""
    columns, rows = [matrix[:, : cutoff + 1]], [matrix[: cutoff + 1]]
    for _ in range(order):
        columns.append(matrix @ columns[-1])
        rows.append(rows[-1] @ matrix)
    plus, minus = (np.reshape(side, (order + 1, -1)) for side in (columns, rows))
    plus, minus = plus @ plus.conj().T, minus @ minus.conj().T
    divisors = np.outer(*[np.arange(1, order + 2)] * 2).astype(matrix.dtype)
    return (plus - minus) / divisors, max(map(abs, np.diag(plus / divisors)))


def _cutoff(degree: int, order: int, cutoff: int | None) -> int:
    if degree < 2 * order + 2:
        raise InputError(f"order {order} needs a degree of {2 * order + 2} or more; got {degree}")
    if cutoff is None:
        return degree // 2
    return whole_number(cutoff, "the cutoff", most=degree - order - 1)


def _traces_to(digits: int, measure: Measure, degree: int, order: int, cutoff: int) -> Array:
    """`commutator_traces` in mpmath, with as many more digits as cancel."""
    import mpmath

    spare, lost = 0, 6
    while lost > spare:
        spare = lost + 4
        context = mp_context(bits_for(digits + spare))
        matrix = each(context.convert, hessenberg(measure, degree, digits + spare).tolist())
        moments, cancelled = commutator_traces(matrix, order, cutoff)
        lost = int(context.log10(cancelled / _scale(moments, matrix, cutoff))) + 4
    return each(lambda value: mpmath.mp.make_mpc(context.mpc(value)._mpc_), moments)


def _scale(moments: Array, matrix: Array, cutoff: int) -> Any:
    """What errors are relative to; the subdiagonal stands in where there is no area."""
    return max(np.abs(moments).max(), abs(matrix[cutoff + 1, cutoff]) ** 2)


def cloud_moments(
    mu: Any, order: int, degree: int, cutoff: int | None = None, precision: object = None
) -> Any:
    """The matrix a_kl ≈ (1/π) ∫ z^k conj(z)^l dArea over the dense part of μ, for k, l ≤ `order`.

    A is cut at `degree`, and only the diagonal entries 0 … `cutoff` of the commutator are summed;
    by default half of them. The limit is degree → ∞ first, then cutoff → ∞, with no known error
    bound. `precision` covers this finite formula.

    >>> import cdsym as cd
    >>> cloud_moments(cd.Disk(), 0, 10, cutoff=6)
    Matrix([[7/8]])
    """
    source = planar_measure(mu)
    order = whole_number(order, "the order", most=MAX_EXTRACTION_ORDER)
    last = _cutoff(whole_number(degree, "the degree"), order, cutoff)
    chosen: Precision = precision_for(precision, source)
    if isinstance(chosen, int):
        return as_matrix(_traces_to(chosen, source, degree, order, last), chosen)
    matrix = hessenberg(source, degree, chosen)
    if chosen == "exact":
        import sympy

        moments = commutator_traces(np.array(matrix.tolist(), dtype=object), order, last)[0]
        return as_matrix(each(sympy.expand, moments), chosen)
    with np.errstate(all="ignore"):
        moments, cancelled = commutator_traces(matrix, order, last)
    if cancelled < 10**_SPARE_FLOAT_DIGITS * _scale(moments, matrix, last):
        return moments
    return _traces_to(12, source, degree, order, last).astype(complex)


def exponential_transform(moments: Any) -> Array:
    """b in 1 − exp(−Σ a_kl u^(k+1) t^(l+1)) = Σ b_kl u^(k+1) t^(l+1), in floats.

    >>> exponential_transform([[1, 0], [0, 0.5]]).real + 0
    array([[1., 0.],
           [0., 0.]])
    """
    try:
        given = np.array(moments.tolist() if hasattr(moments, "tolist") else moments, complex)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not np.isfinite(given).all():
        raise InputError(f"the moments must form a square matrix of numbers; got {moments!r:.60}")
    size = len(given) + 1
    a, series = np.pad(given, (1, 0)), np.zeros((size, size), dtype=complex)
    series[0, 0] = 1
    # E = exp(−a) satisfies u ∂E/∂u = −E · u ∂a/∂u.
    for k in range(1, size):
        series[k] = -sum(j * np.convolve(a[j], series[k - j])[:size] for j in range(1, k + 1)) / k
    return -series[1:, 1:]
