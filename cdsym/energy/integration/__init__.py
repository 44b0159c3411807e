"""Energies, potentials and discrepancies.

`parts` splits a measure into atoms and parametrised charts. `reductions` turns a pair of those
into a closed form or an integral of few variables, and `integrals` evaluates it. `pairs` adds the
pairs up, and `functionals` raises the effort until the precision asked for is reached.

>>> import cdsym as cd
>>> cd.kernels.Riesz(1).energy(cd.Ball(3), precision="exact")
6/5
"""
