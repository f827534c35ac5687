"""An output replaces an earlier output of its kind, and nothing else without being told to."""

import gzip
from pathlib import Path

import openpyxl
import psutil
import pytest
from support.reviewing import team
from support.shop import write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")

QUICK = "--method", "beam"
EDITION = "--taxonomy", "taxonomy.csv", "--concordance", "same.csv"
# By the name of an output: the command that writes it, up to that name.
WRITERS = {
    "model": ("train", "test.csv", *QUICK, "-o"),
    "calibrated": ("calibrate", "shop.metatd", "test.csv", "-o"),
    "predicted.csv": ("predict", "shop.metatd", "test.csv", "-o"),
    "predicted.xlsx": ("predict", "shop.metatd", "test.csv", "--top", "2", "-o"),
    "predicted.parquet": ("predict", "shop.metatd", "test.csv", "--precision", "0.9", "-o"),
    "predicted.jsonl": ("predict", "shop.metatd", "test.csv", "-o"),
    "report.html": ("evaluate", "shop.metatd", "test.csv", "--report"),
    "classes.csv": ("evaluate", "shop.metatd", "test.csv", "--per-class"),
    "audit.csv": ("audit", "test.csv", "--model", "shop.metatd", "-o"),
    "totals.csv": ("totals", "shop.metatd", "test.csv", "-o"),
    "totals.html": ("totals", "shop.metatd", "test.csv", "--report"),
    "migrated.csv": ("migrate", "test.csv", *EDITION, "-o"),
    "finished.csv": ("merge", "test.csv", "--ledger", "l.db", "-o"),
    "compared.json": ("compare", "test.csv", "--methods", "beam", "-o"),
    "compared.svg": ("compare", "test.csv", "--methods", "beam", "--plot"),
}


@pytest.fixture
def ledger(shop_files):
    with team(review="test.csv") as (ann, _):
        ann.decide([ann.next()], "000")
    return Path("l.db").read_bytes()


@pytest.mark.parametrize("name", WRITERS)
def test_what_an_output_may_replace(name, ledger, shop, cli, refused):
    write_csv("same.csv", [("old", "new"), *((id, id) for id in set(shop.labels))])
    command = [*WRITERS[name], name]
    Path(name).write_bytes(ledger)
    assert "ledger" in refused(*command, "--overwrite")
    assert Path(name).read_bytes() == ledger

    Path(name).write_text("text,label\nmy,work\n")
    assert "--overwrite" in refused(*command)
    assert Path(name).read_text() == "text,label\nmy,work\n"

    cli(*command, "--overwrite")
    assert Path(name).read_bytes() != b"text,label\nmy,work\n"
    cli(*command)


def test_an_input_is_never_replaced(refused):
    before = Path("test.csv").read_bytes()
    Path("link.csv").hardlink_to("test.csv")
    for name in ("./test.csv", "link.csv"):
        command = "predict", "shop.metatd", "test.csv", "--overwrite", "-o", name
        assert "is an input" in refused(*command)
    assert Path("test.csv").read_bytes() == before


def test_predictions_replace_neither_the_training_file_nor_a_finished_one(ledger, cli, refused):
    cli("merge", "test.csv", "--ledger", "l.db", "-o", "finished.csv")
    for name in ("train.csv", "finished.csv"):
        assert "--overwrite" in refused("predict", "shop.metatd", "test.csv", "-o", name)


def test_an_output_that_somebody_has_added_to_is_their_work(cli, refused):
    command = "predict", "shop.metatd", "test.csv", "-o", "coded.xlsx"
    cli(*command)
    workbook = openpyxl.load_workbook("coded.xlsx")
    workbook.active.cell(1, workbook.active.max_column + 1, "my code")
    workbook.save("coded.xlsx")
    assert "--overwrite" in refused(*command)


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
def test_no_input_stays_open_for_windows_to_lock(model, name):
    def is_open():
        return any(file.path.endswith(name) for file in psutil.Process().open_files())

    rows = Path("test.csv").read_bytes()
    Path(name).write_bytes(gzip.compress(rows) if name.endswith("gz") else rows)
    with pytest.raises(metatd.InputError, match="no column") as failure:
        model.predict(name, text="mistyped")
    assert failure.tb and not is_open()  # A notebook keeps the traceback.
    with team(review=name):
        assert not is_open()


def test_python_keeps_to_the_same_rules(ledger, model, shop):
    rows = Path("test.csv").read_bytes()
    calls = [
        lambda path: model.save(path),
        lambda path: metatd.evaluate(model, shop.test_texts, shop.test_labels, report=path),
        lambda path: metatd.audit("test.csv", model=model, report=path),
        lambda path: metatd.totals(model, "test.csv", report=path),
    ]
    for call in calls:
        for path in ("l.db", "test.csv"):
            with pytest.raises(metatd.InputError, match=path):
                call(path)
    with pytest.raises(metatd.InputError, match="is an input"):
        metatd.totals(model, "test.csv", report="test.csv", overwrite=True)
    assert (Path("l.db").read_bytes(), Path("test.csv").read_bytes()) == (ledger, rows)

    model.save("test.csv", overwrite=True)
    assert metatd.load("test.csv").info()["documents"] == len(shop.texts)
