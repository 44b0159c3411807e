import json

import numpy as np
import pytest
from click.testing import CliRunner

from cdsym.cli import main


@pytest.fixture
def table(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 4))
    rows[:, 2], rows[:, 3] = 5, 0
    rows[[9, 49]] = (9, -9, 5, 1), (-6, 0, 5, 1)
    path = tmp_path / "table.csv"
    np.savetxt(path, rows, "%.5g", ",", header="a,b,fixed,outlier", comments="")
    return str(path)


def run(*arguments):
    return CliRunner().invoke(main, ["outliers", *arguments])


def test_the_planted_rows_come_first_and_the_steps_are_told(table):
    output = run(table, "--columns", "a,b,fixed", "--top", "2").stdout
    assert {line.split()[0] for line in output.splitlines()[1:3]} == {"10", "50"}
    assert output.splitlines()[3].endswith("false-alarm rate of 0.05 (estimated)")
    assert "left out 1 constant column" in output and "suspect row" in output


@pytest.mark.parametrize(
    "options", [["--labels", "Outlier"], ["--labels", "4"], ["--labels", "4", "--columns", "2,1,3"]]
)
def test_json_with_labels(table, options):
    report = json.loads(run(table, "--json", *options).stdout)
    assert {9, 49} <= set(report["outliers"]) and len(report["outliers"]) < 20
    assert sorted(report["variables"]) == ["a", "b", "fixed"] and len(report["scores"]) == 200
    assert report["roc_auc"] == report["mahalanobis_roc_auc"] == 1


def test_every_row_a_plot_and_a_note_on_labels(table, tmp_path):
    result = run(table, "--all", "--plot", f"{tmp_path}/scores.png")
    assert [line.split()[0] for line in result.stdout.splitlines()[1:201]] == [
        str(row) for row in range(1, 201)
    ]
    assert "--labels outlier" in result.stderr and (tmp_path / "scores.png").stat().st_size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--labels", "c"], "no column 'c'"),
        (["--labels", "a"], "both 0 and 1"),
        (["--false-alarm", "5"], "between 0 and 1"),
        (["--false-alarm", "often"], "often"),
        (["--degree", "50"], "limit"),
        (["--top", "3", "--all"], "exclude each other"),
    ],
)
def test_bad_input(table, options, message):
    result = run(table, *options)
    assert result.exit_code == 2 and message in result.stderr
