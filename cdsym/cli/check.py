"""`cdsym check`."""

import json
from pathlib import Path
from typing import Any

import click

from cdsym.claims import Outcome, load, run, select, write_report
from cdsym.claims.report import count_verdicts, report_path
from cdsym.claims.workers import DEEP_TIME_LIMIT, TIME_LIMIT
from cdsym.cli import options
from cdsym.errors import InputError

_EPILOG = """\b
Examples:
  cdsym check --report out          the whole catalogue, with out/index.html
  cdsym check conjectures 'line.*'  the claims whose id holds one of these
  cdsym check my_claims.py --deep   your own claims, on wider families
"""


@click.command(epilog=_EPILOG)
@click.argument("targets", nargs=-1, metavar="[FILE.py | PATTERN]...")
@click.option("--select", "-k", "patterns", multiple=True, metavar="PATTERN", help="Match ids.")
@click.option("--list", "only_list", is_flag=True, help="List the claims; check nothing.")
@click.option("--deep", is_flag=True, help="Wider families, more instances and more digits.")
@click.option("--wrong", is_flag=True, help="Run the wrong variants, none of which may pass.")
@click.option("--at", metavar="JSON", help="Replay one instance, as a witness shows it.")
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of the draws.")
@click.option("--jobs", "-j", type=int, metavar="N", help="Processes.  [default: one per core]")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help=f"For each claim.  [default: {TIME_LIMIT}; with --deep, {DEEP_TIME_LIMIT}]",
)
@click.option("--report", metavar="DIR", help="Write DIR/index.html, which works offline.")
@options.json_option
def check(
    targets: tuple[str, ...],
    patterns: tuple[str, ...],
    only_list: bool,
    at: str | None,
    report: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Check mathematical claims: those in your Python files, or else the catalogue.

    A file is run as Python code. The exit status is 1 if a claim gets another verdict than it
    expects, or none: after an exception or at the time limit.
    """
    for name, value in {"report": report, "at": at, "wrong": settings["wrong"]}.items():
        options.at_most_one(list=only_list, **{name: value})
    files = [t for t in targets if t.endswith(".py") or Path(t).name != t or Path(t).is_file()]
    patterns += tuple(target for target in targets if target not in files)
    if only_list:
        _print_list(files, patterns, as_json)
        return
    if report is not None:
        # A folder that cannot be made is refused before the work, not after it.
        report_path(report)
    outcomes = run(*files, patterns=patterns, at=_parse_instance(at), **settings)
    if as_json:
        options.print_json(outcomes)
    else:
        _print_outcomes(outcomes)
    if report is not None:
        click.echo(f"Wrote {write_report(outcomes, report)}", err=True)
    if not all(outcome.as_expected for outcome in outcomes):
        click.get_current_context().exit(1)


def _parse_instance(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"""--at takes JSON, such as '{{"n": 2, "x": "1/3"}}': {error}"""
        ) from None


def _print_list(files: list[str], patterns: tuple[str, ...], as_json: bool) -> None:
    keys = ["id", "expected", "statement"]
    rows = [[getattr(claim, key) for key in keys] for claim in select(load(*files), *patterns)]
    if as_json:
        options.print_json([dict(zip(keys, row, strict=True)) for row in rows])
    else:
        options.print_table(keys, rows)


def _print_outcomes(outcomes: list[Outcome]) -> None:
    rows = [
        [
            outcome.id,
            outcome.verdict or "ERROR",
            str(outcome.instances),
            f"{outcome.seconds:.2f}",
            "" if outcome.as_expected else f"UNEXPECTED (expected: {outcome.expected})",
        ]
        for outcome in outcomes
    ]
    options.print_table(["claim", "verdict", "instances", "seconds", ""], rows)
    for outcome in outcomes:
        if lines := _details(outcome):
            click.echo("\n  ".join([f"\n{outcome.id}", *lines]))
    counts = ", ".join(f"{count} {name}" for name, count in count_verdicts(outcomes).items())
    surprises = sum(not outcome.as_expected for outcome in outcomes)
    click.echo(f"\n{counts}: {f'{surprises} not' if surprises else 'all'} as expected.")
    click.echo("A verdict covers the instances tried; it is no proof.")


def _details(outcome: Outcome) -> list[str]:
    lines = [text for text in (outcome.error, outcome.reason) if text]
    if witness := outcome.witness:
        where = ", ".join(f"{name} = {value}" for name, value in witness.instance.items())
        lines.append(f"fails ({witness.evidence}): {witness.comparison}")
        lines += [f"at {where}"] * bool(where) + [f"replay: {witness.command}"]
    return lines
