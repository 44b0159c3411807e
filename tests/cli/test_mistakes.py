"""No mistake on the command line ends in a traceback."""

import inspect
import random
import shlex

import pytest
from click.testing import CliRunner

from cdsym.cli import main
from cdsym.cli.sources import MEASURES

MISTAKES = """
equations missing.csv
equations .
equations points.csv --max-degree -1
equations points.csv --noise loud
equations points.csv --noise 1,2,3
equations points.csv --outliers 10
equations points.csv --columns q
equations points.csv --json --latex
equations points.csv --plot nowhere/a.png
equations points.csv --plot a.docx
equations binary.csv
equations dsik
moments disk --degree 1000000
moments disk --digits 0
moments disk --localize 'import os'
moments disk --localize 'sin(x)'
moments torus:R=1,r=2
moments disk --columns x
christoffel disk --at 1
christoffel disk --at a,b
christoffel disk --at missing.csv
christoffel disk --degrees 1:10
christoffel disk --at 0,0 --degrees 10:1
christoffel disk --at 0,0 --degrees 1:x
christoffel disk --at 1e300,0 --degree 40 --float
christoffel ball:3 --plot a.png
outliers disk
outliers points.csv --false-alarm 5
outliers points.csv --labels x
outliers points.csv --degree -2
energy gaussian
energy gausian:1 interval
energy gaussian:-1 interval
energy gaussian:1 missing.csv
energy 'e^(-t)' interval
energy 't^2' points.csv
energy gram:points.csv
energy gaussian:1 points.csv --max-weight 0.001
energy gaussian:1 torus
check missing.py
check no-such-claim
check broken.py
check --at '{' basics
fixtures export points.csv
fixtures export out --family nothing
fixtures export out --measure disk
fixtures grade missing answers.json
fixtures grade . points.csv
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    rows = "".join(f"{k / 7},{k * k % 11 / 3}\n" for k in range(30))
    (tmp_path / "points.csv").write_text(f"x,y\n{rows}")
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)))
    (tmp_path / "broken.py").write_text("def f(:\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("line", MISTAKES.strip().splitlines())
def test_an_ordinary_mistake_is_named(line, folder):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 2 and "Error: " in result.stderr


VALUES = [
    *("0", "1", "2", "3", "-1", "1/2", "-1/2", "0.1", "1e3", "1e-30", "1e400", "1/0", "10^9"),
    *("pi", "sqrt(2)", "sqrt(-1)", "I", "x", "R", "a+b", "oo", "nan", "x^2", "exp(x)", "True"),
    *("()", "(0,1)", "(1,0)", "(0,0)", "[1]", "(0,1,2)", "((0,1),(0,1))", "(x,y)", "None"),
    *("", "(", ")", "=", "é", "²", " 1 ", "1 2", "lambda", '"a"', "__import__('os')"),
]


@pytest.mark.parametrize("seed", range(4))
def test_random_measures(seed):
    draw, statuses = random.Random(seed), set()
    for _ in range(150):
        name = draw.choice([*MEASURES])
        keys = ["", "", *(f"{key}=" for key in inspect.signature(MEASURES[name]).parameters)]
        given = [draw.choice(keys) + draw.choice(VALUES) for _ in range(draw.randrange(3))]
        command = [draw.choice(["moments", "christoffel"]), f"{name}:{','.join(given)}", "-n", "1"]
        command += draw.choice([[], ["--float"], ["--digits", "20"], ["--json"], ["--latex"]])
        statuses.add(CliRunner().invoke(main, command, catch_exceptions=False).exit_code)
    assert {0, 2} <= statuses <= {0, 1, 2}
