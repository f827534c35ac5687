"""What each way of reading meaning gives and costs, and how a model starts from a code list."""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

import metatd
from benchmarks.tasks import MEASURES, SMALL, THREADS, WORK, Data
from benchmarks.timing import fastest

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CODE_LISTS = {
    "jobbert": ("jobbert", ENGLISH),
    "melo-usa": ("melo/usa_q_en_c_en", ENGLISH),
    "melo-deu": ("melo/deu_q_de_c_de", MULTILINGUAL),
    "melo-esp": ("melo/esp_q_es_c_es", MULTILINGUAL),
}
ROWS = (0, 30, 100, 199, 200, 300, 1000)
SEEDS = 3
WHOLE_RANKING = 1000


def corpus_file(folder, name):
    return Path(os.environ.get("METATD_CORPORA") or sys.exit("Set METATD_CORPORA.")) / folder / name


def coded(folder, name):
    table = pl.read_csv(corpus_file(folder, name), infer_schema=False)
    return table["text"].to_list(), table["label"].str.split("|").to_list()


def ranking(model, texts, labels):
    """Any of a text's labels is right."""
    sums = np.zeros(3)
    answers = model.predict(texts, top=WHOLE_RANKING, threads=THREADS)
    for answer, own in zip(answers, labels, strict=True):
        ranks = np.array([n for n, s in enumerate(answer.suggestions, 1) if s.id in own])
        if len(ranks):
            precisions = np.arange(1, len(ranks) + 1) / ranks
            sums += ranks[0] == 1, 1 / ranks[0], precisions.sum() / len(set(own))
    return dict(zip(("accuracy", "mrr", "map"), (sums / len(texts)).tolist(), strict=True))


def choices(task):
    """Through the public functions, from the texts."""
    data = Data(task)
    train, test = data.texts()
    ways = {"`--effort quick`": {"effort": "quick"}, "the default": {}}
    if task in (*SMALL, "ndc"):  # On the others it is the default.
        ways["`--effort thorough`"] = {"effort": "thorough"}
    if task in SMALL:
        ways |= {"`--embeddings`": {"embeddings": ENGLISH}, "`--fine-tune`": {"fine_tune": ENGLISH}}
    for way, options in ways.items():
        given = train, data.training.labels, data.taxonomy
        model, seconds = fastest(
            lambda g=given, o=options: metatd.train(*g, threads=THREADS, **o), 1
        )
        model.save(path := WORK / "choice.metatd")
        measures = metatd.evaluate(model, test, data.test.labels, precision=0.9, threads=THREADS)
        _, predicting = fastest(lambda m=model: m.predict(test, threads=THREADS), 1)
        yield (
            way,
            {
                **{
                    name: measures[name]
                    for name in ("calibration_error", "auto_share", "auto_precision")
                },
                "quality": measures[MEASURES[task]],
                "train_seconds": seconds,
                "predict_microseconds": predicting / len(data.test) * 1e6,
                "megabytes": path.stat().st_size / 1e6,
            },
        )


def phrases(task):
    ways = {
        "`--effort quick`": {"effort": "quick"},
        "the default": {},
        "with phrases.csv as `--index`": {"index": corpus_file(task, "phrases.csv")},
    }
    train, test = coded(task, "train.csv"), coded(task, "test.csv")
    seen = {id for ids in train[1] for id in ids}
    of_seen = [[id for id in ids if id in seen] for ids in test[1]]
    for way, options in ways.items():
        model = metatd.train(*train, threads=THREADS, **options)
        measures = metatd.evaluate(model, *test, precision=0.9, threads=THREADS)
        yield (
            way,
            {name: measures[name] for name in ("auto_share", "auto_precision")}
            | ranking(model, *test)
            | {"map_of_seen": ranking(model, test[0], of_seen)["map"]},
        )


def cold(task):
    folder, encoder = CODE_LISTS[task]
    ways = {"words alone": {}, "`--embeddings`": {"embeddings": encoder}}
    for way, options in ways.items():
        model = metatd.train(
            taxonomy=corpus_file(folder, "taxonomy.csv"), threads=THREADS, **options
        )
        yield way, ranking(model, *coded(folder, "test.csv"))


def curve(task):
    """Each seed's larger samples hold its smaller ones."""
    taxonomy = metatd.read_taxonomy(corpus_file(task, "taxonomy.csv"))
    rows, (texts, labels) = (
        list(zip(*coded(task, "train.csv"), strict=True)),
        coded(task, "test.csv"),
    )
    for count in ROWS:
        accuracies = []
        for seed in range(SEEDS if count else 1):
            own = [rows[n] for n in np.random.default_rng(seed).permutation(len(rows))[:count]]
            given = [text for text, _ in own], [ids for _, ids in own]
            model = metatd.train(*given, taxonomy, seed=seed, threads=THREADS)
            accuracies.append(metatd.evaluate(model, texts, labels, threads=THREADS)["accuracy"])
        yield (
            str(count),
            {"mean": np.mean(accuracies), "lowest": min(accuracies), "highest": max(accuracies)},
        )
