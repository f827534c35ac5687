"""OBO: a stanza of `tag: value` lines for each term."""

import re
from collections.abc import Iterator

from metatd.core.errors import InputError
from metatd.io.cells import as_id
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.source import COLUMN_HINTS, Format, Source

_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')
_TRAILER = re.compile(r"\s\{[\w:]+=.*\}\s*(!.*)?$|\s!(\s.*)?$")  # Modifiers, and a comment.
_ESCAPES = {"n": " ", "t": " ", "W": " "}


def _terms(source: Source) -> Iterator[tuple[int, dict[str, list[str]]]]:
    start, term = 0, dict[str, list[str]]()
    for number, line in [*source.content(), (0, "[End]")]:
        if (line := line.strip()).startswith("["):
            if start:
                yield start, term
            start, term = number if line.lower().startswith("[term]") else 0, {}
        elif start and line[0] != "!":
            tag, _, value = line.partition(":")
            tag = tag.strip().lower()
            quoted = _QUOTED.match(value.strip()) if tag != "name" else None
            value = quoted[1] if quoted else _TRAILER.sub("", value)
            value = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value)
            term.setdefault(tag, []).append(as_id(value))


def _read(source: Source) -> Draft:
    draft = Draft("OBO terms, each under those that it is_a")
    merged: dict[str, str] = {}
    for number, term in _terms(source):
        if len(term.get("id", ())) != 1:
            raise InputError(f"{source.origin}, line {number}: a [Term] needs exactly one id.")
        entry = draft.add(id := term["id"][0], name=term.get("name", [""])[0])
        relations = (value.split() for value in term.get("relationship", ()))
        wholes = [words[1] for words in relations if words[:1] == ["part_of"] and words[1:]]
        for parent in term.get("is_a") or wholes:
            draft.add(id, parent.partition(" ")[0])
        entry.synonyms += [s for tag in term if tag.endswith("synonym") for s in term[tag]]
        entry.notes += term.get("def", ())
        if term.get("is_obsolete", [""])[0].lower() == "true":
            entry.replaced_by = term.get("replaced_by", [])
        merged |= dict.fromkeys(term.get("alt_id", ()), id)
    for old, id in merged.items():  # The ids of terms that were merged into another.
        if old not in draft.entries:
            draft.add(old).replaced_by = [id]
    draft.note_unlisted_parents()
    return draft


OBO = Format(
    lambda source: source.suffix == "obo" or any(x.strip() == "[Term]" for x in source.head),
    _read,
    ("sheet", "layout", "language", *COLUMN_HINTS),
)
