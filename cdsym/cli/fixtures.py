"""`cdsym fixtures`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import cdsym as cd
from cdsym.cli import options
from cdsym.cli.christoffel import parse_points
from cdsym.cli.sources import SOURCE_HELP, parse_call, parse_source, parse_value
from cdsym.errors import InputError
from cdsym.fixtures.descriptions import named_cone
from cdsym.fixtures.families import CONES, FAMILIES, KERNELS, MEASURES
from cdsym.fixtures.forms import FORMS
from cdsym.fixtures.grading import DEFAULT_TIMEOUT
from cdsym.measures import as_measure

Command = Callable[..., None]


def _words(_context: object, _option: object, values: tuple[str, ...]) -> list[str]:
    return [word.strip() for value in values for word in value.split(",")]


def _list_option(flag: str, name: str, text: str) -> Callable[[Command], Command]:
    return click.option(flag, name, multiple=True, callback=_words, metavar="A,B,...", help=text)


family_option = _list_option("--family", "families", f"Only these of {', '.join(FAMILIES)}.")


@click.group()
def fixtures() -> None:
    """Export exact test cases for other implementations, and grade their answers."""


def _cone(text: str, generators: tuple[str, ...]) -> Any:
    polynomials = [*map(parse_value, generators)]
    makers = {kind.replace("_", ""): partial(named_cone, kind, polynomials) for kind in CONES}
    return parse_call(text, makers, "cone")


def _own_suite(source: str, families: list[str], given: dict[str, Any]) -> Any:
    measure = as_measure(parse_source(source, given["columns"]))
    kernel, other, cone = given["kernel"], given["other"], given["cone"]
    if given["generator"] and not cone:
        raise InputError("--generator belongs to a cone; give one with --cone")
    kernels = {name: getattr(cd.kernels, name.title()) for name in KERNELS} if kernel else {}
    return cd.fixtures.make(
        measure,
        given["degree"],
        parse_points(given["at"], measure.dim) if given["at"] else None,
        kernel=parse_call(kernel, kernels, "kernel") if kernel else None,
        other=parse_source(other, None) if other else None,
        cone=_cone(cone, given["generator"]) if cone else None,
        families=families,
        name=given["name"] or "custom",
        description=given["description"],
    )


@fixtures.command(epilog=SOURCE_HELP)
@click.argument("directory")
@family_option
@_list_option("--form", "forms", f"Besides JSON, write {', '.join(FORMS)} or all.")
@click.option("--measure", "source", metavar="SOURCE", help="Your own measure or file of points.")
@click.option("--degree", "-n", type=int, help="The degree, for your own measure.")
@click.option("--at", multiple=True, metavar="X,Y,...", help="A point, or a file. May be repeated.")
@click.option("--kernel", metavar="NAME:SCALE", help=f"One of {', '.join(KERNELS)}.")
@click.option("--other", metavar="SOURCE", help="A second measure, for the MMD.")
@click.option("--cone", metavar="NAME:DEGREE", help=f"One of {', '.join(CONES)}.")
@click.option(
    "--generator", multiple=True, metavar="G", help="A generator of the cone. Repeatable."
)
@click.option("--name", help="The name of your cases in their ids.  [default: custom]")
@click.option("--description", metavar="TEXT", help="Your measure in words.")
@options.columns_option
@options.json_option
def export(
    directory: str,
    families: list[str],
    forms: list[str],
    source: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Write the standard suite, or cases for your own --measure, to DIRECTORY."""
    if source is not None:
        suite = _own_suite(source, families, given)
        for note in suite.notes:
            click.echo(f"Note: {note}", err=True)
    elif stray := [name for name, value in given.items() if value not in (None, ())]:
        raise InputError(f"--{stray[0]} describes your own cases; give a --measure too")
    else:
        suite = cd.fixtures.standard_suite(families) if families else None
    manifest = cd.fixtures.export(directory, suite, list(FORMS) if "all" in forms else forms)
    if as_json:
        options.print_json(manifest)
        return
    rows = [[name, str(entry["cases"])] for name, entry in manifest["families"].items()]
    options.print_table(["family", "cases"], rows)
    count, required = manifest["cases"], manifest["required"]
    cases = "1 case" if count == 1 else f"{count} cases"
    click.echo(f"Wrote {cases} to {directory}; float64 code must pass {required}.")


@fixtures.command()
@click.argument("directory")
@click.argument("answers", required=False)
@click.option("--run", "command", metavar="COMMAND", help="Your program; it runs without a shell.")
@click.option(
    "--timeout", type=float, default=DEFAULT_TIMEOUT, show_default=True, help="Seconds for a case."
)
@family_option
@_list_option("--measure", "measures", f"Only these types of measure: {', '.join(MEASURES)}.")
@click.option("--dimension", type=int, help="Only cases in this dimension.")
@_list_option("--tag", "tags", "Only cases with one of these tags, such as easy or singular.")
@_list_option("--case", "ids", "Only these ids; * stands for any text.")
@click.option("--junit", metavar="FILE", help="Also write JUnit XML.")
@click.option("--verbose", "-v", is_flag=True, help="List every failed case.")
@options.json_option
def grade(
    directory: str,
    answers: str | None,
    command: str | None,
    timeout: float,
    junit: str | None,
    verbose: bool,
    as_json: bool,
    **selection: Any,
) -> None:
    """Grade a file of ANSWERS ('-' for standard input), or a program, on the cases in DIRECTORY.

    The program reads one request a line, as in DIRECTORY/requests.jsonl, and prints one answer a
    line: {"id": "rank/circle/n2", "rank": 5}, or {"id": ..., "declined": "why"}.
    """
    if (answers is None) == (command is None):
        raise InputError("give either a file of answers or --run COMMAND")
    suite = cd.fixtures.load(directory).select(**selection)
    report = cd.fixtures.grade(suite, answers, command=command, timeout=timeout)
    if as_json:
        options.print_json(report)
    else:
        listed = [mark.explanation for mark in report.failures if verbose]
        click.echo("\n".join([*listed, repr(report)]))
    if junit is not None:
        try:
            Path(junit).parent.mkdir(parents=True, exist_ok=True)
            Path(junit).write_text(report.junit(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {junit}: {error.strerror}") from None
    click.get_current_context().exit(0 if report.passed else 1)
