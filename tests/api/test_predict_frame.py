"""`predict`'s table in the caller's own kind of frame, or in a pipe."""

from datetime import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from support.shop import read_csv, write_csv

import metatd
from metatd.io.writers import escape_formula, unescape_formula
from metatd.review.ledger import Ledger


@pytest.mark.usefixtures("shop_files")
def test_it_is_the_table_that_predict_writes(cli, model):
    Path("rules.csv").write_text("pattern,label,column\n000,111,label\n")
    flags = ["--precision", "0.9", "--back-off", "--top", "2", "--rules", "rules.csv"]
    cli("predict", "shop.metatd", "test.csv", *flags, "-o", "coded.parquet")
    rows = pl.read_csv("test.csv", infer_schema=False)
    coded = model.predict_frame(rows, precision=0.9, back_off=True, top=2, rules="rules.csv")
    written = pl.read_parquet("coded.parquet")
    assert (coded.schema, coded.rows()) == (written.schema, written.rows())


def test_pandas_keeps_its_index_and_types(model, shop):
    rows = pd.DataFrame(
        {
            "text": [shop.texts[0], None, shop.texts[1]],
            7: pd.array([1, None, 3], "Int8"),
            "kind": pd.Categorical(["a", "b", "a"]),
            "at": pd.to_datetime(["2026-03-01 10:00:00.123456789"] * 3, utc=True),
            "predicted_label": ["x", "y", "z"],
        },
        index=pd.MultiIndex.from_tuples([(2, "b"), (1, "a"), (2, "b")]),
    )
    before = rows.copy()
    coded = model.predict_frame(rows)
    pd.testing.assert_frame_equal(rows, before)
    renamed = before.rename(columns={"predicted_label": "previous_predicted_label"})
    pd.testing.assert_frame_equal(coded.iloc[:, :5], renamed)
    assert coded["predicted_label"].tolist() == [shop.labels[0], "", shop.labels[1]]
    assert coded["predicted_score"].isna().tolist() == [False, True, False]
    assert model.predict_frame(rows["text"]).index.equals(rows.index)
    assert list(model.predict_frame(rows[:0])) == list(coded)


def test_arrow_keeps_its_schema(model, shop):
    pa = pytest.importorskip("pyarrow")
    rows = pa.table(
        {
            "text": pa.array(shop.texts[:2]).dictionary_encode(),
            "at": pa.array([datetime(2026, 3, 1), None], pa.timestamp("s", "Asia/Tokyo")),
            "pairs": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        }
    )
    coded = model.predict_frame(rows)
    assert coded.select([0, 1, 2]).equals(rows)
    assert coded["predicted_label"].to_pylist() == shop.labels[:2]


def test_other_data_gives_polars_or_a_reason(model, shop):
    coded = model.predict_frame(shop.texts[:2]).select("text", "predicted_label")
    assert coded.rows() == list(zip(shop.texts[:2], shop.labels[:2], strict=True))
    with pytest.raises(metatd.InputError, match="Collect it first"):
        model.predict_frame(coded.lazy())
    with pytest.raises(metatd.InputError, match="For a file, use predict"):
        model.predict_frame("new.csv")
    with pytest.raises(metatd.InputError, match="no column 'text'"):
        model.predict_frame(pl.DataFrame({"a": ["x"], "b": ["y"]}))


def test_merge_takes_the_frame_and_no_list(cli, model, shop):
    Ledger("l.db", for_writing=True).close()
    rows = pd.DataFrame({"text": shop.texts[:3]}, index=[9, 8, 7])
    finished = metatd.merge(model.predict_frame(rows, precision=0.9), "l.db", model=model)
    assert finished["final_label"].to_dict() == dict(zip([9, 8, 7], shop.labels, strict=False))
    with pytest.raises(metatd.InputError, match="predict_frame"):
        metatd.merge(model.predict(rows, precision=0.9), "l.db")


@pytest.mark.parametrize(
    "text", ["-", "--", " - ", "+", "=", "@", "-1,200.50", "-.5", "-5%", "\tx"]
)
def test_what_no_spreadsheet_runs_is_left_alone(text):
    assert escape_formula(text) == text


@pytest.mark.parametrize("text", ["=A1", "-A1", "--1", "+1+1", "@SUM(1)", "\t=1", "=\n1", "-2-3"])
def test_a_formula_is_escaped(text):
    assert escape_formula(text) == f"'{text}"
    assert unescape_formula(f"'{text}") == text


@pytest.mark.usefixtures("shop_files")
def test_plain_csv_changes_no_cell(cli):
    cells = ["-", "=1+1", "'=1", '- a "b",\nc', "@x"]
    write_csv("new.csv", [("text", "note"), *zip(cells, cells, strict=True)])
    written = cli("predict", "shop.metatd", "new.csv", "--output-format", "plain-csv").out
    Path("piped.csv").write_text(written, newline="")
    assert [(row["text"], row["note"]) for row in read_csv("piped.csv")] == [(x, x) for x in cells]
