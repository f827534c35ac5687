"""Every flag has its keyword, which does the same, and a message names what the caller can type."""

import inspect
import logging
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
import typer
from support.shop import read_csv, write_csv

import metatd
from metatd.api.keyword_messages import in_keywords
from metatd.api.train import TrainSpec
from metatd.cli.parser import application
from metatd.core.settings import settings_of

COMMANDS = dict(typer.main.get_command(application()).commands)
COMMANDS |= {f"project {name}": one for name, one in COMMANDS.pop("project").commands.items()}


def function_of(name):
    if name.startswith("project "):
        return getattr(metatd.Project, name.split()[1].replace("-", "_"))
    return getattr(metatd.Model, name, None) or getattr(metatd, name)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_its_keyword_with_the_same_default(name):
    keywords = inspect.signature(function_of(name)).parameters
    for flag in COMMANDS[name].params:
        if not flag.opts[0].startswith("--"):
            continue
        keyword = keywords[flag.opts[0][2:].replace("-", "_")]
        assert keyword.annotation is not keyword.empty
        if not flag.required:  # An empty list cannot be typed, so its flag has no default.
            assert (flag.default or None) == (keyword.default or None)


@pytest.mark.parametrize("command", [[], *map(str.split, COMMANDS)])
def test_help_shows_no_python_type(cli, command):
    assert not re.search(r"<(bool|str|int|float|list)", cli(*command, "--help").out)


def test_trains_help_leads_with_ten_flags_and_ends_with_the_papers(cli):
    def flags_in(*command):
        return re.findall(r"^[│|] [ *]*(--[a-z-]+)", cli(*command, "--help").out, re.MULTILINE)

    flags = flags_in("train")
    assert flags[:4] == ["--output", "--taxonomy", "--text", "--label"]
    assert flags.index("--help") == 10
    assert flags[-1] == "--scaling"
    assert "--scaling" not in flags_in("audit") + flags_in("migrate")


def test_the_reference_is_what_the_specs_say():
    maker = runpy.run_path(Path(__file__).parents[2] / "docs/make_reference.py")
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "Run: python3 run.py reference"


def test_a_keyword_overrides_like_even_where_it_is_the_default():
    texts = ["red apple", "hack saw", "odd one"]
    taxonomy = {"apple": None, "saw": None}
    labels = ["apple", "saw", "unlisted"]
    first = metatd.train(texts, labels, taxonomy, unknown_labels="skip", neighbours=False)
    assert metatd.train(texts, labels, like=first).info()["documents"] == 2
    with pytest.raises(metatd.InputError, match="'unlisted'"):
        metatd.train(texts, labels, like=first, unknown_labels="stop")
    again = metatd.train(texts, labels, like=first, neighbours=True)
    assert again.info()["recipe"]["options"]["neighbours"] is True


@pytest.mark.usefixtures("shop_files")
def test_python_takes_the_same_files_and_writes_the_same_outputs(cli):
    rows = Path("train.csv").read_text().replace("text,label", "größe,code")
    Path("latin.csv").write_text(rows, "latin-1")
    reading = {"text": "größe", "label": "code", "encoding": "latin-1"}
    flags = [word for name, value in reading.items() for word in (f"--{name}", value)]

    cli("train", "latin.csv", *flags, "--taxonomy", "taxonomy.csv", "-o", "theirs")
    model = metatd.train("latin.csv", taxonomy="taxonomy.csv", output="ours", **reading)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()

    cli("predict", "ours", "test.csv", "--precision", "0.9", "--top", "2", "-o", "theirs.csv")
    predictions = model.predict("test.csv", precision=0.9, top=2, output="ours.csv")
    assert Path("ours.csv").read_bytes() == Path("theirs.csv").read_bytes()
    assert [one.status for one in predictions] == [
        x["predicted_status"] for x in read_csv("ours.csv")
    ]

    cli("audit", "latin.csv", *flags, "--like", "ours", "-o", "their-audit.csv")
    frame = metatd.audit("latin.csv", like=model, output="our-audit.csv", **reading)
    assert Path("our-audit.csv").read_bytes() == Path("their-audit.csv").read_bytes()
    assert len(frame) == len(read_csv("our-audit.csv"))


@pytest.mark.usefixtures("shop_files")
def test_a_frame_is_read_as_its_file_is(model):
    frame = pd.read_csv("test.csv", dtype=str)
    measures = metatd.evaluate("shop.metatd", "test.csv")
    assert metatd.evaluate(model, frame) == measures
    assert metatd.evaluate(model, frame["text"], frame["label"]) == measures
    assert metatd.evaluate(model, [Path("test.csv")] * 2)["documents"] == 2 * len(frame)
    from_frame, from_file = (metatd.train(x, method="beam") for x in (frame, "test.csv"))
    assert from_frame.predict(frame) == from_file.predict("test.csv")
    model.predict(frame, output="out.csv")
    assert list(read_csv("out.csv")[0])[:3] == ["text", "label", "predicted_label"]


def test_classify_takes_fields_and_gives_reasons(shop):
    data = {"text": shop.texts, "sector": [label[0] for label in shop.labels]}
    model = metatd.train(data, shop.labels, shop.taxonomy, field="sector")
    row = {"text": shop.test_texts[0], "sector": "2"}
    prediction = model.classify(row["text"], field={"Sector": 2}, explain=True, top=1)
    assert prediction.suggestions == model.classify(row, top=1).suggestions
    assert prediction.explanations == model.explain(row)


@pytest.mark.usefixtures("shop_files")
def test_an_error_names_flags_on_the_command_line_and_keywords_in_python(model, refused):
    write_csv("odd.csv", [("--text", "label"), ("a", "000")])
    assert "with --text." in refused("train", "odd.csv", "-o", "m")
    with pytest.raises(metatd.InputError, match=r"are '--text', 'label'.* with text=\."):
        metatd.train("odd.csv")
    with pytest.raises(metatd.InputError, match=r"precision=0\.9"):
        model.predict(["a"], back_off=True)
    with pytest.raises(metatd.InputError, match=r"replace it with overwrite=True\.$"):
        model.save("odd.csv")
    with pytest.raises(metatd.InputError, match="For one text, use classify"):
        model.predict("goat cheese making")
    with pytest.raises(TypeError, match=r"train\(\) got an unexpected keyword argument 'colour'"):
        metatd.train(["a"], ["b"], colour="red")


def test_a_warning_names_keywords_in_python(caplog):
    with caplog.at_level(logging.WARNING, "metatd"):
        metatd.train(["a", "b"], ["x", "y"], method="beam", neighbours=False)
    assert "neighbours=False does not apply to beam" in caplog.text


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        (
            "Choose --multi-label or --single-label.",
            "Choose multi_label=True or multi_label=False.",
        ),
        ("--unknown-labels skip drops them.", "unknown_labels='skip' drops them."),
        ("The model's '--text' needs -o.", "The model's '--text' needs output=."),
        ("Add --forget 'a b.db' or --seed 3.", "Add forget='a b.db' or seed=3."),
        ("Run metatd calibrate.", "Run metatd.calibrate."),
        (
            "  --taxonomy-level Top --taxonomy-level 'Sub class' --taxonomy-name Title  # Nested",
            "  taxonomy_level=['Top', 'Sub class'], taxonomy_name='Title'  # Nested",
        ),
    ],
)
def test_how_flags_become_keywords(message, in_python):
    assert in_keywords(message, settings_of(TrainSpec)) == in_python
