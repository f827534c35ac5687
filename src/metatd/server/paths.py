"""The URL paths that the routes, the access rules and the error formats must agree on."""

from pathlib import Path

ANNIF = "/v1"
RECONCILE = "/reconcile"
QUEUE = "/queue"

STATIC_FOLDER = Path(__file__).with_name("static")
PAGE_PATHS = frozenset(
    ["/", *(f"/{file.name}" for file in STATIC_FOLDER.iterdir() if file.suffix in (".css", ".js"))]
)


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(f"{prefix}/")
