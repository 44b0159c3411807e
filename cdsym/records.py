"""Results that involve a decision: frozen records that print well and turn into JSON."""

import dataclasses
import html
import math
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from cdsym.arithmetic.numbers import is_sympy, significant_bits

Evidence: TypeAlias = Literal["exact", "certified", "estimated", "undetermined"]

_LONGEST_PRINTED_LIST = 40


def plain(value: Any, digits: int | None = None) -> Any:
    """`value` in the types of JSON.

    Exact numbers, high-precision numbers (to `digits`), infinity and polynomials become strings.

    >>> from fractions import Fraction
    >>> plain({"p": [Fraction(1, 3), 0.5, math.inf]})
    {'p': ['1/3', 0.5, 'inf']}
    """
    if isinstance(value, Record):
        return value.as_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(entry, digits) for key, entry in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist(), digits)
    if isinstance(value, list | tuple | range):
        return [plain(entry, digits) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if is_sympy(value):
        import sympy

        return "inf" if value is sympy.oo else sympy.sstr(value, full_prec=False)
    if hasattr(value, "_mpf_"):
        from mpmath import libmp

        shown = digits or libmp.prec_to_dps(significant_bits([value]))
        return libmp.to_str(value._mpf_, shown).removeprefix("+")
    return str(value)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(entry)}" for key, entry in value.items()) + "}"
    if not isinstance(value, list):
        return str(value)
    parts = [_text(entry) for entry in value[:_LONGEST_PRINTED_LIST]]
    if len(value) > len(parts):
        parts.append(f"… {len(value):,} in all")
    line = ", ".join(parts)
    nested = any(isinstance(entry, list | dict | str) for entry in value)
    return "[" + (",\n ".join(parts) if nested and len(line) > 80 else line) + "]"


class Record:
    """Base of results. Decorate a subclass with `dataclass(frozen=True, repr=False, eq=False)`.

    Fields whose names start with an underscore stay out of the printed and JSON forms.
    """

    def _shown(self) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self)]  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in names if not name.startswith("_")}

    def as_dict(self) -> dict[str, Any]:
        """The record in the types of JSON, with the attribute names as keys."""
        precision = getattr(self, "precision", None)
        digits = precision if isinstance(precision, int) else None
        return {name: plain(value, digits) for name, value in self._shown().items()}

    def _rows(self) -> list[tuple[str, str]]:
        return [(name, _text(value)) for name, value in self.as_dict().items() if value is not None]

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(name) for name, _ in rows)
        indent = "\n" + " " * (width + 4)
        lines = [f"  {name:<{width}}  {indent.join(text.splitlines())}" for name, text in rows]
        return "\n".join([type(self).__name__, *lines])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{name}</th><td><pre style='text-align:left'>{html.escape(text)}</pre></tr>"
            for name, text in self._rows()
        )
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"
