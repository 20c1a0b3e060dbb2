"""Shows many candidate images to one or two models, and makes a new study of those that test the models best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from pareidolab.console import listing, plural
from pareidolab.design import Cell, Level, cells_of, level_name
from pareidolab.errors import UserError
from pareidolab.folders import require_empty, staged_folder
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels
from pareidolab.formats.tables.writing import write_table
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observe import require_answers
from pareidolab.machine_observer.selection.choosing import Extremes, Values, extremes, selection_score, usable_levels
from pareidolab.machine_observer.selection.new_study import write_study
from pareidolab.machine_observer.viewing import gives_boxes, view
from pareidolab.settings.family import SELECTED, Family, as_written
from pareidolab.settings.models import MachineSettings
from pareidolab.settings.reading import with_options
from pareidolab.stimuli.build import build_stimuli
from pareidolab.stimuli.families.selected import SELECTION, key_of
from pareidolab.stimuli.settings_checks import new_face_background
from pareidolab.study import StudyFolder
from pareidolab.work.progress import progress

CANDIDATES_PER_KEPT_IMAGE = 20
SCORES_FILE = "selection.csv"
# The parts of a model's description that decide its scores. study.toml has no place for the texts and labels.
TEXTS_AND_LABELS = ("ask", "against", "labels")
SCORING = ("scale_factor", "min_neighbors", "min_size_px", *TEXTS_AND_LABELS)


@dataclass(frozen=True)
class Pool:
    """The candidates of one seed group and cell, with their `scores` (models, candidates), and the chosen ones."""

    seed_group: str
    cell: Cell
    scores: Values
    chosen: Extremes | None


@dataclass(frozen=True)
class Selection:
    """The settings of a selection from the study `source`.

    Attributes:
        factors: The factors of the new study, without the selection itself.
        keep: The number of images at each of the selection's two levels, in each seed group and cell.
        candidates: The number of images that the models view in each seed group and cell.
    """

    source: StudyFolder
    factors: dict[str, list[Level]]
    keep: int
    candidates: int

    @classmethod
    def of(
        cls, source: StudyFolder, only: Mapping[str, Sequence[object]], keep: int | None, candidates: int | None
    ) -> "Selection":
        """Checks the options, and fills in the defaults, which keep the length of a session as it is."""
        family = source.crossed.stimuli
        if family.is_imported or family.makes_pairs or family.kind.startswith(SELECTED):
            raise UserError(
                f'{source.folder.resolve()} has stimuli of the kind "{family.kind}", from which no selection can be '
                "made. Run `select` in a study that generates noise, and shows one image in each trial."
            )
        if SELECTION in {*type(family).model_fields, *source.crossed.factors}:
            raise UserError(f"The new study needs the factor {SELECTION}, and this study uses that name. Rename it.")
        if source.unusual_numbers_of_images():
            raise UserError(
                "This study's phases or adaptive tracks need images of their own, which cannot be selected. Run "
                "`select` in a study without [[phases]] and [adaptive]."
            )
        keep = max(family.images_per_cell // 2, 1) if keep is None else keep
        candidates = CANDIDATES_PER_KEPT_IMAGE * keep if candidates is None else candidates
        if keep < 1 or candidates < 2 * keep:
            raise UserError(
                f"Two sets of {keep} cannot be chosen from {plural(candidates, 'candidate')}. Make --candidates at "
                "least twice as large as --keep."
            )
        return cls(source, _restricted(source.crossed.factors, only), keep, candidates)

    @property
    def family(self) -> Family:
        """The family with the settings that `pareidolab stimuli` would use in the source study."""
        family = with_options(self.source.crossed.stimuli, **new_face_background(self.source))
        return family.in_folder(self.source.folder)

    def run(self, models: Sequence[Model], out: Path, options: Mapping[str, object]) -> list[str]:
        """Writes the new study with its stimuli to the folder `out`, and returns some lines about it for the user.

        `options` are the settings of the models that the user gave. They go into the new study's [machine], so that
        the models give the images the same scores there.
        """
        require_empty(out, "Name a new folder for the study.")
        if len(models) not in (1, 2):
            raise UserError("Name one model to keep its highest and lowest scores, or two to keep their disagreements.")
        for model in models:
            require_answers(model)
        names = [model.name for model in models]
        levels = names if len(models) == 2 else ["high", "low"]
        # A simulated effect raises the last level of a factor, so "high" comes last.
        in_order: list[Level] = [*names] if len(models) == 2 else ["low", "high"]
        pools = self._scored(models)
        factors = usable_levels(self.factors, [pool.cell for pool in pools if not pool.chosen])
        if factors is None:
            raise UserError(
                f"Two sets of {plural(self.keep, 'image')} cannot be chosen in any condition, because "
                f"{_why_not_chosen(names)}. Raise --candidates, lower --keep, or choose another model."
            )
        kept = [pool for pool in pools if all(level in factors[name] for name, level in pool.cell.items())]
        chosen = {
            key_of(pool.seed_group, pool.cell | {SELECTION: level}): [index + 1 for index in indices]
            for pool in kept
            for level, indices in zip(levels, pool.chosen or (), strict=True)
        }
        stimuli = {"images_per_cell": self.keep, "selected_by": names, "candidates": self.candidates, "chosen": chosen}
        of_the_set = {"kind", "images_per_cell", "seed_groups", *self.factors}
        stimuli["selected_with"] = self.family.model_dump(mode="json", exclude=of_the_set, exclude_none=True)
        stimuli["scored_with"] = scored_with = self._scored_with(models)
        machine = {
            name: value for name, value in options.items() if name in MachineSettings.model_fields and value is not None
        }
        with staged_folder(out) as folder:
            built = build_stimuli(write_study(self.source, folder, stimuli, factors | {SELECTION: in_order}, machine))
            rows = [row for pool in pools for row in _rows(pool, names, levels, chosen)]
            write_table(folder / SCORES_FILE, list(rows[0]), rows)
        lines = [
            f"{out} is a new study with {len(built.stimuli):,} images, chosen from {len(rows):,} candidates. It has "
            f"the factor {SELECTION} = {as_written(in_order)}. {SCORES_FILE} has every candidate's score."
        ]
        for name, before in self.factors.items():
            if left_out := [level_name(level) for level in before if level not in factors[name]]:
                lines.append(
                    f"It leaves out {name} {listing(left_out, 20)}, because {_why_not_chosen(names)}. To keep more "
                    "levels, select again with a larger --candidates or a smaller --keep."
                )
        lines.append(f"Next, go to {out}, and test participants with `pareidolab run`, as in any other study.")
        if any(name in scored_with for name in TEXTS_AND_LABELS):
            lines.append("When you run the model there, give it the same --ask, --against or --label again.")
        return lines

    def _scored_with(self, models: Sequence[Model]) -> dict[str, object]:
        """Returns the settings that decided the scores of the candidates, for the Method of the new study."""
        design = self.source.design
        image = partial(_pixels, self.family, design.stimulus_cells()[0], self.family.seed_groups[0], 1)
        settings: dict[str, object] = {}
        for model in map(Model.for_generated_images, models):
            settings["view_px"] = model.view_px
            settings |= {name: model.description[name] for name in SCORING if name in model.description}
            if design.response.counts_faces and gives_boxes(model, image):
                settings["by_count"] = True
                settings |= {"threshold": model.threshold} if model.threshold else {}
        return settings

    def _scored(self, models: Sequence[Model]) -> list[Pool]:
        """Shows the candidates to each model. The versions of one picture are chosen together, by the first version."""
        design, family = self.source.design, self.family
        shown: dict[str, Cell] = {}
        for cell in cells_of([factor.with_levels(self.factors[factor.name]) for factor in design.stimulus_factors]):
            shown.setdefault(key_of("", family.of_the_picture(cell)), cell)
        samples = list(product(family.seed_groups, shown.values()))
        images = [
            partial(_pixels, family, cell, group, index + 1)
            for group, cell in samples
            for index in range(self.candidates)
        ]
        scores = []
        for model in models:
            seen = progress(view(model.for_generated_images(), images), model.name, len(images))
            scores.append([selection_score(model, output, design.response.counts_faces) for _, output in seen])
        by_pool = np.reshape(scores, (len(models), len(samples), self.candidates)).swapaxes(0, 1)
        return [
            Pool(group, family.of_the_picture(cell), of_pool, extremes(of_pool, self.keep))
            for (group, cell), of_pool in zip(samples, by_pool, strict=True)
        ]


def _why_not_chosen(models: Sequence[str]) -> str:
    if len(models) == 1:
        return f"{models[0]} gave too many of the candidates the same score, as a detector does if it finds no face"
    return f"{' and '.join(models)} disagreed about too few of the candidates, or one of them found too few faces"


def _pixels(family: Family, cell: Cell, seed_group: str, index: int) -> Pixels:
    return family.picture(cell, seed_group, index).pixels


def _restricted(factors: Mapping[str, list[Level]], only: Mapping[str, Sequence[object]]) -> dict[str, list[Level]]:
    """Returns the factors with only the named levels of those in `only`. A level may be given as text."""
    restricted = dict(factors)
    for name, wanted in only.items():
        if name not in factors:
            raise UserError(
                f"--only names {name}, which is not a factor. The study has: {', '.join(factors) or 'none'}."
            )
        known = {_spelling(level): level for level in factors[name]}
        if unknown := [level for level in wanted if _spelling(level) not in known]:
            raise UserError(f"--only: {name} has no level '{unknown[0]}'. Its levels are {as_written(factors[name])}.")
        restricted[name] = [level for spelling, level in known.items() if spelling in map(_spelling, wanted)]
    return restricted


def _spelling(level: object) -> str:
    try:
        return level_name(float(level_name(level)))
    except ValueError:
        return level_name(level).strip().casefold()


def _rows(pool: Pool, models: Sequence[str], levels: Sequence[str], chosen: Mapping[str, list[int]]) -> list[Row]:
    """Returns a row for each candidate, with its scores and the level of the selection that it was chosen for."""
    level_of = {
        number: level
        for level in levels
        for number in chosen.get(key_of(pool.seed_group, pool.cell | {SELECTION: level}), [])
    }
    return [
        {"seed_group": pool.seed_group, **pool.cell, "candidate": number, SELECTION: level_of.get(number, "")}
        | {f"score_{model}": score for model, score in zip(models, scores, strict=True)}
        for number, scores in enumerate(pool.scores.T.tolist(), start=1)
    ]
