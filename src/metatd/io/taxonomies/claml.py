"""ClaML (ISO 13120), in which ICD-10, ICF and national lists of procedures are published.

Many codes are not written out. A class is `ModifiedBy` a shared list of last characters, such as
`.5`, and that divides each leaf below the class.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from xml.etree.ElementTree import Element

from metatd.core.errors import InputError
from metatd.data.taxonomy import Entry
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.xml_files import elements, text_of

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SYNONYM_RUBRICS = ("preferredLong", "inclusion")
_ICD_CATEGORY = re.compile(r"[A-Z]\d\d")
_SUFFIX = re.compile(r"\.?\w{1,2}")  # ICF's qualifiers, such as `xxx.3`, divide no class.


@dataclass
class _Subdivision:
    """A `ModifierClass`."""

    suffix: str
    entry: Entry
    never_after: set[str]  # As `MODIFIER SUFFIX`, the subdivisions that it cannot follow.

    def can_follow(self, code: str, last_subdivision: str) -> bool:
        """A code has one dot at most, and ICD's fifth character needs a fourth before it."""
        if last_subdivision in self.never_after:
            return False
        return "." not in code if "." in self.suffix else not _ICD_CATEGORY.fullmatch(code)


@dataclass
class _Modifiers:
    """What one class says of modifiers."""

    # By modifier, the only suffixes that are valid, or None for all of them.
    used: dict[str, set[str] | None] = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)


def read_claml(origin: str, blocks: Iterator[str], builder: TaxonomyBuilder) -> set[str]:
    subdivisions: defaultdict[str, list[_Subdivision]] = defaultdict(list)  # By modifier.
    modifiers: dict[str, _Modifiers] = {}  # By class.
    links_down = []
    for element in elements(origin, blocks, ("Class", "ModifierClass")):
        code = element.get("code", "").strip()
        if not code:
            raise InputError(f"{origin} has a {element.tag} with no code.")
        entry = _described(element)
        if element.tag == "Class":
            entry.parents = _codes(element, "SuperClass")
            builder.add_entry(code, entry)
            links_down += [(code, child) for child in _codes(element, "SubClass")]
            modifiers[code] = _modifiers_of(element)
        elif _SUFFIX.fullmatch(code):
            never_after = {
                meta.get("value", "")
                for meta in element.findall("Meta")
                if meta.get("name") == "excludeOnPrecedingModifier"
            }
            subdivisions[element.get("modifier", "")].append(_Subdivision(code, entry, never_after))
    for parent, child in links_down:
        if child in builder.entries:
            builder.add(child, parent)
    if subdivisions:
        _divide_leaves(builder, modifiers, subdivisions)
    return set()


def _codes(element: Element, tag: str) -> list[str]:
    return list(filter(None, (inner.get("code", "").strip() for inner in element.findall(tag))))


def _described(element: Element) -> Entry:
    """Exclusions and coding hints are left out, since their words are those of other classes."""
    entry = Entry()
    for rubric in element.findall("Rubric"):
        kind = rubric.get("kind")
        for label in rubric.findall("Label"):
            for piece in (*label.iter("Fragment"), *label.iter("Para"), *label.iter("ListItem")):
                piece.tail = f" {piece.tail or ''}"
            text = text_of(label, without=["Reference"])
            language = label.get(_LANGUAGE, "").lower()
            if not text:
                continue
            if kind == "preferred" and language not in entry.translations:
                entry.translations[language] = text
            elif kind in ("preferred", *_SYNONYM_RUBRICS):
                entry.synonyms.append(text)
            elif kind == "definition":
                entry.notes.append(text)
    return entry


def _modifiers_of(element: Element) -> _Modifiers:
    modifiers = _Modifiers(excluded=_codes(element, "ExcludeModifier"))
    for use in element.findall("ModifiedBy"):
        valid = set(_codes(use, "ValidModifierClass")) if use.get("all") == "false" else None
        modifiers.used[use.get("code", "")] = valid
    return modifiers


def _in_force(
    leaf: str, builder: TaxonomyBuilder, modifiers: dict[str, _Modifiers]
) -> dict[str, set[str] | None]:
    """The modifiers of a leaf and of its ancestors, from the top down, less the excluded ones."""
    path = [leaf]
    while (parents := builder.entries[path[-1]].parents) and parents[0] in modifiers:
        if parents[0] in path:  # A cycle, which is reported when the taxonomy is built.
            break
        path.append(parents[0])
    in_force: dict[str, set[str] | None] = {}
    for id in reversed(path):
        for modifier in modifiers[id].excluded:
            in_force.pop(modifier, None)
        in_force |= modifiers[id].used
    return in_force


def _divide_leaves(
    builder: TaxonomyBuilder,
    modifiers: dict[str, _Modifiers],
    subdivisions: dict[str, list[_Subdivision]],
) -> None:
    parents = set(builder.parent_ids())
    for leaf in [id for id in modifiers if id not in parents]:
        in_force = _in_force(leaf, builder, modifiers)
        with_dot = {x for x in in_force if any("." in y.suffix for y in subdivisions.get(x, ()))}
        codes = {leaf: ""}  # Those to divide next, each with the subdivision that it ends in.
        for modifier in sorted(in_force, key=lambda modifier: modifier not in with_dot):
            valid = in_force[modifier]
            parts = [
                x for x in subdivisions.get(modifier, ()) if valid is None or x.suffix in valid
            ]
            divided = {}
            for (code, last), part in product(codes.items(), parts):
                id = code + part.suffix
                if part.can_follow(code, last) and id not in builder.entries:
                    _add_subdivision(builder, id, code, part.entry)
                    divided[id] = f"{modifier} {part.suffix}"
            codes = divided or codes


def _add_subdivision(builder: TaxonomyBuilder, id: str, parent: str, part: Entry) -> None:
    """Its name starts with its parent's, since "With coma" alone would fit many classes."""
    entry = builder.add(id, parent)
    entry.synonyms += part.synonyms
    parent_names = builder.entries[parent].translations
    for language, name in part.translations.items():
        entry.translations[language] = ": ".join(filter(None, [parent_names.get(language), name]))
