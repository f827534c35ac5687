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

Node = dict[str, Any]  # A component in the header: {"kind": ..., "fields": {...}}.

_CLASS_SIGNALS = [
    "class size",
    "class has no documents",
    "class has children",
    "class level",
    "name length",
    "family size",
]
# The parts of speech that Japanese texts were read without.
_JAPANESE_FUNCTION_WORDS = [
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
# By kind: the fields that format 2 added, with the values that give format 1's behaviour.
_NEW_IN_FORMAT_2: dict[str, dict[str, Any]] = {
    "pipeline": {"recipe": None, "index": None, "uncodable": None},
    "column names": {"field": [], "weight": None, "group": None},
    "outcomes": {"weights": None},
    "taxonomy": {
        "language": "",
        "notations": "",
        "languages": [],
        "translations": [],
        "deprecated": None,
        "replacements": None,
    },
    "text": {"alphabet": None, "signs": False},
    "columns": {"width": None},
    "language": {"release": "", "known": None},
    "encoder": {
        "most_tokens": 256,
        "revision": "",
        "weights_digest": "",
        "pooling": [],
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
    "track record": {
        "z": 1.645,
        "negligible": 1e-3,
        "least_safe": 0.0,
        "groups": None,
        "inflation": 1.0,
        "repeats": None,
        "profile": None,
    },
}
# By kind: the matrices that format 2 stores as "packed rows".
_PACKED = {
    "names": ("phrases", "postings"),
    "centroids": ("centroids", "postings"),
    "neighbours": ("postings",),
    "examples": ("postings",),
}
# By kind: the fields that format 2 added to its "votes".
_VOTING = {"neighbours": {"by": "terms", "power": 3}, "embeddings": {"by": "meaning", "power": 12}}
_PATH_SIGNALS = [
    "path score",
    "path score above the class",
    "lead over the best other path",
    "share of the paths' scores",
    "best path score",
    "rank by path score",
    "mean score on the path",
    "lowest score on the path",
    "mean rank on the path",
    "score among its siblings",
    "lead over its siblings",
    "smallest lead on the path",
    "path length",
]


def _components(value: Any) -> Iterator[Node]:
    """All the components in `value`, each after those that it holds."""
    if isinstance(value, list) and value and not isinstance(value[0], str):
        for item in value:
            yield from _components(item)
    elif isinstance(value, dict) and "kind" in value:
        for field in value["fields"].values():
            yield from _components(field)
        yield value


def _with_relative(*names: str) -> list[str]:
    """Each signal, followed by the same one relative to the best candidate's."""
    return [signal for name in names for signal in (name, f"{name}, against the best")]


def _signals_in_format_1(evidence: Node) -> list[str]:
    """The names of its signals. Format 1 stored none, and the network took them in this order."""
    kind = evidence["kind"]
    fields = evidence["fields"]
    if kind == "priors":
        return [*_CLASS_SIGNALS, "text length", "share of the text that is known"]
    if kind == "centroids":
        # The slice keeps a damaged count from making a huge list.
        groups = range(16)[: fields["group_count"]]
        by_group = [f"centroid cosine in term group {group}" for group in groups]
        return _with_relative("centroid cosine", "text found in the class") + by_group
    if kind == "names":
        names = [
            *_with_relative("name cosine", "name found", "rare wording found"),
            "name near the start",
            "name near the end",
            "name's words found",
            "name's word pairs found",
            "name's n-grams found",
            "whole name cosine",
            "whole name found",
            *_with_relative("text found in the name"),
        ]
        if fields["title"] is None:
            return names
        return names + [f"{name}, in the title" for name in names]
    by = _VOTING[kind]["by"]
    votes = [
        f"votes of neighbours by {by}",
        f"share of votes by {by}",
        f"share of votes for siblings by {by}",
        f"share of votes for children by {by}",
        *_with_relative(f"class's nearest document by {by}"),
        f"nearest document by {by}",
    ]
    if kind == "neighbours":
        return votes
    cosines = _with_relative("centroid cosine by meaning", "name cosine by meaning")
    return votes + cosines if fields["documents"]["size"] else cosines


def _pack_classifiers(fields: dict[str, Any], data: NDArray[np.uint8]) -> None:
    """In format 1, each weight had a key of its own."""
    widths = panel_widths(restore(fields["tree"], Tree, data).children.sizes)
    types = {"panel_offsets": np.int64, "keys": np.uint32, "weights": np.uint16}
    unpacked = (restore_array(fields[name], np.dtype(type), data) for name, type in types.items())
    panels = joined_panels([pack_panels(widths, *unpacked)])
    fields.update(zip((*types, "slots"), panels, strict=True))


def _as_packed_rows(matrix: Node, data: NDArray[np.uint8]) -> Node:
    """The values stay exact, so that the scores stay the same."""
    fields = matrix["fields"]
    fields["entries"] = fields.pop("indices")
    fields["exact"] = fields.pop("values")
    fields["step"] = 0.0
    fields["offsets"] = restore_array(fields["offsets"], np.dtype(np.int64), data).astype(np.uint32)
    return {"kind": "packed rows", "fields": fields}


def _field(component: Node, *path: str) -> Any:
    """A field of a field, and so on."""
    for name in path:
        component = component["fields"][name]
    return component


def _from_format_1(pipeline: Node, data: NDArray[np.uint8]) -> Node:
    signals = list(_PATH_SIGNALS)
    for evidence in _field(pipeline, "finder")["fields"].get("evidence", ()):
        signals += _signals_in_format_1(evidence)
    analyser = _field(pipeline, "featurizer", "scheme", "analyser")["fields"]
    for component in list(_components(pipeline)):
        kind = component["kind"]
        fields = component["fields"]
        fields |= _NEW_IN_FORMAT_2.get(kind, {})
        for name in _PACKED.get(kind, ()):
            fields[name] = _as_packed_rows(fields[name], data)
        if kind in _VOTING:
            fields["votes"]["fields"] |= _VOTING[kind]
        elif kind == "classifiers":
            _pack_classifiers(fields, data)
        elif kind == "column names":  # Texts that came without a name were called "text".
            fields["unnamed"] = analyser.get("columns", 0) if fields["text"] == ["text"] else 0
        elif kind == "network scorer":
            fields["signals"] = signals
        elif kind == "language" and fields["name"] == "japanese":
            fields["stop_words"] = _JAPANESE_FUNCTION_WORDS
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
    fields["first_stage"] = None
    if fields["index"]:
        fields["index"]["fields"]["replaced"] = {}
    if fields["recipe"]:
        for input in _field(pipeline, "recipe", "inputs"):
            input["fields"]["settings"] = {}
    if fields["record"]:
        held_out = fields["record"]["fields"]
        # Only results from format 1 have no profile, even if the model was saved again since.
        held_out["counts_copies"] = held_out["profile"] is None
        held_out["field_columns"] = _field(pipeline, "training", "columns", "field")
        del held_out["known_terms"]
        for name in ("exact_repeats", "curve", "shift_reference", "branches", "class_shares"):
            held_out[name] = None
        held_out["measured_on"] = None
    for component in list(_components(pipeline)):
        if component["kind"] == "taxonomy":
            component["fields"] |= {"depth": None, "uncut": None}
        elif component["kind"] == "classifiers":
            component["fields"]["codes"] = np.zeros(0, np.int8)
        elif component["kind"] == "encoder":
            component["fields"] |= {"quantises": False, "pieces": 1, "title_weight": 0.0}
        for old, new in _RENAMED_IN_FORMAT_3.get(component["kind"], {}).items():
            component["fields"][new] = component["fields"].pop(old)
    return pipeline


# By the format that each starts from.
MIGRATIONS: dict[int, Callable[[Node, NDArray[np.uint8]], Node]] = {
    1: _from_format_1,
    2: _from_format_2,
}
