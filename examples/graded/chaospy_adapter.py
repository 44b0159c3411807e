"""The PyPI package chaospy.

It covers the families moments, orthogonal_polynomials, recurrence and gauss, for the measures
interval, jacobi and normal.
"""

import chaospy
import numpy as np
from serving import serve


def distribution(measure):
    if measure["type"] == "normal":
        return chaospy.Normal(measure["mean"], measure["std"])
    if measure["type"] == "interval":
        return chaospy.Uniform(measure["a"], measure["b"])
    return chaospy.Beta(measure["beta"] + 1, measure["alpha"] + 1, measure["a"], measure["b"])


def answer(family, given):
    law = distribution(given["measure"])
    if family == "gauss":
        nodes, weights = chaospy.generate_quadrature(given["count"] - 1, law, rule="gaussian")
        return {"nodes": nodes, "weights": weights}
    degree = given["degree"]
    if family == "moments":
        return {"moments": [law.mom(k) for k in range(degree + 1)]}
    if family == "recurrence":
        shifts, products = law.ttr(np.arange(degree + 1))
        return {"b": shifts[:-1], "a_squared": products[1:]}
    polynomials, norms = chaospy.generate_expansion(degree, law, retall=True)
    coefficients = np.zeros((degree + 1, degree + 1))
    for (power,), column in polynomials.todict().items():
        coefficients[:, power] = column
    return {"coefficients": coefficients, "squared_norms": norms}


if __name__ == "__main__":
    serve(answer)
