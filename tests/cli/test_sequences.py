"""`cdsym christoffel --degrees`."""

import json
import signal
import subprocess
import sys
import time
from fractions import Fraction

import pytest
from click.testing import CliRunner

from cdsym.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["christoffel", *map(str, arguments)])


def test_table_prediction_and_plot(tmp_path):
    picture = tmp_path / "out.png"
    result = run("disk", "--at", "1/3,1/5", "--degrees", "1:200", "--digits", 50, "--plot", picture)
    lines = result.stdout.splitlines()
    assert result.exit_code == 0 and len(lines) == 203
    assert abs(Fraction(lines[2].split()[1]) - Fraction(1875, 6004)) < Fraction(1, 10**50)
    assert lines[-2].endswith("= 2*sqrt(191)/15") and lines[-1].startswith("extrapolated: 1.8427")
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_json_lists_and_steps():
    report = json.loads(run("interval", "--at", 1, "--degrees", "0:4:2,1e6", "--json").stdout)
    assert report["degrees"] == [0, 2, 4, 10**6]
    assert report["christoffel"] == pytest.approx(
        [1, 1 / 9, 1 / 25, 1 / (10**6 + 1) ** 2], abs=0, rel=1e-8
    )
    assert report["prediction"]["regime"] == "boundary"
    assert report["extrapolation"]["evidence"] == "undetermined"


def test_values_below_floats_and_few_digits():
    lines = run("interval", "--at", 2, "--degrees", "1:400").stdout.splitlines()
    assert "e-458" in lines[400] and lines[-1].startswith("extrapolated: 3.732")
    lines = run("interval", "--at", 1, "--degrees", "1:60", "--digits", 2).stdout.splitlines()
    assert lines[2].split() == ["2", "0.11", "0.44"] and lines[-1].endswith("perhaps 1")


def test_exact_values_of_a_file_and_latex(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("t\n0\n1\n2\n5\n")
    report = json.loads(run(path, "--at", 5, "--degrees", "1,9", "--exact", "--json").stdout)
    assert report["christoffel"] == ["7/25", "1/4"] and report["prediction"]["limit"] == "0.25"
    table = run("interval", "--at", 2, "--degrees", "0:1", "--exact", "--latex").stdout
    assert r"p_n^{1/2n}" in table and r"\frac{1}{13}" in table


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--degrees", "1:5"], "--at"),
        (["--degrees", "5:1", "--at", 0], "goes up"),
        (["--degrees", "1:", "--at", 0], "whole numbers"),
        (["--degrees", "20-1", "--at", 0], "whole numbers"),
        (["--degrees", "1000", "--at", 2, "--float"], "--digits"),
        (["--degrees", "1:5", "--at", 0, "--digits", 0], "at least 1"),
        (["--degrees", "1.5", "--at", 0], "whole numbers"),
        (["--degrees", "1:1e8", "--at", 0], "limit"),
        (["--degrees", "1:5", "--at", 0, "--at", 1], "one point"),
        (["--degrees", "1:5", "--at", 0, "-n", 4], "exclude"),
    ],
)
def test_mistakes(arguments, words):
    result = run("interval", *arguments)
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_interrupt_stops_cleanly():
    script = (
        "import signal, cdsym.cli.christoffel, cdsym.cli.sequences;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "print(flush=True); cdsym.cli.main()"
    )
    arguments = ["christoffel", "disk", "--at", "0,1/3", "--degrees", "1:200000", "--digits", "50"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as process:
        process.stdout.readline()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, "Interrupted.\n")
