import json
import random

import httpx
import numpy as np
import pytest
from support.serving import serving
from support.shop import read_csv, write_csv

import metatd


def with_fields(texts, labels, seed=0):
    """The aisle is the label's top class, and the price tells its last digit."""
    rng = random.Random(seed)
    return {
        "text": texts,
        "aisle": [int(label[0]) for label in labels],
        "price": [round(10 ** int(label[2]) * rng.uniform(1, 9), 2) for label in labels],
        "noise": [rng.choice("abcdefgh") for _ in labels],
    }


@pytest.fixture(scope="module")
def tested(vague_shop):
    return with_fields(vague_shop.test_texts, vague_shop.test_labels, 1)


@pytest.fixture(scope="module")
def fielded(vague_shop):
    data = with_fields(vague_shop.texts, vague_shop.labels)
    return metatd.train(
        data, vague_shop.labels, vague_shop.taxonomy, field=["aisle", "price", "noise"]
    )


def test_each_field_adds_and_a_missing_or_unseen_value_costs_little(
    fielded, vague_model, vague_shop, tested
):
    def accuracy(model, **changes):
        data = tested | {name: [value] * len(tested["text"]) for name, value in changes.items()}
        return metatd.evaluate(model, data, vague_shop.test_labels)["accuracy"]

    plain = accuracy(vague_model)
    assert accuracy(fielded) > accuracy(fielded, price=None) + 0.05 > plain + 0.06
    assert accuracy(fielded, aisle="99", price="unknown", noise=None) > plain - 0.02


def test_a_missing_column_is_said(fielded, caplog):
    assert fielded.predict(["anything"]) == fielded.predict({"text": ["anything"], "aisle": [None]})
    assert "no column 'price', so that field counts as missing" in caplog.text


def test_every_way_in_gives_the_same_answer(cli, fielded, tested):
    fielded.save("m")
    some = {name: cells[:20] for name, cells in tested.items()}
    expected = [p.to_dict() for p in fielded.predict(some)]
    rows = [dict(zip(some, cells, strict=True)) for cells in zip(*some.values(), strict=True)]
    typed = [
        (r["text"], f"{r['aisle']}.0", str(r["price"]).replace(".", ","), r["noise"].upper())
        for r in rows
    ]
    write_csv("new.csv", [("text", "Aisle", "PRICE", "noise"), *typed])
    lines = cli("predict", "m", "new.csv", "--output-format", "jsonl").out.splitlines()
    assert [json.loads(line)["labels"] for line in lines] == [p["labels"] for p in expected]
    with serving("m") as address:
        answered = httpx.post(f"{address}predict", json={"texts": rows}, trust_env=False).json()
    assert answered["predictions"] == expected
    flags = []
    for name in ("aisle", "price", "noise"):
        flags += ["--field", f"{name}={rows[0][name]}"]
    assert json.loads(cli("classify", "m", rows[0]["text"], *flags, "--json").out) == expected[0]
    assert "field " in cli("classify", "m", rows[0]["text"], *flags, "--explain").out
    assert any(r["name"] == "field aisle: lift" for r in fielded.explain(rows[0])[0]["evidence"])


def test_each_row_is_searched_within_its_own_class(vague_model, tested):
    tops = np.array(tested["aisle"][:200]).astype(str).tolist()
    tops[::7] = [""] * len(tops[::7])
    data = {"text": tested["text"][:200], "top": tops}
    options = {"precision": 0.9, "back_off": True}
    predictions = vague_model.predict(data, within_column="top", **options)
    for text, top, prediction in zip(*data.values(), predictions, strict=True):
        assert [prediction] == vague_model.predict([text], within=top, **options)


@pytest.mark.usefixtures("shop_files")
def test_within_column_from_files(cli, refused, shop):
    write_csv("new.csv", [("text", "top"), (shop.texts[0], "2"), (shop.texts[0], "31")])
    cli("predict", "shop.metatd", "new.csv", "--within-column", "top", "-o", "out.csv")
    assert all(row["predicted_label"].startswith(row["top"]) for row in read_csv("out.csv"))
    write_csv("new.csv", [("text", "top"), ("a", "7")])
    assert "lacks: '7'" in refused("predict", "shop.metatd", "new.csv", "--within-column", "top")
    assert "no column 'up'" in refused("predict", "shop.metatd", "new.csv", "--within-column", "up")
    assert "no column 'up'" in refused("train", "train.csv", "--field", "up", "-o", "m")
    assert "holds the labels" in refused("train", "train.csv", "--field", "label", "-o", "m")
