"""`cd.equations` on small patches of physical laws, where approximations fit as well as the truth.

Each law is sampled on [1, 2], [1, 5] and [1, 10], and rounded to 2 to 8 decimals.
Usage: python benchmarks/equations_arcs.py [seed]
"""

import inspect
import itertools
import sys
from collections import Counter

import numpy as np
from equations_study import is_true_within_bars

import cdsym as cd

LAWS = {
    "Kepler": lambda a: [a, a**1.5],
    "Boyle": lambda a: [a, 1 / a],
    "inverse square": lambda a: [a, 9.81 / a**2],
    "cubic": lambda a: [a, a**3 - 2 * a],
    "fourth power": lambda a: [a, a**4 / 50],
    "pendulum": lambda a: [a, 2 * np.pi * np.sqrt(a / 9.81)],
    "saturation": lambda a: [a, 3 * a / (2 + a)],
    "Lorentz factor": lambda a: [a / 12, 1 / np.sqrt(1 - (a / 12) ** 2)],
    "powers 2 and 3/2": lambda a: [a, a**2 / 3, a**1.5],
    "powers -1 and 1/2": lambda a: [a, 1 / a, np.sqrt(a)],
    "moment curve": lambda a: [a, a * a / 5, a**3 / 20, a**4 / 100],
    "kinetic energy": lambda m, v: [m, v, m * v * v / 2],
    "lens": lambda a, b: [a, b, a * b / (a + b)],
    "Pythagoras": lambda a, b: [a, b, np.hypot(a, b)],
    "gravity": lambda a, b, r: [a, b, r, a * b / r**2],
    "ideal gas": lambda v, t: [v, t, 8.314 * t / v],
    "Ohm and Joule": lambda u, i: [u, i, u * i, u / i],
}


def outcome(law, top, decimals, random):
    def sample(count):
        arguments = random.uniform(1, top, (len(inspect.signature(law).parameters), count))
        return np.array(law(*arguments)).T

    found, clean = cd.equations(sample(random.choice([60, 400])).round(decimals), 4), sample(300)
    pairs = zip(found.generators, found.errors, strict=True)
    verdicts = [is_true_within_bars(*pair, found.variables, clean) for pair in pairs]
    return "no equation" if not verdicts else "all true" if all(verdicts) else "an approximation"


def main(seed=0):
    random, total = np.random.default_rng(seed), Counter()
    for name, law in LAWS.items():
        settings = itertools.product((2, 5, 10), (2, 3, 4, 5, 6, 8))
        counts = Counter(outcome(law, *setting, random) for setting in settings)
        print(name, dict(counts), flush=True)
        total += counts
    print("in all", dict(total))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
