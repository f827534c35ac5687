"""The models of a service, each renewed when its files are replaced."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from metatd.core.errors import InputError, MetatdError, ModelFileError
from metatd.core.messages import get_logger, quote, quote_list
from metatd.server.refusals import RefusalError
from metatd.server.served import Served
from metatd.storage.file import identity_of, read_open

log = get_logger(__name__)

_LOOK_SECONDS = 0.5

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Source:
    model: str
    embeddings: str | None = None
    rules: str | None = None
    rules_encoding: str | None = None
    rules_sheet: str | None = None

    @property
    def name(self) -> str:
        return Path(self.model).stem


def _stamp(path: str | None) -> Stamp:
    with suppress(OSError):
        if path and Path(path).is_file():
            found = Path(path).stat()
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return ()


class _Place:
    """One name's model. It is mapped from a copy, so that nobody can write into it meanwhile."""

    def __init__(self, source: Source, shared: Path | None) -> None:
        self.source, self._shared = source, shared
        self._seen = self._tried = self._stamps()
        self.served = self._with_rules(self._model())

    def _stamps(self) -> tuple[Stamp, Stamp]:
        return _stamp(self.source.model), _stamp(self.source.rules)

    def _model(self) -> Served:
        source, path = self.source, Path(self.source.model)
        try:
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            with self._copy(path) as (copy, id), copy.open("rb") as file:
                model = read_open(file, source.model, source.embeddings)
        except OSError as error:
            raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error
        return Served(source.name, path.name, model, id, modified)

    @contextmanager
    def _copy(self, path: Path) -> Iterator[tuple[Path, str]]:
        """Workers that have made equal copies all map the first, and so share its memory."""
        folder = Path(tempfile.mkdtemp(prefix="metatd-", dir=self._shared))
        try:
            id = identity_of(copy := shutil.copyfile(path, folder / "model"))
            if self._shared:
                known = self._shared / "models" / self.source.name
                known.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    (known / id).hardlink_to(copy)
                with suppress(OSError):  # Without this, only the sharing is lost.
                    (folder / "first").hardlink_to(known / id)
                    copy = folder / "first"
                    for older in set(known.iterdir()) - {known / id}:
                        older.unlink(missing_ok=True)
            yield copy, id
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _with_rules(self, served: Served) -> Served:
        if (path := self.source.rules) is None:
            return served
        rules = served.pipeline.read_rules(
            path, self.source.rules_encoding, self.source.rules_sheet
        )
        return replace(
            served, rules=rules, rules_id=identity_of(path) if _stamp(path) else "stream"
        )

    def renew(self, note: Callable[[str, bool], None]) -> None:
        """A file must stand still between two looks, or it may be only half written."""
        before, self._seen = self._seen, self._stamps()
        if self._seen != before or self._seen == self._tried:
            return
        rules_changed, self._tried = self._seen[1] != self._tried[1], self._seen
        # A damaged model does not hold up new rules. A new model does wait for rules that fit it.
        for model in (self._model, lambda: self.served)[: 1 + rules_changed]:
            try:
                served = self._with_rules(model())
            except (MetatdError, OSError) as error:
                log.warning(f"{error} Still serving {self.served.trace}.")
                note(self.source.name, False)
                continue
            if self._stamps() != self._seen:  # Then its hash may be of another file.
                return
            if served.trace != self.served.trace:
                self.served = served
                log.info(f"Now serving {served.trace}.")
                note(served.name, True)
            return


class Shelf:
    def __init__(self, sources: Sequence[Source], shared: Path | None = None) -> None:
        """`shared` is a folder that all the workers of one service know."""
        names = [source.name for source in sources]
        if twice := {name for name in names if names.count(name) > 1}:
            raise InputError(
                f"Models are named after their files, and two are {quote_list(twice)}."
            )
        self._places = {source.name: _Place(source, shared) for source in sources}
        self._first = names[0]

    def __iter__(self) -> Iterator[Served]:
        return (place.served for place in self._places.values())

    def get(self, name: str | None = None) -> Served:
        """With no name, the first."""
        if (place := self._places.get(name or self._first)) is None:
            raise RefusalError(
                404, f"There is no model {quote(name)}, only {quote_list(self._places)}."
            )
        return place.served

    @contextmanager
    def watched(self, note: Callable[[str, bool], None]) -> Iterator[None]:
        """`note` hears of each model that is renewed, or fails to be."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_LOOK_SECONDS):
                for place in self._places.values():
                    try:
                        place.renew(note)
                    except Exception as error:  # Such as no memory. The watch must go on.
                        log.error(f"Cannot renew {place.source.model}: {error!r}.")
                        note(place.source.name, False)

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
