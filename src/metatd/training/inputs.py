"""The name, size and hash of everything that a model is trained on."""

import hashlib
from collections.abc import Iterable, Iterator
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


def file_hash(path: FilePath | None) -> str | None:
    """None for what can be read only once."""
    if path is None or path == STANDARD_STREAM or not Path(path).is_file():
        return None
    with reading_errors(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _name(path: FilePath | None) -> str:
    return "Python data" if path is None else Path(name_of(path)).name


def _joined(cells: Iterable[str]) -> bytes:
    return "\0".join(cells).encode(errors="surrogatepass")


class Inputs(list[Input]):
    def watch(
        self, role: str, batches: Iterable[Documents], path: FilePath | None = None
    ) -> Iterator[Documents]:
        """Passes the documents on, and notes them once the last has gone by."""
        rows, digest = 0, hashlib.sha256()
        # A ledger's newest entries lie in a second file.
        on_disk = (
            None if role == "corrections" and Path(f"{path}-wal").exists() else file_hash(path)
        )
        for batch in batches:
            rows += len(batch)
            if on_disk is None:
                content = batch.content
                if isinstance(content, Texts):
                    digest.update(b"\1".join(map(_joined, content.columns)))
                else:
                    for array in (content.offsets, content.indices, content.values):
                        digest.update(array.tobytes())
                digest.update(_joined(map("\1".join, batch.labels)))
            yield batch
        self.append(Input(role, _name(path), rows, on_disk or digest.hexdigest()))

    def add_table(self, role: str, source: Any, rows: int) -> None:
        path = source if is_path(source) else None
        self.append(Input(role, _name(path), rows, file_hash(path) or ""))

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
