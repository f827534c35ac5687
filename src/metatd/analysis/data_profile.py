"""A profile of training data: what would be trained on, and what is wrong with it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metatd.core.messages import ExampleCounter
from metatd.data.documents import Documents
from metatd.features.configs import choose_config
from metatd.features.copies import Sketches
from metatd.features.featurizer import FeatureConfig
from metatd.labels.resolver import LabelResolver
from metatd.training.splits import HELD_OUT

_FEW_DOCUMENTS = 3  # A class with fewer is listed.
# The peak memory of meta-plus, fitted to the benchmark's runs.
_BASE_BYTES = 250e6
_BYTES_PER_ENTRY = 19
_BYTES_PER_CLASS = 9000
_BYTES_PER_HELD_OUT = 30_000


@dataclass
class DataProfile:
    resolver: LabelResolver
    rows: int = 0
    documents: int = 0  # The rows that have a class.
    repeats: int = 0  # The rows with the text and the classes of an earlier one.
    unlabelled: ExampleCounter = field(default_factory=ExampleCounter)
    empty: ExampleCounter = field(default_factory=ExampleCounter)
    conflicting: ExampleCounter = field(default_factory=ExampleCounter)
    class_sizes: Counter[str] = field(default_factory=Counter)
    # These two are judged from the first batch.
    config: FeatureConfig | None = None
    _terms_per_document: float = 0.0
    # For finding near copies. The hashes are those of each row's classes and its text.
    _sketches: Sketches = field(default_factory=Sketches)
    _hashes: list[tuple[int, int]] = field(default_factory=list)
    # By a text's digest: the file and row where it first occurred, and the hash of its classes.
    _first_rows: dict[bytes, tuple[str, int, int]] = field(default_factory=dict)

    def add(self, batch: Documents) -> None:
        if self.config is None:
            self.config = choose_config(batch.content, "auto", None)
            counts = self.config.analyser.count(batch.content).counts
            self._terms_per_document = float(counts.sizes.mean())
        self._sketches.add(batch.content)
        rows = zip(
            batch.rows, batch.labels, self.resolver.relabel(batch), batch.identities(), strict=True
        )
        for row, labels, classes, identity in rows:
            digest = hashlib.blake2b(ascii(identity).encode(), digest_size=12).digest()
            labels_hash = hash(frozenset(classes))
            self._hashes.append((labels_hash % 2**64, int.from_bytes(digest[:8])))
            self.rows += 1
            self.documents += bool(classes)
            self.class_sizes.update(set(classes))
            if not labels:
                self.unlabelled.add(f"row {row} of {batch.origin}")
            if not identity:
                self.empty.add(f"row {row} of {batch.origin}")
            elif classes:
                self._note_duplicate(digest, batch.origin, row, labels_hash)

    def _note_duplicate(self, digest: bytes, origin: str, row: int, labels_hash: int) -> None:
        first = self._first_rows.get(digest)
        if first is None:
            self._first_rows[digest] = (origin, row, labels_hash)
            return
        first_origin, first_row, first_labels_hash = first
        if labels_hash == first_labels_hash:
            self.repeats += 1
        elif origin == first_origin:
            self.conflicting.add(f"row {first_row} and row {row} of {origin}")
        else:
            self.conflicting.add(f"row {first_row} of {first_origin} and row {row} of {origin}")

    def facts(self) -> dict[str, Any]:
        resolver = self.resolver
        taxonomy = resolver.taxonomy()
        sizes = self.class_sizes
        leaves = [id for number, id in enumerate(taxonomy) if not taxonomy.child_lists[number]]
        small_classes = [id for id, size in sizes.items() if size < _FEW_DOCUMENTS]
        unused_leaves = [id for id in leaves if id not in sizes]
        unknown_examples = resolver.unknown_examples(10) if resolver.unknown else ""
        return {
            "rows": self.rows,
            "documents": self.documents,
            "labels_per_document": sizes.total() / max(self.documents, 1),
            "features": self.config.description if self.config else None,
            "classes": len(taxonomy),
            "classes_by_level": taxonomy.level_sizes,
            "leaves": len(leaves),
            "classes_with_several_parents": int((taxonomy.links.sizes > 1).sum()),
            "classes_with_documents": len(sizes),
            "inner_classes_with_documents": len(sizes.keys() - leaves),
            "estimated_training_gigabytes": round(self._training_bytes(len(taxonomy)) / 1e9, 1),
            "unknown_labels": _problem(resolver.unknown.total(), unknown_examples),
            "labels_that_look_blank": _problem(resolver.blanks.count, resolver.blanks),
            "rows_without_a_label": _problem(self.unlabelled.count, self.unlabelled),
            "empty_texts": _problem(self.empty.count, self.empty),
            "repeated_rows": _problem(self.repeats),
            "near_copies": _problem(self._count_near_copies()),
            "conflicting_duplicates": _problem(self.conflicting.count, self.conflicting),
            "classes_with_one_or_two_documents": _problem_classes(small_classes),
            "leaves_without_documents": _problem_classes(unused_leaves),
        }

    def _training_bytes(self, classes: int) -> float:
        return (
            _BASE_BYTES
            + _BYTES_PER_ENTRY * self._terms_per_document * self.documents
            + _BYTES_PER_CLASS * classes
            + _BYTES_PER_HELD_OUT * min(self.documents, HELD_OUT)
        )

    def _count_near_copies(self) -> int:
        """The distinct texts that are near copies of another."""
        labels, texts = np.array(self._hashes, np.uint64).reshape(-1, 2).T.copy()
        clusters = self._sketches.clusters(labels, texts)
        return len(np.unique(texts)) - len(np.unique(clusters))


def _problem(count: int, examples: object = "") -> dict[str, Any]:
    return {"count": count, "examples": str(examples) if count else ""}


def _problem_classes(ids: list[str]) -> dict[str, Any]:
    return _problem(len(ids), ExampleCounter(len(ids), ids[:5]))
