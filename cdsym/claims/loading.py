"""Finding claims: in a user's files, or in the catalogue."""

import contextlib
import dataclasses
import fnmatch
import importlib
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from cdsym.claims.statement import Claim
from cdsym.errors import InputError

File: TypeAlias = str | os.PathLike[str]

# It is built on the public API, so it is loaded by name and never imported by cdsym.
CATALOGUE = "theory_checks"


def load(*files: File) -> list[Claim]:
    """The claims in Python `files`, which are run as any script is; without files, the catalogue.

    >>> len(load()) >= 70
    True
    """
    paths = dict.fromkeys(os.fspath(file) for file in files)
    claims = [claim for path in paths for claim in _from_file(path)] if files else [*_catalogue()]
    if repeated := [name for name, count in Counter(c.id for c in claims).items() if count > 1]:
        raise InputError(f"two claims have the id {repeated[0]}; rename one, or give it id=…")
    return claims


def select(claims: Iterable[Claim], *patterns: str) -> list[Claim]:
    """The claims that match any pattern: a whole id, else a part of one, with * and ? as wildcards.

    >>> [claim.id for claim in select(load(), "line.gauss*")]
    ['christoffel.line.gauss_rule']
    """
    claims = list(claims)
    ids = [claim.id for claim in claims]
    chosen = set() if patterns else set(ids)
    for pattern in patterns:
        whole = [name for name in ids if pattern in (name, name.partition("~")[0])]
        if not (matches := whole or fnmatch.filter(ids, f"*{pattern}*")):
            raise InputError(f"no claim matches {pattern!r:.60}; --list shows the ids")
        chosen.update(matches)
    return [claim for claim in claims if claim.id in chosen]


def _claims_in(module: ModuleType) -> list[Claim]:
    """The claims that a module makes, names or keeps in a list."""
    values = (v if isinstance(v, list | tuple) else [v] for v in vars(module).values())
    return list(dict.fromkeys(v for group in values for v in group if isinstance(v, Claim)))


def _catalogue() -> Iterator[Claim]:
    package = importlib.import_module(CATALOGUE)
    for name in package.CHAPTERS:
        module = importlib.import_module(f"{CATALOGUE}.{name}")
        topic = (module.__doc__ or name).splitlines()[0].rstrip(".")
        for claim in _claims_in(module):
            yield dataclasses.replace(claim, id=f"{name}.{claim.id}", topic=topic)


def _from_file(file: str) -> list[Claim]:
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file} is {'a folder, not a file' if path.is_dir() else 'not found'}")
    name = f"_cdsym_claims_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    # As for a script, the modules beside the file can be imported, also from inside a claim.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == module.__file__]
        where = file + "".join(lines[-1:])
        raise InputError(f"cannot load {where}: {type(error).__name__}: {error}") from None
    if not (claims := _claims_in(module)):
        raise InputError(f'{file} holds no claim; decorate a function with @claim("…")')
    return [dataclasses.replace(claim, file=file, topic=path.name) for claim in claims]
