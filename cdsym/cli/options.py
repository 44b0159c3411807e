"""Options and output that the commands share."""

import functools
import json
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import click

from cdsym.errors import InputError

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
latex_option = click.option("--latex", is_flag=True, help="Print LaTeX.")
plot_option = click.option("--plot", metavar="FILE", help="Draw a picture (.png, .pdf, .svg).")
columns_option = click.option(
    "--columns", metavar="A,B,...", help="The columns of a file to use, by name or from 1."
)


def precision_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` a `precision` argument, from --exact, --digits and --float."""

    @click.option("--exact", is_flag=True, help="Exact results; decimals count as exact.")
    @click.option("--digits", type=int, metavar="N", help="N correct significant digits.")
    @click.option("--float", "in_floats", is_flag=True, help="float64, to a relative 1e-8.")
    @functools.wraps(command)
    def with_precision(exact: bool, digits: int | None, in_floats: bool, **others: Any) -> None:
        at_most_one(exact=exact, digits=digits is not None, float=in_floats)
        command(precision="exact" if exact else "float" if in_floats else digits, **others)

    return with_precision


def at_most_one(**flags: object) -> None:
    """Refuse options that exclude each other."""
    if len(given := [f"--{name}" for name, value in flags.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} exclude each other; give one")


def print_json(value: Any, precision: object = None) -> None:
    """Print a record, or plain containers of results, as JSON."""
    from cdsym.records import plain

    digits = precision if isinstance(precision, int) else None
    click.echo(json.dumps(plain(value, digits), allow_nan=False))


def as_text(value: Any, precision: object = None) -> str:
    """One result as text; a float shows no more than ten digits."""
    from cdsym.records import plain

    shown = plain(value, precision if isinstance(precision, int) else None)
    return f"{shown:.10g}" if isinstance(shown, float) else str(shown)


def as_latex(value: Any, precision: object = None) -> str:
    """One result, or a column name, as LaTeX."""
    from cdsym.arithmetic import to_sympy
    from cdsym.polynomials.conversion import to_latex

    if hasattr(value, "free_symbols") or isinstance(value, Fraction):
        return to_latex(to_sympy(value))
    mantissa, _, exponent = as_text(value, precision).replace("inf", r"\infty").partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa


def print_table(header: list[str], rows: list[list[str]], latex: bool = False) -> None:
    """Print aligned columns, or a LaTeX array."""
    if latex:
        lines = [" & ".join(row) + r" \\" for row in [header, *rows]]
        columns = "r" * len(header)
        lines = [rf"\begin{{array}}{{{columns}}}", lines[0], r"\hline", *lines[1:], r"\end{array}"]
    else:
        widths = [min(max(map(len, column)), 60) for column in zip(header, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in [header, *rows]]
    click.echo("\n".join(lines))
