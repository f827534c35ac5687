"""Comparing answers with true labels, a batch at a time."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from metatd.core.ndarrays import Bools, Doubles
from metatd.core.sparse import FIRST, CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.evaluation.coverage import Coverage
from metatd.evaluation.measures import Measures, ratio
from metatd.evaluation.mistakes import Mistakes
from metatd.evaluation.reliability import Reliability
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor
from metatd.model.rules import Override

PRECISIONS = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
_WORST_RULES = 10


@dataclass
class Share:
    """Of some of the answers. All but `count` is weighed."""

    count: int = 0
    given: float = 0.0
    right: float = 0.0

    def add(self, weights: Doubles, right: Bools) -> None:
        self.count += len(weights)
        self.given += float(weights.sum())
        self.right += float(weights @ right)

    @property
    def precision(self) -> float | None:
        return self.right / self.given if self.given else None


class Evaluator:
    def __init__(self, pipeline: Pipeline, keeps_mistakes: bool = False) -> None:
        self.taxonomy = taxonomy = pipeline.taxonomy
        self.matcher = LabelMatcher(taxonomy, pipeline.training.columns.path_separator)
        self.numbers = dict(taxonomy.numbers)  # Labels outside the taxonomy are added.
        self.evaluation, self.reliability = Measures(taxonomy), Reliability()
        self.automation = Coverage(self.evaluation)
        self.seen: dict[bool, Measures] = {}  # By whether the model learnt from the text.
        self.mistakes = Mistakes(self.evaluation) if keeps_mistakes else None
        self.unknown: dict[int, int] = defaultdict(int)  # True labels that cannot be predicted.
        self.promised = Share()  # The model's own automatic answers.
        self._labels = 0.0  # The model's own, with one for each document that has none.
        self._by_precision: dict[float, Share] = defaultdict(Share)
        self._by_source: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
        self._by_rule: dict[Override, list[int]] = defaultdict(lambda: [0, 0])
        self._of: Pipeline | None = None

    def _number(self, label: str) -> int:
        return self.numbers.setdefault(self.matcher.match(label) or label, len(self.numbers))

    def add(self, batch: Documents, answers: PredictionBatch, predictor: Predictor) -> None:
        if self._of is not (pipeline := predictor.pipeline):
            self._of, self._known, record = pipeline, pipeline.known_classes(), pipeline.held_out
            self._thresholds = {
                p: record.promise(p, False).labels.threshold for p in PRECISIONS if record
            }
        truths = [[self._number(label) for label in labels] for labels in batch.labels]
        weights = np.ones(len(batch)) if batch.weights is None else np.array(batch.weights, float)
        ranked, rankings = answers.ranked, answers.ranked.tolists()
        given = [own[:n] for own, n in zip(rankings, answers.label_counts.tolist(), strict=True)]
        for document in zip(truths, given, rankings, weights.tolist(), strict=True):
            self.evaluation.add(*document)
        self._add_seen(pipeline.has_seen(batch), truths, given, rankings, weights.tolist())
        for truth, labels in zip(truths, given, strict=True):
            for number in truth:
                if number not in labels and (number >= len(self._known) or not self._known[number]):
                    self.unknown[number] += 1
        scores = np.where(ranked.sizes > 0, ranked.reduce(ranked.values, FIRST), 0)
        right = [bool(own) and own[0] in truth for own, truth in zip(given, truths, strict=True)]
        self.reliability.add(scores, np.array(right), weights)
        if verdicts := answers.verdicts:
            above = (
                [[]] * len(batch) if verdicts.ancestors is None else verdicts.ancestors.tolists()
            )
            for judged in zip(
                truths, given, verdicts.accepted.tolist(), above, weights.tolist(), strict=True
            ):
                self.automation.add(*judged)
        self._add_promises(answers, CsrPattern.of(truths, len(self.numbers)), weights)
        if predictor.request.rules or pipeline.index:
            rulings = answers.rulings or [None] * len(batch)
            for ruling, truth, labels, weight in zip(
                rulings, truths, given, weights.tolist(), strict=True
            ):
                hits = sum(label in truth for label in labels)
                sums = self._by_source[ruling.source if ruling else "model"]
                for place, amount in enumerate((1, weight, weight * len(labels), weight * hits)):
                    sums[place] += amount
                if ruling and ruling.source == "rule" and not ruling.asks_model:
                    self._by_rule[ruling][0] += 1
                    self._by_rule[ruling][1] += hits < max(len(labels), 1)
        if self.mistakes:
            texts = (
                batch.content.joined() if isinstance(batch.content, Texts) else [""] * len(batch)
            )
            for answered in zip(truths, given, scores.tolist(), batch.rows, texts, strict=True):
                self.mistakes.add(*answered)

    def _add_seen(self, seen: Bools, *columns: list[Any]) -> None:
        for is_seen, *document in zip(seen.tolist(), *columns, strict=True):
            if is_seen not in self.seen:
                self.seen[is_seen] = Measures(self.taxonomy)
            self.seen[is_seen].add(*document)

    def seen_and_unseen(self) -> dict[str, Any]:
        """The measures apart, if the model learnt from any of the texts."""
        if True not in self.seen:
            return {}
        unseen = self.seen.get(False)
        return {"unseen": unseen and unseen.measures(), "seen": self.seen[True].measures()}

    def _add_promises(self, answers: PredictionBatch, truth: CsrPattern, weights: Doubles) -> None:
        ranked, own = answers.ranked, answers.unruled()
        labels = ranked.where(ranked.ranks() < ranked.per_entry(answers.label_counts * own))
        right, each = labels.replace(width=truth.width).within(truth), labels.per_entry(weights)
        self._labels += float(weights[own] @ np.maximum(answers.label_counts[own], 1))
        for precision, threshold in self._thresholds.items():
            taken = labels.values >= threshold
            self._by_precision[precision].add(each[taken], right[taken])
        if answers.verdicts:
            taken = labels.ranks() < labels.per_entry(answers.verdicts.accepted)
            self.promised.add(each[taken], right[taken])

    def by_precision(self) -> list[dict[str, Any]]:
        return [
            {
                "precision": asked,
                "auto_answers": taken.count,
                "auto_share": ratio(taken.given, self._labels),
                "auto_precision": taken.precision,
            }
            for asked, taken in self._by_precision.items()
        ]

    def by_source(self) -> dict[str, Any]:
        if not self._by_source:
            return {}
        sources = {
            source: {
                "documents": count,
                "share": weight / self.evaluation.weight,
                "precision": hits / labels if labels else None,
            }
            for source in ("rule", "index", "model")
            if source in self._by_source
            for count, weight, labels, hits in [self._by_source[source]]
        }
        if self.promised.count:
            sources["model"] |= {"auto_precision": self.promised.precision}
        worst = sorted(self._by_rule.items(), key=lambda item: (-item[1][1], item[0].row))
        return {
            "sources": sources,
            "worst_rules": [
                {
                    "row": rule.row,
                    "pattern": rule.pattern,
                    "labels": [self.taxonomy.ids[n] for n in rule.labels],
                    "matches": matches,
                    "wrong": wrong,
                }
                for rule, (matches, wrong) in worst[:_WORST_RULES]
                if wrong
            ],
        }

    def by_class(self) -> list[dict[str, Any]]:
        """The commonest true classes first."""
        ids, names, rows = list(self.numbers), self.taxonomy.names, []
        for number, (true, given, hits) in self.evaluation.by_class().items():
            named = {"id": ids[number], "name": names[number] if number < len(names) else ""}
            counts = {"true": true, "predicted": given, "right": hits}
            shares = {
                "precision": hits / given if given else None,
                "recall": hits / true if true else None,
            }
            rows.append(
                named
                | {name: int(x) if x.is_integer() else x for name, x in counts.items()}
                | shares
                | {"f1": 2 * hits / (true + given)}
            )
        return sorted(rows, key=lambda row: -row["true"])
