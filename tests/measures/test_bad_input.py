import numpy as np
import pytest
import sympy

import cdsym as cd

x, y, z = sympy.symbols("x y z")
DISK = cd.CDKernel(cd.Disk(), 2)

CASES = [
    (lambda: cd.Circle().weighted("1 - x^2 - y^2"), "no positive mass"),
    (lambda: cd.CDKernel(cd.Disk(), -1), "degree must not be negative"),
    (lambda: cd.moment_matrix(cd.Disk(), 1.5), "degree must be an integer"),
    (lambda: cd.CDKernel(cd.Disk(), 2, "double"), "precision must be"),
    (lambda: cd.CDKernel(cd.Disk(), 2, 0), "at least 1"),
    (lambda: cd.CDKernel(cd.Disk(), 2, noise=-1), "noise"),
    (lambda: cd.Empirical([0, 1], [1, -1]), "weight 1 is negative"),
    (lambda: cd.Empirical([0, 1], [0, 0]), "no mass"),
    (lambda: cd.Empirical([0, 1], [1]), "2 points but 1 weights"),
    (lambda: cd.Empirical([0, 1], [1, np.nan]), "NaN"),
    (lambda: cd.Mixture([(-1, cd.Disk()), (2, cd.Disk())]), "negative"),
    (lambda: cd.Mixture([(1, cd.Disk()), (2, cd.Sphere())]), "dimension"),
    (lambda: cd.Empirical(np.array([[0, 1], [np.nan, 2]])), "entry 1 holds NaN"),
    (lambda: cd.Empirical([(0, 1), (float("inf"), 2)]), "finite"),
    (lambda: cd.Empirical([(0, 1), (2,)]), "ragged"),
    (lambda: cd.Empirical([]), "empty"),
    (lambda: cd.Empirical(np.empty((0, 2))), "empty"),
    (lambda: cd.Empirical([(0, None)]), "real number"),
    (lambda: cd.Empirical(np.zeros((2, 2, 2))), "shape"),
    (lambda: DISK.diagonal((1, 2, 3)), "wrong dimension"),
    (lambda: DISK.diagonal(1), "wrong dimension"),
    (lambda: DISK.diagonal((1j, 0)), "real number"),
    (lambda: DISK.diagonal(("__import__('os')", 0)), "not a number"),
    (lambda: DISK([(0, 0)] * 2, [(0, 1)] * 3), "cannot pair"),
    (lambda: cd.CDKernel(cd.Circle(), 2)((1, 0), (0, 0)), "off the variety"),
    (lambda: cd.Disk().moment((1,)), "wrong dimension"),
    (lambda: cd.Disk(radius=0), "radius must be greater than 0"),
    (lambda: cd.Disk(center=(1, 2, 3)), "center"),
    (lambda: cd.Interval(1, 1), "greater than"),
    (lambda: cd.Jacobi(-1, 0), "alpha"),
    (lambda: cd.Torus(1, 2), "at least 2"),
    (lambda: cd.Interval(0, x), "x is a variable"),
    (lambda: cd.Polygon([(0, 0), (2, 2), (2, 0), (0, 1)]), "crosses"),
    (lambda: cd.Polygon([(0, 0), (1, 1), (2, 2)]), "no area"),
    (lambda: cd.Disk().weighted(z), "z is not a variable"),
    (lambda: cd.Disk().weighted(sympy.exp(x)), "not a polynomial"),
    (lambda: cd.Interval().weighted(x), "negative at"),
    (lambda: cd.Empirical([0, 1, 5]).weighted(x - 1), r"negative at \[0.0\]"),
    (lambda: cd.Density(x, (-1, 2)), "negative"),
    (lambda: cd.CDKernel(cd.Moments([1, 0, 1]), 2), "missing"),
    (lambda: cd.CDKernel(cd.Torus(sympy.Symbol("R"), 1), 2, 30), "symbolic"),
]
INDEFINITE = [
    cd.Moments([1, 0, -1, 0, 1]),
    cd.Moments([1, 0, 1, 0, "0.999999999999999999999999999999"]),
    cd.Moments([1.0, 0.0, 1.0, 0.0, 0.5]),
    cd.Moments([1, 0, 0, 1, 1]),
    cd.Moments([1.0, 0.0, 0.0, 1.0, 1.0]),
    cd.Moments([1, 1, 1, 2, 9]),
    cd.Moments([1, 0, "1/3", 0, "1/5", 0, "1/7", 0]).weighted(1 + 3 * x),
]


@pytest.mark.parametrize(("call", "cause"), CASES)
def test_errors_name_the_cause(call, cause):
    with pytest.raises(cd.InputError, match=cause) as caught:
        call()
    assert isinstance(caught.value, ValueError) and isinstance(caught.value, cd.CdsymError)


@pytest.mark.parametrize("function", [cd.CDKernel, cd.moment_matrix])
@pytest.mark.parametrize("precision", [None, "exact", 30, "float"])
@pytest.mark.parametrize("measure", INDEFINITE)
def test_indefinite_moments(function, measure, precision):
    with pytest.raises(cd.NotPositiveError, match="not positive semidefinite"):
        function(measure, 2, precision)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cd.CDKernel(cd.Ball(20), 50),
        lambda: cd.CDKernel(np.zeros((5, 20)), 50),
        lambda: cd.moment_matrix(cd.Sphere(20), 50),
        lambda: cd.CDKernel(cd.Interval(), 10**12),
        lambda: cd.CDKernel(cd.Disk(), 500).polynomial(),
        lambda: cd.CDKernel(cd.Disk(), 2, 10**9),
        lambda: cd.Ball(10**9),
        lambda: cd.Interval(0, "1e999999999"),
        lambda: cd.Disk().weighted((1 + x) ** 10**9),
        lambda: cd.Disk().sample(10**12),
    ],
)
def test_sizes_past_a_limit(call):
    with pytest.raises(cd.LimitError, match="limit"):
        call()
