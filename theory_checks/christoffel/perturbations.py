"""Perturbations, point masses and the extraction of a dense cloud."""

from typing import Any

import numpy as np
import sympy
from sympy import I, Matrix, Rational

import cdsym as cd
from cdsym.asymptotics import ComplexKernel
from cdsym.claims import (
    Choice,
    Integers,
    Lists,
    Rationals,
    at_least,
    at_most,
    claim,
    converges,
    equal,
)
from theory_checks.christoffel.families import COORDINATE, ON_LINE, POINT
from theory_checks.sources import BECKERMANN, PUTINAR
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    Y,
    complex_moment,
    doublings,
    inverse_form,
    kernel_by_inversion,
)

ELLIPSE = cd.Disk().pushforward([2 * X, Y])
BULGES = Choice([Rational(1, 4), Rational(2, 5)], deep=[Rational(1, 10)])


def _with_atoms(mu: cd.Measure, atoms: list[Any], mass: Exact) -> cd.Measure:
    return cd.Mixture([(1, mu), (mass * len(atoms), cd.Empirical(atoms))], normalize=False)


@claim(
    r"For $\nu = \mu + \sum t_j \delta_{a_j}$, $K^\nu(z, w) = K(z, w) - [K(z, a_i)] "
    r"(\mathrm{diag}(1/t) + [K(a_i, a_j)])^{-1} [K(a_j, w)]$. To normalise $\nu$, multiply "
    r"by $1 + \sum t_j$.",
    source=BECKERMANN,
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 5, deep=10),
    atoms=Lists(COORDINATE, 1, 3),
    t=Rationals("1/10", 3),
    pair=POINT,
    wrong={"power": 1},
    instances=30,
)
def point_masses(
    mu: cd.Measure, n: int, atoms: list[Exact], t: Exact, pair: Point, power: int = -1
) -> Checks:
    kernel, (z, w) = cd.CDKernel(mu, n), pair
    inner = t**power * sympy.eye(len(atoms)) + kernel.matrix(atoms)
    update = inverse_form(inner, kernel.matrix(atoms, [z]), kernel.matrix(atoms, [w]))
    nu, value = _with_atoms(mu, atoms, t), kernel(z, w) - update
    yield equal(kernel_by_inversion(nu, n, [z], [w]), value)
    normalised = cd.CDKernel(cd.Mixture([(1, nu)]), n)
    yield equal(normalised(z, w), (1 + t * len(atoms)) * value, "normalised")


@claim(
    r"An atom of mass $\epsilon$ caps $p_n$ there at $1/\epsilon$.",
    source=BECKERMANN,
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 10, deep=20),
    a=COORDINATE,
    mass=Rationals(0, 1, ends=False),
    wrong={"cap": Rational(99, 100)},
    instances=30,
)
def atom_caps_the_score(mu: cd.Measure, n: int, a: Exact, mass: Exact, cap: Exact = 1) -> Checks:
    mixed = cd.Mixture([(1 - mass, mu), (mass, cd.Empirical([a]))])
    return at_most(cd.CDKernel(mixed, n).diagonal(a), cap / mass)


@claim(
    r"For the Bergman kernel of the disk and an atom at $a$, $p_n^\nu(z)/p_n(z) \to "
    r"|(z - a)/(1 - \bar{a} z)|^2$.",
    hypotheses="$|a|, |z| > 1$, and the perturbed measure is not normalised.",
    source=BECKERMANN,
    expected="evidence",
    a=Choice([2], deep=[Rational(3, 2)]),
    z=[3 * I, 2 + I],
    wrong={"power": 1},
)
def exterior_atom(a: Exact, z: Exact, power: int = 2) -> Checks:
    degrees, measures = doublings(8, 64), (cd.Disk(), _with_atoms(cd.Disk(), [(a, 0)], 1))
    plain, changed = (
        ComplexKernel(mu, 64, precision="float").sequence(z, degrees) for mu in measures
    )
    return converges(plain / changed, abs((z - a) / (1 - a * z)) ** power, degrees, tolerance=0.05)


@claim(
    r"If $(1 - \epsilon) M \preceq M' \preceq (1 + \epsilon) M$, then "
    r"$1 - \epsilon \le \Lambda'/\Lambda \le 1 + \epsilon$ everywhere.",
    hypotheses=r"$\mu' = (1 + \epsilon x) \mu$ on $[-1, 1]$.",
    source=BECKERMANN,
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 6, deep=12),
    epsilon=Rationals(0, 1, ends=False),
    x=COORDINATE,
    wrong={"share": HALF},
    instances=30,
)
def small_perturbation(
    mu: cd.Measure, n: int, epsilon: Exact, x: Exact, share: Exact = 1
) -> Checks:
    changed = mu.weighted(1 + epsilon * X, normalize=False)
    ratio = cd.CDKernel(changed, n).christoffel(x) * kernel_by_inversion(mu, n, [x])
    return at_most(abs(ratio - 1), share * epsilon)


@claim(
    r"For the disk, the first $J + 1$ diagonal entries of $[A^*, A]$ sum to $(J + 1)/(J + 2)$, "
    r"while the full trace of the truncated commutator is 0.",
    hypotheses="$A$ is the Hessenberg matrix, cut at a degree $n > J$.",
    source=PUTINAR,
    expected="exact",
    cutoff=Integers(0, 5, deep=12),
    wrong={"margin": 0},
)
def partial_trace(cutoff: int, margin: int = 2) -> Checks:
    matrix = cd.asymptotics.hessenberg(cd.Disk(), cutoff + margin)
    diagonal = list((matrix.H * matrix - matrix * matrix.H).diagonal())
    yield equal(sum(diagonal[: cutoff + 1]), Rational(cutoff + 1, cutoff + 2), "partial trace")
    yield equal(sum(diagonal), 0, "full trace")


@claim(
    r"$\frac{1}{\pi} \int_\Omega z^k \bar{z}^l = \frac{\mathrm{Tr}[A^{*(l+1)}, "
    r"A^{k+1}]}{(k+1)(l+1)}$: atoms drop out of the cloud $\Omega$, and holes are filled.",
    hypotheses="The trace stops at entry $J$, and $A$ is cut at degree $J + 12$.",
    source=PUTINAR,
    expected="evidence",
    case={
        "circle": (cd.Circle(), cd.Disk(), 1),
        "ellipse": (ELLIPSE, ELLIPSE, 2),
        "disk with atoms": (_with_atoms(cd.Disk(), [(2, 0), (0, HALF)], HALF), cd.Disk(), 1),
    },
    wrong={"excess": 1.25},
)
def moments_of_the_cloud(case: tuple[cd.Measure, cd.Measure, int], excess: float = 1) -> Checks:
    (mu, cloud, area), cutoffs = case, [5, 10, 20]
    found = [cd.clouds.cloud_moments(mu, 1, j + 12, j, precision="float").real for j in cutoffs]
    for k in (0, 1):
        limit = excess * area * complex_moment(cloud, k, k)
        yield converges([a[k, k] for a in found], limit, cutoffs, f"a_{k}{k}", tolerance=0.15)


@claim(
    "A finite sample has an empty cloud: with all $N$ polynomials, its Hessenberg matrix is "
    "normal.",
    source=PUTINAR,
    expected="evidence",
    points=Lists(POINT, 3, 6, distinct=True, deep=12),
    wrong={"lack": 2},
    instances=16,
)
def finite_sample(points: list[Point], lack: int = 1) -> Checks:
    matrix = cd.asymptotics.hessenberg(cd.Empirical(points), len(points) - lack, precision="float")
    return equal(matrix.conj().T @ matrix, matrix @ matrix.conj().T, tolerance=1e-7)


def _transform(shape: cd.Measure, area: Exact, order: int = 3) -> Any:
    """b_kl of a shape, given as its uniform measure and its area over π."""
    moments = Matrix(order + 1, order + 1, lambda j, k: area * complex_moment(shape, j, k))
    return cd.clouds.exponential_transform(np.array(moments, dtype=complex))


def _limacon(bulge: Exact) -> Any:
    """b_kl of the image of the disk under w + bulge·w², a quadrature domain of order 2."""
    area = cd.Disk().weighted((1 + 2 * bulge * X) ** 2 + (2 * bulge * Y) ** 2)
    shape = area.pushforward([X + bulge * (X**2 - Y**2), Y + 2 * bulge * X * Y])
    return _transform(shape, 1 + 2 * bulge**2, 2).real


@claim(
    r"The exponential transform of a disk of radius $r$ and centre $w$ has "
    r"$b_{kl} = r^2 w^k \bar{w}^l$.",
    source=PUTINAR,
    expected="evidence",
    centre=POINT,
    r=Rationals(HALF, 2),
    wrong={"power": 1},
    instances=8,
)
def transform_of_a_disk(centre: Point, r: Exact, power: int = 2) -> Checks:
    powers = complex(*centre) ** np.arange(3)
    found = _transform(cd.Disk(centre, r), r**2, 2)
    return equal(found, float(r) ** power * np.outer(powers, powers.conj()))


@claim(
    r"$b$ has finite rank $m$ for a quadrature domain of order $m$, but not for an ellipse.",
    hypotheses=r"The domain is the image of the disk under $w + a w^2$, of order 2.",
    source=PUTINAR,
    expected="evidence",
    bulge=BULGES,
    wrong={"order": 1},
)
def quadrature_domain_rank(bulge: Exact, order: int = 2) -> Checks:
    sizes = np.linalg.svd(_limacon(bulge), compute_uv=False)
    yield at_most(sizes[order], 1e-10, "beyond the order")
    yield at_least(sizes[order - 1], 1e-6, "at the order")
    yield at_least(np.linalg.svd(_transform(ELLIPSE, 2), compute_uv=False)[-1], 1e-3, "ellipse")


@claim(
    r"The boundary of a quadrature domain lies in the zero set of the polynomial part of "
    r"$|P(z)|^2 (1 - \sum b_{kl} z^{-k-1} \bar{z}^{-l-1})$.",
    hypotheses=r"$P$ is monic of degree $m$, with $\sum_k P_k b_{kl} = 0$.",
    source=PUTINAR,
    expected="evidence",
    bulge=BULGES,
    wrong={"radius": 0.99},
)
def quadrature_domain_boundary(bulge: Exact, radius: float = 1) -> Checks:
    b = _limacon(bulge)
    monic = np.append(np.linalg.solve(b[:2, :2], -b[2, :2]), 1)
    w = radius * np.exp(1j * np.linspace(0, 3, 12))
    z = w + float(bulge) * w**2
    # Row k holds the polynomial part of P(z)/z^k.
    parts = np.array([np.polyval(monic[k:][::-1], z) for k in range(3)])
    subtracted = np.einsum("kl,ki,li->i", b[:2, :2], parts[1:], parts[1:].conj()).real
    return equal(abs(parts[0]) ** 2, subtracted)
