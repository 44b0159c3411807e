"""The kernel of a point cloud: in float64 where that is enough, else from its moments."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.christoffel.arnoldi import NEGLIGIBLE, Fit, fit
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.route import FloatBasis
from cdsym.limits import MAX_CLOUD_ENTRIES, check_size
from cdsym.measures import Empirical
from cdsym.measures.points import Points
from cdsym.measures.uncertainty import kicks

_CHUNK_ENTRIES = 1 << 20


class CloudRoute(MomentRoute):
    """Arnoldi's process decides the rank when a shaken refit confirms it beyond doubt.

    Every other case, and every result in more than float precision, goes to the moments. The
    decision does not depend on the precision of the results.
    """

    def __init__(
        self, measure: Empirical, degree: int, noise: Array | None, exact_inputs: bool
    ) -> None:
        self.atoms = measure.on_support()
        super().__init__(self.atoms, degree, noise, exact_inputs)
        self.cloud = self.atoms.cloud
        entries = len(self.cloud) * len(self.table.exponents)
        check_size(entries, MAX_CLOUD_ENTRIES, "the number of points times the number of monomials")
        self._refits: dict[int, Fit | None] = {}

    @cached_property
    def _weights(self) -> Array:
        with np.errstate(all="ignore"):
            return self.atoms.weights(Floats())

    @cached_property
    def _center(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(
                np.nan_to_num(self._weights @ self.cloud.floats / self._weights.sum())
            )

    @cached_property
    def _scales(self) -> Array:
        scales = Floats().array(self.cloud.scales)
        return np.where(scales > 0, scales, scales.max() or 1.0)

    @cached_property
    def _noise(self) -> Array:
        """The uncertainty of each column, and no less than float64 can resolve."""
        given = self.cloud.uncertainty if self.noise is None else self.noise
        return np.asarray(np.maximum(Floats().array(given), 2 * EPSILON * self._scales))

    def _fit_to(
        self, offsets: Array, ranks: list[int] | None, template: Fit | None, seed: int | None = None
    ) -> Fit | None:
        frame = self._weights, self._center, self._scales
        try:
            with np.errstate(all="ignore"):
                shape = template.recurrence if template else None
                result = fit(offsets, *frame, self.degree, ranks, shape, seed)
        except np.linalg.LinAlgError:
            return None
        return result if np.isfinite(result.drift) else None

    @cached_property
    def _offsets(self) -> Array:
        with np.errstate(all="ignore"):
            return self.cloud.offsets(self._center)

    @cached_property
    def _first_fit(self) -> Fit | None:
        return self._fit_to(self._offsets, None, None)

    def _shake(self, offsets: Array, noise: Array, seed: int) -> Array:
        random = np.random.default_rng(seed)
        return np.asarray(offsets + kicks(random, offsets.shape) * noise[:, None])

    @cached_property
    def _shaken_fit(self) -> Fit | None:
        return self._fit_to(self._shake(self._offsets, self._noise, 0), None, self._first_fit)

    @cached_property
    def _decided_in_floats(self) -> bool:
        if not self.has_uncertain_data or (first := self._first_fit) is None:
            return False
        full = first.hilbert_function[-1] == len(self.table.exponents)
        # Each degree amplifies noise by no more than about the inverse of its weakest direction.
        with np.errstate(all="ignore"):
            if full and (self._noise / self._scales).max() < 1e-6 * first.weakest.prod():
                return True
        if (shaken := self._shaken_fit) is None or shaken.drift > 1e-3:
            return False
        given = self.cloud.uncertainty if self.noise is None else self.noise
        floats_see_noise = (Floats().array(given) >= EPSILON * self._scales) | (
            self.cloud.scales == 0
        )
        floats_see_noise |= (self.cloud.bits == 0) & (self.noise is None)
        even_weights = self._weights.min() > 1e-8 * self._weights.max()
        all_interpolated = np.array(first.hilbert_function[1:]) == len(self.cloud)
        vanish = (first.residuals <= np.maximum(0.7 * shaken.residuals, 2 * EPSILON)) & (
            shaken.residuals < NEGLIGIBLE
        )
        return bool(
            full or (floats_see_noise.all() and even_weights and (vanish | all_interpolated).all())
        )

    def _known_counts(self) -> Array | None:
        if self._decided_in_floats and self._first_fit:
            return np.diff(self._first_fit.hilbert_function, prepend=0)
        return None

    def contains(self, points: Points) -> Array:
        if self.is_full_rank or not self._decided_in_floats or points.is_symbolic:
            return super().contains(points)
        step = max(1, _CHUNK_ENTRIES // self.hilbert_function[-1])
        chunks = np.split(np.arange(len(points)), range(step, len(points), step))
        on, sure = np.hstack([self._judge(points, rows) for rows in chunks])
        if not sure.all():
            on[~sure] = super().contains(points.take(~sure))
        return np.asarray(on)

    def _judge(self, points: Points, rows: Array) -> Array:
        """Whether each point is on the variety, and whether float64 could tell."""
        assert self._first_fit and self._shaken_fit
        noise = self._noise
        if self.noise is None:
            noise = np.maximum(noise, Floats().array(points.relative_uncertainty) * self._scales)
        with np.errstate(all="ignore"):
            offsets = points.offsets(self._center, rows)
            values, residuals = self._first_fit.recurrence.run(offsets, Floats(), True)
            moved = self._shake(offsets, noise, 1)
            other_values, others = self._shaken_fit.recurrence.run(moved, Floats(), True)
            ends = np.array(self.hilbert_function[1:]) - 1
            sizes = np.sqrt(np.cumsum(values**2, axis=0) * self._weights.sum())[ends]
            floors = np.maximum(self._shaken_fit.residuals, EPSILON) * (noise / self._noise).max()
            size, change = (
                np.array([np.linalg.norm(block, axis=0) for block in blocks])
                for blocks in (residuals, map(np.subtract, residuals, others))
            )
            allowed = 2 * change + 4 * floors[:, None] * sizes
            stable = np.linalg.norm(other_values - values, axis=0) < 1e-6 * np.linalg.norm(
                values, axis=0
            )
            on = (size <= allowed).all(axis=0) & stable & np.isfinite(sizes[-1])
            return np.array([on, on | (size > 8 * allowed).any(axis=0)])

    @cached_property
    def _accurate_fit(self) -> Fit | None:
        if self._decided_in_floats:
            return self._first_fit
        if self.is_full_rank or self.is_decided_exactly:
            return self._fit_to(self._offsets, self.hilbert_function, None)
        return None

    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        if self._accurate_fit is not None:
            yield self._arnoldi_values
        yield from super().float_bases(point_count)

    def _arnoldi_values(self, points: Points, rows: Array, floats: Floats) -> Array:
        # A rerun fits again, so that the error estimate covers the fit as well.
        result = self._accurate_fit
        if floats.seed is not None:
            if floats.seed not in self._refits:
                seed = floats.seed + 100
                self._refits[floats.seed] = self._fit_to(self._offsets, None, result, seed)
            result = self._refits[floats.seed]
        if result is None:
            return np.full((self.hilbert_function[-1], len(rows)), np.nan)
        return result.recurrence.run(floats.array(points.offsets(self._center, rows)), floats)[0]
