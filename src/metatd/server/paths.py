"""The URL paths that the routes, the access rules and the error formats must agree on."""

from pathlib import Path

ANNIF = "/v1"
RECONCILE = "/reconcile"
QUEUE = "/queue"
UPLOADS = "/uploads"
PROBES = ("/health", "/ready", "/metrics")

STATIC_FOLDER = Path(__file__).with_name("static")


def _page_files(folder: Path) -> dict[str, str]:
    """By URL path, where each file is in the static folder. A folder's page is at the root."""
    files = [file for file in folder.glob("*") if file.suffix in (".css", ".js")]
    names = [file.relative_to(STATIC_FOLDER).as_posix() for file in [folder / "index.html", *files]]
    return {"/": names[0], **{f"/{name}": name for name in names[1:]}}


PAGE_FILES = _page_files(STATIC_FOLDER)
APP_FILES = PAGE_FILES | _page_files(STATIC_FOLDER / "app")


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(f"{prefix}/")
