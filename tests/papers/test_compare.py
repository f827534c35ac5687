import json
import math
import statistics
from pathlib import Path

import pytest
from support.shop import make_shop, read_csv

import metatd
from metatd.data.documents import Documents, Texts
from metatd.papers.studies import growing_splits, random_split, summarise
from metatd.training.run import FitCache
from metatd.training.tree_trainer import TreeTrainer

COMPARE = ["compare", "train.csv", "--taxonomy", "taxonomy.csv"]
pytestmark = pytest.mark.usefixtures("shop_files")


def test_each_row_is_what_the_method_gives_alone(cli, shop, monkeypatch):
    fits = []
    train = TreeTrainer.train

    def spy(*arguments):
        fits.append(arguments)
        return train(*arguments)

    monkeypatch.setattr(TreeTrainer, "train", spy)
    methods = ["--methods", "rcut,scut,metatd:r=3"]
    shown = cli(*COMPARE, "--test", "test.csv", *methods, "-o", "out.csv", "--plot", "plot.png").out
    assert len(fits) == 2  # One holdout fit and one final fit serve all three.
    alone = [{"method": "rcut"}, {"method": "scut"}, {"method": "metatd", "r": 3}]
    for row, settings in zip(read_csv("out.csv"), alone, strict=True):
        model = metatd.train(shop.texts, shop.labels, shop.taxonomy, **settings)
        accuracy = metatd.evaluate(model, shop.test_texts, shop.test_labels)["accuracy"]
        model.save("alone.metatd")
        assert float(row["accuracy"]) == accuracy
        without_recipe = pytest.approx(Path("alone.metatd").stat().st_size - 1000, abs=1000)
        assert float(row["model_megabytes"]) * 1e6 == without_recipe
        assert f"{accuracy:.4f}" in shown
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_cached_fit_is_charged_once_to_each_method_that_reuses_it():
    cache = FitCache({"fit": ("weights", 7.0)})
    assert [cache.get("fit", None), cache.get("fit", None)] == ["weights"] * 2
    assert cache.get("new", lambda: 1) == cache.get("new", None)
    assert cache.reused_seconds == 7


def test_candidate_recall_grows_with_r(cli):
    make_shop(noise=25).write(Path())
    rows = json.loads(cli(*COMPARE, "--methods", "rcut", "--sweep-r", "1,2,4", "--json").out)
    assert [row["method"] for row in rows] == ["rcut", "metatd:r=1", "metatd:r=2", "metatd:r=4"]
    plain, one, two, every = (row["candidate_recall"] for row in rows)
    assert rows[0]["accuracy"] == plain == one < two < every == 1


def test_repeats_and_growing_classes_make_a_table_and_a_plot(cli):
    flags = ["--classes", "9,36", "--repeats", "2", "--meta-classifiers", "dual-svm"]
    shown = cli(*COMPARE, "--methods", "rcut", *flags, "-o", "out.json", "--plot", "plot.svg").out
    rows = json.loads(Path("out.json").read_text())
    assert [row["classes"] for row in rows] == [9, 9, 36, 36]
    assert "paired t-test of accuracy against rcut" in shown
    assert "Classes" in Path("plot.svg").read_text()


def test_the_paired_t_test_on_paper():
    scores = [(0.30, 0.32), (0.31, 0.35), (0.29, 0.32)]
    first, second = summarise(
        [[{"accuracy": score, "multi_label": False} for score in pair] for pair in scores]
    )
    assert (first["t"], second["accuracy"]) == (None, pytest.approx(0.33))
    assert second["deviation"] == pytest.approx(statistics.stdev([0.32, 0.35, 0.32]))
    t = 0.03 / (0.01 / math.sqrt(3))
    assert (second["t"], second["p"]) == pytest.approx((t, 1 - t / math.sqrt(2 + t * t)))


def test_splits_have_the_papers_shares_and_keep_identical_texts_together(shop):
    texts = tuple(shop.texts[n // 2] for n in range(120))
    documents = Documents(Texts((texts,)), [(f"c{n // 20}",) for n in range(120)], "", range(120))
    split = random_split(documents, seed=0)
    assert (len(split.training), len(split.test)) == (80, 40)
    assert not set(split.training.content.columns[0]) & set(split.test.content.columns[0])
    small, large = growing_splits(documents, [2, 5], seed=0)
    assert (len(large.training), len(large.development), len(large.test)) == (60, 20, 20)
    assert set(small.test.labels) < set(large.test.labels)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--methods", "metatd:q=1"], "Cannot read the setting 'q=1'"),
        (["--classes", "999"], "between 2 and 36"),
        (["--repeats", "3", "--test", "test.csv"], "make their own splits"),
        (["--plot", "plot.gif"], "Choose from"),
    ],
)
def test_bad_studies_are_refused(refused, flags, cause):
    assert cause in refused(*COMPARE, *flags)


def test_a_method_trains_alike_whatever_came_before_it(shop):
    """meta-plus needs a corpus with the order of words, and beam does not."""
    sizes = [
        metatd.compare(shop.texts, shop.labels, shop.taxonomy, methods=methods)["model_megabytes"]
        for methods in ("meta-plus", "beam,meta-plus")
    ]
    assert sizes[0][-1] == sizes[1][-1]
