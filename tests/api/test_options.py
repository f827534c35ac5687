"""One declaration gives an option everywhere, and a model's recipe gives it back."""

import hashlib
import inspect
import json
import re
from pathlib import Path

import pytest
from support.freeze import STORED
from support.freeze_interface import flags
from support.models import learnt
from support.shop import make_shop, write_csv

import metatd
from metatd.estimator import HierarchicalClassifier
from metatd.papers.trials import parse_variant
from metatd.training.methods import METHODS
from metatd.training.options import OPTIONS, Options

ENCODERS = {"embeddings", "fine_tune"}  # Other methods refuse these.
OTHER_VALUES = {
    "r": 3,
    "beam_width": 1,
    "flatten": 0,
    "keep_levels": [1],
    "loss": "hinge",
    "meta_classifier": "maximum-entropy",
    "scaling": "standard",
    "neighbours": False,
    "effort": "quick",
}


def recipe_of(path):
    return metatd.load(path).info()["recipe"]


def test_each_option_is_a_flag_a_keyword_a_parameter_and_in_the_recipe(model):
    commands = flags()
    for name, declared in OPTIONS.items():
        assert declared.flag in commands["train"]
        assert name == "method" or declared.flag in commands["compare"]
        assert inspect.signature(metatd.train).parameters[name].default == declared.default
        assert HierarchicalClassifier().get_params()[name] == declared.default
        assert model.info()["recipe"]["options"][name] == declared.default


def test_compare_reads_each_kind_of_value():
    settings = "beam:beam-width=3:cost=0.5:refit=no:keep-levels=1+3:language=german"
    expected = {"beam_width": 3, "cost": 0.5, "refit": False, "keep_levels": [1, 3]}
    assert parse_variant(settings, Options(flatten=5)) == Options(
        method="beam", language="german", **expected
    )


def test_a_setting_that_shapes_the_corpus_is_not_lost_to_sharing(cli, shop_files):
    methods = ["--methods", "rcut,rcut:features=paper", "--test", "test.csv", "--json"]
    auto, paper = json.loads(cli("compare", "train.csv", *methods).out)
    assert paper["model_megabytes"] < auto["model_megabytes"] / 2


@pytest.mark.parametrize("function", [metatd.train, HierarchicalClassifier])
def test_an_unknown_keyword_is_a_type_error(function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'beam_widht'"):
        function(beam_widht=3)


@pytest.mark.parametrize("method", METHODS)
def test_an_option_is_warned_of_exactly_where_it_changes_nothing(method, tmp_path, caplog):
    shop = make_shop(documents=260, branching=(2, 3, 4), noise=6)

    def trained(**options):
        caplog.clear()
        model = metatd.train(
            shop.texts,
            shop.labels,
            shop.taxonomy,
            method=method,
            features="paper",
            cost=1,
            **options,
        )
        model.save(tmp_path / "m")
        return learnt(tmp_path / "m")

    plain = trained()
    assert set(OTHER_VALUES) == {name for name, o in OPTIONS.items() if o.methods} - ENCODERS
    for name, value in OTHER_VALUES.items():
        same = trained(**{name: value}) == plain
        warned = bool(re.search(rf"{name}=\w* does not apply to {method}", caplog.text))
        # These methods' own trees are the ones that `flatten=0` gives.
        assert warned == same or (name == "flatten" and not warned), name


@pytest.mark.parametrize("method", ["flattened", "restricted-voting", "refined-experts"])
def test_r_is_warned_of_where_several_labels_take_s_cut_in_its_place(method, multi_shop, caplog):
    metatd.train(
        multi_shop.texts[:99], multi_shop.labels[:99], multi_shop.taxonomy, method=method, r=2
    )
    assert f"r= does not apply to {method} with several labels" in caplog.text


def test_compare_warns_only_of_what_no_method_uses(cli, shop_files):
    said = cli("compare", "train.csv", "--methods", "rcut,scut:r=2", "-r", 2, "--beam-width", 3).err
    assert [line for line in said.splitlines() if "does not apply" in line] == [
        "Warning: --r does not apply to scut, and is ignored. It applies to metatd, rcut, "
        "multiclass-svm, restricted-voting, flattened, refined-experts.",
        "Warning: --beam-width does not apply to rcut or scut, and is ignored. It applies to "
        "meta-plus, beam, min-score, product-score.",
    ]


@pytest.fixture
def first(cli, shop):
    """A model for which little is the default."""
    shop.write(Path())
    rows = zip(shop.texts, shop.texts[::-1], [*shop.labels[:-1], "000.9"], strict=True)
    write_csv("rows.csv", [("title", "note", "code"), *rows])
    columns = ["--text", "title", "--text", "note", "--label", "code"]
    classes = ["--taxonomy", "taxonomy.csv", "--unknown-labels", "prefix"]
    options = ["--seed", 7, "--text-weights", "3,1", "--no-neighbours", "--flatten", 5]
    cli("train", "rows.csv", *columns, *classes, *options, "-o", "first")


def test_info_shows_what_made_a_model(cli, first):
    recipe = json.loads(cli("info", "first", "--json").out)["recipe"]
    assert (recipe["version"], recipe["seed"]) == (metatd.__version__, 7)
    assert recipe["options"]["text_weights"] == [3, 1]
    assert [tuple(given.values()) for given in recipe["inputs"]] == [
        (role, name, rows, hashlib.sha256(Path(name).read_bytes()).hexdigest())
        for role, name, rows in [("taxonomy", "taxonomy.csv", 52), ("data", "rows.csv", 900)]
    ]
    shown = " ".join(cli("info", "first").out.split())
    assert "neighbours no" in shown
    assert "data rows.csv 900" in shown


def test_like_on_the_same_data_gives_the_same_bytes(cli, first):
    Path("taxonomy.csv").unlink()
    cli("train", "rows.csv", "--like", "first", "-o", "second")
    assert Path("second").read_bytes() == Path("first").read_bytes()


def test_like_from_python_and_with_flags_that_override(cli, first, shop):
    frame = {"other": shop.labels, "note": shop.texts[::-1], "title": shop.texts}
    metatd.train(frame, [*shop.labels[:-1], "000.9"], like="first").save("second")
    assert learnt("second") == learnt("first")
    given = ["--seed", 0, "--neighbours", "--keep-levels", "1"]
    cli("train", "rows.csv", "--like", "first", *given, "-o", "third")
    changes = {"seed": 0, "neighbours": True, "keep_levels": [1], "flatten": None}
    assert recipe_of("third")["options"] == recipe_of("first")["options"] | changes


def test_like_lets_labels_that_made_their_own_taxonomy_make_a_new_one(cli):
    write_csv("a.csv", [("text", "label"), ("rice", "11"), ("oats", "12")])
    write_csv("b.csv", [("text", "label"), ("rice", "11"), ("coal", "21")])
    cli("train", "a.csv", "--taxonomy-layout", "prefix", "--dev", "a.csv", "-o", "a")
    assert "Found a.csv" in cli("train", "b.csv", "--like", "a", "-o", "b").err
    assert metatd.load("b").taxonomy.parents("21") == ["2"]


def test_the_hash_of_python_data_follows_its_texts_and_labels():
    def hash_of(texts, labels):
        return metatd.train(texts, labels, method="rcut").info()["recipe"]["inputs"][0]["hash"]

    given = [(["a b", "c"], "xy"), (["a b", "c"], "xy"), (["a", "b c"], "xy"), (["a b", "c"], "yx")]
    hashes = [hash_of(texts, list(labels)) for texts, labels in given]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


def test_like_a_model_of_version_1_takes_what_it_knows_and_says_so(cli):
    write_csv("a.csv", [("text", "label"), ("rice", "000"), ("oats", "120")])
    said = cli("train", "a.csv", "--like", STORED / "format-1/one-label-rcut.metatd", "-o", "m").err
    assert "version 1, which stored no recipe" in said
    assert [metatd.load("m").info()[fact] for fact in ("method", "classes")] == ["rcut", 52]


def test_options_for_text_are_warned_of_with_numbered_features(caplog):
    metatd.train([[1, 0], [0, 1]], ["a", "b"], method="rcut", language="german")
    assert "language= does not apply to numbered features" in caplog.text
