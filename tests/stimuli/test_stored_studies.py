"""Studies that release 0.2.0 stored keep their pixels and their meaning. store_with_0_2_0.py made the files."""

import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

import pareidolab
from pareidolab.errors import UserError
from pareidolab.formats.images import read_image
from pareidolab.formats.manifest import read_manifest
from pareidolab.study import StudyFolder

from support.helpers import ROOT, sit
from support.image_files import colours, rgb_profile, srgb_of, write_pictures
from support.in_process import Analysis, refusal


@pytest.fixture
def stored(tmp_path):
    return lambda name: pareidolab.Study(shutil.copytree(ROOT / "tests/cases/stored_by_0.2.0" / name, tmp_path / name))


def checksums(study):
    return {stimulus.name: stimulus.sha256 for stimulus in read_manifest(study.folder / "stimuli/manifest.csv")}


def test_a_study_that_crossed_its_images_with_their_exposures_ends_as_it_began(stored):
    study = stored("exposures")
    resumed = sit(StudyFolder.open(study.folder), "P02", trials=21)
    newcomer = sit(StudyFolder.open(study.folder), "P03", trials=24, first_rt=2.5)
    assert (resumed.done, resumed.total, newcomer.total) == (24, 24, 24)
    assert len(Analysis(study.folder / "results", "--study", study.folder).kept) == 72


def test_one_that_has_not_begun_must_be_imported_again_and_is_then_converted(stored):
    study = stored("exposures")
    source = study.folder / "photographs"
    shutil.rmtree(study.folder / "sessions")
    assert "does not apply those values" in refusal("simulate", "--study", study.folder)
    Image.fromarray(colours(9)).save(source / "d.png")
    study.make_stimuli(source)
    assert study.design.levels_of("place") == ("café", "street")
    assert sit(StudyFolder.open(study.folder), "P01", trials=0).total == 4 * 3
    expected = Image.fromarray(np.rint(srgb_of(colours(0) / 255, "adobe")).astype(np.uint8))
    expected.thumbnail((16, 16), Image.Resampling.LANCZOS)
    assert np.abs(read_image(study.manifest["file"][0]) - np.asarray(expected, float)).max() <= 1


@pytest.mark.parametrize("lost", [False, True])
def test_importing_again_keeps_the_pixels_and_levels_that_were_shown(stored, lost):
    study = stored("exposures")
    before = checksums(study), study.design.levels_of("place")
    if lost:
        shutil.rmtree(study.folder / "stimuli")
    study.make_stimuli(study.folder / "photographs")
    assert (checksums(study), study.design.levels_of("place")) == before
    assert before[1][0] == unicodedata.normalize("NFD", "café")
    assert sit(StudyFolder.open(study.folder), "P02", trials=21).done == 24


def test_giving_the_images_their_own_exposures_in_mid_study_is_noticed(stored):
    study = stored("exposures")
    assert 'add per_image = ["exposure_s"]' in repr(study.make_stimuli(study.folder / "photographs"))
    study.change(stimuli={"per_image": ["exposure_s"]}).make_stimuli(study.folder / "photographs")
    with pytest.raises(UserError, match="per_image"):
        sit(StudyFolder.open(study.folder), "P03", trials=0)


@pytest.mark.parametrize("lost", ["sessions", "stimuli"])
def test_a_hidden_face_and_omitted_settings_stay_as_either_record_has_them(stored, lost):
    study = stored("hidden_face")
    before = checksums(study)
    original = (study.folder / "study.toml").read_text()
    shutil.rmtree(study.folder / lost)
    study.make_stimuli()
    assert checksums(study) == before
    # Online sessions are played from a copy of the file as it was.
    (study.folder / "study.toml").write_text(original)
    assert (study.settings.stimuli.seed_groups, study.settings.session.repetitions) == (["A", "B"], 3)


def test_stored_stimuli_with_full_paths_as_levels_can_be_made_again(tmp_path):
    write_pictures(tmp_path, ["a.png"])
    stimuli = {"size_px": 16, "images_per_cell": 1, "face_contrast": 0.2}
    study = pareidolab.Study.create(tmp_path, stimuli=stimuli, factors={"face": ["a.png"]})
    study.make_stimuli()
    record = json.loads((tmp_path / "stimuli/manifest.json").read_text())
    record["settings"]["factors"]["face"] = [(tmp_path / "a.png").as_posix()]
    (tmp_path / "stimuli/manifest.json").write_text(json.dumps(record))
    assert len(study.change(factors=record["settings"]["factors"]).make_stimuli().stimuli) == 2


def test_faces_for_recognition_are_converted_unless_they_were_shown_unconverted(tmp_path):
    names = [f"{view}/f{number}.png" for view in ("full", "three_quarter", "profile") for number in range(12)]
    source = write_pictures(tmp_path / "faces", names)
    stimuli = {"identities": 12, "size_px": 96, "framing": "keep"}
    begun, new = (pareidolab.Study.create(tmp_path / name, "recognition", stimuli=stimuli) for name in ("begun", "new"))
    begun.make_stimuli(source)
    begun.simulate(1)
    unconverted = checksums(begun)
    write_pictures(source, names, icc_profile=rgb_profile("prophoto"))
    for study in (begun, new):
        study.make_stimuli(source)
    assert checksums(begun) == unconverted
    assert not set(checksums(new).values()) & set(unconverted.values())
