"""Exact kernels beside python-flint on the moment matrix, and the time to start."""

import math
import subprocess
import sys
from pathlib import Path

import sympy
from flint import fmpq, fmpq_mat
from harness import compare, within
from sympy.core.cache import clear_cache

import cdsym as cd


def exponents(degree):
    return [(k - j, j) for k in range(degree + 1) for j in range(k + 1)]


def disk_moment(a, b):
    if a % 2 or b % 2:
        return fmpq(0)
    tops = math.prod(range(1, a, 2)) * math.prod(range(1, b, 2))
    return fmpq(tops, math.prod(range(4, a + b + 3, 2)))


def l_shape_moment(width):
    def side(low, high, k):
        return fmpq(high ** (k + 1) - low ** (k + 1), k + 1)

    def moment(a, b):
        return (side(0, width, a) * side(0, 1, b) + side(0, 1, a) * side(1, 2, b)) / (width + 1)

    return moment


def moment_matrix(moment, degree):
    table = {e: moment(*e) for e in exponents(2 * degree)}
    return fmpq_mat(
        [[table[a + c, b + d] for c, d in exponents(degree)] for a, b in exponents(degree)]
    )


def value_by_solving(moment, degree, x, y):
    v = fmpq_mat([[x**a * y**b] for a, b in exponents(degree)])
    return (v.transpose() * moment_matrix(moment, degree).solve(v))[0, 0]


def polynomial_by_inverting(moment, degree):
    numerators, denominator = moment_matrix(moment, degree).inv().numer_denom()
    terms = {}
    for (a, b), row in zip(exponents(degree), numerators.tolist(), strict=True):
        for (c, d), entry in zip(exponents(degree), row, strict=True):
            terms[a + c, b + d] = terms.get((a + c, b + d), 0) + entry
    return {e: fmpq(value, denominator) for e, value in terms.items() if value}


def polynomial(make_measure, degree):
    clear_cache()
    return cd.CDKernel(make_measure(), degree).polynomial()


def same_polynomial(ours, theirs):
    terms = sympy.Poly(ours, *sympy.symbols("x y")).terms()
    return {e: fmpq(c.p, c.q) for e, c in terms} == theirs


def main():
    compare(
        "exact p_40(1/3, 1/5), disk",
        lambda: cd.CDKernel(cd.Disk(), 40).diagonal(("1/3", "1/5")),
        {"fmpq_mat.solve": lambda: value_by_solving(disk_moment, 40, fmpq(1, 3), fmpq(1, 5))},
        20,
        lambda ours, theirs: fmpq(ours.p, ours.q) == theirs,
    )
    compare(
        "exact polynomial p_30, disk",
        lambda: polynomial(cd.Disk, 30),
        {"fmpq_mat.inv": lambda: polynomial_by_inverting(disk_moment, 30)},
        5,
        same_polynomial,
    )
    for width, name in ((2, "L-shaped polygon"), (3, "L with unequal arms")):
        corners = [(0, 0), (width, 0), (width, 1), (1, 1), (1, 2), (0, 2)]
        compare(
            f"exact polynomial p_16, {name}",
            lambda corners=corners: polynomial(lambda: cd.Polygon(corners), 16),
            {"fmpq_mat.inv": lambda w=width: polynomial_by_inverting(l_shape_moment(w), 16)},
            2,
            same_polynomial,
        )
    starts = {
        "import cdsym": [sys.executable, "-c", "import cdsym"],
        "cdsym --help": [Path(sys.executable).with_name("cdsym"), "--help"],
    }
    for title, command in starts.items():
        within(f"`{title}`", lambda command=command: subprocess.check_output(command), 0.4)


if __name__ == "__main__":
    main()
