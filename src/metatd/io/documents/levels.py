"""Labels that are given as one column for each level, where `NA` may be padding or a code."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote
from metatd.io.cells import PATH_SEPARATOR, as_id, is_filler

log = get_logger(__name__)

_Path = tuple[str, ...]  # A row's cell for each level.


class LevelPaths:
    """Joins each row's levels into one label, without the padding at its end.

    `is_class` asks the taxonomy whether a filler such as `NA` is a code. Without it that is
    guessed from the rows seen so far, once for each distinct path.
    """

    def __init__(
        self, origin: str, column_names: Sequence[str], is_class: Callable[[str], bool] | None
    ) -> None:
        self._origin = origin
        self._column_names = column_names
        self._is_class = is_class
        self._unpadded: dict[_Path, _Path] = {}
        self._with_children: set[_Path] = set()
        # By level, how its values are spelt: `AA` for codes like `CH`.
        self._shapes: list[set[str]] = [set() for _ in column_names]
        # By level and filler, the paths that it stands below.
        self._filler_parents: dict[tuple[int, str], set[_Path]] = defaultdict(set)
        # By level, filler and whether it was taken for a code, the rows where that was guessed.
        self._guesses: dict[tuple[int, str, bool], ExampleCounter] = defaultdict(ExampleCounter)

    def labels(
        self, rows: Sequence[int], columns: Sequence[Sequence[Any]]
    ) -> list[tuple[str, ...]]:
        """For each row one label, or none if all its levels are empty."""
        paths = list(zip(*(map(as_id, column) for column in columns), strict=True))
        new_paths = [path for path in dict.fromkeys(paths) if path not in self._unpadded]
        for path in new_paths:
            self._observe(path)
        for path in new_paths:
            self._unpadded[path] = self._without_padding(path)

        labels: list[tuple[str, ...]] = []
        for row, path in zip(rows, paths, strict=True):
            unpadded = self._unpadded[path]
            if "" in unpadded:
                raise InputError(
                    f"{self._origin}, row {row}: level {unpadded.index('') + 1} is empty, "
                    "and a deeper one is not."
                )
            if self._is_class is None:
                for level, cell in enumerate(path):
                    if cell.isalpha() and is_filler(cell):
                        self._guesses[level, cell, level < len(unpadded)].add(f"row {row}")
            labels.append((PATH_SEPARATOR.join(unpadded),) if unpadded else ())
        return labels

    def _observe(self, path: _Path) -> None:
        for level, cell in enumerate(path):
            if is_filler(cell):
                self._filler_parents[level, cell].add(path[:level])
            else:
                self._shapes[level].add(_shape(cell))
                self._with_children.update(path[:depth] for depth in range(1, level + 1))

    def _without_padding(self, path: _Path) -> _Path:
        while path and is_filler(path[-1]) and not self._ends_in_code(path):
            path = path[:-1]
        return path

    def _ends_in_code(self, path: _Path) -> bool:
        level = len(path) - 1
        filler = path[level]
        if "" in path or path[-2:] == (filler, filler):
            return False
        if self._is_class is not None:
            return self._is_class(PATH_SEPARATOR.join(path))
        # A code looks like the others in its column, and has one parent. Padding has any.
        is_like_the_rest = filler.isalpha() and self._shapes[level] == {_shape(filler)}
        has_one_parent = len(self._filler_parents[level, filler]) == 1
        return path in self._with_children or (is_like_the_rest and has_one_parent)

    def report(self) -> None:
        for (level, filler, is_code), rows in self._guesses.items():
            log.warning(
                f"{self._origin}: took {quote(filler)} in {quote(self._column_names[level])} for "
                f"{'a code' if is_code else 'an empty level'} in {plural(rows.count, 'row')} "
                f"({rows}). A --taxonomy would settle it."
            )


def _shape(code: str) -> str:
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", code))
