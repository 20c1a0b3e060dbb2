"""Writes numbers as the language of a study does."""

DECIMAL_COMMA = {
    *("af", "az", "be", "bg", "bs", "ca", "cs", "da", "de", "el", "es", "et", "eu", "fi", "fo", "fr", "gl", "hr"),
    *("hu", "hy", "id", "is", "it", "ka", "kk", "ky", "lb", "lt", "lv", "mk", "nb", "nl", "nn", "no", "pl", "pt"),
    *("ro", "ru", "sk", "sl", "sq", "sr", "sv", "tr", "uk", "uz", "vi"),
}
# These regions write a point, although their language usually has a comma.
DECIMAL_POINT = {"de-ch", "de-li", "it-ch", "es-419", "es-mx", "es-pe", "es-us"}


def number_in(language: str, number: float) -> str:
    """Returns the number with the decimal mark of a language, which is a code such as "de" or "pt-BR"."""
    code = language.lower().replace("_", "-")
    has_comma = code.partition("-")[0] in DECIMAL_COMMA and code not in DECIMAL_POINT
    return f"{number:g}".replace(".", "," if has_comma else ".")
