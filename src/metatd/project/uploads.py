"""Files that were sent to the app. Each has a folder under uploads/, whole or not at all.

A file's own name is only ever data. It is stored as `file`, with a checked suffix.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.io.terminal import printable

UPLOADS = "uploads"
ID_PATTERN = "[0-9a-f]{32}"

_NAME_FILE = "name.txt"
_DRAFT = ".part"
_SUFFIX = re.compile(r"(\.[a-z0-9]{1,10})?(\.gz)?\Z")  # By which readers know the format.
_LONGEST_NAME = 200
_STALE_SECONDS = 24 * 3600


class Upload(NamedTuple):
    path: Path
    name: str  # As the user knows it.


def upload_file(folder: FilePath, id: str) -> Upload:
    if re.fullmatch(ID_PATTERN, id):
        own = Path(folder, UPLOADS, id)
        with suppress(OSError, StopIteration):
            return Upload(next(own.glob("file*")), (own / _NAME_FILE).read_text("utf-8"))
    raise InputError("That file is no longer here. Upload it again.")


def without_paths(message: str, folder: Path) -> str:
    """With each upload's own name in place of its path, and no word of where the project is."""
    for id in set(re.findall(ID_PATTERN, message)):
        with suppress(InputError):
            upload = upload_file(folder, id)
            message = message.replace(str(upload.path), upload.name)
    return message.replace(f"{folder.resolve()}{os.sep}", "")


class Draft:
    """An upload that is still arriving. As a context manager it leaves nothing unless finished."""

    def __init__(self, folder: FilePath, name: str) -> None:
        # Some browsers send the whole path.
        last_part = re.split(r"[/\\]", name)[-1]
        self.name = printable(" ".join(last_part.split()))[-_LONGEST_NAME:]
        if not self.name:
            raise InputError("The file needs a name.")
        self.id = secrets.token_hex(16)
        self.size = 0
        self._folder = Path(folder, UPLOADS, self.id + _DRAFT)

    def __enter__(self) -> "Draft":
        suffix = _SUFFIX.search(self.name.lower())
        assert suffix is not None
        with self._faults():
            self._folder.parent.mkdir(exist_ok=True)
            self._folder.mkdir()
            self._file = (self._folder / f"file{suffix[0]}").open("xb")
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Closing writes, and the disk may be full.
            self._file.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def write(self, piece: bytes) -> None:
        with self._faults():
            self.size += self._file.write(piece)

    def finish(self) -> None:
        """It is all on disk when this returns."""
        if not self.size:
            raise InputError(f"{self.name} is empty.")
        with self._faults(), (self._folder / _NAME_FILE).open("xb") as name_file:
            name_file.write(self.name.encode(errors="replace"))
            for file in (self._file, name_file):
                file.flush()
                os.fsync(file.fileno())
                file.close()
            _sync_folder(self._folder)
            self._folder.rename(self._folder.with_name(self.id))
            _sync_folder(self._folder.parent)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot store {self.name}: {error.strerror}.") from error


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network disks cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def delete_stale_uploads(folder: FilePath, is_needed: Callable[[str], bool]) -> None:
    """For the app's start: the drafts that a kill left, and old uploads whose id no job needs."""
    for own in Path(folder, UPLOADS).glob("*/"):
        if re.fullmatch(ID_PATTERN, own.stem):
            is_old = time.time() - own.stat().st_mtime > _STALE_SECONDS
            if own.suffix == _DRAFT or (is_old and not is_needed(own.name)):
                shutil.rmtree(own, ignore_errors=True)
