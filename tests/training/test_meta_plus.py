import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.by_hand import rows_of, signals_of
from support.shop import ENCODER, make_shop, write_csv

import metatd
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Texts
from metatd.data.taxonomy import Entry, build_taxonomy
from metatd.encoders.encoder import Encoder
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.evidence.votes import Votes
from metatd.features.configs import choose_config
from metatd.training.corpus import Corpus
from metatd.training.corpus_builder import SAMPLE_SIZE, ReservoirSampler
from metatd.training.tree_trainer import TreeTrainer


def accuracy(model, shop):
    return metatd.evaluate(model, shop.test_texts, shop.test_labels)["accuracy"]


def test_it_is_the_default(model):
    assert model.info()["method"] == "meta-plus"
    assert model.info()["evidence"] == ["key phrases", "names", "centroids", "neighbours", "priors"]


@pytest.mark.parametrize("side_by_side", [True, False])
def test_no_held_out_text_is_known_to_the_evidence_that_scores_it(shop, monkeypatch, side_by_side):
    monkeypatch.setattr("metatd.training.corpus._LARGE", 10**9 if side_by_side else 0)
    trained = []  # The rows of each fit.
    queried = []  # The rows of each query, with those of the fit before it.
    nearest = []  # For each query, the highest similarity to a training row.
    train = TreeTrainer.train
    query = Corpus.query
    find = CandidateFeaturizer.find

    def spy_on_train(trainer, rows, costs):
        trained.append(rows)
        return train(trainer, rows, costs)

    def spy_on_query(corpus, rows):
        queried.append((rows, trained[-1]))
        return query(corpus, rows)

    def spy_on_find(featurizer, query):
        candidates = find(featurizer, query)
        nearest.append(candidates.signals["nearest document by terms"].max())
        return candidates

    monkeypatch.setattr(TreeTrainer, "train", spy_on_train)
    monkeypatch.setattr(Corpus, "query", spy_on_query)
    monkeypatch.setattr(CandidateFeaturizer, "find", spy_on_find)
    metatd.train(shop.texts * 2, shop.labels * 2, shop.taxonomy, threads=1)
    assert all(not set(rows) & set(seen) for rows, seen in queried)
    # Each text is scored once as new. Some are scored again, to teach what a repeat looks like.
    new = [rows for rows, seen in queried if not set(rows % 900) & set(seen % 900)]
    assert sorted(np.concatenate(new) % 900) == list(range(900))
    assert sum(similarity > 0.95 for similarity in nearest) == len(queried) - len(new) > 0
    assert len(trained[-1]) == 1800


def test_votes_on_paper():
    # Documents 0 and 2 are of class 1, and document 1 of class 2. Both classes lie under class 0.
    votes = Votes(
        CsrPattern.of([[1], [2], [1]], 4), np.array([0, 0, 0, 3], np.int32), by="x", power=2
    )
    findings = votes.count(rows_of([[0.8, 0.4, 0.2]]))
    signals = dict(zip(votes.signal_names(), signals_of(findings, [range(4)], 4).T, strict=True))
    by_class = np.array([0, 1 + 1 / 16, 1 / 4, 0])
    total = 1 + 1 / 4 + 1 / 16
    assert findings.proposals()[1].tolist() == [1, 2]
    assert signals["share of votes by x"] ** 2 == pytest.approx(by_class / total)
    assert signals["share of votes for children by x"] == pytest.approx([1, 0, 0, 0])
    assert signals["share of votes for siblings by x"][1:] ** 2 == pytest.approx(
        by_class[[2, 1, 3]] / total
    )
    assert signals["class's nearest document by x"] == pytest.approx([0, 0.8, 0.4, 0])


def test_a_class_with_only_a_name_or_a_synonym_can_be_predicted():
    shop = make_shop(documents=700, branching=(6, 6, 8))
    entries = shop.taxonomy.entries() | {"00x": Entry("walnut oil", ["00"], ["nut butter"])}
    model = metatd.train(shop.texts, shop.labels, build_taxonomy(entries))
    assert model.info()["method"] == "meta-plus"
    assert [p.labels for p in model.predict(["walnut oil", "nut butter"])] == [["00x"]] * 2


def test_inner_classes_are_not_answers_where_the_labels_are_all_leaves(model, shop):
    names = [shop.taxonomy.name(id) for id in shop.taxonomy if len(id) < 3]
    assert {len(s.id) for p in model.predict(names) for s in p.suggestions} == {3}


def test_a_taxonomy_alone_gives_a_model(cli, refused):
    rows = [("1", "", "Fruit"), ("11", "1", "Apples"), ("19", "1", "Other"), ("2", "", "Tools")]
    write_csv(
        "codes.csv", [("id", "parent", "name"), *rows, ("21", "2", "Saws"), ("29", "2", "Other")]
    )
    cli("train", "--taxonomy", "codes.csv", "-o", "m")
    answers = metatd.load("m").predict(["a green apple", "other tools", "other fruit"])
    assert [answer.labels for answer in answers] == [["11"], ["29"], ["19"]]
    assert "no documents" in refused("train", "-o", "m")
    assert "no documents" in refused(
        "train", "--taxonomy", "codes.csv", "--method", "rcut", "-o", "m"
    )


def test_the_neighbour_index_can_be_left_out(shop):
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, neighbours=False)
    assert "neighbours" not in model.info()["evidence"]
    assert accuracy(model, shop) > 0.9


def test_levels_are_learnt_where_there_are_none_and_stay_out_of_sight():
    shop = make_shop(documents=4000, branching=(8, 8, 10))
    model = metatd.train(shop.texts, shop.labels)
    tree = model._pipeline.candidate_generator.base().tree
    assert tree.children.sizes.max() <= 512 < tree.is_leaf.sum()
    assert set(model.taxonomy) == set(shop.labels)
    assert model.info()["levels"] == 1
    assert accuracy(model, shop) > 0.85


@pytest.mark.parametrize(
    ("columns", "choice"),
    [
        ([["red shoes"]], "word pairs and character 4-grams, since the texts are short"),
        ([["生物地理"]], "character 1-3-grams, since the texts are short"),
        ([["word " * 99]], "words, since the texts are long"),
        ([["Wort " * 99], ["a title"]], "4-grams of the short columns; the columns weigh 1, 3"),
        ([["生物地理" * 99]], "character 1-2-grams, since the texts are long and have no spaces"),
    ],
)
def test_auto_features_follow_length_and_script(columns, choice):
    assert choose_config(Texts(tuple(map(tuple, columns))), "auto", None).description.endswith(
        choice
    )


def test_japanese_needs_no_flag():
    model = metatd.train(
        ["哺乳類の生態", "動物の分類", "惑星の軌道", "天文台の観測"], ["動", "動", "天", "天"]
    )
    assert [p.labels for p in model.predict(["哺乳動物", "小惑星"])] == [["動"], ["天"]]


@pytest.mark.parametrize(("weights", "label"), [([5, 1], "a"), ([1, 5], "p")])
def test_columns_can_be_weighed_apart(weights, label):
    texts = {"title": ["apple", "peach"], "note": ["apple", "peach"]}
    model = metatd.train(texts, ["a", "p"], text_weights=weights)
    assert model.predict({"title": ["apple"], "note": ["peach"]})[0].labels == [label]


def test_the_sample_is_bounded_even_and_true_to_its_rows():
    sampler = ReservoirSampler(seed=0)
    texts = Texts((tuple(map(str, range(200_000))),))
    for start in range(0, 200_000, 4000):
        sampler.add(texts.slice_rows(start, start + 4000), first_row=start)
    sample = sampler.sample()
    rows = sample.rows
    assert len(rows) == SAMPLE_SIZE
    assert sample.texts.columns[0] == tuple(map(str, rows))
    assert np.bincount(rows // 50_000) == pytest.approx([SAMPLE_SIZE / 4] * 4, rel=0.05)


def test_the_encoder_means_its_tokens_whatever_else_is_in_the_batch(encoder_folder):
    texts = ("a dog barks at the postman", "tax", "a puppy is yapping", "", "income duty")
    vectors = Encoder.find(ENCODER).encode(texts)
    alone = np.concatenate([Encoder.find(ENCODER).encode((text,)) for text in texts])
    np.testing.assert_allclose(vectors, alone, atol=1e-5)
    cosines = vectors @ vectors.T - np.eye(5)
    assert cosines.argmax(axis=1)[[0, 1]].tolist() == [2, 4]


def test_embeddings_find_meaning_and_the_model_refuses_another_encoder(
    cli, refused, encoder_folder
):
    topics = {
        "animal": "dog cat horse cow sheep goat pig lion tiger bear wolf fox deer mouse rat zebra",
        "fruit": "apple pear plum cherry peach lemon lime mango melon grape fig kiwi berry orange",
        "vehicle": "car bus truck van tram train ship boat plane bike taxi jeep tractor lorry",
    }
    rng = random.Random(0)
    # The development words are new, so the network learns to trust meaning over spelling.
    for name, half in [("train.csv", 0), ("dev.csv", 1)]:
        words = [(word, label) for label, text in topics.items() for word in text.split()[half::2]]
        tails = ("".join(rng.choices("bcdfghjklmnpqrstvwxz", k=6)) for _ in words * 12)
        rows = (
            (f"{word} {tail}", label) for (word, label), tail in zip(words * 12, tails, strict=True)
        )
        write_csv(name, [("text", "label"), *rows])
    shutil.copytree(encoder_folder, "encoder")
    cli("train", "train.csv", "--dev", "dev.csv", "--embeddings", "encoder", "-o", "m")
    unseen = metatd.load("m").predict(["giraffe", "banana", "motorway coach", ""])
    assert [p.labels for p in unseen] == [["animal"], ["fruit"], ["vehicle"], []]

    Path("encoder").rename("moved")
    shown = cli("classify", "m", "giraffe", "--embeddings", "moved", "--json").out
    assert json.loads(shown)["labels"] == ["animal"]
    shutil.copytree("moved", "other")
    Path("other/tokenizer.json").write_text(Path("moved/tokenizer.json").read_text() + " ")
    assert "not the one that this model was trained with" in refused(
        "classify", "m", "x", "--embeddings", "other"
    )
    Path("empty").mkdir()
    assert "needs a tokenizer.json" in refused(
        "train", "train.csv", "--embeddings", "empty", "-o", "m"
    )


def test_long_texts_share_the_first_letters_of_a_words_forms():
    rng = random.Random(0)
    fillers = [f"{letter}{letter}{other}" for letter in "bcdfgklm" for other in "aeiouwxyz"]
    rows = {"hydraulics": "pumps", "refrigerator": "cooling", "telescope": "optics"}

    def padded(word):
        return " ".join([word] * 20 + rng.sample(fillers, 20))

    texts = [padded(word + ending) for ending in fillers[:20] for word in rows]
    model = metatd.train(texts, [*rows.values()] * 20)
    unseen = [padded(word) for word in ("hydraulically", "refrigerating", "telescopic")]
    assert [prediction.labels[0] for prediction in model.predict(unseen)] == [*rows.values()]
    assert "hydraulically" in str(model.explain(unseen[0]))
