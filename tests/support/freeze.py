"""Stores small models of the present format with their predictions, for later versions to open.

From tests/, run: python -m support.freeze
"""

import json
from pathlib import Path

from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer

import metatd
from metatd.model.file import FORMAT
from support.shop import ENCODER, make_shop

ODD_TEXTS = ["Straße İstanbul ÉCOLE", "哺乳類の生態を調べる", "running runners ran"]
SETTINGS = {
    "meta-plus": {"keep_examples": True},
    "meta-plus-several-labels": {},
    "embeddings": {"embeddings": ENCODER, "neighbours": False},
    "beam-calibrated": {"method": "beam", "calibrate": True},
    "metatd": {"method": "metatd", "features": "paper"},
    "japanese": {"method": "rcut", "features": "paper", "language": "japanese"},
    "numbered-features": {"method": "multiclass-svm"},
    "min-score": {"method": "min-score"},
    "scut-several-labels": {"method": "scut"},
    "extended-multiplicative-several-labels": {"method": "extended-multiplicative"},
    "refined-experts": {"method": "refined-experts"},
}


def freeze(name, folder):
    shop = make_shop(1 + ("several" in name), documents=210, branching=(2, 3), noise=1)
    texts, labels = shop.texts + ODD_TEXTS, shop.labels + shop.labels[:3]
    asked = [" ".join(text.split()[:2]) for text in shop.test_texts[:5]] + ODD_TEXTS
    if name == "numbered-features":
        counter = HashingVectorizer(n_features=40, alternate_sign=False, norm=None)
        texts, asked = counter.transform(texts), counter.transform(asked).toarray().tolist()
    model = metatd.train(texts, labels, shop.taxonomy, **SETTINGS[name])
    model.save(folder / f"{name}.metatd")
    request = {"top": 2} | (
        {"precision": 0.9, "back_off": True} if model.info()["calibrated"] else {}
    )
    found = model.predict(csr_array(asked) if name == "numbered-features" else asked, **request)
    predictions = [prediction.to_dict() for prediction in found]
    record = {"info": model.info(), "texts": asked, "request": request, "predictions": predictions}
    (folder / f"{name}.json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    target = Path(__file__).parent.parent / "stored" / f"format-{FORMAT}"
    target.mkdir(parents=True)  # Refuses to replace the files of a released format.
    for each in SETTINGS:
        freeze(each, target)
