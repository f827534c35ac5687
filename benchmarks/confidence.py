"""Whether the default's scores are probabilities, and whether its promised precision holds."""

from benchmarks.race import train
from benchmarks.tasks import THREADS, Data
from metatd.core.jobs.executor import Executor
from metatd.model.answering import Answerer
from metatd.model.evaluating import evaluate_on
from metatd.model.request import Request


def confidence(task):
    data, request = Data(task), Request(precision=0.9, back_off=True)
    answerer = Answerer(train(data.corpus(), "meta-plus"), request)
    measures = evaluate_on(answerer, data.test.batches(), Executor(THREADS))
    names = list(measures)
    return [(name, measures[name]) for name in names[names.index("calibration_error") :]]
