"""Arrays in, matplotlib figures out. This layer knows no measure.

>>> import numpy as np
>>> x = np.linspace(-1, 1, 50)
>>> curves(x, {"x²": x**2}).axes[0].get_lines()[0].get_label()
'x²'
"""

from cdsym.plotting.canvas import axes_for, literal, save
from cdsym.plotting.functions import curves, level_sets, values_at_points

__all__ = ["axes_for", "curves", "level_sets", "literal", "save", "values_at_points"]
