"""Christoffel-like functions and optimal design beside cvxpy and the multiplicative algorithm."""

import itertools
import math

import cvxpy
import numpy as np
from harness import compare, timed
from numpy.polynomial import chebyshev

import cdsym as cd

POINTS, TIMED_POINTS = 1000, 20
SOLVERS = {
    "Clarabel": {"solver": cvxpy.CLARABEL},
    "SCS": {"solver": cvxpy.SCS, "eps": 1e-7},
}


def exponents(degree):
    return [(total - j, j) for total in range(degree + 1) for j in range(total + 1)]


def chebyshev_products(points, degree):
    """A well-conditioned basis at points of the plane, one row for each point."""
    x, y = (chebyshev.chebvander(column, degree) for column in points.T)
    return np.column_stack([x[:, i] * y[:, j] for i, j in exponents(degree)])


def module_by_cvxpy(points, degree, settings):
    """One semidefinite program for each point, compiled once, with matrices from a polar rule."""
    squares, masses = np.polynomial.legendre.leggauss(degree)
    angles = 2 * np.pi * np.arange(2 * degree) / (2 * degree)
    nodes = np.kron(np.sqrt((squares + 1) / 2), [np.cos(angles), np.sin(angles)]).T
    weights = np.repeat(masses / 2 / len(angles), len(angles))
    blocks = [
        (lambda x: np.ones(len(x)), degree // 2),
        (lambda x: 1 - (x**2).sum(1), degree // 2 - 1),
    ]
    cost, at_point, parts = 0, 0, []
    for generator, half in blocks:
        basis = chebyshev_products(nodes, half)
        # In an orthonormal basis the cost is a trace, which both solvers find much easier.
        change = np.linalg.inv(np.linalg.cholesky(basis.T * weights * generator(nodes) @ basis)).T
        gram = cvxpy.Variable(change.shape, PSD=True)
        parameter = cvxpy.Parameter(change.shape)
        cost += cvxpy.trace(gram)
        at_point += cvxpy.sum(cvxpy.multiply(parameter, gram))
        parts.append((generator, half, change, parameter))
    problem = cvxpy.Problem(cvxpy.Minimize(cost), [at_point == 1])
    for point in points[:, None]:
        for generator, half, change, parameter in parts:
            row = chebyshev_products(point, half) @ change
            parameter.value = generator(point) * row.T @ row
        yield problem.solve(**settings)


def quadratic_module(degree):
    points = cd.Disk().sample(POINTS, seed=0)

    def ours():
        cone = cd.cones.QuadraticModule(["1 - x^2 - y^2"], degree)
        return cd.christoffel_like(cd.Disk(), points, cone).value

    def peer(name):
        return timed(lambda: [*module_by_cvxpy(points[:TIMED_POINTS], degree, SOLVERS[name])])

    our_time, values = timed(ours)
    (seconds, theirs), name = min((peer(name), name) for name in SOLVERS)
    if not np.allclose(values[:TIMED_POINTS], theirs, rtol=1e-4, atol=0):
        raise SystemExit(f"cdsym and cvxpy with {name} disagree")
    seconds *= POINTS / TIMED_POINTS
    ratio, target = seconds / our_time, 1000
    print(
        f"| quadratic module of the disk, degree {degree}, {POINTS:,} points | {our_time:.3g} s "
        f"| one cvxpy SDP per point ({name}, scaled from {TIMED_POINTS}): {seconds:.3g} s "
        f"| {ratio:,.1f}× | {target}× {'met' if ratio >= target else 'MISSED'} |",
        flush=True,
    )


def diagonal(basis, weights):
    factor = np.linalg.cholesky(basis.T * weights @ basis)
    whitened = basis @ np.linalg.inv(factor).T
    return np.einsum("ij,ij->i", whitened, whitened)


def multiplicative(points, degree, tolerance):
    basis = chebyshev_products(points, degree)
    weights = np.full(len(points), 1 / len(points))
    while (ratios := diagonal(basis, weights) / basis.shape[1]).max() > 1 + tolerance:
        # The floor keeps the weights out of the slow subnormal range.
        weights = np.maximum(weights * ratios, 1e-100)
    return weights


def log_det(points, degree):
    basis = chebyshev_products(points, degree)
    count, rank = basis.shape
    weights = cvxpy.Variable(count, nonneg=True)
    products = (basis[:, :, None] * basis[:, None, :]).reshape(count, -1).T
    matrix = cvxpy.reshape(products @ weights, (rank, rank), "C")
    problem = cvxpy.Problem(cvxpy.Maximize(cvxpy.log_det(matrix)), [cvxpy.sum(weights) == 1])
    problem.solve(solver=cvxpy.CLARABEL)
    return np.maximum(weights.value, 0)


def design(degree, side, tolerance):
    points = np.array([*itertools.product(np.linspace(-1, 1, side), repeat=2)])
    basis = chebyshev_products(points, degree)

    def agree(mine, theirs):
        weights = np.bincount(mine.indices, mine.weights, len(points))
        ours, peers = (np.linalg.slogdet(basis.T * w @ basis)[1] for w in (weights, theirs))
        within_gap = diagonal(basis, weights).max() <= mine.rank * (1 + tolerance)
        return within_gap and math.isclose(ours, peers, abs_tol=10 * tolerance * mine.rank)

    compare(
        f"D-optimal design, degree {degree}, {side} × {side} grid, relative gap {tolerance:g}",
        lambda: cd.optimal_design(points, degree, tolerance=tolerance),
        {
            "multiplicative algorithm": lambda: multiplicative(points, degree, tolerance),
            "cvxpy log_det": lambda: log_det(points, degree),
        },
        target=5,
        agree=agree,
    )


if __name__ == "__main__":
    quadratic_module(12)
    design(6, 41, 1e-6)
