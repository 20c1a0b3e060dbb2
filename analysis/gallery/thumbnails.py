"""Makes the gallery's small copies of the images, and packs them into a few files.

A page that is opened from a disk may load scripts but no data, so each file is a script. Thousands of single images
would be slow to write, to copy and to synchronise.
"""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.report.folder import Ledger
from pareidolab.analysis.results import Unsupported
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

FOLDER = "gallery"
IMAGES_IN_A_PACK = 32
SHORTEST_PX, LONGEST_PX = 320, 400
JPEG_QUALITY = 85
MOST_THREADS = 8
MISSING = "missing"


def packs_of(checksums: Sequence[str]) -> dict[str, Sequence[str]]:
    """Returns the images of each pack by its file name. The name changes with anything that changes the content."""
    packs = {}
    for start in range(0, len(checksums), IMAGES_IN_A_PACK):
        members = checksums[start : start + IMAGES_IN_A_PACK]
        recipe = json.dumps([members, SHORTEST_PX, LONGEST_PX, JPEG_QUALITY])
        packs[f"images-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.js"] = members
    return packs


def pack_files(packs: dict[str, Sequence[str]], files: StimulusFiles, results: Path) -> dict[str, bytes]:
    """Returns the content of each pack. Complete packs from an earlier analysis in `results` are used again."""
    ledger, contents = Ledger.of(results), {}
    for name, members in packs.items():
        path = results / FOLDER / name
        if path.is_file() and ledger.wrote(results, f"{FOLDER}/{name}") and all(map(files.has_image, members)):
            content = path.read_bytes()
            if f'"{MISSING}"'.encode() not in content:
                contents[name] = content
    needed = [checksum for name, members in packs.items() if name not in contents for checksum in members]
    made = in_parallel(lambda checksum: _thumbnail(checksum, files), needed, most_threads=MOST_THREADS)
    thumbnails = dict(zip(needed, progress(made, "Making the gallery", len(needed)), strict=True))
    for name in packs.keys() - contents.keys():
        members_as_json = json.dumps([thumbnails[checksum] for checksum in packs[name]])
        contents[name] = f"document.currentScript.thumbnails = {members_as_json};\n".encode()
    return {name: contents[name] for name in packs}


def _thumbnail(checksum: str, files: StimulusFiles) -> dict[str, object]:
    """Returns a JPEG of the pixels alone, without a camera's records, and the size of the original."""
    try:
        image = Image.fromarray(files.pixels(checksum))
    except Unsupported as reason:
        return {MISSING: f"This image cannot be shown: {reason}"}
    size = image.size
    small = image.reduce(max(max(size) // SHORTEST_PX, 1))
    small.thumbnail((LONGEST_PX, LONGEST_PX))
    small.save(content := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return {"size": size, "jpeg": base64.b64encode(content.getvalue()).decode()}
