"""What each training option gains and costs, and how a model starts from a code list."""

from functools import partial

import numpy as np
import polars as pl

import metatd
from benchmarks.tasks import EVERY_MEASURE, SMALL, THREADS, WORK, Task, corpora
from benchmarks.timing import fastest

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Each task's folder and encoder.
CODE_LISTS = {
    "jobbert": ("jobbert", ENGLISH),
    "melo-usa": ("melo/usa_q_en_c_en", ENGLISH),
    "melo-deu": ("melo/deu_q_de_c_de", MULTILINGUAL),
    "melo-esp": ("melo/esp_q_es_c_es", MULTILINGUAL),
}
ROW_COUNTS = (0, 30, 100, 199, 200, 300, 1000)
SEEDS = 3
RANKING_LENGTH = 1000
MOST_SECONDS_TIMED = 10  # A slower model is timed on a share of the test file.


def read_rows(folder, name):
    table = pl.read_csv(corpora() / folder / name, infer_schema=False)
    return table["text"].to_list(), table["label"].str.split("|").to_list()


def ranking_measures(model, texts, labels):
    """Accuracy, mean reciprocal rank and mean average precision. Any true label is right."""
    sums = {"accuracy": 0.0, "mrr": 0.0, "map": 0.0}
    predictions = model.predict(texts, top=RANKING_LENGTH, threads=THREADS)
    for prediction, truth in zip(predictions, labels, strict=True):
        ranked = enumerate(prediction.suggestions, start=1)
        ranks = [rank for rank, suggestion in ranked if suggestion.id in truth]
        if ranks:
            precisions = [hits / rank for hits, rank in enumerate(ranks, start=1)]
            sums["accuracy"] += ranks[0] == 1
            sums["mrr"] += 1 / ranks[0]
            sums["map"] += sum(precisions) / len(set(truth))
    return {measure: total / len(texts) for measure, total in sums.items()}


def measure_choice(task, options):
    training = task.text_columns(task.training)
    test = task.text_columns(task.test)
    if task.training.dates:
        training["date"] = task.training.dates
    options = {"text": list(task.columns.text), "threads": THREADS, **options}
    train = partial(metatd.train, training, task.training.labels, task.taxonomy, **options)
    model, train_seconds = fastest(train)
    path = WORK / "choice.metatd"
    model.save(path)
    measures, seconds = fastest(
        lambda: metatd.evaluate(model, test, task.test.labels, precision=0.9, threads=THREADS)
    )
    stride = 1 + int(seconds // MOST_SECONDS_TIMED)
    timed = {name: cells[::stride] for name, cells in test.items()}
    predictions, predict_seconds = fastest(lambda: model.predict(timed, threads=THREADS))
    return {
        "calibration_error": measures["calibration_error"],
        "auto_share": measures["auto_share"],
        "auto_precision": measures["auto_precision"],
        "quality": measures[EVERY_MEASURE[task.name]],
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / len(predictions) * 1e6,
        "megabytes": path.stat().st_size / 1e6,
    }


def choices(name):
    task = Task(name)
    cases = {"`--effort quick`": {"effort": "quick"}, "the default": {}}
    if name in (*SMALL, "ndc"):  # On the others, the default already learns word vectors.
        cases["`--effort thorough`"] = {"effort": "thorough"}
    if name in SMALL:
        cases["`--embeddings`"] = {"embeddings": ENGLISH}
        cases["`--fine-tune`"] = {"fine_tune": ENGLISH}
    for title, options in cases.items():
        yield title, measure_choice(task, options)


def best(name):
    """A code list with no rows has only its accuracy and its time."""
    for title, options in {"the default": {}, "`--effort best`": {"effort": "best"}}.items():
        if name not in CODE_LISTS:
            yield title, measure_choice(Task(name), options)
            continue
        folder, _ = CODE_LISTS[name]
        taxonomy = corpora() / folder / "taxonomy.csv"
        train = partial(metatd.train, taxonomy=taxonomy, threads=THREADS, **options)
        model, seconds = fastest(train)
        measures = ranking_measures(model, *read_rows(folder, "test.csv"))
        yield title, {"quality": measures["accuracy"], "train_seconds": seconds}


def phrases(name):
    cases = {
        "`--effort quick`": {"effort": "quick"},
        "the default": {},
        "with phrases.csv as `--index`": {"index": corpora() / name / "phrases.csv"},
    }
    texts, labels = read_rows(name, "train.csv")
    test_texts, test_labels = read_rows(name, "test.csv")
    seen = {id for ids in labels for id in ids}
    seen_test_labels = [[id for id in ids if id in seen] for ids in test_labels]
    for title, options in cases.items():
        model = metatd.train(texts, labels, threads=THREADS, **options)
        measures = metatd.evaluate(model, test_texts, test_labels, precision=0.9, threads=THREADS)
        result = {
            "auto_share": measures["auto_share"],
            "auto_precision": measures["auto_precision"],
            **ranking_measures(model, test_texts, test_labels),
            "map_of_seen": ranking_measures(model, test_texts, seen_test_labels)["map"],
        }
        yield title, result


def cold(name):
    folder, encoder = CODE_LISTS[name]
    texts, labels = read_rows(folder, "test.csv")
    taxonomy = corpora() / folder / "taxonomy.csv"
    cases = {"words alone": {}, "`--embeddings`": {"embeddings": encoder}}
    for title, options in cases.items():
        model = metatd.train(taxonomy=taxonomy, threads=THREADS, **options)
        yield title, ranking_measures(model, texts, labels)


def curve(name):
    """Each seed's larger samples contain its smaller ones."""
    taxonomy = metatd.read_taxonomy(corpora() / name / "taxonomy.csv")
    texts, labels = read_rows(name, "train.csv")
    test_texts, test_labels = read_rows(name, "test.csv")
    for count in ROW_COUNTS:
        accuracies = []
        for seed in range(SEEDS if count else 1):
            rows = np.random.default_rng(seed).permutation(len(texts))[:count]
            sample_texts = [texts[row] for row in rows]
            sample_labels = [labels[row] for row in rows]
            model = metatd.train(sample_texts, sample_labels, taxonomy, seed=seed, threads=THREADS)
            measures = metatd.evaluate(model, test_texts, test_labels, threads=THREADS)
            accuracies.append(measures["accuracy"])
        result = {
            "mean": float(np.mean(accuracies)),
            "lowest": min(accuracies),
            "highest": max(accuracies),
        }
        yield str(count), result
