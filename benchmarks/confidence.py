"""Whether the default's scores are probabilities, and whether its promised precision holds."""

from benchmarks.race import train
from benchmarks.tasks import THREADS, Data
from metatd.core.jobs.executor import Executor
from metatd.evaluation.evaluating import evaluate_on
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor


def confidence(task):
    data, request = Data(task), PredictOptions(precision=0.9, back_off=True)
    predictor = Predictor(train(data.corpus(), "meta-plus"), request)
    measures = evaluate_on(predictor, data.test.batches(), Executor(THREADS))
    names = list(measures)
    return [(name, measures[name]) for name in names[names.index("calibration_error") :]]
