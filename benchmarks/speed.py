"""The public `train` and `predict` beside PECOS and version 1, each in a process of its own."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from unittest.mock import patch

from benchmarks.origin import ROOT
from benchmarks.race import export, run_peer
from benchmarks.tasks import MEASURES, THREADS, WORK, Data
from metatd.features.configs import GRAMS, PAIRS
from metatd.training.label_descriptions import name_documents

VERSION_1 = "0da1862"
BRIEF = ("naics", "unspsc", "ndc")  # One training of a few seconds would mostly time the noise.


def version_1_python():
    folder = Path(os.environ.get("METATD_VERSION_1", WORK / "version-1"))
    if not (folder / "bin" / "metatd").exists():
        venv.create(folder, with_pip=True)
        # Older pips refuse a URL with no host.
        source = f"metatd[serve] @ git+file://localhost{ROOT}@{VERSION_1}"
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", source], check=True)
    return folder / "bin" / "python"


def run_public(python, how):
    command = [python, Path(__file__).with_name("public.py"), how, WORK, str(THREADS)]
    own = python == sys.executable
    environment = {name: x for name, x in os.environ.items() if own or name != "PYTHONPATH"}
    return json.loads(subprocess.check_output(command, env=environment))


def export_texts(data, corpus):
    """PECOS gets the names as documents, and the kinds of terms that metatd would choose."""
    labels, rules = data.training.labels, corpus.featurizer.config.analyser.rules
    named = name_documents(data.taxonomy, {id for ids in labels for id in ids}, len(labels))
    terms = [{"ngram_range": (1, 1)}]
    if any(rule.group == PAIRS for rule in rules):
        [grams] = [(rule.shortest, rule.longest) for rule in rules if rule.group == GRAMS]
        terms = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": grams}]
    train, test = data.texts()
    task = {
        "train": train,
        "labels": labels,
        "test": test,
        "test_labels": data.test.labels,
        "names": named.content.joined(),
        "row_labels": [*labels, *named.labels],
        "terms": terms,
        "taxonomy": str(data.files[2]),
        "measure": MEASURES[data.name],
    }
    (WORK / "task.json").write_text(json.dumps(task))


def speed(task):
    data = Data(task)
    corpus = data.corpus(effort="quick")
    classes = export(data, corpus)
    export_texts(data, corpus)
    del corpus
    systems = {
        "beam": lambda: run_public(sys.executable, "beam"),
        "meta-plus": lambda: run_public(sys.executable, "meta-plus"),
        "PECOS": lambda: run_peer(data, classes, "pecos"),
        "meta-plus from text": lambda: run_public(sys.executable, "meta-plus from text"),
        "PECOS from text": lambda: run_peer(data, classes, "pecos_from_text"),
        "version 1 from text": lambda: run_public(version_1_python(), "meta-plus from text"),
    }
    runs = {"METATD_TRAINING_RUNS": "3" if task in BRIEF else "1"}
    for name in os.environ.get("METATD_SYSTEMS", ",".join(systems)).split(","):
        with patch.dict(os.environ, runs):
            result = systems[name]()
        print(task, name, *(f"{k} {v:.4g}" for k, v in result.items()), file=sys.stderr)
        yield name, result
