"""The name, size and hash of everything that a model is trained on."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.files import STANDARD_STREAM, name_of, reading_errors
from metatd.io.tables.whole import is_path
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Input

PYTHON_DATA = "Python data"  # The name of an input that was no file.


def file_hash(path: FilePath | None) -> str | None:
    """None for what can be read only once."""
    if path is None or path == STANDARD_STREAM or not Path(path).is_file():
        return None
    with reading_errors(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _name(path: FilePath | None) -> str:
    return PYTHON_DATA if path is None else Path(name_of(path)).name


def _joined(cells: Iterable[str]) -> bytes:
    return "\0".join(cells).encode(errors="surrogatepass")


def _add_to_digest(digest: Any, batch: Documents) -> None:
    content = batch.content
    if isinstance(content, Texts):
        digest.update(b"\1".join(map(_joined, content.columns)))
    else:
        for array in (content.offsets, content.indices, content.values):
            digest.update(array.tobytes())
    digest.update(_joined(map("\1".join, batch.labels)))


def content_hash(batches: Iterable[Documents]) -> str:
    digest = hashlib.sha256()
    for batch in batches:
        _add_to_digest(digest, batch)
    return digest.hexdigest()


def _set_only(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (settings or {}).items() if value is not None}


class Provenance(list[Input]):
    def record(
        self,
        role: str,
        batches: Iterable[Documents],
        path: FilePath | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Iterator[Documents]:
        """Passes the documents on, and notes them once the last has gone by."""
        rows = 0
        digest = hashlib.sha256()
        on_disk = file_hash(path)
        for batch in batches:
            rows += len(batch)
            if on_disk is None:
                _add_to_digest(digest, batch)
            yield batch
        hash = on_disk or digest.hexdigest()
        self.append(Input(role, _name(path), rows, hash, _set_only(settings)))

    def add_table(
        self, role: str, source: Any, rows: int, settings: Mapping[str, Any] | None = None
    ) -> None:
        path = source if is_path(source) else None
        self.append(Input(role, _name(path), rows, file_hash(path) or "", _set_only(settings)))

    def add_taxonomy(self, taxonomy: Taxonomy, path: FilePath | None, classes: int = 0) -> None:
        """Its rows are its classes, or those of the one file among several that made it."""
        if (digest := file_hash(path)) is None:
            columns = taxonomy.ids, taxonomy.names, taxonomy.synonyms, taxonomy.notes
            content = b"\1".join(map(_joined, columns)) + taxonomy.links.keys().tobytes()
            digest = hashlib.sha256(content).hexdigest()
        self.append(Input("taxonomy", _name(path), classes or len(taxonomy), digest))


def refuse_if_trained_on(pipeline: Pipeline, paths: Iterable[FilePath], advice: str) -> None:
    """A model is right about its own training rows, which shows nothing."""
    own = {
        given.hash
        for given in (pipeline.recipe.inputs if pipeline.recipe else ())
        if given.role in ("data", "dev", "index")
    }
    for path in paths:
        if file_hash(path) in own:
            raise InputError(f"The model was trained on {path}. {advice}")
