"""Which of a command's settings may be a database's URL.

Each becomes a `DatabaseUrl` as the spec is made, so no later code has a password to show.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from metatd.core.errors import InputError
from metatd.core.settings import Argument, Setting, settings_of
from metatd.io.databases.urls import DatabaseUrl, is_url
from metatd.io.files import closing_inputs
from metatd.io.sources import FileName

Result = TypeVar("Result")

_FILE_METAVARS = ("FILE", "MODEL", "FOLDER", "DIR", "QUEUE")
_ROW_METAVARS = ("DATA", "CODED", "QUEUE")


def parse_urls(spec: Any) -> None:
    values = vars(spec)
    for name, value in values.items():
        if value is None:  # Most are, and one text should be answered quickly.
            continue
        if isinstance(value, str):
            if is_url(value):
                values[name] = _parsed(spec, settings_of(spec.__class__).get(name), value)
        elif type(value) is list and value and type(value[0]) is FileName:
            if not any(map(is_url, value)):
                continue
            if len(value) > 1:
                raise InputError("A URL must be the only source of rows. Join them in --query.")
            values[name] = [_parsed(spec, settings_of(spec.__class__)[name], value[0])]

    if values.get("query") is not None and not any(url.query for url in _urls_in(spec)):
        raise InputError("--query needs a URL in place of the file, such as sqlite:///records.db.")
    if values.get("table") is not None and not any(url.table for url in _urls_in(spec)):
        raise InputError("--table needs a URL for -o, such as sqlite:///records.db.")


def _parsed(spec: Any, setting: Setting | None, typed: str) -> str:
    if setting is None or isinstance(typed, DatabaseUrl):
        return typed
    if setting.metavar in _ROW_METAVARS and hasattr(spec, "query"):
        url = DatabaseUrl.parse(typed, query=spec.query or "")
        if not url.query.strip():
            raise InputError(f"Say which rows to read from {url}, with --query 'SELECT ...'.")
        return url
    if setting.name == "output" and hasattr(spec, "table"):
        url = DatabaseUrl.parse(typed, table=spec.table or "")
        if not url.table.strip():
            raise InputError(f"Name the table to write to {url}, with --table.")
        return url
    if setting.is_file or setting.metavar in _FILE_METAVARS:
        subject = setting.metavar if isinstance(setting, Argument) else setting.flag
        raise InputError(f"{subject} must be a file, and not a URL.")
    return typed


def _urls_in(spec: Any) -> list[DatabaseUrl]:
    values = vars(spec).values()
    firsts = (value[0] if type(value) is list and value else value for value in values)
    return [value for value in firsts if isinstance(value, DatabaseUrl)]


def run_and_close_inputs(run: Callable[[Any], Result], spec: Any) -> Result:
    """A notebook keeps a failed command's frames, whose connections and files would hold locks."""
    try:
        with closing_inputs():
            return run(spec)
    finally:
        for url in _urls_in(spec) if vars(spec).get("query") else ():
            for reader in list(url.readers):
                with suppress(InputError):  # The connection may be gone already.
                    reader.close()
