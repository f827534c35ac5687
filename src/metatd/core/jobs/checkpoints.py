"""Finished jobs on disk, so that a killed run can go on from them."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.files import FilePath, replacing
from metatd.core.kernels import USES_AVX2
from metatd.core.messages import get_logger, plural

log = get_logger(__name__)

Arrays = tuple[NDArray[Any], ...]


class Checkpoints:
    """A result's file is named after a hash of everything that the result depends on."""

    def __init__(self, folder: FilePath) -> None:
        self._folder = Path(folder)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep checkpoints in {folder}: {error.strerror}.") from error

    def key(self, inputs: Iterable[NDArray[Any] | str]) -> str:
        from importlib.metadata import version

        digest = hashlib.sha256(f"{version('metatd')} {USES_AVX2}".encode())
        for value in inputs:
            content = value.encode() if isinstance(value, str) else np.ascontiguousarray(value).data
            digest.update(f"{len(content)}:".encode())
            digest.update(content)
        return digest.hexdigest()[:32]

    def _path(self, key: str, job: int) -> Path:
        return self._folder / f"{key}-{job}.npz"

    def save(self, key: str, job: int, result: Arrays) -> None:
        with replacing(self._path(key, job)) as file:
            np.savez(file, np.array(_label(key, job, len(result))), *result)

    def finished(self, key: str, job_count: int) -> dict[int, Arrays]:
        results = {}
        for job in range(job_count):
            result = self.load(key, job)
            if result is not None:
                results[job] = result
        if results:
            log.info(
                f"Resuming: {len(results):,} of {plural(job_count, 'job')} are in {self._folder}."
            )
        return results

    def load(self, key: str, job: int) -> Arrays | None:
        """None for a file that is missing, or that fails the archive's checksums."""
        try:
            with zipfile.ZipFile(self._path(key, job)) as archive:
                members = [io.BytesIO(archive.read(name)) for name in archive.namelist()]
            label, *result = (np.load(member) for member in members)
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return None
        return tuple(result) if str(label) == _label(key, job, len(result)) else None


def _label(key: str, job: int, array_count: int) -> str:
    """Stored in the file, so that one that was renamed or is incomplete is not used."""
    return f"{key}-{job}-{array_count}"
