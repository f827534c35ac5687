"""The wordings by which a class may appear in a text."""

import re

_PHRASE_BREAK = re.compile(r"--|[,;:()\[\]<>/、，；：．（）［］〈〉]| - ")


def phrases_of(name: str, synonyms: str) -> list[str]:
    pieces = [piece.strip() for piece in _PHRASE_BREAK.split(name)]
    return list(dict.fromkeys(filter(None, [name, *pieces, *synonyms.splitlines()])))
