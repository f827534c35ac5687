"""What holds for every method."""

import json
import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.svm import LinearSVC
from support.by_hand import dense_weights
from support.shop import make_shop, write_csv

import metatd
from metatd.training.methods import METHODS

SINGLE_LABEL_ONLY = {"multiclass-svm"}
every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_it_learns_and_every_route_to_a_prediction_agrees(method, shop, cli):
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, method=method)
    assert metatd.evaluate(model, shop.test_texts, shop.test_labels)["accuracy"] > 0.8
    texts = [*shop.test_texts, "", "qqq"]
    batch = model.predict(texts)
    assert model.predict([]) == []
    assert all(0 <= s.score <= 1 for prediction in batch for s in prediction.suggestions)
    assert [model.predict([text])[0] for text in texts] == batch
    assert [p.labels for p in model.predict(texts, top=1)] == [p.labels for p in batch]
    model.save("m.metatd")
    assert metatd.load("m.metatd").predict(texts, threads=1) == batch
    assert pickle.loads(pickle.dumps(model)).predict(texts, threads=3) == batch
    write_csv("in.csv", [["text"], *([text] for text in texts)])
    lines = cli("predict", "m.metatd", "in.csv", "--output-format", "jsonl").out.splitlines()
    assert [json.loads(line) for line in lines] == [prediction.to_dict() for prediction in batch]


@pytest.mark.parametrize("method", sorted(METHODS.keys() - SINGLE_LABEL_ONLY))
def test_several_labels_are_told_from_the_data(method, multi_shop):
    shop = multi_shop
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, method=method)
    assert model.info()["multi_label"]
    least = 0.5 if method == "rcut" else 0.7  # R-cut reaches one leaf.
    assert metatd.evaluate(model, shop.test_texts, shop.test_labels)["micro_f1"] > least
    assert max(len(p.labels) for p in model.predict(shop.test_texts, max_labels=2)) <= 2


@every_method
@pytest.mark.slow
def test_one_seed_gives_the_same_bytes_on_any_number_of_threads(method, tmp_path):
    shop = make_shop(1 if method in SINGLE_LABEL_ONLY else 2, 6000, branching=(20, 2, 2))

    def stored(threads, seed=3):
        model = metatd.train(
            shop.texts, shop.labels, shop.taxonomy, method=method, threads=threads, seed=seed
        )
        model.save(tmp_path / "m")
        return (tmp_path / "m").read_bytes()

    assert stored(1) == stored(2) == stored(8) != stored(2, seed=4)


@every_method
def test_a_taxonomy_as_they_really_are(method):
    parents = {
        "food": None,
        "tools": None,
        "lonely": None,
        "unused": None,
        "fruit": "food",
        "apple": "fruit",
        "pear": "fruit",
        "empty": "fruit",
        "knife": ["food", "tools"],
        "saw": "tools",
        "chain": "saw",
        "link": "chain",
    }
    words = {"fruit": "mixed", "apple": "crisp", "pear": "soft", "knife": "blade", "link": "steel"}
    texts = [f"{word} {word} item{n}" for word in words.values() for n in range(9)]
    labels = [label for label in words for _ in range(9)]
    model = metatd.train([*texts, "single"], [*labels, "lonely"], parents, method=method)
    assert [p.labels for p in model.predict(list(words.values()))] == [[label] for label in words]


def test_the_override_gives_one_label_from_multi_label_data(multi_shop):
    shop = multi_shop
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, multi_label=False)
    assert {len(p.labels) for p in model.predict(shop.test_texts)} == {1}


def test_one_vs_rest_over_many_blocks_and_panels_is_linear_svc():
    shop = make_shop(documents=1500, branching=(300,))
    matrix = TfidfVectorizer().fit_transform(shop.texts)
    pipeline = metatd.train(matrix, shop.labels, method="one-vs-rest")._pipeline
    classifiers = pipeline.candidate_generator.classifiers
    expected = LinearSVC().fit(matrix, shop.labels)
    tree = classifiers.tree
    order = [pipeline.taxonomy.ids[number] for number in tree.classes[tree.children.indices]]
    assert order == expected.classes_.tolist()
    columns = pipeline.featurizer.hashes.astype(int)
    np.testing.assert_allclose(dense_weights(classifiers), expected.coef_[:, columns], atol=0.06)


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_a_matrix_takes_the_place_of_texts(shop, vectorizer):
    features = vectorizer().fit(shop.texts)
    model = metatd.train(features.transform(shop.texts), shop.labels, shop.taxonomy)
    test = features.transform(shop.test_texts)
    assert metatd.evaluate(model, test, shop.test_labels)["accuracy"] > 0.9
    assert model.predict(test.toarray()) == model.predict(test)
    with pytest.raises(metatd.InputError, match="cannot read text"):
        model.predict(["words"])


def test_without_a_final_fit_the_development_set_teaches_no_words(shop):
    extra = (["zzzz"] * 5 + shop.test_texts, ["000"] * 5 + shop.test_labels)
    settings = {"method": "metatd", "features": "paper", "dev": extra}
    refitted = metatd.train(shop.texts, shop.labels, shop.taxonomy, **settings)
    holdout_fit = metatd.train(shop.texts, shop.labels, shop.taxonomy, refit=False, **settings)
    assert refitted.predict(["zzzz"])[0].labels == ["000"]
    assert holdout_fit.predict(["zzzz"])[0].labels == []
    assert (refitted.info()["documents"], holdout_fit.info()["documents"]) == (1205, 900)
