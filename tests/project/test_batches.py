"""Adding code lists and batches, and getting the rows back."""

import datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from support.opening import app_in_process
from support.projects import SHOP, TRUTH, counts, exported, new_project, rows
from support.shop import read_csv, write_csv

import metatd
from metatd import InputError

ADDED = ["shelf_label", "shelf_name", "shelf_source", "shelf_model", "shelf_by", "shelf_at"]


def batch_names(project):
    return [batch["name"] for batch in project.status()["batches"]]


def test_a_first_coding_has_the_surest_of_what_predict_accepts(project):
    [version] = project.status()["taxonomies"][0]["versions"]
    model = metatd.load(project.folder / "models" / version["file"])
    predictions = model.predict(SHOP.test_texts[:400], precision=0.9)
    table = project.export("march")
    assert table.columns == ["id", "text", *ADDED]
    accepted = [one for one in predictions if one.status == "auto"]
    count = len(table.filter(shelf_source="model"))
    assert 50 < count <= len(accepted)
    least = sorted(one.suggestions[0].score for one in accepted)[-count]
    expected = [one.labels[0] if one.suggestions[0].score >= least else "" for one in predictions]
    assert table["shelf_label"].to_list() == expected
    for row in table.to_dicts():
        origin = [row[name] for name in ("shelf_name", "shelf_source", "shelf_model")]
        label = row["shelf_label"]
        assert origin == ([SHOP.taxonomy.name(label), "model", "1"] if label else ["", "", ""])
        assert bool(row["shelf_at"]) == bool(label)


def test_a_given_label_stands_even_where_the_model_disagrees(project):
    texts = SHOP.texts[:3]
    wrong = next(id for id in SHOP.labels if id != SHOP.labels[0])
    project.add_batch(rows([*texts, " "], code=[wrong, "", None, ""]), name="mixed")
    found = exported(project, "mixed")
    assert (found["r0"]["shelf_label"], found["r0"]["shelf_source"]) == (wrong, "given")
    assert found["r1"]["shelf_source"] in ("model", "")
    assert (found["r3"]["shelf_label"], found["r3"]["shelf_source"]) == ("", "blank")
    project.train()
    assert project.status()["taxonomies"][0]["versions"][-1]["rows"] == 1001


def test_two_codes_have_their_own_columns_and_one_export(cli, tmp_path):
    write_csv("shelves.csv", SHOP.taxonomy_rows())
    write_csv("sizes.csv", [("id", "name"), ("S", "small"), ("L", "large")])
    write_csv("rules.csv", [("pattern", "label"), ("tiny *", "S"), ("huge *", "L")])
    write_csv("new.csv", [("what", "how"), (SHOP.texts[0], "tiny one"), ("=1+1", "huge one")])
    cli("project", "add-taxonomy", "p", "shelf", "shelves.csv", "--text", "what")
    cli("project", "add-batch", "p", "new.csv", "--name", "first")
    # A code that is added later reaches the batches that are there.
    cli(
        "project", "add-taxonomy", "p", "size", "sizes.csv", "--text", "how", "--rules", "rules.csv"
    )
    cli("project", "export", "p", "first", "-o", "out.csv")
    first, second = read_csv("out.csv")
    assert list(first) == ["what", "how", *ADDED, *(x.replace("shelf", "size") for x in ADDED)]
    assert (first["shelf_label"], first["shelf_source"]) == ("", "")
    assert (first["size_label"], second["size_label"]) == ("S", "L")
    assert (second["size_source"], second["what"]) == ("rule", "'=1+1")
    assert "A rule gave it L large" in cli("project", "history", "p", "3").out
    assert "size: 2 automatic" in cli("project", "status", "p").out


def test_rows_that_differ_only_in_a_rules_column_are_not_identical(tmp_path):
    rules = [{"pattern": "north", "label": "000", "column": "region"}]
    project = new_project(tmp_path / "p", coded=0, rules=rules)
    project.add_batch(rows(["same", "same"], region=["south", "north"]), name="b")
    assert project.export("b")["shelf_label"].to_list() == ["", "000"]
    with pytest.raises(InputError, match="These rules read 'town'"):
        project.change("shelf", rules=[{"pattern": "x", "label": "000", "column": "town"}])
    project.change("shelf", rules=[{"pattern": "south", "label": "001", "column": "region"}])
    assert project.export("b")["shelf_label"].to_list() == ["001", ""]


def test_a_workbooks_cells_come_back_as_they_were(project, tmp_path):
    cells = ["007", SHOP.texts[0], 3, 2.5, datetime.datetime(2026, 3, 1, 12, 30), True, None]
    book = openpyxl.Workbook()
    book.active.append(["Returns for March"])
    book.active.append([])
    book.active.append(["id", "text", "count", "price", "seen", "ok", "note"])
    book.active.append(cells)
    book.active.append(["008", SHOP.texts[1], 4, 1.25, cells[4], False, "x"])
    book.save(tmp_path / "in.xlsx")
    project.add_batch(tmp_path / "in.xlsx")
    project.export("in", output=tmp_path / "out.xlsx")
    _, first, _ = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert list(first[:7]) == cells
    assert project.history("007")["records"][0]["row"] == 4


def test_parquets_types_and_nulls_come_back_as_they_were(project, tmp_path):
    frame = pl.DataFrame(
        {
            "id": pl.Series([1, 2], dtype=pl.UInt16),
            "text": SHOP.texts[:2],
            "amount": [Decimal("1.10"), None],
            "day": [datetime.date(2026, 1, 2), None],
            "wait": [datetime.timedelta(days=1, microseconds=5), None],
            "tags": [["a", "b"], []],
            "nested": [{"date": "x", "n": 1}, {"date": None, "n": 2}],
            "ratio": [float("inf"), None],
        }
    )
    frame.write_parquet(tmp_path / "in.parquet")
    project.add_batch(tmp_path / "in.parquet")
    project.export("in", output=tmp_path / "out.parquet")
    back = pl.read_parquet(tmp_path / "out.parquet").select(frame.columns)
    assert back.schema == frame.schema
    assert back.equals(frame)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (rows(["a"]), {"name": "March"}, "already has a batch named 'march'"),
        (rows(SHOP.test_texts[:400]), {"name": "april"}, "already, as the batch 'march'"),
        ({"id": ["1", "1"], "text": ["a", "b"]}, {"name": "b"}, "the id '1' in rows 1 and 2"),
        ({"words": ["a"]}, {"name": "b"}, "'text'"),
        (rows(["a"], code=["nonsense"]), {"name": "b"}, "lacks 1 label: 'nonsense'"),
        (rows(["a"]), {"name": "b", "label": "mine"}, "no column 'mine'"),
        (rows(["a"]), {"name": "b", "id": "number"}, "no column 'number'"),
        (rows(["a"]), {"name": "../b"}, "cannot be a batch's name"),
        (rows(["a"]), {"name": "b", "month": "March"}, "must be like 2026-03"),
    ],
)
def test_a_refused_batch_leaves_nothing(project, data, settings, message):
    before = project.export("march")
    with pytest.raises(InputError, match=message):
        project.add_batch(data, **settings)
    assert batch_names(project) == ["history", "march"]
    project.add_batch(rows(["other"], "x"), name="next")
    assert project.export("next")["text"].to_list() == ["other"]
    assert project.export("march").equals(before)


def test_the_same_command_twice_changes_nothing(project):
    before = project.export("march")
    project.add_taxonomy("shelf", SHOP.taxonomy, text="text", label="code")
    project.add_batch(rows(SHOP.test_texts[:400]), name="march")
    assert batch_names(project) == ["history", "march"]
    assert project.export("march").equals(before)
    with pytest.raises(InputError, match="already has a code named 'shelf'"):
        project.add_taxonomy("Shelf", SHOP.taxonomy, text="other")


def test_unknown_labels_can_count_as_uncoded(project):
    data = rows(["a", "b", "c"], code=["000", "nonsense", "000|nonsense"])
    project.add_batch(data, name="b", unknown_labels="skip")
    assert project.export("b")["shelf_source"].to_list() == ["given", "", ""]


def test_a_batch_may_name_its_columns_otherwise(project):
    data = {"what": SHOP.texts[:2], "mine": [SHOP.labels[0], ""]}
    project.add_batch(data, name="b", text="what", label={"shelf": "mine"})
    assert project.export("b")["shelf_source"][0] == "given"


def test_a_batch_that_lacks_one_codes_text_is_refused(project):
    project.add_taxonomy("other", SHOP.taxonomy, text="second")
    with pytest.raises(InputError, match="lacks 'second', the text for other"):
        project.add_batch(rows(["a"]), name="b")
    project.add_batch(rows(["a"]), name="b", taxonomy="shelf")
    assert project.export("b").columns == ["id", "text", *ADDED]


def test_an_export_that_is_added_again_teaches_none_of_the_machines_codes(project):
    export = project.export("march")
    project.remove(batch="march")
    project.add_batch(export, name="again", label="shelf_label")
    assert counts(project, "again")["given"] == 0


def test_an_export_replaces_only_an_export(project, tmp_path):
    write_csv(tmp_path / "mine.csv", [("text",), ("my own work",)])
    for path in (tmp_path / "mine.csv", project.folder / "project.db"):
        before = path.read_bytes()
        with pytest.raises(InputError):
            project.export("march", output=path, output_format="csv")
        assert path.read_bytes() == before
    for _ in range(2):
        project.export("march", output=tmp_path / "out.csv")
    assert len(read_csv(tmp_path / "out.csv")) == 400


def test_a_folder_with_other_files_does_not_become_a_project(refused, tmp_path):
    write_csv("list.csv", SHOP.taxonomy_rows())
    assert "has other files" in refused("project", "add-taxonomy", ".", "shelf", "list.csv")
    assert "missing.csv" in refused("project", "add-taxonomy", "p", "shelf", "missing.csv")
    assert "is not a project" in refused("project", "status", "p")
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


def test_a_removed_batch_is_unlearnt(project):
    texts = SHOP.texts[1000:1600]
    project.add_batch(rows(texts, code=["000"] * 600), name="wrong")
    project.train()
    project.use("shelf", 2)
    project.remove(batch="wrong")
    [taxonomy] = project.status()["taxonomies"]
    assert (taxonomy["version"], taxonomy["versions"][-1]["rows"]) == (3, 1000)
    automatic = [row for row in exported(project, "march").values() if row["shelf_label"]]
    assert {row["shelf_model"] for row in automatic} == {"3"}
    assert sum(row["shelf_label"] == TRUTH[row["text"]] for row in automatic) > 0.85 * len(
        automatic
    )
    project.add_batch(rows(texts[:5]), name="wrong")  # Its name is free again.


def test_the_stored_code_list_is_the_one_that_was_read(tmp_path):
    project = new_project(tmp_path / "p", coded=0, index={"special words": "010"})
    project.add_batch(rows(["Special words"]), name="b")
    [model] = (project.folder / "models").iterdir()
    assert metatd.load(model).taxonomy.entries() == SHOP.taxonomy.entries()
    assert project.export("b").row(0)[2:5:2] == ("010", "index")


def test_a_batchs_own_export_is_refused(project, tmp_path):
    project.export("march", output=tmp_path / "done.xlsx")
    with pytest.raises(InputError, match="is an export of the batch 'march'"):
        project.add_batch(tmp_path / "done.xlsx", label="shelf_label")
    assert batch_names(project) == ["history", "march"]


def test_the_review_hides_the_answers_that_a_file_came_with(project):
    earlier = {"predicted_label": ["000"], "x_label": ["1"], "x_name": ["a"], "x_source": ["model"]}
    project.add_batch(rows(["some text"], town=["Bath"], **earlier), name="again")
    with app_in_process(project.folder) as client:
        cells = client.get("batches/again/records/1").json()["record"]["cells"]
    assert [cell["column"] for cell in cells] == ["id", "text", "town"]
