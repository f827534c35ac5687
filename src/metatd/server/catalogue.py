"""Looking classes up for people."""

import heapq
from collections.abc import Iterable, Sequence

from metatd.io.cells import column_key
from metatd.model.pipeline import Pipeline
from metatd.server.schemas import Described, Found, Named, Placed


class Catalogue:
    def __init__(self, pipeline: Pipeline) -> None:
        self._taxonomy = known = pipeline.taxonomy
        self._sizes = pipeline.training.class_sizes
        columns = zip(known.ids, known.names, known.synonyms, strict=True)
        self._wordings = [column_key(" ".join(cells)) for cells in columns]
        self.entries: dict[int, list[str]] = {}  # Of the index, by class.
        index = pipeline.index
        for text, own in zip(index.texts, index.labels.tolists(), strict=True) if index else ():
            for number in own:
                self.entries.setdefault(number, []).append(text)
        self._entry_wordings = [
            (column_key(text), text, number)
            for number, texts in self.entries.items()
            for text in texts
        ]
        self._uncodable = pipeline.uncodable.number if pipeline.uncodable else None

    def named(self, numbers: Iterable[int]) -> list[Named]:
        return [Named(id=self._taxonomy.ids[n], name=self._taxonomy.names[n]) for n in numbers]

    def placed(self, number: int) -> Placed:
        lineage = [number]
        while parents := self._taxonomy.parent_lists[lineage[-1]]:
            lineage.append(parents[0])
        *path, own = self.named(reversed(lineage))
        return Placed(id=own.id, name=own.name, path=path)

    def describe(self, number: int) -> Described:
        known = self._taxonomy
        return Described(
            **dict(self.placed(number)),
            parents=self.named(known.parent_lists[number]),
            children=self.named(known.child_lists[number]),
            synonyms=known.synonyms[number].splitlines(),
            notes=known.notes[number].splitlines(),
            documents=int(self._sizes[number]),
        )

    def search(self, query: str, limit: int) -> Sequence[Placed]:
        """The classes whose id, name and synonyms, or one of whose index entries, hold every word.

        With no word, the top ones.
        """
        known, key = self._taxonomy, column_key(query)
        if not key:
            return [self.placed(n) for n in range(known.levels.count(1)) if n != self._uncodable][
                :limit
            ]
        found, entries = (
            [n for n in range(len(known)) if n != self._uncodable],
            self._entry_wordings,
        )
        for word in set(key.split()):
            found = [number for number in found if word in self._wordings[number]]
            entries = [entry for entry in entries if word in entry[0]]

        def rank(number: int) -> tuple[bool, ...]:
            id, name = known.ids[number].casefold(), known.names[number].casefold()
            starts = id.startswith(key) or name.startswith(key)
            return id != key, name != key, not starts, key not in name, not self._sizes[number]

        results = {
            number: self.placed(number) for number in heapq.nsmallest(limit, found, key=rank)
        }
        for _, text, number in heapq.nsmallest(
            20 * limit, entries, key=lambda entry: len(entry[0])
        ):
            if number not in results and len(results) < limit:
                results[number] = Found(**dict(self.placed(number)), entry=text)
        return list(results.values())
