"""From each released format's header to the next one's.

The values here are those that the release had in its code. They never follow today's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.storage.serialising import restore, restore_array
from metatd.tree.classifiers import joined_panels, pack_panels, panel_widths
from metatd.tree.tree import Tree

Node = dict[str, Any]  # A part: {"kind": ..., "fields": {...}}.

_CLASS_SIGNALS = [
    *("class size", "class has no documents", "class has children", "class level"),
    *("name length", "family size"),
]
_FUNCTION_WORDS = [
    "助詞",
    "助動詞",
    "接続詞",
    "感動詞",
    "連体詞",
    "代名詞",
    "記号",
    "補助記号",
    "空白",
]
_NEW_IN_FORMAT_2: dict[str, dict[str, Any]] = {
    "pipeline": {"recipe": None, "index": None, "uncodable": None},
    "column names": {"field": [], "weight": None, "group": None},
    "outcomes": {"weights": None},
    "taxonomy": {"language": "", "notations": "", "languages": [], "translations": []}
    | {"deprecated": None, "replacements": None},
    "text": {"alphabet": None, "signs": False},
    "columns": {"width": None},
    "language": {"release": "", "known": None},
    "encoder": {"most_tokens": 256, "revision": "", "weights_digest": "", "pooling": []}
    | {
        "prefix": "",
        "pools_prefix": True,
        "lower_case": False,
        "first_position": None,
        "output": "",
        "network": None,
        "vocabulary": None,
        "calms_from": 0,
    },
    "tree search": {"widens": False, "margin": None},
    "gatherer": {"worst_path": -30.0, "most_proposed": 2**31 - 1},
    "neighbours": {"slight": 0.0},
    "names": {"proposals": 12, "slight": 0.0},
    "centroids": {"proposals": 10},
    "embeddings": {"proposals": 10, "wordings": None, "class_wordings": None, "learnt": None},
    "votes": {"voters": 30, "proposals": 10, "weights": None},
    "priors": {"class_signals": _CLASS_SIGNALS},
    "network scorer": {"farthest": 8.0, "guess": None},
    "track record": {"z": 1.645, "negligible": 1e-3, "least_safe": 0.0}
    | {"groups": None, "inflation": 1.0, "repeats": None, "profile": None},
}
_PACKED = {
    "names": ("phrases", "postings"),
    "centroids": ("centroids", "postings"),
    "neighbours": ("postings",),
    "examples": ("postings",),
}
_VOTING = {"neighbours": {"by": "terms", "power": 3}, "embeddings": {"by": "meaning", "power": 12}}
_PATH_SIGNALS = [
    *("path score", "path score above the class", "lead over the best other path"),
    *("share of the paths' scores", "best path score", "rank by path score"),
    *("mean score on the path", "lowest score on the path", "mean rank on the path"),
    *("score among its siblings", "lead over its siblings", "smallest lead on the path"),
    "path length",
]


def _parts(value: Any) -> Iterator[Node]:
    if isinstance(value, list) and value and not isinstance(value[0], str):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, dict) and "kind" in value:
        for field in value["fields"].values():
            yield from _parts(field)
        yield value


def _relative(*names: str) -> list[str]:
    return [each for name in names for each in (name, f"{name}, against the best")]


def _signals_in_format_1(evidence: Node) -> list[str]:
    """In the order that bound them to the network."""
    kind, fields = evidence["kind"], evidence["fields"]
    if kind == "priors":
        return [*_CLASS_SIGNALS, "text length", "share of the text that is known"]
    if kind == "centroids":
        groups = [f"centroid cosine in term group {g}" for g in range(16)][: fields["group_count"]]
        return _relative("centroid cosine", "text found in the class") + groups
    if kind == "names":
        names = [
            *_relative("name cosine", "name found", "rare wording found"),
            *("name near the start", "name near the end", "name's words found"),
            *("name's word pairs found", "name's n-grams found"),
            *("whole name cosine", "whole name found", *_relative("text found in the name")),
        ]
        return names + [f"{name}, in the title" for name in names if fields["title"] is not None]
    by = _VOTING[kind]["by"]
    votes = [
        *(f"votes of neighbours by {by}", f"share of votes by {by}"),
        *(f"share of votes for siblings by {by}", f"share of votes for children by {by}"),
        *(*_relative(f"class's nearest document by {by}"), f"nearest document by {by}"),
    ]
    if kind == "neighbours":
        return votes
    cosines = _relative("centroid cosine by meaning", "name cosine by meaning")
    return votes + cosines if fields["documents"]["size"] else cosines


def _pack_classifiers(fields: dict[str, Any], data: NDArray[np.uint8]) -> None:
    """Each weight had a key of its own."""
    widths = panel_widths(restore(fields["tree"], Tree, data).children.sizes)
    types = {"panel_offsets": np.int64, "keys": np.uint32, "weights": np.uint16}
    singles = (restore_array(fields[name], np.dtype(type), data) for name, type in types.items())
    panels = joined_panels([pack_panels(widths, *singles)])
    fields.update(zip((*types, "slots"), panels, strict=True))


def _from_format_1(pipeline: Node, data: NDArray[np.uint8]) -> Node:
    signals = list(_PATH_SIGNALS)
    for evidence in pipeline["fields"]["finder"]["fields"].get("evidence", ()):
        signals += _signals_in_format_1(evidence)
    analyser = pipeline["fields"]["featurizer"]["fields"]["scheme"]["fields"]["analyser"]["fields"]
    for part in list(_parts(pipeline)):
        kind, fields = part["kind"], part["fields"]
        fields |= _NEW_IN_FORMAT_2.get(kind, {})
        for name in _PACKED.get(kind, ()):
            rows = fields[name]["fields"]
            own = {"entries": rows.pop("indices"), "step": 0.0, "exact": rows.pop("values")}
            rows["offsets"] = restore_array(rows["offsets"], np.dtype(np.int64), data).astype(
                np.uint32
            )
            fields[name] = {"kind": "packed rows", "fields": rows | own}
        if kind in _VOTING:
            fields["votes"]["fields"] |= _VOTING[kind]
        elif kind == "classifiers":
            _pack_classifiers(fields, data)
        elif kind == "column names":  # Texts that came without a name were given this one.
            fields["unnamed"] = analyser.get("columns", 0) if fields["text"] == ["text"] else 0
        elif kind == "network scorer":
            fields["signals"] = signals
        elif kind == "language" and fields["name"] == "japanese":
            fields["stop_words"] = _FUNCTION_WORDS
    return pipeline


# By kind: the fields of format 2 that have another name in format 3.
_RENAMED_IN_FORMAT_3 = {
    "pipeline": {"finder": "candidate_generator", "cut": "label_selector", "record": "held_out"},
    "featurizer": {"scheme": "config"},
    "text": {"lead": "title_column", "signs": "keeps_signs"},
    "word reader": {"lead": "title_column"},
    "encoder": {"calms_from": "lowercase_caps_from"},
    "names": {"masses": "idf_masses", "slight": "min_relative_weight"},
    "neighbours": {"slight": "min_relative_weight"},
    "word vectors": {"bonuses": "size_bonuses"},
    "key phrases": {"books": "indexes"},
    "network scorer": {"farthest": "max_deviations", "guess": "prior"},
    "first guess": {"trust": "weight", "lead": "bias", "untrusted": "base_log_odds"},
    "track record": {"profile": "drift_baseline"},
    "index": {"wordings": "exact_matches"},
    "uncodable": {"wordings": "exact_matches"},
}


def _from_format_2(pipeline: Node, data: NDArray[np.uint8]) -> Node:
    fields = pipeline["fields"]
    fields["seen"] = None
    if fields["index"]:
        fields["index"]["fields"]["replaced"] = {}
    for given in fields["recipe"]["fields"]["inputs"] if fields["recipe"] else ():
        given["fields"]["settings"] = {}
    if fields["record"]:
        record = fields["record"]["fields"]
        # Only a record from format 1 has no profile, even if the model was saved again since.
        record["counts_copies"] = record["profile"] is None
        record["field_columns"] = fields["training"]["fields"]["columns"]["fields"]["field"]
    for part in list(_parts(pipeline)):
        for old, new in _RENAMED_IN_FORMAT_3.get(part["kind"], {}).items():
            part["fields"][new] = part["fields"].pop(old)
    return pipeline


MIGRATIONS: dict[int, Callable[[Node, NDArray[np.uint8]], Node]] = {
    1: _from_format_1,
    2: _from_format_2,
}
