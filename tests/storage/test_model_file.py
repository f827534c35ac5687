import contextlib
import importlib
import inspect
import json
import pkgutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from support.shop import make_shop

import metatd
from metatd.core.component import Component
from metatd.storage import file
from metatd.storage.kinds import KINDS
from metatd.training.methods import METHODS


def split(stored):
    end = 16 + struct.unpack_from("<Q", stored, 8)[0]
    return json.loads(stored[16:end]), stored[end:-16]


def join(header, data):
    """With a checksum that fits, as someone who forges a file would give it."""
    text = json.dumps(header).encode()
    text += b" " * (-(16 + len(text)) % 64)
    body = b"\x89metatd\n" + struct.pack("<Q", len(text)) + text + data
    return body + xxhash.xxh3_128_digest(body)


@pytest.fixture(
    scope="module",
    params=[m for m in METHODS if m in ("meta-plus", "metatd", "scut", "refined-experts")],
)
def small(request):
    shop = make_shop(2, documents=400, branching=(3, 3))
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, method=request.param)
    return b"".join(file.pieces(model._pipeline)), shop.test_texts[:10]


def assert_refused_or_sound(stored, texts, folder):
    path = folder / "damaged.metatd"
    path.unlink(missing_ok=True)
    path.write_bytes(stored)
    with contextlib.suppress(metatd.MetatdError):
        model = metatd.load(path)
        assert model.info()["classes"] == len(model.taxonomy)
        for prediction in model.predict(texts):
            assert all(label in model.taxonomy for label in prediction.labels)
            assert all(0 <= suggestion.score <= 1 for suggestion in prediction.suggestions)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
@pytest.mark.slow
def test_forged_arrays_give_an_error_or_a_valid_prediction(small, tmp_path, data):
    header, arrays = split(small[0])
    places = [holder for holder, key in fields_of(header) if key == "at" and holder["size"]]
    for _ in range(5):
        place = data.draw(st.sampled_from(places))
        damaged = bytearray(arrays)
        at = place["at"] + data.draw(st.integers(0, place["size"] * int(place["type"][2]) - 1))
        damaged[at] = data.draw(st.sampled_from([0, 1, 2, 127, 128, 255]))
        assert_refused_or_sound(join(header, bytes(damaged)), small[1], tmp_path)


def fields_of(node):
    if isinstance(node, dict):
        for key, value in node.items():
            yield node, key
            yield from fields_of(value)
    elif isinstance(node, list):
        for value in node[:3]:
            yield from fields_of(value)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
@pytest.mark.slow
def test_a_forged_header_gives_an_error_or_a_valid_prediction(small, tmp_path, data):
    odd = [None, -1, 0, 1, 64, 2**31, 2**70, 0.5, float("nan"), "", "rows", [], [1], {}, True]
    for _ in range(5):
        header, arrays = split(small[0])
        holder, key = data.draw(st.sampled_from(list(fields_of(header))))
        near = [holder[key] - 1, holder[key] + 1] if type(holder[key]) is int else []
        holder[key] = data.draw(st.sampled_from(near * 4 + odd))
        assert_refused_or_sound(join(header, arrays), small[1], tmp_path)


@given(st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(small, tmp_path, share):
    (tmp_path / "truncated").write_bytes(small[0][: int(share * len(small[0]))])
    with pytest.raises(metatd.ModelFileError, match=r"not a metatd model|damaged"):
        metatd.load(tmp_path / "truncated")


@given(st.data())
def test_damage_anywhere_is_refused(small, tmp_path, data):
    stored = small[0]
    header_end = 16 + struct.unpack_from("<Q", stored, 8)[0]
    at = data.draw(
        st.integers(0, 80) | st.integers(0, header_end) | st.integers(0, len(stored) - 1)
    )
    flipped = bytearray(stored)
    flipped[at] ^= data.draw(st.integers(1, 255))
    zeroed = stored[:at] + bytes(len(stored[at : at + 512])) + stored[at + 512 :]
    shortened = stored[:at] + stored[at + 1 :]
    for damaged in {bytes(flipped), zeroed, stored + b"\0", shortened} - {stored}:
        (tmp_path / "m").unlink(missing_ok=True)
        (tmp_path / "m").write_bytes(damaged)
        with pytest.raises(metatd.ModelFileError, match="damaged"):
            metatd.load(tmp_path / "m")


@pytest.mark.parametrize("number", [b"1", b"2", b"4"])
def test_damage_to_the_formats_number_is_not_taken_for_another_format(small, refused, number):
    Path("m").write_bytes(small[0].replace(b'"format":3', b'"format":' + number))
    assert "its checksum does not match" in refused("classify", "m", "a text")


def test_no_default_stands_in_for_a_field_that_the_file_lacks(small, tmp_path):
    header, arrays = split(small[0])
    del header["content"]["fields"]["label_selector"]["fields"]["threshold"]
    (tmp_path / "m").write_bytes(join(header, arrays))
    with pytest.raises(metatd.ModelFileError, match="a cut has other fields"):
        metatd.load(tmp_path / "m")


def test_a_model_with_other_signals_than_its_network_is_refused(model, tmp_path):
    header, arrays = split(b"".join(file.pieces(model._pipeline)))
    header["content"]["fields"]["scorer"]["fields"]["signals"][0] = "lucky number"
    (tmp_path / "m").write_bytes(join(header, arrays))
    with pytest.raises(metatd.ModelFileError, match="'lucky number', 'path score'"):
        metatd.load(tmp_path / "m")


def test_the_table_of_kinds_lists_every_component_once():
    listed = [KINDS.load(kind) for kind in KINDS]
    for module in pkgutil.walk_packages(metatd.__path__, "metatd."):
        source = Path(module.module_finder.find_spec(module.name).origin).read_text("latin-1")
        if "(Component" in source or "(Evidence)" in source:
            importlib.import_module(module.name)
    classes = Component.__subclasses__()
    for cls in classes:  # The list grows as it is read.
        classes += cls.__subclasses__()
    # Another test adds the guide's example to the package for a while.
    ours = {
        x for x in classes if x.__module__.startswith("metatd.") and x.__module__ in sys.modules
    }
    concrete = {cls for cls in ours if not inspect.isabstract(cls)}
    assert set(listed) == concrete
    assert len(listed) == len(concrete)


def test_a_newer_format_asks_for_an_upgrade(small, tmp_path):
    header, arrays = split(small[0])
    (tmp_path / "new").write_bytes(join({**header, "format": file.FORMAT + 1}, arrays))
    with pytest.raises(metatd.ModelFileError, match="Upgrade metatd"):
        metatd.load(tmp_path / "new")


def test_arrays_are_mapped_and_a_model_may_be_saved_over_its_own_file(model, shop, tmp_path):
    model.save(tmp_path / "m")
    loaded = metatd.load(tmp_path / "m")
    assert not loaded._pipeline.featurizer.hashes.flags.writeable
    loaded.save(tmp_path / "m")
    expected = model.predict(shop.test_texts)
    assert loaded.predict(shop.test_texts) == expected
    assert metatd.load(tmp_path / "m").predict(shop.test_texts) == expected


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, tmp_path, monkeypatch):
    def full_disk(component):
        yield b"half"
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(file, "pieces", full_disk)
    with pytest.raises(metatd.InputError, match="No space left"):
        model.save(tmp_path / "m", overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_loading_and_predicting_import_no_heavy_library(model, tmp_path):
    model.save(tmp_path / "m")
    program = (
        "import sys, metatd.cli; metatd.load(sys.argv[1]).predict(['a text']);"
        "print({'sklearn', 'scipy', 'polars'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"], text=True)
    assert printed == "set()\n"


def test_classify_imports_nothing_of_training_or_review(model, tmp_path):
    model.save(tmp_path / "m")
    program = (
        "import atexit, sys, metatd.cli; atexit.register(lambda: print(*sys.modules));"
        "metatd.cli.main(['classify', sys.argv[1], 'a text'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"], text=True)
    packages = {name.split(".")[1] for name in printed.split() if name.startswith("metatd.")}
    assert "evidence" in packages
    assert not packages & {"training", "analysis", "review", "report", "server", "papers"}
