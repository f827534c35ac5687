"""Programs written for a release keep working. support/freeze_interface.py stored the records."""

import inspect
import json
import pickle
import shutil

import pytest
from sklearn.base import clone
from support import freeze_interface
from support.comparing import assert_includes
from support.freeze import STORED

import metatd


def releases_with(name):
    folders = [path.parent for path in sorted(STORED.glob(f"release-*/{name}"))]
    return pytest.mark.parametrize("release", folders, ids=lambda folder: folder.name)


def by_name(value):
    """Reasons of near-equal weight may swap places on another vector path."""
    if isinstance(value, dict):
        return {
            key: {reason["name"]: reason for reason in item}
            if key == "evidence" and item and isinstance(item[0], dict)
            else by_name(item)
            for key, item in value.items()
        }
    return list(map(by_name, value)) if isinstance(value, list) else value


@releases_with("interface.json")
@pytest.mark.parametrize("part", ["flags", "keywords", "exchanges", "workbench", "outputs"])
@pytest.mark.slow
def test_the_interface_is_what_it_was(release, part, cli):
    then = json.loads((release / "interface.json").read_text()).get(part)
    if then is None:
        assert (release.name, part) == ("release-1", "workbench")
        return
    if part == "exchanges":  # Version 3 has no such routes: see CHANGELOG.md.
        then = [exchange for exchange in then if not exchange[0].startswith("/review")]
    now = getattr(freeze_interface, part)()
    if part == "keywords":  # A default may take the place of None, or of having to give one.
        if "_running.<locals>.serve" in then:
            then["serve"] = then.pop("_running.<locals>.serve")
        then.get("compare", {}).pop("method", None)  # It was listed, and always refused.
        for function, keywords in then.items():
            for name, (default, _) in keywords.items():
                if default in ("None", "<factory>", repr(inspect.Parameter.empty)):
                    keywords[name][0] = now[function][name][0]
    rel = 2e-3 if part == "workbench" else None  # A reconciliation's scores run to 100.
    assert_includes(by_name(now if isinstance(now, dict) else list(now)), by_name(then), rel)


@releases_with("decided.csv")
def test_its_decisions_still_correct_their_rows(release, cli):
    shutil.copy(release / "decided.csv", "decided.csv")
    texts = freeze_interface.write_queue()
    corrected = ["--id", "key", "--corrections", "decided.csv"]
    cli("train", "queue.csv", *corrected, "--method", "rcut", "--cost", "100", "-o", "m")
    found = metatd.load("m").predict(texts[:3])
    assert [prediction.labels for prediction in found] == [["124"], ["000"], ["001"]]


@releases_with("estimator.pickle")
def test_its_pickled_estimator_predicts_and_fits_again(release):
    estimator = pickle.loads((release / "estimator.pickle").read_bytes())
    assert estimator.predict(["an apple", "a pear"]).tolist() == ["a", "p"]
    again = clone(estimator).fit(["plum", "peach"], ["a", "p"])
    assert (again.cost, again.predict(["peach"]).tolist()) == (2, ["p"])
    assert again.model_.taxonomy.parents("p") == ["fruit"]
