"""The page's HTML, CSS and JavaScript files, which the server sends and a JATOS export includes."""

from pathlib import Path

# Not `mimetypes`: on Windows it asks the registry, where .js is often plain text, and browsers refuse such a module.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def page_files() -> dict[str, bytes]:
    """Returns each file's content, by its address within the page."""
    folder = Path(__file__).parent / "page"
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix in MEDIA_TYPES]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
