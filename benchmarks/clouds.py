"""Fit a kernel to a cloud and score every point: cdsym beside NumPy and SciPy."""

import itertools
import math
from functools import partial

import numpy as np
import scipy.linalg
from harness import compare, within

import cdsym as cd
from cdsym.polynomials import graded_exponents

RANDOM = np.random.default_rng(0)


def by_powers(points, degree):
    """The monomials (columns) as they are usually written: products of powers."""
    exponents = graded_exponents(points.shape[1], degree).tolist()
    one = np.ones(len(points))
    return np.column_stack(
        [
            math.prod((x**k for x, k in zip(points.T, e, strict=True) if k), start=one)
            for e in exponents
        ]
    )


def vandermonde(points, degree):
    """The same much faster: each column is the product of an earlier one and a coordinate."""
    count, dim = points.shape
    axes = [
        chosen
        for k in range(degree + 1)
        for chosen in itertools.combinations_with_replacement(range(dim), k)
    ]
    place = {chosen: column for column, chosen in enumerate(axes)}
    matrix, coordinates = np.ones((count, len(axes)), order="F"), np.asfortranarray(points)
    for column, chosen in enumerate(axes[1:], 1):
        np.multiply(matrix[:, place[chosen[:-1]]], coordinates[:, chosen[-1]], matrix[:, column])
    return matrix


def recipe(points, degree, monomials=vandermonde):
    design = monomials(points, degree)
    inverse = np.linalg.inv(design.T @ design / len(points))
    return np.einsum("ij,ij->i", design @ inverse, design)


def by_qr(points, degree):
    design = vandermonde(points, degree)
    q = scipy.linalg.qr(design, mode="economic", overwrite_a=True, check_finite=False)[0]
    return len(points) * np.einsum("ij,ij->i", q, q)


def scores(points, degree):
    return cd.CDKernel(points, degree).diagonal(points)


def rotated_t(count):
    bar = RANDOM.uniform([-1, 0.7], [1, 1], (count // 2, 2))
    stem = RANDOM.uniform([-0.15, -1], [0.15, 0.7], (count // 2, 2))
    return np.vstack([bar, stem]) @ np.array([[0.8, 0.6], [-0.6, 0.8]])


def against_recipe(title, points, degree, target):
    for name, monomials in (("NumPy recipe", by_powers), ("tuned NumPy recipe", vandermonde)):
        peers = {name: partial(recipe, points, degree, monomials)}
        compare(title, partial(scores, points, degree), peers, target, np.allclose)


def check_by_invariance(points, degree):
    """For clouds on which no peer is right: p_n has mean s(n), and ignores order and axes."""
    values = scores(points, degree)
    mirrored = scores(points[::-1, ::-1] * [2, -1], degree)[::-1]
    mean = (degree + 1) * (degree + 2) / 2
    if not (np.allclose(values, mirrored, 1e-8, 0) and np.isclose(values.mean(), mean, 1e-8)):
        raise SystemExit("the scores are inconsistent")


def main():
    against_recipe("10⁶ points in a square, n = 8", RANDOM.uniform(-1, 1, (10**6, 2)), 8, 10)
    tee = rotated_t(200_000)
    check_by_invariance(tee, 20)
    peers = {"SciPy QR": lambda: by_qr(tee, 20)}
    compare("200,000 points in a rotated T, n = 20", lambda: scores(tee, 20), peers, 2)
    against_recipe("50,000 points in R⁹, n = 3", RANDOM.normal(size=(50_000, 9)), 3, 2)

    small = RANDOM.normal(size=(100, 2))
    within("100 points, n = 2", lambda: scores(small, 2), 0.002)
    within("200,000 points in a rotated T, n = 30", lambda: scores(tee, 30), 20)
    normal = RANDOM.normal(size=(200_000, 2))
    hard = {
        "10⁻¹⁰ thin and 1,000 from the origin": normal @ [[1, 1], [0, 1e-10]] + 1e3,
        "with Cauchy tails": RANDOM.standard_cauchy(normal.shape),
        "on a circle": normal / np.linalg.norm(normal, axis=1, keepdims=True),
    }
    for name, points in hard.items():
        within(f"200,000 points {name}, n = 8", partial(scores, points, 8), 5)


if __name__ == "__main__":
    main()
