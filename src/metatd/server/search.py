"""Finds and describes a model's classes, for people."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request

from metatd.core.messages import quote
from metatd.io.cells import column_key
from metatd.model.pipeline import Pipeline
from metatd.server.accept_language import preferred_language

_ENTRIES_PER_HIT = 20  # How many index entries to try for each hit, since many share a class.


class ClassRef(BaseModel):
    id: str
    name: str


class ClassWithPath(ClassRef):
    path: list[ClassRef] = Field(description="Its ancestors by its first parents, from the top.")


class SearchHit(ClassWithPath):
    entry: str | None = Field(None, description="Of the index, if that is what matched.")


class ClassDetail(ClassWithPath):
    parents: list[ClassRef]
    children: list[ClassRef]
    synonyms: list[str]
    notes: list[str]
    documents: int = Field(description="How many training documents had this label.")


class _IndexEntry(NamedTuple):
    search_text: str
    text: str
    class_number: int


class TaxonomySearch:
    def __init__(self, pipeline: Pipeline, language: str | None = None) -> None:
        taxonomy = pipeline.taxonomy.in_language(language)
        self.language = language
        self._pipeline = pipeline
        self._taxonomy = taxonomy
        self._by_language = {language: self}
        self._class_sizes = pipeline.training.class_sizes
        self._is_real = pipeline.real_classes.tolist()
        searched = [taxonomy.ids, taxonomy.names, taxonomy.synonyms]
        if taxonomy is not pipeline.taxonomy:
            searched.append(pipeline.taxonomy.names)
        self._search_texts = [column_key(" ".join(cells)) for cells in zip(*searched, strict=True)]

        self.index_texts: dict[int, list[str]] = {}  # By class.
        if index := pipeline.index:
            for text, class_numbers in zip(index.texts, index.labels.tolists(), strict=True):
                for class_number in class_numbers:
                    self.index_texts.setdefault(class_number, []).append(text)
        self._index_entries = [
            _IndexEntry(column_key(text), text, class_number)
            for class_number, texts in self.index_texts.items()
            for text in texts
        ]

    def for_request(self, request: Request) -> "TaxonomySearch":
        """With the names in the language that the request prefers."""
        language = preferred_language(request, self._pipeline.taxonomy)
        if language == self._pipeline.taxonomy.language:
            language = None
        if language not in self._by_language:
            self._by_language[language] = TaxonomySearch(self._pipeline, language)
        return self._by_language[language]

    def refs(self, class_numbers: Iterable[int]) -> list[ClassRef]:
        taxonomy = self._taxonomy
        return [ClassRef(id=taxonomy.ids[n], name=taxonomy.names[n]) for n in class_numbers]

    def with_path(self, class_number: int) -> ClassWithPath:
        lineage = [class_number]
        while parents := self._taxonomy.parent_lists[lineage[-1]]:
            lineage.append(parents[0])
        *path, itself = self.refs(reversed(lineage))
        return ClassWithPath(id=itself.id, name=itself.name, path=path)

    def detail(self, id: str) -> ClassDetail:
        taxonomy = self._taxonomy
        if id not in taxonomy:
            raise HTTPException(404, f"The taxonomy has no class {quote(id)}.")
        class_number = taxonomy.number(id)
        return ClassDetail(
            **dict(self.with_path(class_number)),
            parents=self.refs(taxonomy.parent_lists[class_number]),
            children=self.refs(taxonomy.child_lists[class_number]),
            synonyms=taxonomy.synonyms[class_number].splitlines(),
            notes=taxonomy.notes[class_number].splitlines(),
            documents=int(self._class_sizes[class_number]),
        )

    def find(self, query: str, limit: int) -> Sequence[ClassWithPath]:
        """The classes whose id, name and synonyms, or one of whose index entries, hold every word.

        With no word, the top classes.
        """
        taxonomy = self._taxonomy
        query = column_key(query)
        if not query:
            top_classes = [n for n in range(taxonomy.levels.count(1)) if self._is_real[n]]
            return [self.with_path(n) for n in top_classes[:limit]]

        classes = [n for n, is_real in enumerate(self._is_real) if is_real]
        entries = self._index_entries
        for word in set(query.split()):
            classes = [n for n in classes if word in self._search_texts[n]]
            entries = [entry for entry in entries if word in entry.search_text]

        def rank(class_number: int) -> tuple[bool, ...]:
            """Exact matches first, then prefixes, phrases, and classes that have documents."""
            id = taxonomy.ids[class_number].casefold()
            name = taxonomy.names[class_number].casefold()
            return (
                id != query,
                name != query,
                not (id.startswith(query) or name.startswith(query)),
                query not in name,
                not self._class_sizes[class_number],
            )

        hits = {n: self.with_path(n) for n in heapq.nsmallest(limit, classes, key=rank)}
        shortest_entries = heapq.nsmallest(
            _ENTRIES_PER_HIT * limit, entries, key=lambda entry: len(entry.search_text)
        )
        for _, text, class_number in shortest_entries:
            if class_number not in hits and len(hits) < limit:
                hits[class_number] = SearchHit(**dict(self.with_path(class_number)), entry=text)
        return list(hits.values())
