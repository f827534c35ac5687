from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.shop import read_csv, write_csv

import metatd
from metatd.analysis.difference_estimator import Level, Population, Sample, estimate
from metatd.core.sparse import CsrMatrix, CsrPattern


def by_id(frame, column="estimate"):
    return dict(zip(frame["id"], frame[column], strict=True))


def test_the_correction_in_a_case_worked_out_on_paper():
    """The model gives a 0.8 of each of 1,000 rows, and people give it 60 of 100."""
    taxonomy = metatd.read_taxonomy({"a": None, "b": None})

    def probabilities(rows):
        return CsrMatrix(
            np.arange(rows + 1) * 2,
            np.tile(np.int32([0, 1]), rows),
            2,
            np.tile(np.float32([0.8, 0.2]), rows),
        )

    population = Population(Level.down_to(1, taxonomy))
    population.add(probabilities(1000), np.ones(1000))
    sample = Sample(
        probabilities(100), CsrPattern.of([[0]] * 60 + [[1]] * 40, 2), np.ones(100), True
    )
    total, low, high = estimate(population, sample, True)
    assert total == pytest.approx([600, 400], rel=1e-5)
    assert (high - low) / 2 == pytest.approx(1000 * 1.96 * (0.9 * 0.24 / 100) ** 0.5, rel=0.03)


@pytest.mark.parametrize("weighed", [False, True])
def test_intervals_cover_the_truth_under_a_shift_that_misleads_the_model(
    vague_model, vague_shop, weighed
):
    rng = np.random.default_rng(0)
    shop = vague_shop
    rows = [n for n, id in enumerate(shop.test_labels) if id[2] == "0" or rng.random() < 0.3]
    data = {"text": np.array(shop.test_texts)[rows], "label": np.array(shop.test_labels)[rows]}
    data["pay"] = rng.lognormal(8, 0.5, len(rows)) if weighed else np.ones(len(rows))
    truth = Counter()
    for label, pay in zip(data["label"], data["pay"], strict=True):
        truth[label] += pay

    def coverage(sample):
        found = metatd.totals(
            vague_model, data, depth=3, sample=sample, weight="pay" if weighed else None
        )
        assert found["estimate"].sum() == pytest.approx(truth.total())
        return np.mean(
            [
                low <= truth[id] + 1e-5 and truth[id] <= high + 1e-5
                for id, _, _, low, high in found.rows()
            ]
        )

    draws = (rng.choice(len(rows), 200, replace=False) for _ in range(15))
    samples = ({name: cells[draw] for name, cells in data.items()} for draw in draws)
    assert np.mean([coverage(sample) for sample in samples]) > 0.93
    without_sample = metatd.totals(vague_model, data, depth=3)
    assert {*without_sample["low"], *without_sample["high"]} == {None}


def test_children_add_up_to_their_parent_with_labels_on_any_level(shop):
    labels = [id[:2] if n % 9 == 0 else id for n, id in enumerate(shop.labels)]
    model = metatd.train(shop.texts, labels, shop.taxonomy)
    sample = shop.test_texts[:60], ["1", *shop.test_labels[1:60]]
    for given in (None, sample):
        top, middle, leaves = (
            by_id(metatd.totals(model, shop.test_texts, depth=n, sample=given)) for n in (1, 2, 3)
        )
        assert min(leaves.values()) >= 0
        for parents, children, length in ((top, middle, 1), (middle, leaves, 2)):
            for id, total in parents.items():
                below = [amount for child, amount in children.items() if child[:length] == id]
                assert total == pytest.approx(sum(below), abs=1e-4)


def test_a_sample_of_every_row_gives_the_true_counts(multi_model, multi_shop):
    shop = multi_shop
    found = metatd.totals(multi_model, shop.test_texts, sample=(shop.test_texts, shop.test_labels))
    truth = Counter(id[0] for labels in shop.test_labels for id in labels)
    for column in ("estimate", "low", "high"):
        assert by_id(found, column) == pytest.approx(truth, abs=1e-3)


@pytest.mark.usefixtures("shop_files")
def test_the_command(cli, refused, shop):
    said = cli(
        "totals", "shop.metatd", "test.csv", "--depth", "2", "-o", "t.csv", "--report", "r.html"
    ).err
    assert "there are no intervals" in said
    table = read_csv("t.csv")
    assert list(table[0]) == ["id", "name", "estimate", "low", "high"]
    assert {r["id"]: float(r["estimate"]) for r in table} == pytest.approx(
        Counter(id[:2] for id in shop.test_labels), abs=3
    )
    assert Path("r.html").read_text().count("<circle") == 12
    write_csv("few.csv", [("text", "label"), ("a", "000")])
    assert "needs 30" in refused("totals", "shop.metatd", "test.csv", "--sample", "few.csv")
    assert "from 1, the top, to 3" in refused("totals", "shop.metatd", "test.csv", "--depth", "4")


@pytest.mark.usefixtures("shop_files")
def test_a_finished_files_labels_are_not_passed_over_in_silence(cli, shop):
    write_csv("finished.csv", [("text", "final_label"), *((t, "000") for t in shop.test_texts)])
    finished, plain = (cli("totals", "shop.metatd", name) for name in ("finished.csv", "test.csv"))
    assert finished.out == plain.out
    assert ["final_label is not used" in run.err for run in (finished, plain)] == [True, False]
