"""Runs one peer, in the peers' own environment: python peer.py NAME FOLDER THREADS

It reads the matrices in FOLDER, and leaves its ranked scores and its timings there.
"""

import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse
from timing import PREDICTION_RUNS, TRAINING_RUNS, fastest

NAME = sys.argv[1]
FOLDER = Path(sys.argv[2])
THREADS = int(sys.argv[3])
STORE = FOLDER / "model"


def matrix(name):
    return sparse.csr_matrix(sparse.load_npz(FOLDER / f"{name}.npz"))


Y = matrix("y")
X = None if NAME.endswith("from_text") else matrix("x")
TEST = None if NAME.endswith("from_text") else matrix("test")
TOP = 10 if Y.getnnz(axis=1).max() > 1 else 5
timings = {}


def timed(name, work):
    result, seconds = fastest(work, TRAINING_RUNS if name == "train" else PREDICTION_RUNS)
    timings[name] = min(timings.get(name, np.inf), seconds)
    return result


def from_pairs(ranked):
    offsets = np.cumsum([0, *map(len, ranked)])
    classes, scores = zip(*(pair for pairs in ranked for pair in pairs), strict=True)
    return sparse.csr_matrix((scores, classes, offsets), shape=(len(ranked), Y.shape[1]))


def pairs_of(row):
    return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))


def pecos(features=lambda: X, test_features=lambda: TEST):
    from pecos.xmc import Indexer, LabelEmbeddingFactory
    from pecos.xmc.xlinear.model import XLinearModel

    def train():
        documents = features()
        centroids = LabelEmbeddingFactory.create(Y, documents, method="pifa", threads=THREADS)
        tree = Indexer.gen(centroids, indexer_type="hierarchicalkmeans", threads=THREADS)
        return XLinearModel.train(documents, Y, C=tree, threads=THREADS)

    timed("train", train).save(str(STORE))
    for layout in ("BINARY_SEARCH_CHUNKED", "HASH_CHUNKED"):
        model = XLinearModel.load(str(STORE), is_predict_only=True, weight_matrix_type=layout)
        predicted = timed(
            "predict", lambda m=model: m.predict(test_features(), only_topk=TOP, threads=THREADS)
        )
    return predicted


def pecos_from_text():
    from pecos.utils.featurization.text.vectorizers import Tfidf

    task = json.loads((FOLDER / "task.json").read_text())
    vectoriser = None

    def plain(columns):
        """Its vectoriser takes one column, and leaves letter case alone."""
        return [" ".join(cells).lower() for cells in zip(*columns, strict=True)]

    def features():
        nonlocal vectoriser
        texts = plain(task["train"].values()) + plain([task["names"]])
        settings = [{**terms, "threads": THREADS} for terms in task["terms"]]
        vectoriser = Tfidf.train(texts, {"base_vect_configs": settings, "threads": THREADS})
        return vectoriser.predict(texts, threads=THREADS)

    predicted = pecos(
        features, lambda: vectoriser.predict(plain(task["test"].values()), threads=THREADS)
    )
    vectoriser.save(str(STORE / "vectoriser"))
    return predicted


def bonsai():
    import omikuji

    with (FOLDER / "train.txt").open("w") as file:
        print(*X.shape, Y.shape[1], file=file)
        for row, labels in zip(X, Y, strict=True):
            features = (f"{column}:{value:.5g}" for column, value in pairs_of(row))
            print(",".join(map(str, labels.indices)), *features, file=file)
    settings = omikuji.Model.default_hyper_param()
    settings.cluster_balanced = False
    settings.cluster_k = 100
    settings.max_depth = 3
    path = str(FOLDER / "train.txt")
    model = timed("train", lambda: omikuji.Model.train_on_data(path, settings, n_threads=THREADS))
    model.save(str(STORE))
    rows = [pairs_of(row) for row in TEST]
    # It has no batch call in Python, but it releases the GIL.
    with ThreadPoolExecutor(THREADS) as pool:
        model.densify_weights(0.05)
        predicted = timed(
            "predict", lambda: list(pool.map(lambda row: model.predict(row, top_k=TOP), rows))
        )
    return from_pairs(predicted)


def napkinxc():
    from napkinxc.models import PLT

    model = PLT(str(STORE), threads=THREADS, seed=0)
    labels = [row.indices.tolist() for row in Y]
    timed("train", lambda: model.fit(X, labels))
    model.load()
    return from_pairs(timed("predict", lambda: model.predict_proba(TEST, top_k=TOP)))


def keep(model):
    STORE.mkdir()
    (STORE / "pickle").write_bytes(pickle.dumps(model))


def linearsvc():
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC

    model = OneVsRestClassifier(LinearSVC(dual=True), n_jobs=THREADS)
    timed("train", lambda: model.fit(X, Y.indices))
    weights = np.array([svm.coef_[0] for svm in model.estimators_], np.float32).T.copy()
    intercepts = np.array([svm.intercept_[0] for svm in model.estimators_], np.float32)
    keep(weights)
    best = timed("predict", lambda: (TEST @ weights + intercepts).argmax(axis=1))
    return from_pairs([[(label, 1.0)] for label in model.classes_[best]])


def hiclass():
    from hiclass import LocalClassifierPerParentNode
    from sklearn.svm import LinearSVC

    paths = json.loads((FOLDER / "paths.json").read_text())
    depth = max(map(len, paths))
    targets = np.array([path + path[-1:] * (depth - len(path)) for path in paths])
    # Two jobs are slower than one, since each node's job is sent all the data.
    model = LocalClassifierPerParentNode(LinearSVC(dual=True), n_jobs=1)
    timed("train", lambda: model.fit(X, targets[Y.indices]))
    keep(model)
    by_last = {path[-1]: label for label, path in enumerate(paths)}
    predicted = timed("predict", lambda: model.predict(TEST))
    return from_pairs([[(by_last[path[-1]], 1.0)] for path in predicted])


if __name__ == "__main__":
    shutil.rmtree(STORE, ignore_errors=True)
    peers = {
        peer.__name__: peer
        for peer in (pecos, pecos_from_text, bonsai, napkinxc, linearsvc, hiclass)
    }
    sparse.save_npz(FOLDER / "scores.npz", sparse.csr_matrix(peers[NAME]()), compressed=False)
    timings["bytes"] = sum(path.stat().st_size for path in STORE.rglob("*") if path.is_file())
    (FOLDER / "timings.json").write_text(json.dumps(timings))
    shutil.rmtree(STORE)
