"""Turns the Markdown that a lab writes into HTML for the page, and into plain text for a PsychoPy window."""

import hashlib
import textwrap
from collections.abc import Iterable
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

LINK_SCHEMES = ("https://", "http://", "mailto:")
# A link opens beside the study, and the other site does not learn the participant's link.
LINK_ATTRIBUTES = {"target": "_blank", "rel": "noopener noreferrer"}
LISTS = ("bullet_list", "ordered_list")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


def _star_within_a_word(state: StateInline, silent: bool) -> bool:
    """Takes a star between two letters as text, as in the German "Teilnehmer*innen". Returns whether there was one."""
    before, mark, after = (state.src[place : place + 1] for place in range(state.pos - 1, state.pos + 2))
    if not (mark == "*" and before.isalpha() and after.isalpha()):
        return False
    if not silent:
        state.pending += mark
    state.pos += 1
    return True


# An image would be fetched from another site, and an indented paragraph in study.toml is not meant as code.
_MARKDOWN = _Markdown("commonmark", {"html": False, "breaks": True}).disable(["image", "code"]).enable("table")
_MARKDOWN.inline.ruler.before("emphasis", "star_within_a_word", _star_within_a_word)


@lru_cache(maxsize=1000)
def as_html(text: str) -> str:
    """Returns the text as HTML. Any HTML that the text itself contains is shown as it was typed."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        # The page allows no inline styles, so a column's alignment becomes a class.
        if style := token.attrs.pop("style", ""):
            token.attrs["class"] = str(style).removeprefix("text-").replace(":", "-")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs.update(LINK_ATTRIBUTES)
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def as_plain_text(text: str) -> str:
    """Returns the text without Markdown's marks. Lists keep their bullets or numbers, and links their addresses."""
    return _plain(SyntaxTreeNode(_MARKDOWN.parse(text)))


def is_document(text: str) -> bool:
    """Returns whether the text has headings, lists or tables, which are hard to read if each line is centred."""
    return any(block.type in ("heading", "table", *LISTS) for block in SyntaxTreeNode(_MARKDOWN.parse(text)).children)


def _plain(node: SyntaxTreeNode) -> str:
    parts = [_plain(child) for child in node.children]
    if node.type in ("root", "blockquote"):
        return "\n\n".join(filter(None, parts))
    if node.type in LISTS:
        numbers = enumerate(parts, start=int(node.attrs.get("start", 1)))
        return "\n".join(
            f"{number}. {item}" if node.type == "ordered_list" else f"• {item}" for number, item in numbers
        )
    if node.type in ("table", "thead", "tbody"):
        return "\n".join(filter(None, parts))
    if node.type == "tr":
        return "  |  ".join(parts) if any(parts) else ""
    if node.type == "list_item":
        return textwrap.indent("\n".join(parts), "    ").lstrip()
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    words = "".join(parts) if node.children else node.content
    address = str(node.attrs.get("href", "")).removeprefix("mailto:")
    return f"{words} ({address})" if address and address != words else words


def with_notes(message: str, notes: Iterable[str]) -> str:
    """Returns the message with further paragraphs. They go before its last one, which says how to go on."""
    start, _, last = message.rstrip().rpartition("\n\n")
    is_last_a_sentence = bool(start) and last[:1].isalpha()
    paragraphs = [start, *notes, last] if is_last_a_sentence else [message, *notes]
    return "\n\n".join(filter(None, paragraphs))


def consent_sha256(consent: str) -> str:
    """Returns the checksum by which a session records which consent text its participant saw."""
    return hashlib.sha256(consent.encode()).hexdigest()
