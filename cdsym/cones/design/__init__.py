"""Optimal designs for polynomial regression.

`criteria` gives each criterion's sensitivity function, `weights` solves a finite set, `support`
moves the points within a domain, `symmetric` takes intervals, balls and spheres, and `rounding`
turns weights into whole runs.

>>> import cdsym as cd
>>> design = optimal_design(cd.Interval(), 2)
>>> design.points.ravel().round(8) + 0, design.weights.round(8)
(array([-1.,  0.,  1.]), array([0.33333333, 0.33333333, 0.33333333]))
"""

from cdsym.cones.design.function import optimal_design
from cdsym.cones.design.records import Design, Runs

__all__ = ["Design", "Runs", "optimal_design"]
