"""The outlier score: a mean of Christoffel functions, refitted until outliers carry no weight."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Precision, deliver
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
_REFITS = 4


def _weights(scores: Array) -> Array:
    """Weights of sum 1. A row is suspect in the top quarter, if it has twice the median score."""
    median, quartile = np.quantile(scores, [0.5, 0.75], method="lower")
    # Rows that tie, as in discrete data, must not be told apart by rounding.
    weights = np.where(scores > max(quartile, 2 * median) * (1 + 1e-6), SUSPECT_WEIGHT, 1.0)
    return np.asarray(weights / weights.sum())


def _combined(views: list[FittedView], christoffels: Iterable[Array], atom: float) -> Array:
    """The power mean of order 1/4 of p_n/rank, each point being added with the mass `atom`."""
    terms = (
        fitted.view.share / np.sqrt(np.sqrt(len(fitted.kept) * (values + atom)))
        for fitted, values in zip(views, christoffels, strict=True)
    )
    return np.square(np.square(sum(terms)))


@dataclass(frozen=True)
class Ensemble:
    """`views` fitted to the rows `sample` with `weights`."""

    scaling: Scaling
    sample: Array
    weights: Array
    views: list[FittedView]

    @classmethod
    def fit(
        cls, sample: Array, scaling: Scaling, choose: Callable[[int], list[View]]
    ) -> "Ensemble":
        """Fit the views that `choose` gives for a number of columns.

        The first weights come from the distance to the median, which a tight cluster cannot mask.
        """
        coordinates = scaling.coordinates(sample)
        views = choose(len(coordinates))
        scores = np.einsum("ij,ij->j", coordinates, coordinates)
        weights = _weights(scores)
        if not views:
            return cls(scaling, sample, weights, [])
        fitted, bases = map(list, zip(*(fit_view(v, coordinates) for v in views), strict=True))
        for refit in range(1, _REFITS + 1):
            roots = np.sqrt(weights)
            changes = [orthonormalizer(values, roots) for values in bases]
            if refit == _REFITS:
                break
            christoffels = map(reciprocal_squares, map(np.matmul, changes, bases))
            again = _weights(_combined(fitted, christoffels, SUSPECT_WEIGHT * weights.max()))
            if np.array_equal(again, weights):
                break
            weights = again
        return cls(scaling, sample, weights, [*map(FittedView.changed, fitted, changes)])

    @property
    def atom(self) -> float:
        """The mass with which a point is added when it is scored: that of a suspect row."""
        return float(SUSPECT_WEIGHT * self.weights.max())

    def scores(self, rows: Array) -> Array:
        """The score of each row, in float64."""
        coordinates = self.scaling.coordinates(rows)
        christoffels = (fitted.christoffel(coordinates) for fitted in self.views)
        scores = _combined(self.views, christoffels, self.atom) if self.views else 1.0
        return np.where(self.scaling.breaks_a_constant(rows), 1 / self.atom, scores)

    def precise_scores(self, rows: Array, precision: Precision) -> Array:
        """The scores for the same coordinates, weights and relations, from moment matrices."""
        import sympy

        coordinates = self.scaling.coordinates(rows)
        broken = self.scaling.breaks_a_constant(rows)
        if not self.views:
            totals: Any = np.ones(len(rows), dtype=object)
        elif precision == "exact":
            # Left to itself, SymPy would try to factor each number under a root.
            roots = np.frompyfunc(lambda v: sympy.Pow(v, sympy.S.One / 4, evaluate=False), 1, 1)
            ratios = deliver("exact", lambda field: self._ratios(coordinates, field))
            shares = [sympy.Rational(Fraction(f.view.share)) for f in self.views]
            with sympy.evaluate(False):
                totals = [sympy.Add(*map(sympy.Mul, shares, roots(r))) ** 4 for r in ratios.T]
        else:

            def power_means(balls: Arithmetic) -> Array:
                roots = balls.normalizers(balls.normalizers(self._ratios(coordinates, balls)))
                shares = balls.array([[fitted.view.share for fitted in self.views]])
                return np.asarray(balls.matmul(shares, roots)[0] ** 4)

            totals = deliver(precision, power_means)
        plain = deliver(precision, lambda a: a.array([1, 1 / Fraction(self.atom)]))
        return np.where(broken, plain[1:], np.array(totals) if self.views else plain[:1])

    def _ratios(self, coordinates: Array, arithmetic: Arithmetic) -> Array:
        """p_n/rank for each view (rows) and point."""
        sample, at = map(arithmetic.array, (self.scaling.coordinates(self.sample), coordinates))
        weights, rows = arithmetic.array(self.weights), []
        for fitted in self.views:
            design, monomials = (
                fitted.view.monomials(side, arithmetic)[fitted.kept] for side in (sample, at)
            )
            solved = arithmetic.solve(arithmetic.matmul(design * weights, design.T), monomials)
            on = fitted.on_variety(fitted.view.monomials(coordinates, Floats()))
            christoffel = np.where(on, 1 / (monomials * solved).sum(axis=0), arithmetic.zeros(1))
            rows.append(1 / ((christoffel + arithmetic.number(self.atom)) * len(fitted.kept)))
        return np.array(rows)
