"""The polynomial equations of a support, or of the set that some points were drawn from.

Three searches climb degree by degree: an exact one, one in high precision for mpmath numbers and
inexact measures, and one in float64 for floats, rounded tables and noise. The last two end in the
same steps: sparse supports, a fit with error bars, and the recognition of simple coefficients.

>>> import cdsym as cd
>>> equations(cd.Circle().sample(50, seed=0) + [1, 0]).generators
[x**2 - 2*x + y**2]
"""

from cdsym.varieties.recover import equations
from cdsym.varieties.result import Variety

__all__ = ["Variety", "equations"]
