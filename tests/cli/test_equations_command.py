import json

import mpmath
import numpy as np
import pytest
from click.testing import CliRunner
from oracles import circle_points

from cdsym.cli import main


def run(*arguments, **options):
    command = ["equations", *map(str, arguments)]
    result = CliRunner().invoke(main, command, catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(rows, header="a,b"):
    return "\n".join([header, *(",".join(row) for row in rows)])


def test_measure():
    result = json.loads(run("sphere:radius=2", "--json", "-n", 3))
    assert result["generators"] == ["x**2 + y**2 + z**2 - 4"]
    assert (result["hilbert_function"], result["evidence"]) == ([1, 4, 9, 16], "exact")
    assert (result["variables"], result["dimension"], result["degree"]) == (["x", "y", "z"], 2, 2)
    assert "x^{2} + y^{2} - 1 &= 0" in run("circle", "--latex")
    assert run("circle", "--singular").startswith("ring ")


def test_rounded_table_prints_its_noise(tmp_path):
    text = table([f"{v:.4f}" for v in point] for point in circle_points(80))
    output = run("-", "--plot", tmp_path / "out.png", input=text)
    assert output.startswith("a**2 + b**2 - 1 = 0\n") and "assumed noise: 2.9e-05" in output
    assert (tmp_path / "out.png").stat().st_size > 1000
    assert run("-", "--columns", "b", input=text).startswith("No equation")


@pytest.mark.parametrize("style", ["%.18e", "%.6g", "%.5f"])
def test_an_array_and_its_file_agree(tmp_path, style):
    import cdsym as cd

    np.savetxt(tmp_path / "points.txt", circle_points(100) * np.pi, style)
    from_file = json.loads(run(tmp_path / "points.txt", "--json"))
    assert cd.equations(np.loadtxt(tmp_path / "points.txt")).as_dict() == from_file


def test_cells_with_a_hundred_digits():
    with mpmath.workdps(110):
        radius = mpmath.mpf(10**30 + 1) / 10**30
        rows = [
            [mpmath.nstr(radius * f(k), 100) for f in (mpmath.cos, mpmath.sin)]
            for k in range(1, 30)
        ]
    (generator,) = json.loads(run("-", "--json", "-n", 3, input=table(rows)))["generators"]
    assert generator == f"{10**60}*a**2 + {10**60}*b**2 - {(10**30 + 1) ** 2}"


def test_finite_set_of_fractions():
    result = json.loads(run("-", "--finite", "--json", input="t\n1/2\n1/3\n"))
    assert (result["generators"], result["complete_degree"]) == (["6*t**2 - 5*t + 1"], "inf")
    result = json.loads(run("-", "--finite", "--json", input="t\n0.1\n0.25\n"))
    assert (result["generators"], result["evidence"]) == (["40*t**2 - 14*t + 1"], "exact")
