"""`cdsym energy`."""

import re
from typing import Any

import click

from cdsym.cli import options
from cdsym.cli.sources import SOURCE_HELP, is_file, parse_call, parse_source, read_points
from cdsym.energy import kernels, minimum_energy
from cdsym.errors import InputError
from cdsym.polynomials import default_names

_MOST_ROUGH_ROWS = 100
KERNELS = {
    name.lower(): getattr(kernels, name)
    for name in kernels.__all__
    if name not in ("Formula", "Gram", "Kernel", "Tensor")
}
KERNEL_HELP = (
    f"KERNEL is a name with its parameters, such as gaussian:1/3 ({', '.join(KERNELS)}); a formula "
    "in the distance t, or in x and y, such as 'exp(-t)*cos(t)'; or gram:FILE, with no SOURCE. "
)


def parse_kernel(text: str, in_floats: bool = False) -> kernels.Kernel:
    """A named kernel, a formula, or the Gram matrix in a file."""
    name, _, rest = text.partition(":")
    if name.lower() == "gram":
        rows = read_points(rest)
        return kernels.Gram(rows.floats if in_floats else rows.values().tolist())
    if rest or re.fullmatch(r"[A-Za-z][\w ]{2,}", name):
        named: kernels.Kernel = parse_call(text, KERNELS, "kernel")
        return named
    if is_file(text) and re.search(r"\.[A-Za-z]{3}", text):
        raise InputError(f"the kernel comes first, and {text} looks like a file")
    formula = kernels.Formula(text)
    if named_inside := sorted(KERNELS.keys() & {symbol.name.lower() for symbol in formula.symbols}):
        raise InputError(f"a formula cannot name the kernel {named_inside[0]}; write it out in t")
    if "e" in {symbol.name for symbol in formula.symbols}:
        raise InputError("e is taken for a parameter; write exp(-t) for e^(-t)")
    return formula


@click.command(epilog=KERNEL_HELP + SOURCE_HELP, context_settings={"ignore_unknown_options": True})
@click.argument("kernel")
@click.argument("source", required=False)
@click.option("--signed", is_flag=True, help="Allow negative weights, as the BLUE does.")
@click.option("--max-weight", metavar="W", help="The largest weight of a point of a file.")
@click.option("--tolerance", metavar="GAP", help="The relative gap that counts as solved.")
@click.option("--cross-check", is_flag=True, help="Solve with cvxpy too, and compare.")
@options.columns_option
@options.precision_options
@options.json_option
@options.plot_option
def energy(
    kernel: str,
    source: str | None,
    signed: bool,
    max_weight: str | None,
    tolerance: str | None,
    cross_check: bool,
    columns: str | None,
    precision: Any,
    as_json: bool,
    plot: str | None,
) -> None:
    """Find the measure on SOURCE with the least energy under KERNEL.

    The exit status is 1 if the minimum is only known to lie in a wider interval than asked for.
    """
    if kernel.startswith("--"):
        raise click.NoSuchOption(kernel)
    chosen = parse_kernel(kernel, precision in (None, "float"))
    if source is None and not isinstance(chosen, kernels.Gram):
        raise InputError("give a domain or a file after the kernel, such as interval:0,1")
    result = minimum_energy(
        chosen,
        None if source is None else parse_source(source, columns),
        signed,
        precision,
        cross_check=cross_check,
        bounds=None if max_weight is None else (None, max_weight),
        tolerance=tolerance,
    )
    if as_json:
        options.print_json(result)
    else:
        _print_report(result)
    if plot:
        from cdsym.plotting import save

        save(result.plot(), plot)


def _print_report(result: Any) -> None:
    def show(value: Any) -> str:
        return options.as_text(value, result.precision)

    click.echo(
        f"energy {show(result.energy)} ({result.evidence}, {result.status}; {result.method})"
    )
    if result.gap:
        proof = "rigorous" if result.rigorous else "estimated"
        ends = ", ".join(str(result.as_dict()[end]) for end in ("lower", "upper"))
        click.echo(f"the minimum lies in [{ends}] ({proof}; gap {options.as_text(result.gap, 2)})")
    for part in result.components or []:
        figures = ", ".join(f"{key} {show(value)}" for key, value in part.items() if key != "kind")
        click.echo(f"{part['kind']}: {figures}".rstrip(": "))
    if result.direction is not None:
        click.echo(f"the energy falls along the weights {', '.join(map(show, result.direction))}")
    if result.evidence == "undetermined" and len(result.weights) > _MOST_ROUGH_ROWS:
        click.echo(f"{len(result.weights)} atoms approximate the optimum; --json lists them")
    elif len(result.weights):
        domain = result._domain
        points = [[point] if domain.dim == 1 else point for point in result.points]
        rows = [[*map(show, x), show(w)] for x, w in zip(points, result.weights, strict=True)]
        options.print_table([*(domain.names or default_names(domain.dim)), "weight"], rows)
