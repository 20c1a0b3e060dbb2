"""Says when two spellings name the same participant, session, level or gender."""

import re
import unicodedata
from functools import lru_cache

from pareidolab.formats.tables.cells import NO_ANSWER, as_label
from pareidolab.formats.tables.table import NUMBER

GENDER_CHOICES = ("female", "male", "non-binary", "other")
GENDERS = {
    **dict.fromkeys(("f", "woman", "women", "girl"), "female"),
    **dict.fromkeys(("m", "man", "men", "boy"), "male"),
    **dict.fromkeys(("nb", "nonbinary", "non binary", "non_binary"), "non-binary"),
    **dict.fromkeys([*NO_ANSWER, "not given"], ""),
}
# A spreadsheet saves true and false in its own language.
TRUTH_VALUES = {
    **dict.fromkeys(("wahr", "vrai", "verdadero", "vero", "waar"), "true"),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), "false"),
}


def id_key(participant: str) -> str:
    """Returns the ID without its letter case and Unicode form, so that P01 and p01 are one participant."""
    return unicodedata.normalize("NFC", participant).casefold()


@lru_cache(maxsize=16384)
def label_key(label: str) -> str:
    """Returns what is left of a label after a spreadsheet has saved 007 as 7, or as 7.0."""
    whole_number = re.fullmatch(r"0*(\d+)(\.0)?", label)
    return whole_number[1] if whole_number else id_key(label)


@lru_cache(maxsize=16384)
def value_key(cell: str) -> str:
    """Returns one spelling for all the ways in which a program may save a value, such as 0.5, 0,5 and 0.50."""
    key = id_key(" ".join(cell.split()))
    if NUMBER.fullmatch(key):
        return repr(float(key.replace(",", ".")) + 0.0)
    return TRUTH_VALUES.get(key, key)


def as_gender(typed: str) -> str:
    words = " ".join(as_label(typed.strip()).lower().split())
    return GENDERS.get(words, words)
