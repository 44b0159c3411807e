"""Minimum energy on an interval, a box, a ball or a sphere.

`solve` tries routes in turn until one closes the gap: `symbolic` derivations, `atoms` refined by
Newton's method (on a ball, whole spheres: `rings`), `densities` on a line, and `cells` on a box.
`bounds` proves a lower bound on the potential from the polynomial models of `models`.

>>> import cdsym as cd
>>> cd.minimum_energy(cd.kernels.Triangular("2/5"), cd.Interval(0, 1), precision="exact").energy
7/24
"""
