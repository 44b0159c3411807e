import json
from fractions import Fraction

import pytest
from click.testing import CliRunner

from cdsym.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["energy", *map(str, arguments)], catch_exceptions=False)


def test_named_kernel_on_a_domain():
    result = run("gaussian:1/3", "interval:0,1", "--digits", 20, "--json")
    report = json.loads(result.stdout)
    assert (report["evidence"], len(report["points"])) == ("certified", 4)
    assert report["energy"].startswith("0.3779002297414284668")


def test_the_printed_interval_holds_the_minimum():
    """Under the Cauchy kernel of scale 1/2, the least energy on [0, 1] is 7/12."""
    report = json.loads(run("cauchy:1/2", "interval:0,1", "--digits", 20, "--json").stdout)
    lower, upper = Fraction(report["lower"]), Fraction(report["upper"])
    assert lower < Fraction(7, 12) < upper < lower + Fraction(1, 10**20)


@pytest.mark.parametrize("domain", ["disk", "box:(0,1),(0,1)"])
def test_a_signed_measure_in_the_plane_is_drawn(domain, tmp_path):
    result = run("matern32:1", domain, "--signed", "--plot", tmp_path / "signed.png")
    assert (tmp_path / "signed.png").stat().st_size > 10_000
    assert "estimated" in result.stdout and len(result.stdout.splitlines()) < 50


def test_formula_in_text():
    assert run("exp(-t)", "interval:0,1", "--exact").stdout.startswith("energy 2/3 (exact")
    assert run("-t", "interval:0,1", "--exact").stdout.startswith("energy -1/2 (exact")


def test_files(tmp_path):
    (points := tmp_path / "points.csv").write_text("x\n0\n0.5\n1\n")
    report = json.loads(run("cauchy:2", points, "--signed", "--exact", "--json").stdout)
    assert report["weights"] == ["5/3", "-7/3", "5/3"]
    report = json.loads(run("cauchy:2", points, "--max-weight", "0.4", "--json").stdout)
    assert report["weights"] == pytest.approx([0.4, 0.2, 0.4])
    (gram := tmp_path / "gram.txt").write_text("2 3\n3 5\n")
    assert json.loads(run(f"gram:{gram}", "--cross-check", "--json").stdout)["energy"] == 2


@pytest.mark.parametrize(
    "problem",
    [("exponential", "interval"), ("gaussian:1/2", "disk"), ("gaussian:1/2", "box:(0,1),(0,1)")],
)
def test_plot(problem, tmp_path):
    assert run(*problem, "--plot", tmp_path / "figure.png").exit_code == 0
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_wide_interval_is_undetermined_unless_it_is_tolerated():
    problem = "riesz:1", "box:(0,1),(0,1)"
    assert run(*problem).exit_code == 0 and "undetermined" in run(*problem).stdout
    assert "undetermined" not in run(*problem, "--tolerance", "0.1").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gauss:1", "disk"), "the names are"),
        (("gaussian:-1", "disk"), "greater than 0"),
        (("gaussian",), "give a domain"),
        (("power:3", "interval"), "Witness"),
        (("gaussian", "torus"), "give points"),
        (("exp(-a*t)", "interval", "--float"), "symbolic"),
        (("exp(-a*t^2)", "interval"), "give its symbols values"),
        (("gaussian+cauchy", "interval"), "write it out"),
        (("gaussian", "missing.csv"), "missing.csv"),
    ],
)
def test_bad_input(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2 and message in result.stderr
