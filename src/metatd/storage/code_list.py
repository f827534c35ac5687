"""A code list as a ledger keeps it: enough to tell whether a code still means what it meant."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from metatd.core.caching import cached_property
from metatd.data.columns import Columns
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import column_key, without_padding
from metatd.model.pipeline import Pipeline

_PUNCTUATION = re.compile(r"[^\w+#<>]+")  # C++ is not C, and "< 5" is not "> 5".


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing and punctuation."""
    return _PUNCTUATION.sub("", column_key(name))


def _is_numbering(codes: Collection[str]) -> bool:
    """Such as 1 to 9, or A to F, which any number of unrelated lists have."""
    if all(len(code) == 1 for code in codes):
        return True
    return all(code.isdecimal() and len(code) < 9 and int(code) <= 2 * len(codes) for code in codes)


class ListedClass(NamedTuple):
    names: Sequence[str]  # The main one first, and then those in other languages.
    parents: Sequence[str]


@dataclass(frozen=True, eq=False)
class CodeList:
    classes: Mapping[str, ListedClass]
    # Two lists without names, such as 1 to 9 twice, differ only in the column that they are for.
    label_columns: list[str] = field(default_factory=list)
    # Otherwise it holds only the classes that the entries of a version 1 ledger mention.
    is_complete: bool = True
    # Two mere numberings may have one label column too. They are known by their files' names.
    files: list[str] = field(default_factory=list)

    @classmethod
    def of_model(cls, pipeline: Pipeline) -> "CodeList":
        inputs = pipeline.recipe.inputs if pipeline.recipe else ()
        files = [one.name for one in inputs if one.role in ("taxonomy", "data")]
        return cls.of(pipeline.taxonomy, pipeline.training.columns, files)

    @classmethod
    def of(cls, taxonomy: Taxonomy, columns: Columns, files: Iterable[str] = ()) -> "CodeList":
        """`files` are the names of those that the list and the coded rows came from."""
        classes = {}
        for id, name in zip(taxonomy.ids, taxonomy.names, strict=True):
            translations = taxonomy.names_by_language(id).values()
            names = list(dict.fromkeys(filter(None, [name, *translations])))
            classes[id] = ListedClass(names, taxonomy.parents(id))
        return cls(classes) if any(taxonomy.names) else cls.without_names(classes, columns, files)

    @classmethod
    def without_names(
        cls, classes: Mapping[str, ListedClass], columns: Columns, files: Iterable[str]
    ) -> "CodeList":
        # The default column's name says nothing about its list.
        label_columns = [] if columns.label == Columns.label else columns.label
        return cls(
            classes,
            label_columns=sorted(map(column_key, label_columns)),
            files=sorted(set(files)) if _is_numbering(classes) else [],
        )

    @classmethod
    def from_json(cls, stored: str) -> "CodeList":
        fields = json.loads(stored)
        classes = {id: ListedClass(*listed) for id, listed in fields["classes"].items()}
        return cls(classes, fields["label_columns"], fields["is_complete"], fields["files"])

    @cached_property
    def json(self) -> str:
        fields = {
            "classes": self.classes,
            "label_columns": self.label_columns,
            "is_complete": self.is_complete,
            "files": self.files,
        }
        return json.dumps(fields, sort_keys=True, separators=(",", ":"))

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.json.encode()).hexdigest()

    def __contains__(self, id: str) -> bool:
        return id in self.classes

    def name(self, id: str) -> str:
        return next(iter(self.classes[id].names), "")

    @cached_property
    def _name_keys(self) -> dict[str, set[str]]:
        return {id: set(map(name_key, listed.names)) for id, listed in self.classes.items()}

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(key for keys in self._name_keys.values() for key in keys)

    @property
    def has_names(self) -> bool:
        return bool(self._name_counts)

    def _names_of(self, ids: Iterable[str]) -> set[str]:
        return {key for id in ids for key in self._name_keys[id]}

    def ancestors(self, id: str) -> list[str]:
        found = list(self.classes[id].parents)
        for ancestor in found:
            found += [parent for parent in self.classes[ancestor].parents if parent not in found]
        return found

    def means_the_same(self, id: str, other: "CodeList") -> bool:
        """Whether both lists have this code, for one and the same class."""
        if id not in self or id not in other:
            return False
        if not (self._name_keys[id] and other._name_keys[id]):
            return True
        shared = self._name_keys[id] & other._name_keys[id]
        if not shared:
            return False
        if any(self._name_counts[key] == 1 or other._name_counts[key] == 1 for key in shared):
            return True
        # Many classes may be called "Other". Such a class is known by what it stands under.
        for first, second in ((self, other), (other, self)):
            parents = first._names_of(first.classes[id].parents)
            if not parents or parents & second._names_of(second.ancestors(id)):
                return True
        return False

    def holds(self, labels: Iterable[str], made_under: "CodeList") -> bool:
        """Whether labels that were given under another list mean the same under this one."""
        return all(self.means_the_same(id, made_under) for id in labels)

    def _shared_classes(self, other: "CodeList") -> int:
        if self.label_columns and other.label_columns and self.label_columns != other.label_columns:
            return 0
        if self.files and other.files and not set(self.files) & set(other.files):
            return 0
        return sum(self.means_the_same(id, other) for id in self.classes)

    def is_related_to(self, other: "CodeList") -> bool:
        """Whether they are versions of one list: they share half of the shorter one's classes."""
        shorter = min(len(self.classes), len(other.classes))
        return self.hash == other.hash or 2 * self._shared_classes(other) >= shorter

    def extends(self, other: "CodeList") -> bool:
        """Whether it has all of the other's classes."""
        return self.hash == other.hash or self._shared_classes(other) == len(other.classes)

    def agrees_with(self, other: "CodeList") -> bool:
        """Whether no code means one thing here and another there."""
        return self._shared_classes(other) == sum(id in other for id in self.classes)

    @cached_property
    def _padded_codes(self) -> dict[str, list[str]]:
        """The codes that a spreadsheet would change, by what it would leave of them."""
        codes = defaultdict(list)
        for id in self.classes:
            if (bare := without_padding(id)) != id:
                codes[bare].append(id)
        return dict(codes)

    def are_named(self, ids: Sequence[str], names: str, separator: str) -> bool:
        """Whether `names` joins a name of each of these classes, in any of their languages."""
        if not self._names_of(ids):
            return True
        # A name may hold the separator, so the names are taken off the front one by one.
        end = name_key(separator)
        rests = {name_key(names) + end}
        for id in ids:
            starts = [key + end for key in self._name_keys[id] or [""]]
            rests = {
                rest.removeprefix(start)
                for rest in rests
                for start in starts
                if rest.startswith(start)
            }
        return "" in rests

    def candidates(self, label: str, name: str) -> list[str]:
        """The classes that a file's label can mean, given the name that stands beside it."""
        ids = [label] if label in self else []
        ids += self._padded_codes.get(label.replace(",", "."), [])
        if not name:
            return ids
        return [
            id for id in ids if name_key(name) in self._name_keys[id] or not self._name_keys[id]
        ]
