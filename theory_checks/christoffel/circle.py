"""One variable: the unit circle and the Bergman kernel, in polynomials of z."""

import math

import mpmath
import sympy
from sympy import I, Matrix, Rational, conjugate

import cdsym as cd
from cdsym.asymptotics import ComplexKernel, verblunsky
from cdsym.claims import Choice, Integers, assume, at_least, claim, converges, equal, rate
from theory_checks.christoffel.families import POINT
from theory_checks.sources import CLASSICAL, MATE, SZEGO
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    Y,
    Z,
    complex_moment,
    doublings,
    inverse_form,
    monomials,
    on_circle,
    solve,
)

# Densities of mean 1 against dθ/2π, in x = cos θ and y = sin θ. A sine makes the moments complex.
WEIGHTS = Choice([1 + X, 1 + X / 3 + Y / 2 - X * Y / 4], deep=[1 + Y**3, (2 + X) ** 2 * 2 / 9])


def _gram(weight: Exact, n: int) -> Matrix:
    """G_jk = ∫ z^j conj(z)^k dμ, which depends on j − k alone."""
    m = [complex_moment(cd.Circle().weighted(weight), k, 0) for k in range(n + 1)]
    return Matrix(n + 1, n + 1, lambda j, k: m[j - k] if j >= k else conjugate(m[k - j]))


def _monic(weight: Exact, n: int) -> tuple[Exact, Exact, Exact]:
    """Φ_n, its reversal Φ_n* and ‖Φ_n‖², from the orthogonality conditions."""
    column = solve(_gram(weight, n).T, sympy.eye(n + 1)[:, n])
    coefficients = (column / column[n]).expand()
    powers = monomials([Z], n)
    return coefficients.dot(powers), conjugate(coefficients[::-1, :]).dot(powers), 1 / column[n]


@claim(
    r"$K_n(z, w) = v(w)^* G^{-1} v(z)$ for $G_{jk} = \int z^j \bar{z}^k d\mu$; the transpose of "
    "$G$ would mirror the measure.",
    source=CLASSICAL,
    expected="exact",
    weight=WEIGHTS,
    n=Integers(0, 3, deep=6),
    z=POINT,
    w=POINT,
    wrong={"transposed": True},
    instances=20,
)
def gram_convention(weight: Exact, n: int, z: Point, w: Point, transposed: bool = False) -> Checks:
    u, v, gram = z[0] + I * z[1], w[0] + I * w[1], _gram(weight, n)
    sides = monomials([conjugate(v)], n).expand(), monomials([u], n).expand()
    value = inverse_form(gram.T if transposed else gram, *sides)
    return equal(ComplexKernel(cd.Circle().weighted(weight), n)(u, v), value.expand())


@claim(
    r"$\Phi_{k+1} = z \Phi_k - \bar{\alpha}_k \Phi_k^*$ for the monic orthogonal polynomials.",
    source=SZEGO,
    expected="exact",
    weight=WEIGHTS,
    k=Integers(0, 3, deep=6),
    wrong={"conjugated": False},
)
def szego_recurrence(weight: Exact, k: int, conjugated: bool = True) -> Checks:
    alpha = verblunsky(cd.Circle().weighted(weight), k + 1)[k]
    phi, reversal, _ = _monic(weight, k)
    step = Z * phi - (conjugate(alpha) if conjugated else alpha) * reversal
    return equal(
        sympy.Poly(_monic(weight, k + 1)[0], Z).all_coeffs(), sympy.Poly(step, Z).all_coeffs()
    )


@claim(
    r"$K_n(z, w) = \frac{\varphi^*(z) \overline{\varphi^*(w)} - \varphi(z) \overline{\varphi(w)}}"
    r"{1 - z \bar{w}}$ for the orthonormal $\varphi$ of degree $n + 1$.",
    source=SZEGO,
    expected="exact",
    weight=WEIGHTS,
    n=Integers(0, 3, deep=6),
    z=POINT,
    w=POINT,
    wrong={"step": 0},
    instances=20,
)
def christoffel_darboux(weight: Exact, n: int, z: Point, w: Point, step: int = 1) -> Checks:
    u, v = z[0] + I * z[1], w[0] + I * w[1]
    assume((divisor := sympy.expand(1 - u * conjugate(v))) != 0)
    phi, reversal, norm = _monic(weight, n + step)
    first, second = (
        q.subs(Z, u).expand() * conjugate(q.subs(Z, v).expand()) for q in (reversal, phi)
    )
    kernel = ComplexKernel(cd.Circle().weighted(weight), n)(u, v)
    return equal(sympy.expand(kernel * divisor), sympy.expand((first - second) / norm))


@claim(
    r"$\Lambda_n(0) = \prod_{k<n} (1 - |\alpha_k|^2)$.",
    source=SZEGO,
    expected="exact",
    weight=WEIGHTS,
    n=Integers(1, 4, deep=8),
    wrong={"power": 4},
)
def value_at_the_centre(weight: Exact, n: int, power: int = 2) -> Checks:
    product = math.prod(1 - abs(a) ** power for a in verblunsky(cd.Circle().weighted(weight), n))
    return equal(1 / inverse_form(_gram(weight, n), monomials([0], n)), product)


@claim(
    r"For $w = 1 + \cos\theta$, $\alpha_k = (-1)^k/(k + 2)$ and $\Lambda_n(0) = (n + 2)/(2n + 2)$.",
    source=CLASSICAL,
    expected="exact",
    n=Integers(1, 10, deep=40),
    wrong={"sign": 1},
)
def one_plus_cosine(n: int, sign: int = -1) -> Checks:
    mu = cd.Circle().weighted(1 + X)
    yield equal(verblunsky(mu, n), [Rational(sign**k, k + 2) for k in range(n)])
    yield equal(ComplexKernel(mu, n).christoffel(0), Rational(n + 2, 2 * n + 2))


@claim(
    r"For $|z| < 1$, $\Lambda_n(z) \to (1 - |z|^2) \exp \int \frac{1 - |z|^2}{|e^{i\theta} - z|^2} "
    r"\log w(\theta) \frac{d\theta}{2\pi}$.",
    source=SZEGO,
    expected="evidence",
    c=Choice([1, HALF], deep=[Rational(9, 10)]),
    z=Choice([0.5, -0.25 + 0.25j], deep=[0.0, 0.7j]),
    wrong={"power": 2},
)
def szego_limit(c: Exact, z: complex, power: int = 1) -> Checks:
    def integrand(angle: float) -> float:
        poisson = (1 - abs(z) ** 2) / abs(mpmath.fp.expj(angle) - z) ** 2
        return float(poisson * math.log(1 - float(c) + 2 * float(c) * math.cos(angle / 2) ** 2))

    mean = mpmath.fp.quad(integrand, [-math.pi, 0, math.pi]) / (2 * math.pi)
    degrees = doublings(8, 128)
    values = ComplexKernel(cd.Circle().weighted(1 + c * X), degrees[-1]).sequence(z, degrees)
    return converges(values, (1 - abs(z) ** 2) ** power * math.exp(mean), degrees)


@claim(
    r"On the circle, $(n + 1) \Lambda_n \to w$ almost everywhere.",
    hypotheses=r"$\log w$ is integrable.",
    source=MATE,
    expected="evidence",
    weight=WEIGHTS,
    slope=Choice([HALF, 0], deep=[-1]),
    wrong={"factor": 1.1},
)
def density_on_the_circle(weight: Exact, slope: Exact, factor: float = 1) -> Checks:
    (x, y), degrees = on_circle(slope), doublings(8, 128)
    kernel = ComplexKernel(cd.Circle().weighted(weight), degrees[-1], precision="float")
    values = [
        (n + 1) * v for n, v in zip(degrees, kernel.sequence(x + I * y, degrees), strict=True)
    ]
    return converges(values, factor * weight.subs({X: x, Y: y}), degrees, tolerance=0.02)


@claim(
    r"For area on the disk, $K_n(z, w) = \sum_{k \le n} (k + 1) (z \bar{w})^k$.",
    source=f"Bergman. {CLASSICAL}",
    expected="exact",
    n=Integers(0, 6, deep=15),
    z=POINT,
    w=POINT,
    wrong={"start": 2},
    instances=30,
)
def bergman_sum(n: int, z: Point, w: Point, start: int = 1) -> Checks:
    u, v = z[0] + I * z[1], w[0] + I * w[1]
    total = sum((k + start) * sympy.expand(u * conjugate(v)) ** k for k in range(n + 1))
    return equal(ComplexKernel(cd.Disk(), n)(u, v), sympy.expand(total))


@claim(
    r"Inside the disk the kernel in $z$ stays bounded, $p_n(z) \to (1 - |z|^2)^{-2}$, while the "
    r"kernel in $(x, y)$ grows like $n^2$.",
    source=f"Bergman. {CLASSICAL}",
    expected="evidence",
    point=Choice([(1 / 3, 1 / 5), (0.0, 0.7)], deep=[(0.8, 0.1)]),
    wrong={"power": -1},
)
def bergman_limit(point: tuple[float, float], power: int = -2) -> Checks:
    z, degrees = complex(*point), doublings(16, 256)
    values = 1 / ComplexKernel(cd.Disk(), 64).sequence(z, doublings(2, 64))
    yield converges(values, (1 - abs(z) ** 2) ** power, doublings(2, 64))
    yield rate(1 / cd.christoffel_sequence(cd.Disk(), point, degrees), 2, degrees, tolerance=0.1)


@claim(
    r"The kernel in $z$ fills holes: inside the unit circle $\Lambda_n(z) \ge 1 - |z|^2$, though "
    r"$\Lambda_n(x, y) = 0$ for $n \ge 2$.",
    source=CLASSICAL,
    expected="exact",
    n=Integers(2, 6),
    point=POINT,
    wrong={"n": [1]},
    instances=20,
)
def holes_are_filled(n: int, point: Point) -> Checks:
    x, y = (coordinate / 3 for coordinate in point)
    yield at_least(ComplexKernel(cd.Circle(), n).christoffel(x + I * y), 1 - x**2 - y**2)
    yield equal(cd.CDKernel(cd.Circle(), n).christoffel((x, y)), 0)
