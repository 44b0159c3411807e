"""CPU time and peak memory of every public function and command, on inputs of three sizes.

`python benchmarks/sweep.py [PATTERN ...]` runs the rows whose title, such as "leverage, exact",
matches a regular expression. The sizes are a tenth of the usual one, the usual one, and ten times
that. Each run is a forked child with empty caches. A function's figures include making its input,
but neither imports nor the memory of the parent; a command's figures include its start.
"""

import importlib
import inspect
import math
import os
import pkgutil
import re
import resource
import sys
import tempfile
from fractions import Fraction
from functools import partial
from multiprocessing import Pipe
from typing import NamedTuple

os.environ.update(OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")

import numpy as np

import cdsym as cd

SECONDS, BYTES = 10, 4 * 2**30
PRECISIONS = ("float", 40, "exact")
LIBRARIES = ("cvxpy", "matplotlib.pyplot", "scipy.optimize", "scipy.stats", "sympy", "tqdm")
SUBJECTS = ("asymptotics", "claims", "clouds", "cones", "energy", "fixtures")
X, XY = "2/7", ("2/7", "1/9")
PENTAGON = [(0, 0), (3, 0), (4, 2), (1, 3), (-1, 1)]
SQUARE = [(-1, 2), (0, 1)]


def cloud(count, precision="float", dim=2):
    """A skewed cloud: floats, or for the other precisions integers."""
    points = np.random.default_rng(7).gamma(6, size=(count, dim))
    return points if precision == "float" else (1000 * points).astype(int).tolist()


def line(count, precision="float"):
    """Distinct, unevenly spaced points of (0, 1)."""
    steps = np.cumsum(np.random.default_rng(8).integers(1, 4, count))
    if precision == "float":
        return steps / (3 * count + 1)
    return [Fraction(int(step), 3 * count + 1) for step in steps]


def plane(count, precision="float"):
    """Points of the unit disk."""
    points = [(t / 2, t * t / 2) for t in line(count, precision)]
    return np.array(points) if precision == "float" else points


def curve(count, precision="float"):
    """Points of a nodal cubic."""
    points = [(16 * t * t - 1, 4 * t * (16 * t * t - 1)) for t in line(count, precision)]
    return np.array(points) if precision == "float" else points


def degree(size):
    """The degree at which there are about `size` monomials in the plane."""
    return max(1, round(math.sqrt(2 * size) - 1.5))


def terms(count):
    return [Fraction(2 * n * n + 1, 7 * n * n + n) for n in range(1, count + 1)]


def jacobi():
    return cd.Jacobi("2/5", "3/2")


def pentagon():
    return cd.Polygon(PENTAGON)


def two_intervals():
    return cd.Mixture([(1, cd.Interval(-2, -1)), (2, cd.Interval(0, 3))])


def kernel(size, precision):
    return cd.CDKernel(pentagon(), degree(size), precision)


def cauchy():
    return cd.kernels.Cauchy("1/50")


def suite(size):
    return cd.fixtures.make(pentagon(), degree(size))


def squares(count):
    @cd.claims.claim("Squares are not negative.", x=cd.claims.Rationals(-9, 9), instances=count)
    def square(x):
        cd.claims.assume(x != 1)
        yield cd.claims.holds(x * x >= 0)
        yield cd.claims.note("square", x * x)
        yield cd.claims.plot([0, 1], {"power": [1, x]})

    return square


def draws(count):
    flat = (cd.Arcsine(), cd.Normal(), jacobi(), cd.Density("exp(x)", (0, 2)), two_intervals())
    solid = (cd.Ball(4), cd.Box(SQUARE), cd.Simplex(3), cd.Torus(), cd.FlatTorus(), pentagon())
    return [measure.sample(count, seed=1) for measure in flat + solid]


# fmt: off
# A row holds the usual size in floats, in digits and exactly (0: not taken), and the call.
# A row of size 1 has no size to vary.
def core_rows():
    def matrix(make):
        return lambda n, p: cd.moment_matrix(make(), degree(n), p).rank

    def loop():
        return cd.Parametric(["t^2 - 1", "t^3 - t"], ("t", -1, 2), weight=1)

    def cubic():
        return cd.equations(loop(), 3)

    return {
        "Measure.sample": (20_000, 0, 0, lambda n, p: draws(n)),
        "Measure.moment": (20, 20, 20, lambda n, p: cd.Torus(1, "1/5").moment((2 * n, 2, 4), p)),
        "moment_matrix: polygon": (28, 28, 28, matrix(pentagon)),
        "moment_matrix: weighted": (28, 28, 28, matrix(lambda: cd.Disk().weighted("2 + x*y"))),
        "moment_matrix: pushforward": (15, 15, 15, matrix(
            lambda: cd.Box(SQUARE).pushforward(["x + y^2", "x*y"]))),
        "moment_matrix: Parametric": (15, 15, 15, matrix(loop)),
        "moment_matrix: Density": (10, 10, 6, matrix(lambda: cd.Density("exp(x + y)", SQUARE))),
        "moment_matrix: points": (50_000, 2000, 2000, lambda n, p: cd.moment_matrix(
            cloud(n, p), 3, p).rank),
        "localizing_matrix": (28, 28, 28, lambda n, p: cd.localizing_matrix(
            pentagon(), "x - y^2", degree(n), p)),
        "CDKernel.diagonal: polygon": (21, 21, 15, lambda n, p: kernel(n, p).diagonal(XY)),
        "CDKernel.diagonal: points": (50_000, 500, 500, lambda n, p: cd.CDKernel(
            cloud(n, p), 3, p).diagonal(cloud(n, p))),
        "CDKernel.christoffel": (20_000, 100, 100, lambda n, p: cd.CDKernel(
            cd.Disk(), 7, p).christoffel(plane(n, p))),
        "CDKernel.contains": (10_000, 200, 200, lambda n, p: cd.CDKernel(
            curve(40, p), 3, p).contains(curve(n, p))),
        "CDKernel.matrix": (200, 20, 20, lambda n, p: kernel(15, p).matrix(plane(n, p))),
        "CDKernel.polynomial": (15, 15, 15, lambda n, p: kernel(n, p).polynomial()),
        "CDKernel.optimal_polynomial": (15, 15, 15, lambda n, p: kernel(n, p).optimal_polynomial(
            XY)),
        "CDKernel.orthogonal_basis": (10, 10, 10, lambda n, p: kernel(n, p).orthogonal_basis()),
        "CDKernel.plot": (10, 0, 0, lambda n, p: kernel(n, p).plot()),
        "cross_check": (100, 0, 0, lambda n, p: cd.cross_check(kernel(15, p).diagonal, plane(n))),
        "equations: sample": (3000, 100, 300, lambda n, p: cd.equations(curve(n, p), 4, None, p)),
        "equations: noisy": (3000, 0, 0, lambda n, p: cd.equations(curve(n).round(4), 3, "auto")),
        "equations: measure": (10, 10, 10, lambda n, p: cd.equations(loop(), degree(n), None, p)),
        "Variety.residuals": (10_000, 500, 500, lambda n, p: cubic().residuals(curve(n, p), p)),
        "Variety.contains": (10_000, 0, 500, lambda n, p: cubic().contains(curve(n, p))),
        "Variety.factors, degree": (0, 0, 1, lambda n, p: (cubic().factors(), cubic().degree)),
        "Variety.plot": (3000, 0, 0, lambda n, p: cd.equations(curve(n), 3).plot()),
        "Variety.atoms": (0, 0, 2, lambda n, p: cd.equations(
            cd.Moments([sum(t**k for t in line(n, p)) for k in range(2 * n + 1)])).atoms),
        "Variety.groebner_basis": (0, 0, 4, lambda n, p: cd.equations(
            cd.Empirical(cloud(n, p))).groebner_basis()),
    }


def asymptotics_rows():
    a, sequence = cd.asymptotics, cd.christoffel_sequence

    def arc():
        return a.CircleWeight("2 + sin(t)")

    def sequences(make, x):
        return lambda n, p: sequence(make(), x, range(n), p)

    return {
        "christoffel_sequence: Jacobi": (10_000, 1000, 50, sequences(jacobi, X)),
        "christoffel_sequence: two intervals": (200, 50, 10, sequences(two_intervals, X)),
        "christoffel_sequence: Weight": (30, 10, 0, sequences(lambda: a.Weight("exp(x)"), X)),
        "christoffel_sequence: Laguerre": (1000, 300, 30, sequences(a.Laguerre, X)),
        "christoffel_sequence: disk": (100, 50, 10, sequences(cd.Disk, XY)),
        "christoffel_sequence: points": (10_000, 500, 100, lambda n, p: sequence(
            line(n, p), X, range(9), p)),
        "christoffel_enclosures": (0, 300, 0, lambda n, p: a.christoffel_enclosures(
            jacobi(), X, range(n), p)),
        "recurrence": (100, 30, 10, lambda n, p: a.recurrence(jacobi().weighted("3 + x"), n, p)),
        "gauss_rule: Jacobi": (200, 100, 0, lambda n, p: a.gauss_rule(jacobi(), n, p)),
        "gauss_rule: two intervals": (50, 20, 0, lambda n, p: a.gauss_rule(two_intervals(), n, p)),
        "gauss_rule: interval": (0, 0, 2, lambda n, p: a.gauss_rule(cd.Interval(0, 3), n, p)),
        "cd_formula": (2000, 1000, 50, lambda n, p: a.cd_formula(jacobi(), n, X, "1/9", p)),
        "scaling_limit": (2000, 1000, 0, lambda n, p: a.scaling_limit(jacobi(), X, 1, 0, n, p)),
        "sine_kernel": (1, 1, 1, lambda n, p: a.sine_kernel(X, 2, p)),
        "bessel_kernel": (1, 1, 0, lambda n, p: a.bessel_kernel(X, 3, 2, p)),
        "ComplexKernel: polygon": (4, 4, 2, lambda n, p: a.ComplexKernel(
            pentagon(), n, p).sequence("1 + i")),
        "ComplexKernel: points": (5000, 200, 200, lambda n, p: a.ComplexKernel(
            cloud(n, p), 6, p).diagonal("1 + i")),
        "hessenberg": (4, 4, 2, lambda n, p: a.hessenberg(pentagon(), n, p)),
        "verblunsky: weighted": (50, 20, 10, lambda n, p: a.verblunsky(
            cd.Circle().weighted("3 + x + y"), n, p)),
        "verblunsky: CircleWeight": (20, 10, 0, lambda n, p: a.verblunsky(arc(), n, p)),
        "predict": (1, 1, 0, lambda n, p: a.predict(two_intervals(), X, p)),
        "predict_complex": (1, 1, 0, lambda n, p: a.predict_complex(arc(), X, p)),
        "density_ratio": (1, 1, 1, lambda n, p: a.density_ratio(
            cd.Disk().weighted("2 + x"), cd.Disk(), XY, p)),
        "equilibrium_density": (1000, 30, 10, lambda n, p: a.equilibrium_density(
            cd.Disk(), plane(n, p), p)),
        "extremal_function": (1000, 30, 10, lambda n, p: a.extremal_function(
            cd.Interval(-2, 0), line(n, p), p)),
        "green_function": (10, 3, 0, lambda n, p: a.green_function(
            two_intervals(), [t - 1 for t in line(n, p)], p)),
        "extrapolate": (300, 300, 0, lambda n, p: a.extrapolate(terms(n), precision=p)),
        "fit_growth": (300, 300, 0, lambda n, p: a.fit_growth(terms(n), precision=p)),
        "closed_form": (1, 0, 0, lambda n, p: a.closed_form(math.pi * math.sqrt(5) / 7)),
    }


def energy_rows():
    e, k, unit = cd.energy, cd.kernels, cd.Interval(0, 1)
    return {
        "Kernel.matrix": (300, 20, 20, lambda n, p: cauchy().matrix(plane(n, p), None, p)),
        "Kernel.matrix: Matern": (100, 10, 0, lambda n, p: k.Matern("4/3").matrix(
            plane(n, p), None, p)),
        "Kernel.energy: points": (500, 20, 20, lambda n, p: cauchy().energy(plane(n, p), p)),
        "Kernel.energy: disk": (1, 1, 0, lambda n, p: k.Exponential(2).energy(cd.Disk(), p)),
        "Kernel.potential": (300, 10, 10, lambda n, p: cauchy().potential(unit, line(n, p), p)),
        "Kernel.mmd": (300, 10, 10, lambda n, p: k.Power(1).mmd(unit, line(n, p), p)),
        "Kernel.reduced": (30, 4, 4, lambda n, p: cauchy().reduced([0, 1]).matrix(
            line(n, p), None, p)),
        "minimum_energy: points": (200, 15, 4, lambda n, p: cd.minimum_energy(
            cauchy(), line(n, p), False, p)),
        "minimum_energy: interval": (1, 1, 0, lambda n, p: cd.minimum_energy(
            k.Gaussian("2/7"), unit, False, p)),
        "blue": (200, 15, 4, lambda n, p: cd.blue(cauchy(), line(n, p), precision=p)),
        "blue: well conditioned": (200, 15, 0, lambda n, p: cd.blue(
            k.Exponential(X), line(n, p), precision=p)),
        "olse": (300, 20, 10, lambda n, p: cd.olse(cauchy(), line(n, p), precision=p)),
        "compare": (100, 10, 4, lambda n, p: e.compare(cauchy(), line(n, p), precision=p)),
        "design": (4, 2, 0, lambda n, p: e.design(k.Gaussian(X), unit, n, precision=p)),
        "variance_curves": (10, 4, 4, lambda n, p: e.variance_curves(
            k.Triangular(X), unit, range(2, n + 3), precision=p)),
        "atom_threshold": (1, 1, 0, lambda n, p: e.atom_threshold(k.Cauchy, unit, 3, precision=p)),
        "parzen_limit": (1, 1, 0, lambda n, p: e.parzen_limit(k.Exponential(X), unit, "x", p)),
        "questions": (1, 0, 0, lambda n, p: e.questions(k.Matern52(X), unit)),
    }


def cones_rows():
    c, box = cd.cones, cd.Box(SQUARE)
    sides = ["(1 + x)*(2 - x)", "y*(1 - y)"]

    def like(cone):
        return lambda n, p: cd.christoffel_like(box, XY, cone(2 * degree(n)), precision=p)

    return {
        "christoffel_like: squares": (10, 10, 10, like(c.SumsOfSquares)),
        "christoffel_like: module": (6, 6, 6, like(partial(c.QuadraticModule, sides))),
        "christoffel_like: preordering": (6, 6, 6, like(partial(c.Preordering, sides))),
        "christoffel_like: Handelman": (3, 3, 3, like(
            partial(c.Handelman, ["1 + x", "2 - x", "y", "1 - y"]))),
        "lp_christoffel: p = 3": (4, 2, 0, lambda n, p: cd.lp_christoffel(jacobi(), n, X, 3, p)),
        "lp_christoffel: p = 4": (6, 3, 0, lambda n, p: cd.lp_christoffel(
            box, degree(n), XY, 4, p)),
        "lp_christoffel: sup": (4, 4, 4, lambda n, p: cd.lp_christoffel(jacobi(), n, 3, "inf", p)),
        "multipoint_christoffel": (15, 15, 15, lambda n, p: cd.multipoint_christoffel(
            pentagon(), degree(n), [XY, (1, 2)], precision=p)),
        "matrix_christoffel": (6, 6, 4, lambda n, p: c.matrix_christoffel(
            jacobi(), 4 * n, line(n, p), precision=p)),
        "regularized_christoffel": (15, 15, 15, lambda n, p: c.regularized_christoffel(
            pentagon(), degree(n), XY, "1/9", p)),
        "spectral_christoffel": (10, 10, 10, lambda n, p: c.spectral_christoffel(
            pentagon(), degree(n), XY, p)),
        "inverse_christoffel": (2, 2, 0, lambda n, p: c.inverse_christoffel(
            f"(2 + x + x^2)^{n}", precision=p)),
        "disintegrate": (6, 6, 0, lambda n, p: c.disintegrate(pentagon(), degree(n), X, p)),
        "pell_identity": (10, 10, 10, lambda n, p: c.pell_identity(cd.Disk(), degree(n), None, p)),
        "optimal_design: points": (2000, 200, 0, lambda n, p: cd.optimal_design(
            cloud(n, p), 3, precision=p)),
        "optimal_design: interval": (3, 3, 2, lambda n, p: cd.optimal_design(
            cd.Interval(0, 3), n, precision=p)),
        "optimal_design: box": (3, 0, 0, lambda n, p: cd.optimal_design(box, degree(n), "I")),
        "Design.round": (1000, 0, 0, lambda n, p: cd.optimal_design(line(50), 4).round(n)),
        "Design.certified": (300, 0, 0, lambda n, p: cd.optimal_design(line(n), 4).certified()),
        "plot_functions": (10, 0, 0, lambda n, p: c.plot_functions(
            jacobi(), 3, [c.QuadraticModule(["1 - x^2"], 6)], [1], [X], count=n + 1)),
    }


def clouds_rows():
    c, disk = cd.clouds, cd.Disk()

    def sample(count, precision="float"):
        points = disk.sample(count, seed=2)
        return points if precision == "float" else (700 * points).astype(int) * Fraction(1, 700)

    def fit(count, precision):
        return c.least_squares(
            cloud(count, precision), [k % 7 for k in range(count)], 3, precision)

    def graph(count):
        return np.column_stack([line(count), np.sign(line(count) - 0.3)])

    return {
        "outlier_scores": (10_000, 100, 0, lambda n, p: cd.outlier_scores(
            cloud(n, p, 4), precision=p)),
        "outlier_scores: columns": (100, 0, 0, lambda n, p: cd.outlier_scores(cloud(3000, p, n))),
        "find_outliers": (10_000, 0, 0, lambda n, p: c.find_outliers(cloud(n, p, 7)).p_values()),
        "mahalanobis": (100_000, 500, 100, lambda n, p: c.mahalanobis(cloud(n, p, 5), None, p)),
        "leverage": (50_000, 500, 500, lambda n, p: c.leverage(cloud(n, p), 3, p)),
        "leave_one_out": (50_000, 500, 500, lambda n, p: c.leave_one_out(cloud(n, p), 3, p)),
        "least_squares": (50_000, 5000, 10_000, fit),
        "PolynomialFit.variance": (20_000, 300, 300, lambda n, p: fit(99, p).variance(cloud(n, p))),
        "predictive_variance": (50_000, 3000, 3000, lambda n, p: c.predictive_variance(
            cloud(n, p), 3, XY, 2, p)),
        "add_point_masses": (20, 10, 5, lambda n, p: c.add_point_masses(
            kernel(15, p), plane(n, p), [X] * n).diagonal(XY)),
        "perturbation_bounds": (10, 10, 0, lambda n, p: c.perturbation_bounds(
            disk, disk.weighted("3 + x"), degree(n), p)),
        "concentration_bound": (10, 0, 0, lambda n, p: c.concentration_bound(disk, degree(n), 999)),
        "largest_degree": (10**5, 0, 0, lambda n, p: c.largest_degree(disk, 0.5, n)),
        "choose_degree": (10**5, 0, 0, lambda n, p: c.choose_degree(n, 3)),
        "estimate_support": (20_000, 0, 0, lambda n, p: c.estimate_support(sample(n))),
        "density": (20_000, 500, 500, lambda n, p: c.density(sample(n, p), XY, disk, 4, p)),
        "smoothed_density": (20_000, 300, 300, lambda n, p: c.smoothed_density(
            sample(n, p), XY, disk, 4, p)),
        "local_density": (20_000, 500, 500, lambda n, p: c.local_density(
            sample(n, p), XY, X, 4, p)),
        "recover_function": (300, 5, 0, lambda n, p: c.recover_function(
            graph(2000), 5, [(0, 1), (-2, 2)])(line(n), p)),
        "koopman_spectrum": (20_000, 0, 0, lambda n, p: c.koopman_spectrum(np.cos(np.arange(n)))),
        "KoopmanSpectrum.density": (3000, 30, 0, lambda n, p: c.koopman_spectrum(
            cloud(3000)[:, 0], 40).density(line(n), p)),
        "extract_cloud": (10_000, 0, 0, lambda n, p: c.extract_cloud(sample(n))),
        "cloud_moments": (5000, 200, 0, lambda n, p: c.cloud_moments(sample(n, p), 1, 8, None, p)),
        "exponential_transform": (6, 0, 0, lambda n, p: c.exponential_transform(np.eye(n) / 2)),
        "shape": (100_000, 0, 0, lambda n, p: c.shape("CD", n, 3)),
    }


def checking_rows():
    c, f = cd.claims, cd.fixtures

    def compared(relation):
        return lambda n, p: relation(line(n, p), line(n, p))

    relations = (c.equal, c.less, c.greater, c.at_most, c.at_least)
    return {
        **{relation.__name__: (1000, 0, 300, compared(relation)) for relation in relations},
        "converges": (0, 0, 300, lambda n, p: c.converges(terms(n), X)),
        "rate": (0, 0, 300, lambda n, p: c.rate(terms(n), 0)),
        "probability_at_most": (10_000, 0, 0, lambda n, p: c.probability_at_most(
            lambda random: random.random() < 0.1, X, trials=n)),
        "claim, assume, holds, note, plot, check": (0, 0, 100, lambda n, p: c.check(squares(n))),
        "write_report": (0, 0, 1, lambda n, p: c.write_report([c.check(squares(9))], "report")),
        "run": (0, 0, 1, lambda n, p: c.run(patterns=["christoffel.basics.mean_of_p"], jobs=1)),
        "load, select": (0, 0, 1, lambda n, p: c.select(c.load(), "line.*")),
        "make: polygon": (0, 0, 6, lambda n, p: suite(n)),
        "make: points": (0, 0, 1000, lambda n, p: f.make(cloud(n), 6)),
        "make: kernel": (0, 0, 3, lambda n, p: f.make(line(n + 1, p), kernel=cauchy())),
        "export, load": (0, 0, 3, lambda n, p: (f.export(f"n{n}", suite(n)), f.load(f"n{n}"))),
        "pytest_params, schema": (0, 0, 1, lambda n, p: (f.pytest_params(suite(6)), f.schema())),
        "grade, float_answer": (3, 0, 0, lambda n, p: f.grade(suite(n), f.float_answer).junit()),
        "standard_suite": (0, 0, 1, lambda n, p: f.standard_suite("kernel")),
    }


# TABLE is a file of {n} points on a curve, and {p} the option for the precision.
COMMANDS = {
    "--help": (1, 0, 0),
    "equations TABLE -n 3 {p}": (10_000, 0, 300),
    "moments TABLE -n 3 {p}": (30_000, 1000, 1000),
    "christoffel disk -n {n} --at 2/7,1/9 {p}": (10, 10, 5),
    "christoffel TABLE -n 2 --plot levels.png": (10_000, 0, 0),
    "outliers TABLE": (10_000, 0, 0),
    "energy cauchy:1/3 TABLE {p}": (100, 10, 3),
    "check --jobs 1 christoffel.basics.mean_of_p": (0, 0, 1),
    "fixtures export cases --measure disk -n 3": (0, 0, 1),
    "fixtures grade cases /dev/null": (1, 0, 0),  # No answers, so the exit status is 1.
}
# fmt: on


class Run(NamedTuple):
    size: int
    seconds: float
    megabytes: float
    failure: str

    def __str__(self):
        figures = f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"
        return f"{self.size:,}: {figures} {self.failure}".strip()


def call_command(template, size, precision):
    option = f"--digits={precision}" if isinstance(precision, int) else f"--{precision}"
    if "TABLE" in template:
        np.savetxt("TABLE", curve(size), "%.9f", ",")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    arguments = template.format(n=size, p=option).split()
    os.execv(sys.executable, [sys.executable, "-m", "cdsym", *arguments])


def measure(call, size, precision, inherited):
    """One run in a child, whose memory counts beyond the `inherited` kilobytes."""
    receiver, sender = Pipe(duplex=False)
    child = os.fork()
    if child == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
            resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
            call(size, precision)
        except Exception as error:
            sender.send(f"{type(error).__name__}: {error!s:.80}")
        finally:
            os._exit(0)
    _, status, usage = os.wait4(child, 0)
    code = os.waitstatus_to_exitcode(status)
    ending = "" if code == 0 else "STOPPED" if code < 0 else f"exit status {code}"
    failure = receiver.recv() if receiver.poll() else ending
    return Run(size, usage.ru_utime + usage.ru_stime, (usage.ru_maxrss - inherited) / 1024, failure)


def sweep(name, usual_sizes, call, patterns, inherited=0):
    for precision, usual in zip(PRECISIONS, usual_sizes, strict=True):
        label = "digits" if isinstance(precision, int) else precision
        title = f"{name}, {label}" if usual_sizes.count(0) < 2 else name
        if usual and any(re.search(pattern, title) for pattern in patterns):
            sizes = sorted({max(1, usual // 10), usual, 10 * usual}) if usual > 1 else [1]
            runs = [measure(call, size, precision, inherited) for size in sizes]
            print_row(title, runs)
            yield title, runs


def growth(runs):
    """The exponent of the time in the size, from the last two runs; 10 ms count as overhead."""
    return math.log10(runs[-1].seconds / max(runs[-2].seconds, 0.01)) if len(runs) > 1 else 0


def print_header(heading):
    print(f"\n## {heading}\n\n| Call | Small | Usual | Ten times | Growth |\n{'|---' * 5}|")


def print_row(title, runs):
    cells = ["", runs[0], ""] if len(runs) == 1 else runs
    exponent = f"n^{growth(runs):.1f}" if growth(runs) > 0 else ""
    print(f"| {title}", *cells, f"{exponent} |", sep=" | ", flush=True)


def import_everything():
    modules = pkgutil.walk_packages(cd.__path__, "cdsym.")
    for name in [*LIBRARIES, *(module.name for module in modules if "__" not in module.name)]:
        importlib.import_module(name)


def without_row(names):
    """The public functions that no row is named after."""
    timed = {part for name in names for part in name.split(":")[0].split(", ")}
    packages = [cd, *(getattr(cd, subject) for subject in SUBJECTS)]
    return sorted(
        name
        for package in packages
        for name in set(package.__all__) - timed
        if inspect.isfunction(getattr(package, name))
    )


def main(patterns):
    results, rows = {}, {}
    print_header("Size: CPU time, peak memory")
    # Commands go first: a child inherits the peak memory of a parent that has imported everything.
    for template, sizes in COMMANDS.items():
        name = f"cdsym {template.removesuffix(' {p}')}"
        results.update(sweep(name, sizes, partial(call_command, template), patterns))
    import_everything()
    for table in (core_rows, asymptotics_rows, energy_rows, cones_rows, clouds_rows, checking_rows):
        rows.update(table())
    inherited = 1024 * measure(max, 0, 0, 0).megabytes
    for name, (*sizes, function) in rows.items():
        results.update(sweep(name, sizes, function, patterns, inherited))
    rankings = {"Slowest": lambda runs: runs[-1].seconds, "Steepest growth": growth}
    for heading, key in rankings.items():
        print_header(heading)
        for title in sorted(results, key=lambda title: -key(results[title]))[:10]:
            print_row(title, results[title])
    total = sum(run.seconds for runs in results.values() for run in runs)
    unmeasured = ", ".join(without_row(rows)) or "none"
    print(f"\n{total:.0f} CPU seconds. Public names with no row of their own: {unmeasured}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:] or [""])
