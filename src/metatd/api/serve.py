"""The settings of `serve`. server/launch.py runs it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, ClassVar

from metatd.api.command import Spec
from metatd.api.specs import BatchName, DocumentSettings, MovedEncoder, Names, RuleSettings
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.core.settings import Argument, Setting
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
        Setting("The share of auto rows that is checked blind. Default: 0.02, up to 400.", "SHARE"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class RunningSettings(Spec):
    PANEL: ClassVar = "Running"

    host: Annotated[str, Setting("The address to listen on.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Setting("0 takes a free one.", "N")] = 8000
    token: Annotated[
        str | None, Setting("What clients must send. Default: the variable METATD_TOKEN.", "TEXT")
    ] = None
    open_apis: Annotated[
        bool,
        Setting(
            "Annif's suggestions and reconciling need no token.",
            flags=("--open-apis/--no-open-apis",),
        ),
    ] = False
    allow_host: Annotated[
        Names, Setting("Another name by which clients come.", "NAME[:PORT]", repeatable=True)
    ] = ()
    allow_origin: Annotated[
        Names, Setting("Another site whose pages may call the service.", "ORIGIN", repeatable=True)
    ] = ()
    url: Annotated[str | None, Setting("Where clients reach it through a proxy.", "URL")] = None
    workers: Annotated[int, Setting("The number of processes.", "N")] = 1
    max_bytes: Annotated[int | None, Setting("The largest request. Default: 4,000,000.", "N")] = (
        None
    )
    max_rate: Annotated[
        float | None, Setting("Requests a second from one client to one worker.", "N")
    ] = None
    access_log: Annotated[
        FilePath | None, Setting("A JSON line for each request. - is standard error.", "FILE")
    ] = None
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
        Setting("For requests that name none, and what predict was asked for.", "SHARE"),
    ] = None
    rules_for: Annotated[
        FilesByModel, Setting("As --rules, for any of the models.", "NAME=FILE", repeatable=True)
    ] = ()
    ledger_for: Annotated[
        FilesByModel, Setting("As --ledger, for any of the models.", "NAME=FILE", repeatable=True)
    ] = ()
    embeddings: MovedEncoder = None

    def rule_files(self) -> Mapping[str, FilePath]:
        return _by_model("--rules-for", self.rules_for)

    def ledger_files(self) -> Mapping[str, FilePath]:
        return _by_model("--ledger-for", self.ledger_for)


def _by_model(flag: str, pairs: FilesByModel) -> Mapping[str, FilePath]:
    if isinstance(pairs, Mapping):
        return pairs
    files = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not path or name in files:
            raise InputError(f"{flag} takes NAME=FILE, once for each model, not {quote(name)}.")
        files[name] = path
    return files
