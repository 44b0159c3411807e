"""The outlier score: a mean of Christoffel functions, refitted until outliers carry no weight."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Precision, deliver
from cdsym.arithmetic.floats import column_squares
from cdsym.clouds.cells import cell_centers, residuals
from cdsym.clouds.columns import Scaling
from cdsym.clouds.views import (
    FittedView,
    View,
    fit_view,
    orthonormalizer,
    reciprocal_squares,
)

# A suspect row keeps a little weight, so that the variety stays that of all rows.
SUSPECT_WEIGHT = 1e-3
_TRIMMINGS = 6
_READMISSIONS = 10
_READMITTED_RATIO = 20
_STRAY_RATIO = 3

# Which rows are suspect, given their scores and which were so before.
Rule: TypeAlias = Callable[[Array, Array], Array]


def _trim(scores: Array, *_: Array) -> Array:
    """A row is suspect in the top quarter, if it has twice the median score."""
    median, quartile = np.quantile(scores, [0.5, 0.75], method="lower")
    # Rows that tie, as in discrete data, must not be told apart by rounding.
    return np.asarray(scores > max(quartile, 2 * median) * (1 + 1e-6))


def _readmit(scores: Array, suspects: Array) -> Array:
    """A suspect next to the ordinary rows joins them."""
    return np.asarray(suspects & (scores > _READMITTED_RATIO * np.median(scores)))


def _stray(coordinates: Array, cells: int, _: Array, suspects: Array) -> Array:
    """A row far from every cell is suspect too: a clump between groups has no high score yet."""
    centers = cell_centers(coordinates.compress(~suspects, axis=1), cells)
    squares = column_squares(residuals(coordinates, centers))
    return np.asarray(suspects | (squares > _STRAY_RATIO * np.quantile(squares, 0.75) + 1e-6))


def _weights(suspects: Array) -> Array:
    weights = np.where(suspects, SUSPECT_WEIGHT, 1.0)
    return np.asarray(weights / weights.sum())


def _combined(views: list[FittedView], christoffels: Iterable[Array], atom: float) -> Array:
    """The power mean of order 1/4 of p_n/rank, each point being added with the mass `atom`."""
    terms = (
        fitted.view.share / np.sqrt(np.sqrt(len(fitted.kept) * (values + atom)))
        for fitted, values in zip(views, christoffels, strict=True)
    )
    return np.square(np.square(sum(terms)))


def _refitted(
    views: list[View], coordinates: Array, suspects: Array, rules: Iterable[tuple[Rule, int]] = ()
) -> tuple[list[FittedView], Array]:
    """The fitted views and the suspects, when each rule has settled or has run so many times."""
    if not views:
        return [], suspects
    fitted, bases = map(list, zip(*(fit_view(v, coordinates) for v in views), strict=True))

    def changes_for(weights: Array) -> list[Array]:
        roots = np.sqrt(weights)
        return [orthonormalizer(values, roots) for values in bases]

    changes = changes_for(weights := _weights(suspects))
    for rule, times in rules:
        for _ in range(times):
            christoffels = map(reciprocal_squares, map(np.matmul, changes, bases))
            again = rule(_combined(fitted, christoffels, SUSPECT_WEIGHT * weights.max()), suspects)
            if np.array_equal(again, suspects):
                break
            suspects, weights = again, _weights(again)
            changes = changes_for(weights)
    return [*map(FittedView.changed, fitted, changes)], suspects


@dataclass(frozen=True)
class Ensemble:
    """`views` fitted to the rows `sample` with `weights`; the local ones around `centers`."""

    scaling: Scaling
    sample: Array
    weights: Array
    centers: Array
    views: list[FittedView]

    @classmethod
    def fit(
        cls, sample: Array, scaling: Scaling, choose: Callable[[int], list[View]], cells: int
    ) -> "Ensemble":
        """Fit the views that `choose` gives for a number of columns.

        The first suspects come from the distance to the median, which a tight cluster cannot mask.
        The cells come last, so that a group of suspect rows gets none of its own.
        """
        coordinates = scaling.coordinates(sample)
        views = choose(len(coordinates))
        rules: list[tuple[Rule, int]] = [(_trim, _TRIMMINGS)]
        # Trimming also eats the tips of a shape, beyond which a p_n of high degree soars.
        if any(view.degree > 2 for view in views):
            rules.append((_readmit, _READMISSIONS))
        if cells and views:
            rules.append((partial(_stray, coordinates, cells), 1))
        whole, first = [view for view in views if not view.local], column_squares(coordinates)
        fitted, suspects = _refitted(whole, coordinates, _trim(first), rules)
        centers = np.empty((0, len(coordinates)))
        if local := [view for view in views if view.local]:
            centers = cell_centers(coordinates.compress(~suspects, axis=1), cells)
            fitted += _refitted(local, residuals(coordinates, centers), suspects)[0]
        return cls(scaling, sample, _weights(suspects), centers, fitted)

    def _seen(self, rows: Array) -> dict[bool, Array]:
        """The coordinates of some rows, for the views that are local and for the others."""
        coordinates = self.scaling.coordinates(rows)
        around = residuals(coordinates, self.centers) if len(self.centers) else coordinates
        return {False: coordinates, True: around}

    @property
    def atom(self) -> float:
        """The mass with which a point is added when it is scored: that of a suspect row."""
        return float(SUSPECT_WEIGHT * self.weights.max())

    def scores(self, rows: Array) -> Array:
        """The score of each row, in float64."""
        seen = self._seen(rows)
        christoffels = (fitted.christoffel(seen[fitted.view.local]) for fitted in self.views)
        scores = _combined(self.views, christoffels, self.atom) if self.views else 1.0
        return np.where(self.scaling.breaks_a_constant(rows), 1 / self.atom, scores)

    def precise_scores(self, rows: Array, precision: Precision) -> Array:
        """The scores for the same coordinates, weights and relations, from moment matrices."""
        import sympy

        broken = self.scaling.breaks_a_constant(rows)
        if not self.views:
            totals: Any = np.ones(len(rows), dtype=object)
        elif precision == "exact":
            # Left to itself, SymPy would try to factor each number under a root.
            roots = np.frompyfunc(lambda v: sympy.Pow(v, sympy.S.One / 4, evaluate=False), 1, 1)
            ratios = deliver("exact", lambda field: self._ratios(rows, field))
            shares = [sympy.Rational(Fraction(f.view.share)) for f in self.views]
            with sympy.evaluate(False):
                totals = [sympy.Add(*map(sympy.Mul, shares, roots(r))) ** 4 for r in ratios.T]
        else:

            def power_means(balls: Arithmetic) -> Array:
                roots = balls.normalizers(balls.normalizers(self._ratios(rows, balls)))
                shares = balls.array([[fitted.view.share for fitted in self.views]])
                return np.asarray(balls.matmul(shares, roots)[0] ** 4)

            totals = deliver(precision, power_means)
        plain = deliver(precision, lambda a: a.array([1, 1 / Fraction(self.atom)]))
        return np.where(broken, plain[1:], np.array(totals) if self.views else plain[:1])

    def _ratios(self, points: Array, arithmetic: Arithmetic) -> Array:
        """p_n/rank for each view (rows) and point."""
        sides, weights, rows = (
            (self._seen(self.sample), self._seen(points)),
            arithmetic.array(self.weights),
            [],
        )
        for fitted in self.views:
            sample, coordinates = (seen[fitted.view.local] for seen in sides)
            design, monomials = (
                fitted.view.monomials(side, arithmetic)[fitted.kept]
                for side in (sample, coordinates)
            )
            solved = arithmetic.solve(arithmetic.matmul(design * weights, design.T), monomials)
            on = fitted.on_variety(fitted.view.monomials(coordinates))
            christoffel = np.where(on, 1 / (monomials * solved).sum(axis=0), arithmetic.zeros(1))
            rows.append(1 / ((christoffel + arithmetic.number(self.atom)) * len(fitted.kept)))
        return np.array(rows)
