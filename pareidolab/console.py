"""Helpers for the wording of messages."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

LONGEST_QUOTE = 40


def plural(count: int, singular: str) -> str:
    return f"{count:,} {singular if count == 1 else singular + 's'}"


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Joins names with commas for a message. After `limit` names, it says how many more there are."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def quoted(values: Sequence[Any]) -> list[str]:
    """Returns a short quotation of each value. Long texts are quoted from the point where they begin to differ."""
    if not all(isinstance(value, str) for value in values):
        return [_plain(value) for value in values]
    if max(map(len, values)) <= LONGEST_QUOTE:
        return [repr(value) for value in values]
    shared_start = list(takewhile(lambda letters: len(set(letters)) == 1, zip(*values, strict=False)))
    start = max(0, len(shared_start) - LONGEST_QUOTE // 4)
    quotes = [repr(_excerpt(value, start)) for value in values]
    return [
        quote if quotes.count(quote) == 1 else f"{quote} (version {number})"
        for number, quote in enumerate(quotes, start=1)
    ]


def _excerpt(text: str, start: int) -> str:
    end = start + LONGEST_QUOTE
    before = "…" if start > 0 else ""
    after = "…" if len(text) > end else ""
    return before + text[start:end] + after


def _plain(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_plain, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)
