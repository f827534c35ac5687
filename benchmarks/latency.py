"""The smaller timings: features, threads, one process, and Ctrl-C."""

import os
import signal
import statistics
import subprocess
import time
from functools import partial

from sklearn.feature_extraction.text import TfidfVectorizer

import metatd
from benchmarks.race import train
from benchmarks.tasks import METATD, THREADS, WORK, Task
from benchmarks.timing import TRAINING_RUNS, fastest
from metatd.core.jobs.executor import Executor
from metatd.features.analysers import TermRule, TextAnalyser
from metatd.features.featurizer import FeatureConfig
from metatd.features.vocabulary import fit_featurizer

SHORT_TEXT = "Einführung in die statistische Signalverarbeitung"


def features(task):
    """Lower-cased words by sublinear TF-IDF, for which the tests show equal results."""
    analyser = TextAnalyser(2, (TermRule(0, "word"), TermRule(1, "word")))
    config = FeatureConfig("", analyser, "smooth", True)
    batches = [batch.content for batch in task.training.batches()]
    _, our_seconds = fastest(lambda: fit_featurizer(config, batches, Executor(THREADS)), runs=2)
    yield "features_seconds", our_seconds

    texts = task.training.joined_texts()
    vectorizer = TfidfVectorizer(token_pattern=r"[^\W_]+", sublinear_tf=True)
    _, their_seconds = fastest(lambda: vectorizer.fit_transform(texts), runs=2)
    yield "tfidfvectorizer_seconds", their_seconds


def seconds_to_classify(path, *flags):
    # An installed package has its bytecode, which a checkout may lack.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(WORK / "bytecode")}
    command = [*METATD, "classify", path, SHORT_TEXT, *flags]
    classify = partial(subprocess.check_output, command, env=os.environ | cached)
    classify()
    return statistics.median(fastest(classify)[1] for _ in range(5))


def seconds_to_stop(task, after):
    """From Ctrl-C to the end of a training run."""
    command = [*METATD, "train", *task.training_arguments(), "-o", WORK / "interrupted.metatd"]
    with subprocess.Popen(
        command,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        _, seconds = fastest(process.wait)
    return seconds


def latency(name):
    task = Task(name)
    corpus = task.corpus()
    yield from features(task)
    for method in ("beam", "meta-plus"):
        _, on_one_thread = fastest(partial(train, corpus, method, threads=1), TRAINING_RUNS)
        pipeline, on_two_threads = fastest(partial(train, corpus, method), TRAINING_RUNS)
        yield f"{method} speed-up", on_one_thread / on_two_threads
        path = WORK / f"{name}-{method}.metatd"
        metatd.Model(pipeline).save(path)
        yield f"{method} process", seconds_to_classify(path)
        yield f"{method} process with a flag", seconds_to_classify(path, "--json")
    yield "interruption_seconds", max(seconds_to_stop(task, after) for after in (1.5, 3, 5))
