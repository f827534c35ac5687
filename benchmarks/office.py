"""audit and migrate, on real rows."""

import random
import re
from collections import Counter, defaultdict

import numpy as np

import metatd
from benchmarks.tasks import THREADS, Task, corpora, single_label_rows
from benchmarks.timing import fastest
from metatd.analysis import auditing
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import identity
from metatd.io.documents.reading import ReadOptions
from metatd.io.sources import LabelledTable, PythonRows
from metatd.labels.index_entries import IndexOptions, read_index
from metatd.labels.resolver import LabelResolver
from metatd.training.options import Options

AUDIT_SEEDS = 3
CLEANLAB_SCORES = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")


def plant_errors(task, seed):
    """Swaps 5% of the labels, half of them for a sibling where there is one."""
    rng = random.Random(seed)
    texts, labels = single_label_rows(task.training)
    classes = sorted(set(labels))
    first_parent = {id: tuple(task.taxonomy.parents(id)[:1]) for id in classes}
    children = defaultdict(list)
    for id in classes:
        children[first_parent[id]].append(id)
    planted = np.zeros(len(labels), bool)
    for turn, row in enumerate(rng.sample(range(len(labels)), len(labels) // 20)):
        label = labels[row]
        siblings = [id for id in children[first_parent[label]] if id != label]
        if turn % 2 and siblings:
            labels[row] = rng.choice(siblings)
        else:
            labels[row] = rng.choice([id for id in classes if id != label])
        planted[row] = True
    return texts, labels, planted


def audit_once(task, seed):
    from cleanlab.rank import get_label_quality_scores

    texts, labels, planted = plant_errors(task, seed)
    taxonomy = task.taxonomy
    _, train_seconds = fastest(lambda: metatd.train(texts, labels, taxonomy, threads=THREADS))
    resolver = LabelResolver(taxonomy)
    score = auditing.out_of_fold(resolver, Columns(), Options(), None, Executor(THREADS))
    probabilities = None

    def score_and_keep(documents):
        """cleanlab gets the same probabilities as the audit."""
        nonlocal probabilities
        scored = score(documents)
        probabilities = scored[1]
        return scored

    def run_audit():
        table = LabelledTable.read([PythonRows(texts, labels)], ReadOptions(Columns()))
        return auditing.audit(table, resolver, Columns(), score_and_keep)

    def share_found(suspicions):
        most_suspicious = np.argsort(-np.asarray(suspicions))[: planted.sum()]
        return float(planted[most_suspicious].mean())

    audited, audit_seconds = fastest(run_audit)
    result = {
        "trainings": audit_seconds / train_seconds,
        "audit": share_found([finding.suspicion for finding in audited.findings]),
    }
    matrix = probabilities.to_scipy()
    classes = np.array([taxonomy.number(label) for label in labels])
    blocks = np.array_split(np.arange(len(labels)), 40)  # cleanlab needs a dense array.
    for method in CLEANLAB_SCORES:
        quality = [
            get_label_quality_scores(
                classes[rows], matrix[rows].toarray().astype(float), method=method
            )
            for rows in blocks
        ]
        result[method] = share_found(-np.concatenate(quality))
    return result


def audit(name):
    task = Task(name)
    runs = [audit_once(task, seed) for seed in range(AUDIT_SEEDS)]
    for measure in runs[0]:
        yield measure, float(np.mean([run[measure] for run in runs]))


def migrated_rows(task, taxonomy):
    """The old edition's rows that the new edition's index has too, with its codes as `truth`."""
    folder = corpora() / "editions"
    texts, labels = single_label_rows(task.training)
    test_texts, test_labels = single_label_rows(task.test)
    migrated = metatd.migrate(
        texts + test_texts,
        labels + test_labels,
        taxonomy,
        concordance=folder / "2017_to_2022_NAICS.csv",
        threads=THREADS,
    )
    index = read_index(folder / "2022_NAICS_Index_File.xlsx", IndexOptions(), Columns(), taxonomy)
    new_codes = defaultdict(set)
    for text, code in zip(*single_label_rows(index), strict=True):
        new_codes[identity(text)].add(code)
    rows = [row | {"truth": new_codes[identity(row["text"])]} for row in migrated.to_dicts()]
    return [row for row in rows if row["truth"]]


def word_overlap(text, name):
    text_words = set(re.findall(r"\w+", text.lower()))
    name_words = set(re.findall(r"\w+", name.lower()))
    return len(text_words & name_words) / len(text_words | name_words)


def editions(name):
    """`migrate` is scored by the new edition's index, which it is not given."""
    taxonomy = metatd.read_taxonomy(corpora() / "editions" / "naics-2022-taxonomy.csv")
    rows = migrated_rows(Task(name), taxonomy)
    unsplit = [row for row in rows if not row["predicted_choices"]]
    split = [row for row in rows if row["predicted_choices"]]
    automatic = [row for row in split if row["predicted_status"] == "auto"]
    successors = defaultdict(Counter)
    for row in split:
        successors[row["label"]].update(row["truth"])

    def predicted(row):
        return row["predicted_label"]

    def commonest(row):
        [(code, _)] = successors[row["label"]].most_common(1)
        return code

    def closest_name(row):
        choices = row["predicted_choices"].split("|")
        return max(choices, key=lambda code: word_overlap(row["text"], taxonomy.name(code)))

    cases = {
        "one successor": (unsplit, predicted),
        "split: `migrate`": (split, predicted),
        "split: those marked `auto`": (automatic, predicted),
        "split: the commonest successor, in hindsight": (split, commonest),
        "split: the name with the most words in common": (split, closest_name),
    }
    for title, (case_rows, answer) in cases.items():
        right = [answer(row) in row["truth"] for row in case_rows]
        yield title, {"rows": len(case_rows), "right": float(np.mean(right))}
