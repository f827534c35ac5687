"""The interface of both compiled modules. The headers in cpp/ document it."""

import enum
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Hashes: TypeAlias = NDArray[np.uint64]
_Indices: TypeAlias = NDArray[np.int32]
_Offsets: TypeAlias = NDArray[np.int64]
_Rows: TypeAlias = tuple[_Offsets, _Indices, _Floats]
_Solution: TypeAlias = tuple[NDArray[np.uint64], _Offsets, _Floats, bool]

VECTOR_PATH: str
LANES: int
PANEL_WIDTH: int
PANEL_PADDING: int
MAX_FEATURES: int
GROUPS: int
HIDDEN_UNITS: int
GROUP_SHIFT: int
BLANK: int
DIGIT: int
COLUMN_END: int
WORD_KEYS: int

def cpu_has_avx2() -> bool: ...

class StopFlag:
    def set(self) -> None: ...
    def check(self) -> None: ...

class Pattern:
    def __init__(self, offsets: _Offsets, columns: _Indices, width: int) -> None: ...

class Matrix(Pattern):
    def __init__(self, pattern: Pattern, values: _Floats) -> None: ...

class SolverSettings:
    def __init__(
        self,
        cost: float,
        squared_hinge: bool,
        bias: float,
        tolerance: float,
        max_passes: int,
        prune: float,
        seed: int,
        rest_below: float = 0.0,
    ) -> None: ...

class Solver:
    def select(self, matrix: Matrix, rows: _Indices, documents: _Indices, /) -> None: ...
    def weigh(self, weights: _Floats, /) -> None: ...
    def fit_binary(
        self,
        members: Pattern,
        children: _Indices,
        first_slot: int,
        settings: SolverSettings,
        stop: StopFlag,
        /,
    ) -> _Solution: ...
    def fit_multiclass(
        self, members: Pattern, children: _Indices, settings: SolverSettings, stop: StopFlag, /
    ) -> _Solution: ...

class Clustering:
    def __init__(
        self, matrix: Matrix, rows: _Indices, clusters: int, capacity: int, seed: int, /
    ) -> None: ...
    def compare(self, first: int, end: int, stop: StopFlag, /) -> None: ...
    def reassign(self, stop: StopFlag, /) -> None: ...
    def choices(self) -> _Indices: ...

def pack_panels(
    widths: _Indices,
    offsets: _Offsets,
    keys: NDArray[np.uint32],
    weights: NDArray[np.uint16],
    stop: StopFlag,
    /,
) -> tuple[_Offsets, NDArray[np.uint32], NDArray[np.uint16], _Bytes]: ...

class Classifiers:
    def __init__(
        self,
        tree: Pattern,
        panel_offsets: _Offsets,
        keys: NDArray[np.uint32],
        weights: NDArray[np.uint16],
        codes: NDArray[np.int8],
        slots: _Bytes,
        scales: _Floats,
        intercepts: _Floats,
        feature_count: int,
    ) -> None: ...
    def quantised(self, least_step: float, /) -> tuple[NDArray[np.int8], _Floats]: ...

class PanelScorer:
    def __init__(self, classifiers: Classifiers, /) -> None: ...
    def score(
        self, matrix: Matrix, documents: _Indices, node: int, panel: int, finished: bool, /
    ) -> _Floats: ...

class PathScore(enum.Enum):
    hinge = 0
    product = 1
    minimum = 2

def search(
    classifiers: Classifiers,
    matrix: Matrix,
    documents: _Indices,
    path_score: PathScore,
    per_parent: int,
    width: int,
    keep: int,
    margin: float,
    thresholds: _Floats,
    chained: bool,
    open: _Bytes,
    wanted: Pattern | None,
    with_paths: bool,
    stop: StopFlag,
) -> tuple[_Rows, _Rows, _Indices, _Floats]: ...

class TermTable:
    def __init__(self, expected: int = 0) -> None: ...
    def add(self, hashes: _Hashes, /) -> _Indices: ...
    def find(self, hashes: _Hashes, /) -> _Indices: ...
    def hashes(self) -> _Hashes: ...

class TermKind(enum.Enum):
    word = 0
    pair = 1
    gram = 2
    ends = 3
    prefix = 4

class TermRule:
    def __init__(
        self,
        column: int,
        kind: TermKind,
        group: int,
        weight: float,
        shortest: int,
        longest: int,
        word_limit: int,
        /,
    ) -> None: ...

def count_terms(
    columns: Sequence[tuple[str, ...]],
    rules: Sequence[TermRule],
    alphabet: NDArray[np.uint16],
    spell: bool,
    stop: StopFlag,
    /,
) -> tuple[_Rows, _Hashes, list[str]]: ...
def read_terms(
    columns: Sequence[tuple[str, ...]],
    rules: Sequence[TermRule],
    alphabet: NDArray[np.uint16],
    terms: TermTable,
    factors: _Floats,
    group_weights: _Floats,
    sublinear: bool,
    stop: StopFlag,
    /,
) -> tuple[_Rows, int]: ...
def hash_texts(
    columns: Sequence[tuple[str, ...]], lower_case: NDArray[np.uint16], stop: StopFlag, /
) -> _Hashes: ...
def hash_words(words: tuple[str, ...], group: int, /) -> _Hashes: ...
def merge_columns(matrix: Matrix, targets: _Indices, /) -> _Rows: ...
def weigh(
    counts: Matrix,
    features: _Indices,
    factors: _Floats,
    groups: _Bytes,
    group_weights: _Floats,
    sublinear: bool,
    /,
) -> _Rows: ...
def fingerprints(rows: Pattern, /) -> _Hashes: ...
def sketch_texts(
    texts: tuple[str, ...], alphabet: NDArray[np.uint16], stop: StopFlag, /
) -> tuple[_Offsets, _Bytes]: ...
def near_copies(
    offsets: _Offsets, sketches: _Bytes, labels: _Hashes, fingerprints: _Hashes, stop: StopFlag, /
) -> _Indices: ...

class PackedRows:
    def __init__(
        self,
        offsets: NDArray[np.uint32],
        entries: _Indices,
        width: int,
        step: float,
        exact: _Floats,
    ) -> None: ...

def pack_integers(integers: NDArray[Any]) -> _Bytes: ...
def unpack_integers(bytes: _Bytes, out: NDArray[Any]) -> None: ...
def pack_rows(matrix: Matrix, bits: int, /) -> tuple[_Indices, float]: ...
def top_k(
    queries: Matrix,
    postings: PackedRows,
    count: int,
    slight: float,
    open: _Bytes,
    stop: StopFlag,
    /,
) -> _Rows: ...
def largest_entries(matrix: Matrix, k: int, /) -> _Rows: ...
def centroids(matrix: Matrix, groups: Pattern, keep: int, stop: StopFlag, /) -> _Rows: ...
def moments(features: _Floats, inputs: int, /) -> NDArray[np.float64]: ...

class Samples:
    def __init__(self, tables: Sequence[_Floats], inputs: int, offsets: _Offsets, /) -> None: ...

def run_network(parameters: _Floats, samples: Samples, documents: _Indices, /) -> _Floats: ...
def train_network(
    samples: Samples,
    truth: _Bytes,
    guesses: _Floats,
    documents: _Indices,
    exclusive: bool,
    epochs: int,
    batch: int,
    rate: float,
    decay: float,
    seed: int,
    stop: StopFlag,
    /,
) -> _Floats: ...
def postings(
    matrix: Matrix, rows: _Indices, longest: int, slight: float, stop: StopFlag, /
) -> _Rows: ...
def damp(vectors: Matrix, factors: _Floats, groups: _Bytes, /) -> _Floats: ...

class Reduction(enum.Enum):
    sum = 0
    maximum = 1
    minimum = 2
    first = 3

def reduce_rows(offsets: _Offsets, values: _Floats, layers: int, how: Reduction, /) -> _Floats: ...
def against_best(offsets: _Offsets, values: _Floats, /) -> _Floats: ...
def rows_with(offsets: _Offsets, text: _Bytes, wanted: _Bytes, open: _Bytes, /) -> _Bytes: ...
def descending_order(offsets: _Offsets, values: _Floats, /) -> _Offsets: ...
def probabilities(
    offsets: _Offsets, outputs: _Floats, exclusive: bool, /
) -> NDArray[np.float64]: ...

class VectorTraining:
    def __init__(
        self,
        dimensions: int,
        epochs: int,
        rivals: int,
        rate: float,
        dropout: float,
        scale: float,
        prior: float,
        seed: int,
        /,
    ) -> None: ...

def learn_vectors(
    texts: Matrix,
    labels: Pattern,
    rows: _Indices,
    slots: _Indices,
    classes: Matrix,
    training: VectorTraining,
    start: _Floats,
    stop: StopFlag,
    /,
) -> _Floats: ...

class VectorTable:
    def __init__(self, codes: NDArray[np.int8], scales: _Floats, dimensions: int) -> None: ...
    def dots(self, queries: _Floats, pairs: Pattern, /) -> _Floats: ...
    def nearest(self, queries: _Floats, k: int, bonuses: _Floats, stop: StopFlag, /) -> _Rows: ...

class TermVectors:
    def __init__(
        self, codes: NDArray[np.int8], scales: _Floats, dimensions: int, slots: _Indices
    ) -> None: ...
    def embed(self, rows: Matrix, /) -> _Floats: ...

def read_words(
    columns: Sequence[tuple[str, ...]],
    alphabet: NDArray[np.uint16],
    endings: _Bytes,
    shortest_stem: int,
    skipped: _Indices,
    with_spans: bool,
    stop: StopFlag,
    /,
) -> tuple[_Offsets, _Indices, _Indices]: ...

class PhraseFinder:
    def __init__(self, phrases: Pattern, anchors: _Bytes, reaches: _Bytes, /) -> None: ...
    def find(
        self, texts: Pattern, stop: StopFlag, /
    ) -> tuple[_Offsets, _Indices, _Indices, _Indices]: ...

def words_and_pairs(
    texts: Pattern, stop: StopFlag, /
) -> tuple[_Offsets, _Indices, _Bytes, _Indices, _Indices]: ...
def telling_phrases(
    texts: Pattern, repeats: _Bytes, members: Pattern, seen: _Indices, keep: int, stop: StopFlag, /
) -> tuple[_Offsets, _Indices, _Indices, _Indices, _Indices]: ...

class Findings:
    @property
    def signals(self) -> int: ...
    def proposals(self) -> _Rows: ...

def path_findings(
    classes: Matrix, paths: Matrix, ranks: _Indices, gaps: _Floats, worst: float, /
) -> Findings: ...
def name_findings(
    texts: Matrix, phrases: PackedRows, class_phrases: Pattern, masses: _Floats, groups: _Bytes, /
) -> Findings: ...
def centroid_findings(
    texts: Matrix, centroids: PackedRows, feature_groups: _Bytes, groups: int, /
) -> Findings: ...
def vote_findings(
    near: Matrix, voters: Matrix, labels: Pattern, families: _Indices, power: int, proposals: int, /
) -> Findings: ...
def prior_findings(texts: Matrix, by_class: _Floats, classes: int, /) -> Findings: ...
def phrase_findings(
    words: Pattern,
    finder: PhraseFinder,
    links: Pattern,
    strengths: _Bytes,
    kinds: int,
    proposals: int,
    open: _Bytes,
    stop: StopFlag,
    /,
) -> Findings: ...
def vector_findings(
    texts: Matrix,
    terms: TermVectors,
    classes: VectorTable,
    bonuses: _Floats,
    proposals: int,
    centres: VectorTable,
    centre_bonuses: _Floats,
    members: Pattern,
    probes: int,
    stop: StopFlag,
    /,
) -> Findings: ...
def given_findings(candidates: Pattern, table: _Floats, signals: int, /) -> Findings: ...
def shortlist(
    findings: Sequence[Findings],
    others: Sequence[Matrix],
    documents: int,
    classes: int,
    most: int,
    /,
) -> _Rows: ...
def tabulate(findings: Sequence[Findings], candidates: Pattern, stop: StopFlag, /) -> _Floats: ...

class Networks:
    def __init__(
        self, parameters: _Floats, means: _Floats, scales: _Floats, farthest: float, /
    ) -> None: ...
    def outputs(
        self,
        findings: Sequence[Findings],
        candidates: Pattern,
        columns: _Indices,
        stop: StopFlag,
        /,
    ) -> _Floats: ...
    def standardise(self, rows: _Floats) -> None: ...
