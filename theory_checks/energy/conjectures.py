"""The four conjectures, as stated and repaired.

A kernel is regular if it is integrally strictly positive definite on the whole space.
"""

import itertools
from typing import Any

import numpy as np
import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Rationals,
    at_least,
    at_most,
    claim,
    equal,
    greater,
    holds,
    less,
    note,
    plot,
)
from theory_checks.energy.families import (
    DESIGN,
    RATIONAL,
    SHAPES,
    SMOOTH,
    UNIT,
    Shape,
    T,
    equidistant,
)
from theory_checks.sources import CORRECTED, EXPLORES, SLIDES
from theory_checks.textbook import HALF, Checks, Exact, Point, X, Y, doublings, on_circle

ROUGH = cd.kernels.Formula(sympy.exp(-(T ** Rational(3, 2))))
WAVES = r"$\psi = 1 + \cos m \pi t$ on $[0, 1]$."


def _mean_of_cosine(m: Exact) -> Exact:
    """∫ cos(mπ(x − y)) dy over [0, 1], as a function of x."""
    antiderivative = sympy.sin(m * sympy.pi * (Y - X)) / (m * sympy.pi)
    return sympy.expand_trig(sympy.expand(antiderivative.subs(Y, 1) - antiderivative.subs(Y, 0)))


def _annihilator(j: int, q: Exact) -> Exact:
    """The coefficient c_j of Euler's series Σ c_j z^j = Π_{i ≥ 0} (1 − z q^i)."""
    return (-1) ** j * q ** (j * (j - 1) // 2) / sympy.prod(1 - q**i for i in range(1, j + 1))


def _is_indeterminate(r: int) -> bool:
    """Whether the masses c_j at ±r^j have no moments, so that a small multiple can be added."""
    q = Rational(1, r**2)
    # These ratios say that F(z) = (1 − z) F(qz), so that the moment F(q^−m) has the factor 1 − 1.
    ratios = (_annihilator(j, q) / _annihilator(j - 1, q) for j in range(1, 20))
    return all(ratio * (1 - q**j) == -(q ** (j - 1)) for j, ratio in enumerate(ratios, 1))


@claim(
    r"Conjecture 1: if $1 \notin H(K)$, the spectral measure is determinate or has mass at 0.",
    hypotheses=r"$\psi = \sum_j r^{-j(j-1)} \cos(r^j \pi m t)$ on $[0, 1]$, which has no mass at "
    r"0. $\mathcal{E}(U) = 0$ shows $1 \notin H(K)$. Indeterminacy rests on Euler's product for "
    "the series in first_counterexample.",
    source=SLIDES,
    expected="refuted",
    r=[2, 3],
    m=Integers(1, 2),
    wrong={"m": [1]},
)
def first_as_stated(r: int, m: int) -> Checks:
    # Every frequency is a whole multiple of the first, so one symbolic term stands for them all.
    multiple = sympy.Symbol("j", integer=True, positive=True)
    mean = _mean_of_cosine(multiple * m)
    energy = cd.kernels.Formula(sympy.cos(m * sympy.pi * T)).energy(UNIT, precision="exact")
    outside = energy == 0 and mean == 0
    label = "1 is in H(K), or the spectral measure is determinate"
    yield holds(not (outside and _is_indeterminate(r)), label, exact=True)
    yield note("energy of U under each term", mean)
    t = np.linspace(0, 1, 201)
    psi = sum(np.cos(r**j * np.pi * m * t) / r ** (j * (j - 1)) for j in range(6))
    yield plot(t, {"ψ": psi}, "t")


@claim(
    r"That spectral measure is indeterminate: the masses $(-1)^j r^{-j(j-1)}/\prod_{i \le j} "
    r"(1 - r^{-2i})$ at $\pm r^j$, below 3/2 times its own, annihilate every polynomial.",
    hypotheses="The series is summed to 30 terms; the rest alternates and is below its first term.",
    source=CORRECTED,
    expected="exact",
    r=[2, 3],
    m=Integers(0, 5, deep=12),
    wrong={"shift": 1},
)
def first_counterexample(r: int, m: int, shift: int = 0) -> Checks:
    q = Rational(1, r**2)
    *terms, rest = (_annihilator(j, q) * (r**j + shift * (j == 1)) ** (2 * m) for j in range(31))
    yield at_most(abs(sum(terms)), abs(rest), "moment")
    yield less(abs(_annihilator(30, q)) / q ** (30 * 29 // 2), "3/2", "relative size")


@claim(
    r"The clause on the mass is reversed: a spectral mass $c$ at 0 implies $1 \in H(K)$, as no "
    r"design has a variance below $c$.",
    source=CORRECTED,
    expected="exact",
    shape=RATIONAL,
    c=Rationals("1/10", 5),
    points=DESIGN,
    wrong={"factor": 2},
    instances=10,
)
def first_mass_at_zero(shape: Shape, c: Exact, points: Point, factor: int = 1) -> Checks:
    return greater(cd.blue(shape.kernel(1) + c, points).variance, factor * c)


def _on_finer_grids(kernel: Any, first: int) -> tuple[list[int], list[Any]]:
    intervals = doublings(first, 8 * first)
    return intervals, [cd.blue(kernel, equidistant(n + 1), precision="float") for n in intervals]


@claim(
    "Conjecture 1, repaired and open: a positive decreasing spectral density that is not "
    r"determinate gives $1 \in H(K)$. The gains in $1/\mathrm{var}$ from halving the grid then "
    "fall geometrically.",
    hypotheses=r"The mixture is $\sum_{j \le 10} 2^{-j^2} e^{-4^j t^2}$, which these grids cannot "
    "tell from the infinite sum; that has all moments, but they are indeterminate.",
    source=EXPLORES,
    expected="evidence",
    kernel={
        "exponential": cd.kernels.Exponential(1),
        "exp(−t^1.5)": ROUGH,
        "Matérn 3/2": cd.kernels.Matern32(1),
        "Matérn 5/2": cd.kernels.Matern52(HALF),
        "mixture": cd.kernels.Formula(
            sum(sympy.exp(-(4**j) * T**2) / 2 ** (j * j) for j in range(11))
        ),
    },
    wrong={"kernel": {"Cauchy": cd.kernels.Cauchy(1)}},
)
def first_repaired(kernel: Any) -> Checks:
    intervals, found = _on_finer_grids(kernel, 16)
    gains = np.diff([1 / blue.variance for blue in found])
    yield less(gains[1:], 0.75 * gains[:-1])
    yield plot(intervals[1:], {"gain in 1/variance": gains}, "intervals", log="xy")


def _potential_varies(m: int, uniform: bool, label: str) -> Checks:
    """That U, or (δ_0 + δ_1)/2, lacks a constant positive potential under the kernel of `WAVES`."""
    ends = (sympy.cos(m * sympy.pi * X) + sympy.cos(sympy.expand(m * sympy.pi * (X - 1)))) / 2
    potential = sympy.expand(1 + (_mean_of_cosine(m) if uniform else ends), trig=True)
    kernel = cd.kernels.Formula(1 + sympy.cos(m * sympy.pi * T))
    energy = kernel.energy(UNIT if uniform else [0, 1], precision="exact")
    yield holds(not (energy > 0 and potential == energy), label, exact=True)
    yield note("potential", potential)
    yield note("energy", energy)
    grid = equidistant(21)
    curves = {"ψ": kernel.matrix(grid, [0], "float").ravel(), "energy": [energy] * len(grid)}
    yield plot(grid, {"potential": [potential.subs(X, x) for x in grid], **curves}, "x")


@claim(
    r"Conjecture 2: if $\psi$ is differentiable at 0, then 1 is not a potential.",
    hypotheses=rf"{WAVES} The measure tried is $(\delta_0 + \delta_1)/2$.",
    source=SLIDES,
    expected="refuted",
    m=Integers(1, 3),
    wrong={"m": [2]},
)
def second_as_stated(m: int) -> Checks:
    return _potential_varies(m, uniform=False, label="the potential is not constant")


@claim(
    r"Conjecture 2, repaired: for a regular $\psi$ that is differentiable at 0, 1 is not a "
    "potential: the total variation of the BLUE weights keeps growing.",
    hypotheses="A kernel is regular if it is integrally strictly positive definite on the whole "
    "space.",
    source=EXPLORES,
    expected="evidence",
    kernel={"exp(−t^1.5)": ROUGH}
    | {name: shape.kernel(1) for name, shape in SMOOTH.options.items()},
    wrong={"kernel": {"exponential": cd.kernels.Exponential(1)}},
)
def second_repaired(kernel: Any) -> Checks:
    intervals, found = _on_finer_grids(kernel, 4)
    variations = np.array([abs(blue.weights).sum() for blue in found])
    yield greater(variations[1:], 1.15 * variations[:-1])
    yield plot(intervals, {"total variation": variations}, "intervals", log="xy")


@claim(
    r"Conjecture 3: for a bounded $\psi$, the uniform measure cannot have minimum energy.",
    hypotheses=WAVES,
    source=SLIDES,
    expected="refuted",
    m=Integers(1, 3),
    wrong={"m": [1, 3]},
)
def third_as_stated(m: int) -> Checks:
    return _potential_varies(m, uniform=True, label="the potential of U is not constant")


@claim(
    r"The uniform measure is optimal on a circle or a sphere, whether $\psi(0)$ is finite or not: "
    "its potential is constant.",
    hypotheses=r"The constant is $e^{-2} I_0(2)$ for $e^{-t^2}$ on the circle, and 1 for $1/t$ on "
    "the sphere.",
    source=CORRECTED,
    expected="evidence",
    case={
        "Gaussian, circle": (cd.kernels.Gaussian(1), cd.Circle(), sympy.besseli(0, 2) / sympy.E**2),
        "Riesz, sphere": (cd.kernels.Riesz(1), cd.Sphere(), 1),
    },
    slope=[0, HALF],
    wrong={"radius": Rational(11, 10)},
)
def third_on_spheres(
    case: tuple[Any, cd.Measure, Exact], slope: Exact, radius: Exact = 1
) -> Checks:
    kernel, mu, constant = case
    x = [radius * c for c in (*on_circle(sympy.S(slope)), 0)[: mu.dim]]
    return equal([kernel.potential(mu, x, "float"), kernel.energy(mu, "float")], constant)


@claim(
    r"Nor does infinite rank save conjectures 2 to 4: $\psi = \exp(\cos 2 \pi t)$ is analytic and "
    r"has every frequency, yet $P_U = I_0(1)$ on all of $[0, 1]$.",
    source=CORRECTED,
    expected="evidence",
    x=Choice([0, Rational(1, 3), HALF], deep=[Rational(9, 10)]),
    wrong={"m": 1},
)
def periodic_of_infinite_rank(x: Exact, m: int = 2) -> Checks:
    kernel = cd.kernels.Formula(sympy.exp(sympy.cos(m * sympy.pi * T)))
    return equal(kernel.potential(UNIT, x, precision="float"), sympy.besseli(0, 1))


@claim(
    r"Conjecture 3, repaired: for a regular bounded $\psi$ on a convex body, $U$ is not optimal. "
    "Its potential at a corner is below its energy.",
    source=EXPLORES,
    expected="evidence",
    shape=Choice({name: shape for name, shape in SHAPES.items() if name != "triangular"}),
    scale=Choice([Rational(1, 5), 2], deep=[Rational(1, 50), 20]),
    d=Choice([1], deep=[2]),
    wrong={"place": HALF},
)
def third_repaired(shape: Shape, scale: Exact, d: int, place: Exact = 0) -> Checks:
    kernel, cube = shape.kernel(scale), cd.Box([(0, 1)] * d)
    return less(kernel.potential(cube, [[place] * d], "float"), kernel.energy(cube, "float"))


@claim(
    r"Conjecture 4: for a bounded $\psi$, every minimum-energy measure has mass on the boundary.",
    hypotheses=f"{WAVES} The uniform measure has none.",
    source=SLIDES,
    expected="refuted",
    m=Integers(1, 3),
    wrong={"m": [1, 3]},
)
def fourth_as_stated(m: int) -> Checks:
    return _potential_varies(m, uniform=True, label="U is not a minimiser")


@claim(
    r"Conjecture 4, for regular kernels only: $\mu^+$ has mass on the boundary.",
    hypotheses=r"$\psi = (1 - t^s)_+$ on $[0, 1]$. The refutation rests on the minimiser that "
    "cdsym derives; fourth_fails_if_regular checks its potential by quadrature.",
    source=EXPLORES,
    expected="refuted",
    s=[1, HALF],
    wrong={"s": [1]},
)
def fourth_for_regular_kernels(s: Exact) -> Checks:
    best = cd.minimum_energy(1 + cd.kernels.Power(s), UNIT)
    at_ends = sum(
        w for x, w in zip(np.ravel(best.points), best.weights, strict=True) if x in (0, 1)
    )
    yield holds(at_ends > 0, "an end carries mass", exact=best.rigorous)
    yield note("minimiser", best.components)
    grid = np.linspace(0, 1, 101)
    found = cd.minimum_energy(1 + cd.kernels.Power(s), grid)
    yield plot(grid[found.indices], {"optimal weights on a grid": found.weights}, "x")


@claim(
    r"For $(1 - \sqrt{t})_+$ the only minimiser is "
    r"$\mathrm{Beta}(1/4, 1/4)$, which has no atoms.",
    source=CORRECTED,
    expected="evidence",
    x=Choice([0, Rational(1, 7), HALF], deep=[Rational(1, 1000)]),
    wrong={"a": HALF},
)
def fourth_fails_if_regular(x: Exact, a: Exact = HALF / 2) -> Checks:
    kernel, beta = 1 + cd.kernels.Power(HALF), cd.Jacobi(a - 1, a - 1, 0, 1)
    energy = 1 - sympy.sqrt(2) * sympy.pi ** Rational(3, 2) / sympy.gamma(Rational(1, 4)) ** 2
    return equal(kernel.potential(beta, x, precision="float"), energy)


@claim(
    r"Conjecture 4, repaired: for a regular, twice differentiable $\psi$, $\mu^+$ has mass on the "
    r"boundary. On finer grids of the cube, that mass does not fade.",
    source=EXPLORES,
    expected="evidence",
    shape=SMOOTH,
    scale=Choice([Rational(1, 5), 1], deep=[Rational(1, 10)]),
    d=[1, 2],
    wrong={
        "shape": {
            "exp(−√t)": Shape(
                lambda scale: cd.kernels.Formula(sympy.exp(-sympy.sqrt(T / scale))), pow
            )
        }
    },
)
def fourth_repaired(shape: Shape, scale: Exact, d: int) -> Checks:
    sides, masses = [33, 65, 129] if d == 1 else [9, 17], []
    for side in sides:
        grid = np.array(list(itertools.product(np.linspace(0, 1, side), repeat=d)))
        best = cd.minimum_energy(shape.kernel(scale), grid)
        on_boundary = (abs(grid[best.indices] - 0.5) == 0.5).any(axis=1)
        masses.append(np.sum(best.weights, where=on_boundary))
    yield at_least(masses[1:], 0.95 * masses[0])
    yield greater(masses, 0.1)
    yield note("boundary mass", round(masses[-1], 4))
