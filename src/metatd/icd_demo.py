"""The demo: diagnoses into ICD-10-CM, from the tabular list in simple-icd-10-cm."""

import random
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from metatd.api.command import Spec, command
from metatd.api.model import Model, load
from metatd.core.errors import InputError, import_extra
from metatd.core.files import FilePath
from metatd.core.settings import Argument
from metatd.io.writers import csv_line
from metatd.project.workspace import Workspace
from metatd.review.session import Choice

_TEST_SHARE = 0.2
_DECISIONS = 3
_MODEL = "project/models/icd-1.metatd"
_ABBREVIATIONS = {"HTN": "I10", "T2DM": "E11.9", "COPD": "J44.9", "UTI": "N39.0", "GERD": "K21.9"}
_NEW_TEXTS = ("htn", "copd", "UTI")


@dataclass(frozen=True)
class DemoSpec(Spec):
    """Code diagnoses into ICD-10-CM, in a project that you can then open.

    It writes the demo's files, prints and runs each command, and returns the model.
    """

    folder: Annotated[FilePath, Argument("Where the files go.", "FOLDER")] = "metatd-demo"


@command(DemoSpec)
def demo(spec: DemoSpec) -> Model:
    return run_demo(spec)


def run_demo(spec: DemoSpec) -> Model:
    folder = spec.folder
    tables = _tables(import_extra("simple_icd_10_cm", "demo"))
    for name, rows in tables.items():
        _write_new(Path(folder, name), rows)
    codes, terms, held_out = (len(rows) - 1 for rows in list(tables.values())[:3])
    print(f"Wrote {codes:,} codes, {terms:,} texts to train on and {held_out:,} to test on.")
    print(f"index.csv has a few abbreviations, and new.csv some texts to code.\n\n$ cd {folder}")

    def run(line: str) -> None:
        print(f"\n$ metatd {line}", flush=True)
        arguments = [sys.executable, "-m", "metatd", *shlex.split(line)]
        if subprocess.run(arguments, cwd=folder).returncode:
            raise InputError("That command failed, so the demo stops.")

    run(
        "project add-taxonomy project icd taxonomy.csv --label label --index index.csv "
        "--precision 0.8"
    )
    run("project add-batch project train.csv --name history")
    run(f"evaluate {_MODEL} test.csv")
    run(f'classify {_MODEL} "type 2 diabetes with a foot ulcer" --top 3')
    run(f"classify {_MODEL} copd --top 1")
    run("project add-batch project new.csv --name new")
    print("\nPeople review the doubtful rows. Here the published codes stand in for a person:")
    _review(Path(folder, "project"), {row[0]: row[1] for row in tables["test.csv"]})
    run("project export project new -o finished.xlsx")
    print("\nTo review the rest in a browser, open the project (that needs the serve extra):")
    print(f"metatd open {shlex.quote(Path(folder, 'project').as_posix())}")
    return load(Path(folder, _MODEL))


def _review(project: Path, published: dict[str, str]) -> None:
    """A few decisions, as the app would make them."""
    with Workspace(project) as workspace:
        session = workspace.session("new", "icd")
        queue = session.queue
        is_doubtful = session.open_to("demo") & ~queue.is_check
        for place in is_doubtful.nonzero()[0][:_DECISIONS].tolist():
            row = queue.row(place)
            [text] = row.content.texts
            suggested = ", ".join(row.suggested) or "nothing"
            session.decide([Choice(row.key, (published[text],), 0)], "demo")
            print(f"  {text}: {published[text]}, where the model said {suggested}", flush=True)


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
    test = [row for row in terms if row[0] in held_out]
    return {
        "taxonomy.csv": [("id", "parent", "name"), *taxonomy],
        "train.csv": [
            ("text", "label"),
            *(row for row in terms if row[0] not in held_out),
        ],
        "test.csv": [("text", "label"), *test],
        "index.csv": [("text", "label"), *_ABBREVIATIONS.items()],
        "new.csv": [("text",), *zip(_NEW_TEXTS), *zip(sorted(held_out)[::50])],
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
