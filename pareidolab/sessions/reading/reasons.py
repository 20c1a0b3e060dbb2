"""The reasons for which a row is left out while its file is read."""

PILOT = "pilot"
PRACTICE = "practice"
NOT_SELECTED = "not selected by --only"
TORN = "last line cut short"
NO_PARTICIPANT = "no participant"
SUMMARY = "a row of totals or means"
COPY = "second copy of a session"
OTHER_SESSION = "another session was chosen"
ON_REQUEST = "named with --exclude"
# Such a row is not one of its participant's trials at all.
NOT_THEIR_TRIALS = (ON_REQUEST, PILOT, PRACTICE, NOT_SELECTED, TORN, NO_PARTICIPANT, SUMMARY, COPY, OTHER_SESSION)

SEVERAL_KEYS = "several keys"
IMPOSSIBLE_RESPONSE = "impossible response"
# Such a row is one of its participant's trials, but its answer cannot be analysed.
UNCLEAR_ANSWERS = (SEVERAL_KEYS, IMPOSSIBLE_RESPONSE)
