"""`cdsym outliers`."""

from typing import Any

import click
import numpy as np

from cdsym.cli import options
from cdsym.cli.sources import read_points
from cdsym.clouds.outliers import Outliers, find_outliers
from cdsym.errors import InputError
from cdsym.measures import Points

_LABEL_NAMES = {"outlier", "anomaly", "label", "class", "target"}
_MOST_COLUMNS_SHOWN = 8


@click.command()
@click.argument("file")
@click.option("--false-alarm", default="0.05", show_default=True, metavar="RATE",
              help="The share of ordinary rows that may pass the threshold.")  # fmt: skip
@click.option("--degree", "-n", type=int, help="The degree n.  [default: from the table's size]")
@click.option("--labels", metavar="COLUMN", help="A column with 1 for the known outliers: it is "
              "left out, and the ROC-AUC is reported beside Mahalanobis's.")  # fmt: skip
@click.option("--top", type=click.IntRange(0), metavar="K", help="List the K highest scores.")
@click.option("--all", "every_row", is_flag=True, help="List every row, in the file's order.")
@click.option("--seed", type=int, default=0, show_default=True, help="Picks rows and columns.")
@options.columns_option
@options.json_option
@options.plot_option
def outliers(
    file: str,
    false_alarm: str,
    degree: int | None,
    labels: str | None,
    top: int | None,
    every_row: bool,
    seed: int,
    columns: str | None,
    as_json: bool,
    plot: str | None,
) -> None:
    """Score the rows of FILE ('-' for standard input), and list those above the threshold.

    A score of about 1 or less is typical. Rows are numbered from 1, without the header; in JSON,
    from 0.
    """
    options.at_most_one(top=top is not None, all=every_row)
    if labels and columns and labels not in map(str.strip, columns.split(",")):
        columns += f",{labels}"
    points, known = read_points(file, columns), None
    if labels:
        points, known = _split_labels(points, labels, columns)
    for name in points.names or ():
        if name.lower() in _LABEL_NAMES:
            click.echo(f"Note: {name} is scored as data; --labels {name} leaves it out", err=True)
    found = find_outliers(points, false_alarm, degree, seed)
    quality = {} if known is None else _quality(found, points, known)
    if plot:
        from cdsym.plotting import save

        save(found.plot(), plot)
    if as_json:
        options.print_json(found.as_dict() | quality)
        return
    ranked = np.argsort(-found.scores, kind="stable")[: len(found.outliers) if top is None else top]
    _print_rows(found, points, np.arange(len(points)) if every_row else ranked)
    _print_summary(found, quality)


def _split_labels(points: Points, label: str, columns: str | None) -> tuple[Points, Any]:
    """The points without the column `label`, and that column as booleans."""
    names = list(points.names or ())
    numbers = [str(k + 1) for k in range(points.dim)]
    picked = [c.strip() for c in columns.split(",")] if columns else numbers
    folded = [name.casefold() for name in names]
    for key, keys in ((label, names), (label, picked), (label.casefold(), folded)):
        if key in keys:
            kept = np.arange(points.dim) != keys.index(key)
            break
    else:
        raise InputError(
            f"there is no column {label!r}; the columns are {', '.join(names or numbers)}"
        )
    known = points.floats[:, ~kept][:, 0]
    if set(np.unique(known)) != {0, 1} or not kept.any():
        raise InputError(
            f"column {label} must hold both 0 and 1, nothing else, and stand beside data"
        )
    others = tuple(name for name, keep in zip(names, kept, strict=False) if keep) or None
    return Points(points.floats[:, kept], points.bits[kept], True, others), known == 1


def _quality(found: Outliers, points: Points, known: Any) -> dict[str, float]:
    from cdsym.clouds.statistics import mahalanobis

    return {
        "roc_auc": roc_auc(found.scores, known),
        "mahalanobis_roc_auc": roc_auc(mahalanobis(points.floats), known),
    }


def roc_auc(scores: Any, known: Any) -> float:
    """The chance that a known outlier outscores an ordinary row; a tie counts half."""
    ordinary = np.sort(scores[~known])
    beaten = [np.searchsorted(ordinary, scores[known], side) for side in ("left", "right")]
    return float(np.mean(beaten) / len(ordinary))


def _print_rows(found: Outliers, points: Points, rows: Any) -> None:
    if not len(rows):
        return
    names = found.variables if points.dim <= _MOST_COLUMNS_SHOWN else ()
    p_values, values = found.p_values()[rows], points.floats[rows, : len(names)]
    cells = [
        [str(row + 1), f"{score:.6g}", f"{p:.3g}", "yes" if score > found.threshold else "no"]
        + [f"{value:.10g}" for value in point]
        for row, score, p, point in zip(
            rows.tolist(),
            found.scores[rows].tolist(),
            p_values.tolist(),
            values.tolist(),
            strict=True,
        )
    ]
    options.print_table(["row", "score", "p_value", "outlier", *names], cells)


def _print_summary(found: Outliers, quality: dict[str, float]) -> None:
    click.echo(
        f"{len(found.outliers):,} of {len(found.scores):,} rows are above the threshold "
        f"{found.threshold:.6g}, for a false-alarm rate of {found.false_alarm:g} ({found.evidence})"
    )
    click.echo(f"Calibration: {found.calibration}")
    click.echo("\n- ".join(["Steps:", *found.steps]))
    if quality:
        click.echo("ROC-AUC {:.3f}; of the Mahalanobis distance {:.3f}".format(*quality.values()))
