"""What a cell means, however it was typed."""

import json
import re
import unicodedata

from pareidolab.formats.cells import MISSING as MISSING
from pareidolab.formats.cells import NO_ANSWER as NO_ANSWER
from pareidolab.formats.cells import YES as YES
from pareidolab.formats.cells import as_label as as_label
from pareidolab.formats.cells import as_presence as as_presence

GENDER_CHOICES = ("female", "male", "non-binary", "other")
GENDERS = {
    **dict.fromkeys(("f", "woman", "women", "girl"), "female"),
    **dict.fromkeys(("m", "man", "men", "boy"), "male"),
    **dict.fromkeys(("nb", "nonbinary", "non binary", "non_binary"), "non-binary"),
    **dict.fromkeys([*NO_ANSWER, "not given"], ""),
}
PRACTICE = re.compile(r"(?<![a-z])(prac|warm.?up|training|demo(?![a-z])|example|[üu]e?bung)")
LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""")


def id_key(participant: str) -> str:
    """P01 and p01 are one person."""
    return unicodedata.normalize("NFC", participant).casefold()


def label_key(label: str) -> str:
    """Also sets aside the zeros of 007, which a spreadsheet drops."""
    return re.sub(r"^0+(?=\d+$)", "", id_key(as_label(label)))


def as_gender(typed: str) -> str:
    words = " ".join(as_label(typed.strip()).lower().split())
    return GENDERS.get(words, words)


def names_practice(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(PRACTICE.search(spaced.lower()))


def items_of(cell: str) -> list[str]:
    """The keys, or times, in a cell such as 3, num_3, None, ['3', 'num_2'], ["3","5"] or {"Q0":"3"}."""
    if cell.lower() in NO_ANSWER:
        return []
    if cell.startswith("[") and cell.endswith("]"):
        items = ["".join(groups).strip() for groups in LIST_ITEM.findall(cell[1:-1])]
    elif cell.startswith("{"):
        items = _form_answers(cell)
    else:
        items = [cell]
    return [item.lower().removeprefix("num_") for item in items if item.lower() not in NO_ANSWER]


def _form_answers(cell: str) -> list[str]:
    try:
        return [str(answer).strip() for answer in json.loads(cell).values()]
    except ValueError:
        return [cell]
