"""The wordings by which a class may appear in a text."""

import re

_PHRASE_BREAK = re.compile(r"--|[,;:()\[\]<>/、，；：．（）［］〈〉]| - ")


def phrases_of(name: str, synonyms: str) -> list[str]:
    """The whole name, then its parts between punctuation, then the synonyms, without repeats."""
    pieces = [piece.strip() for piece in _PHRASE_BREAK.split(name)]
    return list(dict.fromkeys(filter(None, [name, *pieces, *synonyms.splitlines()])))
