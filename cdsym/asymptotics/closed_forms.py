"""p_0(x) … p_n(x) with no moment matrix: lines, balls, spheres, simplices, products and images."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, exact_value, to_sympy
from cdsym.asymptotics.coefficients import (
    ClassicalLine,
    check_line_degree,
    line_coefficients,
    polynomial_values,
    spare_bits,
)
from cdsym.asymptotics.sizes import MAX_RECURRENCE_DEGREE, MAX_SIMPLEX_DEGREE
from cdsym.christoffel.classical import hilbert_of_quadrics
from cdsym.limits import check_size
from cdsym.measures import (
    Ball,
    Empirical,
    Jacobi,
    Measure,
    Mixture,
    Points,
    Polygon,
    Product,
    Pushforward,
    Simplex,
    Sphere,
    Weighted,
)
from cdsym.polynomials.stepping import (
    STEPPING_BITS,
    binomial_series,
    from_ratios,
    series_product,
    solve_recurrence,
)
from cdsym.progress import track

_MOST_ADDED_ATOMS = 12


def simplified(measure: Measure) -> Measure:
    """The same measure in its most classical form: a triangle, say, as the image of a simplex."""
    if isinstance(measure, Simplex) and measure.dim == 1:
        return Jacobi(measure.exponents[1], measure.exponents[0], 0, 1)
    if not isinstance(measure, Polygon | Ball):
        return measure
    numbers = [to_sympy(exact_value(value)) for value in measure.parameters]
    if isinstance(measure, Ball):
        power, radius, center, *others = numbers
        return measure if others else Jacobi(power, power, center - radius, center + radius)
    corners = np.array(numbers).reshape(-1, 2)
    if len(corners) == 3:
        source: Measure = Simplex(2)
    elif len(corners) == 4 and (corners[0] + corners[2] == corners[1] + corners[3]).all():
        source = Product(*[Jacobi(0, 0, 0, 1)] * 2)
    else:
        return measure
    s, t = source.variables
    return source.pushforward([p + (q - p) * s + (r - p) * t for p, q, *_, r in corners.T])


def has_infinite_support(measure: Measure) -> bool:
    """Whether a measure on the line is known to have orthogonal polynomials of every degree."""
    if isinstance(measure, Mixture):
        return any(map(has_infinite_support, measure.components))
    if isinstance(measure, Weighted):
        return has_infinite_support(measure.source)
    return measure.full_dimensional


def has_closed_form(measure: Measure) -> bool:
    """Whether `diagonals` covers `measure`."""
    measure = simplified(measure)
    if isinstance(measure, Ball | Sphere | Simplex):
        return True
    if _is_affine_image(measure) or isinstance(measure, Product):
        return all(map(has_closed_form, measure.components))
    return measure.dim == 1 and has_infinite_support(measure)


def _is_affine_image(measure: Measure) -> bool:
    return isinstance(measure, Pushforward) and measure.is_invertible_affine


def planned_bits(measure: Measure, degree: int) -> int:
    """A guess at the bits that `diagonals` loses. A degree past the limits is refused."""
    measure = simplified(measure)
    if _is_affine_image(measure) or isinstance(measure, Product):
        return max(planned_bits(part, degree) for part in measure.components)
    if isinstance(measure, Simplex):
        check_size(degree, MAX_SIMPLEX_DEGREE, "the degree on a simplex")
        return 64 + 7 * degree
    if isinstance(measure, Ball | Sphere):
        check_size(degree, MAX_RECURRENCE_DEGREE, "the degree")
        return 2 * STEPPING_BITS
    measure = _without_atoms(measure) or measure
    check_line_degree(measure, degree)
    return spare_bits(measure, degree)


def diagonals(
    measure: Measure, x: Array, degree: int, arithmetic: Arithmetic, given: Points | None = None
) -> Array:
    """p_k(x) for k = 0 … degree. From degree 2 on, x must lie on the variety of the measure.

    `given` is x as the user wrote it, since balls cannot tell that x is an atom.
    """
    measure = simplified(measure)
    if isinstance(measure, Product):
        first, *others = (diagonals(*part, degree, arithmetic) for part in measure.split(x))
        for other in others:
            # Total degrees add, so the parts of each degree multiply as power series.
            steps = np.hstack([other[:1], np.diff(other)])
            first = series_product(first, steps, degree + 1, arithmetic)
        return first
    if isinstance(measure, Pushforward) and measure.is_invertible_affine:
        matrix, shift = measure.affine_parts(arithmetic)
        preimage = arithmetic.solve(matrix, (x - shift)[:, None])[:, 0]
        return diagonals(measure.source, preimage, degree, arithmetic)
    if isinstance(measure, Simplex):
        return _simplex(measure, x, degree, arithmetic)
    if isinstance(measure, Ball | Sphere):
        power, radius, *center = arithmetic.array(np.array(measure.parameters, dtype=object))
        u = (x - np.array(center)) / radius
        if isinstance(measure, Sphere):
            return _sphere(measure.dim, u.dot(u), degree, arithmetic)
        return _ball(measure.dim, power, 1 - u.dot(u), degree, arithmetic)
    if isinstance(measure, Mixture) and _without_atoms(measure):
        return _with_atoms(measure, x[0], degree, arithmetic, given)
    coefficients = line_coefficients(measure, 2 * degree, arithmetic)
    left, right = polynomial_values(coefficients, x[0], arithmetic)
    return np.cumsum(left * right)


def _sphere(dim: int, square: Any, degree: int, arithmetic: Arithmetic) -> Array:
    values = arithmetic.array([hilbert_of_quadrics(dim, 1, n) for n in range(degree + 1)])
    values[1:2] = 1 + dim * square
    return values


def _ball_step(column: Any, state: Any) -> list[Any]:
    weighted = column[0] * state[0] + column[1] * state[1] + column[2] * state[2]
    return [state[0] + column[3] * (state[0] - state[1]) - column[4] * weighted, state[0], weighted]


def _ball(dim: int, power: Any, depth: Any, degree: int, arithmetic: Arithmetic) -> Array:
    """Xu's formula at depth ρ = 1 − |x|²: p_n(x)/p_n(boundary) = m_n = E R_n(ρB).

    B has the beta(κ, κ) law and R_n = ₂F₁(−n, n + g; g/2 + 1; ·). Pearson's equation for B and
    the recurrence of R_n give a recurrence for the state (m_k, m_{k−1}, E[ρB·R_{k−1}]).
    """
    half = arithmetic.number(Fraction(1, 2))
    kappa, g = power + half, 2 * power + dim + 1
    k = arithmetic.array(range(1, max(degree, 1)))
    h, t = k + (g - 1), 2 * k + g
    divisor = h * (k + 2 * kappa)
    up = (k + g) * (t + 2) / (2 * t * (t + 1))
    down = k * (t - 2) / (2 * t * (t - 1))
    pearson = [h * (k + kappa) * depth, k * (kappa - h) * depth, k * (h - 2 * kappa)]
    columns = np.array([*(row / divisor for row in pearson), down / up, 1 / up])
    start = [1 - depth * (g + 1) / (g + 2), arithmetic.number(1), depth * half]
    means = solve_recurrence(_ball_step, columns, start, arithmetic)[0]
    boundary = from_ratios((k + g) * (t + 2) / ((k + 1) * t), arithmetic) * (g + 2)
    return np.hstack([arithmetic.ones(1), means * boundary])[: degree + 1]


def _simplex(measure: Simplex, x: Array, degree: int, arithmetic: Arithmetic) -> Array:
    """Xu's formula as Σ p_n zⁿ = Σ_j (γ)_2j A_j z^j (1 + z)^(−2j−γ).

    Here Σ A_j u^j = Π ₀F₁(e_i + 1; x_i² u) over the barycentric coordinates, and γ = Σ(e_i + 1).
    """
    shapes = arithmetic.array(np.array(measure.exponents, dtype=object)) + 1
    total, length, k = shapes.sum(), degree + 1, arithmetic.array(range(degree))
    series = arithmetic.ones(1)
    for shape, part in track(list(zip(shapes, [*x, 1 - x.sum()], strict=True)), "simplex"):
        factor = from_ratios(part * part / ((k + 1) * (k + shape)), arithmetic)
        series = series_product(series, factor, length, arithmetic)
    series = series * from_ratios((2 * k + total) * (2 * k + total + 1), arithmetic)

    # A block of m terms holds Σ_j term_j z^j (1 + z)^(2(m − 1 − j)); neighbours merge in turn.
    blocks = list(series[:, None])
    for level in track(range(degree.bit_length()), "simplex series"):
        width, merged = 1 << level, []
        for first in range(0, len(blocks) - 1, 2):
            count = min(width, length - (first + 1) * width)
            size = min(2 * (width + count) - 1, length - first * width)
            binomials = (flint.fmpz_poly([1, 1]) ** (2 * count)).coeffs()[:size]
            block = series_product(
                blocks[first], arithmetic.array([*map(int, binomials)]), size, arithmetic
            )
            block[width : width + len(blocks[first + 1])] += blocks[first + 1]
            merged.append(block)
        blocks = merged + blocks[2 * len(merged) :]
    divisor = binomial_series(-total - 2 * degree, length, arithmetic)
    return series_product(blocks[0], divisor, length, arithmetic)


def _without_atoms(measure: Measure) -> Measure | None:
    """The classical weight in a mixture of one such weight with a few atoms."""
    if not isinstance(measure, Mixture):
        return None
    others = [part for part in measure.components if type(part) is not Empirical]
    atoms = sum(len(part.cloud) for part in measure.components if type(part) is Empirical)
    fits = len(others) == 1 and isinstance(others[0], ClassicalLine) and atoms <= _MOST_ADDED_ATOMS
    return others[0] if fits else None


def _with_atoms(
    measure: Mixture, x: Any, degree: int, arithmetic: Arithmetic, given: Points | None
) -> Array:
    """Uvarov's formula: each atom changes the kernel by a matrix of rank one."""
    exact_x = None if given is None else exact_value(given.values().item())
    atoms, total, own = [], 0, 0
    for weight, part in measure.terms:
        share = arithmetic.number(weight)
        if not isinstance(part, Empirical):
            coefficients = line_coefficients(part, 2 * degree, arithmetic)
            coefficients.products[0] = share
            total += share
            continue
        support = part.on_support()
        masses = support.weights(arithmetic) * share
        total += masses.sum()
        for place, mass in zip(support.cloud.values()[:, 0].tolist(), masses, strict=True):
            # An atom at x adds its mass to Λ; elimination would cancel exponentially there.
            if exact_value(place) == exact_x:
                own += mass
            else:
                atoms.append((arithmetic.number(place), mass))
    points = [*(place for place, _ in atoms), x]
    values = [polynomial_values(coefficients, point, arithmetic) for point in points]
    pairs = [(i, j) for j in range(len(points)) for i in range(j + 1)]
    kernel = {(i, j): np.cumsum(values[i][0] * values[j][1]) for i, j in pairs}
    if isinstance(arithmetic, Floats):
        # Close atoms cancel in the elimination, which only a move of each entry shows.
        kernel = {pair: arithmetic.array(sums) for pair, sums in kernel.items()}
    for pivot, (_, mass) in enumerate(track(atoms, "atoms")):
        divisor = kernel[pivot, pivot] + 1 / mass
        for i, j in (pair for pair in pairs if pair[0] > pivot):
            kernel[i, j] = kernel[i, j] - kernel[pivot, i] * kernel[pivot, j] / divisor
    return np.asarray((total if measure.normalize else 1) / (1 / kernel[pairs[-1]] + own))
