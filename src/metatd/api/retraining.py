"""Finding again the files that an earlier model learnt from, for `train --like`."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath, is_same_file
from metatd.core.messages import get_logger, quote, quote_list
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.tables.whole import is_path
from metatd.labels.concordances import ConcordanceOptions
from metatd.model.recipe import Input
from metatd.review.ledger import Ledger, is_database
from metatd.storage.code_list import CodeList
from metatd.training.earlier_model import EarlierModel
from metatd.training.provenance import PYTHON_DATA, content_hash, file_hash

log = get_logger(__name__)


@dataclass(frozen=True)
class TrainingInput:
    rows: FilePath | Documents
    settings: dict[str, Any] = field(default_factory=dict)  # As in the recipe's `Input`.
    is_old_edition: bool = False  # Whether it is known to be, so that the concordance applies.

    @property
    def path(self) -> FilePath | None:
        return None if isinstance(self.rows, Documents) else self.rows

    def hash(self) -> str | None:
        if isinstance(self.rows, Documents):
            return content_hash(self.rows.batches())
        return file_hash(self.rows)


@dataclass(frozen=True)
class TrainingSources:
    """What a model learns from, besides its taxonomy and its index."""

    data: Sequence[TrainingInput] = ()
    dev: TrainingInput | None = None
    corrections: Sequence[TrainingInput] = ()
    concordance: Any = None  # A file or a table, as are the next and the last.
    old_taxonomy: Any = None
    concordance_options: ConcordanceOptions = field(default_factory=ConcordanceOptions)
    calibration: Sequence[TrainingInput] = ()
    calibration_rules: Any = None

    def paths(self) -> list[FilePath]:
        sources = [*self.data, self.dev, *self.corrections, *self.calibration]
        files = [source.path for source in sources if source]
        files += [self.concordance, self.old_taxonomy, self.calibration_rules]
        return [file for file in files if file is not None and is_path(file)]


def corrections_input(path: FilePath, rows: int, ledger: Ledger | None) -> Input:
    """Such a file grows, so the recipe says how much of it the hash is of."""
    if ledger:
        count = len(ledger.entries())
        return Input(
            "corrections", Path(path).name, rows, ledger.hash_of_start(count), {"entries": count}
        )
    size = Path(path).stat().st_size if Path(path).is_file() else 0
    return Input("corrections", Path(path).name, rows, file_hash(path) or "", {"bytes": size})


def _is_file_of(given: Input, path: FilePath) -> bool:
    """Whether it is that input. A file of decisions may have grown since."""
    if given.role != "corrections":
        return file_hash(path) == given.hash
    if not Path(path).is_file():
        return False
    if is_database(path):
        with closing(Ledger(path)) as ledger:
            if "entries" in given.settings:
                return ledger.hash_of_start(given.settings["entries"]) == given.hash
            # Format 2 kept no hash that a ledger keeps.
            return Path(path).name == given.name and len(ledger.entries()) >= given.rows
    content = Path(path).read_bytes()
    if "bytes" in given.settings:
        return hashlib.sha256(content[: given.settings["bytes"]]).hexdigest() == given.hash
    lines = content.splitlines(keepends=True)
    digest = hashlib.sha256()
    for line in lines:  # Format 2 did not say how long the file was.
        digest.update(line)
        if digest.hexdigest() == given.hash:
            return True
    return False


class _Finder:
    def __init__(self, earlier: EarlierModel, folders: Sequence[Path]) -> None:
        self._earlier = earlier
        self._folders = folders

    def path(self, given: Input, remedy: str) -> Path:
        for folder in self._folders:
            if _is_file_of(given, path := folder / Path(given.name).name):
                log.info(f"Found {path}, which that model learnt from.")
                return path
        where = "came from Python" if given.name == PYTHON_DATA else "is not here as it was then"
        raise InputError(
            f"That model learnt from {quote(given.name)} ({given.role}), which {where}. {remedy}"
        )

    def source(self, given: Input, remedy: str) -> TrainingInput:
        return TrainingInput(self.path(given, remedy), given.settings, self.was_old_edition(given))

    def was_old_edition(self, given: Input) -> bool:
        # In format 2, a concordance applied to all the data.
        by_default = given.role == "data" and bool(self._earlier.inputs_of("concordance"))
        return bool(given.settings.get("old_edition", by_default))


def _or_forget(remedy: str, given: Input) -> str:
    return f"{remedy}, or do without it by --forget {quote(given.name)}."


def without_inputs(earlier: EarlierModel, names: Collection[str]) -> EarlierModel:
    """For `--forget`."""
    forgotten = {Path(name).name for name in names}
    known = [given.name for given in earlier.inputs if given.role != "taxonomy"]
    if unknown := forgotten - set(known):
        raise InputError(
            f"--forget names {quote_list(sorted(unknown))}, and the earlier model learnt only from "
            f"{quote_list(known, 30) or 'its taxonomy'}."
        )
    has_index = not any(given.name in forgotten for given in earlier.inputs_of("index"))
    return replace(
        earlier,
        inputs=tuple(x for x in earlier.inputs if x.name not in forgotten or x.role == "taxonomy"),
        index=earlier.index if has_index else None,
    )


def with_earlier_sources(
    given: TrainingSources, earlier: EarlierModel, folders: Sequence[Path]
) -> TrainingSources:
    """Adds all that the earlier model learnt from, or stops. Named data replaces its own."""
    finder = _Finder(earlier, folders)
    data = list(given.data)
    if not data:
        remedy = "Name the files to train on, or in Python pass the rows again."
        data = [finder.source(one, remedy) for one in earlier.inputs_of("data")]
    sources = replace(given, data=data)

    for one in earlier.inputs_of("dev") if given.dev is None else ():
        if _is_new_concordance(given, earlier):
            problem = "That model's development rows are of the old edition."
            raise InputError(f"{problem} {_or_forget('Give new ones with --dev', one)}")
        sources = replace(sources, dev=finder.source(one, _or_forget("Name it with --dev", one)))

    corrections = []
    named = list(given.corrections)
    for one in earlier.inputs_of("corrections"):
        again = next((source for source in named if _is_file_of(one, str(source.path))), None)
        if again:
            named.remove(again)
            path = str(again.path)
        else:
            path = str(finder.path(one, _or_forget("Name it with --corrections too", one)))
        is_old = finder.was_old_edition(one) or _is_new_concordance(given, earlier)
        corrections.append(TrainingInput(path, is_old_edition=is_old))
    for source in named:
        if not any(is_same_file(str(source.path), str(other.path)) for other in corrections):
            corrections.append(source)
    sources = _with_concordance(replace(sources, corrections=corrections), earlier, finder)

    samples = earlier.inputs_of("calibration")
    if samples and _is_new_concordance(given, earlier):
        problem = "That model was calibrated in the old edition. Calibrate the new one afterwards"
        raise InputError(f"{problem}, and add --forget {quote(samples[0].name)}.")
    remedy = "Put it in this folder"
    sources = replace(
        sources, calibration=[finder.source(x, _or_forget(remedy, x)) for x in samples]
    )
    for one in earlier.inputs_of("calibration rules") if samples else ():
        sources = replace(sources, calibration_rules=finder.path(one, _or_forget(remedy, one)))
    return sources


def _is_new_concordance(given: TrainingSources, earlier: EarlierModel) -> bool:
    if given.concordance is None:
        return False
    digest = file_hash(given.concordance) if is_path(given.concordance) else ""
    return all(one.hash != digest for one in earlier.inputs_of("concordance"))


def _with_concordance(
    sources: TrainingSources, earlier: EarlierModel, finder: _Finder
) -> TrainingSources:
    """The earlier model may have learnt from rows of an older edition still."""
    if not earlier.inputs_of("concordance"):
        return sources
    [table] = earlier.inputs_of("concordance")
    old_hashes = {one.hash for one in earlier.inputs_of("data") if finder.was_old_edition(one)}
    data = [replace(one, is_old_edition=one.hash() in old_hashes) for one in sources.data]
    has_old_rows = any(source.is_old_edition for source in data)
    if _is_new_concordance(sources, earlier):
        if has_old_rows:
            raise InputError(
                f"That model's rows went through {quote(table.name)} already, so they are two "
                "editions old. Recode them with metatd migrate, and name the result."
            )
        return sources
    if sources.concordance is not None:
        return sources
    if not has_old_rows:
        remedy = "If these rows are of the old edition too, give that --concordance again"
        raise InputError(
            f"That model learnt through {quote(table.name)}. {_or_forget(remedy, table)}"
        )
    old_taxonomy = sources.old_taxonomy
    for one in earlier.inputs_of("old taxonomy") if old_taxonomy is None else ():
        old_taxonomy = finder.path(one, _or_forget("Name it with --old-taxonomy", one))
    return replace(
        sources,
        data=data,
        concordance=finder.path(table, "Name it with --concordance."),
        concordance_options=ConcordanceOptions(**table.settings),
        old_taxonomy=old_taxonomy,
    )


def check_same_meanings(
    earlier: EarlierModel, taxonomy: Taxonomy | None, sources: TrainingSources, has_index: bool
) -> None:
    """Refuses to read what the earlier model learnt from under a list that reuses its codes."""
    keeps_index = earlier.index is not None and not has_index
    if sources.concordance is not None:
        if keeps_index and _is_new_concordance(sources, earlier):
            name = earlier.inputs_of("index")[0].name
            raise InputError(
                "That model's index is of the old edition. Give a new --index, or do without it "
                f"by --forget {name!r}."
            )
        return
    if taxonomy is None or earlier.classes is None or taxonomy is earlier.classes:
        return
    if keeps_index or (earlier.inputs_of("data") and not sources.data):
        old, new = (CodeList.of(one, earlier.columns) for one in (earlier.classes, taxonomy))
        if changed := [
            id for id in earlier.labels if id in new and not new.means_the_same(id, old)
        ]:
            raise InputError(
                f"That model learnt from the codes {quote_list(changed)}, which have other names "
                "in this "
                "taxonomy. If it is a new edition, give its --concordance. If they mean what they "
                "meant, name the files to train on, and any --index."
            )


def check_index_is_deep_enough(earlier: EarlierModel, depth: int | None, has_index: bool) -> None:
    """A model keeps its index's codes as they were cut, and the rest of each is lost."""
    earlier_depth = earlier.options.depth
    if earlier.index is None or has_index or earlier_depth is None:
        return
    if depth is None or depth > earlier_depth:
        problem = f"That model's index was cut to level {earlier_depth}."
        remedy = _or_forget("Give the --index again", earlier.inputs_of("index")[0])
        raise InputError(f"{problem} {remedy}")
