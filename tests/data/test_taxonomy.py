import pytest

import metatd
from metatd.data.taxonomy import MAX_DEPTH
from metatd.tree.builder import tree_above
from metatd.tree.tree import Tree


def test_a_parent_table_with_several_parents_and_one_name_twice(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,parent,name\n0111,01,Other\n01,,Crops\n02,,Other\n0111,02,Other\n")
    taxonomy = metatd.read_taxonomy(path)
    assert list(taxonomy) == ["01", "02", "0111"]
    assert taxonomy.parents("0111") == ["01", "02"]
    assert taxonomy.children("02") == ["0111"]
    assert taxonomy.name("02") == taxonomy.name("0111") == "Other"
    with pytest.raises(metatd.InputError, match="no class '111'"):
        taxonomy.name("111")


def test_a_cycle_is_refused_by_naming_its_nodes():
    with pytest.raises(metatd.InputError, match="cycle: 'b' > 'c' > 'a' > 'b'"):
        metatd.read_taxonomy({"below": "b", "a": ["top", "c"], "b": "a", "c": "b"})


def test_a_chain_past_the_limit_is_refused():
    with pytest.raises(metatd.InputError, match=f"more than {MAX_DEPTH} levels"):
        metatd.read_taxonomy({n + 1: n for n in range(100_000)})


@pytest.mark.parametrize("method", ["metatd", "beam"])
def test_a_deep_lattice_with_countless_paths_trains(method):
    parents = {f"{s}{n + 1}": [f"a{n}", f"b{n}"] for n in range(MAX_DEPTH - 1) for s in "ab"}
    parents["a0"] = ""
    labels = [f"{side}{n}" for side in "ab" for n in range(1, MAX_DEPTH, 9)] * 3
    model = metatd.train(
        [f"{label} x{n}" for n, label in enumerate(labels)], labels, parents, method=method
    )
    assert metatd.evaluate(model, labels, labels)["hierarchical_f1"] > 0.5


def test_the_tree_has_a_leaf_per_labelled_class_and_no_only_children():
    taxonomy = metatd.read_taxonomy({"a": "top", "a1": "a", "a2": "a", "b": "top", "b1": "b"})
    tree = Tree.of(tree_above(taxonomy, map(taxonomy.number, ["a", "a1", "b1"])))

    def shape(node):
        below = [shape(child) for child in tree.children[node]]
        return below or taxonomy.ids[tree.classes[node]]

    assert shape(0) == [["a1", "a"], "b1"]
