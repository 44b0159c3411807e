"""OLSE, BLUE and minima on finite sets against textbook formulas, enumeration and cvxpy."""

import itertools
import pickle

import cvxpy
import mpmath
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees
from scipy.spatial.distance import cdist
from sympy import Rational

import cdsym as cd
from cdsym.energy import NotConvexError, compare, kernels

GRID = [Rational(j, 6) for j in range(7)]


def cauchy_gram(points, k):
    return sympy.Matrix([[1 / (1 + k**2 * (x - y) ** 2) for x in points] for y in points])


@pytest.mark.parametrize("precision", PRECISIONS)
def test_estimators_follow_the_textbook(precision):
    gram, f, y = cauchy_gram(GRID, 2), sympy.Matrix(GRID) + sympy.ones(7, 1), list(range(7))[::-1]
    best = gram.inv() * f / f.dot(gram.inv() * f)
    for estimator, weights in ((cd.blue, best), (cd.olse, f / f.dot(f))):
        found = estimator(kernels.Cauchy("1/2"), GRID, "1 + x", y, precision)
        assert_agrees(found.variance, weights.dot(gram * weights), precision)
        assert_agrees(found.weights[0], weights[0], precision)
        assert_agrees(found.estimate, weights.dot(y), precision)


def test_large_blue_has_the_markov_variance():
    x = np.sort(np.random.default_rng(0).random(150))
    expected = 1 / (1 + np.tanh(3 * np.diff(x) / 2).sum())
    for precision in ("float", 20):
        found = cd.blue(kernels.Exponential("1/3"), x, precision=precision)
        assert float(found.variance) == pytest.approx(expected, rel=1e-10)


def test_duplicates_and_singular_matrices():
    doubled = [0, 0, "1/2", 1]
    assert cd.blue(kernels.Cauchy(2), doubled).weights[:2] == [Rational(5, 6)] * 2
    assert cd.olse(kernels.Triangular(1), doubled).variance == Rational(9, 16)
    assert cd.blue(kernels.Brownian(), [0.0, 0.5]).variance == 0
    assert cd.blue(kernels.Formula("1 + cos(pi*t)"), GRID).variance == pytest.approx(1)


def test_bounds_on_the_efficiency():
    found = compare(kernels.Cauchy(2), [0, "1/2", 1])
    assert (found.efficiency, found.potential_bound) == (Rational(205, 237), Rational(229, 237))
    assert found.signed_potential_bound <= found.efficiency
    low, _, high = np.linalg.eigvalsh(np.array(cauchy_gram([0, 0.5, 1], 0.5), dtype=float))
    for precision in PRECISIONS:
        bound = compare(kernels.Cauchy(2), [0, "1/2", 1], precision=precision).kantorovich_bound
        assert float(bound) == pytest.approx(4 * low * high / (low + high) ** 2)
    best = cd.Signed([0, "1/2", 1], ["5/3", "-7/3", "5/3"])
    assert found.mmd_squared == kernels.Cauchy(2).mmd([0, "1/2", 1], best, squared=True)


def by_enumeration(gram):
    for size in range(1, gram.rows + 1):
        for support in map(list, itertools.combinations(range(gram.rows), size)):
            v = gram[support, support].LUsolve(sympy.ones(size, 1))
            if min(v) > 0 and min(gram[:, support] * v) >= 1:
                return 1 / sum(v), support
    raise AssertionError


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_minimum_matches_enumeration(precision, solver):
    gram = cauchy_gram(GRID, 2)
    energy, support = by_enumeration(gram)
    found = cd.minimum_energy(kernels.Gram(gram), precision=precision, solver=solver)
    assert_agrees(found.energy, energy, precision)
    assert found.indices.tolist() == support
    assert found.evidence == {"exact": "exact", 40: "certified", "float": "estimated"}[precision]
    assert pickle.loads(pickle.dumps(found)).as_dict() == found.as_dict()


PROFILES = [
    (kernels.Exponential(0.2), lambda t: np.exp(-5 * t)),
    (kernels.Matern32(0.1), lambda t: (1 + 10 * t) * np.exp(-10 * t)),
    (kernels.Gaussian(0.1), lambda t: np.exp(-100 * t * t)),
    (kernels.Power(0.5), lambda t: -np.sqrt(t)),
    (kernels.Power(2), lambda t: -t * t),
]


@pytest.mark.parametrize(("kernel", "profile"), PROFILES, ids=lambda value: str(value)[:12])
@pytest.mark.parametrize(("count", "seed"), [(40, 0), (120, 1), (900, 2)])
def test_random_problems_are_optimal_and_agree_with_cvxpy(kernel, profile, count, seed):
    points = np.random.default_rng(seed).random((count, 2))
    found = cd.minimum_energy(kernel, points, cross_check=count < 200)
    potentials = profile(cdist(points, found.points)) @ found.weights
    assert found.weights.min() > 0 and found.weights.sum() == pytest.approx(1)
    assert found.weights @ potentials[found.indices] == pytest.approx(found.energy, rel=1e-12)
    assert potentials.min() >= found.energy - 1e-10 * abs(found.energy)
    if count < 200:
        assert found.cross_check["cvxpy"] == pytest.approx(found.energy, rel=1e-7)


def test_many_candidates_need_no_matrix():
    points = np.random.default_rng(0).random((30_000, 2))
    found = cd.minimum_energy(kernels.Gaussian(0.3), points)
    potentials = np.exp(-((cdist(points, found.points) / 0.3) ** 2)) @ found.weights
    assert potentials.min() == pytest.approx(found.energy, rel=1e-10)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_constraints(precision):
    options = {
        "bounds": (0, "1/5"),
        "moments": {1: "2/5"},
        "constraints": lambda w: [w[3] >= 0.125],
    }
    found = cd.minimum_energy(kernels.Cauchy("1/2"), GRID, precision=precision, **options)
    w, x = cvxpy.Variable(7), np.array(GRID, dtype=float)
    stated = [w >= 0, w <= 0.2, sum(w) == 1, x @ w == 0.4, w[3] >= 0.125]
    objective = cvxpy.quad_form(w, np.array(cauchy_gram(GRID, 2), dtype=float))
    assert float(found.energy) == pytest.approx(
        cvxpy.Problem(cvxpy.Minimize(objective), stated).solve()
    )
    with mpmath.workdps(50):
        assert_agrees(np.dot(found.points, found.weights), Rational(2, 5), precision)


def test_nonlinear_and_infeasible_constraints():
    gram = kernels.Gram([[1, 0], [0, 3]])
    found = cd.minimum_energy(gram, constraints=lambda w: [cvxpy.sum_squares(w) <= 0.52])
    assert found.energy == pytest.approx(0.84, rel=1e-8)
    with pytest.raises(cd.InputError, match="no weights satisfy"):
        cd.minimum_energy(gram, bounds=(0, 0.3))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_unbounded_signed_problem(precision):
    found = cd.minimum_energy(kernels.Power(2), [0, "1/2", 1], True, precision)
    a, b, c = map(float, found.direction)
    assert found.status == "unbounded" and float(found.energy) == -np.inf
    assert a > 0 and (b, c) == pytest.approx((-2 * a, a))


def test_witness_against_convexity():
    with pytest.raises(NotConvexError) as caught:
        cd.minimum_energy(kernels.Triangular(0.5), np.random.default_rng(0).random((300, 2)))
    points, weights = caught.value.points, caught.value.weights
    assert abs(weights.sum()) < 1e-12
    assert weights @ np.maximum(0, 1 - 2 * cdist(points, points)) @ weights < -1e-3
    barely = 1 + Rational(1, 10**30)
    with pytest.raises(NotConvexError):
        cd.minimum_energy(kernels.Gram([[1, barely], [barely, 1]]), precision="exact")
