"""Easy texts are answered without the encoder."""

import numpy as np
import pytest
from scipy import sparse
from support.shop import ENCODER, make_vague_shop

import metatd
from metatd.core.sparse import CsrMatrix
from metatd.encoders.encoder import Encoder
from metatd.model.first_stage import fit_first_stage
from metatd.ranking.scorers import PathScorer


def ranked(rows):
    return CsrMatrix.from_scipy(sparse.csr_array(np.float32(rows))).ranked()


def test_the_threshold_stops_where_the_full_model_expects_a_loss():
    first = ranked([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.6, 0.4]])
    full = ranked([[0.95, 0.05], [0.6, 0.4], [0.2, 0.8], [0.9, 0.1]])
    stage = fit_first_stage(PathScorer(), first, full)
    assert stage.sure_from == pytest.approx(0.8)
    best = stage.routed(first, full).to_scipy().toarray().max(axis=1)
    assert best == pytest.approx([0.9, 0.8, 0.8, 0.9])
    assert fit_first_stage(PathScorer(), first, ranked([[0.1, 0.9]] * 4)) is None


@pytest.mark.slow
def test_only_doubtful_texts_reach_the_encoder(encoder_folder, tmp_path, monkeypatch):
    shop = make_vague_shop(documents=1300, words=4)
    metatd.train(shop.texts, shop.labels, shop.taxonomy, embeddings=ENCODER, output=tmp_path / "m")
    model = metatd.load(tmp_path / "m")
    encoded = []
    encode = Encoder.encode

    def spy(encoder, texts):
        encoded.extend(texts)
        return encode(encoder, texts)

    monkeypatch.setattr(Encoder, "encode", spy)
    predictions = model.predict(shop.test_texts, precision=0.9)
    assert 0 < len(encoded) < 0.9 * len(predictions)

    pairs = list(zip(shop.test_texts, predictions, strict=True))
    easy = next(pair for pair in pairs if pair[0] not in encoded)
    hard = next(pair for pair in pairs if pair[0] in encoded)
    for (text, prediction), has_encoder in ((easy, False), (hard, True)):
        [reasons] = model.explain(text)
        assert reasons["score"] == pytest.approx(prediction.suggestions[0].score, abs=1e-4)
        assert any(one["kind"] == "embeddings" for one in reasons["evidence"]) == has_encoder
    right = [
        prediction.labels == [label]
        for prediction, label in zip(predictions, shop.test_labels, strict=True)
        if prediction.status == "auto"
    ]
    assert np.mean(right) >= 0.88
