"""`cdsym equations`."""

from typing import Any

import click

from cdsym import varieties
from cdsym.cli import options
from cdsym.cli.sources import SOURCE_HELP, parse_noise, parse_source
from cdsym.errors import UndecidedError
from cdsym.measures import Empirical, Points


@click.command(epilog=SOURCE_HELP)
@click.argument("source")
@click.option("--max-degree", "--degree", "-n", type=int, help="The highest degree to search.")
@click.option("--noise", metavar="SIGMA", help="One standard deviation, one per column, or auto.")
@click.option("--outliers", type=float, default=0.0, help="The fraction of points that may stray.")
@click.option("--finite", is_flag=True, help="Take the points as the whole set, not as a sample.")
@click.option("--groebner", is_flag=True, help="Also print the reduced Groebner basis (grevlex).")
@click.option("--singular", is_flag=True, help="Print input for Singular.")
@click.option("--macaulay2", is_flag=True, help="Print input for Macaulay2.")
@options.columns_option
@options.precision_options
@options.json_option
@options.latex_option
@options.plot_option
def equations(
    source: str,
    max_degree: int | None,
    noise: str | None,
    outliers: float,
    finite: bool,
    groebner: bool,
    columns: str | None,
    precision: Any,
    plot: str | None,
    **forms: bool,
) -> None:
    """Print minimal polynomial equations of SOURCE, and its Hilbert function.

    A file is a sample of an unknown set, trusted to its printed digits.
    """
    as_json = forms.pop("as_json")
    options.at_most_one(json=as_json, **forms)
    options.at_most_one(groebner=groebner, **forms)
    given = parse_source(source, columns)
    if finite and isinstance(given, Points):
        # The points as printed, unless they were printed from floats or have a stated noise.
        rounding = given.table and given.table.rounding
        as_printed = noise is None and rounding and not rounding.from_floats.any()
        given = Empirical(given.as_exact() if as_printed else given)
    result = varieties.equations(
        given, max_degree, parse_noise(noise), precision, outliers=outliers
    )
    basis = {"groebner_basis": result.groebner_basis()} if groebner else {}
    if plot:
        from cdsym.plotting import save

        save(result.plot(), plot)
    if as_json:
        options.print_json(result.as_dict() | basis)
    elif exports := [form for form, chosen in forms.items() if chosen]:
        click.echo(getattr(result, exports[0])())
        click.echo("\n".join(_summary(result)), err=True)
    else:
        click.echo("\n".join([*_equation_lines(result), "", *_summary(result)]))
        for polynomial in basis.get("groebner_basis", []):
            click.echo(f"Groebner basis: {_by_degree(polynomial)}")


def _by_degree(polynomial: Any) -> str:
    import sympy

    return str(sympy.sstr(polynomial, order="grlex", full_prec=False))


def _equation_lines(result: varieties.Variety) -> list[str]:
    pairs = zip(result.generators, result.largest_error_bars(), strict=True)
    lines = [f"{_by_degree(g)} = 0" + f"    (decimals +/- {bar})" * bool(bar) for g, bar in pairs]
    if len(lines) == 1:
        try:
            factors = result.factors()
        except UndecidedError:
            factors = []
        lines += [f"  factor: {_by_degree(factor)}" for factor in factors if len(factors) > 1]
    return lines or ["No equation was found."]


def _summary(result: varieties.Variety) -> list[str]:
    complete = result.complete_degree
    figures = {
        "Hilbert function": ", ".join(map(str, result.hilbert_function)),
        "dimension": result.dimension,
        "degree": result.degree,
        "complete": "in every degree" if complete == float("inf") else f"up to degree {complete}",
        "evidence": result.evidence,
        "assumed noise": result.noise and ", ".join(_rough(result.noise)),
        "points lie within": None
        if result.distance is None
        else _rough([result.distance * 1.05])[0],
        "outliers": None if result.outliers is None else f"{len(result.outliers):,} rows",
    }
    lines = [f"{name}: {value}" for name, value in figures.items() if value is not None]
    return lines + [f"Note: {note}" for note in result.notes]


def _rough(sizes: list[Any]) -> list[str]:
    """Two digits of each size; one entry if they are all alike."""
    texts = [f"{s:.2g}" if isinstance(s, float) else options.as_text(s, 2) for s in sizes]
    return texts if max(sizes) > 1.1 * min(sizes) else texts[:1]
