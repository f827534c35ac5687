"""Messages for the app, whose user has no terminal and so can type no flag."""

import re

_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")"""
_FLAG = r"(?<![\w/.-])(?:--[a-z][a-z-]*|-o\b)"
_FOR_A_TERMINAL = re.compile(rf"{_FLAG}|\bmetatd [a-z]+ |\bMETATD_")


def for_the_page(message: str) -> str:
    sentences = re.split(r"(?<=\.) (?=[A-Z-])", message)
    kept = [one for one in sentences if not _FOR_A_TERMINAL.search(re.sub(_QUOTED, "", one))]
    return " ".join(kept) or re.sub(r"(?<!\S)--(?=[a-z])", "", message)
