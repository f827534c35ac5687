"""What an output may replace: an earlier output of its kind, and never an input or a ledger."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable
from contextlib import closing
from enum import Enum
from pathlib import Path

from metatd.core.errors import InputError
from metatd.core.files import MODEL_SIGNATURE, FilePath, check_writable, refuse_ledger
from metatd.io.predictions_table import CHANGES_SCHEMA, ends_as_export, kind_ending_in

PLOT_MARK = "metatd compare"  # In a plot's metadata.
_START = 2**20  # Bytes. They hold any header.
# The start of a field 883 of ours, in binary or in XML.
_INDEXED_MARC = re.compile(rb'\\p(\x1fa|</subfield>\s*<subfield code="a">)metatd')


class Output(Enum):
    MODEL = "a model"
    PREDICTIONS = "what predict writes"
    AUDIT = "what audit writes"
    MIGRATION = "what migrate writes"
    FINISHED = "what merge writes"
    EXPORT = "what project export writes"
    CHANGES = "what evaluate --against writes"
    TOTALS = "what totals writes"
    PER_CLASS = "a table of each class's measures"
    COMPARISON = "what compare writes"
    REPORT = "a report of metatd's"
    PLOT = "a plot of metatd's"
    ACCESS_LOG = "an access log of metatd's"


def check_output(
    target: FilePath,
    kind: Output,
    inputs: Iterable[object] = (),
    overwrite: bool = False,
) -> None:
    """Refuses, before any work is done, a target that cannot or must not be written.

    `inputs` are the command's other files. What is no path among them is passed over.
    """
    path = Path(target)
    check_writable(path, inputs)
    refuse_ledger(path)
    if overwrite or not path.is_file() or not path.stat().st_size:
        return
    if _kind_of(path) is not kind:
        raise InputError(
            f"{path} exists, and is not {kind.value}. Choose another name, or replace it with "
            "--overwrite."
        )


def _kind_of(path: Path) -> Output | None:
    try:
        with path.open("rb") as file:
            start = file.read(_START)
        if start.startswith(MODEL_SIGNATURE):
            return Output.MODEL
        if start.startswith(b"<!doctype html>"):
            return Output.REPORT if b"<title>metatd " in start[:1000] else None
        if _INDEXED_MARC.search(start):
            return Output.PREDICTIONS
        if start.startswith((b"\x89PNG", b"%PDF", b"<?xml")):
            return Output.PLOT if PLOT_MARK.encode() in start else None
        return _kind_of_table(_header(path, start))
    except (OSError, ValueError, LookupError, TypeError, csv.Error, zipfile.BadZipFile):
        return None


def _header(path: Path, start: bytes) -> list[str]:
    if start.startswith(b"PAR1"):
        import polars as pl

        try:
            return pl.scan_parquet(path, glob=False).collect_schema().names()
        except pl.exceptions.PolarsError:
            return []
    if start.startswith(b"PK"):
        import openpyxl

        with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True)) as book:
            # A second sheet is somebody's own work.
            rows = book.worksheets[0].values if len(book.sheetnames) == 1 else ()
            return [str(cell) for cell in next(iter(rows), ())]
    lines = start.decode("utf-8-sig", errors="replace").splitlines(keepends=True)
    if lines[0].startswith(('{"', '[{"')):
        first = json.loads(lines[0])
        return list(first[0] if isinstance(first, list) else first)
    return next(csv.reader(lines))


def _kind_of_table(header: list[str]) -> Output | None:
    """Our columns must be the last ones. A column after them holds somebody's own work."""
    names = set(header)
    if ends_as_export(header):
        return Output.EXPORT
    if header[-len(CHANGES_SCHEMA) :] == list(CHANGES_SCHEMA):
        return Output.CHANGES
    if kind := kind_ending_in(header[-1], names):
        return Output[kind.name]
    if {"labels", "suggestions"} <= names or header == ["Id", "Predicted"]:
        return Output.PREDICTIONS
    if header == ["id", "name", "estimate", "low", "high"]:
        return Output.TOTALS
    if header == ["id", "name", "true", "predicted", "right", "precision", "recall", "f1"]:
        return Output.PER_CLASS
    if {"method", "train_seconds", "predict_microseconds"} <= names:
        return Output.COMPARISON
    if {"at", "client", "route", "milliseconds"} <= names:
        return Output.ACCESS_LOG
    return None
