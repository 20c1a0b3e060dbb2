"""Downloads the Faces in Things data set."""

import zipfile
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.folders import require_empty, staged_folder
from pareidolab.machine_observer.datasets.reading import read_dataset

FACES_IN_THINGS_URL = "https://aka.ms/faces-dataset"


def download_faces_in_things(folder: Path, url: str = FACES_IN_THINGS_URL) -> int:
    """Downloads and unpacks the data set, and returns its number of images.

    Its authors publish no checksum, so none is checked.
    """
    import pooch

    require_empty(folder, "Name a new folder.")
    with staged_folder(folder) as staged:
        download = staged.with_name("download.zip")
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=30)(url, str(download), None)
            with zipfile.ZipFile(download) as archive:
                archive.extractall(staged)
        except (OSError, zipfile.BadZipFile) as error:
            raise UserError(
                f"Faces in Things could not be downloaded ({type(error).__name__}). "
                f"Fetch {url} in a browser, and unzip it into {folder}."
            ) from None
    return len(read_dataset(folder, "all"))
