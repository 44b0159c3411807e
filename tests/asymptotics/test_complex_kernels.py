"""Polynomials in z, against Gram matrices that are solved directly."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees
from sympy import I, Rational

import cdsym as cd
from cdsym.asymptotics import CircleWeight, ComplexKernel, Verblunsky, hessenberg, verblunsky

Z, W = Rational(1, 3) + I / 5, Rational(-1, 2) + 2 * I


def gram_matrix(measure, degree):
    x, y = sympy.symbols("x y")

    def entry(j, k):
        terms = sympy.Poly((x + I * y) ** j * (x - I * y) ** k, x, y).terms()
        return sum(c * measure.moment(e, "exact") for e, c in terms)

    return sympy.Matrix(degree + 1, degree + 1, entry)


def assert_close(value, expected, precision):
    if precision == "exact":
        assert sympy.expand(value - expected) == 0
        return
    for part, truth in zip(
        (value.real, value.imag), sympy.expand(expected).as_real_imag(), strict=True
    ):
        assert_agrees(part, truth, precision, scale=10 * abs(complex(expected)) + 1)


@pytest.mark.parametrize(
    "measure",
    [
        cd.Disk(center=(1, 2), radius=3, exponent="1/2"),
        cd.Circle(),
        cd.Circle().weighted("3 + x + y + x*y"),
        cd.Mixture([(1, cd.Circle()), (1, cd.Empirical([("3/5", "4/5")]))]),
        cd.Mixture([(1, cd.Disk()), (1, cd.Empirical([(2, 1)]))]),
        CircleWeight("2 + sin(t) + cos(2*t)"),
        Verblunsky(["1/2 + i/3", "i/4"]),
        cd.Polygon([(0, 0), (2, 0), (1, 1), (0, 3)]),
        cd.Empirical([(0, 0), (1, 0), (0, 1), (2, 1), (-1, 3)], [1, 2, 3, 4, 5]),
    ],
    ids=str,
)
def test_kernel_matches_the_definition(measure):
    v, w = (sympy.Matrix([point**k for k in range(4)]) for point in (Z, W))
    solved = gram_matrix(measure, 3).inv().expand() * v
    for precision in PRECISIONS:
        kernel = ComplexKernel(measure, 3, precision)
        assert_close(kernel(Z, W), (w.H * solved)[0], precision)
        assert_agrees(kernel.diagonal("1/3 + i/5"), sympy.expand((v.H * solved)[0]), precision)


@pytest.mark.parametrize(
    "measure",
    [
        cd.Disk(center=(1, 2), radius=3),
        cd.Circle().weighted("3 + x + y"),
        cd.Polygon([(0, 0), (2, 0), (1, 1), (0, 3)]),
    ],
    ids=str,
)
def test_many_points_in_floats(measure):
    z = np.array([0.3 + 0.2j, -1j, 2, 1e36])
    v = np.vander(z, 5, increasing=True)
    inverse = np.linalg.inv(np.array(gram_matrix(measure, 4), dtype=complex))
    expected, kernel = v @ inverse.T @ v.conj().T, ComplexKernel(measure, 4)
    assert kernel.diagonal(z) == pytest.approx(expected.diagonal().real, rel=1e-8)
    assert kernel(z[:3], z[2::-1]) == pytest.approx(expected[[0, 1, 2], [2, 1, 0]], rel=1e-8)


def test_floats_within_rounding_are_one_atom():
    closed_curve = np.exp(2j * np.pi * np.arange(9) / 8)
    assert [ComplexKernel(closed_curve, 8, p).rank for p in (None, 30, "exact")] == [8, 8, 9]
    values = ComplexKernel(["3/10", "i"], 2).diagonal([0.3, 0.1 + 0.2, 0.3001])
    assert values == pytest.approx([2, 2, np.inf])


def test_cloud_at_its_own_points():
    z = np.random.default_rng(0).normal(size=(300, 2)) @ [1, 1j]
    values = ComplexKernel(z, 100).diagonal(z)
    assert values.mean() == pytest.approx(101) and values.max() <= 300 * (1 + 1e-8)


def test_circle_weight_moments_against_integrals():
    measure, t = CircleWeight("2 + sin(t) + cos(2*t)"), sympy.Symbol("t")
    for a, b in [(0, 1), (2, 1), (0, 3), (2, 0), (1, 2)]:
        integrand = (2 + sympy.sin(t) + sympy.cos(2 * t)) * sympy.cos(t) ** a * sympy.sin(t) ** b
        mean = mpmath.quad(sympy.lambdify(t, integrand, "mpmath"), [-np.pi, 0, np.pi]) / (4 * np.pi)
        assert float(measure.moment((a, b))) == pytest.approx(float(mean), abs=1e-12)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_verblunsky_coefficients_and_their_orientation(precision):
    # Turning 1 + cos θ by a right angle multiplies α_k by (−i)^(k+1).
    for measure in (cd.Circle().weighted("1 + y"), CircleWeight("1 + sin(t)")):
        for k, alpha in enumerate(verblunsky(measure, 6, precision)):
            assert_close(alpha, (-1) ** k * (-I) ** (k + 1) / (k + 2), precision)
    # A mixture hides the coefficients, so that they must come back from the moments.
    hidden = cd.Mixture([(1, Verblunsky([Z, I / 4]))])
    for alpha, truth in zip(verblunsky(hidden, 3, precision), [Z, I / 4, 0], strict=True):
        assert_close(alpha, sympy.S(truth), precision)


def test_circle_by_quadrature_and_at_high_degree():
    (alpha,) = verblunsky(CircleWeight("exp(cos(t))"), 1, 30)
    assert_agrees(alpha.real, sympy.besseli(1, 1) / sympy.besseli(0, 1), 30)
    for measure in (cd.Circle().weighted("1 + x"), CircleWeight("1 + cos(t)")):
        assert_agrees(ComplexKernel(measure, 2000, 30).christoffel(0), Rational(2002, 4002), 30)
    # Products of waves reach the sum of their frequencies.
    product = CircleWeight("2 + cos(t)*cos(2*t)")
    assert product.moment((3, 0)) == Rational(1, 8)


def test_samples_follow_the_measure():
    for measure in (Verblunsky([Z]), CircleWeight("1 + sin(t)")):
        mean = [float(measure.moment(e)) for e in ((1, 0), (0, 1))]
        assert measure.sample(20_000, seed=0).mean(axis=0) == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize("precision", ["float", 20])
def test_hessenberg_matrix_and_kernel_of_a_cloud(precision):
    z = np.random.default_rng(0).normal(size=(80, 2)) @ [1, 0.3 + 1j] + 0.5j
    q, r = np.linalg.qr(np.vander(z, 7, increasing=True))
    q = q * (np.diag(r) / abs(np.diag(r)))
    found = np.array(hessenberg(z, 6, precision).tolist(), dtype=complex)
    assert found == pytest.approx(q.conj().T @ (z[:, None] * q), abs=1e-9)
    kernel = ComplexKernel(z, 6, precision)
    assert np.array(kernel(z[:3], z[5]), complex) == pytest.approx(80 * q[:3] @ q[5].conj())
    sequence = np.array(kernel.sequence(z[0]), float)
    assert 1 / sequence == pytest.approx(80 * np.cumsum(abs(q[0]) ** 2))


def test_atoms_are_the_eigenvalues_and_end_the_rank():
    atoms = [1, I, -2 + I]
    x, matrix = sympy.Symbol("x"), hessenberg(atoms, 2)
    determinant = (x * sympy.eye(3) - matrix).det()
    assert sympy.expand(determinant - sympy.prod(x - atom for atom in atoms)) == 0
    for precision in PRECISIONS:
        kernel = pickle.loads(pickle.dumps(ComplexKernel([*atoms, 1], 5, precision)))
        assert kernel.rank == 3
        assert [float(p) for p in kernel.diagonal([1, "i", 0])] == pytest.approx([2, 4, np.inf])
        assert kernel.christoffel(0) == 0


def test_measure_on_the_line_at_a_complex_point():
    assert ComplexKernel(cd.Interval(), 2).diagonal("i") == 1 + 3 + 5 * 4


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ComplexKernel(cd.Sphere(), 2), "plane"),
        (lambda: ComplexKernel(cd.Simplex(2), 10**4), "limit"),
        (lambda: ComplexKernel([0, 1j], 3)(0, 2), "atoms"),
        (lambda: ComplexKernel([1j, float("nan")], 1), "finite"),
        (lambda: hessenberg([0, 1j], 2), "distinct"),
        (lambda: verblunsky(cd.Disk(), 2), "unit circle"),
        (lambda: Verblunsky(["3/5 + 4/5*i"]), "inside"),
        (lambda: CircleWeight(1, 0, 7), "longer"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(cd.InputError, match=words):
        call()
