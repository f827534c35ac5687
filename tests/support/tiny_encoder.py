"""A sentence encoder with random weights, small enough to tune in a test."""

import json

from support.by_hand import tokenizer_of


def words_of(texts):
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted({w for t in texts for w in t.split()})]


def write_tiny_encoder(folder, words):
    """As PyTorch's weights, with no ONNX file."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 128, "max_position_embeddings": 256}
    config = transformers.BertConfig(
        vocab_size=len(words), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer_of(words)))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": "mean"}))
    return folder
