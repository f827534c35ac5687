"""The number of labels follows the latest rows."""

import datetime
import random

import numpy as np
import polars as pl
import pytest
from support.shop import make_vague_shop

import metatd
from metatd.io.dates import sortable_dates


def test_a_date_with_two_readings_gives_only_its_year():
    cells = ["2024-02-01", "2024/02/01 10:30", "20240201", datetime.date(2024, 2, 1), "2024-02"]
    assert sortable_dates(cells) == [20240201] * 4 + [20240200]
    assert sortable_dates(["01/02/2024", "1 Feb 2024", 2024]) == [20240000] * 3
    assert sortable_dates(["", None, "soon", "01/02/24"]) == [0] * 4


@pytest.mark.parametrize("is_file", [False, True])
def test_an_office_that_now_gives_more_labels_gets_more(tmp_path, is_file):
    shop = make_vague_shop(most_labels=3, documents=2900)
    rng = random.Random(0)
    years = [rng.choice([2020, 2020, 2024]) for _ in shop.texts]
    pairs = zip(shop.labels, years, strict=True)
    labels = [ids if year == 2024 else [rng.choice(ids)] for ids, year in pairs]
    rows = pl.DataFrame({"text": shop.texts, "label": labels, "Date": years})

    def trained_on(frame):
        frame.write_parquet(tmp_path / "rows.parquet")
        return metatd.train(tmp_path / "rows.parquet" if is_file else frame, taxonomy=shop.taxonomy)

    models = [trained_on(rows.drop("Date")), trained_on(rows)]
    counts = [np.mean([len(x.labels) for x in model.predict(shop.test_texts)]) for model in models]
    f1s = [metatd.evaluate(one, shop.test_texts, shop.test_labels)["micro_f1"] for one in models]
    assert counts[1] > counts[0]
    assert f1s[1] > f1s[0]
