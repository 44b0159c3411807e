"""Which equations are new: independent of the multiples of earlier ones.

A polynomial of degree k is a combination of multiples of degree ≤ k, plus something of lower
degree, exactly when its leading form is a combination of theirs. So leading forms decide.
"""

from collections.abc import Sequence

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, Balls
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.rationals import modular_pivots
from cdsym.polynomials import monomial_count, positions
from cdsym.varieties.generators import Generator, field_of, multiples


def _leading_terms(
    generators: Sequence[Generator], degree: int
) -> tuple[Array, Array, list[object]]:
    """The generator, the exponent and the coefficient of every term of `degree`."""
    entries = [
        (i, e, c) for i, g in enumerate(generators) for e, c in g.terms.items() if sum(e) == degree
    ]
    rows, exponents, values = zip(*entries, strict=True)
    return np.array(rows), np.array(exponents), list(values)


def _places(exponents: Array, degree: int) -> tuple[Array, int]:
    dim = exponents.shape[1]
    below = monomial_count(dim, degree - 1)
    return positions(exponents) - below, monomial_count(dim, degree) - below


def _leading_part(generator: Generator) -> Generator:
    degree = generator.degree
    terms = {e: c for e, c in generator.terms.items() if sum(e) == degree}
    errors = {e: bar for e, bar in generator.errors.items() if sum(e) == degree}
    return Generator(terms, errors, generator.decimals)


def _exact_pivots(generators: list[Generator], degree: int) -> list[int]:
    """The generators whose leading forms are independent of those before them."""
    field = field_of(generators)
    columns, exponents, values = _leading_terms(generators, degree)
    rows, height = _places(exponents, degree)
    forms = field.zeros(height, len(generators))
    forms[rows, columns] = field.array(values)
    # Modulo a prime a rank can only fall, and it does so with a chance of about 2⁻⁶¹.
    return modular_pivots(forms) if field is RATIONALS else field.echelon(forms)[0]


def exactly_new(candidates: list[Generator], earlier: list[Generator]) -> list[Generator]:
    """The first of the exact `candidates`, all of one degree, that are new."""
    if not candidates:
        return []
    degree = candidates[0].degree
    known = multiples([*map(_leading_part, earlier)], degree)
    pivots = _exact_pivots([*known, *candidates], degree)
    return [candidates[place - len(known)] for place in pivots if place >= len(known)]


def _unit_forms(generators: list[Generator], degree: int, scales: Array) -> tuple[Array, Array]:
    """Leading forms in the variables x/scales, as unit rows, and the error of each."""
    rows, exponents, values = _leading_terms(generators, degree)
    columns, width = _places(exponents, degree)
    forms, errors = np.zeros((len(generators), width)), np.zeros(len(generators))
    with Balls(64) as balls:
        units = balls.array(scales)
        sized = balls.array(values) * (units ** exponents.astype(object)).prod(axis=1)
        starts = np.searchsorted(rows, np.arange(len(generators) + 1))
        for i, generator in enumerate(generators):
            own = slice(starts[i], starts[i + 1])
            largest = magnitude(sized[own])
            forms[i, columns[own]] = (sized[own] / largest).astype(float)
            bars = {e: bar for e, bar in generator.errors.items() if sum(e) == degree}
            if generator.decimals and bars:
                sizes = (units ** np.array([*bars], dtype=object)).prod(axis=1)
                errors[i] = float(magnitude(balls.array([*bars.values()]) * sizes) / largest)
    return forms / np.linalg.norm(forms, axis=1, keepdims=True), errors


def _span_of_multiples(
    earlier: list[Generator], degree: int, scales: Array
) -> tuple[Array, int, float]:
    """Right singular vectors of the multiples' leading forms, their rank, and their error."""
    known = multiples([*map(_leading_part, earlier)], degree)
    if not known:
        return np.zeros((0, monomial_count(len(scales) - 1, degree))), 0, 0.0
    forms, errors = _unit_forms(known, degree, scales)
    _, values, vectors = np.linalg.svd(forms, full_matrices=False)
    return vectors, int((values > max(3 * errors.max(), 1e-12)).sum()), float(errors.max())


def multiples_rank(earlier: list[Generator], degree: int, scales: Array) -> int:
    """How many independent leading forms of `degree` the multiples of `earlier` have."""
    dim, linear = len(scales), sum(generator.degree == 1 for generator in earlier)
    if len(earlier) <= linear + 1:
        # Linear equations only remove variables, and one more is then a hypersurface.
        def forms(variables: int, total: int) -> int:
            return monomial_count(variables - 1, total) if variables else int(total == 0)

        curved = sum(forms(dim - linear, degree - g.degree) for g in earlier if g.degree > 1)
        return forms(dim, degree) - forms(dim - linear, degree) + curved
    if any(g.decimals for g in earlier):
        return _span_of_multiples(earlier, degree, scales)[1]
    known = multiples([*map(_leading_part, earlier)], degree)
    return len(_exact_pivots(known, degree))


class NewForms:
    """Collects inexact generators of one degree that are independent beyond their errors."""

    def __init__(self, earlier: list[Generator], degree: int, rank: int, scales: Array) -> None:
        vectors, _, self._error = _span_of_multiples(earlier, degree, scales)
        self._multiples = vectors[:rank]
        self._degree, self._scales = degree, scales

    def select(
        self, candidates: list[Generator], count: int, fill: bool = False
    ) -> list[Generator]:
        """The first `count` that are clearly new; with `fill`, then the most independent."""
        if not candidates:
            return []
        forms, errors = _unit_forms(candidates, self._degree, self._scales)
        forms -= forms @ self._multiples.T @ self._multiples
        chosen: list[int] = []
        error = max(self._error, 1e-9)
        while len(chosen) < count:
            lengths = np.linalg.norm(forms, axis=1)
            clear = lengths > np.maximum(10 * np.maximum(errors, error), 1e-3 * lengths.max())
            if not clear.any() and not (fill and lengths.max() > 1e-13):
                break
            chosen.append(int(np.argmax(clear if clear.any() else lengths)))
            error = max(error, errors[chosen[-1]])
            direction = forms[chosen[-1]] / lengths[chosen[-1]]
            forms -= np.outer(forms @ direction, direction)
        return [candidates[place] for place in chosen]
