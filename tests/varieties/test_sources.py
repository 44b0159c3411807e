"""Every kind of source, against equations that are known by elimination or by hand."""

import pickle
import random
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pandas
import pytest
import sympy
from equations_study import run_case
from oracles import assert_agrees, circle_points, exponents, shared_file
from sympy import Rational, cos, pi, sin, sqrt

import cdsym as cd

x, y, z, t, s, R, r = sympy.symbols("x y z t s R r")
CIRCLE = x**2 + y**2 - 1


def torus_quartic(R, r):
    return sympy.expand((x**2 + y**2 + z**2 + R**2 - r**2) ** 2 - 4 * R**2 * (x**2 + y**2))


def rational_circle(u):
    return (1 - u * u) / (1 + u * u), 2 * u / (1 + u * u)


def rational_rotations(count):
    rng = random.Random(0)
    rows = []
    for _ in range(count):
        q = sympy.Quaternion(*(rng.randint(-9, 9) for _ in range(3)), rng.randint(1, 9))
        rows.append(list(q.to_rotation_matrix()))
    return rows


@pytest.mark.parametrize(
    ("measure", "generators", "dimension", "degree"),
    [
        (cd.Torus(2, 1), [torus_quartic(2, 1)], 2, 4),
        (cd.Torus(R, r), [torus_quartic(R, r)], 2, 4),
        (cd.Torus(sqrt(2), 1), [torus_quartic(sqrt(2), 1)], 2, 4),
        (cd.Torus(2.5, 0.5), [torus_quartic(Rational(5, 2), Rational(1, 2))], 2, 4),
        (cd.Circle((1, 0), "1/2"), [4 * x**2 - 8 * x + 4 * y**2 + 3], 1, 2),
        (cd.Circle(radius=0.1), [100 * x**2 + 100 * y**2 - 1], 1, 2),
        (cd.Disk(), [], 2, 1),
        (cd.Interval().pushforward([x**2 - 1, x**3 - x]), [x**3 + x**2 - y**2], 1, 3),
        (cd.Interval().pushforward([x, x**2, x**3]), [x**2 - y, x * y - z, x * z - y**2], 1, 3),
        (cd.Parametric([2 * cos(t), sin(t)], (t, 0, 1)), [x**2 + 4 * y**2 - 4], 1, 2),
        (cd.Parametric([t, 1 / t], (t, 1, 2), weight=1), [x * y - 1], 1, 2),
        (cd.Parametric([cos(t), sin(t), t], (t, 0, 2 * pi)), [CIRCLE], 2, 2),
        (cd.Empirical([(0, 0), (1, 0), (0, 1)]), [x**2 - x, x * y, y**2 - y], 0, 3),
        (cd.Empirical([0.5, 1.5, 0.5]), [4 * x**2 - 8 * x + 3], 0, 2),
    ],
)
def test_measures(measure, generators, dimension, degree):
    result = cd.equations(measure)
    assert set(result.generators) == set(generators)
    assert (result.dimension, result.degree) == (dimension, degree)


def test_hilbert_functions_of_measures():
    torus = cd.equations(cd.Torus(), 6)
    assert torus.hilbert_function == [1] + [2 * n * n + 2 for n in range(1, 7)]
    assert (torus.evidence, torus.complete_degree) == ("exact", 6)
    flat = cd.equations(cd.FlatTorus(), 30)
    assert flat.hilbert_function == [2 * n * n + 2 * n + 1 for n in range(31)]
    assert (flat.dimension, flat.degree, flat.complete_degree) == (2, 4, float("inf"))
    assert cd.equations(cd.Empirical([1, 2]), 5).hilbert_function == [1, 2, 2, 2, 2, 2]


def test_exact_rotations():
    result = cd.equations(rational_rotations(200), 3)
    assert (result.hilbert_function, result.evidence) == ([1, 10, 35, 84], "exact")
    assert sorted(len(g.args) for g in result.generators) == [3] * 15 + [4] * 5
    assert (result.dimension, result.degree) == (3, 8)
    assert result.contains([[0, 1, 0, 0, 0, 1, 1, 0, 0], [0, 1, 0, 1, 0, 0, 0, 0, 1]]).tolist() == [
        True,
        False,
    ]


def test_exact_distances_in_many_variables_stay_sparse():
    rng = random.Random(1)
    rows = []
    for _ in range(150):
        chain = [np.zeros(2, dtype=object)]
        for _ in range(5):
            chain.append(chain[-1] + rational_circle(Fraction(rng.randint(-99, 99), 37)))
        rows.append(list((np.array(chain) - sum(chain) / 6).ravel()))
    result = cd.equations(rows, 2)
    v = result.variables
    links = {
        sympy.expand((v[i] - v[i + 2]) ** 2 + (v[i + 1] - v[i + 3]) ** 2 - 1)
        for i in range(0, 10, 2)
    }
    assert set(result.generators) == {sum(v[::2]), sum(v[1::2])} | links


def test_algebraic_points():
    points = [(k, sqrt(2) * k**2 + sqrt(3)) for k in range(8)]
    (generator,) = cd.equations(points).generators
    assert sympy.expand(generator / generator.coeff(y) - (y - sqrt(2) * x**2 - sqrt(3))) == 0


def test_exact_samples_claim_nothing_from_single_points():
    five = [rational_circle(Fraction(k)) for k in range(5)]
    assert cd.equations(five * 3, 2).evidence == "undetermined"
    assert cd.equations([*five, rational_circle(Fraction(7))], 2).generators == [CIRCLE]
    for line in (
        [(k, 0) for k in range(30)],
        np.random.default_rng(0).normal(size=(30, 1)) * [1, 0],
    ):
        result = cd.equations([*map(tuple, line), (1, 1)], 2)
        assert (result.generators, result.evidence) == ([], "undetermined")


def test_ideal_of_points_matches_interpolation():
    points = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (1, 3), (-1, 2), (3, -1)]
    result = cd.equations(cd.Empirical(points))
    assert (result.hilbert_function, result.degree) == ([1, 3, 6, 8, 8], 8)
    assert [sympy.total_degree(g) for g in result.generators] == [3, 3, 4]
    assert set(sympy.solve(result.generators, x, y)) == set(points)
    expected = sympy.groebner(result.generators, x, y, order="grevlex", field=True).exprs
    assert set(result.groebner_basis()) == set(expected)


@pytest.mark.parametrize("digits", [25, 120])
def test_mpmath_points(digits):
    with mpmath.workdps(digits):
        factor = mpmath.sqrt(2) + mpmath.mpf(1) / 3
        points = [(mpmath.cos(k), mpmath.sin(k) / mpmath.sqrt(factor)) for k in range(40)]
        wide = [(mpmath.pi * mpmath.cos(k), mpmath.pi * mpmath.sin(k)) for k in range(40)]
        near = [
            (a + mpmath.mpf(10) ** (8 - digits) * mpmath.sin(k * k), b)
            for k, (a, b) in enumerate(wide)
        ]
    (generator,) = cd.equations(points, 3).generators
    assert sympy.expand(generator / generator.coeff(x, 2)) == sympy.expand(
        CIRCLE + (sqrt(2) - Rational(2, 3)) * y**2
    )
    result = cd.equations(wide, 2)
    constant = result.generators[0] - x**2 - y**2
    assert (
        abs((constant + pi**2).evalf(digits + 9))
        <= result.largest_error_bars()[0]
        < 10.0 ** (4 - digits)
    )
    assert result.contains([wide[0], near[1]]).tolist() == [True, False]
    assert cd.equations(near, 2).generators == []
    assert len(cd.equations(near, 2, noise=Fraction(10) ** (8 - digits)).generators) == 1
    assert cd.equations(wide[:5], 2).evidence == "undetermined"


ATOMS = [(-1, 2), (0, 0), (0, 1), (Rational(1, 3), 5)]
WEIGHTS = [Rational(k, 10) for k in (1, 2, 3, 4)]


@pytest.mark.parametrize("precision", ["exact", 40, "float"])
def test_atoms_from_moments(precision):
    def stored(value):
        if precision == 40:
            with mpmath.workdps(50):
                return mpmath.mpf(value.p) / value.q
        return float(value) if precision == "float" else value

    moments = {
        (a, b): stored(sum(w * p**a * q**b for w, (p, q) in zip(WEIGHTS, ATOMS, strict=True)))
        for a, b in exponents(2, 8)
    }
    result = cd.equations(cd.Moments(moments), precision=precision)
    assert (result.dimension, result.degree, result.complete_degree) == (0, 4, float("inf"))
    for atom, weight, point, mass in zip(result.atoms, result.weights, ATOMS, WEIGHTS, strict=True):
        for value, expected in zip([*atom, weight], [*point, mass], strict=True):
            assert_agrees(value, expected, precision, scale=5)


def test_moments_that_do_not_decide():
    short = cd.equations(cd.Moments([1, 0, "1/3", 0, "1/5"]), 3)
    assert (short.evidence, short.complete_degree, short.atoms) == ("undetermined", 2, None)
    fading = cd.equations(cd.Moments([1 / (k + 1) for k in range(41)]), 20)
    assert (fading.generators, fading.evidence) == ([], "undetermined")
    with pytest.raises(cd.NotPositiveError):
        cd.equations(cd.Moments([1, 0, 1, 0, "1/2"]))


def test_decimals_that_hold_exactly_are_found():
    grid = np.arange(10, 20) / 10
    assert cd.equations(np.column_stack([grid, grid**2]).round(2)).generators == [x**2 - y]
    assert cd.equations(np.column_stack([grid, 1.2345 * grid]).round(5)).generators == [
        2469 * x - 2000 * y
    ]
    rounded = circle_points(300).round(4)
    found = cd.equations(np.column_stack([rounded, rounded.sum(axis=1).round(4)]), 3).generators
    assert found == [x + y - z, CIRCLE]
    assert cd.equations(rounded, 3, noise=0).generators == []
    assert cd.equations(circle_points(3000).round(2)).generators == [CIRCLE]


def test_unknown_noise():
    points = circle_points(400) + 1e-3 * np.random.default_rng(1).normal(size=(400, 2))
    default = cd.equations(points)
    assert not default.generators and 'noise="auto"' in " ".join(default.notes)
    auto = cd.equations(points, noise="auto")
    assert auto.generators == [CIRCLE] and auto.noise == pytest.approx([1e-3] * 2, rel=0.15)
    points[:20] *= np.linspace(1.2, 3, 20)[:, None]
    assert cd.equations(points, noise="auto", outliers=0.1).outliers == list(range(20))
    for cloud in (
        cd.Disk().sample(400, 0),
        cd.Product(cd.Normal(), cd.Normal(0, 4)).sample(400, 0),
    ):
        result = cd.equations(cloud, noise="auto")
        assert not result.generators and "approximately" not in " ".join(cd.equations(cloud).notes)


def test_noise_for_each_column_and_weights():
    rng = np.random.default_rng(2)
    u = rng.uniform(-1, 1, 300)
    points = np.column_stack([u, u**3 + 1e-3 * rng.normal(size=300)])
    assert cd.equations(points, noise=[0, 1e-3]).generators == [x**3 - y]
    weights = rng.uniform(0.5, 2, 300)
    points[0], weights[0] = (5, 5), 0
    assert cd.equations(points, noise=[0, 1e-3], weights=weights).generators == [x**3 - y]


def test_points_outside_the_fit_are_checked():
    points = circle_points(150_000)
    points[77_777] = (0.5, 0.5)
    result = cd.equations(points, 2)
    assert result.generators == []
    assert cd.equations(points, 2, outliers=0.001).outliers == [77_777]


def test_decimal_coefficients_still_give_dimension_and_degree():
    rng = np.random.default_rng(3)
    u = rng.uniform(-1, 1, 200)
    result = cd.equations(np.column_stack([u, u**2, u**3]) @ rng.normal(size=(3, 3)), 2)
    assert (len(result.generators), result.dimension, result.degree) == (3, 1, 3)
    with pytest.raises(cd.UndecidedError, match="decimals"):
        result.groebner_basis()


def test_data_frames_keep_their_names():
    frame = pandas.DataFrame(circle_points(40), columns=["E", "a b"])
    result = cd.equations(frame)
    assert result.generators == [sympy.Symbol("E") ** 2 + sympy.Symbol("a b") ** 2 - 1]
    assert r"\text{a b}" in result.latex() and "v1^2 + v2^2 - 1" in result.macaulay2()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.generators == result.generators and "<table>" in copy._repr_html_()


def test_residuals_and_plots():
    result = cd.equations(cd.Circle())
    assert result.residuals([(1, 0), ("1/2", 0)]) == sympy.Matrix([0, Rational(-3, 4)])
    assert result.residuals(np.array([[2.0, 0.0]])).tolist() == [[3.0]]
    picture, spectrum = cd.equations(circle_points(100).round(3), 3).plot().axes
    zeros = picture.collections[1].get_offsets()
    assert len(zeros) > 100 and np.hypot(*zeros.T).data == pytest.approx(1, abs=1e-3)
    assert spectrum.get_yscale() == "log"


@pytest.mark.skipif(not shutil.which("Singular"), reason="Singular is not installed")
@pytest.mark.parametrize(
    "measure",
    [cd.FlatTorus(), cd.Torus(R, r), cd.Circle(radius=2**0.25 * pi), cd.Circle((sqrt(2) / 3, 0))],
)
def test_singular_reads_the_export(measure):
    result = cd.equations(measure, 4)
    script = result.singular() + "\nprint(dim(std(equations))); quit;"
    output = subprocess.run(["Singular", "-q"], input=script, capture_output=True, text=True)
    assert output.stdout.split() == [str(result.dimension)]


@pytest.mark.parametrize(
    ("name", "terms", "ranks", "dimension"),
    [
        ("so3", [3] * 15 + [4] * 5, [1, 10, 35, 84], 3),
        ("rank1_2x3", [2] * 3, [1, 7, 25], 4),
        ("nist_wampler1", [7], [1, 3, 6, 10, 15, 20], 1),
        ("nist_longley", [], [1, 8], 7),
    ],
)
def test_public_data(name, terms, ranks, dimension):
    result = cd.equations(shared_file(f"data/{name}.csv"))
    assert [len(g.args) for g in result.generators] == terms
    assert not any(g.has(sympy.Float) for g in result.generators)
    assert (result.hilbert_function[: len(ranks)], result.dimension) == (ranks, dimension)


def test_cyclooctane():
    result = cd.equations(shared_file("data/cyclooctane.csv"))
    atoms = np.array(result.variables).reshape(8, 3)
    assert set(result.generators[:3]) == set(atoms.sum(axis=0))
    assert (len(result.generators), result.hilbert_function) == (22, [1, 19, 325 - 151])
    for step, squared in ((1, 2.3104), (2, 6.57363)):
        for i in range(8):
            form = sympy.expand(((atoms[i] - atoms[(i + step) % 8]) ** 2).sum())
            (constant,) = [form - g for g in result.generators if (form - g).is_number]
            assert float(constant) == pytest.approx(squared, abs=1e-5)


def test_a_slice_of_the_study():
    outcomes = [run_case(seed) for seed in [*range(40), 5104, 40784]]
    assert not any(outcome.false for outcome in outcomes)
    assert all(outcome.recovered for outcome in outcomes if outcome.favourable)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_degree": -1}, "negative"),
        ({"noise": [1, 2, 3]}, "each of the 2"),
        ({"noise": "lots"}, "not a number"),
        ({"outliers": 10}, "fraction"),
        ({"weights": [1, -1]}, "negative"),
        ({"precision": "exact", "noise": 0.1}, "leave out"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(cd.InputError, match=cause):
        cd.equations([(0, 1), (2, 3)], **options)


def test_the_shipped_example():
    result = cd.equations(Path(__file__).parents[2] / "examples" / "torus.csv")
    assert result.generators == [torus_quartic(2, 1)]
    assert result.hilbert_function[1:] == [
        2 * n * n + 2 for n in range(1, result.complete_degree + 1)
    ]
    assert result.complete_degree >= 8


def test_rounding_of_a_constant_column_does_not_average_out():
    points = np.column_stack([circle_points(2000), np.full(2000, 0.123449)]).round(4)
    result = cd.equations(points, 2)
    plane, bars = result.generators[0], result.errors[0]
    assert abs(plane.subs(z, 0.123449)) <= bars.subs({x: 0, y: 0, z: 0})
    assert result.generators[1] == CIRCLE


def test_clusters_that_multiples_already_cut_out():
    corners = np.repeat([(1, 1), (1, -1), (-1, 1), (-1, -1)], 50, axis=0)
    result = cd.equations(
        corners + 1e-5 * np.random.default_rng(0).normal(size=(200, 2)), noise=1e-5
    )
    assert (set(result.generators), result.degree) == ({x**2 - 1, y**2 - 1}, 4)
