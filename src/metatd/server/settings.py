"""Checks the settings of `serve`, and works out which files belong to each model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote, quote_list
from metatd.io.tables.whole import is_path
from metatd.model.predict_options import check_precision

if TYPE_CHECKING:
    from metatd.server.launch import Service


@dataclass(frozen=True)
class ModelSource:
    """The files of one served model."""

    model: str
    embeddings: str | None = None
    rules: str | None = None
    rules_encoding: str | None = None
    rules_sheet: str | None = None
    ledger: str | None = None

    @property
    def name(self) -> str:
        return Path(self.model).stem


def check_settings(service: "Service") -> None:
    """Refuses settings that contradict each other. It opens no file."""
    first_model = model_sources(service)[0]
    if service.review is not None and first_model.ledger is None:
        raise InputError("--review needs a --ledger to keep the decisions in.")
    review_settings = (
        service.corrections,
        service.key or None,
        service.order,
        service.double_share,
        service.check_share,
    )
    if service.review is None and any(setting is not None for setting in review_settings):
        raise InputError("--corrections, --key, --order and the shares are about a --review.")
    if service.log_texts and not service.access_log:
        raise InputError("--log-texts needs an --access-log.")
    check_precision(service.precision)
    if service.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {service.workers}.")


def model_sources(service: "Service") -> list[ModelSource]:
    """--rules, --ledger and --embeddings are about the first model."""
    paths: Any = service.models if isinstance(service.models, list | tuple) else [service.models]
    if not paths or not all(map(is_path, paths)):
        raise InputError("serve takes models' files, which it watches. Save the model first.")
    names = [Path(path).stem for path in paths]
    rules = _files_by_model("--rules", names, service.rules, service.rules_for)
    ledgers = _files_by_model("--ledger", names, service.ledger, service.ledger_for)
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Models are named after their files, and two are {quote_list(repeated)}.")

    embeddings = os.fspath(service.embeddings) if service.embeddings else None
    return [
        ModelSource(
            model=os.fspath(path),
            embeddings=embeddings if name == names[0] else None,
            rules=rules.get(name),
            rules_encoding=service.rules_encoding,
            rules_sheet=service.rules_sheet,
            ledger=ledgers.get(name),
        )
        for name, path in zip(names, paths, strict=True)
    ]


def _files_by_model(
    flag: str, names: Sequence[str], for_first: FilePath | None, by_name: Mapping[str, FilePath]
) -> dict[str, str]:
    """Joins a flag such as --rules with its companion, --rules-for."""
    files = {} if for_first is None else {names[0]: os.fspath(for_first)}
    for name, path in by_name.items():
        if name not in names or name in files:
            raise InputError(
                f"{flag}-for takes NAME=FILE, once for each of {quote_list(names)}, "
                f"not {quote(name)}."
            )
        files[name] = os.fspath(path)
    return files
