"""A table that opens in one role opens in all: documents, taxonomy, index, concordance, rules."""

import gzip
import zipfile
from pathlib import Path

import polars as pl
import pytest
from support.reading import documents, write_workbook

import metatd
from metatd.data.columns import Columns
from metatd.io.tables.whole import read_whole
from metatd.labels.concordances import ConcordanceOptions, read_concordance
from metatd.labels.index_entries import IndexOptions, read_index

TEXTS = ["field crops", "wild rice", "rolled oats"]
CODES = ["01", "011", "012"]
OLD_CODES = ["X7", "X8", "X9"]
FRAME = pl.DataFrame({"text": TEXTS, "label": CODES, "old": OLD_CODES})


def write_zipped_parquet(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("table.pq", "w") as member:
        FRAME.write_parquet(member)


def write_parquet_parts(folder):
    FRAME[:1].write_parquet(folder / "part-0.parquet", mkdir=True)
    FRAME[1:].write_parquet(folder / "part-1.pq")


def write_xlsx(path):
    write_workbook(path, Sheet=[FRAME.columns, *FRAME.rows()])


WRITERS = {
    "table.csv": FRAME.write_csv,
    "table.tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "table.csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "table.json": FRAME.write_json,
    "table.jsonl": FRAME.write_ndjson,
    "table.ndjson": FRAME.write_ndjson,
    "json-array.txt": FRAME.write_json,
    "json-lines.txt": FRAME.write_ndjson,
    "table.xlsx": write_xlsx,
    "table.xlsm": write_xlsx,
    "table.parquet": FRAME.write_parquet,
    "TABLE.PQ": FRAME.write_parquet,
    "parquet-without-a-suffix": FRAME.write_parquet,
    "parquet.zip": write_zipped_parquet,
    "parquet-parts": write_parquet_parts,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_opens_in_every_role(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)

    assert documents(path) == list(zip(TEXTS, CODES, strict=True))

    taxonomy = metatd.read_taxonomy(path, id="label", name="text")
    assert [taxonomy.name(code) for code in CODES] == TEXTS
    assert taxonomy.parents("011") == ["01"]

    index = read_index(path, IndexOptions(), Columns(), taxonomy)
    assert list(index.joined_texts()) == TEXTS
    assert list(index.labels) == [(code,) for code in CODES]

    concordance = read_concordance(path, ConcordanceOptions(), taxonomy, OLD_CODES)
    assert concordance.successors == {"X7": ["01"], "X8": ["011"], "X9": ["012"]}

    rules = read_whole(path, "rules", ["text", "label"], lambda keys: "label" in keys)
    assert rules.cells("label") == CODES


def test_a_model_trains_on_one_folder_of_parts_in_three_roles(cli):
    write_parquet_parts(Path("parts"))
    taxonomy_flags = ["--taxonomy", "parts", "--taxonomy-id", "label", "--taxonomy-name", "text"]
    cli("train", "parts", *taxonomy_flags, "--index", "parts", "--method", "beam", "-o", "m")
    assert metatd.load("m").predict(["wild rice"])[0].labels == ["011"]


def test_a_json_dict_is_a_taxonomy_whatever_its_suffix(tmp_path):
    (tmp_path / "codes.txt").write_text('{"crops": ["oats", "rice"]}')
    assert metatd.read_taxonomy(tmp_path / "codes.txt").children("crops") == ["oats", "rice"]
