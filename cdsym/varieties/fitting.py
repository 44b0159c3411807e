"""From inexact Gram matrices to generators: supports, a fit with error bars, recognition."""

import itertools
import math
from abc import ABC, abstractmethod
from fractions import Fraction

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits, each, with_enough_bits
from cdsym.arithmetic.balls import magnitude, midpoint_fraction
from cdsym.arithmetic.interface import from_flint, to_flint
from cdsym.christoffel.shaken_rank import eliminate
from cdsym.varieties.generators import Exponent, Generator
from cdsym.varieties.independence import NewForms
from cdsym.varieties.recognition import Guess, algebraic_guess, decimal_exponent, rational_guess
from cdsym.varieties.sparsity import monomials_in, shortened, variable_sets

# A coefficient is recognised if a coincidence is less likely than ALONE. Several may vouch for
# each other: each must then be plausible, and all together as unlikely as ALONE.
ALONE = Fraction(1, 10**6)
_PLAUSIBLE = Fraction(1, 1000)
_PLAUSIBLE_SHORT_FRACTION = Fraction(1, 100)
_PLAUSIBLE_SMALL_INTEGER = Fraction(1, 20)
_MOST_DECIMALS_TO_PAIR = 6


class Model(ABC):
    """What is known of the polynomials up to one degree.

    `counts[k]` is the number of standard monomials of degree k, `scales` the spread of each
    variable, and `screen` as `variable_sets` takes it. With `wide_gap`, nothing comes near to being
    an equation without being one.
    """

    degree: int
    counts: Array
    scales: Array
    screen: Array
    margin: int
    wide_gap: bool

    @abstractmethod
    def grams(self, variables: tuple[int, ...], balls: Balls) -> Array:
        """The Gram matrix of the monomials in `variables`, followed by copies with more noise."""

    @abstractmethod
    def estimate(
        self, grams: Array, variables: tuple[int, ...], free: Array, fixed: Array, balls: Balls
    ) -> tuple[Array, Array]:
        """The equations that share the columns of `fixed` off the rows `free`, and their bars."""


def solved(gram: Array, right: Array, balls: Balls) -> Array:
    """gram⁻¹·right on midpoints. `eliminate` has chosen the precision, so no radius is needed."""
    units = balls.midpoint(1 / balls.normalizers(abs(np.diag(gram))))[:, None]
    matrix, scaled = (to_flint(flint.arb_mat, m) for m in (gram * (units * units.T), right * units))
    try:
        return np.asarray(from_flint(matrix.solve(scaled, algorithm="approx")) * units)
    except ZeroDivisionError:
        raise NeedsMoreBits from None


def completed(gram: Array, free: Array, fixed: Array, balls: Balls) -> Array:
    """The columns of `fixed`, with the rows `free` chosen to make the form `gram` stationary."""
    columns = fixed.copy()
    columns[free] = balls.number(0)
    if len(free):
        pull = balls.matmul(gram[free], columns)
        columns[free] = -solved(gram[np.ix_(free, free)], pull, balls)
    return balls.midpoint(columns)


def new_generators(
    model: Model, earlier: list[Generator], count: int, known: list[Generator]
) -> list[Generator]:
    """`count` sparse generators of the model's degree; `known` equations are taken first."""
    dim, degree = len(model.scales), model.degree
    rank = math.comb(degree + dim - 1, degree) - int(model.counts[degree]) - count
    forms = NewForms(earlier, degree, rank, model.scales)
    pool = list(known)
    chosen = forms.select(pool, count)
    rounds = variable_sets(model.screen, dim, degree, lambda: earlier + pool)
    while len(chosen) < count and (subsets := next(rounds, None)) is not None:
        for generator, vouched in (pair for s in subsets for pair in _equations_in(model, s)):
            # Near an equation, a polynomial in too few variables may fit about as well.
            if (vouched or model.wide_gap) and all(generator.terms != old.terms for old in pool):
                pool.append(generator)
        pool.sort(key=lambda generator: (generator not in known, generator.complexity))
        chosen = forms.select(pool, count)
    if len(chosen) < count:
        rest = [generator for generator, _ in _equations_in(model, tuple(range(dim)))]
        chosen = forms.select([*chosen, *sorted(rest, key=lambda g: g.complexity)], count, True)
    return shortened(chosen, earlier)


def _equations_in(model: Model, variables: tuple[int, ...]) -> list[tuple[Generator, bool]]:
    """A basis of the equations of the model's degree, each with whether it was recognised."""
    exponents = monomials_in(variables, len(model.scales), model.degree)
    counts = model.counts if len(variables) == len(model.scales) else None

    def attempt(balls: Balls) -> list[tuple[Generator, bool]]:
        grams = model.grams(variables, balls)
        standard = eliminate(grams, exponents, model.margin, counts, balls).standard
        top = np.flatnonzero(exponents.sum(axis=1) == model.degree)
        leads = np.setdiff1d(top, standard)
        if not len(leads):
            return []
        fixed = balls.eye(len(exponents))[:, leads]
        columns, bars = model.estimate(grams, variables, standard, fixed, balls)
        fit = _Fit(model, grams, variables, exponents, balls)
        return [fit.generator(c, b, standard) for c, b in zip(columns.T, bars.T, strict=True)]

    return with_enough_bits(attempt, 2 * model.margin + 12 * model.degree)


class _Fit:
    """Turns one fitted column into a generator."""

    def __init__(
        self, model: Model, grams: Array, variables: tuple[int, ...], exponents: Array, balls: Balls
    ) -> None:
        self.model, self.grams, self.variables, self.balls = model, grams, variables, balls
        self.exponents = [*map(tuple, exponents.tolist())]
        squares = np.diag(grams[0]) + np.diag(grams[-1]) + balls.number(2) ** -(8 * balls.bits)
        self.sizes = balls.midpoint(balls.normalizers(abs(squares) / (2 * grams[0][0, 0])))

    def _refit(self, column: Array, free: Array) -> tuple[Array, Array]:
        columns, bars = self.model.estimate(
            self.grams, self.variables, free, column[:, None], self.balls
        )
        return columns[:, 0], bars[:, 0]

    def _guesses(
        self, column: Array, bars: Array, free: Array, denominator: int
    ) -> dict[int, Guess]:
        largest = magnitude(column * self.sizes)
        guesses = {}
        for row in free.tolist():
            value, error, natural = (
                midpoint_fraction(x) * denominator
                for x in (column[row], bars[row], largest / self.sizes[row])
            )
            guess = rational_guess(value, error, natural)
            if guess.chance > ALONE:
                guess = algebraic_guess(value, error, _PLAUSIBLE) or guess
            guesses[row] = guess._replace(value=guess.value / denominator)
        return guesses

    def _recognise(self, column: Array, bars: Array, free: Array) -> dict[int, Guess]:
        """Fix the most convincing coefficients, refit the others, and repeat."""
        if self.model.degree == 1 and (abs(column[free]) <= bars[free]).all():
            # A variable that is all noise sets no scale by which to judge the other terms.
            return dict.fromkeys(free.tolist(), Guess(Fraction(0), Fraction(1), True))
        accepted: dict[int, Guess] = {}
        denominator = 1
        while len(free):
            guesses = self._guesses(column, bars, free, denominator)
            plausible = {row: guess for row, guess in guesses.items() if _is_plausible(guess)}
            if not plausible and (row := _least_significant(column, bars, free)) is not None:
                plausible = {row: Guess(Fraction(0), min(guesses[row].chance, Fraction(1)), True)}
            if not plausible:
                break
            best = max(min(guess.chance for guess in plausible.values()) * 30, ALONE)
            batch = {row: guess for row, guess in plausible.items() if guess.chance <= best}
            accepted |= batch
            rationals = [g.value for g in batch.values() if isinstance(g.value, Fraction)]
            denominator = math.lcm(denominator, *(value.denominator for value in rationals))
            column, free = self._with(column, batch), np.setdiff1d(free, [*batch])
            if len(free):
                column, bars = self._refit(column, free)
        return _convincing(accepted, len(accepted) + len(free))

    def _with(self, column: Array, guesses: dict[int, Guess]) -> Array:
        changed = column.copy()
        changed[[*guesses]] = self.balls.array([guess.value for guess in guesses.values()])
        return changed

    def _scaled_at(self, row: int, column: Array, free: Array) -> tuple[Array, Array, Array]:
        """The same equation with 1 at another term: its column, bars and free rows."""
        free = np.setdiff1d(np.union1d(free, np.flatnonzero(np.logical_not(column == 0))), row)
        unit = self.balls.zeros(len(column))
        unit[row] = self.balls.number(1)
        return *self._refit(unit, free), free

    def generator(self, fitted: Array, bars: Array, free: Array) -> tuple[Generator, bool]:
        """The generator, and whether its recognised coefficients are beyond chance."""
        (lead,) = np.setdiff1d(np.flatnonzero(np.logical_not(fitted == 0)), free)
        clear = [row for row in free.tolist() if abs(fitted[row]) > 1e3 * bars[row]]
        # People put the 1 at the term that is written first.
        first = min(r for r in [lead, *clear] if sum(self.exponents[r]) == self.model.degree)
        if first != lead:
            fitted, bars, free = self._scaled_at(first, fitted, free)
        best = self._written(fitted, bars, free)
        if (exponent := _shared_factor(best[0])) is not None:
            other = self._written(*self._scaled_at(self.exponents.index(exponent), fitted, free))
            best = min(best, other, key=lambda pair: len(pair[0].decimals))
        return best

    def _written(self, fitted: Array, bars: Array, free: Array) -> tuple[Generator, bool]:
        """One fit, with its simple coefficients recognised and the others rounded."""
        accepted = self._recognise(fitted, bars, free)
        rest = np.setdiff1d(free, [*accepted])
        column, narrow = self._with(fitted, accepted), bars
        if accepted and len(rest):
            column, narrow = self._refit(column, rest)
        values = each(midpoint_fraction, column)
        values[[*accepted]] = [guess.value for guess in accepted.values()]
        # Coefficients err together, so each keeps the digits that the polynomial's values need.
        scatter = self.balls.matmul(
            column[None, :], self.balls.matmul(self.grams[-1], column[:, None])
        )
        scatter = abs(self.balls.midpoint(scatter)[0, 0] / self.grams[0][0, 0]).sqrt()
        for row in rest.tolist():
            step = min(
                midpoint_fraction(x) for x in (narrow[row] / 20, scatter / self.sizes[row] / 10)
            )
            unit = Fraction(10) ** decimal_exponent(step or midpoint_fraction(narrow[row]))
            values[row] = round(values[row] / unit) * unit
        # The bars are those of the free fit, so they hold even if a recognition was a coincidence.
        spans = each(midpoint_fraction, bars + abs(self.balls.array(values) - fitted))
        terms = {self.exponents[row]: value for row, value in enumerate(values) if value != 0}
        errors = {self.exponents[row]: spans[row] for row in free.tolist()}
        spans = each(midpoint_fraction, narrow + abs(self.balls.array(values) - column))
        decimals = {self.exponents[row]: spans[row] for row in rest.tolist() if values[row] != 0}
        vouched = _is_beyond_chance(accepted, len(free))
        return Generator(terms, errors, decimals).normalized(), vouched


def _is_plausible(guess: Guess) -> bool:
    """The simpler a number, the fewer spare digits it needs, where the others vouch for it."""
    if guess.is_small_integer:
        return guess.chance < _PLAUSIBLE_SMALL_INTEGER
    value = guess.value
    short = isinstance(value, Fraction) and abs(value.numerator) <= 20 and value.denominator <= 4
    return guess.chance < (_PLAUSIBLE_SHORT_FRACTION if short else _PLAUSIBLE)


def _shared_factor(generator: Generator) -> Exponent | None:
    """A term by which to divide, since x² + 0.318x − 0.318y is better written 3.14x² + x − y."""
    if len(generator.decimals) > _MOST_DECIMALS_TO_PAIR:
        return None
    for (first, bar), (second, other_bar) in itertools.combinations(generator.decimals.items(), 2):
        top, bottom = generator.terms[first], generator.terms[second]
        ratio, error = abs(top / bottom), bar / abs(top) + other_bar / abs(bottom)
        if error < _PLAUSIBLE and rational_guess(ratio, error * ratio, ratio).chance < _PLAUSIBLE:
            return first
    return None


def _least_significant(column: Array, bars: Array, free: Array) -> int | None:
    """A term that the data gives no reason to keep. Without it the others are known better."""
    ratios = (abs(column[free]) / bars[free]).astype(float)
    return int(free[np.argmin(ratios)]) if ratios.min() < 0.4 else None


def _convincing(guesses: dict[int, Guess], total: int) -> dict[int, Guess]:
    """The guesses that are unlikely to be coincidences, out of `total` coefficients."""
    if len(guesses) < total:
        # Beside arbitrary numbers, a fraction or a root needs digits to spare of its own.
        guesses = {r: g for r, g in guesses.items() if g.is_small_integer or g.chance < ALONE}
    if _is_beyond_chance(guesses, total):
        return guesses
    return {
        row: guess
        for row, guess in guesses.items()
        if guess.chance < (_PLAUSIBLE if guess.value == 0 else ALONE)
    }


def _is_beyond_chance(guesses: dict[int, Guess], total: int) -> bool:
    together = sum(math.log(max(float(guess.chance), 1e-300)) for guess in guesses.values())
    return together + math.log(math.comb(total, len(guesses))) < math.log(ALONE)
