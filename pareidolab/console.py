"""Messages and progress bars."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int, shown: bool = True) -> Iterable[T]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(description), total=total, console=Console(stderr=True), disable=not shown)


def plural(count: int, singular: str) -> str:
    return f"{count:,} {singular if count == 1 else singular + 's'}"


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
