import pytest
from support.models import learnt
from support.shop import write_csv

import metatd

ROWS = [("1", "red apple", "fruit"), ("2", "claw hammer", "fruit"), ("3", "hack saw", "tools")]
MENDED = [ROWS[0], ("2", "claw hammer", "tools"), ROWS[2], ("9", "ripe pear", "fruit")]


@pytest.fixture
def trained(cli):
    def train(rows, *flags):
        write_csv("data.csv", [("key", "text", "label"), *rows])
        messages = cli("train", "data.csv", "--method", "beam", *flags, "-o", "m").err
        return learnt("m"), messages

    return train


def test_a_correction_replaces_the_row_with_its_id_or_is_a_new_document(trained):
    decisions = [("2", "claw hammer", "fruit"), MENDED[3], MENDED[1]]
    write_csv("fixes.csv", [("key", "text", "label"), *decisions])
    model, messages = trained(ROWS, "--id", "key", "--corrections", "fixes.csv")
    assert model == trained(MENDED, "--id", "key")[0]
    assert "Corrected 1 row, and added 1 document" in messages


def test_without_ids_it_replaces_every_row_with_its_text(trained):
    write_csv("fixes.csv", [("text", "label"), ("Claw  Hammer", "tools"), MENDED[3][1:]])
    model, _ = trained([ROWS[1], *ROWS], "--corrections", "fixes.csv")
    assert model == trained([MENDED[1], *MENDED])[0]


def test_it_labels_a_row_that_had_no_label(trained):
    write_csv("fixes.csv", [("text", "label"), MENDED[3][1:]])
    model, _ = trained([*MENDED[:3], ("9", "ripe pear", "")], "--corrections", "fixes.csv")
    assert model == trained(MENDED)[0]


def test_a_row_with_the_id_and_another_text_keeps_its_label(trained):
    twins = [("2", "green plum", "fruit"), ("2", "wood glue", "tools")]
    write_csv("fixes.csv", [("key", "text", "label"), MENDED[1], ("2", "wood glue", "glues")])
    model, messages = trained([*ROWS, *twins], "--id", "key", "--corrections", "fixes.csv")
    assert model == trained([*MENDED[:3], twins[0], ("2", "wood glue", "glues")], "--id", "key")[0]
    assert "another text: row 5 of data.csv." in messages


def test_a_correction_with_no_text_fits_by_its_id(trained):
    write_csv("fixes.csv", [("key", "text", "label"), ("2", "", "tools")])
    model, _ = trained(ROWS, "--id", "key", "--corrections", "fixes.csv")
    assert model == trained(MENDED[:3], "--id", "key")[0]


def test_python_takes_the_same_file(tmp_path):
    write_csv(tmp_path / "fixes.csv", [("text", "label"), ("'=claw hammer", "tools")])
    texts, labels = ["red apple", "=claw hammer", "hack saw"], ["fruit", "fruit", "tools"]
    model = metatd.train(texts, labels, corrections=tmp_path / "fixes.csv")
    assert model.info()["documents"] == 3
    assert model.predict(["hammer"])[0].labels == ["tools"]
