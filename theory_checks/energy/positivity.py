"""When the signed minimum is a probability measure."""

import itertools

import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Enclosure,
    Integers,
    at_least,
    claim,
    equal,
    greater,
    less,
)
from theory_checks.energy.families import (
    DESIGN,
    SCALE,
    Shape,
    T,
    equidistant,
    shapes,
)
from theory_checks.sources import CORRECTED, SLIDES
from theory_checks.textbook import HALF, Checks, Exact, Point, X, Y, Z

THEOREM = f"Pronzato and Zhigljavsky (2020), as quoted in {SLIDES}"


@claim(
    r"On a line, a convex $\psi$ makes the signed minimum a probability measure: no BLUE weight is "
    r"negative.",
    source=f"Hájek (1956), as quoted in {SLIDES}",
    expected="exact",
    profile={"1/(1 + t)": 1 / (1 + T), "(1 − t)₊²": sympy.Max(0, 1 - T) ** 2},
    scale=SCALE,
    points=DESIGN,
    wrong={"profile": {"Cauchy": 1 / (1 + T**2)}},
    instances=15,
)
def hajek(profile: Exact, scale: Exact, points: Point) -> Checks:
    return at_least(cd.blue(cd.kernels.Formula(profile.subs(T, T / scale)), points).weights, 0)


@claim(
    r"For $d \ge 2$ the hypothesis $\Delta\psi \ge 0$ of the theorem is met by no bounded kernel: "
    r"near the origin, $\Delta\psi < 0$.",
    hypotheses=r"The Laplacian is taken at the distance $\ell/10$.",
    source=CORRECTED,
    expected="certified",
    shape=shapes("exponential", "Gaussian", "Cauchy", "Matérn 3/2", "Matérn 5/2"),
    d=Integers(2, 3, deep=8),
    wrong={"d": [1]},
)
def bounded_kernels_are_excluded(shape: Shape, d: int) -> Checks:
    psi = shape.profile(T, sympy)
    return less((psi.diff(T, 2) + (d - 1) * psi.diff(T) / T).subs(T, Rational(1, 10)), 0)


@claim(
    r"Hájek's theorem in the plane: for $\psi = e^{-\|x\|/\ell}$, no BLUE weight on a grid in "
    r"the unit square is negative.",
    expected="refuted",
    side=Integers(2, 3),
    wrong={"side": [2]},
)
def hajek_in_the_plane(side: int) -> Checks:
    grid = list(itertools.product([Rational(j, side - 1) for j in range(side)], repeat=2))
    weights = cd.blue(cd.kernels.Exponential(1), grid, precision=30).weights
    # cdsym bounds the error of 30 digits, relative to the largest weight, which is below 1.
    return at_least([Enclosure(w - 1e-15, w + 1e-15) for w in weights], 0)


@claim(
    r"$\Delta t^{-s} = s (s + 2 - d) t^{-s-2}$, so for $s \ge d - 2$ the Riesz potential of a "
    r"positive measure is subharmonic outside its support.",
    source=THEOREM,
    expected="exact",
    d=Integers(1, 3),
    s=Choice([1, 2], deep=[3, 4]),
    wrong={"shift": 1},
)
def riesz_is_subharmonic(d: int, s: int, shift: int = 2) -> Checks:
    variables, point = (X, Y, Z)[:d], [(3,), (3, 4), (1, 2, 2)][d - 1]
    potential = sum(x**2 for x in variables) ** Rational(-s, 2)
    laplacian = sympy.Add(*(potential.diff(x, 2) for x in variables)).subs(
        zip(variables, point, strict=True)
    )
    return equal(laplacian, s * (s + shift - d) * cd.kernels.Riesz(s + 2)(point, [0] * d))


@claim(
    r"With $\psi(0) = \infty$ allowed, the theorem has content: for $d - 2 < s < d$, the Riesz "
    r"kernel has a constant potential under the density $\propto (1 - \|x\|^2)^{(s-d)/2}$ on the "
    "ball.",
    hypotheses=r"The constant is $\Gamma((d - s)/2) \Gamma(1 + s/2)/\Gamma(d/2)$.",
    source=THEOREM,
    expected="evidence",
    case=Choice(
        [(1, HALF, HALF), (2, 1, 0), (3, 2, 0)], deep=[(1, Rational(1, 5), Rational(9, 10))]
    ),
    wrong={"divisor": 4},
)
def riesz_on_the_ball(case: tuple[int, Exact, Exact], divisor: int = 2) -> Checks:
    d, s, r = map(sympy.S, case)
    kernel, mu = cd.kernels.Riesz(s), cd.Ball(d, exponent=(s - d) / divisor)
    constant = sympy.gamma((d - s) / 2) * sympy.gamma(1 + s / 2) / sympy.gamma(d / 2)
    yield equal(kernel.potential(mu, [[r] + [0] * (d - 1)], "float"), constant, "potential")
    yield equal(
        cd.minimum_energy(kernel, cd.Ball(d), signed=True).energy, constant, "signed minimum"
    )


@claim(
    r"Convexity is not needed: $\psi = (1 - t)_+ + \cos \pi t$ is concave on $(0, 1/2)$, and "
    r"$(\delta_0 + \delta_1)/2$ has the constant potential 1/2.",
    source=SLIDES,
    expected="exact",
    x=Choice([Rational(k, 6) for k in range(7)], deep=[Rational(1, 5)]),
    wrong={"frequency": 2},
)
def concave_with_two_atoms(x: Exact, frequency: int = 1) -> Checks:
    kernel = cd.kernels.Formula(sympy.Max(0, 1 - T) + sympy.cos(frequency * sympy.pi * T))
    return equal(kernel.potential([0, 1], x, precision="exact"), HALF)


@claim(
    r"$\psi = e^{-t} \cos(3t/2)$ is concave near 0, yet all its BLUE weights on $[0, 1]$ are "
    "positive.",
    source=SLIDES,
    expected="evidence",
    n=Choice([3, 9, 33], deep=[129]),
    wrong={"frequency": 2},
)
def concave_with_full_support(n: int, frequency: Exact = 3 * HALF) -> Checks:
    psi = sympy.exp(-T) * sympy.cos(frequency * T)
    yield less(psi.diff(T, 2).subs(T, Rational(1, 10)), 0, "concavity")
    yield greater(cd.blue(cd.kernels.Formula(psi), equidistant(n), precision="float").weights, 0)
