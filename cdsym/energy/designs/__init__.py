"""n-point designs for the OLSE and the BLUE.

`criterion` holds the variance and its changes, `search` the greedy, exchange and gradient steps,
and `optimal` runs them from several starts and adds a lower bound.

>>> import cdsym as cd
>>> design(cd.kernels.Exponential(1), cd.Interval(0, 1), 5).points
array([0. , 0. , 0.5, 1. , 1. ])
"""

from cdsym.energy.designs.optimal import Design, design

__all__ = ["Design", "design"]
