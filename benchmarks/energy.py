"""Minimum energy on random points of the unit square, kernel matrix included.

Run with `python benchmarks/energy.py`. cdsym must reach a relative gap of 1e-10.
"""

import functools
import tracemalloc

import cvxpy
import numpy as np
import piqp
from harness import compare, within
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

import cdsym as cd

KERNELS = {
    "exp(−5t)": (lambda: cd.kernels.Exponential("1/5"), lambda t: np.exp(-5 * t)),
    "(1+10t)exp(−10t)": (
        lambda: cd.kernels.Matern32("1/10"),
        lambda t: (1 + 10 * t) * np.exp(-10 * t),
    ),
    "exp(−20t²)": (lambda: cd.kernels.Gaussian(20**-0.5), lambda t: np.exp(-20 * t * t)),
}


def by_cdsym(make_kernel, points):
    result = cd.minimum_energy(make_kernel(), points)
    if not result.gap <= 1e-10 * result.energy:
        raise SystemExit(f"the relative gap is {result.gap / result.energy:.2g}")
    return result.energy


def by_clarabel(gram):
    w = cvxpy.Variable(len(gram), nonneg=True)
    objective = cvxpy.Minimize(cvxpy.quad_form(w, cvxpy.psd_wrap(gram)))
    cvxpy.Problem(objective, [cvxpy.sum(w) == 1]).solve(solver=cvxpy.CLARABEL)
    return w.value


def by_piqp(gram):
    count, solver = len(gram), piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-11
    ones = np.ones((1, count), order="F")
    solver.setup(gram.T, np.zeros(count), ones, np.ones(1), x_l=np.zeros(count))
    solver.solve()
    return solver.result.x


def by_nnls(gram):
    factor = cholesky(gram + 1e-12 * np.eye(len(gram)))
    v = nnls(factor, solve_triangular(factor, np.ones(len(gram)), trans="T"), maxiter=10**5)[0]
    return v / v.sum()


def by_peer(solver, profile, points):
    gram = profile(cdist(points, points))
    weights = solver(gram)
    return weights @ gram @ weights


def agree(ours, theirs):
    return abs(ours - theirs) <= 1e-5 * ours


def main():
    points = np.random.default_rng(0).random((2000, 2))
    for name, (make_kernel, profile) in KERNELS.items():
        ours = functools.partial(by_cdsym, make_kernel, points)
        piqp_run, nnls_run, clarabel_run = (
            functools.partial(by_peer, solver, profile, points)
            for solver in (by_piqp, by_nnls, by_clarabel)
        )
        title = f"minimum energy, 2,000 points, {name}"
        compare(title, ours, {"PIQP": piqp_run, "SciPy nnls": nnls_run}, 2, agree)
        compare(title, ours, {"cvxpy + Clarabel": clarabel_run}, 10, agree)
    many = np.random.default_rng(1).random((10**6, 2))
    large = functools.partial(by_cdsym, KERNELS["exp(−20t²)"][0], many)
    within("minimum energy, 10⁶ points, exp(−20t²)", large, 60)
    tracemalloc.start()
    large()
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    print(f"| its peak allocation | {peak:.2f} GB | | | 1 GB {'met' if peak <= 1 else 'MISSED'} |")


if __name__ == "__main__":
    main()
