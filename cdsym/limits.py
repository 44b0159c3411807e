"""Sizes past which input is refused, before any work. docs/limits.md lists them."""

import numbers

from cdsym.errors import InputError, LimitError

MAX_DIMENSION = 1_000
MAX_DEGREE = 100_000
MAX_DIGITS = 100_000
MAX_DECIMAL_EXPONENT = 10_000
MAX_MATRIX_ORDER = 5_000
MAX_MOMENT_ENTRIES = 2 * 10**8
MAX_CLOSED_FORM_BASIS = 1_000_000
MAX_KERNEL_ENTRIES = 10**9
MAX_VERTICES = 20_000
MAX_JUMPS = 1_000
MAX_SAMPLE_ENTRIES = 10**9


def whole_number(value: object, name: str, least: int = 0, most: int = MAX_DEGREE) -> int:
    """`value` as an int within [least, most], or an error that calls it `name`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be an integer, not {value!r:.60}")
    number = int(value)
    if number < least:
        bound = "not be negative" if least == 0 else f"be at least {least}"
        raise InputError(f"{name} must {bound}; got {number}")
    if number > most:
        raise LimitError(f"{name} is past the limit of {most:,}; use a smaller one")
    return number


def check_size(size: int, limit: int, what: str, advice: str = "lower the degree") -> None:
    """Refuse a problem whose `what` is `size`, if that is past `limit`."""
    if size > limit:
        shown = f"{size:,}" if size < 10**18 else "more than 10^18"
        raise LimitError(f"{what} is {shown}, past the limit of {limit:,}; {advice}")
