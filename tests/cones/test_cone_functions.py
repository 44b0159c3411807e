"""Christoffel-like functions over cones: closed forms, cone programs and their certificates."""

import json
import math
import pickle
from fractions import Fraction

import cvxpy
import numpy as np
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees, shared_file
from scipy.optimize import linprog
from sympy import Rational

import cdsym as cd
from cdsym.cones import Handelman, Preordering, QuadraticModule, SumsOfSquares

X, Y = sympy.symbols("x y")
U = cd.Interval()
CIRCLE_AND_ATOM = cd.Mixture([(1, cd.Circle()), (1, cd.Empirical([("0.1", "0.3")]))])


def mean(polynomial):
    """The integral against the uniform law on [−1, 1]."""
    primitive = sympy.Poly(polynomial, X).integrate()
    return (primitive.eval(1) - primitive.eval(-1)) / 2


def module_value(generators, half, x, integral=mean):
    """The textbook formula, by SymPy's own matrices; the generators are ≥ 0 on the support."""
    peaks = []
    for g in map(sympy.sympify, [1, *generators]):
        size = half - math.ceil(sympy.degree(g, X) / 2) + 1
        matrix = sympy.Matrix(size, size, lambda i, j, g=g: integral(g * X ** (i + j)))
        v = sympy.Matrix([x**k for k in range(size)])
        peaks.append(g.subs(X, x) * v.dot(matrix.LUsolve(v)))
    return 1 / max(peaks)


def contains(result, value):
    ends = [
        sympy.Float(end, 80) if hasattr(end, "_mpf_") else sympy.sympify(end)
        for end in (result.lower, result.upper)
    ]
    lower, upper = (Rational(end) if end.is_finite else end for end in ends)
    return lower <= value <= upper


@pytest.mark.parametrize("precision", PRECISIONS)
def test_reference_values(precision):
    entries = json.loads(shared_file("math/christoffel-values.json").read_text())["values"]
    chosen = [entry for entry in entries if entry["id"].startswith("cone_")]
    assert len(chosen) == 4
    for entry in chosen:
        cone = QuadraticModule([1 - X**2], 2 * entry["degree"])
        if "handelman" in entry["id"]:
            cone = Handelman([1 - X, 1 + X], entry["degree"])
        result = cd.christoffel_like(U, entry["point"][0], cone, precision=precision)
        assert_agrees(result.value, Rational(entry["exact"]), precision)


@pytest.mark.parametrize("seed", range(8))
def test_certified_intervals_contain_the_exact_value(seed):
    random = np.random.default_rng(seed)
    half, x = int(random.integers(1, 6)), Rational(int(random.integers(-30, 30)), 23)
    generators = [[1 - X**2], [1 - X, 1 + X], [2 + X - X**2], [1 + X**3]][seed % 4]
    expected = module_value(generators, max(half, 2), x)
    cone = QuadraticModule(generators, 2 * max(half, 2))
    assert cd.christoffel_like(U, x, cone).value == expected
    for solver, precision in [("auto", "float"), ("auto", 30), ("cvxpy", None), ("cvxpy", 30)]:
        result = cd.christoffel_like(U, x, cone, precision=precision, solver=solver)
        assert (result.status, result.evidence) == ("optimal", "certified")
        assert contains(result, expected)
        assert result.upper - result.lower < (1e-29 if precision == 30 else 1e-12) * result.value
        assert_agrees(result.value, expected, precision or "float")


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_the_decomposition_is_a_feasible_point(solver):
    x = Rational(1, 3)
    result = cd.christoffel_like(U, x, QuadraticModule([1 - X**2], 6), solver=solver)
    q = sum(weight * g * root**2 for weight, g, root in result.decomposition)
    assert all(
        term.weight > 0 and term.multiplier in (1, 1 - X**2) for term in result.decomposition
    )
    assert q.subs(X, x) == 1 and sympy.degree(q, X) <= 6
    assert Rational(result.lower) <= mean(q) <= Rational(result.upper)
    assert abs(float((q - result.polynomial).subs(X, Rational(4, 5)))) < 1e-12
    assert float(result.dual[0]) == pytest.approx(float(result.value), rel=1e-10)


@pytest.mark.parametrize(
    ("measure", "x", "cone"),
    [
        (U, 0.3, QuadraticModule(["1 - x^2"], 40)),
        (U, 3.0, SumsOfSquares(20)),
        (cd.Disk(), (0.3, 0.2), QuadraticModule(["1 - x^2 - y^2"], 10)),
        (cd.Simplex(2), ("1/3", "1/5"), Preordering(["x", "y", "1 - x - y"], 5)),
        (cd.Box([(0, 1), (0, 2)]), (0.2, 1.5), Handelman(["x", "1 - x", "y", "2 - y"], 4)),
        (cd.Polygon([(0, 0), (2, 0), (0, 1)]), (0.3, 0.3), QuadraticModule(["2 - x - 2*y"], 5)),
        (cd.Sphere(), (0.6, 0.8, 0), QuadraticModule(["1 - z"], 4)),
        (cd.Circle().sample(40, 0), (0.6, 0.8), QuadraticModule(["1 - x^2 - y^2", "1 + x"], 4)),
        (U, sympy.sqrt(2) / 2, QuadraticModule(["1 - x^2"], 6)),
    ],
)
def test_the_closed_form_agrees_with_the_cone_program(measure, x, cone):
    both = cd.christoffel_like(measure, x, cone, cross_check=True).cross_check
    assert both["cvxpy"] == pytest.approx(both["auto"], rel=1e-7) and both["auto"] > 0


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_a_singular_measure(solver):
    cone = QuadraticModule(["1 - x^2 - y^2"], 6)
    on, off = cd.christoffel_like(cd.Circle(), [(0.6, 0.8), (0, 0)], cone, solver=solver)
    assert on.value == pytest.approx(1 / 7, rel=1e-9)
    assert off.lower <= 0 <= off.upper < 1e-9


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_a_generator_that_is_negative_on_the_support(solver):
    result = cd.christoffel_like(U, 0, QuadraticModule(["1/2 - x^2"], 6), solver=solver)
    assert (result.status, result.polynomial) == ("unbounded", None)
    assert result.upper == -math.inf and result.evidence in ("exact", "certified")
    # Here the infimum is finite and negative: q = 1 − 4x².
    result = cd.christoffel_like(U, 0, QuadraticModule(["1/4 - x^2"], 2), solver=solver)
    assert result.status == "optimal" and contains(result, Rational(-1, 3))


@pytest.mark.parametrize("seed", range(10))
def test_generators_of_any_sign_against_a_linear_program(seed):
    random = np.random.default_rng(seed)
    generators = [Rational(int(random.integers(1, 14)), 10) + side * X for side in (1, -1)]
    x, products = Rational(int(random.integers(-14, 14)), 11), []
    for i in range(4):
        products += [generators[0] ** i * generators[1] ** j for j in range(4 - i)]
    costs, row = ([float(f(g)) for g in products] for f in (mean, lambda g: g.subs(X, x)))
    expected = linprog(costs, A_eq=[row], b_eq=[1])
    for precision in PRECISIONS:
        value = cd.christoffel_like(U, x, Handelman(generators, 3), precision=precision).value
        assert float(value) == pytest.approx(-math.inf if expected.status == 3 else expected.fun)


@pytest.mark.parametrize("x", ["0", "9/10", "-3/2", "3", "-1/2"])
@pytest.mark.parametrize("generator", ["x + 1/2", "x - 1/2", "x^2 - 1/4"])
def test_an_indefinite_localizing_matrix_against_the_solver(generator, x):
    cone = QuadraticModule([generator], 4 if "^" in generator else 3)
    closed, solved = (cd.christoffel_like(U, x, cone, solver=s) for s in ("auto", "cvxpy"))
    assert float(closed.value) == pytest.approx(solved.value, rel=1e-8)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    ("measure", "x", "cone", "expected"),
    [
        # These are the values for the same numbers as fractions, near the origin.
        (cd.Circle(), (-0.96, 0.28), QuadraticModule(["x + 4/5"], 5), 1 / 5),
        (cd.Circle(None, 0.1), (0.1, 0), QuadraticModule([0.01 - X**2 - Y**2], 2), 1 / 3),
        (cd.Circle(None, 0.3), (0.3, 0), QuadraticModule([0.09 - X**2 - Y**2], 4), 1 / 5),
        (
            cd.Interval(10**7, 10**7 + 1),
            1e7 + 0.5,
            QuadraticModule([(X - 10**7) * (10**7 + 1 - X)], 6),
            16 / 45,
        ),
        (CIRCLE_AND_ATOM, (0.1, 0.3), QuadraticModule(["x^2 + y^2 - 1"], 5), 1 / 2),
        (cd.Circle(None, "1/100"), (0.003, 0.008), QuadraticModule(["1 - 100*x"], 5), 0),
        (np.arange(5.0) + 1000, 1000.5, SumsOfSquares(10), 0),
        (np.arange(5.0) + 1000, 1001.0, SumsOfSquares(10), 1 / 5),
    ],
)
def test_zero_is_judged_at_the_tolerance_of_floats(measure, x, cone, expected, solver):
    value = cd.christoffel_like(measure, x, cone, solver=solver).value
    assert value == pytest.approx(expected, rel=1e-9, abs=1e-20)


def test_values_that_agree_within_their_rounding():
    points, cone = [0, 0.1, 0.2, 0.3], SumsOfSquares(2)
    result = cd.christoffel_like(U, points, cone, values=[1, 1.01, 1.04, 1.09])
    assert result.value == pytest.approx(4 / 3) and result.evidence == "estimated"
    wrong = cd.christoffel_like(U, points, cone, values=[1, 1.01, 1.04, 1.0900000001])
    assert wrong.status == "infeasible"


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_near_tie_is_settled_exactly(precision):
    # The two generators add up to −gap, which is a direction of descent.
    for gap, status in [(0, "optimal"), (Rational(1, 10**200), "unbounded")]:
        cone = Handelman([2 * X - 1, 1 - 2 * X - gap], 1)
        assert cd.christoffel_like(U, 1, cone, precision=precision).status == status


def test_products_outside_the_range_of_floats():
    wide = cd.christoffel_like(cd.Interval(0, 1e200), 5e199, Handelman([X, 1e200 - X], 4))
    assert wide.value == pytest.approx(8 / 15)
    # Next to the end the best product is (1 + x)^30, and (1 − x)^30 underflows.
    near = cd.christoffel_like(U, 1 - 1e-12, Handelman([1 - X, 1 + X], 30))
    assert near.value == pytest.approx(1 / 31, rel=1e-9)


def test_several_points_against_the_least_square():
    # With q(1/2) = 0 every square vanishes there, and one of them is optimal.
    a, x = sympy.Symbol("a"), Rational(1, 2)
    cost = sympy.integrate(((1 - X / x) * (1 + a * X)) ** 2, (X, -1, 1)) / 2
    expected = cost.subs(a, sympy.solve(cost.diff(a))[0])
    result = cd.christoffel_like(U, [0, x], SumsOfSquares(4), values=[1, 0], precision=25)
    assert result.evidence == "certified" and contains(result, expected)
    # On the line, two positive values are matched by one square, of either relative sign.
    squares = [cd.multipoint_christoffel(U, 4, [0, x], [1, side]).value for side in (2, -2)]
    result = cd.christoffel_like(U, [0, x], SumsOfSquares(8), values=[1, 4], cross_check=True)
    assert contains(result, min(squares)) and result.status == "optimal"
    assert result.dual[0] + 4 * result.dual[1] == pytest.approx(result.value, rel=1e-10)


def test_a_program_far_from_the_origin():
    far = QuadraticModule(["(x - 1000)*(1001 - x)"], 16)
    moved = cd.christoffel_like(cd.Interval(1000, 1001), ["1000.2", "1000.5"], far, values=[1, 2])
    near = cd.christoffel_like(U, ["-0.6", 0], QuadraticModule(["1 - x^2"], 16), values=[1, 2])
    assert moved.status == "optimal" and moved.value == pytest.approx(near.value, rel=1e-10)


def test_a_program_whose_only_feasible_point_is_a_constant():
    result = cd.christoffel_like(U, [0, "1/2"], Handelman(["1 + x"], 4), values=1)
    assert (result.status, result.evidence, result.polynomial) == ("optimal", "certified", 1.0)


def test_large_blocks_are_certified_too():
    points, disk = [(0, 0), ("1/2", "1/3")], cd.Disk()
    squares = [cd.multipoint_christoffel(disk, 6, points, [1, side]).value for side in (2, -2)]
    result = cd.christoffel_like(disk, points, SumsOfSquares(12), values=[1, 4])
    assert result.status == "optimal" and contains(result, min(squares))


def test_constraints_of_the_user():
    cone = QuadraticModule(["1 - x^2"], 2)
    # q = 1 + bx + ax² with a + b ≥ 0 and q(−1) ≥ 0 has a ≥ −1/2.
    linear = cd.christoffel_like(U, 0, cone, constraints=lambda q: [q(1) >= 1])
    assert linear.evidence == "certified" and contains(linear, Rational(5, 6))
    slope = cd.christoffel_like(U, 0, cone, constraints=lambda q: q.derivative(0) == 0.5)
    assert contains(slope, Rational(5, 6))
    right = cd.christoffel_like(U, 0, cone, constraints=lambda q: 3 * q.integral([1, -1]) >= 1.5)
    assert contains(right, Rational(5, 6))
    curved = cd.christoffel_like(U, 0, cone, constraints=lambda q: cvxpy.square(q(1) - 2) <= 1)
    assert curved.evidence == "estimated" and curved.value == pytest.approx(5 / 6, rel=1e-7)


@pytest.mark.parametrize(
    ("points", "values"), [([0, 1], [1, -1]), ([0, 0], [1, 2]), ([0, "1/2", 1], ["0.1", 1, "0.1"])]
)
def test_infeasible_conditions(points, values):
    result = cd.christoffel_like(U, points, SumsOfSquares(2), values=values)
    assert (result.status, result.evidence, result.value) == ("infeasible", "certified", math.inf)


def test_a_wrong_solver_answer_cannot_spoil_the_bounds(monkeypatch):
    from cdsym.cones.conic import certificates

    # Without the inner path, only the rounding of a loose solve is left.
    monkeypatch.setattr(certificates, "_inside", lambda *_: None)
    monkeypatch.setattr("cdsym.convex.solve.__defaults__", (1e-3,))
    result = cd.christoffel_like(U, 0, QuadraticModule(["1 - x^2"], 6), solver="cvxpy")
    assert result.status == "inaccurate" and contains(result, Rational(16, 45))
    with pytest.raises(cd.UndecidedError, match="cross-check"):
        cd.christoffel_like(U, 0, QuadraticModule(["1 - x^2"], 6), cross_check=True)


def test_many_points_symbols_and_records():
    cone = QuadraticModule(["1 - x^2"], 4)
    results = cd.christoffel_like(U, np.array([0, 0.5, 2]), cone)
    expected = [module_value([1 - X**2], 2, Rational(x)) for x in (0, 0.5, 2)]
    assert results.value == pytest.approx([*map(float, expected)], rel=1e-10)
    copy = pickle.loads(pickle.dumps(results))
    assert [contains(*pair) for pair in zip(copy, expected, strict=True)] == [True] * 3
    assert json.loads(json.dumps(copy[1].as_dict()))["status"] == "optimal" and "value" in repr(
        copy
    )
    t = sympy.Symbol("t")
    assert cd.christoffel_like(U, t, cone).value.subs(t, Fraction(1, 2)) == expected[1]


def test_the_spectral_form():
    pencil = cd.cones.spectral_christoffel(U, 3, "1/3", cross_check=True)
    v = sympy.Matrix([Rational(1, 3) ** k for k in range(4)])
    moments = sympy.Matrix(4, 4, lambda i, j: mean(X ** (i + j)))
    assert (moments.inv() * v * v.T).eigenvals() == {0: 3, pencil.eigenvalue: 1}
    assert (
        pencil.slack == moments - pencil.value * v * v.T and pencil.slack.is_positive_semidefinite
    )
    assert (
        pencil.slack * sympy.Matrix([pencil.polynomial.coeff(X, k) for k in range(4)])
    ).is_zero_matrix
    assert cd.cones.spectral_christoffel(cd.Circle(), 2, (0.0, 0.0)).eigenvalue == math.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.christoffel_like(U, 0, 4), "cone must be"),
        (lambda: cd.christoffel_like(U, 0, QuadraticModule(["1 - y^2"], 4)), "not a variable"),
        (lambda: cd.christoffel_like(U, 0, QuadraticModule(["a - x"], 4)), "symbol a"),
        (lambda: cd.christoffel_like(U, 0, QuadraticModule([0], 4)), "zero polynomial"),
        (lambda: cd.christoffel_like(U, [0, 1], SumsOfSquares(2), values=[1, 2, 3]), "3 values"),
        (lambda: cd.christoffel_like(U, 0, SumsOfSquares(2), constraints=[1]), "function"),
        (lambda: cd.christoffel_like(U, 0, SumsOfSquares(2), solver="scs"), "solver"),
        (lambda: cd.christoffel_like(U, 0, SumsOfSquares(900), solver="cvxpy"), "limit"),
        (lambda: cd.christoffel_like(U, 0, Handelman(["x"] * 30, 30)), "limit"),
        (lambda: SumsOfSquares(-2), "negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()
