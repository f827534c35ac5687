"""The guide to adding a kind of evidence."""

import sys
import textwrap
from types import ModuleType

import numpy as np

import metatd
from metatd.evidence import interface
from metatd.evidence.kinds import EVIDENCE
from metatd.storage.kinds import KINDS


def test_the_example_in_the_guide_is_trained_stored_and_explained(shop, tmp_path, monkeypatch):
    guide = interface.__doc__
    example = guide[guide.index("    class ClassShare") : guide.index("For real examples")]
    module = ModuleType("metatd.evidence.class_share")
    vars(module).update(vars(interface), __name__=module.__name__, np=np)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(textwrap.dedent(example), vars(module))
    for table in (EVIDENCE, KINDS):  # KINDS copied EVIDENCE when it was imported.
        monkeypatch.setitem(table, "class share", "evidence.class_share:ClassShare")

    metatd.train(shop.texts[:200], shop.labels[:200], shop.taxonomy).save(tmp_path / "m")
    model = metatd.load(tmp_path / "m")

    assert "class share" in model.info()["evidence"]
    [explanation] = model.explain(shop.texts[0])
    values = {reason["name"]: reason["value"] for reason in explanation["evidence"]}
    assert 0 < values["class share"] < 1
