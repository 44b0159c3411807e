"""A seeded study of `cd.equations`: how often it recovers a variety, and whether it invents one.

Each case is a known variety or a full-dimensional cloud under a random affine map, with a random
sample size and noise. Usage: python benchmarks/equations_study.py [cases] [first seed]
"""

import math
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import sympy
from scipy.optimize import linprog

import cdsym as cd


def _turn(random, n):
    angle = random.uniform(0, 2 * np.pi, n)
    return np.cos(angle), np.sin(angle)


def _sphere(random, n, dim=3):
    points = random.normal(size=(dim, n))
    return points / np.linalg.norm(points, axis=0)


def _torus(random, n):
    (c, s), (u, v) = _turn(random, n), _turn(random, n)
    return [(2 + c) * u, (2 + c) * v, s]


def _of_line(formula, low=-1, high=1):
    return lambda random, n: formula(random.uniform(low, high, n))


def _of_plane(formula):
    return lambda random, n: formula(*random.uniform(-1, 1, (2, n)))


def _two_lines(random, n):
    t, first = random.uniform(-1, 1, n), np.arange(n) % 2
    return [t * first, t * (1 - first)]


# name: (sampler, the degrees of the minimal generators)
SETS = {
    "line": (_of_line(lambda t: [t, 2 * t, 1 - t]), [1, 1]),
    "circle": (_turn, [2]),
    "arc": (_of_line(lambda t: [np.cos(t), np.sin(t)], 0, 2), [2]),
    "parabola": (_of_line(lambda t: [t, t * t]), [2]),
    "two lines": (_two_lines, [2]),
    "nodal cubic": (_of_line(lambda t: [t * t - 1, t**3 - t], -1.3, 1.3), [3]),
    "lemniscate": (_of_line(lambda t: [np.sin(t), np.sin(2 * t)], 0, 2 * np.pi), [4]),
    "circle in space": (lambda r, n: [*_turn(r, n), np.zeros(n)], [1, 2]),
    "twisted cubic": (_of_line(lambda t: [t, t * t, t**3]), [2, 2, 2]),
    "viviani": (_of_line(lambda t: [np.cos(2 * t), np.sin(2 * t), np.sin(t)], 0, 7), [2, 2]),
    "sphere": (_sphere, [2]),
    "saddle": (_of_plane(lambda s, t: [s, t, s * t]), [2]),
    "monkey saddle": (_of_plane(lambda s, t: [s, t, s**3 - 3 * s * t * t]), [3]),
    "torus": (_torus, [4]),
    "flat torus": (lambda r, n: [*_turn(r, n), *_turn(r, n)], [2, 2]),
    "scroll": (_of_plane(lambda s, t: [s, t, s * s, s * t]), [2, 2, 2]),
    "square": (lambda r, n: r.uniform(-1, 1, (2, n)), []),
    "gaussian": (lambda r, n: r.normal(size=(3, n)), []),
    "lognormal": (lambda r, n: r.lognormal(size=(2, n)), []),
    "annulus": (lambda r, n: np.array(_turn(r, n)) * r.uniform(0.9, 1, n), []),
}


class Outcome(NamedTuple):
    name: str
    favourable: bool
    recovered: bool
    false: bool


def _affine_map(random, dim):
    """A generic, an integer or a diagonal map, and a shift."""
    kind = random.integers(3)
    if kind == 0:
        left, _, right = np.linalg.svd(random.normal(size=(dim, dim)))
        matrix = left * 10 ** random.uniform(-0.5, 0.5, dim) @ right * 10 ** random.uniform(-2, 2)
    elif kind == 1:
        matrix = np.eye(dim) * 3 + random.integers(-1, 2, (dim, dim)) * (1 - np.eye(dim)) * (
            dim < 4
        )
        return matrix, random.integers(-3, 4, dim).astype(float)
    else:
        matrix = np.diag(10 ** random.uniform(-3, 3, dim))
    return matrix, matrix @ random.normal(size=dim) * 10 ** random.uniform(-1, 1)


def is_true_within_bars(generator, bars, variables, clean):
    """Whether moving each coefficient within its bar gives one that vanishes on `clean`."""
    terms = sympy.Poly(generator, *variables).as_dict()
    allowed = sympy.Poly(bars, *variables).as_dict()

    def columns(coefficients):
        exponents = np.array([*coefficients])
        values = np.prod(clean.astype(np.longdouble)[:, None, :] ** exponents, axis=2)
        return values * np.array([np.longdouble(str(c.evalf(25))) for c in coefficients.values()])

    parts = columns(terms)
    residual = parts.sum(axis=1).astype(float)
    # The clean points are floats too.
    slack = 4e-15 * np.abs(parts).sum(axis=1).astype(float).max()
    if np.abs(residual).max() <= slack or not allowed:
        return bool(np.abs(residual).max() <= slack)
    unit = np.abs(residual).max()
    moves, residual, slack = (
        columns(allowed).astype(float) / unit,
        residual / unit,
        slack / unit + 1e-5,
    )
    limits = np.hstack([slack - residual, slack + residual])
    return linprog(0 * moves[0], np.vstack([moves, -moves]), limits, bounds=(-1, 1)).status == 0


def run_case(seed):
    random = np.random.default_rng(seed)
    name = [*SETS][seed % len(SETS)]
    sampler, degrees = SETS[name]
    dim = len(sampler(random, 2))
    max_degree = max(degrees, default=3) + int(random.integers(2))
    monomials = math.comb(max_degree + dim, dim)
    count = max(int(monomials * 10 ** random.uniform(-0.3, 2)), 3)
    matrix, shift = _affine_map(random, dim)
    points, clean = (np.array(sampler(random, n)).T @ matrix.T + shift for n in (count, 400))
    spread = clean.std(axis=0)
    spread = np.where(spread > 1e-9 * np.abs(clean).max(axis=0), spread, np.abs(matrix).max(axis=1))
    level = 10 ** random.uniform(-10, -2)
    noise = None
    match random.integers(4):
        case 0:
            level = 0
        case 1:
            places = np.ceil(-np.log10(level * spread * 12**0.5)).astype(int)
            points = np.column_stack([c.round(k) for c, k in zip(points.T, places, strict=True)])
            # Whole numbers count as exact, so their rounding has to be stated.
            noise = 10.0**-places / 12**0.5 if (places <= 0).any() else None
        case _:
            noise = level * spread
            points = points + noise * random.normal(size=points.shape)
    found = cd.equations(points, max_degree, noise)
    verdicts = [
        is_true_within_bars(generator, bars, found.variables, clean)
        for generator, bars in zip(found.generators, found.errors, strict=True)
    ]
    found_degrees = [sympy.total_degree(generator) for generator in found.generators]
    recovered = found_degrees == degrees and all(verdicts) and found.evidence != "undetermined"
    return Outcome(name, count >= 10 * monomials and level <= 1e-4, recovered, not all(verdicts))


def main(cases=1000, first=0):
    start = time.perf_counter()
    seeds = range(first, first + cases)
    with ProcessPoolExecutor(2) as pool:
        outcomes = dict(zip(seeds, pool.map(run_case, seeds, chunksize=5), strict=True))
    for favourable, title in ((True, "favourable"), (False, "other")):
        group = [outcome for outcome in outcomes.values() if outcome.favourable == favourable]
        recovered, false = sum(o.recovered for o in group), sum(o.false for o in group)
        print(f"{title}: {len(group)} cases, {recovered} recovered, {false} with a false equation")
    missed = {seed: o.name for seed, o in outcomes.items() if o.favourable and not o.recovered}
    print("missed though favourable:", dict(Counter(missed.values())), "seeds", [*missed])
    print("false:", {seed: o.name for seed, o in outcomes.items() if o.false})
    print(f"{time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
