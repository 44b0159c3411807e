"""The limits of the two variance curves, and the constant function."""

from typing import Any

import numpy as np
import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Rationals,
    claim,
    converges,
    equal,
    greater,
    holds,
    note,
    rate,
)
from theory_checks.energy.families import (
    DESIGN,
    SHAPES,
    UNIT,
    Shape,
    T,
    equidistant,
    triangular_optimum,
)
from theory_checks.sources import CORRECTED, DETTE, EXPLORES, SLIDES
from theory_checks.textbook import HALF, Checks, Exact, Point, X, doublings, integral

PARZEN = f"Parzen (1971), as quoted in {SLIDES}"
INTERVALS = doublings(8, 64)
# 1/‖1‖² on [0, 1], as a function of k = 1/ℓ.
LIMITS = {
    "exponential": lambda k: 2 / (2 + k),
    "Matérn 3/2": lambda k: 4 / (4 + k),
    "Matérn 5/2": lambda k: 16 / (18 + 3 * k),
}
# The weights of the integral, then of the outward derivatives at each end, for k = 1.
FUNCTIONALS = {"Matérn 3/2": ["1/4", "1/2", "1/4"], "Matérn 5/2": ["3/16", "9/16", "9/16", "3/16"]}


def _blues(kernel: Any, intervals: list[int] = INTERVALS) -> list[Any]:
    return [cd.blue(kernel, equidistant(n + 1), precision="float") for n in intervals]


@claim(
    r"On equidistant points, $\mathrm{var}(\mathrm{OLSE})$ converges to the energy of the uniform "
    "measure.",
    source=SLIDES,
    expected="evidence",
    shape=Choice(SHAPES),
    scale=Choice([HALF, 1], deep=[Rational(1, 5)]),
    wrong={"factor": 1.05},
)
def olse_limit(shape: Shape, scale: Exact, factor: float = 1) -> Checks:
    counts, kernel = doublings(32, 256), shape.kernel(scale)
    variances = [
        np.mean(shape.floats(scale, np.subtract.outer(*[np.linspace(0, 1, n)] * 2))) for n in counts
    ]
    return converges(variances, factor * kernel.energy(UNIT, precision="float"), counts)


@claim(
    r"If $1 \in H(K)$, then $\mathrm{var}(\mathrm{BLUE}) \to 1/\|1\|^2_{H(K)}$ on dense points.",
    hypotheses=r"On $[0, 1]$, $\|1\|^2$ is $1 + k/2$ (exponential), $1 + k/4$ (Matérn 3/2) and "
    r"$9/8 + 3k/16$ (Matérn 5/2), where $k = 1/\ell$.",
    source=PARZEN,
    expected="evidence",
    name=list(LIMITS),
    k=Choice([2, 1], deep=[5]),
    wrong={"power": 0.5},
)
def parzen(name: str, k: int, power: float = 1) -> Checks:
    variances = [found.variance for found in _blues(SHAPES[name].kernel(Rational(1, k)))]
    return converges(variances, LIMITS[name](k) ** power, INTERVALS)


@claim(
    r"For $y = \theta f + \varepsilon$ with Brownian errors, $\mathrm{var}(\mathrm{BLUE}) \to "
    r"1/\|f\|^2 = 1/\int f'^2$.",
    source=PARZEN,
    expected="evidence",
    f=Choice([X**2, X - X**3], deep=[X**5]),
    wrong={"order": 0},
)
def parzen_with_a_trend(f: Exact, order: int = 1) -> Checks:
    found = (cd.blue(cd.kernels.Brownian(), np.arange(1, n + 1) / n, f) for n in INTERVALS)
    return converges(
        [b.variance for b in found], 1 / integral(f.diff(X, order) ** 2, UNIT), INTERVALS
    )


@claim(
    r"A determinate spectral measure with no mass at 0 gives $1 \notin H(K)$, so the variance "
    r"tends to 0: like $n^{-1/2}$ for the Gaussian kernel, and like $1/\log n$ for Cauchy's.",
    hypotheses="The domain has interior. The orders are those of the growth of the inverse "
    "variance from $n$ to $2n$.",
    source=DETTE,
    expected="evidence",
    case={"Gaussian": (cd.kernels.Gaussian(1), HALF), "Cauchy": (cd.kernels.Cauchy(1), 0)},
    wrong={"case": {"Matérn 3/2": (cd.kernels.Matern32(1), 0)}},
)
def one_outside_the_space(case: tuple[Any, Exact]) -> Checks:
    intervals = doublings(8, 64)
    gains = np.diff([1 / found.variance for found in _blues(case[0], intervals)])
    return rate(gains, case[1], intervals[:-1], "gain", tolerance=0.1)


@claim(
    r"As printed, for any compact set: an analytic $\psi$ with no spectral mass at 0 gives "
    r"$1 \notin H(K)$, so the least variance is 0.",
    hypotheses="The kernel is Cauchy's, and the set is finite.",
    source=SLIDES,
    expected="refuted",
    points=DESIGN,
    wrong={"reduce": True},
    instances=5,
)
def one_outside_as_printed(points: Point, reduce: bool = False) -> Checks:
    kernel = cd.kernels.Cauchy(1)
    return equal(cd.blue(kernel.reduced(points) if reduce else kernel, points).variance, 0)


@claim(
    r"The measures $\mu_n^*$ may have no limit, so that $\mu^*$ does not exist though "
    r"$1 \in H(K)$: their total variation grows like $n$ (Matérn 3/2) or $n^2$ (Matérn 5/2).",
    source=SLIDES,
    expected="evidence",
    case={"Matérn 3/2": (cd.kernels.Matern32(1), 1), "Matérn 5/2": (cd.kernels.Matern52(1), 2)},
    wrong={"case": {"exponential": (cd.kernels.Exponential(1), 1)}},
)
def weights_without_a_limit(case: tuple[Any, int]) -> Checks:
    return rate(
        [abs(found.weights).sum() for found in _blues(case[0])], case[1], INTERVALS, tolerance=0.1
    )


@claim(
    r"The continuous BLUE then needs derivatives: it is proportional to the functional that takes "
    r"every $K(\cdot, x)$ to 1. For Matérn 3/2 that is $\frac{y(0) + y(1)}{2} + "
    r"\frac{y'(1) - y'(0)}{4k} + \frac{k}{4} \int y$.",
    hypotheses=r"For Matérn 5/2 it is $\frac{9 (y(0) + y(1))}{16} + \frac{9 (y'(1) - y'(0))}{16k} "
    r"+ \frac{3 (y''(0) + y''(1))}{16k^2} + \frac{3k}{16} \int y$.",
    source=EXPLORES,
    expected="exact",
    name=list(FUNCTIONALS),
    k=Choice([1, 3], deep=[HALF]),
    x=Choice([Rational(1, 3), HALF], deep=[Rational(9, 10)]),
    wrong={"orders": 1},
)
def blue_with_derivatives(name: str, k: Exact, x: Exact, orders: int = 3) -> Checks:
    shape, (inner, *outer) = SHAPES[name], map(Rational, FUNCTIONALS[name])
    psi = shape.profile(k * T, sympy)
    at_an_end = sum(c * psi.diff(T, j) / k**j for j, c in enumerate(outer[:orders]))
    inside = shape.kernel(1 / sympy.S(k)).potential(UNIT, x, precision="exact")
    return equal(at_an_end.subs(T, x) + at_an_end.subs(T, 1 - x) + inner * k * inside, 1)


@claim(
    r"The continuous BLUE exists iff $1 \in H(K)$; it is an integral iff 1 is a potential; and it "
    "is the optimal OLSE iff 1 is the potential of a positive measure.",
    hypotheses="On finer grids, the first shows as fading gains in the inverse variance, the "
    "second as a bounded total variation of the weights, and the third as positive weights.",
    source=SLIDES,
    expected="evidence",
    kernel={
        "exponential": cd.kernels.Exponential(1),
        "exp(−t) cos 2t": cd.kernels.Formula(sympy.exp(-T) * sympy.cos(2 * T)),
        "Matérn 3/2": cd.kernels.Matern32(1),
        "Gaussian": cd.kernels.Gaussian(1),
    },
    wrong={"order": -1},
)
def three_questions(kernel: Any, order: int = 1) -> Checks:
    found = _blues(kernel, [8, 16, 32])
    gains = np.diff([1 / blue.variance for blue in found])
    *_, before, last = (abs(blue.weights).sum() for blue in found)
    seen = [gains[1] < 0.75 * gains[0], last < 1.1 * before, found[-1].weights.min() > 0]
    answers = cd.energy.questions(kernel, UNIT)
    said = [answers.in_rkhs, answers.is_potential, answers.of_positive_measure]
    yield holds(said[::order] == seen, f"cdsym answers {said}")
    yield note("in the space, a potential, a positive one", said)


def _variance_gap(scale: Exact, n: int, squared: bool) -> Checks:
    kernel, points = cd.kernels.Triangular(scale), equidistant(n)
    (optimum, energy), found = triangular_optimum(scale), cd.blue(kernel, points)
    distance = kernel.mmd(cd.Signed(points, found.weights), optimum, squared=squared)
    return equal(found.variance - energy, distance)


@claim(
    r"As printed: the BLUE curve is at the distance $\mathrm{MMD}(\mu_n^*, \mu^*)$ from its limit.",
    hypotheses="The triangular kernel, on equidistant points.",
    source=SLIDES,
    expected="refuted",
    scale=Rationals("1/4", 1),
    n=Integers(2, 7),
    wrong={"squared": True},
    instances=12,
)
def rate_as_printed(scale: Exact, n: int, squared: bool = False) -> Checks:
    return _variance_gap(scale, n, squared)


@claim(
    r"$\mathrm{var}(\mathrm{BLUE}_n) - \mathcal{E}(\mu^*) = \mathrm{MMD}^2(\mu_n^*, \mu^*)$.",
    hypotheses="The triangular kernel, on equidistant points.",
    source=CORRECTED,
    expected="exact",
    scale=Rationals("1/4", 1),
    n=Integers(2, 7, deep=20),
    wrong={"squared": False},
    instances=12,
)
def rate_corrected(scale: Exact, n: int, squared: bool = True) -> Checks:
    return _variance_gap(scale, n, squared)


@claim(
    r"The two curves share their limit when the designs converge to $\mu^+ = \mu^*$.",
    hypotheses=r"The kernel is $e^{-t}$, and each end holds a third of the points, as in $\mu^*$.",
    source=SLIDES,
    expected="evidence",
    wrong=[{"share": 0}, {"share": 3}],
)
def limits_coincide(share: int = 1) -> Checks:
    def ratio(n: int) -> float:
        points = np.concatenate([np.linspace(0, 1, n), np.repeat([0.0, 1.0], share * n)])
        kernel = cd.kernels.Exponential(1)
        return float(cd.olse(kernel, points).variance / cd.blue(kernel, points).variance)

    return converges(ratio, 1, doublings(4, 32), tolerance=1e-3)


@claim(
    r"If $\psi$ decreases and is not constant, then $P_U(1/2) > P_U(0)$ on $[0, 1]$, so the "
    "uniform measure $U$ is not optimal.",
    source=SLIDES,
    expected="certified",
    shape=Choice(SHAPES),
    scale=Choice([HALF, Rational(1, 10)], deep=[3]),
    wrong={"other": 1},
)
def uniform_is_not_optimal(shape: Shape, scale: Exact, other: Exact = HALF) -> Checks:
    return greater(*shape.kernel(scale).potential(UNIT, [other, 0], precision="exact"))
