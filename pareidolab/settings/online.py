"""The [online] section: recruitment, and what the page says beyond [text]."""

from urllib.parse import quote

from pydantic import Field, field_validator

from pareidolab.settings.common import Section

ID_PLACEHOLDER = "{id}"
USUAL_ID_PARAMETERS = ("PROLIFIC_PID", "survey_code", "id")
# The ways in which a visit can end without a session. Each can have its own code and link.
EARLY_ENDINGS = ("declined", "too_small", "full")


class PageText(Section):
    language: str = "en"
    title: str = "A study of how we see pictures"
    welcome: str = "You will see pictures, and answer with the keyboard or mouse. The study runs in full screen."
    agree: str = "I agree to take part"
    decline: str = "I do not agree"
    declined: str = "Nothing was recorded. You can close this tab."
    declined_with_next_step: str = "You have chosen not to take part, and nothing was recorded."
    go_on: str = "Continue"
    about_you: str = "First, a few questions about you."
    gender: str = "Gender"
    genders: list[str] = Field(default=["female", "male", "non-binary", "other"], min_length=4, max_length=4)
    not_given: str = "prefer not to say"
    not_a_number: str = "Please type a number, such as 24, or leave this empty."
    card: str = "Hold a bank card flat against the screen. Move the slider until the shape is as wide as the card."
    distance: str = "Please keep your eyes about {distance_cm} cm from the screen."
    loading: str = "Loading the pictures…"
    full_screen: str = "Everything is ready. Please close or silence anything that could disturb you."
    away: str = "The study paused, because you left its window.\n\nPress the space bar to go on."
    saving: str = "Saving your answers. Please keep this tab open."
    no_connection: str = "There is no connection just now. Nothing is lost, and the page keeps trying."
    code: str = "Your completion code:"
    finish: str = "Finish"
    next_session: str = "For your next session, open the same link in this browser."
    preview: str = "This was a preview. A participant would now get any completion code or link."
    too_small: str = "This study needs a computer with a keyboard and a larger screen. Please open the link on one."
    no_id: str = "This link is incomplete. Please open the study from the site where you found it."
    full: str = "The study has no free place just now. Thank you for your interest."
    other_browser: str = "You began this study in another browser. Please go on there, or write to the researchers."
    other_tab: str = "The study is open in another tab or browser. You can close this one."
    withdrawn: str = "You have been withdrawn from this study. Thank you for your time. You can close this tab."
    failed: str = (
        "Something went wrong. Your answers so far are kept. Please reload the page or, if that does not help, write "
        "to the researchers."
    )
    consent_changed: str = "The information about this study has just changed. Please read it again."
    ambiguous_number: str = (
        "This number can be read in two ways. Please type it again without a separator, such as 1000, or with at most "
        "two decimals."
    )
    not_an_age: str = "Please type your age in years, or leave this empty."
    card_untouched: str = "Please move the slider first, with the mouse or the arrow keys."
    card_again: str = "Match the card again"
    personal_link: str = "This is your personal link. Keep it, so that you can go on later or in another browser:"
    use_personal_link: str = "If you kept your personal link, you can also open it in this browser."
    practice_label: str = "Practice"
    instructions_button: str = "Instructions"
    display_changed: str = (
        "The study paused, because the zoom, the window or the screen changed.\n\nPress the space bar to go on."
    )
    magnified: str = "The page is magnified. Please pinch to zoom out fully.\n\nPress the space bar to go on."
    come_back: str = "Your next session opens on {when}."
    return_submission: str = "If you came from Prolific or a similar site, please return your submission there."
    ending_code: str = "Please enter this code on the site where you found the study:"
    ending_link: str = "Back to the site where you found the study"
    crowded: str = "Too many people have joined from your network. Please try again later, or from another network."
    no_storage: str = (
        "This browser does not let the study store your answers. Please allow cookies and site data for this site, "
        "and then reload the page."
    )
    not_started: str = "Something went wrong, and the study could not start. Please reload the page."
    refused: str = (
        "The server did not accept your answers. They are kept in this browser. Please open the study's link again."
    )
    write_to: str = "If you need help, write to {contact}."


def _as_list(value: str | list[str]) -> list[str]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _of_session(values: list[str], session: int) -> str:
    return values[min(session, len(values) - 1)] if values else ""


class OnlineSettings(Section):
    id_parameter: str = Field(default="", pattern=r"^[\w-]{0,20}$")
    # A list has one entry for each session.
    completion_code: str | list[str] = Field(default="", exclude=True)
    completion_url: str | list[str] = Field(default="", exclude=True)
    declined_code: str = Field(default="", exclude=True)
    declined_url: str = Field(default="", exclude=True)
    too_small_code: str = Field(default="", exclude=True)
    too_small_url: str = Field(default="", exclude=True)
    full_code: str = Field(default="", exclude=True)
    full_url: str = Field(default="", exclude=True)
    contact: str = Field(default="", exclude=True)
    max_participants: int = Field(default=1000, ge=0, le=2000)
    hold_minutes: float = Field(default=60.0, gt=0)
    session_gap_hours: float = Field(default=12.0, ge=0.01)
    joins_per_address: int | None = Field(default=None, ge=1)
    min_screen_px: int = Field(default=600, ge=200, le=5000)
    card: bool = False
    distance_cm: float = Field(default=60.0, ge=20, le=300)
    ask_gender: bool = True
    show_progress: bool = True
    remind_keys: bool = True
    exact_pixels: bool = False
    questions: dict[str, str] = Field(default={})
    text: PageText = PageText()

    @field_validator("completion_url", "declined_url", "too_small_url", "full_url")
    @classmethod
    def _web_addresses(cls, stated: str | list[str]) -> str | list[str]:
        for url in _as_list(stated):
            if not url.startswith(("https://", "http://")):
                raise ValueError("must begin with https://")
            if "survey_code=" in url and ID_PLACEHOLDER not in url:
                raise ValueError(f"needs {ID_PLACEHOLDER} after survey_code=, or SONA cannot tell whom to credit")
        return stated

    @property
    def codes(self) -> list[str]:
        return _as_list(self.completion_code)

    @property
    def urls(self) -> list[str]:
        return _as_list(self.completion_url)

    @property
    def id_parameters(self) -> list[str]:
        return [self.id_parameter] if self.id_parameter else list(USUAL_ID_PARAMETERS)

    @property
    def needs_id(self) -> bool:
        return bool(self.id_parameter) or any(ID_PLACEHOLDER in url for url in self.urls)

    def completion(self, recruited_id: str, session: int = 0) -> dict[str, str]:
        """Returns the code and the link that a finished session earns. Sessions count from 0."""
        url = _of_session(self.urls, session).replace(ID_PLACEHOLDER, quote(recruited_id, safe=""))
        return {"code": _of_session(self.codes, session), "url": url}

    def early_ending(self, reason: str) -> dict[str, str]:
        """Returns the code and the link for one of the `EARLY_ENDINGS`. The page puts the ID into the link."""
        return {"code": getattr(self, f"{reason}_code"), "url": getattr(self, f"{reason}_url")}
