"""Encoders as publishers lay them out, on a network small enough to follow by hand."""

import json
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.by_hand import tokenizer_of
from support.shop import ENCODER

import metatd
from metatd.data.documents import Texts
from metatd.encoders import files
from metatd.encoders.encoder import Encoder
from metatd.evidence.embeddings import Embeddings
from metatd.tree.candidates import Query

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", ":", "red", "apple", "saw"]
BY_WORD, BY_PLACE = np.random.default_rng(0).normal(size=(2, 300, 6)).astype(np.float32)


def write_encoder(folder, external=False, **settings):
    """Each token's state is its word's vector plus its position's. `settings` are JSON files."""
    (folder / "onnx").mkdir(parents=True)
    inputs = ["input_ids", "attention_mask", "position_ids"]
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["by_word", "input_ids"], ["words"]),
            helper.make_node("Gather", ["by_place", "position_ids"], ["places"]),
            helper.make_node("Add", ["words", "places"], ["states"]),
        ],
        "encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "m"]) for name in inputs],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["n", "m", 6])],
        [
            numpy_helper.from_array(BY_WORD, "by_word"),
            numpy_helper.from_array(BY_PLACE, "by_place"),
        ],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)]),
        folder / "onnx/model.onnx",
        save_as_external_data=external,
        location="model.onnx_data",
    )
    settings["tokenizer"] = tokenizer_of(WORDS)
    settings.setdefault("pooling", {"pooling_mode": "mean"})
    for name, content in settings.items():
        if content is None:
            continue
        path = folder / ("1_Pooling/config.json" if name == "pooling" else f"{name}.json")
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content))
    return str(folder)


def states(text, first=0):
    ids = [WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]
    return BY_WORD[ids] + BY_PLACE[first : first + len(ids)]


def assert_points_along(encoder, text, vector):
    found = encoder.encode(("saw saw saw saw", text))[1]
    np.testing.assert_allclose(found, vector / np.linalg.norm(vector), atol=1e-5)


@pytest.mark.parametrize(
    ("switch", "mode", "pool"),
    [
        ("cls_token", "cls", lambda s: s[0]),
        ("mean_tokens", "mean", lambda s: s.sum(0)),
        ("max_tokens", "max", lambda s: s.max(0)),
        ("weightedmean_tokens", "weightedmean", lambda s: [1, 2, 3, 4] @ s),
        ("lasttoken", "lasttoken", lambda s: s[3]),
    ],
)
def test_both_forms_of_the_pooling_file(tmp_path, switch, mode, pool):
    old = {"pooling_mode_mean_tokens": False, f"pooling_mode_{switch}": True}
    for name, pooling in {"old": old, "new": {"pooling_mode": mode}}.items():
        encoder = Encoder.find(write_encoder(tmp_path / name, pooling=pooling))
        assert_points_along(encoder, "red apple", pool(states("red apple")))


def test_several_modes_are_joined_and_an_unknown_one_is_refused(tmp_path):
    pooling = {"pooling_mode": ["cls", "mean_sqrt_len_tokens"]}
    by_token = states("red apple")
    encoder = Encoder.find(write_encoder(tmp_path / "a", pooling=pooling))
    assert_points_along(encoder, "red apple", np.concatenate([by_token[0], by_token.sum(0) / 2]))
    with pytest.raises(metatd.InputError, match="pools by 'median'"):
        Encoder.find(write_encoder(tmp_path / "b", pooling={"pooling_mode": "median"}))


def test_positions_length_and_case_follow_the_settings(tmp_path):
    folder = write_encoder(
        tmp_path,
        config={"model_type": "xlm-roberta", "pad_token_id": 1},
        sentence_bert_config={"max_seq_length": 4, "do_lower_case": True},
    )
    assert_points_along(Encoder.find(folder), "RED apple saw", states("red apple", 2).sum(0))


def test_a_text_in_capitals_is_read_in_lower_case_unless_it_may_be_an_acronym(tmp_path):
    encoder = Encoder.find(write_encoder(tmp_path))
    assert encoder.tokens("RED APPLE") == encoder.tokens("red apple") != encoder.tokens("RED apple")
    assert encoder.tokens("SAW") != encoder.tokens("saw")
    assert encoder.replace(lowercase_caps_from=0).tokens("RED APPLE") != encoder.tokens("red apple")


def test_a_prefix_is_the_declared_one_or_e5s_or_the_users(tmp_path):
    declared = {"prompts": {"a": "saw "}, "default_prompt_name": "a"}
    folder = write_encoder(tmp_path / "a", config_sentence_transformers=declared)
    assert_points_along(Encoder.find(folder), "red", states("saw red").sum(0))
    assert_points_along(Encoder.find(folder, ""), "red", states("red").sum(0))
    folder = write_encoder(
        tmp_path / "tiny-e5-v2", pooling={"pooling_mode": "mean", "include_prompt": False}
    )
    assert_points_along(Encoder.find(folder), "red", states("query : red")[3:].sum(0))


def test_weights_beside_the_network_are_read_and_checked(tmp_path):
    encoder = Encoder.find(write_encoder(tmp_path / "a", external=True))
    assert_points_along(encoder, "red", states("red").sum(0))
    other = write_encoder(tmp_path / "b", external=True)
    weights = tmp_path / "b/onnx/model.onnx_data"
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(metatd.InputError, match="not the one that this model was trained with"):
        encoder.replace(source=other).encode(("red",))


def test_layers_that_the_network_lacks_are_warned_of(tmp_path, caplog):
    modules = [{"type": f"models.{kind}"} for kind in ("Transformer", "Pooling", "Dense")]
    Encoder.find(write_encoder(tmp_path, modules=modules))
    assert "lacks its last layers ('Dense')" in caplog.text


def test_an_encoder_from_the_hub_is_pinned_to_its_commit(encoder_folder):
    encoder = Encoder.find(ENCODER)
    assert encoder.pinned == f"{ENCODER}@{encoder_folder.name}"
    assert Encoder.find(encoder.pinned).fields() == encoder.fields()


def test_an_encoder_that_does_not_say_how_it_pools_is_refused_until_told(tmp_path):
    folder = write_encoder(tmp_path, pooling=None)
    with pytest.raises(metatd.InputError, match="--embeddings-pooling"):
        Encoder.find(folder)
    assert_points_along(Encoder.find(folder, pooling="cls"), "red apple", states("red apple")[0])


def test_a_conversion_pools_as_its_original(encoder_folder, monkeypatch):
    assert not (encoder_folder / "1_Pooling").exists()
    assert Encoder.find(str(encoder_folder)).pooling == ("mean",)
    # For a less common original, only one from the hub may ask the hub.
    monkeypatch.setattr(files, "_POOLS_BY_MEAN", re.compile("nothing"))
    assert Encoder.find(ENCODER).pooling == ("mean",)
    with pytest.raises(metatd.InputError, match="--embeddings-pooling"):
        Encoder.find(str(encoder_folder))


def test_a_long_text_is_read_in_pieces_of_which_the_first_counts_most(tmp_path):
    encoder = Encoder.find(write_encoder(tmp_path, sentence_bert_config={"max_seq_length": 5}))
    first, second = (states(text).sum(0) for text in ("red red apple", "saw saw"))
    expected = first / np.linalg.norm(first) + second / np.linalg.norm(second) / 2
    assert_points_along(encoder.reading(10), "red red apple saw saw", expected)
    assert_points_along(encoder, "red red apple saw saw", first)
    assert_points_along(encoder.reading(10), "saw saw", second)


def test_a_title_counts_twice_as_much_as_its_long_text(tmp_path):
    encoder = Encoder.find(write_encoder(tmp_path))
    long = " ".join(["saw"] * 70)
    texts = Texts((("red apple", "red apple", ""), (long, " ".join(["saw"] * 9), long)))
    assert texts.titles() == ["red apple", "", ""]

    wholes = encoder.encode(texts.joined())
    title = states("red apple").sum(0)
    blend = wholes[0] + 2 * title / np.linalg.norm(title)
    expected = [blend / np.linalg.norm(blend), *wholes[1:]]
    np.testing.assert_allclose(encoder.with_titles(wholes, texts.titles()), expected, atol=1e-5)


def test_titles_count_alike_in_training_and_in_predicting(tmp_path):
    long = " ".join(["saw"] * 70)
    columns = {"body": [long, long], "title": ["red", "apple"]}
    options = {"text": ["body", "title"], "embeddings": write_encoder(tmp_path)}
    pipeline = metatd.train(columns, ["A", "B"], **options)._pipeline
    [evidence] = [one for one in pipeline.evidence() if isinstance(one, Embeddings)]
    query = Query(matrix=None, content=Texts(tuple(map(tuple, columns.values()))))
    vectors = evidence._encode(query)
    np.testing.assert_allclose(vectors.ravel(), evidence.documents, atol=1e-5)
    assert vectors[0] @ vectors[1] < 0.99  # The long text alone would make them nearly equal.


def test_8_bits_give_nearly_the_same_vectors_in_any_batch(encoder_folder):
    texts = ["Goat cheese making", "Bicycle repair shop", "Thin film heads for disk drives"]
    encoder = Encoder.find(ENCODER)
    assert encoder.quantises
    quick = encoder.encode(texts)
    exact = encoder.replace(quantises=False).encode(texts)
    assert (quick * exact).sum(axis=1).min() > 0.99
    assert not np.allclose(quick, exact, atol=1e-4)
    assert np.allclose(encoder.encode(texts[:1]), quick[:1], atol=1e-6)
