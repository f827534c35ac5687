"""The smaller timings: features, threads, one process, and Ctrl-C."""

import signal
import statistics
import subprocess
import sys
import time

from sklearn.feature_extraction.text import TfidfVectorizer

import metatd
from benchmarks.race import train
from benchmarks.tasks import THREADS, WORK, Data
from benchmarks.timing import TRAINING_RUNS, fastest
from metatd.core.jobs.executor import Executor
from metatd.features.analysers import TermRule, TextAnalyser
from metatd.features.featurizer import FeatureConfig
from metatd.features.vocabulary import fit_featurizer

METATD = [sys.executable, "-m", "metatd"]
SHORT_TEXT = "Einführung in die statistische Signalverarbeitung"


def features(data):
    """Lower-cased words by sublinear TF-IDF, for which the tests show equal results."""
    scheme = FeatureConfig(
        "", TextAnalyser(2, (TermRule(0, "word"), TermRule(1, "word"))), "smooth", True
    )
    batches, joined = (
        [batch.content for batch in data.training.batches()],
        data.training.content.joined(),
    )
    theirs = TfidfVectorizer(token_pattern=r"[^\W_]+", sublinear_tf=True)
    _, our_seconds = fastest(lambda: fit_featurizer(scheme, batches, Executor(THREADS)), 2)
    _, their_seconds = fastest(lambda: theirs.fit_transform(joined), 2)
    return {"features_seconds": our_seconds, "tfidfvectorizer_seconds": their_seconds}


def one_process(path):
    command = [*METATD, "classify", path, SHORT_TEXT]
    return statistics.median(
        fastest(lambda: subprocess.check_output(command), 1)[1] for _ in range(5)
    )


def interruption(data, after):
    """Seconds from Ctrl-C to the end of a training run."""
    flags = [
        "--text",
        "title",
        "--text",
        "abstract",
        "--label",
        data.name,
        "--taxonomy",
        data.files[2],
    ]
    command = [*METATD, "train", data.files[0], *flags, "-o", WORK / "interrupted.metatd"]
    with subprocess.Popen(
        command,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(after)
        process.send_signal(signal.SIGINT)
        return fastest(process.wait, 1)[1]


def latency(task):
    data = Data(task)
    corpus, results = data.corpus(), features(data)
    for method in ("beam", "meta-plus"):
        _, one = fastest(lambda m=method: train(corpus, m, threads=1), TRAINING_RUNS)
        pipeline, two = fastest(lambda m=method: train(corpus, m), TRAINING_RUNS)
        metatd.Model(pipeline).save(path := WORK / f"{task}-{method}.metatd")
        results[f"{method} speed-up"] = one / two
        results[f"{method} process"] = one_process(path)
    results["interruption_seconds"] = max(interruption(data, after) for after in (1.5, 3, 5))
    return results.items()
