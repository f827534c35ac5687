"""The result of recoding rows into a new edition: as a table, a summary, or rows to train on."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io import predictions_table as column
from metatd.io.sources import LabelledTable
from metatd.io.writers import OutputTable

_SOURCES = ("model", "index", "concordance")  # A row shows the first that any of its labels has.
_OUTCOMES = ("same code", "one successor", "split, sure", "split, for review", "no successor")


class Recoded(NamedTuple):
    """What became of one old label of one row."""

    label: str | None  # None if no new one was found.
    score: float | None = None
    is_sure: bool = False
    source: str = ""


@dataclass
class Migration:
    documents: Documents  # With their old labels.
    taxonomy: Taxonomy  # The new one.
    # By old label, as the rows spell it. Those that the concordance lacks are left out.
    successors: dict[str, list[str]]
    recoded: list[list[Recoded]]  # By row, for each of its labels.

    def output_table(self, rows: LabelledTable, separator: str) -> OutputTable:
        """The table that the documents came from, with the new labels beside its rows."""
        join = (separator or "|").join

        def cells_of(old_labels: tuple[str, ...], recoded: list[Recoded]) -> list[Any]:
            ids = _new_labels(recoded)
            names = [self.taxonomy.name(id) if id in self.taxonomy else "" for id in ids]
            scores = [new.score for new in recoded if new.score is not None]
            sources = {new.source for new in recoded}
            cells = {
                column.GIVEN_LABEL: join(old_labels),
                column.LABEL: join(ids),
                column.NAME: join(names) if any(names) else "",
                column.SCORE: min(scores, default=None),
                column.STATUS: "auto" if _are_sure(recoded) else "review",
                column.SOURCE: next((source for source in _SOURCES if source in sources), ""),
                column.CHOICES: join(self._choices(old_labels)),
            }
            return [cells[name] for name in column.MIGRATION_SCHEMA]

        cells = map(cells_of, self.documents.labels, self.recoded)
        return rows.with_columns(column.MIGRATION_SCHEMA, cells)

    def _choices(self, old_labels: tuple[str, ...]) -> list[str]:
        """The successors of those labels that were split."""
        choices = []
        for label in old_labels:
            successors = self.successors.get(label, [])
            if len(successors) > 1:
                choices += successors
        return list(dict.fromkeys(choices))

    def sure_rows(self) -> Documents:
        """The documents whose new labels are all sure, with those labels."""
        labels = [_new_labels(recoded) if _are_sure(recoded) else () for recoded in self.recoded]
        return self.documents.relabelled(labels)

    def summary(self) -> dict[str, Any]:
        outcomes: Counter[str] = Counter()
        # By old label.
        missing: Counter[str] = Counter()
        splits: defaultdict[str, list[Recoded]] = defaultdict(list)
        for old_labels, recoded in zip(self.documents.labels, self.recoded, strict=True):
            for old, new in zip(old_labels, recoded, strict=True):
                if not self.successors.get(old):
                    missing[old] += 1
                    outcomes["no successor"] += 1
                elif new.source == "concordance" and new.is_sure:
                    outcomes["same code" if new.label == old else "one successor"] += 1
                else:
                    splits[old].append(new)
                    outcomes["split, sure" if new.is_sure else "split, for review"] += 1
        commonest_first = sorted(splits, key=lambda old: -len(splits[old]))
        return {
            "rows": len(self.recoded),
            "labels": {outcome: outcomes[outcome] for outcome in _OUTCOMES},
            "splits": [self._split_summary(old, splits[old]) for old in commonest_first],
            "missing": [{"old": old, "rows": count} for old, count in missing.most_common()],
        }

    def _split_summary(self, old: str, recoded: list[Recoded]) -> dict[str, Any]:
        chosen = Counter(new.label for new in recoded if new.label)
        return {
            "old": old,
            "rows": len(recoded),
            "successors": len(self.successors[old]),
            "for_review": sum(not new.is_sure for new in recoded),
            "commonest": [f"{id} ({count})" for id, count in chosen.most_common(3)],
        }


def _new_labels(recoded: list[Recoded]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(new.label for new in recoded if new.label))


def _are_sure(recoded: list[Recoded]) -> bool:
    return bool(recoded) and all(new.is_sure for new in recoded)
