"""L^p Christoffel functions: the least ∫|q|^p dμ, or sup|q|, with q(x) = 1.

For finite p, `fibres` integrates |q|^p along curves that are cut at the zeros of q, `newton`
minimises that integral, and `polish` continues in high precision. `supremum` takes p = ∞.

>>> import cdsym as cd
>>> round(lp_christoffel(cd.Interval(), 1, 1, p=1).value, 10)  # √2 − 1
0.4142135624
"""

from cdsym.cones.lp.function import LpMinimum, lp_christoffel

__all__ = ["LpMinimum", "lp_christoffel"]
