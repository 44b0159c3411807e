"""Kernels. Each is one formula, which serves exact, high-precision and float64 work.

>>> k = Cauchy(2) + 3 * Triangular(1)
>>> k(0, "1/2"), k.energy([0, 1])
(83/34, 12/5)
"""

from cdsym.energy.kernels.base import Gram, Kernel
from cdsym.energy.kernels.families import (
    Brownian,
    Cauchy,
    Exponential,
    Gaussian,
    Logarithmic,
    Matern,
    Matern32,
    Matern52,
    Periodic,
    Power,
    Riesz,
    Triangular,
)
from cdsym.energy.kernels.formula import Formula, Tensor

__all__ = [
    "Brownian",
    "Cauchy",
    "Exponential",
    "Formula",
    "Gaussian",
    "Gram",
    "Kernel",
    "Logarithmic",
    "Matern",
    "Matern32",
    "Matern52",
    "Periodic",
    "Power",
    "Riesz",
    "Tensor",
    "Triangular",
]
