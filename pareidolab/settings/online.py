"""The [online] section: recruitment, and what the page says beyond [text]."""

from urllib.parse import quote

from pydantic import Field, field_validator

from pareidolab.settings.common import Section

ID_PLACEHOLDER = "{id}"
USUAL_ID_PARAMETERS = ("PROLIFIC_PID", "survey_code", "id")
# Whoever knows these can claim a reward.
SECRETS = ("completion_code", "completion_url")


class PageText(Section):
    language: str = "en"
    title: str = "A study of how we see pictures"
    welcome: str = "You will see pictures, and answer with the keyboard or mouse. The study runs in full screen."
    agree: str = "I agree to take part"
    decline: str = "I do not agree"
    declined: str = "Nothing was recorded. You can close this tab."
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


class OnlineSettings(Section):
    id_parameter: str = Field(default="", pattern=r"^[\w-]{0,20}$")
    completion_code: str = Field(default="", exclude=True)
    completion_url: str = Field(default="", exclude=True)
    max_participants: int = Field(default=1000, ge=0, le=2000)
    hold_minutes: float = Field(default=60.0, gt=0)
    session_gap_hours: float = Field(default=12.0, ge=0.01)
    joins_per_address: int = Field(default=400, ge=1)
    min_screen_px: int = Field(default=600, ge=200, le=5000)
    card: bool = False
    distance_cm: float = Field(default=60.0, ge=20, le=300)
    ask_gender: bool = True
    questions: dict[str, str] = Field(default={})
    text: PageText = PageText()

    @field_validator("completion_url")
    @classmethod
    def _a_web_address(cls, url: str) -> str:
        if url and not url.startswith(("https://", "http://")):
            raise ValueError("must begin with https://")
        if "survey_code=" in url and ID_PLACEHOLDER not in url:
            raise ValueError(f"needs {ID_PLACEHOLDER} after survey_code=, or SONA cannot tell whom to credit")
        return url

    @property
    def id_parameters(self) -> list[str]:
        return [self.id_parameter] if self.id_parameter else list(USUAL_ID_PARAMETERS)

    @property
    def needs_id(self) -> bool:
        return bool(self.id_parameter) or ID_PLACEHOLDER in self.completion_url

    def completion(self, recruited_id: str) -> dict[str, str]:
        url = self.completion_url.replace(ID_PLACEHOLDER, quote(recruited_id, safe=""))
        return {"code": self.completion_code, "url": url}
