"""What one row's entries come to: a decision, a dispute, or nothing yet."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from metatd.io.cells import column_key
from metatd.review.ledger import Action, Entry


@dataclass(slots=True)
class RowHistory:
    entries: list[Entry] = field(default_factory=list)  # Less those that were undone.
    latest: int = 0  # The number of the last entry that could change the decision.
    _outdated: set[int] = field(default_factory=set)
    # The rest follows from those.
    codings: dict[str, Entry] = field(
        default_factory=dict
    )  # Of a row that is coded twice, by coder.
    ruling: Entry | None = None  # A decision that needs nobody's agreement.
    is_reopened: bool = False  # Whether its last decision no longer holds.

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "RowHistory":
        history = cls()
        for entry in entries:
            history.add(entry)
        return history

    def add(self, entry: Entry, holds: bool = True) -> None:
        """An entry no longer `holds` if its class is gone, or its code means something else."""
        if entry.action == Action.UNDO:
            self.entries = [kept for kept in self.entries if kept.number != entry.undoes]
        else:
            self.entries.append(entry)
        if not holds:
            self._outdated.add(entry.number)
        if entry.action != Action.SKIP:
            self.latest = entry.number
        self._replay()

    def _replay(self) -> None:
        self.codings = {}
        self.ruling = None
        self.is_reopened = False
        for entry in self.entries:
            if entry.action == Action.SKIP:
                continue
            self.is_reopened = entry.number in self._outdated
            if self.is_reopened:
                self.codings = {}
                self.ruling = None
            elif entry.action in (Action.CODE_BLIND, Action.RECODE):
                self.codings[column_key(entry.reviewer)] = entry
                self.ruling = None
            else:
                self.ruling = entry

    def coding_by(self, reviewer: str) -> Entry | None:
        return self.codings.get(column_key(reviewer))

    @property
    def awaits_second_coder(self) -> bool:
        return self.ruling is None and len(self.codings) == 1

    @property
    def is_disputed(self) -> bool:
        answers = {frozenset(entry.labels) for entry in self.codings.values()}
        return self.ruling is None and len(answers) > 1

    @property
    def final(self) -> Entry | None:
        if self.ruling or self.awaits_second_coder or self.is_disputed:
            return self.ruling
        return max(self.codings.values(), default=None)

    @property
    def reviewers(self) -> list[str]:
        """All who had a part in the decision. Whoever had the last word comes last."""
        names = [entry.reviewer for entry in self.codings.values()]
        if self.ruling:
            names = [name for name in names if name != self.ruling.reviewer]
            names.append(self.ruling.reviewer)
        return names

    @property
    def blind_pair(self) -> tuple[frozenset[str], frozenset[str]] | None:
        """The first two coders' blind codings, whatever came of them."""
        labels: dict[str, frozenset[str]] = {}
        for entry in self.entries:
            if entry.action == Action.CODE_BLIND and len(labels) < 2:
                labels[column_key(entry.reviewer)] = frozenset(entry.labels)
        if len(labels) < 2:
            return None
        first, second = labels.values()
        return first, second
