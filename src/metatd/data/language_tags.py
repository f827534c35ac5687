"""Matching a wanted language, such as `pt-BR`, to the tags that a code list's names have."""

from collections.abc import Sequence

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list


def normalised(tag: str) -> str:
    return tag.lower().replace("_", "-")


def language_of(tag: str) -> str:
    """The tag without its region."""
    return tag.partition("-")[0]


def matching_tags(wanted: str, tags: Sequence[str]) -> list[str]:
    """Best first: `en-GB` takes `en-gb`, then `en`, and then any other English."""
    wanted = normalised(wanted)
    language = language_of(wanted)
    matching = [tag for tag in tags if language_of(tag) == language]
    return sorted(matching, key=lambda tag: (tag != wanted, tag != language))


def check_language(wanted: str, tags: Sequence[str]) -> None:
    if matching_tags(wanted, tags):
        return
    known = f"Choose from {quote_list(tags, 100)}." if tags else "Its names state no language."
    raise InputError(f"The code list has no names in the language {quote(wanted)}. {known}")
