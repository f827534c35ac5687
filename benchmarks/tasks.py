"""The real corpora, in the folder that METATD_CORPORA names."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import metatd
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.documents.reading import ReadOptions
from metatd.labels.filters import documents_in, labelled_only
from metatd.labels.resolver import LabelResolver
from metatd.training.corpus import read_corpus
from metatd.training.options import Options

THREADS = 2
WORK = Path(__file__).resolve().parent.parent / "build" / "benchmark"
MEASURES = {
    "naics": "accuracy",
    "unspsc": "accuracy",
    "ndc": "accuracy",
    "wordnet": "accuracy",
    "dewey": "accuracy",
    "bk": "micro_f1",
    "gnd": "ndcg_at_5",
}
SMALL, LARGE = ("naics", "unspsc"), ("dewey", "bk", "gnd")


@dataclass
class Data:
    name: str

    @cached_property
    def files(self):
        """The training, test and taxonomy files."""
        folder = Path(os.environ.get("METATD_CORPORA") or sys.exit("Set METATD_CORPORA."))
        if self.name in LARGE:
            return [
                folder / "tib" / n for n in ("train.parquet", "test.parquet", f"{self.name}.csv")
            ]
        return [folder / self.name / f"{part}.csv" for part in ("train", "test", "taxonomy")]

    @property
    def columns(self):
        return Columns(("title", "abstract"), (self.name,)) if self.name in LARGE else Columns()

    def _read(self, path):
        return Documents.join(labelled_only(documents_in([path], ReadOptions(self.columns))))

    @cached_property
    def training(self):
        return self._read(self.files[0])

    @cached_property
    def test(self):
        return self._read(self.files[1])

    def texts(self):
        """The training and the test texts, as dicts of columns for the public functions."""
        parts = self.training, self.test
        return [dict(zip(self.columns.text, part.content.columns, strict=True)) for part in parts]

    @cached_property
    def taxonomy(self):
        return metatd.read_taxonomy(self.files[2])

    def corpus(self, **settings):
        """The default features of the training documents and of the classes' names."""
        reading = self.training.batches(), None, LabelResolver(self.taxonomy), self.columns
        return read_corpus(*reading, Options(**settings), Executor(THREADS))
