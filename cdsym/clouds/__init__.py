"""Applications of the kernel to data: statistics, outliers, supports, densities and spectra.

Everything here is built on `CDKernel` and `Points`. `ChristoffelDetector`, the scikit-learn
estimator, loads on first use, so nothing else needs scikit-learn.

>>> import cdsym as cd
>>> cd.clouds.leverage([0, 1, 2, 5], 1)
[15/28, 9/28, 1/4, 25/28]
>>> cloud = cd.clouds.shape("ring", 1000, seed=0)
>>> cloud[3] = 0, 0
>>> int(cd.outlier_scores(cloud).argmax())
3
"""

import lazy_loader

# The public names are listed in __init__.pyi; each loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# Without scikit-learn, `from cdsym.clouds import *` must still work.
__all__.remove("ChristoffelDetector")
