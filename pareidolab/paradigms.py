"""The list of paradigms, each with the code that every stage uses for it."""

from dataclasses import dataclass, field

from pareidolab.errors import UserError


@dataclass(frozen=True)
class Paradigm:
    """Names a paradigm's code as MODULE:NAME, so that each stage imports only what it needs.

    `response` is the kind of response in the paradigm's preset. `needs_photographs` says that its stimuli come from a
    folder, which the user names with --from.
    """

    settings: str = "pareidolab.settings.crossed:CrossedSettings"
    stimuli: str = "pareidolab.stimuli.build:build_stimuli"
    planner: str = "pareidolab.experiment.planners.crossed:CrossedPlanner"
    simulated_people: str = "pareidolab.experiment.simulated.crossed:SimulatedPeople"
    machine_task: str = "pareidolab.machine_observer.observe:observe_study"
    analysis: str = "pareidolab.analysis.crossed:analyse_crossed"
    response: str = "count"
    demo_models: tuple[str, ...] = ("animal", "viola-jones")
    demo_effects: dict[str, float] = field(default_factory=dict)
    needs_photographs: bool = False


PARADIGMS = {
    "counting": Paradigm(),
    "rating": Paradigm(response="rating", demo_effects={"symmetric": 1.6}),
    "detection": Paradigm(response="yes-no"),
    "locating": Paradigm(response="click"),
    "recognition": Paradigm(
        settings="pareidolab.settings.recognition:RecognitionSettings",
        stimuli="pareidolab.stimuli.faces.face_set:import_faces",
        planner="pareidolab.experiment.planners.recognition:RecognitionPlanner",
        simulated_people="pareidolab.experiment.simulated.recognition:RecognisingPeople",
        machine_task="pareidolab.machine_observer.recognise:recognise",
        analysis="pareidolab.analysis.papers.otoole.study:analyse_recognition",
        demo_models=("view-rbf",),
        needs_photographs=True,
    ),
}
DEFAULT_PARADIGM = "counting"


def paradigm_named(name: str) -> Paradigm:
    if name not in PARADIGMS:
        raise UserError(f"There is no paradigm '{name}'. Choose {', '.join(PARADIGMS)}.")
    return PARADIGMS[name]
