"""Key phrases, word vectors, a start with few rows, and long rankings."""

import json
import random

import numpy as np
import pytest
from support.models import learnt
from support.shop import make_shop, write_csv

import metatd
from metatd.data.taxonomy import Entry, build_taxonomy
from metatd.ranking.cold_start import ColdStartPrior
from metatd.training import meta_plus


def word(rng):
    return "".join(rng.choices("bcdfgklmptvz", k=7))


def case(rng, filler, *phrases):
    words = rng.choices(filler, k=70)
    for phrase in phrases:
        words.insert(rng.randrange(len(words)), phrase)
    return " ".join(words)


@pytest.fixture(scope="module")
def cases():
    """Each code hangs on a pair of words, both of which are in many texts by themselves."""
    rng = random.Random(0)
    keys = [word(rng) for _ in range(8)]
    filler = [word(rng) for _ in range(300)]
    phrases = {f"c{a}{b}": f"{keys[a]} {keys[b]}" for a in range(4) for b in range(4, 8)}
    labels = rng.choices(list(phrases), k=400)
    return [case(rng, filler + keys * 6, phrases[id]) for id in labels], labels, phrases


def test_a_phrase_decides_where_its_words_cannot(cases):
    texts, labels, _ = cases
    quick, default = (
        metatd.train(texts[:300], labels[:300], effort=effort) for effort in ("quick", "auto")
    )
    assert "key phrases" not in quick.info()["evidence"]
    assert metatd.evaluate(quick, texts[300:], labels[300:])["accuracy"] < 0.5
    assert metatd.evaluate(default, texts[300:], labels[300:])["accuracy"] > 0.8


def test_reasons_show_the_phrase_where_it_stands(cases, cli):
    texts, labels, phrases = cases
    metatd.train(texts, labels).save("m")
    written = phrases["c04"].title()
    text = f"A ﬁrst line, then\n{written}; and a good deal more, which is cut off."
    [why] = json.loads(cli("classify", "m", text, "--explain", "--top", 1, "--json").out)[
        "explanations"
    ]
    found = why["phrases"][0]
    assert (why["id"], found["source"], found["column"]) == ("c04", "learnt", 0)
    assert found["text"] == text[found["start"] : found["end"]] == written
    with_phrase = [id for text, id in zip(texts, labels, strict=True) if phrases["c04"] in text]
    assert found["precision"] == pytest.approx(
        with_phrase.count("c04") / len(with_phrase), abs=0.15
    )
    assert f"then [{written}]; and a good" in cli("classify", "m", text, "--explain").out


def test_synonyms_and_an_index_give_phrases_that_no_row_has():
    rng = random.Random(1)
    filler = [word(rng) for _ in range(300)]
    ids = [f"c{n}" for n in range(150)]
    phrases = {id: f"{word(rng)} {word(rng)}" for id in ids}
    entries = {id: Entry("", [], [phrases[id]] if n % 2 else []) for n, id in enumerate(ids)}
    index = {phrases[id]: id for id in ids[::2]}
    labels = rng.choices(ids[:60], k=120)
    texts = [case(rng, filler, phrases[id]) for id in labels]
    model = metatd.train(texts, labels, build_taxonomy(entries), index=index)
    turned = [case(rng, filler, " of ".join(phrases[id].split()[::-1])) for id in ids[-2:]]
    for id, text in zip(ids[-2:], turned, strict=True):
        [why] = model.explain(text)
        assert (why["id"], why["phrases"][0]["source"]) == (id, "given")


def test_an_index_made_from_the_rows_does_not_inflate_the_promise():
    # Every row has a phrase of its own, which says nothing about any other row.
    rng = random.Random(2)
    filler = [word(rng) for _ in range(300)]
    labels = rng.choices("abcdefgh", k=300)
    marked = [f"{word(rng)} {word(rng)}" for _ in labels]
    texts = [case(rng, filler, phrase) for phrase in marked]
    model = metatd.train(texts, labels, index=dict(zip(marked, labels, strict=True)))
    held_out = model._pipeline.held_out
    assert held_out.documents == 300
    assert held_out.labels.hits.mean() < 0.25


def test_a_large_index_leaves_the_folds_their_size(shop, monkeypatch):
    runs = []
    trainer_class = meta_plus.EvidenceTrainer
    monkeypatch.setattr(
        meta_plus, "EvidenceTrainer", lambda run: runs.append(run) or trainer_class(run)
    )
    rng = random.Random(0)
    index = {word(rng): rng.choice(shop.labels) for _ in range(3000)}
    metatd.train(shop.texts[:600], shop.labels[:600], shop.taxonomy, index=index, effort="quick")
    assert [len(fold.new) for fold in runs[0].splits.folds] == [120] * 5


def test_word_vectors_are_the_same_on_any_threads_and_are_explained(shop, tmp_path):
    for threads in (1, 3):
        training_data = shop.texts[:300], shop.labels[:300], shop.taxonomy
        metatd.train(*training_data, effort="thorough", threads=threads).save(
            tmp_path / str(threads)
        )
    assert learnt(tmp_path / "1") == learnt(tmp_path / "3")
    model = metatd.load(tmp_path / "1")
    [why] = model.explain(shop.test_texts[0])
    assert "word vectors" in {reason["kind"] for reason in why["evidence"]}
    total = sum(reason["contribution"] for reason in why["evidence"])
    assert 1 / (1 + np.exp(-total)) == pytest.approx(why["score"], abs=1e-4)
    assert {s.id[0] for s in model.predict(shop.test_texts[:1], within="2")[0].suggestions} == {"2"}


def test_accuracy_rises_from_no_rows_without_a_fall(shop):
    models = [
        metatd.train(shop.texts[:n], shop.labels[:n], shop.taxonomy)
        for n in (0, 2, 10, 49, 51, 200)
    ]
    curve = [metatd.evaluate(m, shop.test_texts, shop.test_labels)["accuracy"] for m in models]
    assert np.diff(curve).min() > -0.04
    assert curve[-1] > curve[0] + 0.2
    assert {model.info()["method"] for model in models} == {"meta-plus"}
    assert [model.info()["calibrated"] for model in models] == [False] * 4 + [True] * 2


def test_a_cold_start_prior_that_has_faded_lists_no_signals():
    signals = ["path score", "class size", "text length"]
    assert ColdStartPrior.of(signals, right_answers=10).signals == ("path score", "class size")
    faded = ColdStartPrior.of(signals, right_answers=5000)
    assert (faded.weight, faded.signals) == (0, ())


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_every_kind_of_evidence_copes_with_a_row_or_two(shop, rows, encoder_folder):
    training_data = shop.texts[:rows], shop.labels[:rows], shop.taxonomy
    model = metatd.train(*training_data, effort="thorough", embeddings=encoder_folder)
    assert model.predict(shop.texts[:1])[0].labels == shop.labels[:1]


def test_without_rows_an_inner_class_is_answered_where_it_fits_clearly_best(cli):
    rows = [("1", "", "Fresh fruit"), ("11", "1", "Apples"), ("12", "1", "Pears")]
    rows += [("2", "", "Saws"), ("21", "2", "Saws"), ("3", "", "Rope")]
    write_csv("codes.csv", [("id", "parent", "name"), *rows])
    cli("train", "--taxonomy", "codes.csv", "-o", "m")
    answers = metatd.load("m").predict(["fresh fruit", "fresh pears", "saws"])
    assert [answer.labels for answer in answers] == [["1"], ["12"], ["21"]]


def test_an_encoder_is_used_with_no_rows(encoder_folder):
    entries = {"a": Entry("dog", [], ["cat"]), "f": Entry("fruit"), "v": Entry("lorry")}
    model = metatd.train(taxonomy=build_taxonomy(entries), embeddings=encoder_folder)
    answers = model.predict(["kitten", "banana", "truck"])
    assert [answer.labels for answer in answers] == [["a"], ["f"], ["v"]]


@pytest.mark.parametrize("method", ["meta-plus", "beam"])
@pytest.mark.parametrize("most_labels", [1, 2])
def test_top_gives_as_many_classes_as_are_asked_for(method, most_labels):
    shop = make_shop(most_labels, documents=200, branching=(9, 9, 9))
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, method=method)
    texts = [*shop.test_texts[:9], ""]
    short, long, whole = (model.predict(texts, top=top) for top in (5, 500, 10**6))
    assert [len(p.suggestions) for p in long] == [500] * 9 + [0]
    for few, every in zip(short[:9], whole, strict=False):
        assert (every.labels, every.suggestions[:5]) == (few.labels, few.suggestions)
        assert len({s.id for s in every.suggestions}) == len(every.suggestions) == 729
        scores = [s.score for s in every.suggestions]
        assert scores == sorted(scores, reverse=True)
        assert (method, most_labels) != ("meta-plus", 1) or sum(scores) < 1.001
    [inside] = model.predict(texts[:1], top=500, within="3", exclude="30")
    assert {s.id[:2] for s in inside.suggestions} == {f"3{n}" for n in range(1, 9)}
    assert len(inside.suggestions) == 72
