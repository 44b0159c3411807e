"""Densities and curves that defeat a plain quadrature rule, against mpmath on chosen pieces."""

import mpmath
import pytest
import sympy
from sympy import Rational, cos, exp, floor, pi, sin, tanh

import cdsym as cd

x, s, t = sympy.symbols("x s t")
THIRD = Rational(1, 3)


@pytest.mark.parametrize(
    ("density", "cuts"),
    [
        (1 + 100 * exp(-20000 * x**2), [-1, -0.1, 0, 0.1, 1]),
        (1 + exp(-(x**2)), [-500, -12, 0, 12, 500]),
        (1 + exp(-(10**12) * (x - THIRD) ** 2), [0, 0.33332, THIRD, 0.33335, 1]),
        (1 + tanh(10**4 * (x - THIRD)) - tanh(10**4 * x - 3350), [0, 0.33, THIRD, 0.335, 0.34, 1]),
        (1 + (1 - x**2) ** Rational(8001, 2), [-1, -0.2, 0, 0.2, 1]),
        (1 / (Rational(1, 10**8) + (x - THIRD) ** 2), [0, 0.33, THIRD, 0.337, 1]),
        (floor(3 * x) + 1, [0, THIRD, 2 * THIRD, 1]),
        (exp(-1 / x), [0, 0.1, 1]),
        (exp(-0.3 * x), [0, 1]),
        (x**0.3, [0, 1]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_peaks_steps_and_float_exponents(density, cuts):
    found = cd.Density(density, (cuts[0], cuts[-1]), normalize=False).moment(2, 25)
    exact = density.xreplace({number: Rational(number) for number in density.atoms(sympy.Float)})
    with mpmath.workdps(40):
        pieces = [mpmath.mpf(sympy.N(cut, 45)) for cut in cuts]
        expected = mpmath.quad(sympy.lambdify(x, x**2 * exact, "mpmath"), pieces, maxdegree=9)
        assert abs(found / expected - 1) < 1e-24


def test_a_curve_that_nearly_stops():
    def integral(power):
        def integrand(u):
            return mpmath.cos(u) ** power * mpmath.hypot(mpmath.sin(u), 7 * mpmath.cos(7 * u))

        return mpmath.quad(integrand, mpmath.linspace(0, mpmath.pi / 2, 8))

    found = cd.Parametric([cos(t), sin(7 * t)], (t, 0, 2 * pi)).moment((2, 0))
    assert found == pytest.approx(float(integral(2) / integral(0)), rel=1e-9)


@pytest.mark.parametrize("degree", [3, 5])
@pytest.mark.parametrize(
    ("curve", "span", "vertex"),
    [
        ([2 * cos(t), sin(t)], (0, 2 * pi), (2, 0)),
        ([t, t**2], (0, 1), (0, 0)),
        ([cos(t), sin(t)], (0, 1.0), (1, 0)),
        ([cos(t), sin(t)], (0, 1), (1, 0)),
    ],
    ids=["ellipse", "parabola", "float arc", "arc"],
)
def test_a_vertex_lies_on_its_curve(curve, span, vertex, degree):
    kernel = cd.CDKernel(cd.Parametric(curve, (t, *span)), degree, "float")
    nearby = [float(f.subs(t, 1e-9)) for f in curve]
    assert kernel.rank == 2 * degree + 1
    assert kernel.diagonal(vertex) == pytest.approx(kernel.diagonal(nearby), rel=1e-6)
    assert not kernel.contains((vertex[0] + 1e-9, 1e-9))


def test_ranges_must_form_a_box():
    with pytest.raises(cd.InputError, match="depends on the parameter s"):
        cd.Parametric([s, t], (s, 0, 1), (t, 0, s))


def test_a_peak_behind_a_sine_in_a_weight():
    weight = cd.asymptotics.Weight(1 + exp(-(10**8) * sin(x - THIRD) ** 2), 0, 1, normalize=False)
    assert weight.moment(0) - 1 == pytest.approx(float(sympy.sqrt(pi)) * 1e-4, rel=1e-6)
