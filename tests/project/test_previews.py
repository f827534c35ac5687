"""What the app shows of a file, and that a batch is then read as it was shown."""

import os
from pathlib import Path

import pandas as pd
import polars
import pytest
from support.shop import write_csv

import metatd
from metatd.data.columns import Columns
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import ReadOptions
from metatd.project.previews.code_lists import branch_of, preview_code_list, read_code_list
from metatd.project.previews.isolation import in_own_process
from metatd.project.previews.tables import Guess, preview_table
from metatd.project.uploads import Upload

CODES = metatd.read_taxonomy(
    pd.DataFrame(
        [("1", "", "Food"), ("11", "1", "Bread"), ("12", "1", "Cheese"), ("2", "", "Tools")],
        columns=["id", "parent", "name"],
    )
)
ROWS = [
    ["7", "rye loaf, sliced", "11"],
    ["9", "goat cheese", "12"],
    ["4", "a hack saw", "2"],
    ["5", "white rolls", "11"],
    ["8", "aged gouda", ""],
]
HEADER = ["Ref", "What was sold", "Code"]
ABOVE_THE_ROWS = {
    "a header": [HEADER],
    "titles": [["Sales in March", "", ""], ["", "", ""], HEADER],
    "a note as wide as the table": [["Exported:", "2026-03-01", "Ann"], HEADER],
    "an unnamed first column": [["", *HEADER[1:]]],
    "a gap under the header": [HEADER, ["", "", ""]],
    "nothing": [],
}


def save(path, rows):
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, header=False, index=False)
    else:
        write_csv(path, rows, delimiter="\t" if path.suffix == ".tsv" else ",")
    return path


def as_upload(folder, rows, name="codes.csv"):
    own = folder / "uploads" / "0"
    own.mkdir(parents=True)
    return Upload(save(own / f"file{Path(name).suffix}", rows), name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("above", ABOVE_THE_ROWS)
def test_a_batch_has_the_header_and_rows_of_its_preview(tmp_path, suffix, above):
    path = save(tmp_path / f"rows.{suffix}", ABOVE_THE_ROWS[above] + ROWS)
    preview = preview_table(path, None, None, {"goods": CODES})
    names = [column.name for column in preview.columns]
    assert preview.rows == ROWS
    assert (preview.guess.text, preview.guess.labels) == ([names[1]], {"goods": names[2]})

    columns = Columns(text=(names[1],), label=(names[2],))
    for labelled in (True, False):
        batch = open_documents(path, ReadOptions(columns, labelled, sheet=preview.sheet))
        assert batch.table.header == names
        texts = [text for _, chunk in batch.batches for text in chunk.columns[1] if text]
        assert texts == [row[1] for row in ROWS]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_file_with_types_needs_no_column_named_text(tmp_path, suffix):
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"Ref": int})
    path = tmp_path / f"rows.{suffix}"
    if suffix == "parquet":
        polars.DataFrame(frame.to_dict("list")).write_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    preview = preview_table(path, None, None, {"": CODES})
    assert preview.rows == ROWS
    assert preview.guess == Guess("Ref", ["What was sold"], {"": "Code"})
    assert [(one.filled, one.is_unique) for one in preview.columns[::2]] == [
        (1, True),
        (0.8, False),
    ]


def test_the_guess_passes_over_columns_that_only_look_right(tmp_path):
    header = ["Wave", "Sector", "Class title", "Code", "Answer", "Respondent ID"]
    rows = [
        [2, 1, CODES.name(code), code, f"we sell {n}", f"R{n}"]
        for n, code in enumerate(["11", "12"] * 10)
    ]
    preview = preview_table(save(tmp_path / "a.csv", [header, *rows]), None, None, {"": CODES})
    assert preview.guess == Guess("Respondent ID", ["Answer"], {"": "Code"})

    numbered = metatd.read_taxonomy([str(n) for n in range(1, 30)], layout="flat")
    rows = [["n", "Answer"], *([n, f"we sell {n}"] for n in range(1, 20))]
    preview = preview_table(save(tmp_path / "b.csv", rows), None, None, {"": numbered})
    assert preview.guess == Guess("n", ["Answer"], {})


def test_the_sheet_with_the_projects_columns_comes_before_the_longest(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": list("abcdefghij")}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame(ROWS, columns=HEADER).to_excel(book, sheet_name="March", index=False)
    assert preview_table(path, None, None, {}).sheet == "Notes"
    preview = preview_table(path, None, None, {}, [["what was sold"]])
    assert (preview.sheets, preview.sheet) == (["Notes", "March"], "March")
    assert preview.guess.text == ["What was sold"]


def test_each_offered_reading_gives_the_tree_that_it_states(tmp_path):
    rows = [["id", "name"], ["1", "Food"], ["11", "Bread"], ["2", "Tools"]]
    upload = as_upload(tmp_path, rows)
    preview, taxonomy = preview_code_list(upload, {})
    assert taxonomy is None and preview.columns == ["id", "name"]
    assert [reading.levels for reading in preview.readings] == [[2, 1], [3]]
    for reading in preview.readings:
        assert reading.doubts and "--" not in " ".join(reading.doubts)
        assert read_code_list(upload, reading.options).level_sizes == reading.levels


def test_the_readers_warnings_are_doubts(tmp_path):
    upload = as_upload(tmp_path, [["id", "parent"], ["A", ""], ["a", ""], ["A1", "A"]])
    [reading] = preview_code_list(upload, {})[0].readings
    assert reading.doubts[0].startswith("In codes.csv, ids that differ only in letter case")


def test_the_user_can_name_the_columns(tmp_path):
    rows = [["id", "name", "other"], ["1", "Food", "a"], ["11", "Bread", "b"], ["2", "Tools", "c"]]
    upload = as_upload(tmp_path, rows, "codes.xlsx")
    preview, _ = preview_code_list(upload, {"taxonomy_id": "id", "taxonomy_name": "other"})
    assert read_code_list(upload, preview.readings[0].options).name("11") == "b"
    preview, _ = preview_code_list(upload, {"taxonomy_id": "absent"})
    assert preview.problem.startswith("codes.xlsx has no columns named 'absent'")
    assert (preview.readings, preview.sheets) == ([], ["Sheet1"])


def test_a_cycle_is_offered_with_the_link_that_would_go(tmp_path):
    rows = [["id", "parent"], ["A", ""], ["B", "A"], ["C", "B"], ["B", "C"]]
    upload = as_upload(tmp_path, rows)
    [reading] = preview_code_list(upload, {})[0].readings
    assert "'C > B'" in reading.doubts[0]
    assert read_code_list(upload, reading.options).parents("B") == ["A"]


def test_a_branch_counts_a_class_with_two_parents_once_and_is_cut_short():
    links = {"top": ["a", "b"], "a": ["both"], "b": ["both", *(f"n{n}" for n in range(250))]}
    taxonomy = metatd.read_taxonomy(links)
    [top] = branch_of(taxonomy, None).classes
    assert (top.children, top.below) == (2, 253)
    branch = branch_of(taxonomy, "b")
    assert len(branch.classes) + branch.more == 251 and branch.more


def test_a_reader_that_dies_is_a_refusal():
    assert in_own_process(os.getpid) != os.getpid()
    with pytest.raises(metatd.InputError, match="Reading the file failed"):
        in_own_process(os._exit, 9)


def test_the_published_naics_workbooks_in_the_right_place_and_the_wrong_one(published):
    codes = published / "2-6 digit_2017_Codes.xlsx"
    index = published / "2017_NAICS_Index_File.xlsx"
    preview, naics = preview_code_list(Upload(codes, codes.name), {})
    [reading] = preview.readings
    assert (reading.classes, reading.levels[0], reading.doubts) == (2196, 20, [])
    guess = preview_table(index, None, None, {"": naics}).guess
    assert guess == Guess(None, ["INDEX ITEM DESCRIPTION"], {"": "NAICS17"})

    preview, taxonomy = preview_code_list(Upload(index, index.name), {})
    assert taxonomy is None and all(reading.doubts for reading in preview.readings)


def test_the_text_is_the_column_that_resembles_the_rows_class(tmp_path):
    tools = metatd.read_taxonomy({"id": ["T1", "T2"], "name": ["Hammers", "Drills"]}, layout="flat")
    rows = [["Title", "Example", "Code"]]
    for n in range(20):
        example, code = [("claw hammer", "T1"), ("drill press", "T2")][n % 2]
        rows.append([f"Workers of the trade that has the number {n}", f"{example} {n}", code])
    preview = preview_table(save(tmp_path / "tools.csv", rows), None, None, {"": tools})
    assert preview.guess == Guess(None, ["Example"], {"": "Code"})
