"""Stores what programs can rely on in this release: flags, keywords, routes, output, a ledger.

From tests/, run: python -m support.freeze_interface
"""

import inspect
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import httpx
import typer

import metatd
from metatd.cli.parser import application
from metatd.estimator import HierarchicalClassifier
from support.freeze import STORED
from support.models import with_its_old_promise
from support.serving import serving
from support.shop import write_csv

MODEL = STORED / "format-1/large.metatd"
RELEASE = STORED / f"release-{metatd.__version__.partition('.')[0]}"
FUNCTIONS = [
    *(metatd.train, metatd.evaluate, metatd.load, metatd.read_taxonomy, HierarchicalClassifier),
    *(metatd.Model.predict, metatd.Model.explain, metatd.Model.save, metatd.Model.classify),
    *(metatd.audit, metatd.calibrate, metatd.check, metatd.compare, metatd.demo, metatd.merge),
    *(metatd.migrate, metatd.serve, metatd.totals, metatd.open, metatd.spark.predict),
    *(metatd.Model.predict_frame, metatd.Project.add_taxonomy, metatd.Project.add_batch),
    *(metatd.Project.train, metatd.Project.use, metatd.Project.change, metatd.Project.remove),
    *(metatd.Project.export, metatd.Project.history, metatd.Project.status),
]


def flags():
    """By command, each flag and whether it takes a value."""
    commands = typer.main.get_command(application()).commands
    of_project = {f"project {name}": one for name, one in commands["project"].commands.items()}
    return {
        name: {
            flag: not getattr(one, "is_flag", False)
            for one in command.params
            for flag in (*one.opts, *one.secondary_opts)
            if flag.startswith("-")
        }
        for name, command in (commands | of_project).items()
    }


def keywords():
    """By function, each parameter's default, and its place if it can be given by position."""
    return {
        function.__qualname__: {
            name: [repr(one.default), None if one.kind == one.KEYWORD_ONLY else place]
            for place, (name, one) in enumerate(inspect.signature(function).parameters.items())
        }
        for function in FUNCTIONS
    }


def write_queue():
    """queue.csv, in the current folder. Returns its texts."""
    texts = json.loads(MODEL.with_suffix(".json").read_text("utf-8"))["texts"][:6]
    write_csv(
        "queue.csv", [("key", "text", "label"), *zip("abcdef", texts, ["000"] * 6, strict=True)]
    )
    return texts


def exchanges():
    """A client's requests, each with its status and answer."""
    texts = write_queue()
    requests = [
        ("/health", None),
        ("/info", None),
        ("/classify", {"text": texts[0], "explain": True, "top": 1}),
        ("/classify", {"text": {"text": texts[1]}, "precision": 0.8, "within": ["1"]}),
        ("/classify", {"text": texts[1], "within": ["nowhere"]}),
        ("/predict", {"texts": texts, "precision": 0.8, "back_off": True, "top": 2}),
        ("/taxonomy?q=12&limit=3", None),
        ("/taxonomy/12", None),
    ]
    review = ["--review", "queue.csv", "--id", "key", "--ledger", "unused.db"]
    model = with_its_old_promise(MODEL, Path())
    with serving(model, *review) as address, httpx.Client(trust_env=False) as client:
        for route, body in requests:
            answer = client.request("POST" if body else "GET", address + route[1:], json=body)
            yield [route, body, answer.status_code, answer.json()]


def lasting(value):
    """Less what depends on the clock or the release."""
    if isinstance(value, dict):
        passing = "at", "rows_per_hour", "team_rows_per_hour", "modification_time", "version"
        return {key: lasting(item) for key, item in value.items() if key not in passing}
    return list(map(lasting, value)) if isinstance(value, list) else value


def workbench():
    """As `exchanges`, for the queue and other tools' APIs. Decisions go to ledger.db."""
    texts = write_queue()
    review = ["--review", "queue.csv", "--id", "key", "--ledger", "ledger.db", "--order", "file"]
    model = with_its_old_promise(MODEL, Path())
    with serving(model, *review) as address, httpx.Client(trust_env=False) as client:
        rows = client.get(f"{address}queue/rows").json()["rows"]
        a, b, c, d, e, _ = ({"rows": [{"key": row["key"]}], "reviewer": "one"} for row in rows)
        lesson = {"text": "goat cheese", "subjects": [{"uri": "urn:metatd:large:444"}]}
        requests = [
            ("/queue/next", {"reviewer": "one"}),
            ("/queue/decisions", a | {"labels": ["124"], "comment": "=Größe, surely"}),
            ("/queue/decisions", a | {"labels": ["123"], "reviewer": "two"}),
            ("/queue/decisions", b | {"action": "uncodable"}),
            ("/queue/decisions", c | {"labels": ["001"], "reviewer": "two"}),
            ("/queue/decisions", d | {"labels": ["222"]}),
            ("/queue/undo", {"reviewer": "one", "batch": 4}),
            ("/queue/decisions", e | {"action": "skip"}),
            ("/queue/rows?reviewer=one", None),
            ("/v1/projects", None),
            ("/v1/projects/large/suggest-batch?limit=2", {"documents": [{"text": texts[0]}]}),
            ("/v1/projects/large/learn", [lesson]),
            (
                "/reconcile/large?queries=" + json.dumps({"q": {"query": texts[0], "limit": 1}}),
                None,
            ),
        ]
        for route, body in requests:
            answer = client.request("POST" if body else "GET", address + route[1:], json=body)
            yield [route, body, answer.status_code, lasting(answer.json()) if answer.text else None]


def outputs():
    text = write_queue()[0]
    model = with_its_old_promise(MODEL, Path())
    for command, *rest in [
        ["classify", text, "--json", "--precision", "0.8"],
        ["evaluate", "queue.csv", "--json", "--precision", "0.8", "--back-off"],
        ["info", "--json"],
    ]:
        printed = subprocess.check_output([sys.executable, "-m", "metatd", command, model, *rest])
        yield json.loads(printed)


if __name__ == "__main__":
    RELEASE.mkdir()  # Refuses to replace the files of a release.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        record = {part.__name__: part() for part in (flags, keywords)}
        record |= {part.__name__: list(part()) for part in (exchanges, workbench, outputs)}
        shutil.copy("ledger.db", RELEASE)
    (RELEASE / "interface.json").write_text(json.dumps(record) + "\n")
    taxonomy = metatd.read_taxonomy({"a": "fruit", "p": "fruit"})
    estimator = HierarchicalClassifier(taxonomy, method="beam", cost=2.0)
    estimator.fit(["red apple", "green pear", "sour apple", "ripe pear"], ["a", "p", "a", "p"])
    (RELEASE / "estimator.pickle").write_bytes(pickle.dumps(estimator))
