"""The textbook recipe in NumPy: monomials, a moment matrix, a solve.

It covers the families moment_matrix, rank, kernel and christoffel, for atoms.
"""

import itertools

import numpy as np
from serving import serve


def monomials(points, degree):
    points = np.array(points)
    axes = range(points.shape[1])
    factors = (
        f for n in range(degree + 1) for f in itertools.combinations_with_replacement(axes, n)
    )
    return np.array([points[:, list(f)].prod(axis=1) for f in factors])


def answer(family, given):
    measure, degree = given["measure"], given["degree"]
    weights = np.array(measure["weights"])
    weights /= weights.sum() if measure["normalize"] else 1
    design = monomials(measure["points"], degree)
    matrix = design * weights @ design.T
    if family in ("moment_matrix", "rank"):
        return {"matrix": matrix, "rank": np.linalg.matrix_rank(matrix)}
    left, right = monomials(given["x"], degree), monomials(given.get("y", given["x"]), degree)
    kernel = (left * np.linalg.solve(matrix, right)).sum(axis=0)
    return {family: kernel if family == "kernel" else 1 / kernel}


if __name__ == "__main__":
    serve(answer)
