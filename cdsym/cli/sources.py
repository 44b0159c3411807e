"""Measures, files and points as they are written on the command line."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import click

from cdsym import measures
from cdsym.arithmetic import parse_number
from cdsym.asymptotics.weights import Laguerre, Weight
from cdsym.errors import InputError, LimitError
from cdsym.measures import Measure, Points
from cdsym.measures.points import from_table

MEASURES: dict[str, Callable[..., Measure]] = {
    name.lower(): getattr(measures, name)
    for name in (
        *("Interval", "Jacobi", "Arcsine", "Normal", "Disk", "Circle", "Ball", "Sphere"),
        *("Torus", "FlatTorus", "Box", "Simplex", "Polygon", "Density"),
    )
} | {"laguerre": Laguerre, "weight": Weight}
SOURCE_HELP = (
    "SOURCE is a file of points ('-' for standard input), or a measure such as disk, "
    "torus:R=3,r=1, ball:3 or 'box:(0,1),(0,2)'."
)


def split_outside_brackets(text: str) -> list[str]:
    """The comma-separated parts of `text`, leaving commas inside brackets alone."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth > 50:
            raise LimitError("brackets are nested deeper than the limit of 50")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def parse_value(text: str) -> Any:
    """A number, a formula, or a bracketed list of them. Decimals are exact; nothing is run."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text[:1] + text[-1:] in ("()", "[]"):
        parts = split_outside_brackets(text[1:-1])
        if len(parts) > 1 or text[0] == "[":
            return [parse_value(part) for part in parts]
    try:
        number = parse_number(text)
    except LimitError:
        raise
    except InputError:
        from cdsym.reading import parse_formula

        return parse_formula(text)
    return int(number) if number.denominator == 1 else number


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and not isinstance(value[0], list)


def parse_call(text: str, makers: Mapping[str, Callable[..., Any]], kind: str) -> Any:
    """`name` or `name:1,b=2` as a call of one of `makers`."""
    name, _, arguments = text.partition(":")
    maker = makers.get(re.sub(r"[-_ ]", "", name).lower())
    if maker is None:
        raise InputError(f"{text!r:.80} is no {kind}; the names are {', '.join(makers)}")
    positional, named = [], {}
    for part in split_outside_brackets(arguments) if arguments.strip() else []:
        if match := re.fullmatch(r"(\w+)\s*=(.*)", part, re.DOTALL):
            if match[1] in named:
                raise InputError(f"{name}: {match[1]} is given twice")
            named[match[1]] = parse_value(match[2])
        else:
            positional.append(parse_value(part))
    signature = inspect.signature(maker)
    if len(signature.parameters) == 1 and (
        len(positional) > 1 or (positional and maker is measures.Box and _is_pair(positional[0]))
    ):
        positional = [positional]
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise InputError(f"{name}: {error}; it takes {', '.join(signature.parameters)}") from None
    return maker(*positional, **named)


def read_points(path: str, columns: str | None = None) -> Points:
    """The points in a file. What the reader skipped goes to standard error."""
    from cdsym.reading import read_table

    table = read_table(path, None if columns is None else [c.strip() for c in columns.split(",")])
    for note in table.notes:
        click.echo(f"Note: {note}", err=True)
    return from_table(table)


def is_file(source: str) -> bool:
    """Whether `source` means a file: it exists, or looks like a path and not like a measure."""
    name = source.partition(":")[0]
    exists = os.path.exists(source) and not os.path.isdir(source)
    return source == "-" or exists or bool(re.search(r"[./\\]", name))


def parse_source(source: str, columns: str | None = None) -> Measure | Points:
    """The points in a file, or a named measure."""
    if is_file(source):
        return read_points(source, columns)
    measure: Measure = parse_call(source, MEASURES, "file and no measure")
    if columns is not None:
        raise InputError(f"--columns picks from a file, but {source} is a measure")
    return measure


def parse_noise(text: str | None) -> Any:
    """--noise: one value, one for each column, or "auto"."""
    if text is None or text == "auto":
        return text
    return [parse_number(part) for part in text.split(",")]
