"""Operations on polynomials held as columns of coefficients, in any arithmetic."""

from collections.abc import Sequence

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Scalar
from cdsym.polynomials.conversion import Terms
from cdsym.polynomials.monomials import monomial_count, positions, positions_of_sums


def _lowered(exponents: Array, axis: int) -> tuple[Array, Array]:
    """The monomials that the variable divides, and their quotients, as places in the order."""
    rows = np.flatnonzero(exponents[:, axis])
    quotients = exponents[rows]
    quotients[:, axis] -= 1
    return rows, positions(quotients)


def derivative(columns: Array, exponents: Array, axis: int, arithmetic: Arithmetic) -> Array:
    """∂/∂x_axis of each column, over the same graded `exponents`."""
    rows, quotients = _lowered(exponents, axis)
    result = arithmetic.zeros(*columns.shape)
    result[quotients] = columns[rows] * exponents[rows, axis, None].astype(columns.dtype)
    return result


def times_variable(columns: Array, exponents: Array, axis: int, arithmetic: Arithmetic) -> Array:
    """x_axis times each column, which must stay within the graded `exponents`."""
    rows, quotients = _lowered(exponents, axis)
    result = arithmetic.zeros(*columns.shape)
    result[rows] = columns[quotients]
    return result


def translate(columns: Array, exponents: Array, shift: Array) -> Array:
    """The coefficients of q(x + shift) for each column q, by Horner's scheme on every axis."""
    result = columns.copy()
    for axis, amount in enumerate(shift):
        if amount == 0:
            continue
        rows, quotients = _lowered(exponents, axis)
        powers = exponents[rows, axis]
        highest = int(powers.max(initial=0))
        for start in range(highest, 0, -1):
            moved = powers >= start
            result[quotients[moved]] += result[rows[moved]] * amount
    return result


def sum_of_products(
    left: Array, left_exponents: Array, right: Array, right_exponents: Array, arithmetic: Arithmetic
) -> Array:
    """The graded coefficients of Σ_j left_j · right_j, for polynomials in columns."""
    scales = [arithmetic.common_denominator(side) for side in (left, right)]
    products = arithmetic.matmul(left * scales[0], (right * scales[1]).T)
    degree = int(left_exponents.sum(axis=1).max() + right_exponents.sum(axis=1).max())
    total = arithmetic.zeros(monomial_count(left_exponents.shape[1], degree))
    np.add.at(total, positions_of_sums(left_exponents, right_exponents), products)
    return np.asarray(total / (scales[0] * scales[1]))


def expand_products(
    factors: Sequence[Terms], exponents: Array, dim: int, arithmetic: Arithmetic
) -> tuple[Array, list[tuple[Array, Array]]]:
    """Π_i factors[i]^e_i for each row e of `exponents`; the factors have `dim` variables.

    Returns the monomials that occur and, for each product, its places among them with its
    coefficients.
    """
    # An exponent is packed into one integer, so that adding integers multiplies monomials.
    degrees = np.array([max(map(sum, factor), default=0) for factor in factors])
    radix = int((exponents @ degrees).max(initial=0)) + 1
    packed = [
        [
            (sum(power * radix**i for i, power in enumerate(exponent)), arithmetic.number(value))
            for exponent, value in factor.items()
        ]
        for factor in factors
    ]
    products: dict[tuple[int, ...], dict[int, Scalar]] = {
        (0,) * len(factors): {0: arithmetic.number(1)}
    }
    places: dict[int, int] = {}
    expansions = []
    for target in map(tuple, exponents.tolist()):
        steps, known = [], target
        while known not in products:
            axis = next(i for i, power in enumerate(known) if power)
            steps.append((known, axis))
            known = (*known[:axis], known[axis] - 1, *known[axis + 1 :])
        for exponent, axis in reversed(steps):
            products[exponent] = _multiply(products[known], packed[axis])
            known = exponent
        product = products[target]
        indices = [places.setdefault(code, len(places)) for code in product]
        expansions.append((np.array(indices, dtype=int), np.array([*product.values()], object)))
    monomials = [[code // radix**i % radix for i in range(dim)] for code in places]
    return np.array(monomials, dtype=np.int64).reshape(-1, dim), expansions


def _multiply(polynomial: dict[int, Scalar], factor: list[tuple[int, Scalar]]) -> dict[int, Scalar]:
    product: dict[int, Scalar] = {}
    for shift, weight in factor:
        for code, value in polynomial.items():
            key = code + shift
            product[key] = product[key] + value * weight if key in product else value * weight
    return product
