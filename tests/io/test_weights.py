"""Weights as spreadsheets save them: marks between thousands, decimal commas and rows of totals."""

import polars as pl
import pytest
from openpyxl import Workbook
from support.shop import write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")


@pytest.fixture
def total(model, shop):
    """The sum of all the totals. A row is a weight, or a text with its weight."""

    def of(rows, delimiter=";"):
        texts = iter(shop.texts * 9)
        rows = [row if isinstance(row, tuple) else (next(texts), row) for row in rows]
        write_csv("w.csv", [("text", "pay"), *rows], delimiter=delimiter)
        return sum_of(model, "w.csv")

    return of


def sum_of(model, data):
    return pytest.approx(metatd.totals(model, data, weight="pay")["estimate"].sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1.200", "2.500", "0,5"], ";", 3700.5),
        (["1.200", "1.000.000"], ";", 1_001_200),
        (["1,200", "2.500,25"], ";", 2501.45),
        (["1.200", "2.5"], ";", 3.7),
        (["1.200", "0.250"], "\t", 1.45),
        (["1.200", "2.500"], ",", 3.7),
        (["1,200", "2,500.50"], ",", 3700.5),
        (["1 200", "2\u00a0500,5", "1'000"], ";", 4700.5),
        (["1,5", "2.5", "1e3", ".5"], ";", 1004.5),
    ],
)
def test_the_other_weights_show_what_a_mark_means(total, cells, delimiter, expected):
    assert total(cells, delimiter) == expected


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["1.200", "2.500"], ";"),
        (["1.200", "950"], "\t"),
        (["1.200", "950"], ","),
        (["1.200", "1,5", "2.5"], ";"),
        (["1.200", "0.5", *["1"] * 7000, "3,5"], ";"),
    ],
)
def test_a_mark_that_stays_in_doubt_stops_the_run(total, cells, delimiter):
    with pytest.raises(metatd.InputError, match=r"row 2: the weight '1\.200' can be 1200 or 1\.2"):
        total(cells, delimiter)


def test_numbers_that_were_never_text_are_not_in_doubt(model, shop):
    frame = pl.DataFrame({"text": shop.texts[:2], "pay": [1.234, 2.345]})
    frame.write_parquet("w.parquet")
    frame.write_ndjson("w.jsonl")
    book = Workbook()
    for row in [frame.columns, *frame.rows()]:
        book.active.append(row)
    book.save("w.xlsx")
    for data in (frame, "w.parquet", "w.jsonl", "w.xlsx"):
        assert sum_of(model, data) == 3.579


@pytest.mark.parametrize(
    "rows",
    [
        [10, 20, 30, ("Total", 60)],
        [10, 20, 30, ("", 60)],
        ["10,04", "19,96", 30, ("Gesamtsumme:", "60,1")],
        [10, 20, ("North total", 30), 30, ("South total", 30), ("Grand Total", 60)],
        [10, ("Subtotal", 10), 20, 30, ("Subtotal", 50), ("TOTAL", 60)],
    ],
)
def test_rows_of_totals_are_left_out(total, caplog, rows):
    assert total(rows) == 60
    assert "of totals: row" in caplog.text


@pytest.mark.parametrize(
    "rows",
    [
        [("Total", 60), 10, 20, 30],
        [10, 20, 30, ("Total", 75)],
        [*range(1, 11), ("Alle Betriebe", 55)],
        [("Everything", 55), *range(1, 11)],
        [*range(101, 111), ("North", 1055), 7, 8],
    ],
)
def test_what_may_be_a_total_stops_the_run(total, rows):
    with pytest.raises(metatd.InputError, match="delete any row of totals"):
        total(rows)


def test_ordinary_rows_are_not_taken_for_totals(total, shop):
    rows = [1, 1, 2, 4, (f"Total {shop.texts[9]}", 90), (f"total {shop.texts[0]}", 3)]
    assert total(rows) == 101
    assert total([*[1] * 8, 8, 1, 2]) == 19


def test_every_command_that_weighs_reads_them_so(cli, refused, shop):
    rows = [
        (text, label, "1.200")
        for text, label in zip(shop.test_texts, shop.test_labels, strict=True)
    ]
    write_csv("w.csv", [("text", "label", "pay"), *rows], delimiter=";")
    for command in (
        ["train", "w.csv", "-o", "m"],
        ["evaluate", "shop.metatd", "w.csv"],
        ["calibrate", "shop.metatd", "w.csv", "-o", "m"],
    ):
        assert "can be 1200 or 1.2" in refused(*command, "--weight", "pay")
    rows = [(*row[:2], 2) for row in rows] + [("Total", "Total", 600)]
    write_csv("w.csv", [("text", "label", "pay"), *rows])
    assert (
        "1 row of totals"
        in cli("train", "w.csv", "--weight", "pay", "--taxonomy", "taxonomy.csv", "-o", "m").err
    )
    assert metatd.load("m").info()["documents"] == 300
