"""Christoffel–Darboux kernels, equations of supports and minimum-energy measures.

A number that cdsym returns is right, or cdsym says that it could not decide.

>>> import cdsym as cd
>>> cd.CDKernel(cd.Disk(), 2).diagonal(("1/3", "1/5"))
6004/1875
"""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi; each loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
