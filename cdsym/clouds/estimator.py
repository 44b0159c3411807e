"""The outlier detector as a scikit-learn estimator. It needs the extra `cdsym[sklearn]`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cdsym.arithmetic import Array
from cdsym.clouds.outliers import find_outliers


class ChristoffelDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """`find_outliers` with scikit-learn's signs: −1 marks an outlier, and low scores are outlying.

    After `fit`, `result_` is the `Outliers` record and `offset_` is minus its threshold.

    >>> cloud = np.random.default_rng(0).normal(size=(500, 2))
    >>> ChristoffelDetector().fit(cloud).predict([[0, 0], [6, 0]])
    array([ 1, -1])
    """

    def __init__(
        self, false_alarm: float = 0.05, degree: int | None = None, random_state: Any = 0
    ) -> None:
        self.false_alarm = false_alarm
        self.degree = degree
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the rows of X; y is ignored."""
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.result_ = find_outliers(validate_data(self, X), self.false_alarm, self.degree, seed)
        self.offset_ = -self.result_.threshold
        return self

    def score_samples(self, X: Any) -> Array:
        """Minus the outlier score of each row."""
        check_is_fitted(self)
        return np.asarray(-self.result_.score(validate_data(self, X, reset=False)))

    def decision_function(self, X: Any) -> Array:
        """The threshold minus the outlier score: negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """−1 for an outlier, and 1 for an ordinary row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
