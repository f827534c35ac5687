"""The real corpora, in the folder that METATD_CORPORA names."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import metatd
from benchmarks.origin import ROOT
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.documents.reading import ReadOptions
from metatd.labels.filters import documents_in, labelled_only
from metatd.labels.resolver import LabelResolver
from metatd.training.corpus import read_corpus
from metatd.training.options import Options

THREADS = 2
WORK = ROOT / "build" / "benchmark"
METATD = [sys.executable, "-m", "metatd"]
# Each task, with the measure of its quality.
MEASURES = {
    "naics": "accuracy",
    "unspsc": "accuracy",
    "ndc": "accuracy",
    "wordnet": "accuracy",
    "dewey": "accuracy",
    "bk": "micro_f1",
    "gnd": "ndcg_at_5",
}
FURTHER_MEASURES = {
    "patents-us": "micro_f1",
    "patents-br": "micro_f1",
    "jobads-pl": "accuracy",
    "msha": "accuracy",
    "ecoicop": "accuracy",
    "reuters": "micro_f1",
}
EVERY_MEASURE = MEASURES | FURTHER_MEASURES
SMALL = ("naics", "unspsc")
LARGE = ("dewey", "bk", "gnd")  # These share the records in the folder `tib`.


def corpora():
    if not os.environ.get("METATD_CORPORA"):
        sys.exit("Set METATD_CORPORA.")
    return Path(os.environ["METATD_CORPORA"]).resolve()


def chosen_systems(systems):
    """METATD_SYSTEMS narrows a comparison to some of its systems."""
    return os.environ.get("METATD_SYSTEMS", ",".join(systems)).split(",")


@dataclass
class Task:
    name: str

    def _file(self, part):
        if self.name in LARGE:
            return corpora() / "tib" / f"{part}.parquet"
        [path] = (corpora() / self.name).glob(f"{part}.*")
        return path

    @property
    def training_file(self):
        return self._file("train")

    @property
    def test_file(self):
        return self._file("test")

    @property
    def taxonomy_file(self):
        if self.name in LARGE:
            return corpora() / "tib" / f"{self.name}.csv"
        return self._file("taxonomy")

    @property
    def columns(self):
        if self.name in LARGE:
            return Columns(text=("title", "abstract"), label=(self.name,))
        return Columns(text=("title", "description")) if self.name == "jobads-pl" else Columns()

    def training_arguments(self):
        """What `metatd train` needs to read this task."""
        text_flags = [f"--text={column}" for column in self.columns.text]
        label_flag = f"--label={self.columns.label[0]}"
        return [self.training_file, *text_flags, label_flag, "--taxonomy", self.taxonomy_file]

    def _read(self, path):
        return Documents.join(labelled_only(documents_in([path], ReadOptions(self.columns))))

    @cached_property
    def training(self):
        return self._read(self.training_file)

    @cached_property
    def test(self):
        return self._read(self.test_file)

    def text_columns(self, documents):
        """The texts as a dict of columns, which the public functions take."""
        return dict(zip(self.columns.text, documents.texts.columns, strict=True))

    @cached_property
    def taxonomy(self):
        return metatd.read_taxonomy(self.taxonomy_file)

    def corpus(self, **settings):
        """The default features of the training documents and of the classes' names."""
        return read_corpus(
            self.training.batches(),
            None,
            LabelResolver(self.taxonomy),
            self.columns,
            Options(**settings),
            Executor(THREADS),
        )


def single_label_rows(documents):
    """The texts, and each one's first label."""
    return list(documents.joined_texts()), [labels[0] for labels in documents.labels]
