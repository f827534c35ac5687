"""Each coder's work in each queue: their decisions, their pace, and their agreement with others."""

import threading
from collections import Counter, defaultdict
from typing import NamedTuple

from metatd.io.cells import column_key
from metatd.project.workspace import Workspace
from metatd.review.ledger import Action, labels_in

_ENTRIES_AT_ONCE = 4096  # Reviewers wait while they are read.
_LONGEST_WORK = 600  # Seconds. A longer wait for a coder's next step was a break.


class _Entry(NamedTuple):
    number: int
    step: int
    queue: int
    key: int
    action: str
    reviewer: str
    second: int
    labels: str  # Of a blind coding, as JSON.
    undoes: int
    undone_action: str | None


_QUERY = f"""
    SELECT number, step, batch, key, action, reviewer, CAST(strftime('%s', at) AS INTEGER),
        iif(action = '{Action.CODE_BLIND}', labels, ''), undoes,
        iif(undoes, (SELECT action FROM entries undone WHERE undone.number = entry.undoes), NULL)
    FROM entries entry WHERE number > ? ORDER BY number LIMIT {_ENTRIES_AT_ONCE}
"""


class _Step(NamedTuple):
    number: int
    second: int
    is_timed: bool  # The first step after a break took an unknown time.


class CoderTallies:
    """Running totals, which go on from the last entry that they have read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_entry = 0
        self._names: dict[str, str] = {}  # By any spelling of a coder's name, the first.
        self._first_spellings: dict[str, str] = {}
        self._last_steps: dict[str, _Step] = {}  # By coder.
        # By queue and key, and then by entry: the coder and the labels of each blind coding.
        self._blind: defaultdict[tuple[int, int], dict[int, tuple[str, str]]] = defaultdict(dict)
        self._tallies: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)

    def now(self, workspace: Workspace) -> dict[tuple[int, str], Counter[str]]:
        """By queue and coder: `decisions`, `timed` ones, `seconds`, `double_coded`, `agreed`."""
        with self._lock:
            while True:
                with workspace.lock:
                    rows = workspace.database.rows(_QUERY, self._last_entry)
                if not rows:
                    return {key: tally.copy() for key, tally in self._tallies.items()}
                for entry in map(_Entry._make, rows):
                    self._last_entry = entry.number
                    if entry.reviewer:
                        self._add(entry, self._coder_named(entry.reviewer))

    def _coder_named(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = self._first_spellings.setdefault(column_key(name), name)
        return self._names[name]

    def _add(self, entry: _Entry, coder: str) -> None:
        tally = self._tallies[entry.queue, coder]
        step = self._last_steps.get(coder)
        if step is None or step.number != entry.step:
            seconds = entry.second - step.second if step else -1
            step = _Step(entry.step, entry.second, is_timed=0 <= seconds <= _LONGEST_WORK)
            self._last_steps[coder] = step
            if step.is_timed:
                tally["seconds"] += seconds

        action = entry.undone_action or entry.action
        if action != Action.SKIP:
            count = -1 if entry.undoes else 1
            tally["decisions"] += count
            tally["timed"] += count * step.is_timed
        if action == Action.CODE_BLIND:
            codings = self._blind[entry.queue, entry.key]
            self._count_pair(entry.queue, codings, -1)
            if entry.undoes:
                codings.pop(entry.undoes, None)
            else:
                codings[entry.number] = coder, entry.labels
            self._count_pair(entry.queue, codings, 1)

    def _count_pair(self, queue: int, codings: dict[int, tuple[str, str]], sign: int) -> None:
        """The first two coders' answers count, whatever came of them."""
        pair = list(dict(codings.values()).items())[:2]
        if len(pair) == 2:
            agree = len({frozenset(labels_in(labels)) for _, labels in pair}) == 1
            for coder, _ in pair:
                self._tallies[queue, coder]["double_coded"] += sign
                self._tallies[queue, coder]["agreed"] += sign * agree
