"""What the user is offered when no reading of a code list is the clear winner."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import plural, quote
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.proposals import Reading
from metatd.io.taxonomies.trees import Tree

_MOST_CHOICES = 3
_BRANCHES_SHOWN = (2, 2, 1, 1)  # On each level.


@dataclass(frozen=True)
class Choice:
    """One way to read a code list."""

    options: dict[str, Any]  # The keywords of `read_taxonomy` that choose it.
    read_as: str
    level_sizes: list[int]
    rows: int  # 0 where the source is not one table.
    rows_used: int
    sample: list[tuple[int, str, str]]  # The depth, id and name of a few classes, as an outline.
    doubts: list[str]

    @classmethod
    def of(cls, tree: Tree, doubts: Sequence[str] = ()) -> "Choice":
        flags = tree.reading.flags
        options = {field.name: getattr(flags, field.name) for field in fields(TaxonomyOptions)}
        return cls(
            options={name: value for name, value in options.items() if value},
            read_as=tree.reading.builder.how,
            level_sizes=list(map(len, tree.levels)),
            rows=len(tree.row_ids),
            rows_used=sum(map(bool, tree.row_ids)),
            sample=_sample(tree, tree.levels[0] if tree.levels else [], 0)[:7],
            doubts=list(doubts),
        )

    @classmethod
    def of_builder(
        cls, builder: TaxonomyBuilder, flags: TaxonomyOptions, doubts: Sequence[str] = ()
    ) -> "Choice":
        """For a source that has been read to the end, so that its rows are no longer known."""
        return cls.of(Tree(Reading(builder, [], flags, [])), doubts)

    @property
    def flags(self) -> list[str]:
        """The same options for the command line, as separate arguments."""
        flags = []
        for name, value in self.options.items():
            for item in [value] if isinstance(value, str) else value:
                flags += [f"--taxonomy-{name}", item]
        return flags

    def has_same_tree(self, other: "Choice") -> bool:
        return (self.level_sizes, self.sample) == (other.level_sizes, other.sample)

    def __str__(self) -> str:
        sizes = " + ".join(f"{size:,}" for size in self.level_sizes[:8])
        if len(self.level_sizes) > 8:
            sizes += " + ..."
        counts = plural(sum(self.level_sizes), "class", "classes")
        counts += f" ({sizes})" if len(self.level_sizes) > 1 else " on one level"
        if self.rows:
            counts += f", from {self.rows_used:,} of {plural(self.rows, 'row')}"
        lines = [f"  {' '.join(map(_quoted, self.flags))}  # {counts}"]
        for depth, id, name in self.sample:
            shown = quote(name) if id.endswith(name) and name else f"{quote(id)} {quote(name)}"
            lines.append("    " + "  " * (depth + 1) + shown.removesuffix(" ''"))
        lines += [f"    But {doubt}." for doubt in self.doubts]
        return "\n".join(lines)


def _quoted(argument: str) -> str:
    """For a shell, and so that the same text is a string in Python."""
    if "'" in argument and not re.search(r'["$`\\!]', argument):
        return f'"{argument}"'
    if re.fullmatch(r"[\w-]+", argument):
        return argument
    return shlex.quote(argument) if "'" in argument else f"'{argument}'"


def _sample(tree: Tree, ids: list[str], depth: int) -> list[tuple[int, str, str]]:
    if depth == len(_BRANCHES_SHOWN):
        return []
    lines = []
    with_children_first = sorted(ids, key=lambda id: id not in tree.children)
    for id in with_children_first[: _BRANCHES_SHOWN[depth]]:
        lines.append((depth, id, tree.name(id)))
        lines += _sample(tree, tree.children.get(id, []), depth + 1)
    return lines


class UnclearTaxonomyError(InputError):
    """A code list that could be read in several ways, or only in a doubtful one.

    `choices` holds the best readings, the likeliest first.
    """

    def __init__(self, origin: str, choices: Sequence[Choice], headings: str = "") -> None:
        self.origin = origin
        self.choices = list(choices[:_MOST_CHOICES])
        self.headings = headings
        parts = [f"It is not clear how to read {origin}."]
        if self.choices:
            parts[0] += " Add the flags of the right reading:"
            parts += map(str, self.choices)
        if headings:
            parts.append(
                f"Its columns are {headings}. To read it{' otherwise' if choices else ''}, "
                "name the column of ids with --taxonomy-id, and any of parents with "
                "--taxonomy-parent; or give --taxonomy-level for each level's column, top first."
            )
        super().__init__("\n\n".join(parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.origin, self.choices, self.headings)
