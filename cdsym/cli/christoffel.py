"""`cdsym christoffel`."""

from typing import Any

import click

from cdsym.christoffel import CDKernel
from cdsym.cli import options
from cdsym.cli.sources import (
    SOURCE_HELP,
    is_file,
    parse_noise,
    parse_source,
    parse_value,
    read_points,
    split_outside_brackets,
)
from cdsym.errors import InputError
from cdsym.measures import Empirical, Points, as_measure, as_points


@click.command(epilog=SOURCE_HELP)
@click.argument("source")
@click.option("--degree", "-n", type=int, default=4, show_default=True, help="The degree n.")
@click.option(
    "--degrees", metavar="A:B", help="Many degrees at one point, with the limit: 1:200, 10,1e6."
)
@click.option("--at", multiple=True, metavar="X,Y,...", help="A point, or a file. May be repeated.")
@click.option("--polynomial", is_flag=True, help="Print p_n as a polynomial.")
@click.option("--noise", metavar="SIGMA", help="The uncertainty of the points.")
@options.columns_option
@options.precision_options
@options.json_option
@options.latex_option
@options.plot_option
def christoffel(
    source: str,
    degree: int,
    degrees: str | None,
    at: tuple[str, ...],
    polynomial: bool,
    noise: str | None,
    columns: str | None,
    precision: Any,
    as_json: bool,
    latex: bool,
    plot: str | None,
) -> None:
    """Print p_n and the Christoffel function 1/p_n of SOURCE.

    With no --at, a file is evaluated at its own points, and a measure gives the polynomial p_n.
    With --degrees, the values at one point stand beside their predicted and extrapolated limits.
    """
    options.at_most_one(json=as_json, latex=latex)
    if degrees is not None:
        from cdsym.cli import sequences

        given = click.get_current_context().get_parameter_source("degree")
        explicit = given is not click.core.ParameterSource.DEFAULT
        for name, value in {"degree": explicit, "polynomial": polynomial, "noise": noise}.items():
            options.at_most_one(degrees=True, **{name: value})
        if not at:
            raise InputError("--degrees needs a point; give one with --at")
        mu = as_measure(parse_source(source, columns))
        point = mu.locate(parse_points(at, mu.dim))[0]
        sequences.run(mu, point, degrees, precision, (as_json, latex, plot))
        return
    kernel = CDKernel(parse_source(source, columns), degree, precision, parse_noise(noise))
    measure = kernel.measure
    points = measure.locate(parse_points(at, measure.dim))[0] if at else None
    if not (at or polynomial or plot):
        points = measure.cloud if isinstance(measure, Empirical) else None
        polynomial = points is None
    report: dict[str, Any] = {"degree": degree, "variables": measure.names, "rank": kernel.rank}
    report["evidence"] = kernel.evidence
    if polynomial:
        report["polynomial"] = kernel.polynomial()
    if points is not None:
        exact = precision not in (None, "float") or not points.in_floats
        report["points"] = points.values() if exact else points.floats
        report["diagonal"] = kernel.diagonal(points)
        in_floats = not isinstance(report["diagonal"], list)
        report["christoffel"] = 1 / report["diagonal"] if in_floats else kernel.christoffel(points)
    if plot:
        from cdsym.plotting import save

        save(kernel.plot(), plot)
    if as_json:
        options.print_json(report, precision)
    else:
        _print_report(report, kernel, precision, latex)


def parse_points(texts: tuple[str, ...], dim: int) -> Points:
    """The points of the --at options: written out, or one file."""
    if len(texts) == 1 and not _is_number(texts[0]) and "," not in texts[0] and is_file(texts[0]):
        return as_points(read_points(texts[0]), dim)[0]
    rows = [parse_value(f"[{text}]") for text in texts]
    rows = [row[0] if len(row) == 1 and isinstance(row[0], list) else row for row in rows]
    if dim == 1:
        rows = [[value] for row in rows for value in row]
    points = as_points(rows, dim)[0]
    if points.is_symbolic:
        raise InputError(f"--at takes numbers or an existing file; got {' '.join(texts)}")
    return points


def _is_number(text: str) -> bool:
    try:
        values = [parse_value(part) for part in split_outside_brackets(text)]
    except InputError:
        return False
    return not any(getattr(value, "free_symbols", None) for value in values)


def _print_report(report: dict[str, Any], kernel: CDKernel, precision: Any, latex: bool) -> None:
    show, n = (options.as_latex if latex else options.as_text), kernel.degree
    if "polynomial" in report:
        click.echo((f"p_{{{n}}} = " if latex else f"p_{n} = ") + show(report["polynomial"]))
    if "points" in report:
        header = [*kernel.measure.names, f"p_{n}", f"Lambda_{n}"]
        if latex:
            header = [*map(show, kernel.variables), f"p_{{{n}}}", rf"\Lambda_{{{n}}}"]
        rows = zip(
            report["points"].tolist(), report["diagonal"], report["christoffel"], strict=True
        )
        cells = [[show(value, precision) for value in (*point, p, q)] for point, p, q in rows]
        options.print_table(header, cells, latex)
    click.echo(f"rank {report['rank']} ({report['evidence']})", err=latex)
