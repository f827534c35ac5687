"""OBO: a stanza of `tag: value` lines for each term."""

import re
from collections.abc import Iterator

from metatd.core.errors import InputError
from metatd.io.cells import as_id
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.formats import COLUMN_OPTIONS, TaxonomyFile, TaxonomyFormat

_Term = dict[str, list[str]]  # The values of each tag.

_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')
_TRAILER = re.compile(r"\s\{[\w:]+=.*\}\s*(!.*)?$|\s!(\s.*)?$")  # Modifiers, and a comment.
_ESCAPES = {"n": " ", "t": " ", "W": " "}


def _is_obo(file: TaxonomyFile) -> bool:
    return file.suffix == "obo" or any(line.strip() == "[Term]" for line in file.head)


def _read(file: TaxonomyFile) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("OBO terms, each under those that it is_a")
    merged_into: dict[str, str] = {}  # By the ids of terms that were merged into another.
    for line_number, term in _terms(file):
        if len(term.get("id", ())) != 1:
            raise InputError(f"{file.origin}, line {line_number}: a [Term] needs exactly one id.")
        [id] = term["id"]
        entry = builder.add(id, name=term.get("name", [""])[0])
        for parent in term.get("is_a") or _part_of(term):
            builder.add(id, parent.partition(" ")[0])
        for tag, values in term.items():
            if tag.endswith("synonym"):
                entry.synonyms += values
        entry.notes += term.get("def", ())
        if term.get("is_obsolete", [""])[0].lower() == "true":
            entry.replaced_by = term.get("replaced_by", [])
        merged_into |= dict.fromkeys(term.get("alt_id", ()), id)
    for old_id, id in merged_into.items():
        if old_id not in builder.entries:
            builder.add(old_id).replaced_by = [id]
    builder.note_unlisted_parents()
    return builder


def _part_of(term: _Term) -> list[str]:
    relations = (value.split() for value in term.get("relationship", ()))
    return [words[1] for words in relations if len(words) > 1 and words[0] == "part_of"]


def _terms(file: TaxonomyFile) -> Iterator[tuple[int, _Term]]:
    """Each with the number of its first line. Other kinds of stanza are passed over."""
    start = 0  # It is 0 outside a term.
    term: _Term = {}
    for line_number, line in file.content():
        line = line.strip()
        if line.startswith("["):
            if start:
                yield start, term
            start = line_number if line.lower().startswith("[term]") else 0
            term = {}
        elif start and not line.startswith("!"):
            tag, value = _tag_and_value(line)
            term.setdefault(tag, []).append(value)
    if start:
        yield start, term


def _tag_and_value(line: str) -> tuple[str, str]:
    tag, _, value = line.partition(":")
    tag = tag.strip().lower()
    quoted = _QUOTED.match(value.strip()) if tag != "name" else None
    value = quoted[1] if quoted else _TRAILER.sub("", value)
    value = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value)
    return tag, as_id(value)


OBO = TaxonomyFormat(_is_obo, _read, ("sheet", "layout", "language", *COLUMN_OPTIONS))
