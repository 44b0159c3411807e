"""`cdsym moments`."""

from typing import Any

import click

from cdsym.christoffel import localizing_matrix, moment_matrix
from cdsym.cli import options
from cdsym.cli.sources import SOURCE_HELP, parse_noise, parse_source


@click.command(epilog=SOURCE_HELP)
@click.argument("source")
@click.option("--degree", "-n", type=int, default=2, show_default=True, help="The degree n.")
@click.option("--localize", metavar="G", help="Print the localising matrix of the polynomial G.")
@click.option("--noise", metavar="SIGMA", help="The uncertainty of the points, for the rank.")
@options.columns_option
@options.precision_options
@options.json_option
@options.latex_option
def moments(
    source: str,
    degree: int,
    localize: str | None,
    noise: str | None,
    columns: str | None,
    precision: Any,
    as_json: bool,
    latex: bool,
) -> None:
    """Print the moment matrix of SOURCE and its rank."""
    options.at_most_one(json=as_json, latex=latex)
    options.at_most_one(localize=localize, noise=noise)
    measure = parse_source(source, columns)
    if localize is None:
        result = moment_matrix(measure, degree, precision, parse_noise(noise))
    else:
        result = localizing_matrix(measure, localize, degree, precision)
    if as_json:
        options.print_json(result.as_dict() | {"variables": result.names})
        return
    show = options.as_latex if latex else options.as_text
    rows = [[show(entry, precision) for entry in row] for row in result.matrix.tolist()]
    if latex:
        body = " \\\\\n".join(" & ".join(row) for row in rows)
        columns = "c" * len(rows)
        click.echo(f"\\left[\\begin{{array}}{{{columns}}}\n{body}\n\\end{{array}}\\right]")
        return
    labels = [_monomial(result.names, exponent) for exponent in result.exponents]
    options.print_table(["", *labels], [[a, *row] for a, row in zip(labels, rows, strict=True)])
    rank, evidence = result.decided_rank()
    click.echo(f"rank {'?' if rank is None else rank} of {len(rows)} ({evidence})")


def _monomial(names: tuple[str, ...], exponent: tuple[int, ...]) -> str:
    pairs = zip(names, exponent, strict=True)
    return "*".join(name + f"^{power}" * (power > 1) for name, power in pairs if power) or "1"
