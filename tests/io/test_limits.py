"""Input that is too large or too deep, and output with no room, end in a message."""

import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support.reading import documents
from support.shop import write_csv
from support.systems import needs_posix

import metatd
from metatd.data.columns import Columns
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import ReadOptions
from metatd.io.python_data import as_documents

needs_full_device = pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full")


def failure(*arguments, **settings):
    command = [sys.executable, "-m", "metatd", *arguments]
    ended = subprocess.run(command, stderr=subprocess.PIPE, text=True, **settings)
    assert ended.returncode == 2, ended.stderr
    assert "Traceback" not in ended.stderr
    return ended.stderr.splitlines()[-1]


@needs_full_device
@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("format", ["csv", "jsonl", "submission", "parquet", "xlsx"])
def test_a_full_disk(refused, format):
    command = "predict", "shop.metatd", "test.csv", "--output-format", format, "-o", "/dev/full"
    assert "Cannot write /dev/full: " in refused(*command)


@needs_full_device
@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("command", ["predict", "classify"])
def test_a_full_standard_output(command):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in failure(command, "shop.metatd", "test.csv", stdout=full)


@needs_posix
@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("output", ["out.parquet", "out.xlsx"])
def test_no_room_for_temporary_files(output):
    import resource

    Path("scratch").mkdir()
    command = "predict", "shop.metatd", "train.csv", "-o", output
    message = failure(
        *command,
        env=os.environ | {"TMPDIR": str(Path("scratch").resolve())},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert "TMPDIR" in message
    assert not [*Path("scratch").iterdir(), *Path().glob("*out*")]


@pytest.mark.parametrize("depth", [400, 100_000])
@pytest.mark.parametrize("form", ['{"text": "a", "label": 1}\n%s', "[%s]"])
def test_deep_json(refused, depth, form):
    Path("a.json").write_text(form % f'{{"text": "b", "label": {"[" * depth}{"]" * depth}}}')
    assert "nested too deeply" in refused("check", "a.json")


@pytest.mark.usefixtures("shop_files")
def test_a_huge_top_gives_every_suggestion(cli, model, shop):
    texts = shop.test_texts[:3]
    assert model.predict(texts, top=10**30) == model.predict(texts, top=1000)
    for format in ("csv", "jsonl"):
        command = "predict", "shop.metatd", "test.csv", "--output-format", format, "--top"
        assert cli(*command, 10**30).out == cli(*command, 1000).out
    command = "classify", "shop.metatd", texts[0], "--explain", "--json", "--top"
    assert cli(*command, 10**30).out == cli(*command, 1000).out


@pytest.mark.parametrize("cell", ["XFD1048576", "CA900000"])
def test_a_far_cell_is_named(refused, cell):
    workbook = openpyxl.Workbook()
    for row in (["text", "label"], ["flute", "w"]):
        workbook.active.append(row)
    workbook.active[cell].number_format = "0.0"
    workbook.save("a.xlsx")
    assert documents("a.xlsx") == [("flute", "w")]
    workbook.active[cell] = "?"
    workbook.save("a.xlsx")
    assert f"reaches to {cell}" in refused("check", "a.xlsx")


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "fasttext", "svmlight", "python"])
@pytest.mark.parametrize(("length", "rows", "sizes"), [(1, 5000, [4096, 904]), (10**5, 5, [3, 2])])
def test_batches_are_bounded_in_rows_and_bytes(tmp_path, monkeypatch, format, length, rows, sizes):
    monkeypatch.setattr("metatd.data.documents.BATCH_BYTES", 10**6)
    path = tmp_path / "data"
    text = " 1:1" * length
    frame = pl.DataFrame({"text": [text] * rows, "label": "7"})
    write = {
        "csv": lambda: write_csv(path, [frame.columns, *frame.rows()]),
        "jsonl": lambda: frame.write_ndjson(path),
        "parquet": lambda: frame.write_parquet(path),
        "fasttext": lambda: path.write_text(f"__label__7{text}\n" * rows),
        "svmlight": lambda: path.write_text(f"7{text}\n" * rows),
    }
    if format == "python":
        batches = as_documents(frame["text"], frame["label"], Columns()).batches()
    else:
        write[format]()
        opened = open_documents(path, ReadOptions(Columns(), format=format))
        batches = (batch for batch, _ in opened.batches)
    assert [len(batch) for batch in batches] == sizes


def test_rows_that_bring_new_keys_do_not_each_make_a_column(tmp_path, caplog):
    records = [{"text": "a", f"key{n}": n} for n in range(3000)] + [{"text": "b", "label": "x"}]
    path = tmp_path / "a.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    assert len(open_documents(path, ReadOptions(Columns())).table.header) == 201
    assert documents(path)[-1] == ("b", "x")
    assert "left out 2,801 values" in caplog.text
    assert "'key199' in row 200" in caplog.text


def test_lists_nested_too_deeply_in_python(model):
    text = ["a"]
    for _ in range(2000):
        text = [text]
    with pytest.raises(metatd.InputError, match="nested"):
        model.predict(["b", text])
