"""The name, size and hash of everything that a model is trained on."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Documents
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


def _joined(cells: Iterable[str]) -> bytes:
    return "\0".join(cells).encode(errors="surrogatepass")


def _add_to_digest(digest: Any, batch: Documents) -> None:
    if batch.texts is not None:
        digest.update(b"\1".join(map(_joined, batch.texts.columns)))
    else:
        matrix = cast(CsrMatrix, batch.content)
        for array in (matrix.offsets, matrix.indices, matrix.values):
            digest.update(array.tobytes())
    digest.update(_joined(map("\1".join, batch.labels)))


def content_hash(batches: Iterable[Documents]) -> str:
    digest = hashlib.sha256()
    for batch in batches:
        _add_to_digest(digest, batch)
    return digest.hexdigest()


class Provenance(list[Input]):
    """The inputs of one training, as a model's recipe lists them."""

    def record(
        self,
        role: str,
        batches: Iterable[Documents],
        path: FilePath | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Iterator[Documents]:
        """Passes the documents on, and adds their input once the last has gone by."""
        rows = 0
        digest = hashlib.sha256()
        on_disk = file_hash(path)
        for batch in batches:
            rows += len(batch)
            if on_disk is None:
                _add_to_digest(digest, batch)
            yield batch
        self._add(role, path, rows, on_disk or digest.hexdigest(), settings)

    def add_table(
        self, role: str, source: Any, rows: int, settings: Mapping[str, Any] | None = None
    ) -> None:
        path = source if is_path(source) else None
        self._add(role, path, rows, file_hash(path) or "", settings)

    def add_taxonomy(self, taxonomy: Taxonomy, path: FilePath | None, classes: int = 0) -> None:
        """If several files made the taxonomy, `classes` counts those that this file gave."""
        digest = file_hash(path)
        if digest is None:
            columns = (taxonomy.ids, taxonomy.names, taxonomy.synonyms, taxonomy.notes)
            content = b"\1".join(map(_joined, columns)) + taxonomy.links.keys().tobytes()
            digest = hashlib.sha256(content).hexdigest()
        self._add("taxonomy", path, classes or len(taxonomy), digest)

    def _add(
        self,
        role: str,
        path: FilePath | None,
        rows: int,
        digest: str,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        name = PYTHON_DATA if path is None else Path(name_of(path)).name
        chosen = {key: value for key, value in (settings or {}).items() if value is not None}
        self.append(Input(role=role, name=name, rows=rows, hash=digest, settings=chosen))


def refuse_if_trained_on(pipeline: Pipeline, paths: Iterable[FilePath], advice: str) -> None:
    """A model is right about its training rows, which shows nothing."""
    inputs = pipeline.recipe.inputs if pipeline.recipe else ()
    trained_on = {source.hash for source in inputs if source.role in ("data", "dev", "index")}
    for path in paths:
        if file_hash(path) in trained_on:
            raise InputError(f"The model was trained on {path}. {advice}")
