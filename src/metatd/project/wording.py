"""Messages for the app, whose user has no terminal and so can type no flag.

A flag that is one of the page's controls is named in words. Advice on any other is left out.
"""

import re
from pathlib import Path

from metatd.project.uploads import without_paths

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*")""")
_PLACE = "\0"  # Of a quotation, with its number. It holds the user's words, which never change.
_QUOTATION = rf"{_PLACE}\d+{_PLACE}"
_FLAG = r"(?<![\w/.-])(?:--[a-z][a-z-]*|-o\b)"
_ARTICLE = r"(?P<article>\b(?:[Aa]n?|[Tt]he|its|their|new) )"
_COMMANDS = "audit|calibrate|check|evaluate|merge|migrate|predict|project|serve|train"
_FOR_A_TERMINAL = re.compile(
    rf"{_FLAG}|\bmetatd (?:{_COMMANDS})\b|\bMETATD_|\bthe command\b|\bin Python\b"
)

_CONTROLS = {
    "--text": "text column",
    "--label": "code column",
    "--id": "id column",
    "--month": "month",
    "--weight": "weight column",
    "--sheet": "sheet",
    "--encoding": "encoding",
    "--precision": "precision",
    "--rules": "rules",
    "--concordance": "concordance",
    "--depth": "level",
    "--check-share": "share of spot checks",
    "--double-share": "share that two people code",
    "--taxonomy": "code list",
    "--taxonomy-id": "column of codes",
    "--taxonomy-parent": "column of parents",
    "--taxonomy-name": "column of names",
    "--taxonomy-level": "columns of levels",
    "--taxonomy-sheet": "sheet",
    "--taxonomy-encoding": "encoding",
}
_CONTROL = rf"(?:{'|'.join(_CONTROLS)})(?![\w-])"

# In this order: advice that the page words otherwise or cannot offer, and then the controls.
_REWORDINGS = [
    (r"Drop them with --unknown-labels skip", "Treat those rows as uncoded"),
    (r"drop them with --unknown-labels skip", "treat those rows as uncoded"),
    (r" --depth \d+ cuts them to it\.", ""),
    (r" If the upper levels are in another file, add it with a second --taxonomy", ""),
    (r", save them as a file for a second --taxonomy", ", move them there"),
    (r" Give each of its files with --taxonomy\.", " Unpack it first."),
    (r"If this is the code list, give it as --taxonomy", "It looks like a code list"),
    (r" A code list goes after --taxonomy\.", ""),
    (r"(?: [A-Z][^.\n]*)?:\n+ +--(?s:.*)", ""),  # Readings, each with its flags.
    (r", which --[a-z-]*sheet can name", ""),
    (r" --[a-z-]*sheet can name a hidden one\.", " Unhide one."),
    (r" --taxonomy-name chooses the column of names", ""),
    (r"Name its columns with --concordance-old and --concordance-new, and check", "Check"),
    (r"Name those of the entries .* --index-label", "Head two of them 'text' and 'label'"),
    (r" Add one with add-taxonomy\.", ""),
    (r"another column with --id, or none with --id .*", "another id column, or none."),
    (
        r" with --text .*=COLUMN, or the codes to give it with --taxonomy",
        ", or leave that code out",
    ),
    (r"add it with --label", "add it again with that code column"),
    (r"\n\nIts columns are (?s:.*)", ""),
    (rf"Add --(?:taxonomy-)?encoding ({_QUOTATION}|[\w-]+)", r"Choose the encoding \1"),
    (r"Name its encoding\b.*", "Choose its alphabet, or encoding, below."),
    (r"Give the columns' numbers to .*?\. ", "Choose its columns by number. "),
    (rf",? (?:with {_CONTROL}(?: and {_CONTROL})?|\({_CONTROL}\))", ""),
    (r"\b([Tt]he) taxonomy\b", r"\1 code list"),
]


def for_the_app(message: str, folder: Path) -> str:
    """A message about the project in this folder, with no flag and no path."""
    return without_paths(for_the_page(message), folder)


def for_the_page(message: str) -> str:
    quotations: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        quotations.append(match[0])
        return f"{_PLACE}{len(quotations) - 1}{_PLACE}"

    text = _QUOTED.sub(set_aside, message.replace(_PLACE, ""))
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    text = re.sub(rf"{_ARTICLE}?{_CONTROL}", _control, text)

    first, *others = re.split(r"(?<=[.:])\n+|(?<=\.) (?=[A-Z-]|metatd)", text)
    sentences = [_without_advice(first) or _in_plain_words(first), *map(_without_advice, others)]
    text = " ".join(filter(None, sentences))
    return re.sub(_QUOTATION, lambda match: quotations[int(match[0].strip(_PLACE))], text)


def _control(match: re.Match[str]) -> str:
    article = match["article"] or ""
    words = _CONTROLS[match[0].removeprefix(article)]
    starts_sentence = match.string[: match.start()].endswith(". ") or not match.start()
    return (article or ("The " if starts_sentence else "the ")) + words


def _without_advice(sentence: str) -> str:
    """What stands before any clause for a terminal, if that is a sentence by itself."""
    clauses = re.split(r"(?=[,;] or |, which )", sentence)
    for position, clause in enumerate(clauses):
        if _FOR_A_TERMINAL.search(clause):
            return "".join(clauses[:position]) + "." if position else ""
    return sentence


def _in_plain_words(sentence: str) -> str:
    """The first sentence states the problem, and so must stay."""

    def setting(match: re.Match[str]) -> str:
        name = match["flag"].lstrip("-").replace("-", " ")
        return f"{'the' if match.start() else 'The'} setting '{name}'"

    return re.sub(rf"{_ARTICLE}?(?P<flag>{_FLAG})", setting, sentence)
