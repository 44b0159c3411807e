"""The rank of a moment matrix at the tolerance of its data, in high precision.

The same elimination runs on the moment matrix and on those of shaken copies of the measure. A
pivot is the squared norm of a polynomial; it counts as zero if shaking changes it by as much as
its own size. Each copy gets its own best polynomial, so an isolated point, at which a polynomial
is steep but can be made to vanish anyway, does not pass for noise.
"""

from dataclasses import dataclass

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits, each, with_enough_bits
from cdsym.arithmetic.balls import log2_size, magnitude
from cdsym.christoffel.orthogonalization import NOT_POSITIVE
from cdsym.errors import NotPositiveError, UndecidedError
from cdsym.measures import Measure, Moments
from cdsym.measures.matrices import MomentTable
from cdsym.progress import track

_COPIES = 3
_JITTER = 2**10
# Exact moments that are known only numerically are resolved to this many bits.
TRANSCENDENTAL_BITS = 100
# Pivots of uncertain moments sink steadily into the noise; only a jump this large marks a rank.
GAP_BITS = 14


@dataclass(frozen=True)
class ShakenRank:
    """Places of the standard monomials, and relations[copy, monomial, relation]."""

    standard: Array
    relations: Array
    # log₂ of each standard monomial's pivot over its noise.
    significance: Array
    bits: int


def shaken_tables(table: MomentTable, noise: Array | None) -> list[MomentTable]:
    """The moments of a few shaken copies of the measure; the same copies every time."""
    random = np.random.default_rng(0)
    return [MomentTable(table.measure.shaken(random, noise), table.degree) for _ in range(_COPIES)]


def margin_bits(measure: Measure, noise: Array | None) -> int:
    """How far above rounding a pivot must lie for the next to be resolved down to its noise."""
    data_bits = measure.inexact_bits or TRANSCENDENTAL_BITS
    if noise is not None and noise.any():
        finest = min(size for size in noise if size)
        data_bits = max(30, finest.denominator.bit_length() - finest.numerator.bit_length())
    return 2 * data_bits + 40


def shaken_rank(
    table: MomentTable, noise: Array | None, shake: bool = True, counts: Array | None = None
) -> ShakenRank:
    """Decide the rank degree by degree; with `counts`, choose so many monomials of each degree."""
    measure = table.measure
    tables = [table, *(shaken_tables(table, noise) if shake else [])]
    margin = margin_bits(measure, noise)

    def attempt(balls: Balls) -> ShakenRank:
        grams = np.array([each_table.matrix(balls) for each_table in tables])
        positive = measure.certainly_positive
        copies = _jittered(grams, balls)
        return eliminate(copies, table.exponents, margin, counts, balls, not positive, positive)

    result = with_enough_bits(attempt, margin + 64 + 12 * table.degree)
    from_moments = any(isinstance(part, Moments) for part in measure.parts())
    if shake and from_moments and result.relations.size and (result.significance < GAP_BITS).any():
        first = int(
            table.exponents[result.standard[np.argmax(result.significance < GAP_BITS)]].sum()
        )
        raise UndecidedError(
            f"the moments are too imprecise to decide the rank beyond degree {first}: the pivots "
            "fade into their noise with no gap; give more digits, or lower the degree"
        )
    return result


def _sizes_and_rounding(gram: Array, balls: Balls) -> tuple[Array, flint.arb]:
    """The norm of each monomial, and the error of the entries relative to those."""
    sizes = balls.midpoint(balls.normalizers(balls.midpoint(abs(np.diag(gram)))))
    inverses = each(lambda size: 1 / size if size != 0 else size, sizes)
    radii = each(flint.arb.rad, gram) * np.outer(inverses, inverses)
    rounding = flint.arb(2) ** (20 - balls.bits) + 16 * magnitude(radii)
    if not rounding < 1e-6:
        raise NeedsMoreBits
    return sizes, rounding


def _jittered(grams: Array, balls: Balls) -> Array:
    """`grams` with the copies moved beyond the rounding errors, so that they show those too."""
    sizes, rounding = _sizes_and_rounding(grams[0], balls)
    copies = grams[1:] if len(grams) > 1 else np.array([grams[0]] * 2)
    moves = np.random.default_rng(0).normal(size=copies.shape)
    moves = (moves + moves.transpose(0, 2, 1)) * np.outer(sizes * rounding * _JITTER, sizes)
    return np.concatenate([grams[:1], copies + moves])


def eliminate(
    grams: Array,
    exponents: Array,
    margin: int,
    counts: Array | None,
    balls: Balls,
    may_be_indefinite: bool = False,
    drop_variables: bool = False,
) -> ShakenRank:
    """Graded elimination on a Gram matrix and its shaken copies.

    Every pivot that is kept must lie `margin` bits above the rounding errors. With
    `drop_variables`, a variable that the others determine linearly enters no later pivot: shaken
    apart from them, it would add noise that the support does not have.
    """
    sizes, rounding = _sizes_and_rounding(grams[0], balls)
    schur = balls.midpoint(grams)
    columns = np.array([balls.eye(len(exponents))] * len(grams))
    standard: list[int] = []
    relations, significance = [], []
    start, dropped = 0, np.empty(0, dtype=int)
    for degree, width in enumerate(track(np.bincount(exponents.sum(axis=1)), "rank")):
        reach = balls.matmul(sizes[None, :], abs(columns[0]))[0]
        wanted = None if counts is None else counts[degree]
        block = schur[:, :width, :width].copy()
        eligible = np.flatnonzero(~exponents[start : start + width, dropped].any(axis=1))
        chosen, levels, noise = _pivots(
            block, eligible, reach[:width], rounding, margin, wanted, balls
        )
        if degree == 1 and drop_variables:
            dropped = np.setdiff1d(np.arange(width), chosen)
        rest = np.setdiff1d(np.arange(schur.shape[1]), chosen)
        schur, columns = _eliminated(schur, columns, chosen, rest, balls)
        nulls = width - len(chosen)
        if nulls and may_be_indefinite:
            _require_null_rows(schur, noise[rest[:nulls]], reach[rest] ** 2 * rounding, balls)
        standard += [start + place for place in chosen]
        significance += levels
        relations.append(columns[:, :, :nulls])
        schur, columns, start = schur[:, nulls:, nulls:], columns[:, :, nulls:], start + width
    order = np.argsort(standard)
    return ShakenRank(
        np.array(standard, dtype=int)[order],
        np.concatenate(relations, axis=2),
        np.array(significance)[order],
        balls.bits,
    )


def _spread(pivots: Array, balls: Balls) -> Array:
    """The mean change of the pivots (columns) over the shaken copies (rows after the first)."""
    return balls.midpoint(abs(pivots - pivots[0]).sum(axis=0) / max(len(pivots) - 1, 1))


def _pivots(
    block: Array,
    left: Array,
    reach: Array,
    rounding: flint.arb,
    margin: int,
    wanted: int | None,
    balls: Balls,
) -> tuple[list[int], list[float], Array]:
    """Pivoted Cholesky on the columns `left` of one degree, the most significant pivot first.

    Returns the pivots taken, their significance, and the last noise level of every column.
    """
    reach = reach.copy()
    noise = balls.zeros(block.shape[1])
    chosen: list[int] = []
    levels: list[float] = []
    while len(left) and len(chosen) != wanted:
        pivots = balls.midpoint(block[:, left, left])
        floors = balls.midpoint(reach[left] ** 2 * rounding)
        noise[left] = _spread(pivots, balls) + floors
        positive = np.asarray(pivots[0] > 0)
        ratios = np.full(len(left), -np.inf)
        ratios[positive] = log2_size(pivots[0, positive] / noise[left[positive]])
        best = int(np.argmax(ratios))
        if ratios[best] <= 0 and wanted is None:
            break
        # With this much room above rounding, the next pivots are resolved down to their noise.
        if not pivots[0, best] > floors[best] * flint.arb(2) ** margin:
            raise NeedsMoreBits
        pivot, left = left[best], np.delete(left, best)
        row = balls.midpoint(block[:, pivot, left])
        factors = balls.midpoint(row / pivots[:, best, None])
        block[np.ix_(np.arange(len(block)), left, left)] -= factors[:, :, None] * row[:, None, :]
        reach[left] += abs(factors[0]) * reach[pivot]
        chosen.append(int(pivot))
        levels.append(float(ratios[best]))
    return chosen, levels, noise


def _eliminated(
    schur: Array, columns: Array, chosen: list[int], rest: Array, balls: Balls
) -> tuple[Array, Array]:
    """Each copy's Schur complement, and its polynomials made orthogonal to the `chosen` ones."""
    if not chosen:
        return schur, columns
    taken = np.array(chosen)
    matrices, polynomials = [], []
    for matrix, basis in zip(schur, columns, strict=True):
        across = matrix[np.ix_(taken, rest)]
        factors = balls.midpoint(balls.solve(matrix[np.ix_(taken, taken)], across))
        matrices.append(matrix[np.ix_(rest, rest)] - balls.matmul(across.T, factors))
        polynomials.append(basis[:, rest] - balls.matmul(basis[:, chosen], factors))
    return balls.midpoint(np.array(matrices)), balls.midpoint(np.array(polynomials))


def _require_null_rows(schur: Array, null_noise: Array, floors: Array, balls: Balls) -> None:
    """In a semidefinite matrix, a row whose diagonal entry vanishes must vanish as a whole."""
    pivots = np.diagonal(schur, axis1=1, axis2=2)
    ceilings = each(flint.arb.nonnegative_part, pivots[0]) + _spread(pivots, balls) + floors
    ceilings[: len(null_noise)] += null_noise
    if (schur[0, : len(null_noise)] ** 2 > 100 * np.outer(null_noise, ceilings)).any():
        raise NotPositiveError(NOT_POSITIVE)
