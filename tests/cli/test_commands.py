"""The commands as a whole: their help, their flags, completion, and their Python functions."""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest
import typer
from support.serving import client_of, serving
from support.shop import read_csv, write_csv

import metatd
from metatd.cli.commands import COMMANDS
from metatd.cli.parser import application

EXAMPLES = {name: command.example for name, command in COMMANDS.items()}
PARSED = typer.main.get_command(application()).commands


def test_help_groups_the_commands_and_gives_each_an_example(cli):
    def words(*arguments):
        return " ".join(re.sub("[│|]", " ", cli(*arguments).out).split())

    shown = words("--help")
    titles = dict.fromkeys(command.group for command in COMMANDS.values())
    places = [shown.index(f" {title} ") for title in titles if title != "Code"]
    assert places == sorted(places)
    for name, example in EXAMPLES.items():
        *group, _ = name.split()
        assert f"$ metatd {example}" in words(*group, "--help")
        assert f"$ metatd {example}" in words(*name.split(), "--help")


@pytest.mark.usefixtures("shop_files")
def test_the_examples_run_in_order(cli, shop):
    write_csv("new.csv", [("text",), *zip(shop.test_texts)])
    Path("sample.csv").write_bytes(Path("test.csv").read_bytes())
    write_csv("edition.csv", [("id", "name"), *((f"n{id}", id) for id in shop.taxonomy)])
    write_csv("table.csv", [("old", "new"), *((id, f"n{id}") for id in shop.taxonomy)])
    for name, example in EXAMPLES.items():
        if name == "serve":
            with serving(*shlex.split(example)[1:]) as address:
                assert client_of(address).get("health").json()["review"]
        elif name not in ("demo", "open"):  # They have tests of their own.
            cli(*shlex.split(example))
    assert len(list(Path().glob("*.xlsx"))) == 6


def test_a_flag_takes_the_same_in_every_command():
    forms = defaultdict(set)
    for command in PARSED.values():
        for one in command.params:
            forms[one.opts[0]].add((one.metavar, one.multiple, getattr(one, "is_flag", False)))
    differing = {flag for flag, own in forms.items() if flag.startswith("-") and len(own) > 1}
    # A model or a table; a column, or with one text its cell; several to read, or one to keep.
    assert differing == {"--output", "--field", "--corrections"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("metatd c", {"check", "classify", "calibrate", "compare"}),
        ("metatd predict m --prec", {"--precision"}),
        ("metatd train --effort t", {"thorough"}),
    ],
)
def test_the_shell_completes(cli, monkeypatch, typed, offered):
    monkeypatch.setenv("_METATD_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert set(cli().out.split()) == offered


@pytest.mark.usefixtures("shop_files")
def test_check_classify_and_compare_answer_as_their_commands(cli, shop, model):
    def said(*arguments):
        return json.loads(cli(*arguments, "--json").out)

    files = "train.csv", "--taxonomy", "taxonomy.csv"
    assert metatd.check("train.csv", taxonomy="taxonomy.csv") == said("check", *files)
    assert metatd.check(taxonomy="taxonomy.csv") == said("check", *files[1:])
    facts = metatd.check(["a", "b", "c"], ["000", "000", "999"], shop.taxonomy)
    assert (facts["documents"], facts["unknown_labels"]["count"]) == (2, 1)

    text = shop.test_texts[0]
    one = model.classify(text, precision=0.8, top=2)
    assert one.to_dict() == said("classify", "shop.metatd", text, "--precision", 0.8, "--top", 2)

    cli("compare", *files, "--test", "test.csv", "--methods", "rcut,beam", "-o", "theirs.csv")
    rows, test = pd.read_csv("train.csv", dtype=str), (shop.test_texts, shop.test_labels)
    frame = metatd.compare(rows, taxonomy=shop.taxonomy, methods=["rcut", "beam"], test=test)
    assert isinstance(frame, pd.DataFrame)
    assert list(frame["accuracy"]) == [float(row["accuracy"]) for row in read_csv("theirs.csv")]


@pytest.mark.usefixtures("shop_files")
def test_serve_from_python_says_where_it_is(shop, model):
    program = "import logging, metatd; logging.basicConfig(level='INFO');"
    program += "metatd.serve('shop.metatd', port=0, token='secret')"
    with subprocess.Popen(
        [sys.executable, "-c", program], stderr=subprocess.PIPE, text=True
    ) as own:
        try:
            address = re.search(r"http://\S+", own.stderr.readline())[0]
            client = client_of(address, headers={"authorization": "Bearer secret"})
            answer = client.post("classify", json={"text": shop.texts[0]}).json()
        finally:
            own.kill()
    assert answer["labels"] == model.classify(shop.texts[0]).labels
    with pytest.raises(metatd.InputError, match="Save the model first"):
        metatd.serve(model)
