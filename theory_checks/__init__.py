"""The catalogue that `cdsym check` runs, written on cdsym's public API alone.

One side of each claim comes from cdsym. The other comes from the formula under test, or from a
textbook route in `textbook.py`. A claim's id is its chapter followed by its name:

>>> import cdsym as cd
>>> (claim,) = cd.claims.select(cd.claims.load(), "christoffel.line.endpoint_value")
>>> cd.claims.check(claim).verdict
'exact'
"""

CHAPTERS = (
    "christoffel.introduction",
    "christoffel.basics",
    "christoffel.line",
    "christoffel.circle",
    "christoffel.domains",
    "christoffel.singular",
    "christoffel.samples",
    "christoffel.statistics",
    "christoffel.support",
    "christoffel.applications",
    "christoffel.perturbations",
    "christoffel.extensions",
    "christoffel.later",
    "energy.optimality",
    "energy.positivity",
    "energy.estimators",
    "energy.bounds",
    "energy.limits",
    "energy.reduced",
    "energy.optima",
    "energy.conjectures",
    "energy.smit",
    "energy.structure",
)
