"""Orthogonal polynomials and the Christoffel–Darboux kernel.

`CDKernel` asks a *route* for orthogonal polynomials: a closed form where one is known, Arnoldi's
process for points in floats, and otherwise the moment matrix, exactly or in balls.

>>> import cdsym as cd
>>> kernel = CDKernel(cd.Circle(), 2)
>>> kernel.rank, kernel.diagonal([("3/5", "4/5"), (0, 0)])
(5, [5, oo])
"""

from cdsym.christoffel.kernel import CDKernel
from cdsym.christoffel.matrices import MomentMatrix, localizing_matrix, moment_matrix

__all__ = ["CDKernel", "MomentMatrix", "localizing_matrix", "moment_matrix"]
