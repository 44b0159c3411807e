"""Recurrences in float64 for sums of classical weights and atoms, with polynomial factors.

Such a measure is the spectral measure of a direct sum of Jacobi matrices, so Lanczos's process
needs no quadrature and no moments, and a step costs as much as a few vector operations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.measures import Empirical, Measure, Mixture, Weighted
from cdsym.progress import track


class _Model(NamedTuple):
    """∫ p·q dμ = ⟨p(J)·start, q(J)·dual⟩, for J with this `diagonal` and these `links` above it."""

    diagonal: Array
    links: Array
    start: Array
    dual: Array

    def times_x(self, vectors: Array) -> Array:
        product = self.diagonal * vectors
        product[..., 1:] += self.links[:-1] * vectors[..., :-1]
        product[..., :-1] += self.links[:-1] * vectors[..., 1:]
        return np.asarray(product)


Classical = Callable[[Measure, int, Floats], tuple[Array, Array]]


def _model(measure: Measure, order: int, floats: Floats, classical: Classical) -> _Model:
    if isinstance(measure, Empirical):
        places, roots = measure.cloud.coordinates(floats)[0], np.sqrt(measure.weights(floats))
        return _Model(places, 0 * places, roots, roots)
    if isinstance(measure, Weighted):
        model = _model(measure.source, order + measure.polynomial_degree, floats, classical)
        dual = 0 * model.dual
        for power in range(measure.polynomial_degree, -1, -1):
            coefficient = floats.number(measure.polynomials[0].get((power,), 0))
            dual = model.times_x(dual) + coefficient * model.dual
        model = model._replace(dual=dual)
    elif isinstance(measure, Mixture):
        parts = [(w, _model(part, order, floats, classical)) for w, part in measure.terms]
        scaled = (part._replace(dual=part.dual * floats.number(w)) for w, part in parts)
        model = _Model(*map(np.hstack, zip(*scaled, strict=True)))
    else:
        shifts, products = classical(measure, order, floats)
        first = np.eye(1, order)[0]
        return _Model(shifts, np.append(np.sqrt(products[:-1]), 0), first, first)
    return model._replace(dual=model.dual / (model.start @ model.dual if measure.normalize else 1))


def lanczos(measure: Measure, count: int, floats: Floats, classical: Classical) -> Array:
    """The rows b_k and c_k for k < count; `classical` gives b_k and c_{k+1} of the parts."""
    model = _model(measure, count + 1, floats, classical)
    current, previous = np.array([model.start, model.dual]), np.zeros((2, len(model.start)))
    table, size = np.empty((2, count)), len(model.start)
    # Rounding differs from step to step, and so must the moves that stand for it.
    moves = floats.array(np.ones((2, size + count)))
    for k in track(range(count), "Lanczos"):
        product = current[0] @ current[1]
        root = np.sqrt(product)
        current = current * (moves[:, k : k + size] / root)
        raised = model.times_x(current)
        shift = raised[0] @ current[1]
        current, previous = raised - shift * current - root * previous, current
        table[:, k] = shift, product
    return table
