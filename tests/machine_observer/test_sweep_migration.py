"""The sweeps that earlier releases stored are recognised as old. tests/releases/ continues the unfinished ones."""

import hashlib
import shutil

import pareidolab
from pareidolab.formats.sessions import read_sidecar
from pareidolab.machine_observer.registry import load_model
from pareidolab.machine_observer.sweep_migration import has_partial_checksum, lacks_viewing_size

from support.helpers import ROOT

RELEASES = ROOT / "tests/releases"


def test_only_a_sweep_of_0_1_0_lacks_its_viewing_size():
    assert lacks_viewing_size(read_sidecar(RELEASES / "0.1.0/counting/sweep-finished/viola-jones.csv").settings)
    assert not lacks_viewing_size(read_sidecar(RELEASES / "0.2.0/counting/sweep-finished/dark_share.csv").settings)


def test_a_finished_sweep_of_0_2_0_gets_the_checksum_of_all_of_its_models_files(tmp_path):
    study = shutil.copytree(RELEASES / "0.2.0/counting", tmp_path / "counting")
    table = study / "sweep-finished/dark_share.csv"
    stored_rows = table.read_bytes()
    # 0.2.0 would have recorded the main file's checksum for a model in two files, too.
    (study / "helper.py").write_text("")
    main_file = study / "model.py"
    reference = f"{main_file}:dark_share"
    old_checksum = read_sidecar(table).model["code_sha256"]
    main_file.write_bytes(main_file.read_bytes() + b"\nimport helper\n")
    sidecar = table.with_suffix(".json")
    sidecar.write_text(sidecar.read_text().replace(old_checksum, hashlib.sha256(main_file.read_bytes()).hexdigest()))
    model = load_model(reference)
    assert has_partial_checksum(read_sidecar(table).settings, model)

    assert pareidolab.Study(study).sweep(reference, 12, out=table.parent, view_px="native") == table
    assert table.read_bytes() == stored_rows
    assert not has_partial_checksum(read_sidecar(table).settings, model)
    assert read_sidecar(table).model["code_sha256"] == model.description["code_sha256"]
