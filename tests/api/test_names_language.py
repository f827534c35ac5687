"""Class names in the language that is asked for, from the commands, the service and a project."""

import json

import pytest
from support.bilingual import LABELS, TAXONOMY, TEXTS
from support.opening import app_in_process, as_seen, bearer
from support.serving import in_process
from support.shop import read_csv, write_csv

import metatd
from metatd.storage.code_list import CodeList, ListedClass

GERMAN = {"accept-language": "de-DE,de;q=0.9,en;q=0.8"}


@pytest.fixture
def fruit(cli):
    model = metatd.train(TEXTS, LABELS, TAXONOMY)
    model.save("m")
    write_csv("new.csv", [("text",), *zip(TEXTS, strict=True)])
    return model


@pytest.mark.parametrize(
    ("language", "names"),
    [
        (None, ["Apples", "Pears", "Saws"]),
        ("en-US", ["Apples", "Pears", "Saws"]),
        ("de", ["Äpfel", "Pears", "Sägen"]),
        ("de-AT", ["Äpfel", "Pears", "Sägen"]),
        ("DE_ch", ["Äpfel", "Pears", "Sagi"]),
    ],
)
def test_only_the_names_change(fruit, language, names):
    best = [one.suggestions[0] for one in fruit.predict(TEXTS, names_language=language)]
    usual = [one.suggestions[0] for one in fruit.predict(TEXTS)]
    assert best == [one._replace(name=name) for one, name in zip(usual, names, strict=True)]


def test_tables_and_explanations(cli, fruit):
    cli("predict", "m", "new.csv", "--names-language", "de", "--top", 1, "-o", "out.csv")
    first = read_csv("out.csv")[0]
    assert first["predicted_name"] == first["predicted_1_name"] == "Äpfel"
    command = ["classify", "m", "crisp cox", "--names-language", "de", "--explain"]
    shown = cli(*command).out
    assert "Lebensmittel" in shown
    assert "Apples" not in shown
    why = json.loads(cli(*command, "--json").out)["explanations"][0]
    assert [step["name"] for step in why["path"]] == ["Lebensmittel", "Äpfel"]
    assert fruit.explain("crisp cox", names_language="fr")[0]["name"] == "Pommes"


def test_a_language_that_the_list_lacks_is_refused(refused, fruit, model):
    error = refused("predict", "m", "new.csv", "--names-language", "german")
    assert "language 'german'. Choose from 'en', 'de', 'de-ch'" in error
    with pytest.raises(metatd.InputError, match="state no language"):
        model.classify("anything", names_language="de")
    with pytest.raises(metatd.InputError, match="takes one tag"):
        fruit.predict(TEXTS, names_language=["de", "fr"])


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("de-DE,de;q=0.9", "Äpfel"),
        ("es, de;q=0.5, fr;q=0.7", "Pommes"),
        ("en-GB, de;q=0.9", "Apples"),
        ("de;q=0", "Apples"),
        ("es", "Apples"),
        ("*", "Apples"),
        (";;q=x,de;q=", "Apples"),
    ],
)
def test_the_service_follows_accept_language(fruit, header, name):
    with in_process("m") as client:
        client.headers["accept-language"] = header
        answer = client.post("classify", json={"text": "crisp cox"}).json()
        assert answer["suggestions"][0]["name"] == name
        assert client.get("taxonomy/f1").json()["name"] == name
        for query in (name, "apples"):
            assert [hit["name"] for hit in client.get("taxonomy", params={"q": query}).json()] == [
                name
            ]


def test_a_requests_own_language_overrules_the_header(fruit):
    with in_process("m") as client:
        body = {"texts": ["crisp cox"], "names_language": "fr"}
        answer = client.post("predict", json=body, headers=GERMAN).json()
        assert answer["predictions"][0]["suggestions"][0]["name"] == "Pommes"
        assert answer["warnings"] == []
        refusal = client.post("predict", json=body | {"names_language": "es"})
        assert refusal.is_client_error
        assert "Choose from 'en', 'de'" in refusal.json()["detail"]


@pytest.mark.parametrize("has_several_labels", [False, True])
def test_a_file_in_another_language_is_reviewed_and_merged(cli, has_several_labels):
    labels = [["f1", "t1"], ["f2", "t1"], ["t1"]] if has_several_labels else LABELS
    metatd.train(TEXTS * 6, labels * 6, TAXONOMY, method="one-vs-rest").save("m")
    write_csv("new.csv", [("text",), *zip(TEXTS, strict=True)])
    cli("predict", "m", "new.csv", "--names-language", "de", "-o", "german.csv")
    cli("predict", "m", "new.csv", "-o", "english.csv")
    predicted = read_csv("german.csv")
    assert ("|" in predicted[1]["predicted_name"]) == has_several_labels

    with in_process("m", review="german.csv", ledger="l.db", order="file") as client:
        row = client.post("queue/next", json={"reviewer": "Ann"}, headers=GERMAN).json()["current"]
        assert "Äpfel" in [one["name"] for one in row["labels"]]
        assert "Äpfel" in [one["name"] for one in row["suggestions"]]
        decision = {"reviewer": "Ann", "action": "label", "labels": ["t1"], "rows": [as_seen(row)]}
        assert client.post("queue/decisions", json=decision, headers=GERMAN).is_success
        for headers, name in ((GERMAN, "Sägen"), ({}, "Saws")):
            decided = client.get(f"queue/rows/{row['key']}", headers=headers).json()["current"]
            assert (
                decided["labels"] == decided["history"][0]["labels"] == [{"id": "t1", "name": name}]
            )

    for file in ("german.csv", "english.csv"):
        cli("merge", file, "--ledger", "l.db", "--accept-rest", "-o", "done.csv")
        done = read_csv("done.csv")
        assert (done[0]["final_name"], done[0]["final_source"]) == ("Saws", "person")
        expected = ["t1", *(row["predicted_label"] for row in predicted[1:])]
        assert [row["final_label"] for row in done] == expected


@pytest.mark.parametrize(
    ("names", "separator", "fits"),
    [
        ("Apples|Saws, files", "|", True),
        ("Äpfel, Saws, files", ",", True),
        ("Äpfel+Sägen", "+", True),
        ("Sägen|Äpfel", "|", False),
        ("Äpfel", "|", False),
        ("Äpfel|Sägen|Birnen", "|", False),
    ],
)
def test_joined_names_must_be_those_of_their_labels(names, separator, fits):
    classes = {
        "a": ListedClass(["Apples", "Äpfel"], []),
        "s": ListedClass(["Saws, files", "Sägen"], []),
    }
    assert CodeList(classes).are_named(["a", "s"], names, separator) == fits


def test_a_projects_pages_and_export(tmp_path):
    project = metatd.Project(tmp_path / "year")
    project.add_taxonomy("kind", TAXONOMY, text="text", label="kind")
    project.add_taxonomy("size", {"big": None, "small": None}, text="text", label="size")
    rows = {"id": list("abc"), "text": TEXTS, "kind": LABELS, "size": ["big", "small", "big"]}
    project.add_batch(rows, name="old")
    project.add_batch({"id": ["d"], "text": ["crisp"]}, name="new")

    assert list(project.export("old", names_language="de")["kind_name"]) == [
        "Äpfel",
        "Pears",
        "Sägen",
    ]
    with pytest.raises(metatd.InputError, match="no names in the language 'es'"):
        project.export("old", names_language="es")
    with app_in_process(project.folder) as client:
        client.headers.update(bearer(client.run_token) | GERMAN)
        record = client.post("batches/new/next", json={"reviewer": "Ann"}).json()
        assert record["codes"]["kind"]["current"]["suggestions"][0]["name"] == "Äpfel"
        tops = client.get("batches/new/kind/taxonomy").json()
        assert [one["name"] for one in tops] == ["Lebensmittel", "Werkzeuge"]
        assert "Apples" in client.get("batches/old/export").text
        assert "Pommes" in client.get("batches/old/export?names_language=fr").text
