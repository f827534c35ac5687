"""The guide to adding a kind of evidence."""

import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest

import metatd
from metatd.core import registry
from metatd.evidence import interface
from metatd.evidence.kinds import EVIDENCE
from metatd.storage.kinds import KINDS


@pytest.fixture
def length_gap(monkeypatch):
    guide = interface.__doc__
    example = guide[guide.index("    class LengthGap") : guide.index("Besides NumPy")]
    module = ModuleType("metatd.evidence.length_gap")
    vars(module).update(vars(interface), __name__=module.__name__, np=np)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(textwrap.dedent(example), vars(module))
    for table in (EVIDENCE, KINDS):  # KINDS copied EVIDENCE when it was imported.
        monkeypatch.setitem(table, "length gap", "evidence.length_gap:LengthGap")
    yield module.LengthGap
    registry._resolve.cache_clear()


def test_the_example_in_the_guide_is_trained_stored_and_explained(
    length_gap, shop, tmp_path, monkeypatch
):
    metatd.train(shop.texts[:200], shop.labels[:200], shop.taxonomy).save(tmp_path / "m")
    model = metatd.load(tmp_path / "m")

    assert "length gap" in model.info()["evidence"]
    [explanation] = model.explain(shop.texts[0])
    values = {reason["name"]: reason["value"] for reason in explanation["evidence"]}
    name = model.taxonomy.name(explanation["id"])
    gap = np.log((len(shop.texts[0]) + 1) / (len(name) + 1))
    assert values["length gap"] == pytest.approx(gap, abs=1e-5)

    monkeypatch.delitem(KINDS, "length gap")
    with pytest.raises(metatd.ModelFileError, match="'length gap', which this installation lacks"):
        metatd.load(tmp_path / "m")


def test_a_model_that_would_not_load_is_not_written(length_gap, model, shop, tmp_path, monkeypatch):
    model.save(tmp_path / "m")
    in_doubles = classmethod(lambda cls, data: cls(np.zeros(len(data.taxonomy))))
    monkeypatch.setattr(length_gap, "learn", in_doubles)
    faulty = metatd.train(shop.texts[:200], shop.labels[:200], shop.taxonomy)
    with pytest.raises(TypeError, match=r"LengthGap\.lengths holds float64"):
        faulty.save(tmp_path / "m")
    assert metatd.load(tmp_path / "m").info() == model.info()


@pytest.mark.parametrize("values", [lambda c: np.ones(len(c)), lambda c: c.indices + np.inf])
def test_a_faulty_signal_is_named(length_gap, shop, monkeypatch, values):
    batch = interface.EvidenceBatch(signals=lambda candidates: {"length gap": values(candidates)})
    monkeypatch.setattr(length_gap, "compute", lambda self, query: batch)
    with pytest.raises(ValueError, match="'length gap' needs one finite number for each candidate"):
        metatd.train(shop.texts[:200], shop.labels[:200], shop.taxonomy)
