"""Outlier scores, and a threshold with a chosen false-alarm rate."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Floats, as_vector, choose_precision
from cdsym.clouds.columns import LINEAR_RANGE, Scaling
from cdsym.clouds.ensemble import SUSPECT_WEIGHT, Ensemble
from cdsym.clouds.inputs import as_seed, float_points, probability
from cdsym.clouds.views import RANK_TOLERANCE, cell_count, choose_views
from cdsym.errors import InputError
from cdsym.limits import check_size, whole_number
from cdsym.measures import Points
from cdsym.measures.points import slices
from cdsym.polynomials import default_names
from cdsym.progress import track
from cdsym.records import Evidence, Record

MAX_FITTED_ROWS = 4_096
MAX_CALIBRATION_ROWS = 1_000_000
MAX_OUTLIER_DEGREE = 10
MAX_PRECISE_ROWS = 20_000

_FITTED_ENTRIES = 1 << 17
# Few rows need many folds, since a fit to much fewer scores new points higher.
_FEW_ROWS = 300
_CHUNK_ROWS = 2_048


def _scores_of_part(ensemble: Ensemble, part: Points, *_: object) -> list[Array]:
    spans = track(list(slices(len(part), _CHUNK_ROWS)), "scores")
    return [ensemble.scores(part.float_rows(rows)) for rows in spans]


def _scores(ensemble: Ensemble, points: Points, precision: object) -> Any:
    chosen = choose_precision(precision, exact_by_default=False)
    if chosen == "float":
        return np.concatenate(points.summarize(partial(_scores_of_part, ensemble), operator.add))
    check_size(len(points), MAX_PRECISE_ROWS, "the number of rows", "use precision='float'")
    return as_vector(ensemble.precise_scores(points.floats, chosen))


def _fitter(cloud: Points, degree: int | None, seed: int) -> Callable[[Array], Ensemble]:
    """A function that fits an ensemble to some rows of `cloud`."""
    if degree is not None:
        degree = whole_number(degree, "the degree", 1, MAX_OUTLIER_DEGREE)
    noise = Floats().array(cloud.relative_uncertainty)

    # The folds of a calibration must use the views of the whole fit, or their scores would differ.
    count = _fitted_count(cloud)
    choose = partial(choose_views, count, degree, seed)

    def fit(sample: Array) -> Ensemble:
        scaling = Scaling.of(sample, cloud.bounds, noise)
        return Ensemble.fit(sample, scaling, choose, cell_count(count))

    return fit


def _fitted_count(cloud: Points) -> int:
    """A wide table has many views, whose errors average out, so fewer rows do."""
    rows = min(max(_FITTED_ENTRIES // cloud.dim, MAX_FITTED_ROWS // 4), MAX_FITTED_ROWS)
    return min(len(cloud), rows)


def _fitted_rows(cloud: Points, seed: int) -> Array:
    random = np.random.default_rng(as_seed(seed))
    return np.sort(random.choice(len(cloud), _fitted_count(cloud), replace=False))


def outlier_scores(
    points: Any, degree: int | None = None, precision: object = None, seed: int = 0
) -> Any:
    """One score for each point: about 1 or less for a typical one, and larger for an outlier.

    The score is a mean of p_n(x)/rank over groups of columns, for the cloud and for its points
    relative to a few centers. The columns are scaled by their median and spread with their tails
    compressed, and suspect rows are weighted down so that they cannot mask themselves.
    `find_outliers` returns the same scores with a threshold and with every choice that was made.

    >>> cloud = np.random.default_rng(0).normal(size=(500, 3))
    >>> cloud[7] = 4, -4, 4
    >>> int(outlier_scores(cloud).argmax())
    7
    """
    cloud = float_points(points)
    sample = cloud.float_rows(_fitted_rows(cloud, seed))
    return _scores(_fitter(cloud, degree, seed)(sample), cloud, precision)


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Record):
    """The `scores` of a cloud, the rows (`outliers`, from 0) above `threshold`, and the method.

    A new point from the law of the cloud exceeds the threshold with probability about
    `false_alarm`, or less. `views` lists the columns, degree, rank and share of each kernel, and
    whether it is local: fitted to each point minus the nearest of `cells`.
    """

    scores: Array
    outliers: Array
    threshold: float
    false_alarm: float
    calibration: str
    degree: int | None
    variables: tuple[str, ...]
    constant_columns: list[str]
    center: Array
    spread: Array
    fitted_rows: int
    suspect_rows: int
    steps: list[str]
    views: list[dict[str, Any]]
    evidence: Evidence
    _ensemble: Ensemble
    _unseen_scores: Array

    def _located(self, x: Any) -> Points:
        return float_points(x, len(self.variables)).in_order(tuple(map(str, self.variables)))

    def score(self, x: Any, precision: object = None) -> Any:
        """The scores of other points."""
        return _scores(self._ensemble, self._located(x), precision)

    def p_values(self, x: Any = None) -> Array:
        """The share of unseen rows that score at least as high as x; by default, as each row."""
        scores, unseen = self.scores if x is None else self.score(x), self._unseen_scores
        higher = len(unseen) - np.searchsorted(unseen, scores)
        return np.asarray((1 + higher) / (1 + len(unseen)))

    def transform(self, x: Any) -> Array:
        """The scaled coordinates that the kernels see, without the constant columns."""
        return self._ensemble.scaling.coordinates(self._located(x).floats).T

    def plot(self, axes: Any = None) -> Any:
        """The score of each row, with the threshold and the outliers in red."""
        from cdsym import plotting

        axes = plotting.axes_for(axes)
        rows, flagged = np.arange(len(self.scores)), self.scores > self.threshold
        for chosen, color in ((~flagged, "0.5"), (flagged, "red")):
            axes.plot(rows[chosen], self.scores[chosen], ".", ms=3, color=color, rasterized=True)
        axes.axhline(self.threshold, color="red", linewidth=0.8)
        axes.set(xlabel="row", ylabel="score", yscale="log")
        return axes.figure

    @property
    def cells(self) -> Array:
        """The centers of the cells, in the coordinates of `transform`."""
        return self._ensemble.centers

    @property
    def weights(self) -> Array:
        """The weight of each fitted row, in the order of the cloud."""
        return self._ensemble.weights


def _out_of_fold(fit: Callable[[Array], Ensemble], sample: Array, seed: int) -> Array:
    """The score of each row under a fit to the other folds."""
    count = min(10 if len(sample) < _FEW_ROWS else 5, len(sample))
    folds = np.random.default_rng(seed).permutation(len(sample)) % count
    used = track(range(count), "calibration")
    return np.concatenate([fit(sample[folds != k]).scores(sample[folds == k]) for k in used])


def _steps(ensemble: Ensemble, count: int, suspects: int) -> list[str]:
    """What was done to the data, in words."""
    fitted, constants = len(ensemble.sample), int((ensemble.scaling.spread == 0).sum())
    shapes = [(len(f.view.columns), f.view.degree, f.view.local) for f in ensemble.views]
    around = f" around the nearest of {len(ensemble.centers)} center(s)"
    kernels = [
        f"{shapes.count(s)} of degree {s[1]} on {s[0]} column(s){around * s[2]}"
        for s in dict.fromkeys(shapes)
    ]
    singular = sum(len(f.relations) > 0 for f in ensemble.views)
    steps = [
        constants and f"left out {constants} constant column(s)",
        "scaled each column by its median and spread, "
        f"and compressed its tails beyond {LINEAR_RANGE:g} spreads",
        fitted < count and f"fitted {fitted:,} rows drawn at random from {count:,}",
        kernels and f"averaged kernels: {', and '.join(kernels)}",
        singular and f"{singular} kernel(s) are singular, at a tolerance of {RANK_TOLERANCE:g}",
        suspects and f"gave {suspects:,} suspect row(s) the weight {SUSPECT_WEIGHT:g}",
        f"added each scored point with the mass {ensemble.atom:.3g}, which keeps its score finite",
    ]
    return [step for step in steps if isinstance(step, str)]


def find_outliers(
    points: Any, false_alarm: Any = 0.05, degree: int | None = None, seed: int = 0
) -> Outliers:
    """`outlier_scores`, with a threshold that a share `false_alarm` of ordinary points exceeds.

    The threshold is the ⌊false_alarm · (m + 1)⌋-th largest of m scores of rows that the fit had not
    seen. Outliers among those rows only raise it.

    >>> random = np.random.default_rng(0)
    >>> found = find_outliers(random.normal(size=(2000, 2)), false_alarm=0.01)
    >>> found.score([(0.5, 0.5), (5, 0)]) > found.threshold
    array([False,  True])
    """
    rate, cloud = probability(false_alarm, "false_alarm"), float_points(points)
    count, needed = len(cloud), math.ceil(1 / rate - 1 - 1e-9)
    if count < 2:
        raise InputError("a threshold needs at least 2 rows; got 1 sample")
    rows, fit = _fitted_rows(cloud, seed), _fitter(cloud, degree, seed)
    ensemble = fit(cloud.float_rows(rows))
    scores = _scores(ensemble, cloud, "float")
    if count - len(rows) >= min(20 * needed, max(needed, len(rows))):
        unseen = np.delete(scores, rows)
        unseen = unseen[:: -(-len(unseen) // max(MAX_CALIBRATION_ROWS, 2 * needed))]
        calibration = f"{len(unseen):,} rows that were not fitted"
    else:
        unseen = np.concatenate([_out_of_fold(fit, ensemble.sample, seed), np.delete(scores, rows)])
        calibration = f"{len(unseen):,} rows, each scored by a fit without it"
    unseen, above = np.sort(unseen), math.floor(rate * (len(unseen) + 1) + 1e-9)
    if not above:
        calibration = f"none: a false-alarm rate of {rate:g} needs at least {needed:,} rows"
    # Equal rows must fall on the same side of the threshold, however their scores are rounded.
    threshold = float(unseen[-min(above, len(unseen))]) * (1 + 1e-9) if above else math.inf
    names, scaling = np.array(cloud.names or default_names(cloud.dim)), ensemble.scaling
    suspects = int((ensemble.weights < ensemble.weights.max()).sum())
    views = [
        {
            "columns": names[scaling.spread > 0][fitted.view.columns].tolist(),
            "degree": fitted.view.degree,
            "rank": len(fitted.kept),
            "share": fitted.view.share,
            "local": fitted.view.local,
        }
        for fitted in ensemble.views
    ]
    return Outliers(
        scores=scores,
        outliers=np.flatnonzero(scores > threshold),
        threshold=threshold,
        false_alarm=rate,
        calibration=calibration,
        degree=ensemble.views[0].view.degree if views else None,
        variables=tuple(names.tolist()),
        constant_columns=names[scaling.spread == 0].tolist(),
        center=scaling.center,
        spread=scaling.spread,
        fitted_rows=len(rows),
        suspect_rows=suspects,
        steps=_steps(ensemble, count, suspects),
        views=views,
        evidence="estimated" if above else "undetermined",
        _ensemble=ensemble,
        _unseen_scores=unseen,
    )
