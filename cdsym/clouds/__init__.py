"""Applications of the kernel to data."""

from cdsym.clouds.checking import CrossCheck, cross_check
from cdsym.clouds.outliers import Outliers, find_outliers, outlier_scores
from cdsym.clouds.regression import PolynomialFit, least_squares
from cdsym.clouds.statistics import leave_one_out, leverage, mahalanobis, predictive_variance

__all__ = [
    "CrossCheck",
    "Outliers",
    "PolynomialFit",
    "cross_check",
    "find_outliers",
    "least_squares",
    "leave_one_out",
    "leverage",
    "mahalanobis",
    "outlier_scores",
    "predictive_variance",
]
