"""Christoffel functions at huge degrees, their limits, and what theory predicts for them.

Values come from recurrences and closed forms in ball arithmetic, predictions from SymPy formulas,
and extrapolation sees the values alone, so each can check the others. Names load on first use.

>>> import cdsym as cd
>>> degrees = range(1, 601)
>>> values = cd.christoffel_sequence(cd.Interval(), "1/3", degrees, precision=30)
>>> theory = cd.asymptotics.predict(cd.Interval(), "1/3", precision=30)
>>> theory.quantity, theory.formula
('s(n) Lambda_n', sqrt(2)*pi/3)
>>> cd.asymptotics.extrapolate(theory.scaled(degrees, values), degrees).closed_form
sqrt(2)*pi/3
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
