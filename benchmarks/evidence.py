"""What the names and each kind of evidence add to meta-plus, by training without them."""

from unittest.mock import patch

from benchmarks.race import quality, train
from benchmarks.tasks import THREADS, Task
from metatd.core.jobs.executor import Executor
from metatd.evidence.kinds import EVIDENCE
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor, even_batches

TITLES = {
    "names": "without name matching",
    "centroids": "without centroids",
    "neighbours": "without neighbours",
    "priors": "without priors",
}


def quality_of(task, corpus):
    # They would stand in for what is left out. The corpus has no key phrases either.
    with patch.object(EVIDENCE.load("word vectors"), "learn", lambda data: None):
        predictor = Predictor(train(corpus, "meta-plus"), PredictOptions())
    executor = Executor(THREADS)
    return quality(task, executor.map(predictor.answer, even_batches(task.test.content, executor)))


def evidence(name):
    task = Task(name)
    corpus = task.corpus(effort="quick")
    yield "meta-plus", quality_of(task, corpus)

    # Names are also training documents and a prior, so they are taken out of the taxonomy itself.
    blank = ("",) * len(task.taxonomy)
    nameless = Task(name)
    nameless.taxonomy = task.taxonomy.replace(names=blank, synonyms=blank, notes=blank)
    yield "without names", quality_of(nameless, nameless.corpus(effort="quick"))

    for kind, title in TITLES.items():
        with patch.object(EVIDENCE.load(kind), "learn", lambda data: None):
            yield title, quality_of(task, corpus)
