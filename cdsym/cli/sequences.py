"""`cdsym christoffel --degrees`: Λ_n at one point, beside its predicted and extrapolated limits."""

import math
import re
from typing import Any

import click
import numpy as np

from cdsym import asymptotics
from cdsym.arithmetic import Balls, parse_number
from cdsym.arithmetic.balls import log2_size
from cdsym.arithmetic.precision import bits_for
from cdsym.asymptotics.sequences import as_degrees
from cdsym.cli import options
from cdsym.errors import FloatRangeError, InputError
from cdsym.limits import whole_number
from cdsym.measures import Measure, Points
from cdsym.progress import track

# Extrapolation spends digits, so it gets at least these, however few are printed.
_FEWEST_WORKING_DIGITS = 15
_DIGITS_BEYOND_FLOATS = 10


def parse_degrees(text: str) -> list[int]:
    """Comma-separated degrees, and ranges FIRST:LAST or FIRST:LAST:STEP that hold both ends."""
    found = []
    for part in text.split(","):
        numbers = [_whole(entry, text) for entry in part.split(":")]
        first, last, step = [*numbers, *(numbers if len(numbers) == 1 else []), 1][:3]
        if len(numbers) > 3 or last < first or step < 1:
            raise InputError(f"--degrees: {part!r:.60} is no range FIRST:LAST[:STEP] that goes up")
        found.append(as_degrees(range(first, last + 1, step)))
    return [*np.unique(np.hstack(found)).tolist()]


def _whole(entry: str, text: str) -> int:
    try:
        if (value := parse_number(entry)).denominator == 1:
            return int(value)
    except InputError:
        pass
    raise InputError(f"--degrees takes whole numbers, as in 1:200 or 10,1e6; got {text!r:.60}")


def run(
    measure: Measure, point: Points, degrees: str, precision: Any, output: tuple[bool, bool, Any]
) -> None:
    """Compute, draw and print; `output` holds the options --json, --latex and --plot."""
    as_json, latex, plot = output
    wanted = parse_degrees(degrees)
    try:
        report = _report(measure, point, wanted, precision)
    except FloatRangeError as error:
        if precision == "float":
            raise FloatRangeError(f"{str(error).partition(';')[0]}; use --digits") from None
        precision = _DIGITS_BEYOND_FLOATS
        report = _report(measure, point, wanted, precision)
    if as_json:
        options.print_json(report, _digits(precision))
    else:
        _print_table(report, precision, latex)
    if plot:
        from cdsym.plotting import save

        title = f"{measure!s:.60} at ({', '.join(map(str, report['point']))!s:.40})"
        save(_plot(report, title, precision), plot)


def _digits(precision: Any) -> Any:
    """The precision of limits, which are never exact."""
    return 20 if precision == "exact" else precision or "float"


def _report(measure: Measure, point: Points, degrees: list[int], precision: Any) -> dict[str, Any]:
    """The values, the quantity that theory expects to converge, and both views of its limit."""
    if isinstance(precision, int):
        precision = max(whole_number(precision, "--digits", 1), _FEWEST_WORKING_DIGITS)
    values = asymptotics.christoffel_sequence(measure, point, degrees, precision)
    report = {"degrees": degrees, "variables": measure.names, "point": point.values()[0]}
    report["christoffel"] = values
    if measure.is_symbolic:
        return report
    digits = _digits(precision)
    prediction = report["prediction"] = asymptotics.predict(measure, point, digits)
    scaled = report["scaled"] = prediction.scaled(degrees, values)
    skipped = int(degrees[0] == 0)
    if len(degrees) > skipped:
        report["extrapolation"] = asymptotics.extrapolate(
            scaled[skipped:], degrees[skipped:], digits
        )
    return report


def _print_table(report: dict[str, Any], precision: Any, latex: bool) -> None:
    """The table and, below it, the limits."""
    show = options.as_latex if latex else options.as_text
    header = ["n", r"\Lambda_n" if latex else "Lambda_n"]
    columns = [report["degrees"], report["christoffel"]]
    prediction = report.get("prediction")
    if prediction and prediction.quantity != "Lambda_n":
        powers = re.sub(r"\^\((.*?)\)|\^(\d+)", r"^{\1\2}", prediction.quantity)
        header.append(powers.replace("Lambda", r"\Lambda") if latex else prediction.quantity)
        columns.append(report["scaled"])
    rows = track(zip(*columns, strict=True), "printing", len(columns[0]))
    options.print_table(
        header, [[show(value, _digits(precision)) for value in row] for row in rows], latex
    )
    for line in _summary(report, _digits(precision)) if prediction else ():
        click.echo(line, err=latex)


def _summary(report: dict[str, Any], precision: Any) -> list[str]:
    prediction, found = report["prediction"], report.get("extrapolation")
    limit = "undetermined"
    if prediction.limit is not None:
        limit = f"{prediction.quantity} -> {options.as_text(prediction.limit, precision)}"
        if prediction.formula is None:
            limit += " (estimated)"
        elif not prediction.formula.is_Integer:
            limit += f" = {prediction.formula}"
    lines = [f"predicted ({prediction.regime}): {limit}"]
    if found and found.value is None:
        lines.append(f"extrapolated: undetermined ({found.method})")
    elif found:
        digits = found.digits + 2
        value, error = _to_digits(found.value, digits), _to_digits(found.error, 3)
        guess = "" if found.closed_form is None else f", perhaps {found.closed_form}"
        lines.append(f"extrapolated: {value} +/- {error} (estimated){guess}")
    return lines


def _to_digits(value: Any, digits: int) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else options.as_text(value, digits)


def _plot(report: dict[str, Any], title: str, precision: Any) -> Any:
    """The scaled values against the prediction or, where there is none, the extrapolated limit."""
    from cdsym.plotting.convergence import convergence

    if "prediction" not in report:
        raise InputError("a plot needs numbers; give values to the symbols of the measure")
    prediction, found = report["prediction"], report.get("extrapolation")
    label, limit = "predicted", prediction.limit
    if limit is None and found:
        label, limit = "extrapolated", found.value
    with Balls(bits_for(_digits(precision)) + 64) as balls:
        scaled = balls.array(report["scaled"])
        gaps = None if limit is None else log2_size(scaled - balls.number(limit)) * math.log10(2)
    line = None if limit is None else (f"{label}: {float(limit):.10g}", float(limit))
    name = prediction.quantity.replace("Lambda_n", "Λₙ").replace("p_n", "pₙ")
    return convergence(np.array(report["degrees"]), scaled.astype(float), name, line, gaps, title)
