"""--fine-tune and the conversion to ONNX, on a tiny network with random weights."""

import logging
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.models import learnt
from support.shop import ENCODER, make_shop
from support.tiny_encoder import words_of, write_tiny_encoder

import metatd
from metatd.core.jobs.checkpoints import Checkpoints
from metatd.encoders import conversion, tuning
from metatd.encoders.encoder import Encoder
from metatd.evidence.embeddings import TunedEncoder

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch", reason="the tune extra is missing")
transformers = pytest.importorskip("transformers", reason="the tune extra is missing")

SHOP = make_shop(documents=600, branching=(2, 3))
WORDS = words_of(SHOP.texts)


@pytest.fixture
def published(tmp_path, monkeypatch):
    """An encoder's folder with no ONNX file."""
    import huggingface_hub

    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *names: tmp_path)
    monkeypatch.setattr(tuning, "_LEARNING_RATE", 5e-3)  # It has everything to learn.
    return write_tiny_encoder(tmp_path / "published", WORDS)


def tuned(published, rows=600, **options):
    training_data = SHOP.texts[:rows], SHOP.labels[:rows], SHOP.taxonomy
    return metatd.train(*training_data, fine_tune=published, threads=1, **options)


def test_a_converted_encoder_gives_pytorchs_vectors_and_is_converted_once(published, monkeypatch):
    texts = [SHOP.texts[0], WORDS[9], " ".join(SHOP.texts[:9])]
    encoder = Encoder.find(str(published))
    network = transformers.BertModel.from_pretrained(published)
    for text, vector in zip(texts, encoder.encode(texts), strict=True):
        ids = torch.tensor([[2, *map(WORDS.index, text.split()), 3]])
        mean = network(ids)[0][0].mean(dim=0).detach().numpy()
        assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=5e-3)  # It has 8 bits.
    monkeypatch.setattr(conversion, "as_onnx", None)
    assert np.array_equal(Encoder.find(str(published)).network, encoder.network)


def test_the_promise_comes_from_rows_that_the_encoder_has_not_seen(published, monkeypatch):
    seen = set()
    asked = set()
    overlaps = set()
    vectors = tuning.Tuner._vectors
    compute = TunedEncoder.compute

    def spy(tuner, tokens):
        seen.update(" ".join(WORDS[id] for id in ids[1:-1]) for ids in tokens.tolists())
        return vectors(tuner, tokens)

    def ask(evidence, query):
        texts = set(query.content.joined()) & set(SHOP.texts)
        asked.update(texts)
        overlaps.update(texts & seen)
        return compute(evidence, query)

    monkeypatch.setattr(tuning.Tuner, "_vectors", spy)
    monkeypatch.setattr(TunedEncoder, "compute", ask)
    model = tuned(published)
    assert len(asked) == model._pipeline.held_out.documents == 120
    assert not overlaps
    assert seen >= set(SHOP.texts)


def test_a_tuned_encoder_learns_and_predicts_without_pytorch_or_its_files(published, tmp_path):
    model = tuned(published, fine_tune_epochs=12)
    [evidence] = [each for each in model._pipeline.evidence() if isinstance(each, TunedEncoder)]
    nearest = evidence.learnt.nearest(evidence.encoder.encode(SHOP.test_texts), 1, None).indices
    assert np.mean(np.array(model.taxonomy.ids)[nearest] == SHOP.test_labels) > 0.6
    model.save(path := tmp_path / "m")
    shutil.rmtree(published)
    program = (
        "import sys; sys.modules.update(torch=None, transformers=None, onnx=None); import metatd; "
        f"print(metatd.load({str(path)!r}).predict([{SHOP.test_texts[0]!r}]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == str(model.predict(SHOP.test_texts[:1]))


def test_a_stopped_tuning_resumes_to_the_same_model(published, tmp_path, monkeypatch, caplog):
    tuned(published).save(tmp_path / "whole")
    saves = []
    save = Checkpoints.save

    def stop_at_the_fifth(*arguments):
        save(*arguments)
        if len(saves) == 4:
            raise KeyboardInterrupt
        saves.append(1)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tuning, "_SECONDS_PER_SAVE", 0)
        patch.setattr(Checkpoints, "save", stop_at_the_fifth)
        tuned(published, checkpoint=tmp_path / "saved")
    monkeypatch.setattr(tuning, "_SECONDS_TO_ESTIMATE", 0)
    with caplog.at_level(logging.INFO, "metatd"):
        tuned(published, checkpoint=tmp_path / "saved").save(tmp_path / "resumed")
    assert "Resuming the tuning after step 5 of 24" in caplog.text
    assert "about 1 minute to go" in caplog.text
    assert learnt(tmp_path / "resumed") == learnt(tmp_path / "whole")


def test_an_audit_tunes_afresh_for_each_fold(published, monkeypatch):
    model = tuned(published, 100, fine_tune_epochs=1)
    starts = []
    restart = tuning.Tuner._restart
    monkeypatch.setattr(tuning.Tuner, "_restart", lambda tuner: starts.append(restart(tuner)))
    metatd.audit(SHOP.texts[:100], labels=SHOP.labels[:100], like=model, threads=1)
    assert len(starts) >= 6


@pytest.mark.parametrize(("rows", "options"), [(0, {}), (30, {}), (300, {"refit": False})])
def test_it_tunes_on_any_number_of_rows(published, rows, options):
    model = tuned(published, rows, fine_tune_epochs=1, embeddings=published, **options)
    assert {"embeddings", "tuned encoder"} <= set(model.info()["evidence"])
    name = SHOP.taxonomy.name("12")
    assert model.predict([name])[0].labels == ["12"]


def test_what_cannot_be_tuned_is_refused(published, encoder_folder):
    with pytest.raises(metatd.InputError, match="an ONNX file will not do"):
        tuned(ENCODER)
    with pytest.raises(metatd.InputError, match="Only meta-plus"):
        tuned(published, method="beam")
    (published / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(metatd.InputError, match="Cannot load the encoder"):
        tuned(published)
