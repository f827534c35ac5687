"""Opening the user's files, and replacing them whole or not at all."""

import codecs
import gzip
import io
import os
import secrets
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from metatd.errors import InputError, quote, some

FilePath = str | os.PathLike[str]
STANDARD_STREAM = "-"
MAX_LINE = 100_000_000


def name_of(path: FilePath) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def _is(path: FilePath, suffix: str) -> bool:
    return os.fspath(path).lower().endswith(suffix)


@contextmanager
def _as_input_error(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name_of(path)}: {reason}.") from error


def _only_member(path: FilePath) -> str:
    with _as_input_error(path), zipfile.ZipFile(path) as archive:
        files = [m for m in archive.infolist() if not (m.is_dir() or "__MACOSX" in m.filename)]
    if len(files) != 1 or files[0].flag_bits & 1 or files[0].compress_type not in (0, 8):
        names = some(member.filename for member in files)
        raise InputError(
            f"{name_of(path)} is not a plain archive of one file ({names}). Unpack it first."
        )
    return files[0].filename


def suffix_of(path: FilePath) -> str:
    """In lower case, without the dot, and looking through `.gz` and `.zip`."""
    name = _only_member(path) if _is(path, ".zip") else Path(path).name
    return Path(name.lower().removesuffix(".gz")).suffix[1:]


def is_plain_file(path: FilePath) -> bool:
    return Path(path).is_file() and not _is(path, ".gz") and not _is(path, ".zip")


@contextmanager
def reading(path: FilePath) -> Iterator[IO[bytes]]:
    with _as_input_error(path):
        if path == STANDARD_STREAM:
            yield sys.stdin.buffer
        elif _is(path, ".zip"):
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(path)) as member:
                yield member
        else:
            with gzip.open(path) if _is(path, ".gz") else Path(path).open("rb") as file:
                yield cast(IO[bytes], file)


def read_lines(path: FilePath, encoding: str | None, flag: str = "--encoding") -> Iterator[str]:
    """Lines with their ends. `flag` is the option that sets the encoding."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        with reading(path) as file:
            text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{name_of(path)}, line {number}: the limit is {MAX_LINE:,} characters."
                    )
                yield line
    except LookupError as error:
        raise InputError(f"{flag} {quote(encoding)} is not a text encoding.") from error
    except UnicodeError as error:
        raise InputError(
            f"{name_of(path)} is not {encoding or 'UTF-8'} text. Name its encoding with {flag}, "
            "such as cp1252, utf-16 or shift_jis."
        ) from error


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


@contextmanager
def replacing(target: FilePath) -> Iterator[IO[bytes]]:
    """A new file beside `target`, which takes its place once it is whole and on disk."""
    try:
        if Path(target).exists() and not Path(target).is_file():
            with Path(target).open("wb") as stream:  # Such as /dev/null, which must stay itself.
                yield stream
            return
        path = Path(target).resolve()
        draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as file:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(target)}: {error.strerror or error}.") from error
