"""The public `train` and `predict` beside PECOS, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from benchmarks.race import export_matrices, run_peer
from benchmarks.tasks import EVERY_MEASURE, LARGE, THREADS, WORK, Task, chosen_systems
from metatd.features.configs import GRAMS, PAIRS
from metatd.training.label_descriptions import name_documents

SYSTEMS = ("quick", "meta-plus", "PECOS")
SLOW_TASKS = ("wordnet", *LARGE)  # On the others, one training would mostly time noise.


def public_command(system):
    return [sys.executable, Path(__file__).with_name("public.py"), system, WORK, str(THREADS)]


def pecos_terms(corpus):
    """The settings that give PECOS's vectoriser the kinds of terms that metatd chose."""
    rules = corpus.featurizer.config.analyser.rules
    if not any(rule.group == PAIRS for rule in rules):
        return [{"ngram_range": (1, 1)}]
    [lengths] = [(rule.shortest, rule.longest) for rule in rules if rule.group == GRAMS]
    return [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": lengths}]


def export_texts(task, corpus):
    """PECOS gets the classes' names as documents."""
    labels = task.training.labels
    used_classes = {id for ids in labels for id in ids}
    names = name_documents(task.taxonomy, used_classes, len(labels))
    exported = {
        "train": task.text_columns(task.training),
        "labels": labels,
        "test": task.text_columns(task.test),
        "test_labels": task.test.labels,
        "names": names.joined_texts(),
        "terms": pecos_terms(corpus),
        "taxonomy": str(task.taxonomy_file),
        "measure": EVERY_MEASURE[task.name],
    }
    (WORK / "task.json").write_text(json.dumps(exported))


def speed(name):
    task = Task(name)
    corpus = task.corpus(effort="quick")
    classes = export_matrices(task, corpus)
    export_texts(task, corpus)
    del corpus  # The timed processes should have the memory.
    training_runs = "1" if name in SLOW_TASKS else "2"
    for system in chosen_systems(SYSTEMS):
        with patch.dict(os.environ, METATD_TRAINING_RUNS=training_runs):
            if system == "PECOS":
                result = run_peer(task, classes, "pecos_from_text")
            else:
                result = json.loads(subprocess.check_output(public_command(system)))
        yield system, result
