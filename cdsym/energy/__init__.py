"""Energies of measures under a kernel, the measures of least energy, OLSE and BLUE.

>>> import cdsym as cd
>>> k = cd.kernels.Cauchy(2)
>>> olse(k, [0, "1/2", 1]).variance, blue(k, [0, "1/2", 1]).variance
(79/85, 41/51)
"""

from cdsym.energy import kernels
from cdsym.energy.curves import VarianceCurves, atom_threshold, variance_curves
from cdsym.energy.designs import Design, design
from cdsym.energy.estimators import Comparison, Estimator, blue, compare, olse
from cdsym.energy.finite.convexity import NotConvexError
from cdsym.energy.limits_of_blue import ParzenLimit, Questions, parzen_limit, questions
from cdsym.energy.minimize import minimum_energy
from cdsym.energy.results import MinimumEnergy

__all__ = [
    "Comparison",
    "Design",
    "Estimator",
    "MinimumEnergy",
    "NotConvexError",
    "ParzenLimit",
    "Questions",
    "VarianceCurves",
    "atom_threshold",
    "blue",
    "compare",
    "design",
    "kernels",
    "minimum_energy",
    "olse",
    "parzen_limit",
    "questions",
    "variance_curves",
]
