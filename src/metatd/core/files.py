"""Writing a file whole or not at all."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from metatd.core.errors import InputError

FilePath = str | os.PathLike[str]

_ON_WINDOWS = os.name == "nt"  # Where a file cannot be replaced while any program has it open.
_IN_USE = "it is open in another program, or read-only"
_PATIENCE = 2  # Seconds, for a virus scanner or a service that is reading it.


def check_output(target: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuses, before any work is done, a target that cannot or must not be written."""
    path = Path(target)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    sources = (Path(source) for source in inputs if source is not None)
    if path.exists() and any(source.exists() and source.samefile(path) for source in sources):
        raise InputError(f"{path} is an input of this command. Choose another name for the output.")
    if _ON_WINDOWS and path.is_file():
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise InputError(f"Cannot write {path}: {_IN_USE}.") from error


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
            _move(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(target)}: {error.strerror or error}.") from error
