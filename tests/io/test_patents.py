"""The symbols of IPC and CPC: their spellings, their title lists, and labels that are symbols."""

import pytest

import metatd
from metatd.data.patent_symbols import parse
from metatd.labels.matcher import LabelMatcher

SPELLINGS = [
    "A01B 1/04",
    "A01B1/04",
    "A01B0001040000",
    "a01b   1/04",
    "A 01 B 1/04",
    "A01B-001/04",
    "A01B 1/04 (2006.01)",
    "A01B   1/04        20060101",
]


def above(taxonomy, id):
    return [taxonomy.ids[number] for number in taxonomy.distances_up(taxonomy.number(id))][1:]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_all_spellings_are_one_symbol(spelling):
    symbol = parse(spelling)
    assert str(symbol) == "A01B 1/04"
    assert list(map(str, symbol.ancestors)) == ["A", "A01", "A01B", "A01B 1/00"]
    for listed in SPELLINGS[:3]:
        taxonomy = metatd.read_taxonomy({listed: None, "A01B 10/40": None, "A01B 1/40": None})
        assert LabelMatcher(taxonomy).match(spelling) == listed


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("H04L0009324700", "H04L 9/3247"),
        ("A01B0010100000", "A01B 10/10"),
        ("B29C2045/14", "B29C 2045/14"),
        ("Y02E", "Y02E"),
    ],
)
def test_zeros_that_count_are_kept(text, canonical):
    assert str(parse(text)) == canonical


@pytest.mark.parametrize("text", ["", "A1", "J45", "A01.1", "A01AA01", "A01B 1/4", "01B 1/04"])
def test_other_codes_are_no_symbols(text):
    assert parse(text) is None


TITLES = [
    ("A", "", "Necessities"),
    ("A01", "", "Farming"),
    ("A01B", "", "Soil working"),
    ("A01B1/00", "0", "Hand tools"),
    ("A01B1/02", "1", "Spades"),
    ("A01B1/022", "2", "folding"),
    ("A01B1/04", "2", "with teeth"),
    ("A01B1/06", "1", "Hoes"),
    ("A01B1/065", "1", "Picks"),
    ("A01B10/00", "0", "Ploughs"),
]


@pytest.mark.parametrize(
    "line",
    [
        lambda symbol, dots, title: f"{symbol}\t{dots}\t{title}",
        lambda symbol, dots, title: f"{symbol}\t{'. ' * int(dots or 0)}{title}",
        lambda symbol, dots, title: f"{symbol} {'•' * int(dots or 0)} {title}",
    ],
    ids=["level column", "dots", "text"],
)
def test_subgroups_nest_by_their_dot_level(tmp_path, line):
    (tmp_path / "a.txt").write_text("\n".join(line(*row) for row in TITLES), encoding="utf-8")
    taxonomy = metatd.read_taxonomy(tmp_path / "a.txt")
    assert above(taxonomy, "A01B1/04") == ["A01B1/02", "A01B1/00", "A01B", "A01", "A"]
    assert taxonomy.children("A01B1/00") == ["A01B1/02", "A01B1/06", "A01B1/065"]
    assert taxonomy.parents("A01B10/00") == ["A01B"]
    assert taxonomy.name("A01B1/04") == "with teeth"


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("example", SPELLINGS[:3])
def test_without_dot_levels_subgroups_stand_under_their_main_group(tmp_path, example, separator):
    def spelt(symbol):
        return parse(symbol).spelt_like(example)

    rows = [*TITLES[:3], ("A01B1/00", "", "A guidance heading"), *TITLES[3:]]
    lines = (f"{spelt(symbol)}{separator}{title}" for symbol, _, title in rows)
    (tmp_path / "a.txt").write_text("\n".join(lines))
    taxonomy = metatd.read_taxonomy(tmp_path / "a.txt")
    assert taxonomy.level_sizes == [1, 1, 1, 2, 5]
    assert taxonomy.name(spelt("A01B1/00")) == "Hand tools"


def test_patent_labels_nest_without_a_code_list():
    labels = ["A01B1/04", "A01B 1/04", "A01B 1/00", "H04L9/32"]
    taxonomy = metatd.train(["spade", "fork", "hoe", "key"], labels, method="beam").taxonomy
    assert above(taxonomy, "A01B1/04") == ["A01B 1/00", "A01B", "A01", "A"]
    assert above(taxonomy, "H04L9/32") == ["H04L9/00", "H04L", "H04", "H"]
    assert len(taxonomy) == 10


def test_codes_of_other_schemes_do_not_nest_as_patents():
    model = metatd.train(["typhoid", "mumps"], ["A01", "B26"], method="beam")
    assert model.taxonomy.level_sizes == [2]
