"""What a cell means, however it was typed."""

import json
import re
import unicodedata

from pareidolab.design import SIGNAL_NAMES

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
MISSING = {"", "na", "n/a", "nan", "null", "<na>", "undefined", *SPREADSHEET_ERRORS}
# "None" can be the name of a group, but it is no number, key or gender.
NO_ANSWER = MISSING | {"none", "[]", ".", "-"}
YES = {"true", "1", "yes", "wahr", "vrai"}
GENDER_CHOICES = ("female", "male", "non-binary", "other")
GENDERS = {
    **dict.fromkeys(("f", "woman", "women", "girl"), "female"),
    **dict.fromkeys(("m", "man", "men", "boy"), "male"),
    **dict.fromkeys(("nb", "nonbinary", "non binary", "non_binary"), "non-binary"),
    **dict.fromkeys([*NO_ANSWER, "not given"], ""),
}
PRESENCE = {**dict.fromkeys((*YES, "present", "face"), "1"), **dict.fromkeys(("false", "no", "absent", "noise"), "0")}
PRACTICE = re.compile(r"(?<![a-z])(prac|warm.?up|training|demo(?![a-z])|example|[üu]e?bung)")
LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""")


def id_key(participant: str) -> str:
    """P01 and p01 are one person."""
    return unicodedata.normalize("NFC", participant).casefold()


def label_key(label: str) -> str:
    """Also sets aside the zeros of 007, which a spreadsheet drops."""
    return re.sub(r"^0+(?=\d+$)", "", id_key(as_label(label)))


def as_label(cell: str) -> str:
    """Text that names something. A column of whole numbers with a gap in it gets saved as 1.0, 2.0."""
    if cell.lower() in MISSING:
        return ""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


def as_gender(typed: str) -> str:
    words = " ".join(as_label(typed.strip()).lower().split())
    return GENDERS.get(words, words)


def as_presence(column: str, cell: str) -> str:
    """In a column that says whether there is a face, its words as 1 and 0."""
    return PRESENCE.get(cell.lower(), cell) if column in SIGNAL_NAMES else cell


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
