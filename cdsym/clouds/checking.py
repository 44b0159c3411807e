"""Compare a float result with the same result in high precision."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Precision, check_precision, mp_context
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import InputError
from cdsym.records import Evidence, Record

PROMISED_DIGITS = 8
_FLOAT_DIGITS = 16.0
# Fields of a record that describe the run, not the answer, as its flags do.
_DIAGNOSTICS = ("precision", "gap", "iterations", "error", "residual", "tolerance", "noise")


@dataclass(frozen=True, repr=False, eq=False)
class CrossCheck(Record):
    """How many `digits` of `value` agree with `reference`, at worst; `agrees` means 8 or more.

    `worst` says where. `normwise_digits` takes every error relative to the largest entry of its
    array. `parts` gives the digits of each field, where the result has several.
    """

    digits: float
    normwise_digits: float
    agrees: bool
    worst: str
    compared: int
    parts: dict[str, float] | None
    reference_precision: Precision
    evidence: Evidence
    _value: Any
    _reference: Any

    @property
    def value(self) -> Any:
        """The float result."""
        return self._value

    @property
    def reference(self) -> Any:
        """The exact or high-precision result."""
        return self._reference


def _is_polynomial(value: Any) -> bool:
    return is_sympy(value) and not hasattr(value, "tolist") and bool(value.free_symbols)


def _parts(result: Any, name: str = "") -> dict[str, Any]:
    """The arrays, numbers and polynomials in `result`, by name."""
    if isinstance(result, Record):
        fields = result._shown().items()
        result = {k: v for k, v in fields if k not in _DIAGNOSTICS and not isinstance(v, bool)}
    elif isinstance(result, list | tuple) and (
        any(map(_is_polynomial, result)) or len({np.shape(entry) for entry in result}) > 1
    ):
        result = dict(enumerate(result))
    if not isinstance(result, Mapping):
        return {name: result}
    named = [_parts(entry, f"{name}.{key}".lstrip(".")) for key, entry in result.items()]
    return {key: entry for part in named for key, entry in part.items()}


def _as_mpc(value: Any, context: Any) -> Any:
    """A number of any type; None for what is no number."""
    if is_sympy(value):
        if not value.is_number:
            return None
        return context.mpc(*(part._to_mpmath(context.prec) for part in value.as_real_imag()))
    if isinstance(value, numbers.Rational):
        return context.mpf(int(value.numerator)) / int(value.denominator)
    if hasattr(value, "_mpf_") or hasattr(value, "_mpc_"):
        return context.convert(value)
    return context.mpc(complex(value)) if isinstance(value, numbers.Complex) else None


def _entries(ours: Any, theirs: Any) -> tuple[list[Any], list[Any], list[Any], bool]:
    """Places, the two lists of entries, and whether the error is promised only in norm."""
    if _is_polynomial(ours) or _is_polynomial(theirs):
        import sympy

        variables = set().union(*(getattr(side, "free_symbols", ()) for side in (ours, theirs)))
        sides = [sympy.expand(side).as_coefficients_dict(*variables) for side in (ours, theirs)]
        places = list({**sides[0], **sides[1]})
        return places, [sides[0][p] for p in places], [sides[1][p] for p in places], True
    left, right = (
        np.squeeze(np.array(side.tolist() if hasattr(side, "tolist") else side, dtype=object))
        for side in (ours, theirs)
    )
    if left.shape != right.shape:
        return [f"shape {left.shape} against {right.shape}"], [math.nan], [1], False
    places = [", ".join(map(str, index)) for index in np.ndindex(left.shape)]
    return places, [*left.flat], [*right.flat], left.ndim > 1


def _digits(value: Any, reference: Any, scale: Any, context: Any) -> float:
    if value == reference:
        return _FLOAT_DIGITS
    if not (context.isfinite(value) and context.isfinite(reference)):
        return 0.0
    digits = -context.log10(abs(value - reference) / scale)
    return math.floor(10 * min(max(float(digits), 0), _FLOAT_DIGITS)) / 10


def _compare(ours: Any, theirs: Any, normwise: bool | None) -> list[tuple[float, float, str]]:
    """For each number: its digits, its digits relative to the largest, and its place."""
    context = mp_context(128)
    places, left, right, in_norm = _entries(ours, theirs)
    rows = [
        (place, _as_mpc(a, context), _as_mpc(b, context))
        for place, a, b in zip(places, left, right, strict=True)
    ]
    rows = [(place, context.nan if a is None else a, b) for place, a, b in rows if b is not None]
    largest = max((abs(b) for _, _, b in rows if context.isfinite(b)), default=0) or 1
    in_norm = in_norm if normwise is None else normwise
    return [
        (
            _digits(a, b, largest if in_norm else abs(b) or largest, context),
            _digits(a, b, largest, context),
            str(place),
        )
        for place, a, b in rows
    ]


def _require_precision_keyword(function: Any) -> None:
    try:
        inspect.signature(function).bind_partial(precision="float")
    except (TypeError, ValueError):
        raise InputError(
            "cross_check needs a function that takes precision=, followed by its arguments, "
            "as in cross_check(kernel.diagonal, x); pass a result that you have as value="
        ) from None


def cross_check(
    function: Callable[..., Any],
    *arguments: Any,
    precision: object = 30,
    value: Any = None,
    normwise: bool | None = None,
    **keywords: Any,
) -> CrossCheck:
    """Call `function` in floats and at `precision`, and count the digits that agree.

    `value` replaces the float call by a result from elsewhere. Matrices and polynomials are
    compared relative to their largest entry, and other numbers one by one, unless `normwise`
    says otherwise. A reference of zero is compared relative to the largest entry, or to 1.

    >>> import cdsym as cd
    >>> kernel = cd.CDKernel(cd.Interval(), 2)
    >>> cross_check(kernel.diagonal, "1/3").agrees
    True
    >>> cross_check(kernel.diagonal, "1/3", value=1.8889, precision="exact").digits
    5.2
    """
    _require_precision_keyword(function)
    chosen = check_precision(precision)
    if chosen is None or chosen == "float" or (chosen != "exact" and chosen < _FLOAT_DIGITS):
        raise InputError(f"the reference needs precision='exact' or 16 digits; got {precision!r}")
    if value is None:
        value = function(*arguments, precision="float", **keywords)
    reference = function(*arguments, precision=chosen, **keywords)
    ours = _parts(value)
    tables = {
        name: table
        for name, theirs in _parts(reference).items()
        if (table := _compare(ours.get(name), theirs, normwise))
    }
    if not tables:
        raise InputError(
            f"a {type(reference).__name__} holds no numbers to compare; check one of its methods"
        )
    rows = [(*row, name) for name, table in tables.items() for row in table]
    digits, _, place, name = min(rows, key=lambda row: row[0])
    return CrossCheck(
        digits=digits,
        normwise_digits=min(row[1] for row in rows),
        agrees=digits >= PROMISED_DIGITS,
        worst=name + (f"[{place}]" if place else "") or "the value",
        compared=len(rows),
        parts={name: min(table)[0] for name, table in tables.items()} if len(tables) > 1 else None,
        reference_precision=chosen,
        evidence="exact" if chosen == "exact" else "estimated",
        _value=value,
        _reference=reference,
    )
