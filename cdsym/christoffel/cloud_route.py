"""The kernel of a point cloud: by the cheapest method that is accurate for it.

1. `direct_basis`: a well-conditioned cloud needs only the Gram matrix of a fixed basis.
2. `sketch`, `cloud_basis`: else a basis is orthogonalised on a sample and corrected by one pass.
3. `summary_route`: outliers and rough relations join that summary in ball arithmetic.
4. `MomentRoute`: all else, and every result in more than float precision, uses all moments.

The rank does not depend on the precision of the results.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.arithmetic.floats import LongFloats
from cdsym.christoffel.cloud_basis import ALLOWED_GRAM_ERROR, CloudBasis
from cdsym.christoffel.cloud_rank import FloatRank
from cdsym.christoffel.direct_basis import DirectBasis, direct_basis, inverse_factor
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.passes import Sample, given_weights
from cdsym.christoffel.relations import Frame
from cdsym.christoffel.route import FloatBasis
from cdsym.christoffel.shaken_rank import ShakenRank, shaken_rank
from cdsym.christoffel.sketch import Sketch, Tally, sketch_of, survey
from cdsym.christoffel.summary_route import SummaryRoute
from cdsym.errors import UndecidedError
from cdsym.measures import Empirical
from cdsym.measures.matrices import MomentTable
from cdsym.measures.points import Points


class CloudRoute(MomentRoute):
    """Each stage is computed when it is first needed, and is None where it does not apply."""

    def __init__(
        self, measure: Empirical, degree: int, noise: Array | None, exact_inputs: bool
    ) -> None:
        self.atoms = measure.on_support()
        super().__init__(self.atoms, degree, noise, exact_inputs)
        self.cloud = self.atoms.cloud

    @cached_property
    def _sample(self) -> Sample:
        return Sample.of(self.atoms, len(self.table.exponents))

    @cached_property
    def _direct(self) -> DirectBasis | None:
        return direct_basis(self.atoms, self._sample, self.degree)

    @cached_property
    def _first_sketch(self) -> Sketch | None:
        return sketch_of(self._sample, self.degree) if self.degree else None

    @cached_property
    def _survey(self) -> tuple[Sketch, Tally] | None:
        return survey(self.atoms, self._sample, self._first_sketch, self.degree)

    # The rank

    @cached_property
    def _uncertainty(self) -> Array:
        return Floats().array(self.cloud.uncertainty if self.noise is None else self.noise)

    def _compared(self, sketch: Sketch | None) -> FloatRank | None:
        return FloatRank(sketch, self._uncertainty, self.noise is not None) if sketch else None

    @cached_property
    def _is_plainly_full(self) -> bool:
        if self._direct and self._direct.sensitivity(self._uncertainty) < 1e-2:
            return True
        first = self._compared(self._first_sketch)
        return bool(first and first.is_full) or bool(self._last_rank and self._last_rank.is_full)

    @cached_property
    def _last_rank(self) -> FloatRank | None:
        return self._compared(self._survey[0] if self._survey else None)

    @cached_property
    def _singular(self) -> FloatRank | None:
        """A float decision that the rank is not full, which no point of the cloud contradicts."""
        if not self.has_uncertain_data or self._is_plainly_full:
            return None
        if self._survey and not self._survey[1].violated:
            rank = self._last_rank
        else:
            rank = self._compared(self._first_sketch if self._sample.points is self.cloud else None)
        return rank if rank and rank.is_clearly_singular else None

    def _known_counts(self) -> Array | None:
        if self.has_uncertain_data and self._is_plainly_full:
            return np.bincount(self.table.exponents.sum(axis=1))
        return np.diff(self._singular.first.hilbert_function, prepend=0) if self._singular else None

    @cached_property
    def standard(self) -> Array:
        columns = self._singular.independent_columns() if self._singular else None
        if columns is None:
            return super().standard
        exponents = self.table.exponents
        return np.asarray(exponents[~np.delete(exponents, columns, axis=1).any(axis=1)])

    @cached_property
    def _witnesses(self) -> Empirical:
        """Few atoms with the rank of all: the sample, and the points that stand out from it."""
        if self._sample.points is self.cloud or not self._survey:
            return self.atoms
        sample = self._survey[0].sample.joined(self.atoms, self._survey[1].rows)
        points = copy.copy(sample.points)
        points.scales = self.cloud.scales
        exact_weights = Points(sample.weights[:, None], np.zeros(1, dtype=int), True)
        return Empirical(points, exact_weights)

    @cached_property
    def shaken(self) -> ShakenRank:
        if not self.has_uncertain_data:
            return super().shaken
        # The relations are judged in this frame, which would otherwise cost a pass in balls.
        self.frame = Frame(self._witnesses)
        table = MomentTable(self._witnesses, self.degree)
        return shaken_rank(table, self.noise, True, self._known_counts())

    def contains(self, points: Points) -> Array:
        if self.is_full_rank or (self.noise is None and points.same_as(self.cloud)):
            return np.ones(len(points), dtype=bool)
        if self._singular is None or points.is_symbolic:
            return super().contains(points)
        verdicts = self._singular.contains(points)
        if (unsure := np.isnan(verdicts)).any():
            verdicts[unsure] = super().contains(points.take(unsure))
        return np.asarray(verdicts == 1)

    # Values in float precision

    def _gram_error(self, basis: CloudBasis, tally: Tally) -> float:
        assert self._survey
        sample = self._survey[0].sample.joined(self.atoms, tally.rows[tally.oddness <= 1])
        own_weights = given_weights(self.atoms, sample.rows)
        with np.errstate(all="ignore"):
            return basis.gram_error(tally, sample, own_weights)

    @property
    def _sketch_spans(self) -> bool:
        """Whether the sketch's basis is a sound basis for the whole cloud, with no exception."""
        if not self._survey or len(self._survey[1].exceptional):
            return False
        return self._survey[0].fit.hilbert_function == self.hilbert_function

    @cached_property
    def _corrected(self) -> CloudBasis | None:
        """The sketch's basis made orthonormal; a pass in long floats is the second attempt."""
        if not (self._survey and self._sketch_spans):
            return None
        sketch, tally = self._survey
        kinds: list[type[Floats]] = [sketch.kind, LongFloats]
        for kind in dict.fromkeys(kinds):
            measured = replace(sketch.basis, kind=kind)
            tally = tally if kind is sketch.kind else measured.tally(self.atoms)
            correction = inverse_factor(tally.gram / tally.mass)
            if correction is None or len(tally.exceptional):
                break
            if self._gram_error(CloudBasis(measured, correction), tally) <= ALLOWED_GRAM_ERROR:
                basis = CloudBasis(sketch.basis, correction)
                is_large = len(self.cloud) > 4 * len(sketch.sample.rows)
                return basis.tested_on(sketch.sample) if is_large else basis
        return None

    @cached_property
    def summary(self) -> SummaryRoute | None:
        """A stand-in for ball arithmetic, for results that are wanted in float precision only."""
        if not self._survey or len(self.cloud) < 3 * self.hilbert_function[-1]:
            return None
        sketch, tally = self._survey
        if inverse_factor(tally.gram) is None or (self._sketch_spans and not self._corrected):
            return None
        if sketch.fit.rank + len(tally.exceptional) < self.hilbert_function[-1]:
            return None
        route = SummaryRoute(self, self.atoms, sketch, tally)
        try:
            route.error = self._gram_error(route.float_basis, tally) + route.float_basis.slack
        except UndecidedError:
            # The summary is singular: it lacks a direction that floats could not see.
            return None
        return route if route.error <= ALLOWED_GRAM_ERROR else None

    @cached_property
    def _float_basis(self) -> DirectBasis | CloudBasis | None:
        if self.is_full_rank and self._direct:
            return self._direct
        return self._corrected or (self.summary.float_basis if self.summary else None)

    def float_diagonal(self, points: Points) -> Array:
        """p_n at all `points`, as far as float64 gives it quickly; NaN elsewhere."""
        if self._float_basis is None:
            return np.full(len(points), np.nan)
        return self._float_basis.diagonal(points)

    def float_bases(self, point_count: int) -> Iterator[FloatBasis]:
        basis = self._float_basis
        yield from super().float_bases(point_count) if basis is None else [basis.values]
        if isinstance(basis, CloudBasis) and basis.sketch.kind is Floats:
            yield basis.in_long_floats().values
