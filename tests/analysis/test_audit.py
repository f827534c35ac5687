import json
import random
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from support.serving import MARKUP, serving
from support.shop import read_csv, write_csv

import metatd
from metatd.analysis.label_errors import log_odds_of_mistakes
from metatd.core.sparse import CsrMatrix, CsrPattern


def planted(labels, count, seed=0):
    """The first rows get another class."""
    rng = random.Random(seed)
    classes = sorted(set(labels))
    wrong = [rng.choice([id for id in classes if id != label]) for label in labels[:count]]
    return wrong + labels[count:]


def test_the_odds_of_a_case_worked_out_on_paper():
    """Of the slips from a, 0.35 go to its sibling b, and 0.65 anywhere among the other three."""
    taxonomy = metatd.read_taxonomy({"a": "x", "b": "x", "c": "y", "d": "y"})
    a, b, c, d = map(taxonomy.number, "abcd")
    classes = CsrPattern.of([[a, b, c, d]] * 2, len(taxonomy))
    scored = CsrMatrix(
        classes.offsets,
        classes.indices,
        classes.width,
        np.array([0.8, 0.1, 0.1, 0] * 2, np.float32),
    )
    odds = np.exp(log_odds_of_mistakes(scored, CsrPattern.of([[b], [c]], len(taxonomy)), taxonomy))
    assert odds == pytest.approx(
        np.array([0.8 * 0.35 + 0.9 * 0.65 / 3, 0.9 * 0.65 / 3]) / 0.1 / 19, rel=1e-4
    )


@pytest.mark.parametrize("method", ["meta-plus", "beam"])
def test_planted_mistakes_come_first_even_with_copies_that_share_them(shop, method):
    labels = planted(shop.labels, 45)
    frame = pd.DataFrame(
        {"text": [f"{t} {n}" for n in (1, 2) for t in shop.texts], "label": labels * 2},
        index=range(7, 1807),
    )
    found = metatd.audit(frame, taxonomy=shop.taxonomy, method=method)
    assert found[["text", "label"]].equals(frame)
    worst = np.argsort(-found["suspicion"].to_numpy())[:90] % 900
    assert np.mean(worst < 45) > 0.85
    assert np.mean(found["suggested_label"][:45] == shop.labels[:45]) > 0.9


def test_missing_and_surplus_labels(multi_shop):
    shop = multi_shop
    labels = [list(ids) for ids in shop.labels]
    several = [n for n, ids in enumerate(labels) if len(ids) > 1][:40]
    dropped = {n: labels[n].pop() for n in several[:20]}
    added = {}
    for n in several[20:]:
        tops = {label[0] for label in labels[n]}
        added[n] = next(label for label in ("000", "111", "222", "322") if label[0] not in tops)
        labels[n].append(added[n])
    found = metatd.audit(shop.texts, labels, shop.taxonomy)
    assert sum(label in found["missing_labels"][n] for n, label in dropped.items()) >= 13
    assert sum(label in found["surplus_labels"][n] for n, label in added.items()) >= 17
    assert (found["finding"] != "").sum() < 120


@pytest.mark.usefixtures("shop_files")
def test_from_a_file_through_review_to_the_finished_one(cli, refused, shop):
    rows = list(zip(shop.test_texts, planted(shop.test_labels, 3), strict=True))
    rows += [("", ""), (f"odd {MARKUP}", "000"), (f"Odd {MARKUP}", "111"), ("lost", "999")]
    swaps = {"010": "011", "011": "010"}
    rows += [
        (text, swaps[label])
        for text, label in zip(shop.texts[:200], shop.labels, strict=False)
        if label in swaps
    ]
    write_csv("theirs.csv", [("text", "label"), *rows])
    flags = ["--model", "shop.metatd", "-o", "queue.csv", "--json", "--report", "r.html"]
    summary = json.loads(cli("audit", "theirs.csv", *flags).out)
    assert summary["conflicts"] == [
        {"text": f"odd {MARKUP}", "labels": ["000 (1)", "111 (1)"], "rows": [303, 304]}
    ]
    assert [(pair["first"], pair["second"]) for pair in summary["confusions"]] == [("010", "011")]
    audited = read_csv("queue.csv")
    assert [(row["text"], row["label"]) for row in audited] == rows
    assert [row["suggested_label"] for row in audited[:3]] == shop.test_labels[:3]
    assert audited[300]["suspicion"] == ""
    assert audited[301]["conflicting_labels"] == "111"
    assert audited[303]["finding"] == "unknown label"
    page = Path("r.html").read_text()
    assert "<svg" in page
    assert MARKUP not in page
    with serving("shop.metatd", "--review", "queue.csv", "--ledger", "l.db") as address:
        response = httpx.post(f"{address}queue/next", json={"reviewer": "Ann"}, trust_env=False)
        row = response.json()["current"]
        assert row["cells"] == ["lost", "999"]
        body = {"reviewer": "Ann", "rows": [{"key": row["key"]}], "labels": ["222"]}
        httpx.post(f"{address}queue/decisions", json=body, trust_env=False).raise_for_status()
    merged = metatd.merge("queue.csv", "l.db")
    assert merged["final_label"].to_list() == [
        "222" if label == "999" else label for _, label in rows
    ]
    cli("train", "test.csv", "--like", "shop.metatd", "-o", "m")
    assert "was trained on test.csv" in refused("audit", "test.csv", "--model", "m")


def test_real_labels_that_are_swapped_at_random_come_first(corpora):
    rows = pd.read_csv(corpora / "naics/train.csv", dtype=str).sample(frac=1, random_state=0)
    count = len(rows) // 20
    rows["label"] = planted(rows["label"].tolist(), count)
    found = metatd.audit(rows, taxonomy=corpora / "naics/taxonomy.csv")
    assert np.mean(np.argsort(-found["suspicion"].to_numpy())[:count] < count) > 0.75
