"""How long jobs report their progress to whoever called them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called as `progress(task, done, total)`; `total` is None when unknown. Raise to cancel."""


def silent(task: str, done: int, total: int | None) -> None:
    """Report nothing."""


def tracked(items: Iterable[T], task: str, total: int | None, progress: Progress) -> Iterator[T]:
    """Yield `items`, reporting each once the caller has dealt with it."""
    progress(task, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        progress(task, done, total)
