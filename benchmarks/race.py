"""The peers and metatd in turn, from the same matrices."""

import json
import os
import subprocess
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.tasks import EVERY_MEASURE, SMALL, THREADS, WORK, Task, chosen_systems
from benchmarks.timing import PREDICTION_RUNS, TRAINING_RUNS, fastest
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evaluation.measures import Measures
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor, even_batches
from metatd.ranking.label_selection import LabelSelector, tune_label_selector
from metatd.storage import file
from metatd.training.fitting import fit
from metatd.training.options import Options
from metatd.training.run import TrainingRun

# Each peer's title, and its function in peer.py. The slow ones run only on the small tasks.
QUICK_PEERS = {"PECOS": "pecos", "Bonsai": "bonsai", "napkinXC": "napkinxc"}
PEERS = QUICK_PEERS | {"HiClass": "hiclass", "LinearSVC": "linearsvc"}
PACKAGES = [
    "numpy<2",
    "scipy<1.14",
    "scikit-learn",
    "setuptools",
    "omikuji==0.5.2",
    "napkinxc==0.7.2",
    "hiclass==5.0.8",
]


def peers_python():
    """PECOS needs an old NumPy, and lists torch, which its linear models do without."""
    folder = Path(os.environ.get("METATD_PEERS", WORK / "peers"))
    python = folder / "bin" / "python"
    if not python.exists() or subprocess.run([python, "-c", "import pecos"]).returncode:
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, *PACKAGES], check=True)
        subprocess.run([*install, "--no-deps", "libpecos==1.2.8"], check=True)
    return python


def peer_command(peer):
    return [peers_python(), Path(__file__).with_name("peer.py"), peer, WORK, str(THREADS)]


def true_labels(task):
    """The test labels as class numbers. A label that the taxonomy lacks gets a new number."""
    numbers = dict(task.taxonomy.numbers)
    labels = [[numbers.setdefault(id, len(numbers)) for id in ids] for ids in task.test.labels]
    return CsrPattern.of(labels, len(numbers))


def quality(task, batches):
    measures = Measures(task.taxonomy)
    truths = iter(true_labels(task).tolists())
    for batch in batches:
        for ranked, count in zip(batch.ranked.tolists(), batch.label_counts, strict=True):
            measures.add(next(truths), ranked[:count], ranked)
    return measures.measures()[EVERY_MEASURE[task.name]]


def train(corpus, method, threads=THREADS):
    return fit(TrainingRun(corpus, Options(method=method), Executor(threads)))


def run_ours(task, corpus, method):
    pipeline, train_seconds = fastest(lambda: train(corpus, method), TRAINING_RUNS)
    predictor = Predictor(pipeline, PredictOptions())
    executor = Executor(THREADS)
    queries = [pipeline.query(share) for share in even_batches(task.test.content, executor)]

    def predict():
        fresh = map(replace, queries)  # Copies lack what an earlier run cached.
        return list(executor.map(predictor.answer_query, fresh))

    batches, predict_seconds = fastest(predict, PREDICTION_RUNS)
    return {
        "quality": quality(task, batches),
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / len(task.test) * 1e6,
        # Like the peers' sizes, this leaves out the vocabulary and the taxonomy.
        "megabytes": sum(map(len, file.pieces(pipeline.candidate_generator))) / 1e6,
    }


def export_matrices(task, corpus):
    """Returns the classes that the columns of y stand for."""
    classes = np.flatnonzero(corpus.labels.column_sizes())
    rows = corpus.with_names(np.arange(corpus.documents, dtype=np.int32))
    matrices = {
        "x": corpus.matrix.take(rows).to_scipy(),
        "y": corpus.labels.take(rows).to_scipy()[:, classes],
        "test": corpus.featurizer.transform(task.test.content).to_scipy(),
    }
    for name, matrix in matrices.items():
        sparse.save_npz(WORK / f"{name}.npz", matrix.sorted_indices(), compressed=False)
    paths = [
        [str(ancestor) for ancestor in reversed(task.taxonomy.distances_up(class_number))]
        for class_number in classes.tolist()
    ]
    (WORK / "paths.json").write_text(json.dumps(paths))
    return classes


def run_peer(task, classes, peer):
    command = peer_command(peer)
    with (WORK / f"{peer}.log").open("w") as log:
        subprocess.run(command, check=True, stdout=log, stderr=log)
    truth = true_labels(task)
    scores = CsrMatrix.from_scipy(sparse.load_npz(WORK / "scores.npz"))
    scored_classes = classes[scores.indices].astype(np.int32)
    ranked = scores.replace(indices=scored_classes, width=truth.width).ranked()
    # A peer's threshold is the best one in hindsight, and costs it no time.
    selector = tune_label_selector(ranked, truth, 10) if truth.sizes.max() > 1 else LabelSelector()
    batch = PredictionBatch(ranked, selector.counts(ranked))
    return {"quality": quality(task, [batch]), **timings_of_peer(len(task.test))}


def timings_of_peer(documents):
    timings = json.loads((WORK / "timings.json").read_text())
    return {
        "train_seconds": timings["train"],
        "predict_microseconds": timings["predict"] / documents * 1e6,
        "megabytes": timings["bytes"] / 1e6,
    }


def race(name):
    task = Task(name)
    corpus = task.corpus()
    classes = export_matrices(task, corpus)
    peers = PEERS if name in SMALL else QUICK_PEERS
    for system in chosen_systems(["beam", "meta-plus", *peers]):
        if system in PEERS:
            yield system, run_peer(task, classes, PEERS[system])
        else:
            yield system, run_ours(task, corpus, system)
