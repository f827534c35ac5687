"""Labels that make no sense as classes. With no code list, nothing else would stop them."""

import re
from collections import Counter

from metatd.core.messages import plural, quote, quote_list

_MIN_LABELS = 12
_MAX_UNIQUE_SHARE = 0.95
# A piece of a printed list or object, or a whole one that could not be read.
_STRUCTURE = re.compile(
    r"""^[\[{]+\s*["']|["']\s*[\]}]+$"""  # A bracket beside a quote.
    r"|^\[[^\])]*$|^[^\[(]*\]$"  # One with no partner, though `(0, 10]` is a range.
    r"|^\[[^\]]*,[^\]]*\]$"
)
# By separator, how many labels it must join. Many names are two words that are classes too.
_MIN_JOINED = {",": 1, ";": 1, " ": 3}
_OR_TAXONOMY = "If they really are the classes, list them in a --taxonomy."


def senseless_labels(counts: Counter[str], may_be_unique: bool) -> str | None:
    """Why training should stop, given how often each label occurs."""
    if broken := [label for label in counts if _STRUCTURE.search(label)]:
        return (
            f"Some labels look like lists or pieces of them: {quote_list(broken)}. Write each cell "
            f"""as a JSON list, such as ["a", "b"], or put | between its labels. {_OR_TAXONOMY}"""
        )
    for separator, least in _MIN_JOINED.items():
        divisible = [label for label in counts if separator in label]
        joined = [
            x for x in divisible if all(part.strip() in counts for part in x.split(separator))
        ]
        if len(joined) >= max(least, len(divisible) / 2):
            return (
                f"Some labels are made of others: {quote_list(joined)}. If each is several labels, "
                f"add --label-separator {quote(separator)}. {_OR_TAXONOMY}"
            )
    unique = sum(count == 1 for count in counts.values())
    total = counts.total()
    if not may_be_unique and total >= _MIN_LABELS and unique >= _MAX_UNIQUE_SHARE * total:
        rows = "Every row" if unique == total else "Nearly every row"
        return (
            f"{rows} has a class of its own ({plural(len(counts), 'class', 'classes')}, such as "
            f"{quote_list(counts, 3)}). Check that --label names the classes, and not ids or "
            f"texts. {_OR_TAXONOMY}"
        )
    return None
