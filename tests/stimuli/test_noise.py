import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pareidolab import noise
from pareidolab.stimuli.families.gaussian import GaussianNoise, noise_field

WIDTHS = GaussianNoise.default_factors["filter_width"]


def power_over_expected(width, size, images):
    """Each mode's mean power over the paper's envelope squared, which is 1 for its recipe; NaN far outside."""
    fields = (noise_field(width, size, np.random.default_rng([1, index])) for index in range(images))
    power = sum(np.abs(np.fft.fft2(field, norm="ortho")) ** 2 for field in fields) / images
    fy, fx = np.meshgrid(*[np.fft.fftfreq(size, 1 / size)] * 2, indexing="ij")
    expected = np.exp(-(fx**2 + fy**2) / (2 * width**2)) ** 2
    return power / np.where(expected > 1e-10, expected, np.nan), fx, fy


@pytest.mark.parametrize("width", WIDTHS)
def test_the_spectrum_is_the_papers_in_every_direction_and_ring(width):
    # Coarse noise has few modes, so it needs many images; its modes do not depend on the size.
    size, images = {0.5: (16, 3000), 1: (16, 2000), 2: (32, 1000), 4: (64, 400), 8: (128, 200)}.get(width, (1024, 8))
    ratio, fx, fy = power_over_expected(width, size, images)
    sector = np.round(np.arctan2(fy, fx) / np.pi * 8) % 8
    ring = np.floor(np.hypot(fx, fy) / width)
    regions = [fx == 0, fy == 0, fx == fy, fx == -fy, *(sector == s for s in range(8)), *(ring == r for r in range(5))]
    checked = [ratio[region & ~np.isnan(ratio)] for region in regions]
    for values in filter(len, checked):
        assert values.mean() == pytest.approx(1, abs=4 * np.sqrt(2 / (values.size * images)))
    assert sum(len(values) > 0 for values in checked) >= 12


@pytest.mark.parametrize("size", [16, 17])
def test_every_mode_up_to_nyquist_has_the_right_power(size):
    ratio, _, _ = power_over_expected(8, size, 3000)
    assert np.abs(ratio - 1).max() < 0.1


def test_pixels_are_distributed_as_in_the_papers_pseudo_code():
    rng, frequencies = np.random.default_rng(0), np.fft.fftfreq(32, 1 / 32)
    envelope = np.exp(-(frequencies[:, None] ** 2 + frequencies**2) / 2)
    plain = np.fft.ifft2(np.fft.fft2(rng.standard_normal((1500, 32, 32))) * envelope).real
    ours = np.array([noise_field(1, 32, np.random.default_rng([2, index])) for index in range(1500)])
    for measure in (lambda x: x[:, 3, 5], lambda x: np.ptp(x, axis=(1, 2)), lambda x: x[:, 0, 0] - x[:, 9, 0]):
        assert stats.ks_2samp(measure(plain), measure(ours)).pvalue > 0.01


@pytest.mark.parametrize(
    ("width", "scaling", "sha256_start"),
    [
        (0.5, "minmax", "fd3fd584ad16fc3a3e6c42dddeda20f0"),
        (0.5, "rms", "2b61755d0dfab96d9483dc428a5cfd62"),
        (16, "minmax", "c8b025ff9c27afd1462a00fa4344dd3d"),
        (16, "rms", "429fdc4d2a3357669a61b90348a169cf"),
        (128, "minmax", "85baebe1e402ac0fcccf6f67b0e2c08d"),
        (128, "rms", "7835757f333af26902c275e646558418"),
    ],
)
def test_a_seeds_pixels_are_those_of_release_0_1_0(width, scaling, sha256_start):
    assert noise(width, scaling=scaling).sha256.startswith(sha256_start)


@given(st.integers(0, 2**63 - 1), st.floats(0.25, 500), st.integers(16, 70))
def test_any_image_spans_the_full_range(seed, width, size):
    pixels = noise(width, seed=seed, size_px=size).pixels
    assert (pixels.shape, pixels.min(), pixels.max()) == ((size, size), 0, 255)


def test_the_clipped_share_is_the_gaussians_tails():
    image = GaussianNoise(filter_width=128.0, mean=127.5, rms_contrast=0.5).draw(np.random.default_rng(0))
    assert image.notes["clipped_share"] == pytest.approx(2 * stats.norm.sf(128 / 63.75), rel=0.05)
