"""What `train`, `predict` and `evaluate` make of Python objects."""

from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse import csr_array
from support.freeze import STORED

import metatd
from metatd.io.python_data import as_content

TEXTS, LABELS = ["red apple", "steel hammer", "wool shirt"], ["fruit", "tools", "clothes"]
MATRIX = np.eye(3, 5)


def answers(model, data):
    return [label for prediction in model.predict(data) for label in prediction.labels]


@pytest.mark.parametrize(
    "cell",
    [
        {"text": "pear"},
        [{"text": "pear"}],
        make_dataclass("Row", ["text"])("pear"),
        csr_array(MATRIX),
    ],
)
def test_an_object_is_not_read_as_its_printed_form(cell):
    with pytest.raises(metatd.InputError, match="row 2: expected a text"):
        metatd.train(TEXTS, LABELS).predict(["apple", cell])
    with pytest.raises(metatd.InputError, match=r"row 3: (expected a label|a label is an object)"):
        metatd.train(TEXTS, [*LABELS[:2], cell])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_a_table_needs_the_columns_that_the_model_was_trained_on(frame):
    model = metatd.train(frame({"text": TEXTS}), LABELS)
    assert answers(model, frame({"id": LABELS[::-1], "Text ": TEXTS})) == LABELS
    for columns in ({"note": TEXTS}, {"note": TEXTS, "id": LABELS}):
        with pytest.raises(metatd.InputError, match=r"no column 'text'.*'note'"):
            model.predict(frame(columns))
        with pytest.raises(metatd.InputError, match="no column 'text'"):
            metatd.evaluate(model, frame(columns), LABELS)


def test_columns_without_names_go_by_position(caplog):
    model = metatd.train(TEXTS, LABELS)
    assert answers(model, pd.DataFrame({"note": TEXTS})) == LABELS
    assert "the text is read from 'note'" in caplog.text
    with pytest.raises(metatd.InputError, match="no column 'text'"):
        model.predict(pd.DataFrame({"note": TEXTS, "id": LABELS}))
    pairs = metatd.train([text.split() for text in TEXTS], LABELS)
    assert answers(pairs, {"colour": ["red"], "thing": ["apple"]}) == ["fruit"]
    assert answers(metatd.train({"title": TEXTS}, LABELS), pd.DataFrame(TEXTS)) == LABELS
    old = metatd.load(STORED / "format-1/meta-plus.metatd")
    assert old.predict({"note": ["Straße"]}) == old.predict(["Straße"])


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(metatd.InputError, match="Several columns are named 'text'"):
        metatd.train(pd.DataFrame([["a", "b"], ["c", "d"]], columns=["text"] * 2), ["x", "y"])


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        csr_array,
        pd.DataFrame,
        pl.DataFrame,
        np.ndarray.tolist,
        lambda matrix: matrix.astype(object),
        lambda matrix: list(matrix > 0),
    ],
)
def test_a_matrix_is_many_rows_of_the_width_that_was_trained_on(form, tmp_path):
    metatd.train(MATRIX, LABELS).save(tmp_path / "m")
    model = metatd.load(tmp_path / "m")
    assert answers(model, form(MATRIX)) == LABELS
    for width in (4, 6):
        with pytest.raises(metatd.InputError, match=f"has {width} columns.*trained on 5"):
            model.predict(form(np.eye(3, width)))


def test_a_development_matrix_needs_the_same_width():
    with pytest.raises(metatd.InputError, match="has 6 columns"):
        metatd.train(MATRIX, LABELS, dev=(np.eye(3, 6), LABELS))


def test_a_file_of_features_has_no_width(cli):
    Path("data.svm").write_text("7 1:1\n8 2:1\n")
    cli("train", "data.svm", "-o", "m")
    assert answers(metatd.load("m"), np.eye(9)[1:3]) == ["7", "8"]
    metatd.train(MATRIX, LABELS).save("m")
    assert "tools" in cli("predict", "m", "data.svm").out


def test_numbers_with_gaps_are_not_taken_for_text():
    with pytest.raises(metatd.InputError, match="NaN"):
        metatd.train(pd.DataFrame({"a": [1, None, 3], "b": [4, 5, 6]}), LABELS)


def test_each_column_of_zeros_and_ones_is_a_class():
    assert answers(metatd.train(TEXTS, np.eye(3)), TEXTS) == ["0", "1", "2"]
    assert answers(metatd.train(TEXTS, pd.get_dummies(LABELS)), TEXTS) == LABELS


@pytest.mark.parametrize(
    "column", [lambda x: pd.Series(x, dtype="float32"), lambda x: pl.Series(x, dtype=pl.Float32)]
)
def test_a_column_of_short_floats_keeps_its_spelling(column):
    assert answers(metatd.train(TEXTS, column([1.1, 1.2, 3.0])), TEXTS) == ["1.1", "1.2", "3"]


def test_an_untidy_matrix_is_read_whole_and_left_as_it_was():
    given = [np.array([2, 0, 1, 3], np.float32), np.array([2, 1, 0, 2]), np.array([0, 4])]
    matrix = sparse.csr_array(tuple(own.copy() for own in given), shape=(1, 3))
    rows = as_content(matrix)
    assert (rows.indices.tolist(), rows.values.tolist()) == ([0, 2], [1, 5])
    assert [matrix.data.tolist(), matrix.indices.tolist()] == [own.tolist() for own in given[:2]]
