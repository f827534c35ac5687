"""A label from one column for each level, where `NA` may be padding or a code."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote
from metatd.io.cells import PATH_SEPARATOR, as_id, is_filler

log = get_logger(__name__)

Path = tuple[str, ...]


class Levels:
    """Each path is settled once, by the taxonomy or else by the rows that have been seen."""

    def __init__(
        self, origin: str, names: Sequence[str], is_class: Callable[[str], bool] | None
    ) -> None:
        self._origin, self._names, self._is_class = origin, names, is_class
        self._settled: dict[Path, Path] = {}
        self._inner: set[Path] = set()  # Those with a real value below them.
        self._shapes: list[set[str]] = [set() for _ in names]  # `AA` for codes like `CH`.
        self._parents: dict[tuple[int, str], set[Path]] = defaultdict(set)  # Of each filler.
        self._guesses: dict[tuple[int, str, bool], ExampleCounter] = defaultdict(ExampleCounter)

    def labels(self, rows: Sequence[int], columns: Sequence[Sequence[Any]]) -> list[Path]:
        paths = list(zip(*(map(as_id, column) for column in columns), strict=True))
        new = [path for path in dict.fromkeys(paths) if path not in self._settled]
        for path in new:
            self._learn(path)
        self._settled |= {path: self._without_padding(path) for path in new}
        labels: list[Path] = []
        for row, path in zip(rows, paths, strict=True):
            kept = self._settled[path]
            if "" in kept:
                raise InputError(
                    f"{self._origin}, row {row}: level {kept.index('') + 1} is empty, "
                    "and a deeper one is not."
                )
            for level, cell in enumerate(path if self._is_class is None else ()):
                if cell.isalpha() and is_filler(cell):
                    self._guesses[level, cell, level < len(kept)].add(f"row {row}")
            labels.append((PATH_SEPARATOR.join(kept),) if kept else ())
        return labels

    def _learn(self, path: Path) -> None:
        for level, cell in enumerate(path):
            if is_filler(cell):
                self._parents[level, cell].add(path[:level])
            else:
                self._shapes[level].add(_shape(cell))
                self._inner.update(path[:depth] for depth in range(1, level + 1))

    def _without_padding(self, path: Path) -> Path:
        while path and is_filler(path[-1]) and not self._is_code(path):
            path = path[:-1]
        return path

    def _is_code(self, path: Path) -> bool:
        level, cell = len(path) - 1, path[-1]
        if "" in path or path[-2:] == (cell, cell):
            return False
        if self._is_class is not None:
            return self._is_class(PATH_SEPARATOR.join(path))
        # A code looks like the others of its column, and has one parent; padding has any.
        like_the_rest = cell.isalpha() and self._shapes[level] == {_shape(cell)}
        return path in self._inner or (like_the_rest and len(self._parents[level, cell]) == 1)

    def report(self) -> None:
        for (level, cell, is_code), rows in self._guesses.items():
            log.warning(
                f"{self._origin}: took {quote(cell)} in {quote(self._names[level])} for "
                f"{'a code' if is_code else 'an empty level'} in {plural(rows.count, 'row')} "
                f"({rows}). A --taxonomy would settle it."
            )


def _shape(code: str) -> str:
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", code))
