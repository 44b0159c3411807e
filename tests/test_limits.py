"""Input past a limit is refused before anything large is allocated."""

import tracemalloc

import numpy as np
import pytest

import cdsym as cd

GAUSSIAN = cd.kernels.Gaussian(1)
LINE = np.linspace(0, 1, 40_000)
PLANE = np.random.default_rng(0).random((40_000, 2))

TOO_LARGE = {
    "dimension": lambda: cd.Ball(10**9),
    "degree": lambda: cd.CDKernel(cd.Interval(), 10**12),
    "digits": lambda: cd.CDKernel(cd.Interval(), 2, 10**9),
    "exponent of a number": lambda: cd.Interval(0, "1e999999999"),
    "monomials": lambda: cd.moment_matrix(cd.Ball(20), 50),
    "moments": lambda: cd.moment_matrix(cd.Ball(1000), 1),
    "closed-form basis": lambda: cd.CDKernel(cd.Ball(20), 50),
    "monomials of a cloud": lambda: cd.CDKernel(PLANE, 200),
    "pairs": lambda: cd.CDKernel(cd.Interval(), 2).matrix(LINE),
    "vertices": lambda: cd.Polygon(PLANE),
    "draws": lambda: cd.Disk().sample(10**12),
    "power in a formula": lambda: cd.Interval().weighted("x^(10^9)"),
    "equations": lambda: cd.equations(cd.Torus(), 100),
    "sequence": lambda: cd.christoffel_sequence(cd.Interval(), 0, range(10**10)),
    "gauss nodes": lambda: cd.asymptotics.gauss_rule(cd.Interval(), 10**8),
    "hessenberg": lambda: cd.asymptotics.hessenberg(cd.Simplex(2), 10**4),
    "gram matrix": lambda: GAUSSIAN.matrix(LINE),
    "blue": lambda: cd.blue(GAUSSIAN, LINE),
    "cvxpy": lambda: cd.minimum_energy(GAUSSIAN, LINE, solver="cvxpy"),
    "design points": lambda: cd.energy.design(GAUSSIAN, cd.Interval(), 10**7),
    "cone": lambda: cd.christoffel_like(
        cd.Simplex(3), (0, 0, 0), cd.cones.Handelman(["x", "y", "z", "1 - x - y - z"], 500)
    ),
    "lp": lambda: cd.lp_christoffel(cd.Disk(), 200, (0, 0), 3),
    "conditions": lambda: cd.multipoint_christoffel(cd.Interval(), 3, LINE, 1),
    "optimal design": lambda: cd.optimal_design(PLANE, 90),
    "outliers": lambda: cd.outlier_scores(PLANE, 1000),
    "koopman": lambda: cd.clouds.koopman_spectrum(LINE, 30_000),
    "fixtures": lambda: cd.fixtures.make(cd.Ball(5), 30),
    "instances": lambda: cd.claims.claim("", instances=10**12)(lambda: None),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_the_limit(name):
    # The first call also loads modules, which would count as memory.
    with pytest.raises(cd.LimitError, match="limit"):
        TOO_LARGE[name]()
    tracemalloc.start()
    try:
        with pytest.raises(cd.LimitError):
            TOO_LARGE[name]()
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
