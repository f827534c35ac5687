"""A survey of training data: what would be trained on, and what is wrong with it."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metatd.core.messages import ExampleCounter
from metatd.data.documents import Documents, Texts
from metatd.features.configs import choose_config
from metatd.features.copies import Sketches
from metatd.features.featurizer import FeatureConfig
from metatd.labels.resolver import LabelResolver
from metatd.training.splits import HELD_OUT

FEW = 3
# Peak bytes of meta-plus, fitted to the benchmark's runs.
_BASE_BYTES, _BYTES_PER_ENTRY, _BYTES_PER_CLASS, _BYTES_PER_HELD_OUT = 250e6, 19, 9000, 30_000


@dataclass
class DataProfile:
    resolver: LabelResolver
    rows: int = 0
    documents: int = 0
    repeats: int = 0
    unlabelled: ExampleCounter = field(default_factory=ExampleCounter)
    empty: ExampleCounter = field(default_factory=ExampleCounter)
    conflicting: ExampleCounter = field(default_factory=ExampleCounter)
    sizes: Counter[str] = field(default_factory=Counter)
    config: FeatureConfig | None = None
    _sketches: Sketches = field(default_factory=Sketches)
    _keys: list[tuple[int, int]] = field(default_factory=list)  # Of each row's labels and text.
    _terms_per_document: float = 0.0
    _seen: dict[bytes, tuple[str, int, int]] = field(default_factory=dict)

    def read(self, batches: Iterable[Documents]) -> "DataProfile":
        for batch in batches:
            if self.config is None:
                self.config = choose_config(batch.content, "auto", None)
                counts = self.config.analyser.count(batch.content).counts
                self._terms_per_document = float(counts.sizes.mean())
            self._add(batch)
        return self

    def _add(self, batch: Documents) -> None:
        content, origin = batch.content, batch.origin
        filled = map(str.strip, content.joined()) if isinstance(content, Texts) else content.sizes
        rows = zip(
            batch.rows,
            batch.labels,
            self.resolver.relabel(batch),
            filled,
            batch.identities(),
            strict=True,
        )
        self._sketches.add(content)
        for row, labels, classes, has_content, identity in rows:
            digest = hashlib.blake2b(ascii(identity).encode(), digest_size=12).digest()
            self._keys.append((hash(frozenset(classes)) % 2**64, int.from_bytes(digest[:8])))
            self.rows += 1
            self.documents += bool(classes)
            self.sizes.update(set(classes))
            if not labels:
                self.unlabelled.add(f"row {row} of {origin}")
            if not has_content:
                self.empty.add(f"row {row} of {origin}")
            elif classes:
                own = origin, row, hash(frozenset(classes))
                if (first := self._seen.setdefault(digest, own)) is not own and first[2] == own[2]:
                    self.repeats += 1
                elif first is not own:
                    where = f"row {first[1]}" + f" of {first[0]}" * (first[0] != origin)
                    self.conflicting.add(f"{where} and row {row} of {origin}")

    def facts(self) -> dict[str, Any]:
        taxonomy, sizes = self.resolver.taxonomy(), self.sizes
        leaves = [
            id for id, below in zip(taxonomy.ids, taxonomy.child_lists, strict=True) if not below
        ]
        few, unused = (
            [id for id, size in sizes.items() if size < FEW],
            [id for id in leaves if id not in sizes],
        )
        unknown = self.resolver.unknown
        memory = (
            _BASE_BYTES
            + _BYTES_PER_ENTRY * self._terms_per_document * self.documents
            + _BYTES_PER_CLASS * len(taxonomy)
            + _BYTES_PER_HELD_OUT * min(self.documents, HELD_OUT)
        )

        labels, texts = np.array(self._keys, np.uint64).reshape(-1, 2).T.copy()
        near = len(np.unique(texts)) - len(np.unique(self._sketches.clusters(labels, texts)))

        def problem(count: int, examples: object) -> dict[str, Any]:
            return {"count": count, "examples": str(examples) if count else ""}

        def classes(ids: list[str]) -> dict[str, Any]:
            return problem(len(ids), ExampleCounter(len(ids), ids[:5]))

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
            "estimated_training_gigabytes": round(memory / 1e9, 1),
            "unknown_labels": problem(
                unknown.total(), unknown and self.resolver.unknown_examples(10)
            ),
            "labels_that_look_blank": problem(self.resolver.blanks.count, self.resolver.blanks),
            "rows_without_a_label": problem(self.unlabelled.count, self.unlabelled),
            "empty_texts": problem(self.empty.count, self.empty),
            "repeated_rows": problem(self.repeats, ""),
            "near_copies": problem(near, ""),
            "conflicting_duplicates": problem(self.conflicting.count, self.conflicting),
            "classes_with_one_or_two_documents": classes(few),
            "leaves_without_documents": classes(unused),
        }
