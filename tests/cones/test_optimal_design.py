"""Optimal designs against the known ones, and against the equivalence theorem on a fine grid."""

import itertools
import json
import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from oracles import assert_agrees, exponents
from sympy import Rational

import cdsym as cd

U, SQUARE = cd.Interval(), cd.Box([(-1, 1), (-1, 1)])
GRID = np.array([*itertools.product(np.linspace(-1, 1, 21), repeat=2)])


def monomials(points, degree):
    points = np.asarray(points, dtype=float)
    return np.prod(points[:, None, :] ** np.array(exponents(points.shape[1], degree)), axis=2)


def excess(design, points, loss=None):
    """The largest sensitivity at `points` over its level, less one, by the textbook formulas."""
    rows, at = monomials(design.points, design.degree), monomials(points, design.degree)
    inverse = np.linalg.pinv(rows.T * np.asarray(design.weights, float) @ rows, 1e-12)
    middle = inverse if loss is None else inverse @ loss @ inverse
    level = design.rank if loss is None else np.trace(inverse @ loss)
    return (at @ middle * at).sum(axis=1).max() / level - 1


@pytest.mark.parametrize("precision", ["exact", 40, "float"])
def test_lobatto_points(precision):
    design = cd.optimal_design(cd.Interval(0, 2), 4, precision=precision)
    assert_agrees(design.points[3][0], 1 + sympy.sqrt(Rational(3, 7)), precision)
    assert_agrees(design.weights[0], Rational(1, 5), precision)


def test_the_known_designs_of_degree_two():
    square = cd.optimal_design(SQUARE, 2)
    kinds = np.abs(square.points).sum(axis=1).round(7)
    known = {2: 0.145791, 1: 0.080161, 0: 0.096193}
    assert len(kinds) == 9 and square.weights == pytest.approx([known[k] for k in kinds], abs=1e-6)
    triangle = cd.optimal_design(cd.Simplex(2), 2)
    assert triangle.weights == pytest.approx([1 / 6] * 6, abs=1e-9)
    assert np.allclose(
        2 * triangle.points, [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0)], atol=1e-8
    )
    for dim in (2, 3):
        ball = cd.optimal_design(cd.Ball(dim), 2)
        radii = np.linalg.norm(ball.points, axis=1).round(9)
        assert set(radii) == {0, 1}
        assert ball.weights[radii == 0].sum() == pytest.approx(1 / math.comb(dim + 2, 2))


def test_a_regular_polygon_on_a_circle():
    design = cd.optimal_design(cd.Circle((1, 0), 2), 1, precision="exact")
    assert design.points == [[0, -sympy.sqrt(3)], [0, sympy.sqrt(3)], [3, 0]]


def test_digits():
    triangle = cd.optimal_design(cd.Simplex(2), 3, precision=30)
    assert_agrees(triangle.points[1][1], (1 - 1 / sympy.sqrt(5)) / 2, 30)
    assert_agrees(max(cd.optimal_design(cd.Ball(3), 2, precision=30).weights), Rational(1, 10), 30)
    corner = cd.optimal_design(cd.Polygon([(0, 0), ("1/3", 0), (0, "1/7")]), 1, precision=30)
    assert_agrees(corner.points[2][0], Rational(1, 3), 30)
    # The A-optimal line on {0, 1} has weights in the ratio √2 : 1.
    line = cd.optimal_design([0, "1/2", 1], 1, "A", precision=30)
    assert_agrees(line.weights[0], 2 - sympy.sqrt(2), 30)
    assert cd.optimal_design(range(5), 2, precision="exact").weights == [Rational(1, 3)] * 3
    with pytest.raises(cd.UndecidedError, match="rational"):
        cd.optimal_design([*itertools.product((-1, 0, 1), repeat=2)], 2, precision="exact")


@pytest.mark.parametrize(
    ("domain", "degree", "criterion"),
    [
        (U, 7, "A"),
        (U, 7, "I"),
        (SQUARE, 4, "D"),
        (SQUARE, 3, "I"),
        (cd.Disk((1, 0), 2), 5, "D"),
        (cd.Disk(), 4, "I"),
        (cd.Disk(), 2, "A"),
        (cd.Ball(3), 3, "D"),
        (cd.Simplex(2), 4, "D"),
        (cd.Sphere(), 3, "D"),
        (cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]), 2, "D"),
    ],
)
def test_the_equivalence_theorem_on_domains(domain, degree, criterion):
    design = cd.optimal_design(domain, degree, criterion)
    moments = cd.moment_matrix(domain, degree, "float").matrix
    loss = {"D": None, "A": np.eye(len(moments)), "I": moments}[criterion]
    assert design.gap <= 1e-9 * design.level and design.weights.sum() == pytest.approx(1)
    assert -0.2 < excess(design, domain.sample(20_000, seed=0), loss) < 1e-7
    assert abs(excess(design, design.points, loss)) < 1e-7


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("criterion", "DAI")
def test_a_finite_set(criterion, solver):
    design = cd.optimal_design(GRID, 3, criterion, solver=solver, cross_check=True)
    rows = monomials(GRID, 3)
    loss = {"D": None, "A": np.eye(10), "I": rows.T @ rows / len(rows)}[criterion]
    assert (GRID[design.indices] == design.points).all() and excess(design, GRID, loss) < 1e-8
    assert design.certified().gap < 1e-8 * design.level


def test_the_certified_gap_bounds_the_true_one():
    design = cd.optimal_design(GRID, 3, tolerance=0.05).certified()
    assert design.evidence == "certified"
    assert design.gap / design.rank == pytest.approx(excess(design, GRID), abs=1e-11)
    rough = cd.optimal_design(U, 3).certified()
    with mpmath.workdps(60):
        nodes, x = [mpmath.mpf(t) for (t,) in rough.points], 1 / mpmath.sqrt(5)
        lagrange = [math.prod((x - b) / (a - b) for b in nodes if b != a) for a in nodes]
        assert 4 * sum(value**2 for value in lagrange) - 4 <= rough.gap < 1e-12


def test_only_the_support_counts_and_each_point_once():
    weighted = cd.Empirical([0, 9, 1, 2], [1, 0, 1, 1])
    assert cd.optimal_design(weighted, 2).indices.tolist() == [0, 2, 3]
    assert cd.optimal_design([0, 0, 0, 1, 1, 2], 2).weights == pytest.approx([1 / 3] * 3)
    ramp = cd.optimal_design(cd.Density("Max(x, 0)", U), 2)
    assert ramp.points.ravel() == pytest.approx([0, 0.5, 1], abs=1e-8)


def test_far_from_the_origin():
    far = cd.optimal_design(cd.Box([(10**9 - 1, 10**9 + 1), (-1, 1)]), 2)
    assert far.weights.max() == pytest.approx(0.145791, abs=1e-6)
    assert set(far.points[:, 0] - 10**9) == {-1, 0, 1}
    large = cd.optimal_design([10**18 + k for k in range(5)], 2, precision="exact")
    assert large.points == [[10**18], [10**18 + 2], [10**18 + 4]]


@pytest.mark.parametrize(
    "axes",
    [
        [np.linspace(0, 1e6, 101)],
        [np.linspace(0, 1000, 11), np.linspace(0, 0.001, 11)],
        [np.arange(2000.0, 2021), np.linspace(0, 1, 11)],
    ],
)
def test_the_a_criterion_with_badly_scaled_monomials(axes):
    design = cd.optimal_design(np.array([*itertools.product(*axes)]), 3, "A")
    assert design.certified().efficiency > 1 - 1e-7


def test_a_set_on_a_variety_counts_its_rank():
    design = cd.optimal_design(cd.Circle().sample(60, seed=0), 3)
    assert design.rank == 7 and excess(design, design.points) < 1e-8
    with pytest.raises(cd.InputError, match="vanishes"):
        cd.optimal_design(cd.Circle(), 2, "A")


@pytest.mark.parametrize("runs", [6, 9, 13])
def test_rounding_against_every_allocation(runs):
    design = cd.optimal_design(SQUARE, 2)
    rows, plan = monomials(design.points, 2), design.round(runs)
    counts = np.array([c for c in itertools.product(range(3), repeat=9) if sum(c) == runs])
    best = np.linalg.det(np.einsum("ck,ki,kj->cij", counts / runs, rows, rows)).max()
    ideal = np.linalg.det(rows.T * design.weights @ rows)
    assert plan.counts.sum() == runs and plan.efficiency == pytest.approx((best / ideal) ** (1 / 6))


def test_records_and_plots():
    from matplotlib.figure import Figure

    design = pickle.loads(pickle.dumps(cd.optimal_design(U, 2, "I")))
    assert json.loads(json.dumps(design.as_dict()))["weights"] == pytest.approx([0.25, 0.5, 0.25])
    assert design.round(10**9).counts.tolist() == pytest.approx([2.5e8, 5e8, 2.5e8], abs=2)
    curve = design.plot(Figure().add_subplot()).axes[0].get_lines()[0]
    assert curve.get_ydata().max() == pytest.approx(1)
    dots = cd.optimal_design(GRID, 2).plot(Figure().add_subplot()).axes[0].collections[-1]
    assert len(dots.get_offsets()) == 9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.optimal_design(U, 2, "E"), "criterion"),
        (lambda: cd.optimal_design(U, 2, tolerance=0), "tolerance"),
        (lambda: cd.optimal_design(cd.Normal(), 2), "bounded"),
        (lambda: cd.optimal_design(SQUARE, 60), "limit"),
        (lambda: cd.optimal_design([], 2), "empty"),
        (lambda: cd.optimal_design(U, 2).round(2), "at least 3 runs"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()
