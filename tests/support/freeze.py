"""Stores models of the present format with their answers, for later versions to open.

From tests/, run: python -m support.freeze [NAME]...

It uses the public interface alone, and never replaces a file.
"""

import json
import random
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer

import metatd
from support import bilingual
from support.shop import ENCODER, make_shop
from support.tiny_encoder import words_of, write_tiny_encoder

STORED = Path(__file__).resolve().parent.parent / "stored"
ODD_TEXTS = ["Straße İstanbul ÉCOLE", "哺乳類の生態を調べる", "running runners ran", "C++ or C#"]
PAPER_METHODS = [
    *("metatd", "rcut", "scut", "one-vs-rest", "multiclass-svm", "min-score", "product-score"),
    *("restricted-voting", "threshold-reduction", "extended-multiplicative", "flattened"),
    "refined-experts",
]
JAPANESE = {
    "動物": "犬 猫 馬 牛 哺乳類 飼育 生態 獣医",
    "植物": "桜 松 稲 苔 栽培 花壇 種子 森林",
    "料理": "寿司 味噌 包丁 出汁 献立 天ぷら 漬物 弁当",
    "交通": "鉄道 電車 道路 空港 運転 切符 港湾 信号",
}


def shop_data(most_labels=1, shared_parents=False, **shape):
    """Texts, labels, a taxonomy, and new texts that are cut short, so that many are in doubt."""
    shop, rng = make_shop(most_labels, **shape), random.Random(0)
    rows = shop.taxonomy_rows()
    if shared_parents:
        shelves = [id for id in shop.taxonomy if len(id) == 2]
        rows += [(id, rng.choice(shelves), name) for id, _, name in rows[1::5] if len(id) == 3]
    taxonomy = [dict(zip(rows[0], row, strict=True)) for row in dict.fromkeys(rows[1:])]
    texts, asked = (
        [" ".join(text.split()[: rng.randint(2, 5) * most_labels]) for text in own]
        for own in (shop.texts, shop.test_texts[:40])
    )
    return texts + ODD_TEXTS, shop.labels + shop.labels[:4], taxonomy, asked + ODD_TEXTS


def titles_and_abstracts():
    texts, labels, taxonomy, asked = shop_data(2, documents=300, branching=(4, 8))

    def columns(own):
        return {"title": [t[:13] for t in own], "abstract": [f"{t} " * 12 for t in own]}

    return columns(texts), labels, taxonomy, columns(asked[-15:])


def japanese():
    rng = random.Random(0)
    words = {label: own.split() for label, own in JAPANESE.items()}
    anything = [word for own in words.values() for word in own]
    labels = rng.choices(list(words), k=330)
    texts = [
        "{}の{}と{}を調べた".format(*rng.sample(words[label], 2), rng.choice(anything))
        for label in labels
    ]
    return texts[:300], labels[:300], None, texts[300:]


def numbered_features():
    texts, labels, taxonomy, asked = shop_data(documents=210, branching=(2, 3))
    counter = HashingVectorizer(n_features=40, alternate_sign=False, norm=None)
    return counter.transform(texts), labels, taxonomy, counter.transform(asked).toarray().tolist()


def texts_with_a_field():
    """With an index, weights, groups, and texts that cannot be coded."""
    texts, labels, taxonomy, asked = shop_data(documents=400, branching=(3, 4))
    texts, labels = texts + ["n/a", "don't know"] * 5, labels + ["none"] * 10
    asked = [*asked[-15:], "N/A", "Goat farm"]
    sectors = [label[0] for label in labels]
    options = {"field": "sector", "index": {"goat farm": labels[0]}, "uncodable": "none"}
    options |= {"weight": [1 + row % 3 for row in range(len(texts))]}
    options |= {"group": [row // 2 for row in range(len(texts))]}
    asked = {"text": asked, "sector": sectors[: len(asked)]}
    return ({"text": texts, "sector": sectors}, labels, taxonomy, asked), options


def names_alone():
    _, _, taxonomy, _ = shop_data(documents=100, branching=(3, 4))
    return [], [], taxonomy, [f"a {row['name']}" for row in taxonomy]


def many_rows(most_labels=1):
    """Enough for a pruned search, and for word vectors."""
    return shop_data(most_labels, documents=3100, branching=(4, 3, 3))


def dated_rows():
    """The latest rows have fewer labels."""
    texts, labels, taxonomy, asked = many_rows(2)
    dates = ["2020-01-01"] * 2400 + ["2025-01-01"] * (len(texts) - 2400)
    labels = labels[:2400] + [own[:1] for own in labels[2400:]]
    return ({"text": texts, "date": dates}, labels, taxonomy, asked), {"text": "text"}


def cases():
    """By name: the data, and the options to train with."""
    large, small = {"documents": 700, "branching": (5, 5, 5)}, {"documents": 300, "noise": 1}
    few = shop_data(documents=600, branching=(2, 3))
    found = {
        # 125 leaves under 25 parents, so that the beam of 10 prunes.
        "large": (shop_data(**large), {"keep_examples": True}),
        "large-several-labels-and-parents": (shop_data(2, True, **large), {"features": "paper"}),
        "large-beam": (shop_data(**large), {"method": "beam", "calibrate": True}),
        "large-beam-several-labels": (
            shop_data(2, **large),
            {"method": "beam", "features": "paper"},
        ),
        "learnt-tree": (
            shop_data(documents=1100, branching=(540,)),
            {"features": "paper", "neighbours": False},
        ),
        "titles": (titles_and_abstracts(), {}),
        "japanese-words": (japanese(), {"language": "japanese"}),
        "japanese-characters": (japanese(), {}),
        "embeddings-with-neighbours": (
            shop_data(documents=240, branching=(3, 4)),
            {"embeddings": ENCODER, "features": "paper"},
        ),
        "vectors": (numbered_features(), {}),
        "office": texts_with_a_field(),
        "names-alone": (names_alone(), {}),
        "thorough": (few, {"effort": "thorough", "features": "paper"}),
        "pruned": (many_rows(), {}),
        "quick": (many_rows(), {"effort": "quick"}),
        "dated-with-several-labels": dated_rows(),
        "first-stage": (
            shop_data(documents=1200, branching=(2, 3)),
            {"embeddings": ENCODER, "neighbours": False},
        ),
        "to-a-depth": (shop_data(**small), {"depth": 2}),
        "calibrated": (few, {}),
        "to-publish": (few, {"min_rows": 3}),
        "two-languages": ((bilingual.TEXTS, bilingual.LABELS, bilingual.TAXONOMY, ["Sägen"]), {}),
        "tuned-encoder": (
            few,
            {"fine_tune": write_tiny_encoder(Path("tiny"), words_of(few[0])), "features": "paper"},
        ),
    }
    for method in PAPER_METHODS:
        options = {"method": method, "features": "paper"}
        found[f"one-label-{method}"] = shop_data(1, True, **small), options
        if method != "multiclass-svm":
            found[f"two-labels-{method}"] = shop_data(2, **small), options
    return found


def freeze(name, texts, labels, taxonomy, asked, options):
    model = metatd.train(texts, labels, taxonomy, **options)
    if name == "calibrated":
        shop = make_shop(documents=1500, branching=(2, 3))
        sample = [" ".join(text.split()[:3]) for text in shop.test_texts]
        model = metatd.calibrate(model, sample, shop.test_labels)
    facts = model.info()
    path = STORED / f"format-{facts['format']}" / f"{name}.metatd"
    if path.exists():
        return
    path.parent.mkdir(exist_ok=True)
    model.save(path)
    request = {"top": 3} | ({"precision": 0.8, "back_off": True} if facts["calibrated"] else {})
    found = model.predict(csr_array(asked) if name == "vectors" else asked, **request)
    predictions = [prediction.to_dict() for prediction in found]
    record = {"info": facts, "texts": asked, "request": request, "predictions": predictions}
    path.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, (data, options) in cases().items():
            if name in sys.argv[1:] or not sys.argv[1:]:
                freeze(name, *data, options)
