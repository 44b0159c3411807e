"""Every subject on seeded input: the precisions agree, also in threads, and leave mpmath alone."""

import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import cdsym as cd
from cdsym import asymptotics, clouds, cones


class Draw:
    """Small rationals, and measures made of them."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.degree = int(self.random.integers(2, 5))

    def number(self, low=-1, high=1):
        return low + (high - low) * Fraction(int(self.random.integers(1, 97)), 97)

    def line(self, count):
        return [Fraction(int(k), 97) for k in self.random.choice(97, count, replace=False)]

    def plane(self, count):
        return [*zip(self.line(count), self.line(count), strict=True)]

    def one_of(self, *options):
        return options[self.random.integers(len(options))]

    def on_line(self):
        return self.one_of(
            cd.Interval(self.number(-2, -1), self.number(1, 3)),
            cd.Jacobi(self.number(0, 2), self.number(-1, 0)),
            cd.Mixture([(3, cd.Interval()), (1, cd.Empirical(self.line(2)))]),
            cd.Interval().weighted(f"x^2 + {self.number(0, 1)}"),
            cd.Empirical(self.line(12)),
        )

    def in_plane(self):
        return self.one_of(
            cd.Disk(center=(self.number(), self.number()), radius=self.number(1, 2)),
            cd.Polygon([(0, 0), (2, self.number()), (self.number(1, 2), 2), (0, 1)]),
            cd.Product(self.on_line(), cd.Normal(self.number(), self.number(1, 2))),
            cd.Simplex(2).pushforward(["x + y^2", "y"]),
            cd.Empirical(self.plane(30)),
        )

    def kernel(self):
        return cd.kernels.Cauchy(self.number(0, 1))


def rounded_torus(d, precision):
    variety = cd.equations(cd.Torus(d.number(2, 3), d.number(0, 1)), 4)
    return variety.residuals([(d.number(), d.number(), d.number())], precision)


def atoms(d, precision):
    mu = cd.Empirical(d.line(3), [1, 2, 4])
    moments = cd.Moments([mu.moment((k,)) for k in range(7)])
    return cd.equations(moments, precision=precision).weights


MODULE = cones.QuadraticModule(["9 - x^2"], 4)
SUBJECTS = {
    "moments": lambda d, p: cd.moment_matrix(d.in_plane(), d.degree, p).matrix,
    "localising": lambda d, p: cd.localizing_matrix(d.in_plane(), "1 - x*y", 2, p).matrix,
    "kernel": lambda d, p: cd.CDKernel(d.in_plane(), d.degree, p).matrix(d.plane(3)),
    "sequence": lambda d, p: cd.christoffel_sequence(d.in_plane(), d.plane(1)[0], range(5), p),
    "recurrence": lambda d, p: asymptotics.recurrence(d.on_line(), 6, p).a_squared,
    "gauss": lambda d, p: asymptotics.gauss_rule(d.on_line(), 2, p).weights,
    "cd formula": lambda d, p: asymptotics.cd_formula(d.on_line(), 6, d.number(), precision=p),
    "complex": lambda d, p: asymptotics.ComplexKernel(d.in_plane(), 3, p).diagonal("1/3 + i/5"),
    "green": lambda d, p: asymptotics.green_function(cd.Disk(), (d.number(1, 2), d.number()), p),
    "residuals": rounded_torus,
    "atoms": atoms,
    "energy": lambda d, p: cd.kernels.Exponential(d.number(0, 1)).energy(cd.Interval(0, 1), p),
    "potential": lambda d, p: d.kernel().potential(cd.Empirical(d.plane(9)), d.plane(2), p),
    "mmd": lambda d, p: d.kernel().mmd(d.line(5), d.line(4), p),
    "olse": lambda d, p: cd.olse(d.kernel(), d.plane(6), precision=p).variance,
    "blue": lambda d, p: cd.blue(d.kernel(), d.line(12), precision=p).variance,
    "minimum": lambda d, p: cd.minimum_energy(d.kernel(), d.plane(12), precision=p).energy,
    "cone": lambda d, p: cd.christoffel_like(d.on_line(), d.number(), MODULE, precision=p).value,
    "sup norm": lambda d, p: cd.lp_christoffel(cd.Interval(), 4, d.number(1, 2), "inf", p).value,
    "points": lambda d, p: (
        cd.multipoint_christoffel(d.in_plane(), 3, d.plane(3), [1, 2, 0], precision=p).value
    ),
    "box mean": lambda d, p: (
        cones.regularized_christoffel(d.on_line(), d.degree, d.number(), "1/5", p).value
    ),
    "design": lambda d, p: cd.optimal_design(cd.Interval(0, d.number(1, 2)), 4, precision=p).points,
    "leverage": lambda d, p: clouds.leave_one_out(d.plane(25), 2, p),
    "mahalanobis": lambda d, p: clouds.mahalanobis(d.plane(9), d.plane(2), p),
    "fit": lambda d, p: clouds.least_squares(d.line(15), d.line(15), d.degree, p).coefficients,
    "point mass": lambda d, p: clouds.add_point_masses(
        cd.CDKernel(d.on_line(), d.degree), d.number(2, 3), "1/9"
    ).diagonal(d.number(), p),
}


def entries(result):
    listed = result.tolist() if hasattr(result, "tolist") else result
    return np.array(listed, dtype=object).ravel().tolist()


def compute(subject, seed, precision):
    return entries(SUBJECTS[subject](Draw(seed), precision))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_three_precisions_agree(subject, seed):
    exact, precise, floats = (compute(subject, seed, p) for p in ("exact", 40, "float"))
    assert all(isinstance(value, sympy.Expr) and not value.has(sympy.Float) for value in exact)
    assert all(isinstance(value, mpmath.mpf) for value in precise)
    assert all(isinstance(value, float) for value in floats)
    with mpmath.workdps(60):
        truth = np.array([mpmath.mpf(value.evalf(60)) for value in exact])
        assert max(abs(precise - truth)) <= 1e-39 * max(abs(truth))
        assert max(abs(floats - truth)) <= 1e-8 * max(abs(truth))


QUADRATURES = {
    "density": lambda d, p: cd.Density("exp(-x^2)/(2 + x)", (0, d.number(1, 2))).moment((3,), p),
    "weight": lambda d, p: asymptotics.gauss_rule(asymptotics.Weight("-log(x)", 0, 1), 3, p).nodes,
    "integral": lambda d, p: d.kernel().potential(cd.Arcsine(), d.number(), p),
    "continuum": lambda d, p: (
        cd.minimum_energy(cd.kernels.Gaussian("1/2"), cd.Interval(0, 1), precision=p).energy
    ),
    "lp": lambda d, p: cd.lp_christoffel(cd.Interval(), 2, d.number(), 3, p).value,
}


def test_two_threads_while_the_caller_changes_mpmath():
    everything = SUBJECTS | QUADRATURES
    jobs = [(name, digits) for name in everything for digits in (20, 45)]

    def work(job):
        return entries(everything[job[0]](Draw(7), job[1]))

    interval, precision = sys.getswitchinterval(), mpmath.mp.prec
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(2) as pool:
            futures = [pool.submit(work, job) for job in jobs]
            for future in futures:
                mpmath.mp.dps = 5
                future.result()
                assert mpmath.mp.dps == 5
                mpmath.mp.dps = 200
    finally:
        sys.setswitchinterval(interval)
        mpmath.mp.prec = precision
    with mpmath.workdps(70):
        for (name, digits), future in zip(jobs, futures, strict=True):
            alone = np.array(work((name, 55)))
            assert max(abs(future.result() - alone)) <= 10.0 ** (1 - digits) * max(abs(alone)), name
