"""Accuracy on real data. These tests skip unless METATD_CORPORA names the corpora."""

import json

import pytest


@pytest.fixture
def measure(cli, corpora):
    def run(task, *flags, asked=()):
        if task in ("dewey", "bk", "gnd"):
            train, test = corpora / "tib/train.parquet", corpora / "tib/test.parquet"
            columns = ["--text", "title", "--text", "abstract", "--label", task]
            taxonomy = corpora / f"tib/{task}.csv"
        else:
            train, test, taxonomy = (
                corpora / task / f"{n}.csv" for n in ("train", "test", "taxonomy")
            )
            columns = []
        cli("train", train, *columns, "--taxonomy", taxonomy, *flags, "-o", "m.metatd")
        return json.loads(cli("evaluate", "m.metatd", test, *asked, "--json").out)

    return run


@pytest.mark.parametrize(
    ("task", "baseline", "quality", "gain"),
    [
        ("dewey", "rcut", "accuracy", 1.059),
        ("wordnet", "rcut", "accuracy", 1.059),
        ("bk", "scut", "micro_f1", 1.25),
    ],
)
def test_metatd_gains_what_the_paper_claims(measure, task, baseline, quality, gain):
    plain, meta = (
        measure(task, "--features", "paper", "--method", m) for m in (baseline, "metatd")
    )
    assert meta[quality] >= gain * plain[quality]


@pytest.mark.parametrize("the_papers_protocol", [False, True])
def test_the_multiclass_svm_reaches_the_papers_accuracy(cli, corpora, the_papers_protocol):
    folder = corpora / "lshtc-dry-run"
    flags = ["--dev", folder / "validation.txt", "--no-refit"] if the_papers_protocol else []
    taxonomy = ["--taxonomy", folder / "cat_hier.txt"]
    cli("train", folder / "train.txt", *taxonomy, "--method", "multiclass-svm", *flags, "-o", "m")
    assert (
        json.loads(cli("evaluate", "m", folder / "test.txt", "--json").out)["accuracy"]
        > 0.354 - 0.02
    )


@pytest.mark.parametrize(
    ("task", "quality", "least", "automatic"),
    [
        ("naics", "accuracy", 0.725, 0.58),
        ("unspsc", "accuracy", 0.528, 0.16),
        ("ndc", "accuracy", 0.716, 0.69),
        ("wordnet", "accuracy", 0.660, 0.41),
        ("dewey", "accuracy", 0.362, 0),
        ("bk", "micro_f1", 0.555, 0.15),
        ("gnd", "ndcg_at_5", 0.603, 0.10),
    ],
)
def test_the_default_beats_the_peers_and_keeps_its_promise(
    measure, task, quality, least, automatic
):
    measures = measure(task, asked=["--precision", "0.9"])
    assert measures[quality] >= least
    assert quality != "accuracy" or measures["calibration_error"] <= 0.03
    assert measures["auto_share"] >= automatic
    assert measures["auto_answers"] < 500 or measures["auto_precision"] >= 0.88
