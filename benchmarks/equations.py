"""`cd.equations` beside python-flint, Singular and NumPy."""

import random
import shutil
import subprocess
import tracemalloc
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat
from harness import compare
from sympy.core.cache import clear_cache

import cdsym as cd
from cdsym.polynomials import graded_exponents, positions


def rotations(count):
    rng = random.Random(0)
    rows = []
    for _ in range(count):
        a, b, c, d = (rng.randint(-20, 20) for _ in range(4))
        entries = [
            *(a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)),
            *(2 * (b * c + a * d), a * a - b * b + c * c - d * d, 2 * (c * d - a * b)),
            *(2 * (b * d - a * c), 2 * (c * d + a * b), a * a - b * b - c * c + d * d),
        ]
        rows.append([Fraction(entry, a * a + b * b + c * c + d * d) for entry in entries])
    return rows


def torus_points(count):
    rng = random.Random(0)
    points = set()
    while len(points) < count:
        s, t = (Fraction(rng.randint(-5, 5), rng.randint(1, 5)) for _ in range(2))
        rho = 2 + (1 - s * s) / (1 + s * s)
        points.add(
            (rho * (1 - t * t) / (1 + t * t), rho * 2 * t / (1 + t * t), 2 * s / (1 + s * s))
        )
    return sorted(points)


def vandermonde(columns, degree, ones):
    """Each monomial is one product of an earlier one with a coordinate."""
    exponents = graded_exponents(len(columns), degree)[1:]
    axes = np.argmax(exponents > 0, axis=1)
    parents = positions(exponents - np.eye(len(columns), dtype=int)[axes])
    rows = [ones]
    for axis, parent in zip(axes, parents, strict=True):
        rows.append(rows[parent] * columns[axis])
    return np.array(rows).T


def rank_by_rref(points, degree):
    columns = np.array([[fmpq(v.numerator, v.denominator) for v in p] for p in points]).T
    return fmpq_mat(vandermonde(columns, degree, columns[0] ** 0).tolist()).rref()[1]


def singular_interpolation(points):
    ideals = ",".join(f"ideal(x-({a}),y-({b}),z-({c}))" for a, b, c in points)
    script = f"""ring r = 0,(x,y,z),dp; list points = {ideals};
        ideal found = interpolation(points, 1:{len(points)}); attrib(found, "isSB", 1);
        print(vdim(found)); quit;"""
    return int(
        subprocess.run(["Singular", "-q"], input=script, capture_output=True, text=True).stdout
    )


def equations(*arguments):
    clear_cache()
    return cd.equations(*arguments)


def main():
    points = rotations(800)
    compare(
        "exact SO(3), 800 rational points, degree 4",
        lambda: equations(points, 4),
        {"Vandermonde and rref": lambda: rank_by_rref(points, 4)},
        4,
        lambda ours, rank: ours.hilbert_function[4] == rank and len(ours.generators) == 20,
    )
    if shutil.which("Singular"):
        atoms = torus_points(60)
        compare(
            "ideal of 60 rational points on a torus",
            lambda: equations(cd.Empirical(atoms)),
            {"Singular interpolation": lambda: singular_interpolation(atoms)},
            10,
            lambda ours, count: ours.degree == count,
        )
    noise = 1e-4 * np.random.default_rng(0).normal(size=(4 * 10**6, 3))
    large = cd.Torus().sample(len(noise), seed=0) + noise
    cloud = large[: 10**6]
    compare(
        "10^6 noisy points on a torus, degree 4",
        lambda: equations(cloud, 4, 1e-4),
        {
            "NumPy SVD": lambda: np.linalg.svd(
                vandermonde(cloud.T, 4, np.ones(len(cloud))), full_matrices=False
            )
        },
        1,
        lambda ours, _: ours.generators == cd.equations(cd.Torus(), 4).generators,
    )
    for part in (cloud, large):
        tracemalloc.start()
        equations(part, 4, 1e-4)
        print(
            f"working memory, {len(part):,} points: {tracemalloc.get_traced_memory()[1] >> 20} MB"
        )
        tracemalloc.stop()


if __name__ == "__main__":
    main()
