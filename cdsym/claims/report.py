"""The HTML report: one file, which fetches nothing and runs no script."""

import base64
import io
import json
import math
import re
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
    "error": "The check raised an exception, crashed or ran out of time, so there is no verdict.",
}
_SIGNATURE = b'<meta name="generator" content="cdsym check">'
# Matplotlib cannot place ticks beyond this.
_LARGEST_PLOTTED = 1e100
# Told apart by shape as well as by colour.
_DOTS = (("o", "#1f6fb4", "none"), (".", "#d9820b", "#d9820b"), ("x", "#c1121f", "#c1121f"))


def count_verdicts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    """How often each verdict occurs, firmest first, and "error" last."""
    counts = Counter(outcome.verdict or "error" for outcome in outcomes)
    return {name: counts[name] for name in (*VERDICTS, "error") if counts[name]}


def report_path(folder: File) -> Path:
    """The page in `folder`, which is made if need be. Only an earlier report is replaced."""
    path = Path(folder) / "index.html"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise InputError(f"cannot make {path}: {error.strerror}") from None
    if earlier and _SIGNATURE not in earlier:
        raise InputError(f"{path} is not a report, and would be lost; name another folder")
    return path


def write_report(outcomes: Sequence[Outcome], folder: File) -> Path:
    """Write `folder`/index.html: an overview, then each claim with its plot and witness.

    >>> import tempfile
    >>> from cdsym.claims import check, claim, equal
    >>> outcome = check(claim("$1 + 1 = 2$", id="sum")(lambda: equal(1 + 1, 2)))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report([outcome], folder).name
    'index.html'
    """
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


def _plottable(values: list[float]) -> list[float]:
    return [value if abs(value) < _LARGEST_PLOTTED else math.nan for value in values]


def _label(text: str) -> str:
    """A user's text, without the characters that would make the SVG unreadable."""
    return literal(re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text))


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
        x, curves = _plottable(plot.x), list(map(_plottable, plot.series.values()))
        for place, values in enumerate(curves):
            if plot.joined:
                style = ("." if len(values) <= 40 else "") + ("-", "--", ":", "-.")[place % 4]
                axes.plot(x, values, style, linewidth=1.1)
            else:
                marker, edge, face = _DOTS[place]
                axes.plot(x, values, marker, mec=edge, mfc=face)
        for name, values in {"x": x, "y": [y for curve in curves for y in curve]}.items():
            positive = [value for value in values if value > 0]
            if name in plot.log and positive and max(positive) > 30 * min(positive):
                axes.set(**{f"{name}scale": "log"})
                axis = getattr(axes, f"{name}axis")
                axis.set_minor_locator(NullLocator())
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.set_xlabel(_label(plot.x_label))
        title = plot.title if len(plot.title) <= 64 else plot.title[:63] + "…"
        axes.set_title(_label(title), fontsize=9, y=1)
        axes.legend(axes.lines, list(map(_label, plot.series)), framealpha=0.7)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
