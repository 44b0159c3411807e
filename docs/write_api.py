"""Write api.md from the docstrings of the public names: python docs/write_api.py"""

import functools
import inspect
import operator
import re
from pathlib import Path

import cdsym as cd

PAGE = Path(__file__).with_name("api.md")
NAMESPACES = [
    "asymptotics",
    "kernels",
    "energy",
    "cones",
    "clouds",
    "claims",
    "fixtures",
    "varieties",
    "reading",
]
BASES = ["Measure", "Kernel"]


def signature(function):
    """The parameters and their defaults, as a caller writes them."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(parameters))


def markdown(docstring):
    """A docstring with its examples fenced, and the signs of its formulas kept from Markdown."""
    blocks = []
    for block in inspect.cleandoc(docstring).split("\n\n"):
        if block.startswith(">>>"):
            blocks.append(f"```python\n{block}\n```")
        else:
            blocks.append(re.sub(r"(`[^`]*`)|([*<$\\])", lambda m: m[1] or f"\\{m[2]}", block))
    return "\n\n".join(blocks)


@functools.cache
def manual():
    pages = set(PAGE.parent.glob("*.md")) - {PAGE, PAGE.with_name("architecture.md")}
    return "".join(page.read_text(encoding="utf-8") for page in pages)


def is_for_users(owner, name, member):
    """Layers call one another's members too. Those for users belong to a result, or are shown."""
    is_property = isinstance(member, property | functools.cached_property)
    if not ((is_property or inspect.isfunction(member)) and member.__doc__):
        return False
    if name.startswith("_"):
        return name == "__call__"
    if not is_property and "arithmetic" in inspect.signature(member).parameters:
        return False
    shown = ">>>" in member.__doc__ or re.search(rf"[.`]{name}[(`]", manual())
    return hasattr(owner, "as_dict") or bool(shown)


def members(kind, seen):
    """Sections on the methods and properties of a class, and of its bases if they are new."""
    for owner in kind.__mro__:
        if owner.__module__.startswith("cdsym") and owner not in seen:
            seen.add(owner)
            for name, member in vars(owner).items():
                if is_for_users(owner, name, member):
                    label = f"{owner.__name__}.{name}".removesuffix(".__call__")
                    call = signature(member) if inspect.isfunction(member) else ""
                    yield f"#### `{label}{call}`\n\n{markdown(member.__doc__)}"


def sections():
    described, owners = set(), set()
    for namespace in ["", *NAMESPACES]:
        module = operator.attrgetter(namespace)(cd) if namespace else cd
        prefix = f"cd.{namespace}".rstrip(".")
        yield f"## {prefix}"
        for name in sorted(module.__all__, key=lambda name: (name not in BASES, name.lower())):
            item = getattr(module, name)
            if not (inspect.isclass(item) or inspect.isfunction(item)) or item in described:
                continue
            described.add(item)
            is_made_by_cdsym = inspect.isclass(item) and (
                issubclass(item, Exception) or hasattr(item, "as_dict") or inspect.isabstract(item)
            )
            call = "" if is_made_by_cdsym else signature(item)
            yield f"### `{prefix}.{name}{call}`\n\n{markdown(item.__doc__)}"
            if fields := [f for f in getattr(item, "__dataclass_fields__", ()) if f[0] != "_"]:
                yield f"Fields: {', '.join(f'`{field}`' for field in fields)}."
            if inspect.isclass(item):
                yield from members(item, owners)


def page():
    head = (
        "# API reference\n\n"
        "`python docs/write_api.py` writes this page from the docstrings. An example uses the "
        "names of its own section without their prefix."
    )
    return "\n\n".join([head, *sections()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
