"""A taxonomy file as its formats see it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from metatd.core.caching import cached_property
from metatd.core.files import FilePath
from metatd.data.taxonomy import MAX_NODES
from metatd.io.files import name_of, read_lines, suffix_of
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions, check_size

COLUMN_HINTS = ("id", "parent", "name", "level")

# Comments, and what a page or a chat draws around a list: fences and rules.
NOT_CONTENT = re.compile(r"#+ |#+$|\s*(```|~~~)\w*\s*$|[\s|:+]*[-=]{3}[-=\s|:+]*$")
_HEAD = 200


@dataclass
class Source:
    path: FilePath
    hints: TaxonomyOptions

    @cached_property
    def origin(self) -> str:
        return name_of(self.path)

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def lines(self) -> list[str]:
        """With their ends. A class may take many of them."""
        lines = read_lines(self.path, self.hints.encoding, "--taxonomy-encoding")
        kept = list(islice(lines, 30 * (MAX_NODES + 1)))
        check_size(len(kept) // 30)
        return kept

    def content(self) -> Iterator[tuple[int, str]]:
        """The lines that say something, each with its number."""
        numbered = enumerate(self.lines, 1)
        return ((n, x.rstrip()) for n, x in numbered if x.strip() and not NOT_CONTENT.match(x))

    @cached_property
    def head(self) -> list[str]:
        return [line for _, line in islice(self.content(), _HEAD)]


@dataclass(frozen=True)
class Format:
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Draft]
    ignores: tuple[str, ...] = ("sheet",)  # The hints that it has no use for.
