"""Coefficients and their error bars from noisy points."""

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Balls, Floats
from cdsym.polynomials import (
    derivative,
    graded_exponents,
    monomial_count,
    monomial_values,
    positions,
)
from cdsym.varieties.fitting import Model, completed, solved
from cdsym.varieties.sample import Part
from cdsym.varieties.sparsity import monomials_in
from cdsym.varieties.spectrum import Level, triangle_of

# An error bar is this many standard errors, plus half the correction for bias.
STANDARD_ERRORS = 5


class NoisyModel(Model):
    """M = ∫ v vᵀ over the points, and N = ∫ (σ∇v)(σ∇v)ᵀ, both held as triangular factors.

    The factors are in standardised coordinates. Only the columns that a fit needs are carried into
    the user's coordinates, in high precision, where nothing more is lost.
    """

    margin = 120

    def __init__(self, part: Part, levels: list[Level], gap: float) -> None:
        level, dim = levels[-1], len(part.center)
        self._part, self.degree, self.scales = part, level.degree, part.scales
        self.counts = np.diff([0, 1, *(each.rank for each in levels)])
        self.wide_gap = gap > 1e4
        exponents = graded_exponents(dim, self.degree)
        values = monomial_values(part.coordinates, exponents, Floats()) * np.sqrt(part.weights)
        self._values = triangle_of(values.T)
        lower = values[: monomial_count(dim, self.degree - 1)] * np.sqrt(level.freedom_before)
        identity = np.eye(len(exponents))
        slopes = [
            triangle_of((lower * noise).T)
            @ derivative(identity, exponents, axis, Floats())[: len(lower)]
            for axis, noise in enumerate(part.noise)
        ]
        sizes = np.linalg.norm(self._values, axis=0).clip(1e-30)
        self._noise = np.vstack([*slopes, np.diag(4 * EPSILON * sizes)])
        # The points that share a value share its rounding error, which so does not average out.
        groups = (np.unique(column, return_inverse=True)[1] for column in part.floats.T)
        ties = [(np.bincount(group, part.weights) ** 2).sum() for group in groups]
        self._shared = [
            slope * np.sqrt(share)
            for slope, share in zip(slopes, ties, strict=True)
            if share > min(10 * part.weights @ part.weights, 0.99)
        ]
        worst = max(each.distances[: each.nulls].max(initial=0) for each in levels)
        self._amount = float((level.distances[: level.nulls] ** 2).mean())
        self._cut = max(level.cut if self.wide_gap else 0, 1.3 * worst + 0.1)
        screen = self._values.T @ self._values - self._cut**2 * self._noise.T @ self._noise
        self.screen = screen / np.outer(sizes, sizes) - 1e-13 * identity
        # The noise of an equation's values varies from point to point; the bars take its peak.
        spread = (level.null_block.slopes**2).sum(axis=0)
        typical = (spread @ level.freedom_before).clip(1e-300)
        self._peak = float((spread.max(axis=1) / typical).max(initial=0).clip(1 / len(part.rows)))

    def _gram(self, factor: Array, variables: tuple[int, ...], balls: Balls) -> Array:
        columns = positions(monomials_in(variables, len(self.scales), self.degree))
        change = self._part.change_of_basis(balls.eye(len(columns)), variables, self.degree, balls)
        own = balls.midpoint(balls.matmul(balls.array(triangle_of(factor[:, columns])), change))
        return balls.matmul(own.T, own)

    def grams(self, variables: tuple[int, ...], balls: Balls) -> Array:
        gram = self._gram(self._values, variables, balls)
        noise = self._gram(self._cut * self._noise, variables, balls)
        return balls.midpoint(np.array([gram, gram + noise]))

    def _laplacian(self, variables: tuple[int, ...], balls: Balls) -> Array:
        """The matrix of Σ σ_j² ∂²/∂x_j²."""
        exponents = graded_exponents(len(variables), self.degree)
        variances = self._part.weights @ self._part.cell_noise**2
        matrix = balls.zeros(len(exponents), len(exponents))
        for axis, variable in enumerate(variables):
            columns = np.flatnonzero(exponents[:, axis] > 1)
            powers = exponents[columns, axis]
            lowered = exponents[columns] - 2 * np.eye(len(variables), dtype=int)[axis]
            matrix[positions(lowered), columns] = balls.array(
                powers * (powers - 1) * variances[variable]
            )
        return matrix

    def estimate(
        self, grams: Array, variables: tuple[int, ...], free: Array, fixed: Array, balls: Balls
    ) -> tuple[Array, Array]:
        """Least squares on moments corrected for the noise.

        Gaussian noise adds σ²(∇f·∇g + (fΔg + gΔf)/2) to ∫fg at first order: the first term of the
        Hermite expansion. Its amount is taken from the residuals.
        """
        gram, noise = grams[0], balls.midpoint((grams[1] - grams[0]) / self._cut**2)

        def form(matrix: Array, columns: Array) -> Array:
            return balls.midpoint((columns * balls.matmul(matrix, columns)).sum(axis=0))

        bending = balls.matmul(gram, self._laplacian(variables, balls))
        added = noise + (bending + bending.T) / 2
        corrected = balls.midpoint(gram - added * self._amount)
        columns = completed(corrected, free, fixed, balls)
        if not self.wide_gap:
            amount = (form(gram, columns) / form(noise, columns)).astype(float).mean()
            corrected = balls.midpoint(gram - added * min(float(amount), self._cut**2))
            columns = completed(corrected, free, fixed, balls)
        variances = np.maximum(form(gram, columns), form(noise, columns)) * self._peak
        if self._shared:
            variances += form(self._gram(np.vstack(self._shared), variables, balls), columns)
        # The noise in the monomials themselves counts towards the error, but tells nothing.
        inverse = solved(corrected[np.ix_(free, free)], balls.eye(len(free)), balls)
        spread = form(gram[np.ix_(free, free)], balls.midpoint(inverse))
        bars = balls.zeros(*fixed.shape)
        bars[free] = STANDARD_ERRORS * balls.normalizers(abs(np.outer(spread, variances)))
        correction = abs(columns - completed(gram, free, fixed, balls))
        return columns, balls.midpoint(bars + correction / 2)
