"""What each kind of evidence adds to meta-plus, by training without it."""

from unittest.mock import patch

from benchmarks.race import run_ours
from benchmarks.tasks import SMALL, Data
from metatd.training import meta_plus

ENCODER = "Xenova/all-MiniLM-L6-v2"


def evidence(task):
    data = Data(task)
    corpus = data.corpus()
    for kind in ("names", "centroids", "neighbours", "priors"):
        table = meta_plus.FROM_THE_TAXONOMY if kind == "names" else meta_plus.FROM_THE_LABELS
        with patch.dict(table, {kind: lambda data: None}):
            yield f"without {kind}", run_ours(data, corpus, "meta-plus", runs=1)["quality"]
    if task in SMALL:
        embedded = data.corpus(embeddings=ENCODER)
        yield "with embeddings", run_ours(data, embedded, "meta-plus", runs=1)["quality"]
