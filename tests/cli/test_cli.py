import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support.models import learnt
from support.shop import make_shop, read_csv, write_csv
from support.systems import needs_posix

import metatd

METATD = [sys.executable, "-m", "metatd"]
pytestmark = pytest.mark.usefixtures("shop_files")


def test_train_gives_the_model_that_python_gives(cli):
    outcome = cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "m.metatd")
    assert outcome.out == ""
    assert "900 documents, " in outcome.err
    assert learnt("m.metatd") == learnt("shop.metatd")


def test_evaluate_classify_and_info(cli, shop, model):
    measures = json.loads(cli("evaluate", "shop.metatd", "test.csv", "--json").out)
    assert measures == metatd.evaluate(model, shop.test_texts, shop.test_labels)
    assert f"{measures['ndcg_at_5']:.4f}" in cli("evaluate", "shop.metatd", "test.csv").out
    [prediction] = model.predict(shop.test_texts[:1])
    first = cli("classify", "shop.metatd", shop.test_texts[0]).out.splitlines()[0]
    assert first.split()[:3] == ["*", f"{prediction.suggestions[0].score:.3f}", *prediction.labels]
    assert (
        json.loads(cli("classify", "shop.metatd", shop.test_texts[0], "--json").out)
        == prediction.to_dict()
    )
    assert "No answer" in cli("classify", "shop.metatd", "").out
    assert json.loads(cli("info", "shop.metatd", "--json").out) == model.info()


def test_a_model_remembers_its_columns_and_flags_override_them(cli, shop):
    rows = [
        (n, *text.split(" ", 1), label)
        for n, (text, label) in enumerate(zip(shop.texts, shop.labels, strict=True))
    ]
    write_csv("own.csv", [("key", "title", "body", "code"), *rows])
    cli(
        "train",
        "own.csv",
        "--text",
        "title",
        "--text",
        "body",
        "--label",
        "code",
        "--id",
        "key",
        "-o",
        "m",
    )
    cli("predict", "m", "own.csv", "-o", "out.jsonl")
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [record["id"] for record in records] == [str(n) for n in range(900)]
    assert (
        sum(record["labels"] == [row[3]] for record, row in zip(records, rows, strict=True)) > 850
    )
    measures = cli("evaluate", "m", "test.csv", "--text", "text", "--label", "label", "--json").out
    assert json.loads(measures)["accuracy"] > 0.8


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_tables_keep_the_inputs_columns_and_rows(cli, shop, model, suffix):
    texts = [shop.test_texts[0], "", "two\nlines"]
    write_csv("in.csv", [("code", "text"), *zip(["007", "3.10", "NA"], texts, strict=True)])
    cli("predict", "shop.metatd", "in.csv", "--top", "2", "-o", f"out.{suffix}")
    if suffix == "xlsx":
        header, *cells = openpyxl.load_workbook("out.xlsx").active.values
        rows = [dict(zip(header, row, strict=True)) for row in cells]
    else:
        rows = read_csv("out.csv") if suffix == "csv" else pl.read_parquet("out.parquet").to_dicts()
    assert [row["code"] for row in rows] == ["007", "3.10", "NA"]
    assert [row["text"] or "" for row in rows] == texts
    best, second = model.predict(texts)[0].suggestions[:2]
    assert (rows[0]["predicted_label"], rows[0]["predicted_name"]) == best[:2]
    assert float(rows[0]["predicted_score"]) == best.score
    assert rows[0]["predicted_2_id"] == second.id
    assert not rows[1]["predicted_label"]


def test_parquet_keeps_its_types_and_earlier_predictions(cli):
    frame = pl.DataFrame({"text": ["a"], "n": pl.Series([1], dtype=pl.Int8), "tags": [["x", "y"]]})
    frame.write_parquet("in.parquet")
    cli("predict", "shop.metatd", "in.parquet", "-o", "once.parquet")
    cli("predict", "shop.metatd", "once.parquet", "-o", "twice.parquet")
    result = pl.read_parquet("twice.parquet")
    assert result.select(frame.columns).equals(frame)
    assert result.schema["n"] == pl.Int8
    assert {"previous_predicted_label", "predicted_label"} <= set(result.columns)


def test_a_dash_is_standard_input(cli):
    piped = subprocess.run(
        [*METATD, "predict", "shop.metatd", "-"],
        input=Path("test.csv").read_bytes(),
        capture_output=True,
    )
    assert piped.stdout.decode() == cli("predict", "shop.metatd", "test.csv").out


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "Cannot read bad.csv: No such file"),
        ("", [], "bad.csv is empty"),
        ("text,label\n", [], "no labelled documents"),
        ("words,label\na,000\n", [], "no column 'text'. Its columns are 'words', 'label'"),
        ("text,label\na,000\nb,000\n", ["--taxonomy", "taxonomy.csv"], "the one class '000'"),
        ("text,label\na,000\nb,999\n", ["--taxonomy", "taxonomy.csv"], "'999' in row 3"),
        ("text,label\na,0\nb,1\n", ["--method", "magic"], "Choose from"),
        ("text,label\na,0\nb,1\n", ["--threads", "0"], "threads must be"),
        ("text,label\na,0\nb,1\n", ["--cost", "nan"], "cost must be"),
        ("text,label\na,0\nb,1\n", ["--language", "elvish"], "no language 'elvish'"),
    ],
)
def test_bad_training_input_is_one_message_and_spares_the_old_model(refused, content, flags, cause):
    if content is not None:
        Path("bad.csv").write_text(content)
    before = Path("shop.metatd").read_bytes()
    assert cause in refused("train", "bad.csv", *flags, "-o", "shop.metatd")
    assert Path("shop.metatd").read_bytes() == before


def test_bad_model_files_and_outputs(refused):
    Path("cut.metatd").write_bytes(Path("shop.metatd").read_bytes()[:-100])
    assert "cut short" in refused("classify", "cut.metatd", "text")
    assert "not a metatd model" in refused("info", "train.csv")
    assert "No such file" in refused("evaluate", "missing.metatd", "test.csv")
    assert "is an input" in refused("predict", "shop.metatd", "test.csv", "-o", "./test.csv")
    assert "no folder" in refused("train", "train.csv", "-o", "nowhere/m.metatd")
    assert "Choose from" in refused("predict", "shop.metatd", "test.csv", "-o", "out.pdf")


@needs_posix
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
@pytest.mark.slow
def test_long_training_shows_progress_and_can_be_stopped(stop, status):
    make_shop(documents=30_000, branching=(6000,), noise=40).write(Path())
    before = Path("shop.metatd").read_bytes()
    terminal, other_end = os.openpty()
    command = [
        *METATD,
        "train",
        "train.csv",
        "--method",
        "one-vs-rest",
        "--cost",
        "100",
        "--threads",
        "1",
        "-o",
        "shop.metatd",
    ]
    with subprocess.Popen(
        command, stderr=other_end, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(other_end)
        shown = b""
        while b"Training classifiers" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.Signals[stop])
        assert process.wait() == status
    os.close(terminal)
    assert Path("shop.metatd").read_bytes() == before


@pytest.mark.slow
def test_the_demo_leaves_a_project_and_a_coded_file(cli):
    shown = cli("demo", "icd").out
    assert "Source: index" in shown and shown.endswith("metatd open icd/project\n")
    batches = metatd.Project("icd/project").status()["batches"]
    assert [batch["finished"] for batch in batches] == [True, False]
    finished = pl.read_excel("icd/finished.xlsx", engine="openpyxl")
    assert finished.row(0, named=True)["icd_label"] == "I10"
    sources = finished["icd_source"].to_list()
    assert (sources.count("index"), sources.count("person")) == (3, 3)
    test, training = read_csv("icd/test.csv"), read_csv("icd/train.csv")
    names = {row["name"] for row in read_csv("icd/taxonomy.csv")}
    assert {row["text"] for row in test} & {row["text"] for row in training} <= names


@pytest.mark.parametrize("flags", [(), ("--top", "2")])
def test_classify_ends_quietly_on_ctrl_c(cli, monkeypatch, flags):
    def interrupt(spec):
        raise KeyboardInterrupt

    monkeypatch.setattr("metatd.cli.classify.classify", interrupt)
    assert not cli("classify", "model.metatd", "a text", *flags, status=130).out
