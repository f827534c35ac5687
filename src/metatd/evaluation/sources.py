"""How many answers came from the rules, the index and the model, and how many were right."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.coverage import AcceptedLabels
from metatd.model.override import Override

_SHOWN_RULES = 10


@dataclass
class _Totals:
    documents: int = 0
    # These are sums of weights.
    weight: float = 0
    labels: float = 0
    hits: float = 0


class Sources:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._by_source: defaultdict[str, _Totals] = defaultdict(_Totals)
        # By rule, in documents.
        self._matches: Counter[Override] = Counter()
        self._wrong: Counter[Override] = Counter()

    def add(
        self, override: Override | None, truth: list[int], labels: list[int], weight: float
    ) -> None:
        hits = sum(label in truth for label in labels)
        totals = self._by_source[override.source if override else "model"]
        totals.documents += 1
        totals.weight += weight
        totals.labels += weight * len(labels)
        totals.hits += weight * hits
        if override and override.source == "rule" and not override.asks_model:
            self._matches[override] += 1
            if not labels or hits < len(labels):
                self._wrong[override] += 1

    def measures(self, total_weight: float, accepted: AcceptedLabels) -> dict[str, Any]:
        """`accepted` are the model's labels that a promise accepted."""
        if not self._by_source:
            return {}
        sources = {}
        for source in ("rule", "index", "model"):
            if totals := self._by_source.get(source):
                sources[source] = {
                    "documents": totals.documents,
                    "share": totals.weight / total_weight,
                    "precision": totals.hits / totals.labels if totals.labels else None,
                }
        if accepted.count:
            sources["model"]["auto_precision"] = accepted.precision

        worst_first = sorted(self._wrong, key=lambda rule: (-self._wrong[rule], rule.row))
        worst_rules = [
            {
                "row": rule.row,
                "pattern": rule.pattern,
                "labels": [self._taxonomy.ids[number] for number in rule.labels],
                "matches": self._matches[rule],
                "wrong": self._wrong[rule],
            }
            for rule in worst_first[:_SHOWN_RULES]
        ]
        return {"sources": sources, "worst_rules": worst_rules}
