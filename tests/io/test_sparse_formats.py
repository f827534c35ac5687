from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.datasets import dump_svmlight_file

import metatd
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import ReadOptions


def read(path, format=None):
    source = open_documents(path, ReadOptions(Columns(), format=format))
    documents = Documents.join(batch for batch, _ in source.batches)
    rows = documents.content
    pairs = [
        dict(zip(rows[n].tolist(), rows.slice_rows(n, n + 1).values.tolist(), strict=True))
        for n in range(len(rows))
    ]
    return list(zip(documents.labels, pairs, strict=True))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "29 0:202 9000000:1 7:2\n33 0:256 5:1\n",
            [(("29",), {9000000: 1, 7: 2}), (("33",), {5: 1})],
        ),
        ("545, 32 8:1 18:2\r\n\r\n0 3:1\r\n", [(("545", "32"), {8: 1, 18: 2}), ((), {3: 1})]),
        ("Data\n7 8:1 8:2\n", [(("7",), {8: 3})]),
        (
            "# note\n+1 qid:3 0:.5 2:1e1 # why\n0 1:-2\n-1\n",
            [(("1",), {0: 0.5, 2: 10}), (("0",), {1: -2}), (("-1",), {})],
        ),
        ("0 0:5 1:3\n1 0:6 1:2\n", [(("0",), {0: 5, 1: 3}), (("1",), {0: 6, 1: 2})]),
        ("0 0:7 5:1\n1 0:2 9:3\n", [(("0",), {0: 7, 5: 1}), (("1",), {0: 2, 9: 3})]),
        ("0, 2 4:1\n1 5:1\n", [(("0", "2"), {4: 1}), (("1",), {5: 1})]),
        ("2 9 4\n0,3 0:0.25 8:1\n 2:1\n", [(("0", "3"), {0: 0.25, 8: 1}), ((), {2: 1})]),
    ],
)
def test_each_format_is_told_from_its_content(tmp_path, content, expected):
    (tmp_path / "data.txt").write_text(content)
    assert read(tmp_path / "data.txt") == expected


def test_what_scikit_learn_writes_reads_back(tmp_path):
    matrix = random_array((50, 30), density=0.2, random_state=0).toarray()
    dump_svmlight_file(matrix, np.arange(50) % 3, str(tmp_path / "data.svm"), comment="made up")
    for row, (labels, pairs) in enumerate(read(tmp_path / "data.svm")):
        assert labels == (str(row % 3),)
        assert [pairs.get(c, 0) for c in range(30)] == pytest.approx(matrix[row])


@pytest.mark.parametrize(
    "line",
    ["3 4:x", "3 4:1:2", "3 4", "3 -4:1", "3 4:nan", "3 9999999999:1", "3 4:1e99", "3,,4 1:1"],
)
def test_a_malformed_line_is_reported_with_its_file_and_number(refused, line):
    Path("data.txt").write_text(f"1 1:1\n2 2:1\n\n{line}\n")
    assert "data.txt, line 4: " in refused("train", "data.txt", "-o", "m")


def test_a_repository_file_that_is_cut_short_is_refused(refused):
    Path("data.txt").write_text("3 5 2\n0 1:1\n1 2:1\n")
    assert "promises 3 documents" in refused("train", "data.txt", "-o", "m")


def test_counts_get_tf_idf_unless_they_are_weights_and_a_submission_comes_out(cli):
    Path("train.txt").write_text("3, 4 1:3 9:1\n5 2:1 9:1\n" * 6)
    Path("test.txt").write_text("0 2:1\n0 1:1\n")
    Path("hierarchy.txt").write_text("1 3\n1 4\n2 5\n")
    train = ["train", "train.txt", "--taxonomy", "hierarchy.txt", "--method", "scut", "-o", "m"]
    assert "TF-IDF" in cli(*train).err
    assert "given weights" in cli(*train, "--features", "weights").err
    submission = cli("predict", "m", "test.txt", "--output-format", "submission").out
    assert submission in ("Id,Predicted\n1,5\n2,3 4\n", "Id,Predicted\n1,5\n2,4 3\n")


def test_cycles_are_refused_or_broken_and_reported(tmp_path, caplog):
    (tmp_path / "hierarchy.txt").write_text("1 2\n2 3\n3 2\n3 3\n8 9\n9 8\n1 3\n")
    with pytest.raises(metatd.InputError, match="break_cycles=True"):
        metatd.read_taxonomy(tmp_path / "hierarchy.txt")
    taxonomy = metatd.read_taxonomy(tmp_path / "hierarchy.txt", break_cycles=True)
    parents = {id: taxonomy.parents(id) for id in taxonomy}
    assert parents == {"1": [], "2": ["1"], "3": ["1", "2"], "8": [], "9": ["8"]}
    assert "3 edges" in caplog.text
    assert "'9 > 8'" in caplog.text


def test_a_class_zero_that_shows_late_is_not_dropped_in_silence(refused):
    rows = "".join(f"{int(n < 70)} 0:{n + 1} 9:1\n" for n in range(80))
    Path("data.txt").write_text(rows)
    assert "line 71: label 0 is a class with --format svmlight" in refused("check", "data.txt")
    Path("data.svm").write_text(rows)
    assert read("data.svm")[-1] == read("data.txt", "svmlight")[-1] == (("0",), {0: 80, 9: 1})


def test_kaggles_files_keep_their_ids(cli):
    Path("train.csv").write_text("Data\n" + "3, 4 1:3 9:1\n5 2:1 9:1\n" * 6)
    Path("test.csv").write_text("Id,Data\n71,0 2:1\n72,0 2:3\n")
    assert read("train.csv")[0] == (("3", "4"), {1: 3, 9: 1})
    cli("train", "train.csv", "--method", "scut", "-o", "m")
    submission = cli("predict", "m", "test.csv", "--output-format", "submission").out
    assert submission == "Id,Predicted\n71,5\n72,5\n"
