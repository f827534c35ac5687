"""What a column's heading says that it holds."""

import re
from functools import lru_cache

from metatd.io.cells import column_key

# A heading has the first role for which it has a word.
_ROLES = {
    "parent": "parent parents broader superclass hypernym oberbegriff übergeordnet padre pai",
    "serial": "seq sequence order row sort",
    "children": "children narrower",
    "synonyms": "synonym synonyms alias aliases alt alternative keywords synonyme",
    "notes": "note notes definition scope includes inclusions examples comment comments "
    "remark remarks",
    "exclusions": "excludes exclusion exclusions",
    "name": "name names title label labels term caption heading bezeichnung titel libellé libelle "
    "intitulé intitule nom nombre nome titolo título naam navn namn nimi nazwa název nazev nama "
    "наименование название 名称",
    "description": "description descriptions desc text beschreibung descripción descripcion "
    "descrição descricao descrizione omschrijving",
    "id": "id ids identifier code codes notation symbol key uri child node schlüssel código codigo "
    "codice kode kod kód koodi код 代码 コード",
    "path": "path breadcrumb hierarchy",
    "level": "level lvl depth tier indent indentation ebene niveau nivel nível livello",
    "group": "category class group section division family segment sector chapter department "
    "kategorie klasse gruppe abschnitt abteilung catégorie categorie classe groupe famille "
    "chapitre categoría categoria clase grupo gruppo sección seção sezione división divisão "
    "divisione capítulo",
    "status": "status date year version valid active updated modified created zustand "
    "estado statut état stato",
    "edge": "source target from to",
}
_ROLE_WORDS = {role: set(words.split()) for role, words in _ROLES.items()}
_KNOWN_WORDS = set().union(*_ROLE_WORDS.values())
DETAIL_ROLES = ("notes", "exclusions", "synonyms")  # They describe a class, and never place it.

# Words that headings run together with others, as in `PARENTID` and `PREFERREDLABEL`.
_FIRST_PART = re.compile(r"(parent|child|sub|alt(?=label|name))(.{2,})")
_LAST_PART = re.compile(r"(.{3,}?)(code|name|labels?|title|description|bezeichnung|notes?|uri)")
# These do not say which level a heading is about.
_GENERAL_WORDS = _ROLE_WORDS["id"] | _ROLE_WORDS["name"] | _ROLE_WORDS["description"]
_GENERAL_WORDS |= {"pref", "preferred"}


@lru_cache(maxsize=4096)
def words_of(heading: str) -> tuple[str, ...]:
    """In lower case, with camelCase and words that run together split."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", heading)
    words = re.findall(r"[^\W\d_]+", column_key(spaced))
    return tuple(part for word in words for part in _parts_of(word))


def _parts_of(word: str) -> list[str]:
    if word in _KNOWN_WORDS or len(word) > 40:
        return [word]
    if word.endswith("id") and word[:-2] in _KNOWN_WORDS:
        return [word[:-2], "id"]
    if match := _FIRST_PART.fullmatch(word) or _LAST_PART.fullmatch(word):
        return [*_parts_of(match[1]), *_parts_of(match[2])]
    return [word]


def has_word_for(role: str, heading: str) -> bool:
    return not _ROLE_WORDS[role].isdisjoint(words_of(heading))


def role_of(heading: str) -> str | None:
    if len(words_of(heading)) > 6 or "://" in heading:
        return None
    return next((role for role in _ROLES if has_word_for(role, heading)), None)


def subject_of(heading: str) -> list[str]:
    """What `Group 2 code` and `Group 2 title` have in common."""
    words = [word for word in words_of(heading) if word not in _GENERAL_WORDS]
    return words + list(filter(str.isdigit, heading)) if words_of(heading) else []
