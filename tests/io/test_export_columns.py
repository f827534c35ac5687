"""A project's export, read again: whose labels it holds, and what may replace it."""

import csv

import pytest

from metatd.api.specs import batches_in
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.io.documents.reading import ReadOptions
from metatd.io.outputs import Output, check_output
from metatd.io.predictions_table import export_columns
from metatd.io.sources import PythonRows

SOURCES = ["person", "given", "concordance", "model", "rule", "index", "repeat"]
BY_MACHINE = [False] * 3 + [True] * 4


def export(sources=SOURCES):
    """Two codes. People gave every row its second."""
    columns = {"text": [f"text {row}" for row in range(len(sources))]}
    for name, its_sources in {"Main job": sources, "trade": ["given"] * len(sources)}.items():
        columns |= {column: [name[0]] * len(sources) for column in export_columns(name)}
        columns[f"{name}_source"] = its_sources
    return columns


def saved(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def by_machine(source, label, is_sample=False):
    [batch] = batches_in([source], ReadOptions(Columns(label=(label,))), is_sample)
    return list(batch.by_machine or [False] * len(batch))


@pytest.mark.parametrize("label", ["Main job_label", "main JOB_label", "Main job_name"])
def test_only_peoples_labels_are_peoples(tmp_path, label):
    assert by_machine(saved(tmp_path / "a.csv", export()), label) == BY_MACHINE
    assert by_machine(PythonRows(export()), label) == BY_MACHINE


def test_each_code_has_its_own_sources():
    assert not any(by_machine(PythonRows(export()), "trade_label"))


def test_the_source_counts_without_the_other_columns():
    kept = {name: export()[name] for name in ("text", "Main job_label", "Main job_source")}
    assert by_machine(PythonRows(kept), "Main job_label") == BY_MACHINE


def test_a_users_own_source_column_is_not_ours():
    columns = {"text": ["a", "b"], "job_label": ["1", "2"], "job_source": ["census", ""]}
    assert by_machine(PythonRows(columns), "job_label") == [False, False]


def test_an_audit_of_an_export_does_not_make_its_labels_peoples():
    columns = export()
    columns["given_label"] = columns["final_label"] = columns["Main job_label"]
    columns["final_source"] = ["given"] * len(SOURCES)
    assert by_machine(PythonRows(columns), "given_label") == BY_MACHINE
    assert by_machine(PythonRows(columns), "final_label") == BY_MACHINE


def test_the_reviewed_rows_of_an_export_are_no_sample():
    reviewed = PythonRows(export(["person"] * 5))
    with pytest.raises(InputError, match="doubtful rows"):
        by_machine(reviewed, "Main job_label", is_sample=True)
    assert not any(by_machine(reviewed, "trade_label", is_sample=True))


def test_an_export_replaces_only_an_untouched_export(tmp_path):
    path = saved(tmp_path / "a.csv", export())
    check_output(path, Output.EXPORT)
    with pytest.raises(InputError, match="is not what predict writes"):
        check_output(path, Output.PREDICTIONS)
    for own in (export() | {"checked_at": SOURCES}, {"text": ["a"], "created_at": ["b"]}):
        with pytest.raises(InputError, match="is not what project export writes"):
            check_output(saved(path, own), Output.EXPORT)
