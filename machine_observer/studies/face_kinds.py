"""The three kinds of face that the studies compare."""

from dataclasses import dataclass
from pathlib import Path

KINDS = ("human", "animal", "pareidolic")


@dataclass(frozen=True)
class FaceSets:
    """The folders of three labelled data sets, one for each kind of face."""

    human: Path
    animal: Path
    pareidolic: Path

    def by_kind(self) -> dict[str, Path]:
        return {kind: getattr(self, kind) for kind in KINDS}
