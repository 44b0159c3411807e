"""Sparse equations: few variables, and few terms."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from cdsym.arithmetic import Array
from cdsym.polynomials import graded_exponents, monomial_count
from cdsym.varieties.generators import Generator, multiples

_MOST_VARIABLES_TO_ENUMERATE = 10
_RANDOM_TRIALS = 600
_TRIALS_PER_ROUND = 50
_MOST_PAIRS = 200_000
_GREATEST_HEIGHT = 4_000


def monomials_in(variables: tuple[int, ...], dim: int, degree: int) -> Array:
    """The exponents up to `degree` that use only `variables`, in graded order."""
    own = graded_exponents(len(variables), degree)
    exponents = np.zeros((len(own), dim), dtype=np.int64)
    exponents[:, variables] = own
    return exponents


def variable_sets(
    screen: Array, dim: int, degree: int, known: Callable[[], list[Generator]]
) -> Iterator[list[tuple[int, ...]]]:
    """Rounds of proper subsets of the variables that may carry an equation, small ones first.

    `screen` is a symmetric matrix over the graded monomials, with one eigenvalue ≤ 0 for each
    equation. `known()` lists the generators found so far. With few variables every
    subset is tried; with many, variables are dropped at random while an equation survives.
    """
    uses = graded_exponents(dim, degree) > 0

    def block(variables: list[int] | tuple[int, ...]) -> Array:
        inside = np.flatnonzero(~np.delete(uses, variables, axis=1).any(axis=1))
        return screen[np.ix_(inside, inside)]

    if dim <= _MOST_VARIABLES_TO_ENUMERATE:
        for size in range(1, dim):
            subsets = list(itertools.combinations(range(dim), size))
            counts = (np.linalg.eigvalsh(np.array([*map(block, subsets)])) <= 0).sum(axis=1)
            found_so_far = [(g.variables, degree - g.degree) for g in known()]
            yield [
                subset
                for subset, count in zip(subsets, counts, strict=True)
                if count
                > sum(monomial_count(size, room) for own, room in found_so_far if own <= {*subset})
            ]
        return
    random = np.random.default_rng(0)
    seen = {tuple(range(dim))}
    for _ in range(_RANDOM_TRIALS // _TRIALS_PER_ROUND):
        found = set()
        for _ in range(_TRIALS_PER_ROUND):
            kept = list(range(dim))
            for variable in random.permutation(dim):
                fewer = [other for other in kept if other != variable]
                kept = kept if _is_definite(block(fewer)) else fewer
            found.add(tuple(kept))
        seen |= (found := found - seen)
        # A set of most of the variables is no simpler than all of them.
        yield sorted((s for s in found if 0 < 2 * len(s) <= dim), key=lambda s: (len(s), s))


def _is_definite(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def shortened(new: list[Generator], earlier: list[Generator]) -> list[Generator]:
    """The `new` generators, each reduced by the others and by multiples while it gets simpler."""
    if not new:
        return new

    def usable(generator: Generator) -> bool:
        return generator.is_rational and generator.height < _GREATEST_HEIGHT

    fixed = multiples([*filter(usable, earlier)], new[0].degree, lowest=0)
    result = list(new)
    pairs, improved = 0, True
    while improved:
        improved = False
        for i in (i for i, generator in enumerate(result) if usable(generator)):
            others = [*filter(usable, result[:i] + result[i + 1 :]), *fixed]
            if (pairs := pairs + len(others) * len(result[i].terms) // 4) > _MOST_PAIRS:
                return result
            options = [option for other in others for option in _reductions(result[i], other)]
            best = min([result[i], *options], key=lambda generator: generator.complexity)
            improved |= best is not result[i]
            result[i] = best
    return result


def _reductions(generator: Generator, other: Generator) -> Iterator[Generator]:
    """generator − λ·other, for each λ that cancels at least as many terms as `other` brings in."""
    shared = generator.terms.keys() & other.terms.keys()
    brought = len(other.terms) - len(shared)
    if len(shared) >= brought:
        ratios: Counter[Fraction] = Counter(generator.terms[e] / other.terms[e] for e in shared)
        for ratio, cancelled in ratios.most_common(4):
            if cancelled >= brought:
                yield generator.minus(ratio, other)


def in_reading_order(generators: list[Generator]) -> list[Generator]:
    """By degree; within one, the recognised and short first, and then by their variables."""

    def key(generator: Generator) -> tuple[object, ...]:
        shape = generator.degree, len(generator.decimals), len(generator.terms)
        return *shape, sorted(generator.variables), sorted(generator.terms)

    return sorted(generators, key=key)
