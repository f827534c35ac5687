"""The settings of `serve` and `open`, and which files belong to each served model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from metatd.api.command import Spec
from metatd.api.specs import BatchName, DocumentSettings, MovedEncoder, Names, RuleSettings
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote, quote_list
from metatd.core.settings import Argument, Setting
from metatd.io.tables.whole import is_path
from metatd.model.predict_options import check_precision
from metatd.review.ordering import ORDERS

FilesByModel = Mapping[str, FilePath] | Iterable[str]  # Each string is NAME=FILE.


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(Spec):
    PANEL: ClassVar = "Review"

    review: Annotated[
        FilePath | None,
        Setting("Rows to review, as predict, audit or migrate wrote them.", "QUEUE"),
    ] = None
    ledger: Annotated[FilePath | None, Setting("The file that keeps the decisions.", "FILE")] = None
    batch: BatchName = None
    corrections: Annotated[
        FilePath | None, Setting("A CSV file of decisions, to take into the ledger.", "FILE")
    ] = None
    reviewers: Annotated[
        FilePath | None, Setting("A table of each reviewer's name and token.", "FILE")
    ] = None
    key: Annotated[
        Names, Setting("A column that tells rows with one text apart.", "COLUMN", repeatable=True)
    ] = ()
    order: Annotated[
        str | None, Setting(f"The order of the rows. Default: {ORDERS[0]}.", choices=ORDERS)
    ] = None
    double_share: Annotated[
        float | None, Setting("The share of the rows that two people code.", "SHARE")
    ] = None
    check_share: Annotated[
        float | None,
        Setting(
            "The least share of auto rows to check. 0 is none. Default: 0.02, up to 400.", "SHARE"
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class AccessSettings(Spec):
    PANEL: ClassVar = "Running"

    host: Annotated[str, Setting("The address to listen on.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Setting("0 takes a free one.", "N")] = 8000
    token: Annotated[
        str | None, Setting("What clients must send. Default: the variable METATD_TOKEN.", "TEXT")
    ] = None
    allow_host: Annotated[
        Names, Setting("Another name by which clients come.", "NAME[:PORT]", repeatable=True)
    ] = ()
    allow_origin: Annotated[
        Names, Setting("Another site whose pages may call the service.", "ORIGIN", repeatable=True)
    ] = ()
    url: Annotated[str | None, Setting("Where clients reach it through a proxy.", "URL")] = None
    max_rate: Annotated[
        float | None, Setting("Requests a second from one client to one worker.", "N")
    ] = None
    access_log: Annotated[
        FilePath | None, Setting("A JSON line for each request. - is standard error.", "FILE")
    ] = None


@dataclass(frozen=True, kw_only=True)
class RunningSettings(AccessSettings):
    PANEL: ClassVar = "Running"

    open_apis: Annotated[
        bool,
        Setting(
            "Annif's suggestions and reconciling need no token.",
            flags=("--open-apis/--no-open-apis",),
        ),
    ] = False
    workers: Annotated[int, Setting("The number of processes.", "N")] = 1
    max_bytes: Annotated[int | None, Setting("The largest request. Default: 4,000,000.", "N")] = (
        None
    )
    log_texts: Annotated[
        bool,
        Setting("Put users' texts in the access log too.", flags=("--log-texts/--no-log-texts",)),
    ] = False


@dataclass(frozen=True)
class ServeSpec(DocumentSettings, RuleSettings, RunningSettings, ReviewSettings):
    """Serve models as a web page and as APIs, and a queue of rows to review.

    It runs until Ctrl-C. The models and the rules must be files, since it watches them.
    """

    MAIN_FLAGS: ClassVar = ("review", "ledger", "precision", "rules", "port")

    models: Annotated[
        FilePath | Sequence[FilePath],
        Argument("Models from `metatd train`.", "MODEL", repeatable=True, is_file=True),
    ]
    _: KW_ONLY
    precision: Annotated[
        float | None,
        Setting("For requests that name none, and for spot checks to test.", "SHARE"),
    ] = None
    rules_for: Annotated[
        FilesByModel, Setting("As --rules, for any of the models.", "NAME=FILE", repeatable=True)
    ] = ()
    ledger_for: Annotated[
        FilesByModel, Setting("As --ledger, for any of the models.", "NAME=FILE", repeatable=True)
    ] = ()
    embeddings: MovedEncoder = None


@dataclass(frozen=True)
class OpenSpec(AccessSettings):
    """Work on a project in the browser: upload, code, review and export.

    It runs until Ctrl-C. A new or empty folder becomes a project.
    """

    MAIN_FLAGS: ClassVar = ("browser", "reviewers", "max_upload", "port")

    folder: Annotated[
        FilePath | None,
        Argument("Default: this folder if it is a project, or else metatd-project.", "FOLDER"),
    ] = None
    _: KW_ONLY
    browser: Annotated[
        bool,
        Setting("Open the app in the browser. Default: yes.", flags=("--browser/--no-browser",)),
    ] = True
    reviewers: Annotated[
        FilePath | None,
        Setting("A table of each person's name, token and role. Default: the app's team.", "FILE"),
    ] = None
    max_upload: Annotated[int | str, Setting("The largest file to upload.", "SIZE")] = "1GB"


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


def check_settings(spec: ServeSpec) -> None:
    """Refuses settings that contradict each other. It opens no file."""
    first_model = model_sources(spec)[0]
    if spec.review is not None and first_model.ledger is None:
        raise InputError("--review needs a --ledger to keep the decisions in.")
    review_settings = (
        spec.batch,
        spec.corrections,
        spec.key or None,
        spec.order,
        spec.double_share,
        spec.check_share,
    )
    if spec.review is None and any(setting is not None for setting in review_settings):
        raise InputError("--batch, --corrections, --key, --order and the shares need a --review.")
    if spec.log_texts and not spec.access_log:
        raise InputError("--log-texts needs an --access-log.")
    check_precision(spec.precision)
    if spec.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {spec.workers}.")


def model_sources(spec: ServeSpec) -> list[ModelSource]:
    """--rules, --ledger and --embeddings are about the first model."""
    paths: Any = spec.models if isinstance(spec.models, list | tuple) else [spec.models]
    if not paths or not all(map(is_path, paths)):
        raise InputError("serve takes models' files, which it watches. Save the model first.")
    names = [Path(path).stem for path in paths]
    rules = _files_by_model("--rules", names, spec.rules, spec.rules_for)
    ledgers = _files_by_model("--ledger", names, spec.ledger, spec.ledger_for)
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Models are named after their files, and two are {quote_list(repeated)}.")

    embeddings = os.fspath(spec.embeddings) if spec.embeddings else None
    return [
        ModelSource(
            model=os.fspath(path),
            embeddings=embeddings if name == names[0] else None,
            rules=rules.get(name),
            rules_encoding=spec.rules_encoding,
            rules_sheet=spec.rules_sheet,
            ledger=ledgers.get(name),
        )
        for name, path in zip(names, paths, strict=True)
    ]


def _files_by_model(
    flag: str, names: Sequence[str], for_first: FilePath | None, others: FilesByModel
) -> dict[str, str]:
    """Joins a flag such as --rules with its companion, --rules-for."""
    files = {} if for_first is None else {names[0]: os.fspath(for_first)}
    pairs = (
        others.items() if isinstance(others, Mapping) else (x.partition("=")[::2] for x in others)
    )
    for name, path in pairs:
        if name not in names or name in files or not path:
            raise InputError(
                f"{flag}-for takes NAME=FILE, once for each of {quote_list(names)}, "
                f"not {quote(name)}."
            )
        files[name] = os.fspath(path)
    return files
