import pandas as pd
import pytest

import pareidolab
from pareidolab.errors import UserError
from pareidolab.formats.images import upright_size

from support.own_studies import photographs

FILES = [f"{category}/{category}{index}.jpg" for category in ("illusory", "object") for index in range(4)]


@pytest.fixture
def source(tmp_path):
    return photographs(tmp_path / "photographs", each=4)


@pytest.fixture
def study(tmp_path):
    return pareidolab.Study.create(tmp_path / "study", "rating")


def test_subfolders_are_categories_and_shapes_are_kept(study, source):
    study.change(stimuli={"size_px": 100}).make_stimuli(source)
    assert [(factor.name, factor.levels) for factor in study.design.factors] == [("category", ("illusory", "object"))]
    sizes = {name: upright_size(file) for name, file in study.manifest[["stimulus", "file"]].to_numpy()[:2]}
    assert sizes == {"illusory0": (100, 75), "illusory1": (62, 100)}
    assert len(study.observe(lambda pixels: pixels.mean()).trials) == 8


@pytest.mark.parametrize(
    ("options", "spell"),
    [({}, str), ({"sep": ";", "decimal": ",", "encoding": "cp1252"}, lambda file: file.upper().replace("/", "\\"))],
)
def test_conditions_come_from_a_table_however_it_was_saved(study, source, options, spell):
    columns = {"File": map(spell, FILES), "Face present": ["yes"] * 4 + ["No"] * 4, "blur": [0.5, 1.5] * 4}
    pd.DataFrame(columns | {"source": [f"café {n}" for n in range(8)]}).to_csv(
        source / "conditions.csv", index=False, **options
    )
    assert "source has 8 values" in repr(study.make_stimuli(source))
    assert {factor.name: factor.levels for factor in study.design.factors} == {
        "face_present": (0, 1),
        "blur": (0.5, 1.5),
    }
    assert study.manifest.set_index("stimulus").loc["object1", ["face_present", "blur"]].tolist() == [0, 1.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,kind2\nmissing.jpg,a\n", "line 2: 'missing.jpg' is not one image"),
        ("file,kind2\nobject0.jpg,a\nobject/object0.jpg,b\n", "line 3.*listed twice"),
        ("file,pose\nobject0.jpg,a\nobject1.jpg,\nobject2.jpg,b\n", "no pose for object1.jpg"),
        ("name,pose\nobject0.jpg,a\n", "no column file"),
    ],
)
def test_a_faulty_table_is_named_and_changes_nothing(study, source, text, message):
    before = (study.folder / "study.toml").read_text()
    (source / "conditions.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        study.make_stimuli(source)
    assert (study.folder / "study.toml").read_text() == before
