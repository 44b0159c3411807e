"""The HTML report: one file, which fetches nothing and runs no script."""

import base64
import io
import json
import warnings
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from cdsym.claims.findings import Plot
from cdsym.claims.loading import File
from cdsym.claims.outcome import Outcome
from cdsym.claims.statement import VERDICTS
from cdsym.errors import InputError
from cdsym.plotting import literal
from cdsym.progress import track

MEANINGS = {
    "exact": "Every instance tried holds in exact arithmetic.",
    "certified": "Every instance tried holds, some by rigorous error bounds.",
    "evidence": "The numbers agree, without a rigorous bound on their error.",
    "refuted": "A counterexample is confirmed exactly, or by rigorous bounds.",
    "inconclusive": "Not decided, or contradicted by numbers that are not rigorous.",
    "error": "The check raised an exception, so there is no verdict.",
}
# Told apart by shape as well as by colour.
_DOTS = (("o", "#1f6fb4", "none"), (".", "#d9820b", "#d9820b"), ("x", "#c1121f", "#c1121f"))


def count_verdicts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    """How often each verdict occurs, firmest first, and "error" last."""
    counts = Counter(outcome.verdict or "error" for outcome in outcomes)
    return {name: counts[name] for name in (*VERDICTS, "error") if counts[name]}


def report_path(folder: File) -> Path:
    """The page in `folder`, which is made if need be."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    return Path(folder) / "index.html"


def write_report(outcomes: Sequence[Outcome], folder: File) -> Path:
    """Write `folder`/index.html: an overview, then each claim with its plot and witness."""
    import jinja2

    from cdsym.claims.typesetting import typeset

    path = report_path(folder)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cdsym.claims", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": typeset, "text": _as_text}
    page = environment.get_template("report.html.jinja").render(
        outcomes=outcomes,
        pictures=[o.plot and _picture(o.plot) for o in track(outcomes, "plots")],
        counts=count_verdicts(outcomes),
        meanings=MEANINGS,
        version=version("cdsym"),
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def _as_text(value: object) -> str:
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")
    )


def _picture(plot: Plot) -> str:
    """An SVG image as a data address. Inside an <img>, nothing in it can act on the page."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator, StrMethodFormatter

    with matplotlib.rc_context({"svg.fonttype": "none", "font.size": 9}), warnings.catch_warnings():
        # The browser supplies the glyphs that matplotlib's font lacks.
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure(figsize=(4.8, 3))
        axes = figure.add_axes((0.15, 0.16, 0.82, 0.74))
        for place, (name, values) in enumerate(plot.series.items()):
            if plot.joined:
                style = ("." if len(values) <= 40 else "") + ("-", "--", ":", "-.")[place % 4]
                axes.plot(plot.x, values, style, linewidth=1.1, label=literal(name))
            else:
                marker, edge, face = _DOTS[place]
                axes.plot(plot.x, values, marker, mec=edge, mfc=face, label=name)
        for name in {"x", "y"} & set(plot.log):
            axes.set(**{f"{name}scale": "log"})
            axis = getattr(axes, f"{name}axis")
            low, high = axis.get_view_interval()
            if high > 30 * low:
                axis.set_minor_locator(NullLocator())
            else:
                axes.set(**{f"{name}scale": "linear"})
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.set_xlabel(literal(plot.x_label))
        title = plot.title if len(plot.title) <= 64 else plot.title[:63] + "…"
        axes.set_title(literal(title), fontsize=9, y=1)
        axes.legend(framealpha=0.7)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
