"""Applications: discontinuous functions and Koopman spectra."""

import math

import numpy as np
import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Lists,
    Rationals,
    assume,
    at_most,
    claim,
    converges,
    equal,
    holds,
    plot,
)
from theory_checks.sources import KORDA, MARX
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    X,
    doublings,
    inverse_form,
    is_semidefinite,
    monomials,
    pseudo_inverse_form,
)

BOX = [(-1, 1), ("-3/2", "3/2")]
GRID = np.linspace(-0.975, 0.975, 40)


def _graph(left: Exact, right: Exact, jump: Exact = 0) -> cd.Measure:
    """The uniform measure of [−1, 1], lifted to the graph of a function with two pieces."""
    pieces = [(-1, jump, left), (jump, 1, right)]
    return cd.Mixture([(b - a, cd.Interval(a, b).pushforward([X, f])) for a, b, f in pieces])


@claim(
    r"The least $y$ that minimises $b^T (M + \beta I)^{-1} b$ recovers a step function, with no "
    r"Gibbs oscillation, at $n = 4$ and $\beta = 10^{-8}$.",
    source=MARX,
    expected="evidence",
    jump=Choice([0, HALF], deep=[Rational(-3, 10)]),
    wrong={"beta": 2.0},
)
def step_function(jump: Exact, beta: float = 1e-8) -> Checks:
    values = cd.clouds.recover_function(_graph(-1, 1, jump), 4, BOX, beta)(GRID)
    truth = np.sign(GRID - float(jump))
    yield equal(values, truth, tolerance=1e-4)
    yield plot(GRID, {"recovered": values, "f": truth}, "x")


@claim(
    r"With $\beta = 2^{3 - \sqrt{n}}$, the $L^1$ error of $f_n$ is at most $C/\sqrt{n}$ for a "
    r"Lipschitz $f$, and it falls for a discontinuous one too.",
    hypotheses="Tried with $C = 1/2$, at degrees far below the asymptotic range.",
    source=MARX,
    expected="evidence",
    f={"|x|": (-X, X, np.abs), "sign": (-1, 1, np.sign)},
    wrong={"order": -3},
)
def theoretical_regularization(f: tuple[Exact, Exact, np.ufunc], order: float = -0.5) -> Checks:
    degrees = [4, 8, 12]
    found = (cd.clouds.recover_function(_graph(*f[:2]), n, BOX, 2 ** (3 - n**0.5)) for n in degrees)
    errors = [np.mean(abs(function(GRID) - f[2](GRID))) for function in found]
    bounds = [n**order / 2 for n in degrees]
    yield at_most(errors, bounds)
    yield plot(degrees, {"mean error": errors, "bound": bounds})


@claim(
    r"A tempting reading: $b^T (M + \beta I)^{-1} b$ does not depend on the basis $b$.",
    hypotheses=r"The graph of the sign function at degree 2; the basis is the monomials times $c$.",
    expected="refuted",
    c=Integers(1, 3),
    beta=Rationals("1/10", 1),
    wrong={"c": [-1]},
    instances=20,
)
def regularization_is_invariant(c: int, beta: Exact) -> Checks:
    matrix, vector = cd.moment_matrix(_graph(-1, 1), 2).matrix, monomials((HALF, 0), 2)
    ridge = beta * sympy.eye(6)
    return equal(
        inverse_form(c**2 * matrix + ridge, c * vector), inverse_form(matrix + ridge, vector)
    )


@claim(
    r"A tempting shortcut: with $M^+$ in place of $(M + \beta I)^{-1}$, the form is still least on "
    r"the graph.",
    hypotheses="The sign function at degree 3, at $x = 1/2$.",
    expected="refuted",
    y=Rationals("-3/2", "3/2"),
    wrong={"beta": Rational(1, 10**8)},
    instances=12,
)
def pseudo_inverse_finds_the_graph(y: Exact, beta: Exact = 0) -> Checks:
    assume(abs(y - 1) > Rational(1, 100))
    matrix = cd.moment_matrix(_graph(-1, 1), 3).matrix + beta * sympy.eye(10)
    return at_most(*(pseudo_inverse_form(matrix, monomials((HALF, t), 3)) for t in (1, y)))


@claim(
    r"For $\zeta_n = (n + 1)/(v^* (G + I)^{-1} v) - 1$ on the circle, "
    r"$\zeta_n/(n + 1) \to \mu(\{z\})$, and $\zeta_n$ tends to the density away from the atoms.",
    hypotheses=r"$\mu = m \delta_1 + (1 - m) d\theta/2\pi$; then $G + I$ belongs to "
    r"$\mu + d\theta/2\pi$.",
    source=KORDA,
    expected="evidence",
    mass=Choice([HALF], deep=[Rational(1, 5)]),
    wrong={"offset": 0},
)
def koopman_limits(mass: Exact, offset: int = 1) -> Checks:
    shifted = cd.Mixture([(mass, cd.Empirical([(1, 0)])), (2 - mass, cd.Circle())], normalize=False)
    degrees = np.array(doublings(8, 128))
    kernel = cd.asymptotics.ComplexKernel(shifted, 128, precision="float")
    at_atom, opposite = ((degrees + 1) * kernel.sequence(z, degrees) - offset for z in (1, -1))
    yield converges(at_atom / (degrees + 1), mass, degrees, "atom", tolerance=0.05)
    yield converges(opposite, 1 - mass, degrees, "density")


@claim(
    r"From one orbit, a rotation plus the doubling map in equal parts shows an atom of mass 1/2 "
    r"and the density 1/2.",
    source=KORDA,
    expected="evidence",
    angle=Choice([1.0, 2.5], deep=[-0.3]),
    wrong={"share": 0.6},
)
def koopman_from_an_orbit(angle: float, share: float = 0.5) -> Checks:
    # Doubling shifts the binary digits; iterating it in floats would reach 0 within 53 steps.
    digits = np.random.default_rng(0).integers(0, 2, 200_000)
    doubling = np.correlate(digits, 0.5 ** np.arange(1, 41))
    orbit = np.exp(1j * angle * np.arange(len(doubling))) + np.exp(2j * math.pi * doubling)
    spectrum = cd.clouds.koopman_spectrum(orbit / math.sqrt(2), 200)
    angles = angle + np.linspace(1, 5, 40)
    yield equal(spectrum.atom_mass(angle), share, "atom", tolerance=0.01)
    yield equal(spectrum.density(angles), 1 - share, "density", tolerance=0.08)
    yield plot(angles, {"estimated density": spectrum.density(angles), "density": [0.5] * 40}, "θ")


def _is_definite_toeplitz(y: list[int], shrinking: int) -> Checks:
    assume(any(y))
    count = len(y)
    sums = [sum(a * b for a, b in zip(y, y[k:], strict=False)) for k in range(count)]
    moments = [Rational(total, count - shrinking * k) for k, total in enumerate(sums)]
    return holds(
        is_semidefinite(Matrix(count, count, lambda j, k: moments[abs(j - k)])), "G ⪰ 0", exact=True
    )


@claim(
    r"The unbiased moments $m_k = \frac{1}{N - k} \sum_i y_{i+k} y_i$ give $G \succeq 0$.",
    expected="refuted",
    y=Lists(Integers(-3, 3), 2, 6),
    wrong={"y": Lists(Integers(-3, 3), 2)},
    instances=40,
)
def unbiased_moments(y: list[int]) -> Checks:
    return _is_definite_toeplitz(y, 1)


@claim(
    r"The moments $m_k = \frac{1}{N} \sum_i y_{i+k} y_i$ give $G \succeq 0$.",
    source=KORDA,
    expected="exact",
    y=Lists(Integers(-3, 3), 2, 6, deep=12),
    wrong={"shrinking": 1},
    instances=40,
)
def biased_moments(y: list[int], shrinking: int = 0) -> Checks:
    return _is_definite_toeplitz(y, shrinking)
