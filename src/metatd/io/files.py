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
from pathlib import Path
from typing import IO, cast

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote, quote_list

STANDARD_STREAM = "-"
MAX_LINE = 100_000_000


def name_of(path: FilePath) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def _is(path: FilePath, suffix: str) -> bool:
    return os.fspath(path).lower().endswith(suffix)


@contextmanager
def reading_errors(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name_of(path)}: {reason}.") from error


def _only_member(path: FilePath) -> str:
    with reading_errors(path), zipfile.ZipFile(path) as archive:
        files = [m for m in archive.infolist() if not (m.is_dir() or "__MACOSX" in m.filename)]
    if len(files) != 1 or files[0].flag_bits & 1 or files[0].compress_type not in (0, 8):
        names = quote_list(member.filename for member in files)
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
    with reading_errors(path):
        if path == STANDARD_STREAM:
            yield sys.stdin.buffer
        elif _is(path, ".zip"):
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(path)) as member:
                yield member
        else:
            with gzip.open(path) if _is(path, ".gz") else Path(path).open("rb") as file:
                yield cast(IO[bytes], file)


def first_bytes(path: FilePath) -> bytes:
    """A look at the start that uses nothing up. A named pipe allows none."""
    if path == STANDARD_STREAM:
        stream = sys.stdin.buffer
        return stream.peek(256)[:256] if isinstance(stream, io.BufferedReader) else b""
    if not Path(path).is_file():
        return b""
    with reading(path) as file:
        return file.read(256)


def files_in(folder: FilePath, pattern: str) -> list[Path]:
    """In the order in which people count (2 before 10), without hidden and bookkeeping files."""

    def order(path: Path) -> list[str | int]:
        pieces = re.split(r"([0-9]+)", path.as_posix())
        return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]

    with reading_errors(folder):
        found = sorted(path for path in Path(folder).glob(pattern) if path.is_file())
    shown = (p for p in found if not any(n[0] in "._" for n in p.relative_to(folder).parts))
    return sorted(shown, key=order)


def numbered_lines(lines: Iterable[str], keep_empty: bool) -> Iterator[tuple[int, str]]:
    """Empty lines at the end of a file are never rows."""
    last = 0
    for number, line in enumerate(lines, 1):
        if line.strip():
            if keep_empty and number > last + 1:
                yield from ((empty, "") for empty in range(last + 1, number))
            yield (last := number), line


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
