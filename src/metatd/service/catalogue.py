"""Looking classes up for people."""

import heapq
from collections.abc import Iterable

from metatd.io.cells import column_key
from metatd.model.pipeline import Pipeline
from metatd.service.schemas import Described, Named, Placed


class Catalogue:
    def __init__(self, pipeline: Pipeline) -> None:
        self._taxonomy = known = pipeline.taxonomy
        self._sizes = pipeline.training.class_sizes
        columns = zip(known.ids, known.names, known.synonyms, strict=True)
        self._wordings = [column_key(" ".join(cells)) for cells in columns]

    def named(self, numbers: Iterable[int]) -> list[Named]:
        return [Named(id=self._taxonomy.ids[n], name=self._taxonomy.names[n]) for n in numbers]

    def _placed(self, number: int) -> Placed:
        lineage = [number]
        while parents := self._taxonomy.parent_lists[lineage[-1]]:
            lineage.append(parents[0])
        *path, own = self.named(reversed(lineage))
        return Placed(id=own.id, name=own.name, path=path)

    def describe(self, number: int) -> Described:
        known = self._taxonomy
        return Described(
            **dict(self._placed(number)),
            parents=self.named(known.parent_lists[number]),
            children=self.named(known.child_lists[number]),
            synonyms=known.synonyms[number].splitlines(),
            notes=known.notes[number].splitlines(),
            documents=int(self._sizes[number]),
        )

    def search(self, query: str, limit: int) -> list[Placed]:
        """The classes whose id, name and synonyms hold every word; with no word, the top ones."""
        known, key = self._taxonomy, column_key(query)
        if not key:
            return [self._placed(n) for n in range(min(limit, known.levels.count(1)))]
        found = list(range(len(known)))
        for word in set(key.split()):
            found = [number for number in found if word in self._wordings[number]]

        def rank(number: int) -> tuple[bool, ...]:
            id, name = known.ids[number].casefold(), known.names[number].casefold()
            starts = id.startswith(key) or name.startswith(key)
            return id != key, name != key, not starts, key not in name, not self._sizes[number]

        return [self._placed(number) for number in heapq.nsmallest(limit, found, key=rank)]
