import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from cdsym.cli import main


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def test_moments():
    result = as_json("moments", "circle", "--degree", 2)
    assert result["matrix"][0] == ["1", "0", "0", "1/2", "0", "1/2"]
    assert (result["rank"], result["evidence"], result["exponents"][4]) == (5, "exact", [1, 1])
    assert as_json("moments", "torus:R=R,r=1", "-n", 1)["matrix"][3][3] == "1/2"
    assert as_json("moments", "box:(0,1),(0,2)", "-n", 1, "--float")["matrix"][0] == [1, 0.5, 1]
    assert as_json("moments", "interval", "--digits", 25)["matrix"][1][1] == "0." + "3" * 25
    assert as_json("moments", "interval", "--localize", "1-x^2")["matrix"][0][0] == "2/3"
    assert r"1 & 0 & \frac{1}{3} \\" in run("moments", "interval", "--latex").stdout
    assert run("moments", "sphere").stdout.endswith("rank 9 of 10 (exact)\n")


def test_christoffel_values():
    result = as_json("christoffel", "disk", "--degree", 2, "--at", "1/3,0.2")
    assert (result["diagonal"], result["christoffel"]) == (["6004/1875"], ["1875/6004"])
    result = as_json("christoffel", "circle", "-n", 2, "--at", "-1,0", "--at", "0,0", "--float")
    assert result["diagonal"] == [pytest.approx(5), "inf"] and result["christoffel"][1] == 0
    assert as_json("christoffel", "interval", "-n", 1, "--at", "0.5")["diagonal"] == ["7/4"]
    assert as_json("christoffel", "interval", "-n", 1, "--at", "sqrt(2)/3")["diagonal"] == ["5/3"]
    assert "p_1 = 3*x**2 + 1" in run("christoffel", "interval", "-n", 1).stdout
    latex = run("christoffel", "interval", "-n", 2, "--at", "1/3", "--latex").stdout
    assert r"\frac{1}{3} & \frac{17}{9} & \frac{9}{17}" in latex


def test_files(tmp_path):
    path = tmp_path / "cloud.csv"
    path.write_text("name,t\na,0\nb,1\nc,2\nd,5\n")
    assert as_json("christoffel", path, "-n", 1)["diagonal"][3] == pytest.approx(25 / 7)
    assert as_json("christoffel", path, "-n", 1, "--at", path, "--exact")["diagonal"][3] == "25/7"
    assert as_json("moments", "-", "--exact", input="0.1\n0.3\n")["matrix"][0][1] == "1/5"
    run("christoffel", path, "-n", 2, "--plot", tmp_path / "out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["moments", "dsk"], "the names are"),
        (["moments", "missing.csv"], "missing.csv"),
        (["moments", "torus:Q=1"], "it takes R, r"),
        (["moments", "ball"], "dim"),
        (["moments", "disk", "-n", "-1"], "negative"),
        (["moments", "ball:20", "-n", "50"], "limit"),
        (["moments", "disk", "--exact", "--float"], "exclude"),
        (["moments", "disk:radius=__import__('os').getpid()"], "Error"),
        (["christoffel", "disk", "--at", "1"], "wrong dimension"),
        (["christoffel", "disk", "--at", "1,oops"], "takes numbers"),
        (["christoffel", "interval", "-n", "200", "--at", "100", "--float"], "precision="),
    ],
)
def test_bad_input(arguments, cause):
    result = run(*arguments, status=2)
    assert cause in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("import cdsym, cdsym.cli", "numpy sympy cvxpy matplotlib"),
        ("import cdsym as cd; cd.CDKernel([0.5, 1.0, 3.0], 1).diagonal(1.0)", "sympy cvxpy"),
        ("import cdsym as cd; cd.CDKernel(cd.Sphere(), 3).diagonal((0.0, 0.0, 1.0))", "sympy"),
    ],
)
def test_heavy_libraries_load_on_demand(code, unloaded):
    check = f"; import sys; print([m for m in {unloaded.split()} if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code + check], text=True) == "[]\n"
