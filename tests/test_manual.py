"""The manual stays true. Its Python examples run as doctests; the rest is checked here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import write_api

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=path.parent, timeout=600)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    assert any("image/png" in output.get("data", {}) for output in first.outputs)


MY_CLAIMS = """
from cdsym.claims import Integers, at_least, claim

@claim("Squares are not negative.", n=Integers(-5, 5))
def squares(n):
    return at_least(n * n, 0)
"""
# These install packages, read data that is not shipped, or run these very tests.
NOT_RUN = ("pip install", "python benchmarks/", "python run test")


def shell_lines(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    scripts = [text for language, text in blocks if language in ("sh", "")]
    kept = [script for script in scripts if not script.startswith(NOT_RUN)]
    lines = "".join(kept).replace("\\\n", " ").splitlines()
    return [line for line in lines if line and not line.startswith(NOT_RUN)]


def write_a_users_files(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "docs" / "images").mkdir(parents=True)
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 24)
    circle = pd.DataFrame({"x": np.cos(angles), "y": np.sin(angles)}) / 2
    circle.round(3).to_csv(folder / "points.csv", index=False)
    table = pd.DataFrame(random.normal(size=(2000, 3)), columns=["age", "weight", "height"])
    table.assign(outlier=1 * (table.age > 3)).to_csv(folder / "table.csv", index=False)
    np.savetxt(folder / "covariance.txt", 0.5 ** abs(np.arange(12) - np.arange(12)[:, None]))
    (folder / "my_claims.py").write_text(MY_CLAIMS)


@pytest.mark.parametrize("page", [*filter(shell_lines, PAGES)], ids=lambda page: page.name)
def test_shell_examples_succeed(page, tmp_path):
    write_a_users_files(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for line in shell_lines(page):
        command = line.replace("python run ", "cdsym ")
        if command.startswith(("cc ", "node ")) and not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        done = subprocess.run(command, shell=True, capture_output=True, **options)
        assert done.returncode == 0, f"{line}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


def test_the_api_reference_is_current():
    assert write_api.page() == text_of(write_api.PAGE), "run python docs/write_api.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
