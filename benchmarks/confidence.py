"""Whether the default's scores are probabilities, and whether its promised precision holds."""

from benchmarks.race import train
from benchmarks.tasks import THREADS, Task
from metatd.core.jobs.executor import Executor
from metatd.evaluation.evaluator import evaluate_on
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor

MEASURES = (
    "calibration_error",
    "expected_auto_share",
    "auto_answers",
    "auto_share",
    "auto_precision",
    "backed_off_precision",
    "answered_share",
    "mean_depth",
)


def confidence(name):
    task = Task(name)
    pipeline = train(task.corpus(), "meta-plus")
    predictor = Predictor(pipeline, PredictOptions(precision=0.9, back_off=True))
    measures = evaluate_on(predictor, task.test.batches(), Executor(THREADS))
    for measure in MEASURES:
        yield measure, measures[measure]
