import base64
import json
import multiprocessing
import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from cdsym.cli import main

HEADER = "import os, time\nfrom cdsym.claims import *\n"
CLAIMS = """
print("loading")

@claim("$2^n > n$", n=Integers(0, 9), wrong={"base": 1})
def powers(n, base=2):
    print("working")
    return greater(base**n, n)

@claim("$2^n > n^2$", n=Integers(0, 9), expected="refuted")
def squares(n):
    return greater(2**n, n**2)

@claim("$x^2 > x$", x=Rationals(0, 1, ends=False))
def surprise(x):
    return greater(x**2, x)
"""


def run(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def write(tmp_path):
    def written(text):
        path = tmp_path / "my claims.py"
        path.write_text(HEADER + text, encoding="utf-8")
        return path

    return written


def test_verdicts_and_exit_status(write):
    path = write(CLAIMS)
    result = run(path, "--json")
    assert [(r["id"], r["verdict"], r["expected"]) for r in json.loads(result.stdout)] == [
        ("powers", "exact", "holds"),
        ("squares", "refuted", "refuted"),
        ("surprise", "refuted", "holds"),
    ]
    assert result.exit_code == 1
    assert run(path, "pow*", "-k", "squares").exit_code == 0
    assert "1/4 > 1/2" in run(path, "surprise").stdout


def test_the_printed_commands_repeat_the_check(write):
    for option in ([], ["--wrong"]):
        for record in json.loads(run(write(CLAIMS), "--json", *option).stdout):
            for command in [
                record["command"],
                *filter(None, [(record["witness"] or {}).get("command")]),
            ]:
                (again,) = json.loads(run(*shlex.split(command)[2:], "--json").stdout)
                assert (again["id"], again["witness"]) == (record["id"], record["witness"])


def test_a_hang_a_crash_and_an_exception_cost_only_themselves(write):
    path = write(
        'hangs = claim("", id="hangs", expected="inconclusive")(lambda: time.sleep(600))\n'
        'dies = claim("", id="dies", expected="refuted")(lambda: os._exit(3))\n'
        'raises = claim("", id="raises", expected="inconclusive")(lambda: 1 / 0)\n'
        'fine = claim("", id="fine")(lambda: equal(1, 1))\n'
    )
    before = set(multiprocessing.active_children())
    result = run(path, "--json", "--time-limit", 1.5, "--jobs", 1)
    records = json.loads(result.stdout)
    assert [record["verdict"] for record in records] == [None, None, None, "exact"]
    assert [record["as_expected"] for record in records] == [False, False, False, True]
    assert "time limit" in records[0]["error"] and "status 3" in records[1]["error"]
    assert "ZeroDivisionError" in records[2]["error"] and "line 5" in records[2]["error"]
    assert result.exit_code == 1 and set(multiprocessing.active_children()) <= before


def test_a_counterexample_survives_a_hang_while_it_is_shrunk(write):
    path = write(
        '@claim("", n=Integers(0, 10**6))\n'
        "def slow_between(n):\n"
        "    time.sleep(600 * (0 < n < 10**6))\n"
        "    return less(n, 5)\n"
    )
    (record,) = json.loads(run(path, "--json", "--time-limit", 1.5).stdout)
    assert (record["verdict"], record["witness"]["instance"]) == ("refuted", {"n": 10**6})


def test_a_claim_is_not_lost_when_its_name_is_used_again(write):
    loop = "for k in (1, 2):\n    @claim('', id=f'c{k}')\n    def f(k=k): return equal(k, 2)\n"
    records = json.loads(run(write(loop), "--json").stdout)
    assert [(r["id"], r["verdict"]) for r in records] == [("c1", "refuted"), ("c2", "exact")]


def test_jobs_run_side_by_side(write, tmp_path):
    path = write(
        "def meeting(own, other):\n"
        "    def meet():\n"
        "        open(own, 'w').close()\n"
        "        while not os.path.exists(other):\n"
        "            time.sleep(0.01)\n"
        "        return holds(True)\n"
        "    return claim('', id=os.path.basename(own))(meet)\n"
        f"a, b = {str(tmp_path / 'a')!r}, {str(tmp_path / 'b')!r}\n"
        "both = [meeting(a, b), meeting(b, a)]\n"
    )
    assert run(path, "--jobs", 2, "--time-limit", 30).exit_code == 0


@pytest.mark.parametrize("method", ["spawn", multiprocessing.get_all_start_methods()[0]])
def test_from_another_folder_with_clean_output(write, tmp_path, method):
    script = (
        f"import multiprocessing as m, cdsym.cli as c; m.set_start_method({method!r}); c.main()"
    )
    for arguments in ([write(CLAIMS).name, "powers"], ["length_of_ones_corrected"]):
        command = [sys.executable, "-c", script, "check", "--json", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
        assert [record["verdict"] for record in json.loads(done.stdout)] == ["exact"]


def test_list(write):
    listed = json.loads(run("--list", "--json", "conjectures.*_as_stated").stdout)
    assert [record["expected"] for record in listed] == ["refuted"] * 4
    assert "squares" in run(write(CLAIMS), "--list").stdout


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("def broken(:", [], "SyntaxError"),
        ("\nimport no_such_module", [], "line 4"),
        ("x = 1", [], "holds no claim"),
        ("a, b = (claim('')(lambda: 0) for _ in 'ab')", [], "two claims"),
        ("@claim('')\ndef f(): pass\n" * 2, [], "two claims"),
        ("claim('$\\beta$')", [], 'write r"'),
        (CLAIMS, ["--list", "--wrong"], "exclude"),
        (CLAIMS, ["nothing"], "no claim matches"),
        (CLAIMS, ["missing.py"], "not found"),
        (CLAIMS, ["--jobs", 0], "jobs"),
        (CLAIMS, ["--time-limit", "nan"], "time limit"),
        (CLAIMS, ["--at", "{n"], "JSON"),
        (CLAIMS, ["--at", '{"n": 1}'], "one claim"),
        (CLAIMS, ["powers", "--at", '{"n": 99}'], "not in the family"),
        (CLAIMS, ["--report", __file__], "cannot make"),
    ],
)
def test_bad_input(write, text, arguments, message):
    result = run(write(text), *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_only_an_earlier_report_is_replaced(write, tmp_path):
    arguments = (write(CLAIMS), "powers", "--report", tmp_path)
    assert [run(*arguments).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "index.html").write_text("my page")
    assert run(*arguments).exit_code == 2
    assert (tmp_path / "index.html").read_text() == "my page"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_escapes_text(write, tmp_path):
    markup = r"<script>1</script> {{ 7*7 }} $\text{<script>}\href{page.html}{a}$ $\frac{$ costs $5"
    path = write(
        f"{CLAIMS}\nTEXT = {markup!r}\n"
        "@claim(TEXT, hypotheses=TEXT, source=TEXT, id=TEXT, x={TEXT: 1})\n"
        "def marked(x):\n"
        "    return equal(1, 2, TEXT), note(TEXT, TEXT), plot([1, 2], {TEXT: [1, 2]}, TEXT)\n"
        "@claim('')\n"
        "def extreme():\n"
        "    return equal(1, 1), plot([0, 1], {'_\\x01': [1e308, -1e308]}, log='xy')\n"
        "@claim('')\n"
        "def raises():\n"
        "    raise ValueError(TEXT)\n"
    )
    assert run(path, "--report", tmp_path / "new" / "out").exit_code == 1
    page = Page((tmp_path / "new" / "out" / "index.html").read_text("utf-8"))
    assert {"math", "msup", "table", "img"} <= page.tags and not page.tags & {"script", "link"}
    assert "<script>1</script> {{ 7*7 }}" in page.text and "cdsym check" in page.text
    addresses = [value for name, value in page.attributes if name in ("href", "src")]
    assert all(re.match("#|data:image/svg", address) for address in addresses)
    for address in filter(lambda address: address.startswith("data"), addresses):
        image = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
        assert not any(element.tag.endswith("script") for element in image.iter())
