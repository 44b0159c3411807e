"""Predictions against known values, and against limits extrapolated from computed ones."""

import json
import pickle

import mpmath
import pytest
import sympy
from oracles import PRECISIONS, assert_agrees

import cdsym as cd
from cdsym import asymptotics as asy

TWO = cd.Mixture([(1, cd.Interval(-1, "-1/2")), (2, cd.Jacobi("1/2", 1, "1/5", 1))])
WITH_ATOMS = cd.Mixture([(9, cd.Interval()), (1, cd.Empirical(["5/3", 3]))])


@pytest.mark.parametrize(
    ("measure", "point", "regime", "degree"),
    [
        (cd.Jacobi("3/2", "-1/3", 0, 3), "1/2", "interior", 150),
        (cd.Jacobi("3/2", "-1/3", 0, 3), 3, "boundary", 40),
        (cd.Jacobi("3/2", "-1/3", 0, 3), 0, "boundary", 40),
        (cd.Interval(), "-5/4", "exterior", 40),
        (cd.Normal(1, 2), 2, "interior", 300),
        (asy.Laguerre("1/2", 2), 0, "boundary", 40),
        (cd.Ball(3, radius=2, exponent="1/4"), ("1/3", 0, 1), "interior", 150),
        (cd.Disk(exponent=1), ("3/5", "4/5"), "boundary", 40),
        (cd.Disk(), (1, 1), "exterior", 300),
        (cd.Simplex(2, [1, "-1/3", 0]), ("1/3", "1/5"), "interior", 150),
        (cd.Simplex(2, [1, "-1/3", 0]), (0, "1/5"), "boundary", 150),
        (cd.Simplex(3), (1, 1, -1), "exterior", 150),
        (cd.Box([(0, 1), (0, 2)]), (1, "1/2"), "boundary", 300),
        (cd.Box([(0, 1), (0, 2)]), (2, 5), "exterior", 60),
        (cd.Polygon([(0, 0), (2, 1), (1, 3)]), (1, 1), "interior", 150),
        (cd.Product(cd.Circle(), cd.Interval()), (1, 0, "1/3"), "variety", 300),
        (WITH_ATOMS, "5/3", "atom", 40),
        (WITH_ATOMS, "1/3", "interior", 150),
        (TWO, "1/2", "interior", 300),
        (TWO, "-1/2", "boundary", 300),
        (TWO, 0, "exterior", 150),
        (cd.Mixture([(1, cd.Interval(-1, 0)), (3, cd.Interval(0, 1))]), 0, "interior", 200),
        (cd.Interval().weighted("x^2*(2 + x)"), 0, "interior", 200),
        (cd.Interval().weighted("(1 - x)^2"), 1, "boundary", 40),
        (asy.Weight(mpmath.exp), "1/3", "interior", 150),
        (cd.Density("1/(2 + x)", cd.Interval()), -1, "boundary", 40),
    ],
    ids=str,
)
def test_prediction_meets_extrapolation(measure, point, regime, degree):
    degrees = range(1, degree + 1)
    theory = asy.predict(measure, point, 20)
    scaled = theory.scaled(degrees, cd.christoffel_sequence(measure, point, degrees, 20))
    found = asy.extrapolate(scaled)
    assert theory.regime == regime
    assert abs(found.value - theory.limit) <= found.error < 0.01 * theory.limit


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("function", "domain", "point", "expected"),
    [
        (asy.equilibrium_density, cd.Interval(0, 4), 1, "1/(pi*sqrt(3))"),
        (asy.equilibrium_density, cd.Disk(radius=5), (3, 0), "1/(40*pi)"),
        (asy.equilibrium_density, cd.Box([(-1, 1)] * 2), (0, "3/5"), "5/(4*pi**2)"),
        (asy.equilibrium_density, cd.Simplex(2), ("1/2", "1/4"), "2*sqrt(2)/pi"),
        (
            asy.equilibrium_density,
            cd.Polygon([(0, 0), (2, 0), (0, 2)]),
            (1, "1/2"),
            "sqrt(2)/(2*pi)",
        ),
        (asy.equilibrium_density, cd.Disk(), (1, 1), 0),
        (asy.extremal_function, cd.Interval(), "3/4*i", 2),
        (asy.extremal_function, cd.Disk(), ("3/4*i", 0), 2),
        (asy.extremal_function, cd.Box([(-1, 1)] * 2), ("5/3", "-5/4"), 3),
        (asy.extremal_function, cd.Simplex(2), ("-1/8", "1/2"), 2),
        (asy.extremal_function, cd.Simplex(2), (0, "1/2"), 1),
        (asy.green_function, cd.Interval(), "5/4", "log(2)"),
    ],
)
def test_potential_theory(function, domain, point, expected, precision):
    assert_agrees(function(domain, point, precision), expected, precision)


def test_two_symmetric_intervals_are_the_preimage_of_one():
    both = cd.Mixture([(1, cd.Interval(-2, -1)), (3, cd.Arcsine(1, 2))])
    assert_agrees(asy.equilibrium_density(both, "3/2", 30), "6/(pi*sqrt(35))", 30)
    for z in (sympy.S.Zero, sympy.S(3), sympy.Rational(3, 2) + sympy.I):
        t = (abs(sympy.expand(z**2) - 1) + abs(sympy.expand(z**2) - 4)) / 3
        assert_agrees(asy.green_function(both, z, 30), sympy.acosh(t) / 2, 30)


def test_varieties_and_points_in_floats():
    weighted = cd.Sphere().weighted("1 + z/2")
    assert asy.predict(weighted, ("1/3", "2/3", "2/3")).limit == sympy.Rational(4, 3)
    assert asy.predict(weighted, (0.6, 0, 0.8)).limit == pytest.approx(1.4)
    assert asy.predict(cd.Sphere(), (0, 0, 0)).limit == 0
    assert asy.predict(cd.Disk(), (0.6, 0.8)).regime == "boundary"
    ring = cd.Torus().weighted("1 + z/2")
    assert asy.density_ratio(ring, cd.Torus(), ("13/5", 0, "4/5")) == sympy.Rational(7, 5)
    assert asy.density_ratio(cd.Interval(), cd.Arcsine(), 0, "exact") == sympy.pi / 2
    assert asy.predict(cd.Density("1 + x*y", [(-1, 1)] * 2), ("3/5", "4/5"), "exact").limit == (
        sympy.Rational(37, 100) * sympy.Rational(12, 25) * sympy.pi**2
    )


@pytest.mark.parametrize(
    ("measure", "point"),
    [
        (cd.Interval(1000.1, 1000.3), 1000.1 + 0.2),
        (cd.Disk(center=(1e6, 0.1), radius=0.1), (1e6 + 0.1, 0.1)),
        (cd.Polygon([(1000.1, 0), (1000.3, 0), (1000.3, 0.2)]), (1000.1 + 0.2, 0.1)),
    ],
)
def test_rounding_is_judged_at_the_scale_of_the_data(measure, point):
    assert asy.predict(measure, point).regime == "boundary"


def test_a_float_beside_an_outer_atom_is_outside():
    assert asy.predict(WITH_ATOMS, 5 / 3).limit == pytest.approx(3)
    assert asy.predict(WITH_ATOMS, 3.0).limit == pytest.approx(0.05)


def test_hypotheses_are_checked():
    square = [(-1, 1)] * 2
    assert asy.predict(cd.Density("Max(x, 0)", square), ("1/2", 0)).limit is None
    kinked = asy.predict(cd.Density("1 + Max(x, 0)", square), (0, 0))
    assert kinked.limit == pytest.approx(float(sympy.pi**2 / 5))
    assert asy.predict(asy.Weight(lambda x: x * x), 0).order is None
    with pytest.raises(cd.InputError, match="support"):
        asy.density_ratio(cd.Torus().weighted("1 + z/2"), cd.Torus(), (0, 0, 1))


def test_potentials_at_several_points():
    assert asy.extremal_function(cd.Interval(), ["5/4", "3/4*i", 0]) == [2, 2, 1]
    assert asy.extremal_function(cd.Disk(), [(1, "3/4"), (0, 0)]) == [2, 1]
    densities = asy.equilibrium_density(cd.Interval(), [0.0, 0.6, 2.0])
    assert densities * float(sympy.pi) == pytest.approx([1, 1.25, 0])


def test_no_theorem_gives_no_number():
    shape = cd.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
    places = {("1/2", 1): "interior", (1, "3/2"): "boundary", ("3/2", 2): "exterior"}
    cases = [(shape, *place) for place in places.items()] + [(cd.Torus(), (3, 0, 0), "unknown")]
    for measure, point, regime in cases:
        theory = pickle.loads(pickle.dumps(asy.predict(measure, point)))
        assert (theory.regime, theory.limit, theory.evidence) == (regime, None, "undetermined")
        assert json.loads(json.dumps(theory.as_dict()))["limit"] is None
    with pytest.raises(cd.UndecidedError, match="no formula"):
        asy.equilibrium_density(shape, (1, 1))


def test_szego_and_bergman_limits():
    assert_agrees(asy.predict_complex(cd.Circle().weighted("1 + x"), "1/2", 30).limit, "27/32", 30)
    near = asy.predict_complex(cd.Circle().weighted("1 + x"), "0.999", 20).limit
    assert_agrees(near, "(1 - (999/1000)**2)*(1999/1000)**2/2", 20)
    assert asy.predict_complex(cd.Disk(), "i/2").limit == sympy.Rational(9, 16)
    for measure, z in [
        (asy.CircleWeight("exp(cos(t) + sin(t))"), "1/4 + i/2"),
        (asy.Verblunsky(["1/2 + i/3", "i/4"]), "1/3 + i/5"),
        (cd.Circle().weighted("2 + y"), "3/5 + 4/5*i"),
        (cd.Circle().weighted("1 + x"), -1),
        (cd.Circle().weighted("2 + y"), "2i"),
        (cd.Mixture([(3, cd.Circle()), (1, cd.Empirical([(0, 1)]))]), "i"),
    ]:
        theory, degrees = asy.predict_complex(measure, z, 20), range(1, 61)
        values = asy.ComplexKernel(measure, 60, 20).sequence(z, degrees)
        found = asy.extrapolate(theory.scaled(degrees, values))
        assert abs(found.value - theory.limit) <= found.error + 1e-19 < 1e-4


def test_sine_and_bessel_limits():
    assert_agrees(asy.bessel_kernel("-1/2", 2, 1, 30), "sin(3)/6 + sin(1)/2", 30)
    assert_agrees(asy.bessel_kernel("-1/2", 2, 2, 30), "sin(4)/8 + 1/2", 30)
    assert asy.bessel_kernel(3, 0, 0) == asy.sine_kernel(1, 1) == 1
    measure = cd.Jacobi("1/2", 2, 0, 5)
    for x, law in [(0, "Bessel"), (5, "Bessel"), (2, "sine")]:
        for s, t in [(2, "3/4"), ("1/2", "1/2")]:
            near = asy.scaling_limit(measure, x, s, t, 3000)
            assert near.law == law and near.value == pytest.approx(near.limit, abs=2e-3)
    with pytest.raises(cd.UndecidedError):
        asy.scaling_limit(measure, 6, 0, 1, 10)
