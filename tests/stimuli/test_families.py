"""The families beside the Gaussian, and what all of them share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pareidolab
from pareidolab import noise
from pareidolab.errors import UserError
from pareidolab.formats.boxes import EDGES
from pareidolab.stimuli.families.band_pass import BandPassNoise
from pareidolab.stimuli.families.power_law import PowerLawNoise
from pareidolab.stimuli.masks import scrambled

KINDS = ["gaussian", "band-pass", "power-law"]
FY, FX = np.meshgrid(*[np.fft.fftfreq(64, 1 / 64)] * 2, indexing="ij")
RADIUS = np.hypot(FX, FY)


def amplitude(images):
    return np.sqrt(np.mean([np.abs(np.fft.fft2(image, norm="ortho")) ** 2 for image in images], axis=0))


def fields(family):
    return (family.field(np.random.default_rng(seed)) for seed in range(600))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3])
def test_power_law_noise_has_its_amplitude_at_every_frequency(exponent):
    found = amplitude(fields(PowerLawNoise(exponent=exponent, size_px=64)))
    assert found[RADIUS > 0] * RADIUS[RADIUS > 0] ** exponent == pytest.approx(1, abs=0.12)
    assert found[0, 0] < 1e-9


def test_the_slope_survives_eight_bits():
    found = amplitude(noise(1.5, kind="power-law", size_px=64, index=index).pixels for index in range(100))
    band = (RADIUS > 2) & (RADIUS < 24)
    assert np.polyfit(np.log(RADIUS[band]), np.log(found[band]), 1)[0] == pytest.approx(-1.5, abs=0.02)


def test_band_pass_noise_is_at_half_amplitude_half_a_bandwidth_from_its_centre():
    found = amplitude(fields(BandPassNoise(centre_frequency=8, bandwidth_octaves=2, size_px=64)))
    for frequency, expected in {2: 1 / 16, 4: 0.5, 8: 1, 16: 0.5}.items():
        assert found[frequency == RADIUS] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize(
    ("settings", "sha256_start"),
    [
        ({"kind": "power-law", "exponent": 1}, "cd8dadf38a0c4575"),
        ({"kind": "power-law", "exponent": 3, "two_tone": True}, "4269c4f64a0a3848"),
        ({"kind": "band-pass", "centre_frequency": 8}, "6423d4fa8b6d060e"),
        ({"kind": "band-pass", "centre_frequency": 16, "symmetric": True, "scaling": "minmax"}, "53b43b8cb9f4c75e"),
        ({"filter_width": 16, "face_contrast": 0.1, "face_place": "random"}, "8b29927159fff7dd"),
        ({"kind": "power-law", "exponent": 1, "face_contrast": 0.2, "rms_contrast": 0.1}, "c87201d7e7be123b"),
    ],
)
def test_a_seeds_pixels_never_change(settings, sha256_start):
    assert noise(**settings).sha256.startswith(sha256_start)


@given(st.sampled_from(KINDS), st.integers(0, 10**9), st.integers(32, 75))
def test_contrast_symmetry_and_two_tones(kind, seed, size):
    common = {"kind": kind, "seed": seed, "size_px": size, "rms_contrast": 0.1}
    mirrored, cut = noise(symmetric=True, **common).pixels, noise(two_tone=True, **common).pixels
    assert (mirrored == mirrored[:, ::-1]).all()
    assert len(np.unique(cut)) == 2
    for pixels in (noise(**common).pixels, mirrored, cut):
        assert (pixels.mean(), pixels.std() / pixels.mean()) == pytest.approx((128, 0.1), rel=0.02)


@pytest.mark.parametrize("is_own", [False, True])
def test_a_hidden_face_has_the_stated_place_size_and_contrast(tmp_path, is_own):
    Image.linear_gradient("L").resize((50, 80)).save(tmp_path / "face.png")
    common = {"size_px": 200, "rms_contrast": 0.05}
    face = {"face_contrast": 0.1, "face_size": 0.4, "face_place": "random"} | ({"face": "face.png"} if is_own else {})
    picture = PowerLawNoise(**common, **face).in_folder(tmp_path).draw(np.random.default_rng(3))
    added = picture.pixels - PowerLawNoise(**common).draw(np.random.default_rng(3)).pixels.astype(float)
    left, top, right, bottom = (picture.notes[f"face_{edge}"] for edge in EDGES)
    assert (right - left, bottom - top) == (80, 80)
    assert np.sum(added**2) == np.sum(added[top:bottom, left:right] ** 2)
    assert np.sqrt(np.sum(added**2) / (np.pi * 0.42 * 0.5 * 80**2)) / 128 == pytest.approx(0.1, rel=0.02)


def test_a_mask_has_the_images_spectrum_and_nothing_of_its_pattern():
    pixels = noise(0.5, kind="power-law", size_px=64, rms_contrast=0.15).pixels
    mask = scrambled(pixels, np.random.default_rng(0))
    assert amplitude([mask]) == pytest.approx(amplitude([pixels]), abs=1.2)
    assert abs(np.corrcoef(mask.ravel(), pixels.ravel())[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"stimuli": {"scaling": "minmax", "rms_contrast": 0.1}}, "rms_contrast would have no effect"),
        ({"stimuli": {"face_size": 0.3}}, "face_size would have no effect while face_contrast is 0"),
        ({"stimuli": {"exponent": 2}}, "no setting stimuli.exponent"),
        ({"trial": {"mask_s": 0.1}}, "mask_s would have no effect"),
        ({"trial": {"confidence": 3}}, "no setting trial.confidence"),
        ({"trial": {"size_deg": 8, "fov": "half"}}, "no effect"),
        ({"design": {"blocked": ["fov"]}}, "not under \\[factors\\]"),
        ({"participants": {"trial": "number"}}, "one of our own columns"),
        ({"stimuli": {"images_per_cell": 1000}}, "27,000 trials"),
    ],
)
def test_a_setting_without_effect_or_a_session_without_end_is_refused(tmp_path, sections, message):
    with pytest.raises(UserError, match=message):
        pareidolab.Study.create(tmp_path, **sections).make_stimuli()
    assert not list(tmp_path.glob("stimuli/*"))
