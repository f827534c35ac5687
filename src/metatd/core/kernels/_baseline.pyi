"""The interface of both compiled modules. The headers in cpp/ document it."""

import enum
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Hashes: TypeAlias = NDArray[np.uint64]
_Indices: TypeAlias = NDArray[np.int32]
_Offsets: TypeAlias = NDArray[np.int64]
_Rows: TypeAlias = tuple[_Offsets, _Indices, _Floats]
_Solution: TypeAlias = tuple[NDArray[np.uint64], _Offsets, _Floats, bool]

LANES: int
PANEL_WIDTH: int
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
    def cluster(
        self, clusters: int, capacity: int, rounds: int, seed: int, stop: StopFlag, /
    ) -> _Indices: ...
    def fit_multiclass(
        self, members: Pattern, children: _Indices, settings: SolverSettings, stop: StopFlag, /
    ) -> _Solution: ...

class Classifiers:
    def __init__(
        self,
        tree: Pattern,
        panel_offsets: _Offsets,
        keys: NDArray[np.uint32],
        weights: NDArray[np.uint16],
        scales: _Floats,
        intercepts: _Floats,
        feature_count: int,
    ) -> None: ...

class PanelScorer:
    def __init__(self, classifiers: Classifiers, /) -> None: ...
    def score(self, matrix: Matrix, documents: _Indices, node: int, panel: int, /) -> _Floats: ...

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
def top_k(queries: Matrix, postings: Matrix, k: int, open: _Bytes, stop: StopFlag, /) -> _Rows: ...
def largest_entries(matrix: Matrix, k: int, /) -> _Rows: ...
def centroids(matrix: Matrix, groups: Pattern, keep: int, stop: StopFlag, /) -> _Rows: ...
def overlaps(
    queries: Matrix,
    pairs: Pattern,
    items: Matrix,
    feature_groups: _Bytes,
    groups: int,
    stop: StopFlag,
    /,
) -> _Floats: ...
def run_networks(parameters: _Floats, features: _Floats, inputs: int, /) -> _Floats: ...
def train_network(
    features: _Floats,
    inputs: int,
    offsets: _Offsets,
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
def postings(matrix: Matrix, rows: _Indices, longest: int, stop: StopFlag, /) -> _Rows: ...
def damp(vectors: Matrix, factors: _Floats, groups: _Bytes, /) -> _Floats: ...

class Reduction(enum.Enum):
    sum = 0
    maximum = 1
    minimum = 2
    first = 3

def reduce_rows(offsets: _Offsets, values: _Floats, layers: int, how: Reduction, /) -> _Floats: ...
def against_best(offsets: _Offsets, values: _Floats, /) -> _Floats: ...
def rows_with(offsets: _Offsets, text: _Bytes, wanted: _Bytes, open: _Bytes, /) -> _Bytes: ...
def tally_votes(near: Matrix, labels: Pattern, power: int, /) -> _Rows: ...
def read_votes(
    near: Matrix, labels: Pattern, power: int, families: _Indices, candidates: Pattern, /
) -> _Floats: ...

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
    stop: StopFlag,
    /,
) -> _Floats: ...

class VectorTable:
    def __init__(self, codes: NDArray[np.int8], scales: _Floats, dimensions: int) -> None: ...
    def embed(self, rows: Matrix, slots: _Indices, /) -> _Floats: ...
    def dots(self, queries: _Floats, pairs: Pattern, /) -> _Floats: ...
    def nearest(self, queries: _Floats, k: int, bonuses: _Floats, stop: StopFlag, /) -> _Rows: ...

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
def weigh_matches(
    forms: Pattern,
    firsts: _Indices,
    lasts: _Indices,
    first_column_sizes: _Indices,
    links: Pattern,
    strengths: _Bytes,
    kinds: int,
    candidates: Pattern,
    /,
) -> _Floats: ...
