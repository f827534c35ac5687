"""No later change to the code or to a library reaches a stored model's answers in silence."""

import dataclasses

import numpy as np
import pytest
import Stemmer
from support.by_hand import signals_of

import metatd
from metatd.evidence.interface import EvidenceBatch
from metatd.evidence.priors import Priors
from metatd.features import analysers, languages
from metatd.storage.kinds import KINDS


def test_the_order_of_evidence_changes_nothing(vague_model, vague_shop):
    texts = vague_shop.test_texts[:50]
    before = vague_model.predict(texts), vague_model.explain(texts[0])
    pipeline = vague_model._pipeline
    candidate_generator = pipeline.candidate_generator.replace(evidence=pipeline.evidence()[::-1])
    model = metatd.Model(pipeline.replace(candidate_generator=candidate_generator))
    assert (model.predict(texts), model.explain(texts[0])) == before


def test_signals_from_numpy_go_by_their_names(model, shop, monkeypatch):
    texts = shop.test_texts[:9]
    compute = Priors.compute

    def in_numpy(priors, query, **more):
        def signals(candidates):
            table = signals_of(
                *compute(priors, query).kernels, candidates.tolists(), candidates.width
            )
            return dict(reversed(list(zip(priors.signal_names(), table.T, strict=True)))) | more

        return EvidenceBatch(signals=signals)

    before = model.predict(texts)
    monkeypatch.setattr(Priors, "compute", in_numpy)
    assert model.predict(texts) == before
    monkeypatch.setattr(Priors, "compute", lambda priors, query: in_numpy(priors, query, luck=0))
    with pytest.raises(ValueError, match="not the declared ones: 'luck'"):
        model.predict(texts)


def test_two_kinds_cannot_share_a_signals_name(model):
    candidate_generator = model._pipeline.candidate_generator
    with pytest.raises(ValueError, match="two signals have the name 'class size'"):
        candidate_generator.replace(
            evidence=(*candidate_generator.evidence, candidate_generator.evidence[-1])
        )


def test_other_defaults_leave_a_stored_model_alone(vague_model, vague_shop, tmp_path, monkeypatch):
    vague_model.save(tmp_path / "m")
    options = {"texts": vague_shop.test_texts[:60], "top": 100, "precision": 0.9, "back_off": True}
    before = vague_model.predict(**options)
    changed = set()
    for cls in map(KINDS.load, KINDS):
        if defaults := cls.__init__.__defaults__:
            other = tuple(2 if type(value) in (int, float) else value for value in defaults)
            monkeypatch.setattr(cls.__init__, "__defaults__", other)
        for field in dataclasses.fields(cls):
            if type(field.default) in (int, float):
                monkeypatch.setattr(cls, field.name, 2)
                changed.add(field.name)
    assert {"proposals", "voters", "width", "worst_path", "max_deviations", "z"} <= changed
    assert metatd.load(tmp_path / "m").predict(**options) == before


def test_a_newer_unicode_leaves_a_stored_model_alone(tmp_path, monkeypatch):
    texts = ["Éa", "Öa"]
    labels = ["e", "o"]
    metatd.train(texts, labels, method="rcut").save(tmp_path / "m")
    alphabet = analysers.installed_alphabet()
    no_letters = alphabet.replace(shifts=np.full_like(alphabet.shifts, -(2**16)))
    monkeypatch.setattr(analysers, "installed_alphabet", lambda: no_letters)
    assert [p.labels for p in metatd.load(tmp_path / "m").predict(["éA", "öA"])] == [["e"], ["o"]]


def test_another_stemmer_changes_no_known_word_and_is_announced(tmp_path, monkeypatch, caplog):
    texts = ["the running dogs", "baking the cakes"]
    labels = ["run", "bake"]
    metatd.train(texts, labels, method="rcut", features="paper").save(tmp_path / "m")
    model = metatd.load(tmp_path / "m")
    before = model.predict(["running", "cakes", "the"])
    assert model.predict(["runs"])[0].labels == ["run"]
    assert "PyStemmer" not in caplog.text

    monkeypatch.setattr(languages._tools, "english", Stemmer.Stemmer("finnish"))
    monkeypatch.setattr(languages, "_release_for", lambda language: "PyStemmer 99")
    model = metatd.load(tmp_path / "m")
    assert model.predict(["running", "cakes", "the"]) == before
    assert "PyStemmer" not in caplog.text
    model.predict(["runs"])
    model.predict(["bakes"])
    assert caplog.text.count("PyStemmer 99 is installed") == 1
