"""`pareidolab demo`: the commands of a whole study, run one after another."""

from pathlib import Path

import typer

from pareidolab.commands import analyze, machine
from pareidolab.commands.main import app
from pareidolab.errors import UserError
from pareidolab.folders import require_empty

DEMO_MODELS = {"counting": ("animal", "viola-jones"), "recognition": ("view-rbf",)}


def run_demo(folder: Path, paradigm: str = "counting", faces: Path | None = None) -> None:
    if (paradigm == "recognition") != (faces is not None):
        raise UserError("The recognition demo needs both --paradigm recognition and a face set, named with --from.")
    require_empty(folder, "Name a new folder for the demo.")
    study = ["--study", str(folder)]
    source = ["--from", str(faces)] if faces else []
    for arguments in (
        ["init", str(folder), "--paradigm", paradigm],
        ["stimuli", *study, *source],
        ["simulate", *study],
    ):
        print(f"\n> pareidolab {arguments[0]}", flush=True)
        _step(app, arguments)
    for model in DEMO_MODELS[paradigm]:
        print(f"\n> machine-observer --model {model}", flush=True)
        try:
            _step(machine.app, ["--model", model, *study])
        except UserError as error:
            rest = "with Viola-Jones" if model == "animal" else "without it"
            print(f"{error}\nThe demo leaves out {model}, and carries on {rest}.")
    print("\n> analyze sessions/*.csv", flush=True)
    _step(analyze.app, study)


def _step(command: typer.Typer, arguments: list[str]) -> None:
    # Ctrl-C comes back as an exit status, and must end the whole demo.
    if status := command(arguments, standalone_mode=False):
        raise typer.Exit(status)
