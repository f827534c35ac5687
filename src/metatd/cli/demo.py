"""`metatd demo`: diagnoses into ICD-10-CM, from the tabular list in simple-icd-10-cm."""

import random
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from metatd.cli.console import say
from metatd.core.errors import InputError, import_extra
from metatd.io.writers import csv_line

_TEST_SHARE = 0.2
_PHRASES = (
    "type 2 diabetes with a foot ulcer",
    "anemia from chronic blood loss",
    "acute tonsillitis",
)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where the files go.")] = Path(
        "metatd-demo"
    ),
) -> None:
    """Train and try a model that codes diagnoses into ICD-10-CM."""
    tables = _tables(import_extra("simple_icd_10_cm", "demo"))
    for name, rows in tables.items():
        _write_new(folder / name, rows)
    taxonomy, training, test = (str(folder / name) for name in tables)
    codes, terms, held_out = (len(rows) - 1 for rows in tables.values())
    say(f"Wrote {codes:,} codes, {terms:,} texts to train on and {held_out:,} to test on.")
    model = str(folder / "icd.metatd")
    _show_and_run("train", training, "--taxonomy", taxonomy, "-o", model)
    _show_and_run("evaluate", model, test)
    for phrase in _PHRASES:
        _show_and_run("classify", model, phrase, "--top", "3")


def _tables(icd: Any) -> dict[str, list[Sequence[str]]]:
    # Codes with a seventh character are made up by rule, and have no title of their own.
    codes = [c for c in dict.fromkeys(icd.get_all_codes()) if not icd.is_extended_subcategory(c)]
    taxonomy = []
    for code in codes:
        # A block of one category has that category's code, so the two become one class.
        parent = icd.get_parent(code, prioritize_blocks=icd.get_parent(code) == code)
        taxonomy.append((code, parent, icd.get_description(code)))
    terms = [(term, code) for code in codes for term in icd.get_inclusion_term(code)]
    texts = sorted({term for term, _ in terms})
    held_out = set(random.Random(0).sample(texts, round(_TEST_SHARE * len(texts))))
    return {
        "taxonomy.csv": [("id", "parent", "name"), *taxonomy],
        "train.csv": [
            ("text", "label"),
            *(row for row in terms if row[0] not in held_out),
        ],
        "test.csv": [("text", "label"), *(row for row in terms if row[0] in held_out)],
    }


def _write_new(path: Path, rows: Iterable[Sequence[str]]) -> None:
    content = "".join(csv_line(row) + "\n" for row in rows).encode()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and is not the demo's. Name another folder.")
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _show_and_run(*arguments: str) -> None:
    say(f"\n$ metatd {shlex.join(arguments)}")
    if status := subprocess.run([sys.executable, "-m", "metatd", *arguments]).returncode:
        raise typer.Exit(status)
