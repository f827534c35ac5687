"""A project's taxonomies: each is one code to give every record, with its list and settings."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Entry, Taxonomy, build_taxonomy
from metatd.io.cells import as_id, column_key
from metatd.labels.resolver import LabelResolver
from metatd.model.predict_options import check_precision
from metatd.project.database import NotFoundError, ProjectDatabase
from metatd.review.file_rows import QueueSettings
from metatd.review.ledger import now
from metatd.storage.ledger_schema import as_json, storable
from metatd.training.options import Options

_NAME = re.compile(r"[^\W_][\w -]{0,39}")  # It becomes part of file names, columns and addresses.
# Their columns would pass for those that other commands write.
_TAKEN_NAMES = ("predicted", "final", "given", "suggested")


@dataclass(frozen=True)
class Settings:
    """What a supervisor can change later."""

    precision: float = 0.9
    check_share: float | None = None
    double_share: float = 0.0
    rules: Mapping[str, list[Any]] | None = None  # Their table, by column.

    def __post_init__(self) -> None:
        if self.precision is None:
            raise InputError("A project needs a --precision, such as 0.9.")
        check_precision(self.precision)
        QueueSettings(double_share=self.double_share, check_share=self.check_share)  # It checks.

    @property
    def rule_columns(self) -> list[str]:
        """Those that the rules read beside the whole text."""
        return list(dict.fromkeys(filter(None, (self.rules or {}).get("column", ()))))


@dataclass(frozen=True)
class ProjectTaxonomy:
    database: ProjectDatabase
    number: int
    name: str
    columns: Columns
    given_options: Mapping[str, Any]
    level_sizes: list[int]
    # What its first rules read beside the texts and the fields. Identical rows agree there too.
    rule_columns: list[str]

    @property
    def options(self) -> Options:
        return Options(**self.given_options)

    def settings(self) -> Settings:
        query = (
            "SELECT precision, check_share, double_share, rules FROM settings WHERE taxonomy = ? "
            "ORDER BY number DESC LIMIT 1"
        )
        [(precision, check_share, double_share, rules)] = self.database.rows(query, self.number)
        return Settings(precision, check_share, double_share, json.loads(rules))

    def store_settings(self, settings: Settings, author: str) -> None:
        """Within `writing`."""
        values = asdict(settings) | {"rules": as_json(settings.rules)}
        origin = {"taxonomy": self.number, "at": now(), "author": storable(author)}
        self.database.insert("settings", origin | values)

    def _content(self) -> dict[str, Any]:
        query = "SELECT content FROM taxonomies WHERE number = ?"
        return dict(json.loads(self.database.value(query, self.number)))

    def classes(self) -> Taxonomy:
        content = self._content()
        entries = {id: Entry(**entry) for id, entry in content["classes"].items()}
        return build_taxonomy(entries, content["language"])

    def resolver(self, unknown_labels: str = "stop") -> LabelResolver:
        return _resolver(self.classes(), self.columns, self.options, unknown_labels)

    def index(self) -> Documents | None:
        if not (entries := self._content()["index"]):
            return None
        texts = Texts((tuple(text for text, _ in entries),))
        labels = [tuple(labels) for _, labels in entries]
        return Documents(texts, labels, "the index", range(1, len(entries) + 1))


def taxonomies(database: ProjectDatabase) -> list[ProjectTaxonomy]:
    query = (
        "SELECT number, name, columns, options, level_sizes, rule_columns FROM taxonomies "
        "WHERE removed_at IS NULL ORDER BY number"
    )
    return [
        ProjectTaxonomy(
            database=database,
            number=number,
            name=name,
            columns=columns_from_json(columns),
            given_options=json.loads(options),
            level_sizes=json.loads(level_sizes),
            rule_columns=json.loads(rule_columns),
        )
        for number, name, columns, options, level_sizes, rule_columns in database.rows(query)
    ]


def taxonomy_named(database: ProjectDatabase, name: str) -> ProjectTaxonomy:
    known = taxonomies(database)
    for taxonomy in known:
        if column_key(taxonomy.name) == column_key(name):
            return taxonomy
    others = f"only {quote_list((one.name for one in known), 20)}" if known else "nor any other"
    raise NotFoundError(f"The project has no code named {quote(name)}, {others}.")


def _resolver(
    classes: Taxonomy, columns: Columns, options: Options, unknown_labels: str
) -> LabelResolver:
    check_choice("--unknown-labels", unknown_labels, ("stop", "skip"))
    resolver = LabelResolver(classes, unknown_labels, columns.path_separator)
    return resolver.with_options(options.uncodable, options.depth)


def columns_from_json(text: str) -> Columns:
    return Columns().restored(json.loads(text))


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name != as_id(name):
        raise InputError(
            f"{quote(name)} cannot be a code's name. Use up to 40 letters, digits, spaces and "
            "hyphens, such as 'industry'."
        )
    if column_key(name) in _TAKEN_NAMES:
        raise InputError(f"The name {quote(name)} is taken. Choose another.")


@dataclass(frozen=True)
class NewTaxonomy:
    name: str
    classes: Taxonomy
    columns: Columns  # With no label column, no batch has its labels unless it says so.
    options: Mapping[str, Any]
    settings: Settings
    index: Documents | None = None

    def __post_init__(self) -> None:
        check_name(self.name)

    def resolver(self, unknown_labels: str) -> LabelResolver:
        return _resolver(self.classes, self.columns, Options(**self.options), unknown_labels)

    @property
    def level_sizes(self) -> list[int]:
        return list(self.classes.level_sizes)[: self.options.get("depth")]

    @property
    def rule_columns(self) -> list[str]:
        own = (*self.columns.text, *self.columns.field)
        return [name for name in self.settings.rule_columns if name not in own]

    def stored_values(self) -> dict[str, str]:
        empty = asdict(Entry())
        classes = {
            id: {
                name: getattr(entry, name) for name in empty if getattr(entry, name) != empty[name]
            }
            for id, entry in self.classes.entries().items()
        }
        index = self.index and list(zip(self.index.joined_texts(), self.index.labels, strict=True))
        checked = vars(Options(**self.options))
        return {
            "columns": as_json(self.columns.fields()),
            "options": as_json({name: checked[name] for name in sorted(self.options)}),
            "level_sizes": as_json(self.level_sizes),
            "rule_columns": as_json(self.rule_columns),
            "content": as_json(
                {"classes": classes, "language": self.classes.language, "index": index}
            ),
        }


def find_equal(database: ProjectDatabase, new: NewTaxonomy) -> ProjectTaxonomy | None:
    """The same taxonomy, if it has been added before. Another one by its name is refused."""
    try:
        known = taxonomy_named(database, new.name)
    except NotFoundError:
        return None
    values = new.stored_values()
    query = f"SELECT {', '.join(values)} FROM taxonomies WHERE number = ?"
    [stored] = database.rows(query, known.number)
    if stored != tuple(values.values()) or known.settings() != new.settings:
        raise InputError(
            f"The project already has a code named {quote(known.name)}, with another list or "
            "other settings. Choose another name."
        )
    return known


def unstored(database: ProjectDatabase, new: NewTaxonomy) -> ProjectTaxonomy:
    """As it will be once it is stored. Only a job may, since it takes the next number."""
    number = database.value("SELECT coalesce(max(number), 0) + 1 FROM taxonomies")
    return ProjectTaxonomy(
        database, number, new.name, new.columns, new.options, new.level_sizes, new.rule_columns
    )


def store(taxonomy: ProjectTaxonomy, new: NewTaxonomy, author: str) -> None:
    """Within `writing`."""
    origin = {"number": taxonomy.number, "name": new.name, "at": now(), "author": storable(author)}
    taxonomy.database.insert("taxonomies", origin | new.stored_values())
    taxonomy.store_settings(new.settings, author)
