"""Minimum energy on a finite set.

`working_set` finds the support in floats, and `active_set` finishes in any arithmetic. `bordered`
solves the signed problem, which is also the BLUE. `program` states the problem in cvxpy, with a
user's constraints. `convexity` proves that the problem is convex, or finds a witness against it.

>>> import cdsym as cd
>>> cd.minimum_energy(cd.kernels.Cauchy("1/2"), [0, "1/2", 1], precision="exact").weights
[5/12, 1/6, 5/12]
"""
