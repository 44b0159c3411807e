import ast
import functools
import importlib
import re
from pathlib import Path

import pytest

import cdsym as cd
import theory_checks
from cdsym.claims.typesetting import typeset

CLAIMS = cd.claims.load()
VARIANTS = [variant for claim in CLAIMS for variant in claim.variants()]
ROOT = Path(theory_checks.__file__).parent


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_claim_gets_its_verdict(claim):
    outcome = cd.claims.check(claim)
    assert outcome.verdict == claim.expected, outcome
    if outcome.verdict == "refuted":
        assert cd.claims.check(claim, at=outcome.witness.instance).verdict == "refuted"


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.id)
def test_wrong_variant_does_not_pass(variant):
    outcome = cd.claims.check(variant)
    # A variant of a true claim must fail a comparison; that of a refuted one must hold.
    assert outcome.as_expected, outcome


def test_every_claim_has_a_wrong_variant():
    assert [claim.id for claim in CLAIMS if not claim.wrong] == []


def test_every_module_with_claims_is_a_chapter():
    files = [path for path in ROOT.rglob("*.py") if "@claim(" in path.read_text("utf-8")]
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files}
    assert names == set(theory_checks.CHAPTERS)
    assert len(CLAIMS) == sum(path.read_text("utf-8").count("@claim(") for path in files)


def test_every_formula_is_typeset():
    texts = [typeset(text) for claim in CLAIMS for text in (claim.statement, claim.hypotheses)]
    assert [text for text in texts if re.search(r"[\\$]|<code>", text)] == []


def test_only_the_public_interface_is_used():
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_"), path
                owner, *names = ast.unparse(node.value).split(".")
                if owner == "cd" and all(map(str.isidentifier, names)):
                    holder = functools.reduce(getattr, names, cd)
                    assert node.attr in holder.__all__, (path, node.attr)
            if isinstance(node, ast.Import):
                assert not any(name.name.startswith("cdsym.") for name in node.names), path
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cdsym"):
                assert node.module.count(".") <= 1, path
                public = importlib.import_module(node.module).__all__
                assert {name.name for name in node.names} <= set(public), path


def test_the_errata_name_every_refuted_statement_of_the_sources():
    errata = (Path(__file__).parents[2] / "docs" / "errata.md").read_text("utf-8")
    named = set(re.findall(r"`((?:energy|christoffel)\.[\w.]+)`", errata))
    assert named <= {claim.id for claim in CLAIMS}
    assert {claim.id for claim in CLAIMS if claim.expected == "refuted"} <= named
