"""The peers and metatd in turn, from the same matrices."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.tasks import MEASURES, SMALL, THREADS, WORK, Data
from benchmarks.timing import PREDICTION_RUNS, TRAINING_RUNS, fastest
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evaluation.measures import Measures
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor, shares_of
from metatd.ranking.label_selection import LabelSelector, tune_cut
from metatd.storage import file
from metatd.training.fitting import fit
from metatd.training.options import Options
from metatd.training.run import TrainingRun

PEERS = {"PECOS": "pecos", "Bonsai": "bonsai", "napkinXC": "napkinxc"}
SMALL_PEERS = {"HiClass": "hiclass", "LinearSVC": "linearsvc"}
PACKAGES = ["numpy<2", "scipy<1.14", "scikit-learn", "setuptools"]
PACKAGES += ["omikuji==0.5.2", "napkinxc==0.7.2", "hiclass==5.0.8"]


def peers_python():
    """PECOS needs an old NumPy, and lists torch, which its linear models do without."""
    folder = Path(os.environ.get("METATD_PEERS", WORK / "peers"))
    python = folder / "bin" / "python"
    if not python.exists() or subprocess.run([python, "-c", "import pecos"]).returncode:
        venv.create(folder, with_pip=True)
        for packages in (PACKAGES, ["--no-deps", "libpecos==1.2.8"]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def truth_of(data):
    numbers = dict(data.taxonomy.numbers)
    labels = [[numbers.setdefault(id, len(numbers)) for id in ids] for ids in data.test.labels]
    return CsrPattern.of(labels, len(numbers))


def quality(data, answers):
    evaluation, truths = Measures(data.taxonomy), iter(truth_of(data).tolists())
    for part in answers:
        for ranked, count in zip(part.ranked.tolists(), part.label_counts, strict=True):
            evaluation.add(next(truths), ranked[:count], ranked)
    return evaluation.measures()[MEASURES[data.name]]


def train(corpus, method, threads=THREADS, effort=Options.effort):
    return fit(TrainingRun(corpus, Options(method, effort=effort), Executor(threads)))


def run_ours(data, corpus, method):
    pipeline, train_seconds = fastest(lambda: train(corpus, method), TRAINING_RUNS)
    predictor, executor = Predictor(pipeline, PredictOptions()), Executor(THREADS)
    queries = [pipeline.query(part) for part in shares_of(data.test.content, executor)]

    def predict():
        fresh = map(replace, queries)  # Without what an earlier run cached.
        return list(executor.map(predictor.answer_query, fresh))

    answers, predict_seconds = fastest(predict, PREDICTION_RUNS)
    return {
        "quality": quality(data, answers),
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / len(data.test) * 1e6,
        # Like the peers' sizes, this leaves out the vocabulary and the taxonomy.
        "megabytes": sum(map(len, file.pieces(pipeline.candidate_generator))) / 1e6,
    }


def export(data, corpus):
    """Returns the classes that the columns of y stand for."""
    classes = np.flatnonzero(corpus.labels.column_sizes())
    test = corpus.featurizer.transform(data.test.content)
    rows = corpus.with_names(np.arange(corpus.documents, dtype=np.int32))
    matrices = {
        "x": corpus.matrix.take(rows).to_scipy(),
        "y": corpus.labels.take(rows).to_scipy()[:, classes],
        "test": test.to_scipy(),
    }
    for name, matrix in matrices.items():
        sparse.save_npz(WORK / f"{name}.npz", matrix.sorted_indices(), compressed=False)
    paths = [[str(n) for n in reversed(data.taxonomy.distances_up(c))] for c in classes.tolist()]
    (WORK / "paths.json").write_text(json.dumps(paths))
    return classes


def run_peer(data, classes, peer):
    command = [peers_python(), Path(__file__).with_name("peer.py"), peer, WORK, str(THREADS)]
    with (WORK / f"{peer}.log").open("w") as log:
        subprocess.run(command, check=True, stdout=log, stderr=log)
    truth = truth_of(data)
    found = CsrMatrix.from_scipy(sparse.load_npz(WORK / "scores.npz"))
    ranked = found.replace(
        indices=classes[found.indices].astype(np.int32), width=truth.width
    ).ranked()
    # A peer's threshold is the best one in hindsight, and costs it no time.
    cut = tune_cut(ranked, truth, 10) if truth.sizes.max() > 1 else LabelSelector()
    answers = [PredictionBatch(ranked, cut.counts(ranked))]
    return {"quality": quality(data, answers), **timings_of_peer(len(data.test))}


def timings_of_peer(documents):
    timings = json.loads((WORK / "timings.json").read_text())
    return {
        "train_seconds": timings["train"],
        "predict_microseconds": timings["predict"] / documents * 1e6,
        "megabytes": timings["bytes"] / 1e6,
    }


def race(task):
    """Yields each system's name with its results."""
    data = Data(task)
    corpus = data.corpus()
    classes = export(data, corpus)
    everyone = ["beam", "meta-plus", *PEERS, *(SMALL_PEERS if task in SMALL else ())]
    for name in os.environ.get("METATD_SYSTEMS", ",".join(everyone)).split(","):
        peer = (PEERS | SMALL_PEERS).get(name)
        result = run_peer(data, classes, peer) if peer else run_ours(data, corpus, name)
        print(task, name, *(f"{k} {v:.4g}" for k, v in result.items()), file=sys.stderr)
        yield name, result
