"""Opening the user's files."""

import codecs
import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, cast
from weakref import WeakSet

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote, quote_list
from metatd.io.file_kinds import SIGNATURE_BYTES, refuse_known_kind, wide_encoding_of

STANDARD_STREAM = "-"
MAX_LINE = 100_000_000

_opened: ContextVar[WeakSet[IO[bytes]] | None] = ContextVar("opened", default=None)


def name_of(path: FilePath) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def _has_suffix(path: FilePath, suffix: str) -> bool:
    return os.fspath(path).lower().endswith(suffix)


@contextmanager
def reading_errors(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name_of(path)}: {reason}.") from error


def _is_plain_member(member: zipfile.ZipInfo) -> bool:
    is_encrypted = member.flag_bits & 1
    return not is_encrypted and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def archive_members(path: FilePath) -> list[str]:
    """The names of the files in a `.zip`. Any other file has none."""
    if not _has_suffix(path, ".zip"):
        return []
    with reading_errors(path), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    files = [member for member in members if not (member.is_dir() or "__MACOSX" in member.filename)]
    if not all(map(_is_plain_member, files)):
        raise InputError(
            f"{name_of(path)} has a password, or an unusual compression. Unpack it first."
        )
    return [member.filename for member in files]


def _only_member(path: FilePath) -> str:
    names = archive_members(path)
    if len(names) != 1:
        raise InputError(
            f"{name_of(path)} is not a plain archive of one file ({quote_list(names)}). "
            "Unpack it first."
        )
    return names[0]


def suffix_of(path: FilePath) -> str:
    """In lower case, without the dot, and looking through `.gz` and a `.zip` of one file."""
    members = archive_members(path)
    name = members[0] if len(members) == 1 else Path(path).name
    return Path(name.lower().removesuffix(".gz")).suffix[1:]


def is_plain_file(path: FilePath) -> bool:
    return Path(path).is_file() and not _has_suffix(path, ".gz") and not _has_suffix(path, ".zip")


@contextmanager
def closing_inputs() -> Iterator[None]:
    """At its end it closes the files that were opened within it, and not read to their end.

    They would stay open until the next garbage collection, and Windows lets nobody replace them.
    """
    files: WeakSet[IO[bytes]] = WeakSet()
    token = _opened.set(files)
    try:
        yield
    finally:
        _opened.reset(token)
        for file in list(files):
            file.close()


@contextmanager
def reading(path: FilePath) -> Iterator[IO[bytes]]:
    """Opens a file or standard input, unpacking `.gz` and `.zip`."""
    if path == STANDARD_STREAM:
        with reading_errors(path):
            yield sys.stdin.buffer
        return
    with reading_errors(path), Path(path).open("rb") as file:
        # Closing a pipe would wait for any thread that is reading it.
        if (opened := _opened.get()) is not None and file.seekable():
            opened.add(file)
        if _has_suffix(path, ".zip"):
            with zipfile.ZipFile(file) as archive, archive.open(_only_member(path)) as member:
                yield member
        elif _has_suffix(path, ".gz"):
            with gzip.open(file) as unpacked:
                yield cast(IO[bytes], unpacked)
        else:
            yield file


def first_bytes(path: FilePath) -> bytes:
    """The start of a file, without consuming it. It is empty for a named pipe, which reads once."""
    if path != STANDARD_STREAM and not Path(path).is_file():
        return b""
    with reading(path) as file:
        return start_of(file)


def start_of(file: IO[bytes]) -> bytes:
    """The first bytes of a file that has just been opened. They are still there to be read."""
    start: bytes = file.peek(SIGNATURE_BYTES) if hasattr(file, "peek") else b""
    return start[:SIGNATURE_BYTES]


def files_in(folder: FilePath, pattern: str) -> list[Path]:
    """In the order in which people count (2 before 10), without hidden and bookkeeping files."""

    def natural_order(path: Path) -> list[str | int]:
        pieces = re.split(r"([0-9]+)", path.as_posix())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    def is_hidden(path: Path) -> bool:
        return any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)

    with reading_errors(folder):
        paths = sorted(path for path in Path(folder).glob(pattern) if path.is_file())
    return sorted((path for path in paths if not is_hidden(path)), key=natural_order)


def numbered_lines(lines: Iterable[str], keep_empty: bool) -> Iterator[tuple[int, str]]:
    """Counts from 1. `keep_empty` keeps blank lines as "", except at the end of the file."""
    last_filled = 0
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            if keep_empty and line_number > last_filled + 1:
                yield from ((empty, "") for empty in range(last_filled + 1, line_number))
            last_filled = line_number
            yield line_number, line


def read_lines(path: FilePath, encoding: str | None, flag: str = "--encoding") -> Iterator[str]:
    """Lines with their ends. `flag` is the option that sets the encoding."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        with reading(path) as file:
            _require_text(name_of(path), start_of(file), codec, flag)
            text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
            for line_number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{name_of(path)}, line {line_number}: "
                        f"the limit is {MAX_LINE:,} characters."
                    )
                yield line
    except LookupError as error:
        raise InputError(f"{flag} {quote(encoding)} is not a text encoding.") from error
    except UnicodeError as error:
        raise InputError(
            f"{name_of(path)} is not {encoding or 'UTF-8'} text{_place_of(error)}. Name its "
            f"encoding with {flag}, such as cp1252, utf-16 or shift_jis."
        ) from error


def _require_text(origin: str, start: bytes, codec: str, flag: str) -> None:
    """A PDF file would pass for text in an encoding such as Latin-1, which takes any byte."""
    refuse_known_kind(origin, start, "text")
    if codec.startswith(("utf-16", "utf-32")):
        return
    if wide := wide_encoding_of(start):
        raise InputError(f"{origin} is {wide.upper()} text. Add {flag} {quote(wide)}.")
    if b"\0\0" in start:
        raise InputError(f"{origin} is a binary file, not text. Save its rows as CSV or Parquet.")


def _place_of(error: UnicodeError) -> str:
    """The words around the first wrong byte, to search the file for."""
    if not isinstance(error, UnicodeDecodeError):
        return ""
    nearby = error.object[max(error.start - 20, 0) : error.end + 20]
    return f", at {quote(nearby.decode(error.encoding, 'replace'))}"
