"""What the ledger's entries come to: the decision that stands for each row."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from metatd.core.errors import counted
from metatd.core.files import FilePath
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.labelling.corrections import correction_rows
from metatd.office.ledger import Entry, Ledger, is_ledger

log = logging.getLogger(__name__)


@dataclass(slots=True)
class History:
    """Of one row."""

    entries: list[Entry] = field(default_factory=list)  # Less those that were undone.
    latest: int = 0  # The number of the last entry that could change the decision.

    @property
    def blind(self) -> list[Entry]:
        """Each reviewer's last blind coding, since anyone decided with all in view."""
        by_reviewer: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.action == "code blind":
                by_reviewer[entry.reviewer] = entry
            elif entry.action != "skip":
                by_reviewer.clear()
        return list(by_reviewer.values())

    @property
    def is_disputed(self) -> bool:
        return len(self.entries) > 1 and len({frozenset(entry.labels) for entry in self.blind}) > 1

    @property
    def final(self) -> Entry | None:
        if self.is_disputed:
            return None
        return next((entry for entry in reversed(self.entries) if entry.action != "skip"), None)

    @property
    def pair(self) -> tuple[frozenset[str], frozenset[str]] | None:
        """The first two reviewers' blind codings, whatever came of them."""
        firsts: dict[str, frozenset[str]] = {}
        for entry in self.entries:
            if entry.action == "code blind" and len(firsts) < 2:
                firsts[entry.reviewer] = frozenset(entry.labels)
        own = list(firsts.values())
        return (own[0], own[1]) if len(own) == 2 else None


class Standing(dict[int, History]):
    """By row's key."""

    read_up_to = 0

    def catch_up(self, ledger: Ledger) -> list[Entry]:
        """Takes in the entries that any program has added since last time."""
        new = list(ledger.entries(self.read_up_to))
        for entry in new:
            history = self.setdefault(entry.key, History())
            if entry.action == "undo":
                history.entries = [own for own in history.entries if own.number != entry.undoes]
            else:
                history.entries.append(entry)
            if entry.action != "skip":
                history.latest = entry.number
            self.read_up_to = entry.number
        return new

    @classmethod
    def of(cls, ledger: Ledger) -> "Standing":
        (standing := cls()).catch_up(ledger)
        return standing


def decided_rows(path: FilePath, columns: Columns, uncodable: str | None) -> Iterator[Documents]:
    """From a ledger or a corrections file, as rows to train on."""
    if not is_ledger(path):
        yield from correction_rows(path, columns)
        return
    with closing(Ledger(path)) as ledger:
        histories = Standing.of(ledger).values()
        finals = sorted(final for history in histories if (final := history.final))
        rows = [ledger.row_of(final) for final in finals if final.labels or uncodable]
    if disputed := sum(history.is_disputed for history in histories):
        log.warning(f"Left out {counted(disputed, 'row')} on which two reviewers disagree.")
    if len(rows) < len(finals):
        lost = counted(len(finals) - len(rows), "uncodable row")
        log.warning(f"Left out {lost}. To learn from them, add --uncodable LABEL.")
    count = max((len(row.texts) for row in rows), default=1)
    for names in dict.fromkeys(tuple(row.fields) for row in rows):
        own = [row for row in rows if tuple(row.fields) == names]
        texts = zip(*(row.texts + ("",) * (count - len(row.texts)) for row in own), strict=True)
        content = Texts(
            tuple(texts), {name: tuple(row.fields[name] for row in own) for name in names}
        )
        labels = [row.labels or (uncodable or "",) for row in own]
        yield Documents(
            content, labels, str(path), [row.row for row in own], [row.id for row in own]
        )
