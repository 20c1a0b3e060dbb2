import subprocess
from pathlib import Path

import pandas as pd

from pareidolab.analysis.pipeline import analyse
from pareidolab.analysis.sources import find_files, open_sources
from pareidolab.settings import Settings
from pareidolab.stimuli.noise_set import write_noise_set
from pareidolab.study import Study

from virtual_lab import BIN

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def change(study, **sections):
    for section, values in sections.items():
        for key, value in values.items():
            study.save_setting(section, key, value)
    return Study.open(study.folder)


def make_study(folder, **sections):
    study = change(Study.create(folder), **sections)
    write_noise_set(study)
    return study


def command(name, *arguments, cwd, env=None):
    """Runs an installed command, which must never end in a traceback."""
    done = subprocess.run([BIN / name, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def analysed(*paths, **options):
    return analyse(open_sources(find_files(list(map(str, paths)))), Settings(), **options)


def sessions_of(study):
    return pd.concat(map(pd.read_csv, sorted(study.sessions.glob("*.csv"))), ignore_index=True)


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path
