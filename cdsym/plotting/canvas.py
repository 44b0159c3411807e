"""Making and saving figures."""

import os
from typing import Any

from cdsym.errors import InputError


def axes_for(axes: Any = None, **options: Any) -> Any:
    """The caller's axes, or those of a new figure."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    figure = pyplot.figure(layout="constrained")
    return figure.add_subplot(**options)


def literal(text: object) -> str:
    """A user's text as a label: matplotlib would read what stands between dollars as a formula."""
    return str(text).replace("$", r"\$")


def save(figure: Any, path: str | os.PathLike[str]) -> None:
    """Write `figure` in the format that the ending of `path` names."""
    try:
        figure.savefig(path, dpi=150)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write the plot to {path}: {error}") from None
