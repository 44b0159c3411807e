"""Christoffel functions at huge degrees, their limits, and what theory predicts for them.

>>> import cdsym as cd
>>> christoffel_sequence(cd.Disk(), ("1/3", "1/5"), [1, 2], precision="exact")
[225/361, 1875/6004]
"""

from cdsym.asymptotics.circle import CircleWeight, Verblunsky
from cdsym.asymptotics.plane import ComplexKernel, hessenberg, verblunsky
from cdsym.asymptotics.sequences import Enclosures, christoffel_enclosures, christoffel_sequence
from cdsym.asymptotics.weights import Laguerre, Weight

__all__ = [
    "CircleWeight",
    "ComplexKernel",
    "Enclosures",
    "Laguerre",
    "Verblunsky",
    "Weight",
    "christoffel_enclosures",
    "christoffel_sequence",
    "hessenberg",
    "verblunsky",
]
