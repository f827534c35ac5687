"""What a review needs of its rows, whether they lie in a file or in a project.

A queue knows its rows by their place, which counts from 0, and keeps each one's state in an array.
session.py has the rules by which people change those states.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.kernels import native
from metatd.core.ndarrays import Bools, Indices, Integers, Offsets, offsets_of
from metatd.data.columns import Columns
from metatd.data.documents import Texts, identity
from metatd.labels.corrections import DecidedRow
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import subtrees
from metatd.review.history import RowHistory
from metatd.review.ledger import Ledger

Labels = tuple[str, ...]


class State(IntEnum):
    open = 0
    half_done = 1  # It is to be coded twice, and has been once.
    disputed = 2
    decided = 3
    auto = 4
    uncodable = 5  # By the machine.
    given = 6  # Only in a project, where a row may come with its label.


class QueueRow(NamedTuple):
    """A row as it stands, but for any decision of its own."""

    key: int
    content: DecidedRow  # With no labels.
    repeats: int  # How many rows a decision about it answers.
    labels: Labels
    source: str  # Of `labels`.
    score: float | None
    suggested: Labels  # The machine's answer.
    given: Labels = ()  # The labels that an audit doubts, or those of the old edition.
    choices: Labels = ()  # The successors of a code that was split.


class LabelSets:
    """A number for each distinct tuple of labels, so that an array can hold rows' labels."""

    def __init__(self, sets: Iterable[Labels] = ()) -> None:
        self.sets: list[Labels] = []
        self._numbers: dict[Labels, int] = {}
        self._sets_with: defaultdict[str, list[int]] = defaultdict(list)
        for labels in sets:
            self.number(labels)

    def number(self, labels: Labels) -> int:
        if labels not in self._numbers:
            self._numbers[labels] = len(self.sets)
            for id in labels:
                self._sets_with[id].append(len(self.sets))
            self.sets.append(labels)
        return self._numbers[labels]

    def numbers(self, sets: Iterable[Labels]) -> Indices:
        return np.fromiter(map(self.number, sets), np.int32)

    def with_any(self, ids: Iterable[str]) -> Bools:
        """By number, whether the set has one of these classes."""
        found = np.zeros(len(self.sets), bool)
        for id in ids:
            found[self._sets_with.get(id, [])] = True
        return found


class TextSearch:
    def __init__(self, texts: Iterable[str]) -> None:
        lines = [identity(text).encode(errors="replace") for text in texts]
        self._offsets = offsets_of([len(line) for line in lines])
        self._lines = np.frombuffer(b"".join(lines), np.uint8)

    def with_words(self, words: str, among: Bools) -> Bools:
        """The texts that have each of the words, or a longer one with it inside."""
        for word in sorted(identity(words).split(), key=len, reverse=True):
            wanted = np.frombuffer(word.encode(errors="replace"), np.uint8)
            found = native.rows_with(self._offsets, self._lines, wanted, among.view(np.uint8))
            among = found.view(bool)
        return among


class Queue(ABC):
    """One thread uses it at a time, except that any may call `text_search`."""

    ledger: Ledger
    batch: int  # Its number in the ledger.
    lease_scope: int  # A reviewer holds one row in each scope.
    columns: Columns  # Those that make up a row's key.
    pipeline: Pipeline
    model: str  # What the ledger calls the pipeline.
    is_audit = False
    source_names: Sequence[str]

    # These are by place.
    keys: Offsets
    states: NDArray[np.int8]
    is_check: Bools  # Whether a spot check of it is wanted.
    shown: Indices  # The labels that a list shows, as a number in `label_sets`.
    wordings: Integers  # Equal for identical texts.

    label_sets: LabelSets
    to_check: Offsets  # The places of the wanted spot checks, in order.

    def __len__(self) -> int:
        return len(self.keys)

    @abstractmethod
    def catch_up(self) -> None:
        """Takes in what any program has added to the ledger."""

    def note_entries(self, places: Sequence[int]) -> None:  # noqa: B027
        """Within the `Ledger.writing` that has just added entries about these rows."""

    @abstractmethod
    def place_of(self, key: int) -> int | None: ...

    @abstractmethod
    def row(self, place: int) -> QueueRow: ...

    @abstractmethod
    def texts(self, place: int) -> Texts:
        """As the model reads the row."""

    @abstractmethod
    def history(self, place: int) -> RowHistory: ...

    @abstractmethod
    def is_double(self, place: int) -> bool:
        """Whether it is for review, and two people are to code it."""

    def is_questioned(self, place: int) -> bool:
        """Whether an audit doubts its decision, so that it is news if somebody keeps that."""
        return False

    @abstractmethod
    def first_in_line(self, waiting: Bools) -> int | None: ...

    @abstractmethod
    def alike(self, place: int) -> Integers:
        """The rows that nobody else should get while one reviewer has this one, itself too."""

    def copies_of(self, place: int) -> Integers:
        """The rows to show and decide with this one, itself too."""
        return self.alike(place)

    @abstractmethod
    def skipped_by(self, reviewer: str) -> Iterable[int]:
        """The earliest first."""

    @abstractmethod
    def coded_blind_by(self, reviewer: str) -> Iterable[int]: ...

    @abstractmethod
    def places_in(self, step: int) -> list[int]: ...

    @abstractmethod
    def decided_as(self, id: str, place: int, most: int) -> list[tuple[str, str]]:
        """The text and the reviewer of the latest rows with this class, other than `place`."""

    @abstractmethod
    def has_source(self, source: str) -> Bools: ...

    @abstractmethod
    def text_search(self) -> TextSearch:
        """Of each row's id and texts. The first call may take seconds."""

    @abstractmethod
    def progress(self, reviewer: str) -> dict[str, Any]:
        """As `statistics.progress_figures` gives it."""

    def find(self, state: str, class_id: str, source: str, words: str) -> Offsets:
        """The rows that pass every filter that is not empty. A class stands for its subtree."""
        among = self.states == State[state] if state else np.ones(len(self), bool)
        if class_id:
            taxonomy = self.pipeline.taxonomy
            below = np.flatnonzero(subtrees((class_id,), taxonomy)).tolist()
            wanted = self.label_sets.with_any(taxonomy.ids[number] for number in below)
            among &= wanted[self.shown] & ~self.is_check
        if source:
            among &= self.has_source(source)
        if words:
            among = self.text_search().with_words(words, among)
        return np.flatnonzero(among)
