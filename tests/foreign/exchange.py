"""Models that one system trains, and another opens.

python -m foreign.exchange THEIRS OURS    checks the models in one folder, and fills the other.
"""

import json
import platform
import sys
from pathlib import Path

from support.freeze import japanese, shop_data

import metatd
from metatd.core.kernels import native

HERE = f"{platform.system()} {platform.machine()} ({native.VECTOR_PATH})"
CASES = {
    "one-label": (shop_data(documents=2000, branching=(5, 5, 5)), {}),
    "several-labels": (shop_data(2, True, documents=700), {"effort": "thorough"}),
    "beam": (shop_data(documents=700, branching=(600,)), {"method": "beam"}),
    "japanese": (japanese(), {}),
}
LARGEST_GAP = 1e-3  # Vector paths round differently.


def answers_of(path):
    (texts, *_, asked), _ = CASES[path.stem]
    found = metatd.load(path).predict([*asked, *texts[:500]], top=1)
    return [[one.labels, sum(best.score for best in one.suggestions)] for one in found]


def train(folder):
    folder.mkdir()
    for name, ((*data, _), options) in CASES.items():
        metatd.train(*data, **options).save(path := folder / f"{name}.metatd")
        path.with_suffix(".json").write_text(json.dumps([HERE, answers_of(path)]))


def check(folder):
    for name, ((_, truth, *_), _) in CASES.items():
        there, theirs = json.loads((folder / f"{name}.json").read_text())
        ours = answers_of(folder / f"{name}.metatd")
        assert there != HERE
        assert [labels for labels, _ in ours] == [labels for labels, _ in theirs], name
        gap = max(abs(a - b) for (_, a), (_, b) in zip(ours, theirs, strict=True))
        assert gap < LARGEST_GAP, (name, gap)
        # Agreement would mean little if the training had gone wrong.
        trained_on = ours[-len(truth[:500]) :]
        right = [
            bool(set(labels) & ({true} if isinstance(true, str) else set(true)))
            for (labels, _), true in zip(trained_on, truth, strict=False)
        ]
        assert sum(right) > 0.6 * len(right), (name, sum(right))
        print(f"{name}, from {there} to {HERE}: {len(ours)} equal answers, scores within {gap:.0e}")


if __name__ == "__main__":
    assert native.VECTOR_PATH != "generic"
    check(Path(sys.argv[1]))
    train(Path(sys.argv[2]))
