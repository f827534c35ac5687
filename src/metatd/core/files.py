"""Writing a file whole or not at all."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from metatd.core.errors import InputError

FilePath = str | os.PathLike[str]

MODEL_SIGNATURE = b"\x89metatd\n"
LEDGER_ID = b"mtdl"  # SQLite's application id, which lies at byte 68 of the file.

_ON_WINDOWS = os.name == "nt"  # Where a file cannot be replaced while any program has it open.
_IN_USE = "it is open in another program, or read-only"
_PATIENCE = 2  # Seconds, for a virus scanner or a service that is reading it.


def check_writable(target: FilePath, others: Iterable[object] = ()) -> None:
    """Refuses a target that cannot be written, or is one of the command's other files."""
    path = Path(target)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    for other in others:
        if isinstance(other, str | os.PathLike) and is_same_file(path, other):
            raise InputError(
                f"{path} is an input or another output of this command. Choose another name."
            )
    if _ON_WINDOWS and path.is_file():
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise InputError(f"Cannot write {path}: {_IN_USE}.") from error


def is_same_file(first: FilePath, second: FilePath) -> bool:
    """Also if neither exists yet."""
    if not os.path.exists(first):  # noqa: PTH110  # Path.exists raises on a name that is too long.
        return os.path.realpath(first) == os.path.realpath(second)
    return os.path.isfile(second) and Path(first).samefile(second)  # noqa: PTH113


def refuse_ledger(path: Path) -> None:
    """A ledger holds people's work, which nothing can make again."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(72)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    if start.startswith(b"SQLite format 3\0") and start[68:] == LEDGER_ID:
        raise InputError(f"{path} is a ledger, and is never replaced. Choose another name.")


def _move(draft: Path, path: Path) -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            draft.replace(path)
            return
        except PermissionError as error:
            if not _ON_WINDOWS:
                raise
            if time.monotonic() > deadline:
                raise PermissionError(error.errno, _IN_USE) from error
            time.sleep(0.05)


@contextmanager
def replacing(target: FilePath) -> Iterator[IO[bytes]]:
    """A new file beside `target`, which takes its place once it is whole and on disk."""
    try:
        if Path(target).exists() and not Path(target).is_file():
            with Path(target).open("wb") as stream:  # Such as /dev/null, which must stay itself.
                yield stream
            return
        path = Path(target).resolve()
        draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
        try:
            with draft.open("xb") as file:
                if path.exists() and not _ON_WINDOWS:
                    draft.chmod(path.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            refuse_ledger(path)  # One may have been made there while we worked.
            _move(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(target)}: {error.strerror or error}.") from error
