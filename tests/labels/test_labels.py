import json
from pathlib import Path

import pytest
from support.shop import write_csv

import metatd
from metatd.data.taxonomy import Entry, build_taxonomy
from metatd.labels.matcher import LabelMatcher

TAXONOMY = build_taxonomy(
    {
        "A": Entry("Crops"),
        "B": Entry("Fish"),
        "0111": Entry("Café beans", ["A"], uri="http://example.org/c/7"),
        "A9": Entry("Other", ["A"]),
        "B9": Entry("Other", ["B"]),
    }
)


@pytest.mark.parametrize(
    ("label", "id"),
    [
        ("a9", "A9"),
        ("<https://example.org/c/7>", "0111"),
        ("http://example.org/elsewhere/0111", None),
        ("CAFÉ  beans", "0111"),
        ("A9 - Other", "A9"),
        ("Fish>other", "B9"),
        ("A > A9", "A9"),
        ("Fish > A9", None),
        ("Other", None),
        ("111", None),
    ],
)
def test_a_label_is_an_id_a_uri_a_name_or_a_path(label, id):
    assert LabelMatcher(TAXONOMY).match(label) == id


def test_unknown_labels_stop_with_their_count_rows_and_nearest_ids():
    with pytest.raises(metatd.InputError) as stopped:
        metatd.train(list("abcde"), ["A9", "111", "Other", "111", "A9;B9"], TAXONOMY)
    for phrase in (
        "4 labels (3 distinct)",
        "'111' (nearest: '0111') in row 2",
        "any of 'A9', 'B9'",
        "label_separator=",
    ):
        assert phrase in str(stopped.value)


def test_unknown_labels_can_be_skipped_or_added_under_their_prefix(caplog):
    data = ["red", "green", "blue"], ["A9", "B9.5", "B9|0111.2"], TAXONOMY
    assert metatd.train(*data, unknown_labels="skip").info()["documents"] == 2
    assert "Dropped 2 labels that the taxonomy lacks, and so 1 row" in caplog.text
    model = metatd.train(*data, unknown_labels="prefix")
    assert (model.taxonomy.parents("B9.5"), model.taxonomy.parents("0111.2")) == (["B9"], ["0111"])
    assert model.predict(["green"])[0].labels[0] == "B9.5"
    with pytest.raises(metatd.InputError, match="No id is a prefix"):
        metatd.train(["a", "b"], ["A9", "***"], TAXONOMY, unknown_labels="prefix")


def test_paths_and_level_columns_need_no_taxonomy(cli, refused):
    rows = [("wheat", "Crops", "Other"), ("cod", "Fish", "Other"), ("eel", "Fish", "n/a")]
    write_csv("levels.csv", [("text", "top", "sub"), *rows])
    write_csv(
        "paths.csv",
        [("text", "label"), ("wheat", "Crops>Other"), ("cod", "Fish > Other"), ("eel", "Fish")],
    )
    cli("train", "levels.csv", "--level", "top", "--level", "sub", "-o", "m")
    assert list(metatd.load("m").taxonomy) == ["Crops", "Fish", "Crops > Other", "Fish > Other"]
    for data in ("levels.csv", "paths.csv"):
        assert json.loads(cli("evaluate", "m", data, "--json").out)["accuracy"] == 1
    write_csv("gap.csv", [("text", "top", "sub"), ("x", "", "Other")])
    assert "row 2: level 1 is empty" in refused("evaluate", "m", "gap.csv")
    slashed = metatd.train(["wheat", "cod"], ["A/Other", "B/Other"], path_separator="/")
    assert slashed.taxonomy.parents("B/Other") == ["B"]


def test_labels_can_nest_by_their_own_prefixes(cli):
    Path("d.csv").write_text("text,label\nradio,621.38\nphysics,530\n")
    cli("train", "d.csv", "--taxonomy-layout", "prefix", "-o", "m")
    assert metatd.load("m").taxonomy.parents("621.38") == ["621.3"]


def test_rows_with_one_text_can_become_one_document():
    texts = ["red apple", "pear", "Red  apple"]
    labels = ["a", "p", "r"]
    assert not metatd.train(texts, labels).info()["multi_label"]
    merged = metatd.train(texts, labels, merge_duplicates=True)
    assert (merged.info()["documents"], merged.info()["multi_label"]) == (2, True)
    assert metatd.evaluate(merged, texts, labels)["documents"] == 2


def test_the_taxonomy_decides_whether_na_is_a_label(caplog):
    data = ["windhoek", "cape town", "unread", "lost"], ["NA", "ZA", "N/A", "None"]
    model = metatd.train(*data, {"NA": "AF", "ZA": "AF"}, method="beam")
    assert (model.info()["documents"], model.predict(["windhoek"])[0].labels) == (2, ["NA"])
    assert (
        "Took 2 labels as blank, since the taxonomy has no such class: 'N/A' in row 3"
        in caplog.text
    )
    measures = metatd.evaluate(model, *data)
    assert (measures["documents"], measures["accuracy"]) == (2, 1)
    assert len(metatd.train(*data, method="beam").taxonomy) == 4
    assert "Took 3 labels that may mean no label as classes: 'NA' in row 1" in caplog.text


def test_a_label_may_be_a_shorter_form_of_the_id():
    entries = {"03100000-2": Entry(), "gid://shop/c/aa-1": Entry(), "0111": Entry(notation="01110")}
    match = LabelMatcher(build_taxonomy(entries)).match
    assert [match(label) for label in ("03100000", "aa-1", "01110")] == list(entries)
    assert LabelMatcher(TAXONOMY).match("Fish > n/a") == "B"


def test_a_whole_number_with_a_point_is_its_code_unless_codes_have_dots():
    plain = metatd.train(["a", "b"], ["101.0", "102.0"], {"101": "10", "102": "10"})
    assert plain.predict(["a"])[0].labels == ["101"]
    with pytest.raises(metatd.InputError, match="lacks 1 label"):
        metatd.train(["a", "b"], ["3.0", "3.1"], {"3.1": "3", "3.2": "3"})
