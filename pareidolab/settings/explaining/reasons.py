"""Puts the validator's findings about one value into plain words."""

from collections.abc import Sequence

from pydantic_core import ErrorDetails

# What a value must be, for each kind of error that pydantic reports. The braces are filled from the error's context.
REQUIREMENTS = {
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false, without quotes"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number, without quotes or a decimal point"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number, without quotes"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list in square brackets"),
    **dict.fromkeys(("dict_type", "model_type"), "a section, with its name in square brackets above its settings"),
    "finite_number": "a finite number",
    "string_type": "text in quotes",
    "literal_error": "{expected}",
    "greater_than": "above {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "below {lt}",
    "less_than_equal": "at most {le}",
    "multiple_of": "a multiple of {multiple_of}",
    "too_short": "a list of {min_length} or more values",
    "too_long": "a list of no more than {max_length} values",
    "missing": "given",
}


def reason_for(errors: Sequence[ErrorDetails], subject: str = "it") -> str:
    """Returns a clause such as "it must be at least 1". Several errors are the alternatives for one value."""
    first = errors[0]
    if first["type"] in ("value_error", "assertion_error"):
        reason = str(first.get("ctx", {})["error"])
        return f"{subject} {reason}" if reason.startswith(("must ", "needs ", "lists ")) else reason
    requirements = [_requirement(error) for error in errors if error["type"] in REQUIREMENTS]
    if not requirements:
        return f"{subject} is not a value that this setting accepts"
    return f"{subject} must be {', or '.join(dict.fromkeys(requirements))}"


def _requirement(error: ErrorDetails) -> str:
    context = {
        name: f"{value:g}" if isinstance(value, float) else str(value).replace("'", '"')
        for name, value in error.get("ctx", {}).items()
    }
    return REQUIREMENTS[error["type"]].format(**context)
