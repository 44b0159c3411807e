"""The PyPI package ecf. It covers the family christoffel, for atoms of equal weight."""

import numpy as np
from ecf import EmpiricalChristoffelFunction
from serving import serve


def answer(family, given):
    measure = given["measure"]
    if len(set(measure["weights"])) > 1:
        raise ValueError("ecf takes no weights")
    # By default it would project the points on four principal components.
    model = EmpiricalChristoffelFunction(given["degree"], n_components=None)
    model.fit(np.array(measure["points"]))
    return {"christoffel": 1 / model.decision_function(np.array(given["x"]))}


if __name__ == "__main__":
    serve(answer)
