import json
import shlex
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from cdsym.cli import main


def run(line, **options):
    return CliRunner().invoke(
        main, ["fixtures", *shlex.split(line)], catch_exceptions=False, **options
    )


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "points.csv").write_text("t\n0\n1\n2\n5\n")
    assert (
        run("export small --measure interval -n 2 --at 0 --family christoffel,rank").exit_code == 0
    )


def test_export_of_a_file_with_every_option(tmp_path):
    result = run(
        "export out --measure points.csv -n 1 --at 5 --kernel cauchy:2 --other interval:0,5 "
        "--cone quadratic-module:2 --generator 't*(5-t)' --name mine --form all --json"
    )
    manifest = json.loads(result.stdout)
    assert manifest["cases"] == 16 and "fixtures.mat" in manifest["files"]
    (case,) = json.loads((tmp_path / "out" / "christoffel.json").read_text())["cases"]
    assert case["id"] == "christoffel/mine/n1"
    assert case["expected"]["christoffel"]["exact"] == ["7/25"]


def test_grade_a_file(tmp_path):
    answers = '{"id": "christoffel/custom/n2", "christoffel": ["8/9"]}\n'
    answers += '{"id": "rank/custom/n2", "rank": 3}'
    (tmp_path / "answers.jsonl").write_text(answers)
    result = run("grade small answers.jsonl --junit reports/junit.xml")
    assert result.exit_code == 1
    assert "unnormalised mass" in result.stdout and "FAILED: 1 of 2" in result.stdout
    assert ElementTree.parse(tmp_path / "reports" / "junit.xml").getroot().get("failures") == "1"
    result = run("grade small - --family rank --json", input=answers)
    assert result.exit_code == 0
    assert json.loads(result.stdout)["families"]["rank"]["least_digits"] == 16


def test_grade_a_program(tmp_path):
    (tmp_path / "my program.py").write_text(
        "import json\nprint(json.dumps({'id': json.loads(input())['id'], 'rank': 3}))"
    )
    command = shlex.quote(shlex.join([sys.executable, "-S", "my program.py"]))
    assert run(f"grade small --run {command} --case 'rank/*'").exit_code == 0
    assert "has no 'christoffel'" in run(f"grade small --run {command} -v").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("export out --family nothing", "no family"),
        ("export out --form xlsx", "no form"),
        ("export out -n 3", "--measure"),
        ("export out --measure disk", "give a degree"),
        ("export out --measure disk -n 1 --kernel wavy", "no kernel"),
        ("export points.csv --measure disk -n 1", "cannot write"),
        ("grade small", "either"),
        ("grade absent points.csv", "absent"),
        ("grade . points.csv", "no manifest.json"),
        ("grade points.csv points.csv", "not JSON"),
        ("grade small absent.jsonl", "absent.jsonl"),
        ("grade small --run ./absent", "cannot run"),
        ('grade small --run "\'open"', "quotation"),
        ("grade small --run x --timeout 0", "timeout"),
        ("grade small points.csv --dimension 7", "no case"),
    ],
)
def test_bad_input(line, words):
    result = run(line)
    assert result.exit_code == 2 and words in result.stderr
