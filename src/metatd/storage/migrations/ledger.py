"""From a ledger of version 1, whose entries knew their model but not their code list or batch."""

import json
import sqlite3
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from metatd.core.errors import ModelFileError
from metatd.storage import file
from metatd.storage.code_list import CodeList, ListedClass
from metatd.storage.ledger_schema import SCHEMA, as_json, row_key

_OLD_OBJECTS = ("TRIGGER no_update", "TRIGGER no_delete", "INDEX entries_by_batch", "TABLE holds")


def _code_list_of(model: str, folder: Path) -> CodeList | None:
    """From the model's own file, if it lies unchanged beside the ledger or in this folder."""
    name, _, model_hash = model.rpartition(" ")
    for path in (folder / Path(name).name, Path(Path(name).name)):
        with suppress(OSError, ModelFileError):
            if path.is_file() and file.identity_of(path) == model_hash:
                return CodeList.of_model(file.read(path).pipeline)
    return None


def _mentioned_classes(entries: list[sqlite3.Row]) -> CodeList:
    classes: dict[str, ListedClass] = {}
    for entry in entries:
        for id in json.loads(entry["suggested"]):
            classes.setdefault(id, ListedClass([], []))
        for id, name in zip(json.loads(entry["labels"]), json.loads(entry["names"]), strict=False):
            classes[id] = ListedClass([name] if name else [], [])
    return CodeList(classes, is_complete=False)


def migrate_version_1(database: sqlite3.Connection, folder: Path) -> None:
    """Within a transaction. Every entry keeps its number."""
    cursor = database.cursor()
    cursor.row_factory = sqlite3.Row
    entries = cursor.execute("SELECT * FROM entries ORDER BY number").fetchall()
    note = database.execute("SELECT value FROM notes WHERE name = 'columns'").fetchone()
    last_columns = json.loads(note[0]) if note else {}
    for old in (*_OLD_OBJECTS, "TABLE notes", "TABLE entries"):
        database.execute(f"DROP {old}")
    for statement in SCHEMA:
        database.execute(statement)

    by_model = defaultdict(list)
    for entry in entries:
        by_model[entry["model"]].append(entry)
    code_lists = {}
    for model, made_with_it in by_model.items():
        code_list = _code_list_of(model, folder) or _mentioned_classes(made_with_it)
        database.execute(
            "INSERT OR IGNORE INTO code_lists VALUES (NULL, ?, ?)", [code_list.hash, code_list.json]
        )
        found = database.execute("SELECT number FROM code_lists WHERE hash = ?", [code_list.hash])
        code_lists[model] = found.fetchone()[0]

    # Version 1 kept only the last queue's columns. Each entry shows which ones its own queue had.
    batches: dict[tuple[int, str, str], int | None] = {}
    batch_of_entry: dict[int, int | None] = {}
    for entry in entries:
        fields = json.loads(entry["fields"])
        id_column = (last_columns.get("id") or "id") if entry["id"] else None
        columns = as_json(last_columns | {"id": id_column, "field": list(fields)})
        kind = "learn" if entry["reviewer"] == "Annif API" else "version 1"
        layout = code_lists[entry["model"]], kind, columns
        if layout not in batches:
            added = database.execute(
                "INSERT INTO batches VALUES (NULL, '', ?, ?, ?, ?, NULL, '', ?)",
                [kind, entry["at"], layout[0], columns, as_json(list(batches.values()))],
            )
            batches[layout] = added.lastrowid
        batch = batch_of_entry.get(entry["undoes"]) or batches[layout]
        batch_of_entry[entry["number"]] = batch
        key = row_key(entry["id"], json.loads(entry["texts"]), fields.values())
        database.execute(
            "INSERT INTO entries VALUES (:number, :step, :batch, :key, :action, :labels, :names, "
            ":reviewer, :at, :comment, :undoes, :id, :texts, :fields, :model, :suggested)",
            dict(entry) | {"step": entry["batch"], "batch": batch, "key": key},
        )
