"""Trees and classifiers written out in full, for tests whose answers are known beforehand."""

from itertools import islice, pairwise

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array

from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.tree.candidates import Query
from metatd.tree.classifiers import Classifiers, joined_panels, pack_panels, panel_widths
from metatd.tree.tree import Tree


def tree_of(children):
    """Each node stands for the class with its own number."""
    count = len(children)
    return Tree(CsrPattern.of(children, count), np.arange(count, dtype=np.int32), count)


def rows_of(dense):
    return CsrMatrix.from_scipy(csr_array(np.asarray(dense, np.float32)))


def signals_of(findings, candidates, classes):
    """A row for each candidate."""
    table = native.tabulate([findings], CsrPattern.of(candidates, classes).pattern, stop_flag.get())
    return table.reshape(-1, findings.signals)


def classifiers_of(tree, weights, intercepts):
    """`weights` is edges by features, with values that survive rounding to 16 bits."""
    weights = np.asarray(weights, np.float32)
    keys, halves = [], []
    for start, end in pairwise(tree.children.offsets):
        for first in range(start, end, 256):
            panel = weights[first : min(first + 256, end)].T
            features, slots = np.nonzero(panel)
            keys.append((features << 8 | slots).astype(np.uint32))
            halves.append((panel[features, slots].view(np.uint32) >> 16).astype(np.uint16))
    singles = offsets_of([len(own) for own in keys]), np.concatenate(keys), np.concatenate(halves)
    return Classifiers(
        tree,
        *joined_panels([pack_panels(panel_widths(tree.children.sizes), *singles)]),
        np.ones(len(weights), np.float32),
        np.asarray(intercepts, np.float32),
        weights.shape[1],
    )


def scoring(tree, scores):
    """Classifiers under which ANY_DOCUMENT gets these scores, by edge."""
    return classifiers_of(tree, np.zeros((len(scores), 1)), scores)


ANY_DOCUMENT = Query(rows_of([[1.0]]))


def dense_weights(classifiers):
    weights = np.zeros((classifiers.tree.edge_count, classifiers.feature_count), np.float32)
    offsets = classifiers.tree.children.offsets
    spans = [(e, min(e + 256, b)) for a, b in pairwise(offsets) for e in range(a, b, 256)]
    values = iter((classifiers.weights.astype(np.uint32) << 16).view(np.float32))
    slots = iter(classifiers.slots.tolist())
    for (first, end), (start, stop) in zip(spans, pairwise(classifiers.panel_offsets), strict=True):
        for key in classifiers.keys[start:stop].tolist():
            for slot in list(islice(slots, key & 255)) or range(end - first):
                weights[first + slot, key >> 8] = next(values)
    return weights


@st.composite
def child_lists(draw, shared=False, most=40):
    """A random tree. With `shared`, some nodes have two parents."""
    count = draw(st.integers(3, most))
    children = [[] for _ in range(count)]
    for node in range(1, count):
        parents = st.integers(max(0, node // 3 - 2), (node - 1) * 2 // 3)
        for parent in draw(st.sets(parents, min_size=1, max_size=2 if shared else 1)):
            children[parent].append(node)
    return children


def tokenizer_of(words):
    """What a tokenizer.json holds, for whole words as BERT reads them."""
    marks = {
        name: [f"[{name.upper()}]", words.index(f"[{name.upper()}]")] for name in ("cls", "sep")
    }
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", **marks},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(words)},
        },
    }
