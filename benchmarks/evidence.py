"""What the names and each kind of evidence add to meta-plus, by training without them."""

from unittest.mock import patch

from benchmarks.race import quality, train
from benchmarks.tasks import THREADS, Data
from metatd.core.jobs.executor import Executor
from metatd.evidence.kinds import EVIDENCE
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor, shares_of

KINDS = ("names", "centroids", "neighbours", "priors")
TITLES = {"names": "name matching"}


def quality_of(data, corpus):
    predictor, executor = (
        Predictor(train(corpus, "meta-plus", effort="quick"), PredictOptions()),
        Executor(THREADS),
    )
    return quality(data, executor.map(predictor.answer, shares_of(data.test.content, executor)))


def evidence(task):
    data = Data(task)
    corpus = data.corpus(effort="quick")
    yield "meta-plus", quality_of(data, corpus)
    # Names are also training documents and a prior, so they are taken out of the taxonomy itself.
    nameless, blank = Data(task), ("",) * len(data.taxonomy)
    nameless.taxonomy = data.taxonomy.replace(names=blank, synonyms=blank, notes=blank)
    yield "without names", quality_of(nameless, nameless.corpus(effort="quick"))
    for kind in KINDS:
        with patch.object(EVIDENCE.load(kind), "learn", lambda data: None):
            yield f"without {TITLES.get(kind, kind)}", quality_of(data, corpus)
