"""Opening the user's files, and replacing them whole or not at all."""

import codecs
import gzip
import io
import os
import secrets
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from metatd.errors import InputError, quote

FilePath = str | os.PathLike[str]
STANDARD_STREAM = "-"


def name_of(path: FilePath) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def suffix_of(path: FilePath) -> str:
    """In lower case, without the dot, and looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]


@contextmanager
def reading(path: FilePath) -> Iterator[IO[bytes]]:
    try:
        if path == STANDARD_STREAM:
            yield sys.stdin.buffer
        else:
            zipped = os.fspath(path).lower().endswith(".gz")
            with gzip.open(path) if zipped else Path(path).open("rb") as file:
                yield cast(IO[bytes], file)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name_of(path)}: {reason}.") from error


def read_lines(path: FilePath, encoding: str | None, flag: str = "--encoding") -> Iterator[str]:
    """Lines with their ends. `flag` is the option that sets the encoding."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        with reading(path) as file:
            yield from io.TextIOWrapper(
                file, "utf-8-sig" if codec == "utf-8" else codec, newline=""
            )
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
