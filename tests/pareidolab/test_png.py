"""Our PNG files are read by two other libraries."""

import io

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pareidolab.formats.png import as_png

SHAPES = st.tuples(st.integers(1, 300), st.integers(1, 300), st.sampled_from([(), (3,)]))


@given(SHAPES, st.sampled_from([1, 2, 256]), st.booleans(), st.booleans(), st.integers(0, 2**32))
def test_pillow_and_opencv_read_the_same_pixels(shape, levels, is_compressed, is_flipped, seed):
    height, width, channels = shape
    pixels = 255 - np.random.default_rng(seed).integers(levels, size=(height, width, *channels), dtype=np.uint8)
    pixels = pixels[::-1, ::-1] if is_flipped else pixels
    file = as_png(pixels, is_compressed)
    Image.open(io.BytesIO(file)).verify()
    assert np.array_equal(Image.open(io.BytesIO(file)), pixels)
    from_opencv = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(from_opencv[..., ::-1] if channels else from_opencv, pixels)


@given(SHAPES)
def test_the_size_of_an_uncompressed_file_says_nothing_about_its_pixels(shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape[:2], *shape[2]), dtype=np.uint8)
    assert len(as_png(noise, is_compressed=False)) == len(as_png(0 * noise, is_compressed=False))
