"""The analysis of a study that crosses its factors: from sessions to tables, figures and sentences."""

from collections.abc import Sequence

from pareidolab.analysis.papers.hamilton import report as hamilton
from pareidolab.analysis.reading.acquisition import read_acquisition
from pareidolab.analysis.reading.answers import read_answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.results import Results, TableView, Unsupported
from pareidolab.analysis.sections.anovas import add_design_anovas
from pareidolab.analysis.sections.boxes import add_noise_faces
from pareidolab.analysis.sections.classification import add_classification_images
from pareidolab.analysis.sections.clicks import add_clicks
from pareidolab.analysis.sections.comparisons import add_comparisons, add_thresholds
from pareidolab.analysis.sections.curves import add_curves, say_means
from pareidolab.analysis.sections.detection import add_detection
from pareidolab.analysis.sections.effects.findings import Finding
from pareidolab.analysis.sections.effects.outcomes import Outcomes
from pareidolab.analysis.sections.effects.section import add_effects
from pareidolab.analysis.sections.effects.sentences import say_times_and_losses
from pareidolab.analysis.sections.images import add_examples, add_images, add_retest
from pareidolab.analysis.sections.method import add_method
from pareidolab.analysis.sections.peaks import add_peaks
from pareidolab.analysis.sections.quality import add_quality
from pareidolab.sessions.roster import Roster
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import default_settings


def analyse_crossed(roster: Roster, study: Settings, between: Sequence[str]) -> Results:
    """The answer opens with whichever section speaks first: groups, then the task's own measures, then models."""
    settings = study if isinstance(study, CrossedSettings) else default_settings()
    files = StimulusFiles(roster)
    data = read_answers(roster, study.analysis, files.pictures())
    acquisition = read_acquisition(data, roster, settings)
    results = Results(data.design.response.words.title, simulated=data.main_group.startswith("simulated"))
    is_the_papers = hamilton.applies_to(data.design)
    add_quality(results, data, acquisition, roster, study.analysis)
    if acquisition.stimuli and acquisition.stimuli.is_imported and not files.has_manifest and not data.has_versions:
        results.note(
            "The study's stimuli/manifest.csv is not beside its sessions, so every image was treated as a separate "
            "picture. If some images are versions of one picture, analyse the sessions in the study's folder."
        )
    outcomes = Outcomes(data, data.tested)
    add_detection(results, outcomes, acquisition)
    add_clicks(results, data, acquisition, files)
    add_curves(results, data, acquisition)
    add_retest(results, data)
    family: list[Finding] = []
    if len(data.people):
        with results.attempt("Tests of people"):
            if data.complete.empty:
                raise Unsupported(f"nobody has trials at every {' and '.join(f.label for f in data.within)}.")
            family = add_effects(results, outcomes, study.analysis.planned)
    say_means(results, data)
    add_peaks(results, data, acquisition, family)
    say_times_and_losses(results, family, data)
    add_images(
        results,
        data,
        files,
        is_the_point=data.design.response.kind == "rating" or (data.axis is None and not data.signal),
    )
    add_classification_images(results, data, files)
    add_thresholds(results, data, acquisition)
    add_comparisons(results, data, acquisition)
    add_noise_faces(results, data, acquisition, files)
    if len(data.complete):
        add_design_anovas(results, data, is_the_papers)
    results.show(TableView("reliability", "Reliability. For alpha, people are the items."))
    add_method(results, data, acquisition, study.analysis, family)
    if is_the_papers:
        hamilton.add_to(results, data, acquisition, settings)
    else:
        add_examples(results, data, files)
    return results
