"""Photographs reach the screen in sRGB and at their full brightness."""

import numpy as np
import pytest
from PIL import Image, ImageCms

import pareidolab
from pareidolab.errors import UserError
from pareidolab.formats.images import read_image

from support import image_files as files
from support.image_files import colours


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


def imported(source):
    study = pareidolab.Study.create(source.parent / "study", "rating")
    study.make_stimuli(source)
    with Image.open(study.manifest["file"][0]) as image:
        assert "icc_profile" not in image.info
        return np.asarray(image)


def assert_close(found, expected, largest=2):
    """Near black, one step of the 8-bit transform is a few levels of sRGB."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).mean() < 0.4
    assert np.abs(found - expected).max() <= largest


@pytest.mark.parametrize(("space", "suffix"), [("adobe", "png"), ("p3", "tif"), ("prophoto", "png"), ("adobe", "jpg")])
def test_rgb_profiles_are_converted(source, space, suffix):
    Image.fromarray(colours(0)).save(source / f"a.{suffix}", icc_profile=files.rgb_profile(space))
    with Image.open(source / f"a.{suffix}") as stored:
        assert_close(imported(source), files.srgb_of(np.asarray(stored) / 255, space))


def test_cmyk_is_converted(source):
    inks = colours(1, channels=4) // 2
    Image.frombytes("CMYK", (32, 24), inks.tobytes()).save(source / "a.tif", icc_profile=files.cmyk_profile())
    assert_close(imported(source), files.srgb_of_inks(inks / 255))


def test_colours_are_converted_before_transparency_is_filled_with_grey(source):
    pixels = colours(2, channels=4)
    Image.fromarray(pixels).save(source / "a.png", icc_profile=files.rgb_profile("prophoto"))
    alpha = pixels[..., 3:] / 255
    assert_close(imported(source), alpha * files.srgb_of(pixels[..., :3] / 255, "prophoto") + (1 - alpha) * 128)


def test_a_palette_is_converted(source):
    image = Image.fromarray(colours(3)).quantize(64)
    image.save(source / "a.png", icc_profile=files.rgb_profile("adobe"))
    assert_close(imported(source), files.srgb_of(np.asarray(image.convert("RGB")) / 255, "adobe"))


@pytest.mark.parametrize("gamma", [1, 461 / 256])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_grey_profiles_are_converted_and_stay_grey(source, gamma, dtype):
    white = np.iinfo(dtype).max
    levels = (white * np.random.default_rng(0).random((24, 32)) ** 3).astype(dtype)
    Image.fromarray(levels).save(source / "a.png", icc_profile=files.grey_profile(gamma))
    assert_close(imported(source), files.encoded((levels / white) ** gamma), largest=1)


def test_16_bit_colour_is_converted(source):
    files.write_png_16(source / "a.png", colours(4).astype(int) * 257, profile=files.rgb_profile("prophoto"))
    assert_close(imported(source), files.srgb_of(colours(4) / 255, "prophoto"))


@pytest.mark.parametrize(
    ("profile", "pixels"),
    [
        (None, colours(5)),
        (files.rgb_profile("srgb"), colours(5)),
        (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), colours(5)),
        (files.rgb_profile("srgb"), colours(5)[..., 0]),
        (files.grey_profile(None), colours(5)[..., 0]),
    ],
    ids=["untagged", "version 2", "version 4", "grey as sRGB", "grey with the curve of sRGB"],
)
def test_srgb_stays_exactly_as_it_is(source, profile, pixels):
    Image.fromarray(pixels).save(source / "a.png", icc_profile=profile)
    np.testing.assert_array_equal(imported(source), pixels)


def test_a_damaged_profile_is_refused(source):
    Image.fromarray(colours(0)).save(source / "a.png", icc_profile=files.rgb_profile("adobe")[:140])
    with pytest.raises(UserError, match=r"a\.png has a colour profile that cannot be read"):
        imported(source)


def test_a_stimulus_that_an_editor_tagged_keeps_its_checksum(source):
    study = pareidolab.Study.create(source.parent / "study", "rating")
    study.make_stimuli(files.write_pictures(source, ["a.png"]))
    Image.fromarray(colours(0)).save(study.manifest["file"][0], icc_profile=files.rgb_profile("adobe"))
    seen = study.observe(lambda pixels: float(pixels.mean()), view_px="native").trials["response"]
    assert seen.tolist() == pytest.approx([colours(0).mean()], abs=1e-3)


def test_a_hidden_face_is_converted_in_a_new_study(tmp_path):
    def hidden(name, levels, profile):
        stimuli = {"face": "face.png", "size_px": 32, "images_per_cell": 1}
        study = pareidolab.Study.create(tmp_path / name, "detection", stimuli=stimuli, factors={"face_contrast": [0.2]})
        Image.fromarray(levels).save(study.folder / "face.png", icc_profile=profile)
        study.make_stimuli()
        return read_image(study.manifest["file"][0]).astype(int)

    light = colours(6)[..., 0]
    plain = hidden("plain", np.rint(files.encoded(light / 255)).astype(np.uint8), None)
    assert np.abs(hidden("linear", light, files.grey_profile(1)) - plain).max() <= 1


WRITERS = {
    "a.png": lambda path, values, bits: files.write_png_16(path, values, bits),
    "a.tif": lambda path, values, bits: files.write_tiff_16(path, values, bits and 2**bits - 1),
    "deflated.tif": lambda path, values, bits: files.write_tiff_16(path, values, bits and 2**bits - 1, True),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("shape", [(24, 32), (24, 32, 3)], ids=["grey", "colour"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_stated_depth_is_used_and_an_unstated_one_is_refused(tmp_path, name, shape, bits):
    values = np.random.default_rng(bits).integers(0, 2**bits, shape)
    WRITERS[name](tmp_path / name, values, bits)
    assert np.abs(read_image(tmp_path / name) - 255 * values / (2**bits - 1)).max() < 0.51
    WRITERS[name](tmp_path / name, values, None)
    with pytest.raises(UserError, match=f"nearly black.*{bits}-bit data.*save it with 8 bits"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("stated", [None, 12])
def test_values_that_fill_16_bits_are_not_scaled_again(source, stated):
    files.write_png_16(source / "a.png", colours(7)[..., 0].astype(int) * 257, stated)
    np.testing.assert_array_equal(imported(source), colours(7)[..., 0])
