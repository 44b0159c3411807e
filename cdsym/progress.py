"""Progress bars for long work."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """`items`, with a bar on standard error after two seconds, if that is a terminal."""
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, delay=2, disable=None)
