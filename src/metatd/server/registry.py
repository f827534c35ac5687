"""The models that a service has loaded. Each is reloaded when its files change."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote as url_quote

import watchfiles
from starlette.exceptions import HTTPException

from metatd.core.caching import cached_property
from metatd.core.errors import MetatdError, ModelFileError
from metatd.core.messages import get_logger, quote, quote_list
from metatd.data.documents import ABSENT, Texts
from metatd.features.analysers import TextAnalyser
from metatd.io.cells import as_id, as_text, column_key
from metatd.labels.depth import matcher_for
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.model.rules import Rules
from metatd.server.search import TaxonomySearch
from metatd.server.settings import ModelSource
from metatd.server.traffic import Traffic
from metatd.storage.file import StoredModel, identity_of, read_open

log = get_logger(__name__)

_SETTLE_SECONDS = 0.5  # A file that changes within this time may be only half written.
_RECHECK_SECONDS = 2  # For changes that the system does not report.

# Hears a model's name, and whether its new files could be loaded.
OnReload = Callable[[str, bool], None]


@dataclass(eq=False)
class LoadedModel:
    """A model with its rules. A reload makes a new one, so a request ends on the one it took."""

    name: str
    file_name: str
    stored: StoredModel
    id: str  # A hash of the model's file.
    modified: datetime
    rules: Rules | None = None
    rules_id: str | None = None  # A hash of the rules' file.
    traffic: Traffic | None = field(init=False)

    def __post_init__(self) -> None:
        self.traffic = Traffic(self.pipeline.held_out) if self.pipeline.held_out else None
        self._cached_predictor = lru_cache(maxsize=32)(partial(Predictor, self.pipeline))
        # A model that cannot read text fails here, not on a request.
        self.predictor().answer(Texts((("a first text",),)))

    @property
    def pipeline(self) -> Pipeline:
        return self.stored.pipeline

    @cached_property
    def search(self) -> TaxonomySearch:
        return TaxonomySearch(self.pipeline)

    @cached_property
    def matcher(self) -> LabelMatcher:
        return matcher_for(self.pipeline.taxonomy, remembers=False)

    @cached_property
    def version(self) -> str:
        """The value of the Metatd-Model header, which tells a client what files answered it."""
        version = f"{url_quote(self.name)}; id={self.id}"
        return f"{version}; rules={self.rules_id}" if self.rules_id else version

    @property
    def urn_prefix(self) -> str:
        """Goes before a class's id, for a client that needs a URI where the taxonomy has none."""
        return f"urn:metatd:{url_quote(self.name)}:"

    @property
    def name_in_ledger(self) -> str:
        return f"{self.file_name} {self.id}"

    def predictor(self, **options: Any) -> Predictor:
        return self._cached_predictor(
            PredictOptions(**options, rules=self.rules, with_profiles=bool(self.traffic))
        )

    @cached_property
    def extra_columns(self) -> list[str]:
        """What the model and its rules read besides the text."""
        rule_columns = self.rules.columns if self.rules else ()
        return list(dict.fromkeys([*self.pipeline.training.columns.field, *rule_columns]))

    @property
    def metadata_columns(self) -> list[str]:
        """The columns that a client can fill by name, besides its main text."""
        text_columns = self.pipeline.training.columns.text
        if len(text_columns) > 1:
            return [*text_columns, *self.extra_columns]
        return list(self.extra_columns)

    def texts_from(self, documents: Sequence[tuple[str, Mapping[str, Any]]]) -> Texts:
        """For clients that send each document as one main text, and other cells by name.

        The main text fills the title if that is empty, or else the first empty text column.
        If none is empty, it is added to the last.
        """
        text_columns = self.pipeline.training.columns.text
        analyser = self.pipeline.featurizer.config.analyser
        title = 0
        if isinstance(analyser, TextAnalyser):
            title = min(analyser.title_column, len(text_columns) - 1)
        fill_order = (title, *range(len(text_columns)))
        text_keys = [column_key(name) for name in text_columns]
        extra_keys = [column_key(name) for name in self.extra_columns]

        text_rows = []
        extra_rows = []
        for main_text, metadata in documents:
            cells = {column_key(name): cell for name, cell in metadata.items()}
            row = [as_text(cells.get(key)) for key in text_keys]
            target = next((column for column in fill_order if not row[column]), -1)
            row[target] = f"{row[target]} {main_text}" if row[target] else main_text
            text_rows.append(row)
            cells.update(zip(text_keys, row, strict=True))  # A rule may read a text column.
            extra_rows.append([as_id(cells[key]) if key in cells else ABSENT for key in extra_keys])

        texts = tuple(tuple(row[column] for row in text_rows) for column in range(len(text_keys)))
        extra_cells = {
            name: tuple(row[column] for row in extra_rows)
            for column, name in enumerate(self.extra_columns)
        }
        return Texts(texts, extra_cells)


def _load_model(source: ModelSource, shared_folder: Path | None) -> LoadedModel:
    """Without its rules. It is mapped from a copy, so that its file can be overwritten in place."""
    path = Path(source.model)
    try:
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        with tempfile.TemporaryDirectory(
            prefix="metatd-", dir=shared_folder, ignore_cleanup_errors=True
        ) as folder:
            copy = shutil.copyfile(path, Path(folder, "model"))
            model_id = identity_of(copy)
            if shared_folder:
                copy = _first_equal_copy(copy, shared_folder / "models" / source.name / model_id)
            with copy.open("rb") as file:
                stored = read_open(file, source.model, source.embeddings)
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error
    return LoadedModel(
        name=source.name, file_name=path.name, stored=stored, id=model_id, modified=modified
    )


def _first_equal_copy(copy: Path, shared_link: Path) -> Path:
    """Workers that have made equal copies all map the first, and so share its memory."""
    shared_link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # Another worker was first.
        shared_link.hardlink_to(copy)
    first = copy.with_name("first")
    try:
        first.hardlink_to(shared_link)
    except OSError:  # Then only the sharing is lost.
        return copy
    with suppress(OSError):
        for older in set(shared_link.parent.iterdir()) - {shared_link}:
            older.unlink(missing_ok=True)
    return first


def _with_rules(model: LoadedModel, source: ModelSource) -> LoadedModel:
    if source.rules is None:
        return model
    rules = model.pipeline.read_rules(source.rules, source.rules_encoding, source.rules_sheet)
    rules_id = identity_of(source.rules) if Path(source.rules).is_file() else "stream"
    return replace(model, rules=rules, rules_id=rules_id)


class _Stamps(NamedTuple):
    model: tuple[int, ...]
    rules: tuple[int, ...]


def _stamp(path: str | None) -> tuple[int, ...]:
    """Changes whenever the file does. It is empty for a missing file or a pipe."""
    with suppress(OSError):
        if path and Path(path).is_file():
            status = Path(path).stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


class ModelSlot:
    """Holds the model that is served under one name."""

    def __init__(self, source: ModelSource, shared_folder: Path | None) -> None:
        self.source = source
        self._shared_folder = shared_folder
        self._last_tried = self.stamps()
        self.model = _with_rules(_load_model(source, shared_folder), source)

    def stamps(self) -> _Stamps:
        return _Stamps(_stamp(self.source.model), _stamp(self.source.rules))

    def has_changed(self) -> bool:
        return self.stamps() != self._last_tried

    def reload(self, on_reload: OnReload) -> None:
        """A new model waits for rules that fit it. New rules do not wait for a damaged model."""
        stamps = self.stamps()
        rules_changed = stamps.rules != self._last_tried.rules
        self._last_tried = stamps

        model = self._try_loading(on_reload, rules_only=False)
        if model is None and rules_changed:
            model = self._try_loading(on_reload, rules_only=True)
        # If a file has changed meanwhile, the hash may not be of what was read.
        if model is None or self.has_changed():
            return
        if model.version != self.model.version:
            self.model = model
            log.info(f"Now serving {model.version}.")
            on_reload(model.name, True)

    def _try_loading(self, on_reload: OnReload, rules_only: bool) -> LoadedModel | None:
        try:
            model = self.model if rules_only else _load_model(self.source, self._shared_folder)
            return _with_rules(model, self.source)
        except (MetatdError, OSError) as error:
            log.warning(f"{error} Still serving {self.model.version}.")
            on_reload(self.source.name, False)
            return None


class ModelRegistry:
    def __init__(self, sources: Sequence[ModelSource], shared_folder: Path | None = None) -> None:
        """`shared_folder` is common to all the workers of one service."""
        self._slots = {source.name: ModelSlot(source, shared_folder) for source in sources}
        self._first = self._slots[sources[0].name]
        self._shared_folder = shared_folder

    def __iter__(self) -> Iterator[LoadedModel]:
        return (slot.model for slot in self._slots.values())

    def get(self, name: str | None = None) -> LoadedModel:
        """With no name, the first."""
        slot = self._slots.get(name) if name else self._first
        if slot is None:
            raise HTTPException(
                404, f"There is no model {quote(name)}, only {quote_list(self._slots)}."
            )
        return slot.model

    def first_at_start(self) -> LoadedModel:
        """The first model as it was when the service started. Call it before `watching`.

        A worker that is restarted after a reload must review with the same model as the others,
        so the first call keeps a copy in the shared folder.
        """
        current = self._first.model
        source = self._first.source
        if self._shared_folder is None:
            return current
        kept = self._shared_folder / "at-start" / current.file_name
        if not kept.exists():
            kept.parent.mkdir()
            shutil.copyfile(source.model, kept)
        if identity_of(kept) == current.id:
            return current
        return _load_model(replace(source, model=str(kept)), shared_folder=None)

    @contextmanager
    def watching(self, on_reload: OnReload) -> Iterator[None]:
        """Reloads changed files in a background thread."""
        stop = threading.Event()
        thread = threading.Thread(target=self._watch, args=(on_reload, stop), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _watch(self, on_reload: OnReload, stop: threading.Event) -> None:
        slots = self._slots.values()
        files = [path for slot in slots for path in (slot.source.model, slot.source.rules) if path]
        for _ in _possible_changes(files, stop):
            changed = {slot: slot.stamps() for slot in slots if slot.has_changed()}
            if not changed or stop.wait(_SETTLE_SECONDS):
                continue
            for slot, stamps in changed.items():
                if slot.stamps() != stamps:  # It is still being written.
                    continue
                try:
                    slot.reload(on_reload)
                except Exception as error:  # Such as no memory. The watching must go on.
                    log.error(f"Cannot renew {slot.source.model}: {error!r}.")
                    on_reload(slot.source.name, False)


def _possible_changes(files: Sequence[str], stop: threading.Event) -> Iterator[object]:
    """Yields whenever one of the files may have changed, until `stop` is set.

    The folders are watched, because a watch on a file ends when the file is replaced. It also
    yields on a timer, because no event comes from a network share, from a folder that has been
    replaced, or from the new target of a symlink.
    """
    folders = set()
    for path in map(Path, files):
        folders |= {path.absolute().parent, path.resolve().parent}
    # It would log each change to any file in the folders, which may include the log itself.
    logging.getLogger("watchfiles.main").setLevel(logging.WARNING)
    try:
        yield from watchfiles.watch(
            *folders,
            watch_filter=None,  # Events that it filtered out would still hold off the timer.
            recursive=False,
            debounce=int(1000 * _SETTLE_SECONDS),
            rust_timeout=1000 * _RECHECK_SECONDS,
            yield_on_timeout=True,
            stop_event=stop,
        )
    except Exception as error:  # Such as the system's limit on watches. The timer is enough.
        log.debug(f"Cannot watch the models' folders: {error!r}.")
    while not stop.wait(_RECHECK_SECONDS):
        yield None
