"""Christoffel sequences, Gauss rules and extrapolation beside mpmath and python-flint."""

from fractions import Fraction

import flint
import mpmath
import numpy as np
import scipy
from harness import compare, within

import cdsym as cd

L_SHAPE = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]


def agree_to(digits):
    def agree(ours, theirs):
        with mpmath.workdps(digits + 20):
            pairs = zip(ours, theirs, strict=True)
            return all(abs(a / mpmath.mpf(b) - 1) < mpmath.mpf(10) ** -digits for a, b in pairs)

    return agree


def real(text):
    return mpmath.mpf(Fraction(text).numerator) / Fraction(text).denominator


def legendre_by_recurrence(x, n):
    with mpmath.workdps(60):
        x = real(x)
        before, value, total = mpmath.mpf(0), mpmath.mpf(1), mpmath.mpf(1)
        for k in range(n):
            before, value = value, ((2 * k + 1) * x * value - k * before) / (k + 1)
            total += (2 * k + 3) * value * value
        return [1 / total]


def jacobi_by_recurrence(alpha, beta, x, n):
    """The recurrence for P_n alone; the confluent formula then needs no sum."""
    with mpmath.workdps(75):
        a, b, x = real(alpha), real(beta), real(x)
        s, d = a + b, a * a - b * b
        before, value = 1, (a + 1) + (s + 2) * (x - 1) / 2
        for k in range(1, n + 1):
            t = 2 * k + s
            top = (t + 1) * ((t + 2) * t * x + d) * value - 2 * (k + a) * (k + b) * (t + 2) * before
            older, before, value = before, value, top / (2 * (k + 1) * (k + s + 1) * t)

        def slope(k, at, below):
            top = k * (a - b - (2 * k + s) * x) * at + 2 * (k + a) * (k + b) * below
            return top / ((2 * k + s) * (1 - x * x))

        wronskian = slope(n + 1, value, before) * before - slope(n, before, older) * value
        factor = mpmath.gammaprod([n + 2, n + s + 2, a + 1, b + 1], [n + a + 1, n + b + 1, s + 2])
        return [(2 * n + s + 2) / (2 * factor * wronskian)]


def l_shape_system(number, degree):
    """The moment matrix, the monomials at (1/2, 1/2), and the size of each degree."""
    monomials = [(n - j, j) for n in range(degree + 1) for j in range(n + 1)]
    moments = {
        (a, b): number(2 ** (a + 1) + 2 ** (b + 1) - 1) / (3 * (a + 1) * (b + 1))
        for a in range(2 * degree + 1)
        for b in range(2 * degree + 1 - a)
    }
    gram = [[moments[a + c, b + d] for a, b in monomials] for c, d in monomials]
    sizes = [(n + 1) * (n + 2) // 2 for n in range(degree + 1)]
    return gram, [number(2) ** -(a + b) for a, b in monomials], sizes


def l_shape_by_cholesky(degree):
    with mpmath.workdps(135):
        gram, vector, sizes = l_shape_system(mpmath.mpf, degree)
        factor, solved = mpmath.cholesky(mpmath.matrix(gram)).tolist(), []
        for row, entry in zip(factor, vector, strict=True):
            solved.append((entry - mpmath.fdot(row[: len(solved)], solved)) / row[len(solved)])
        return [1 / mpmath.fdot(solved[:size], solved[:size]) for size in sizes]


def l_shape_by_solves(degree):
    with flint.ctx.workdps(140):
        gram, vector, sizes = l_shape_system(flint.arb, degree)
        values = []
        for size in sizes:
            v = flint.arb_mat(size, 1, vector[:size])
            solution = flint.arb_mat([row[:size] for row in gram[:size]]).solve(v)
            values.append((1 / (v.transpose() * solution)[0, 0]).str(120, radius=False))
        return values


def gauss_by_mpmath(count):
    with mpmath.workdps(60):
        weights = mpmath.gauss_quadrature(count, "jacobi", real("1/3"), 2)[1]
        return [weight / sum(weights) for weight in weights]


def weighted_by_qr(x, degree):
    nodes, weights = scipy.special.roots_legendre(degree + 2)
    basis = np.polynomial.chebyshev.chebvander
    factor = np.linalg.qr(basis(nodes, degree) * np.sqrt(weights * (2 + nodes) / 4)[:, None], "r")
    values = scipy.linalg.solve_triangular(factor, basis(x, degree)[0], trans="T")
    return 1 / np.cumsum(values**2)


def interior_limit():
    degrees = range(1, 8001)
    values = cd.christoffel_sequence(cd.Interval(), "1/3", degrees, 60)
    with mpmath.workdps(60):
        return cd.asymptotics.extrapolate([(n + 1) * values[n - 1] for n in degrees])


def main():
    compare(
        "uniform interval, n = 10⁶, x = 1/3, 50 digits",
        lambda: cd.christoffel_sequence(cd.Interval(), "1/3", [10**6], 50),
        {"mpmath recurrence": lambda: legendre_by_recurrence("1/3", 10**6)},
        100,
        agree_to(50),
    )
    for x in ("-0.9", "5/4"):
        compare(
            f"Jacobi(7/3, −2/3), n = 10⁶, x = {x}, 50 digits",
            lambda x=x: cd.christoffel_sequence(cd.Jacobi("7/3", "-2/3"), x, [10**6], 50),
            {"mpmath recurrence": lambda x=x: jacobi_by_recurrence("7/3", "-2/3", x, 10**6)},
            100,
            agree_to(50),
        )
    compare(
        "L-shaped polygon, all n ≤ 20, 100 digits",
        lambda: cd.christoffel_sequence(cd.Polygon(L_SHAPE), ("1/2", "1/2"), range(21), 100),
        {
            "mpmath.cholesky": lambda: l_shape_by_cholesky(20),
            "arb_mat.solve per degree": lambda: l_shape_by_solves(20),
        },
        4,
        agree_to(100),
    )
    compare(
        "Gauss–Jacobi rule, 100 nodes, 50 digits",
        lambda: cd.asymptotics.gauss_rule(cd.Jacobi("1/3", 2), 100, 50).weights,
        {"mpmath.gauss_quadrature": lambda: gauss_by_mpmath(100)},
        2,
        agree_to(50),
    )
    compare(
        "weight 2 + x on an interval, all n ≤ 1000, floats",
        lambda: cd.christoffel_sequence(cd.Interval().weighted("2 + x"), 0.3, range(1001)),
        {"numpy.linalg.qr at Gauss nodes": lambda: weighted_by_qr(0.3, 1000)},
        2,
        lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-8, atol=0),
    )
    for name, measure in (("disk", cd.Disk()), ("triangle", cd.Simplex(2))):
        values = within(
            f"{name}, all n ≤ 1000, 50 digits",
            lambda mu=measure: cd.christoffel_sequence(mu, ("1/3", "1/5"), range(1001), 50),
            5,
        )
        if not agree_to(50)(
            values[60:61], [cd.CDKernel(measure, 60, 50).christoffel(("1/3", "1/5"))]
        ):
            raise SystemExit(f"{name}: the closed form and the orthogonal basis disagree")
    limit = within("limit of (n + 1)Λ_n(1/3) from n ≤ 8000", interior_limit, 5)
    with mpmath.workdps(70):
        error = abs(limit.value - mpmath.pi * mpmath.sqrt(8) / 6)
    if not error <= limit.error < 1e-30:
        raise SystemExit("the extrapolated limit is wrong, or has fewer than 30 digits")
    print(f"reported error {mpmath.nstr(limit.error, 2)}, true error {mpmath.nstr(error, 2)}")


if __name__ == "__main__":
    main()
