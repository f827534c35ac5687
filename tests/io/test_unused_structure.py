"""A reading that leaves part of a code list unused stops. A harmless oddity does not."""

import json

import pandas as pd
import pytest
from support.reading import tree

import metatd

CROPS = ["Rice", "Oats", "Rye", "Millet", "Barley", "Maize", "Wheat", "Spelt", "Teff", "Sorghum"]


@pytest.fixture
def read(tmp_path):
    def run(*rows, file="codes.csv", **options):
        (tmp_path / file).write_text("\n".join(rows) + "\n", encoding="utf-8")
        return metatd.read_taxonomy(tmp_path / file, **options)

    return run


def nested(tops=9, children=9):
    """Rows of a code and a name, as `1`, `11`, `12` and so on."""
    rows = []
    for top, crop in enumerate(CROPS[:tops], 1):
        rows.append(f"{top},{crop}")
        rows += [f"{top}.{child},{crop} {CROPS[child]}" for child in range(1, children + 1)]
    return rows


def headed(heading):
    """A flat list in which every fourth row heads the next three."""
    names = [f"{crop} {part}" for crop in CROPS[:4] for part in ("goods", "meal", "bran", "oil")]
    rows = [name if row % 4 else heading(name) for row, name in enumerate(names)]
    return ["id,name", *(f"{row},{name}" for row, name in enumerate(rows, 1))]


DOUBTFUL = {
    "one id in ninety has two names": (["code,name", *nested(), "9.9,Cod"], "several names"),
    "a heading has no code": (
        ["code,name", "K7,Rice", "B2,Oats", ",Fish", "X9,Cod", "M4,Eel"],
        "may be headings or classes",
    ),
    "an id has no place": (
        ["code,level 1,level 2", "A7,Crops,", "K2,,Rice", "Z4,,", "B9,Fish,", "M1,,Cod", "C3,,Eel"],
        "ids in 'code' would be left out: 'Z4'",
    ),
    "a parent is mistyped": (
        ["id,parent,name", "a,,Crops", "b,a,Rice", "c,aa,Oats"],
        "no row would be at the top: 'aa'",
    ),
    "a parent has lost its zero": (
        ["id,parent,name", "01,,Crops", "011,1,Rice", "012,1,Oats"],
        "no row would be at the top: '1'",
    ),
    "a row is quoted as a whole": (
        ["code,name", "K7,Rice", '"B2,Oats"', "X9,Cod", "M4,Eel"],
        "a whole row stands in the cell",
    ),
    "capitals": (headed(str.upper), "may head those after them"),
    "marks": (headed("{}:".format), "may head those after them"),
    "a list in each column": (["Corn,Fish", "rice,cod", "oats,eel", "rye,ray"], "nothing shows"),
}


@pytest.mark.parametrize(("rows", "doubt"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_it_stops_with_choices_that_work(read, rows, doubt):
    with pytest.raises(metatd.UnclearTaxonomyError, match=doubt) as stop:
        read(*rows)
    assert stop.value.choices
    for choice in stop.value.choices:
        assert read(*rows, **choice.options).level_sizes == choice.level_sizes


HARMLESS = {
    "a name is spelt in two ways": (["code,name", *nested(), "9,TEFF"], [9, 81]),
    "a marked note": (["code,name", *nested(8), ",Note: husked", "9,Teff"], [9, 72]),
    "no top class has a row": (["id,parent,name", "b,crops,Rice", "c,fish,Cod"], [2, 2]),
}


@pytest.mark.parametrize(("rows", "sizes"), HARMLESS.values(), ids=HARMLESS)
def test_it_goes_on(read, rows, sizes):
    assert read(*rows).level_sizes == sizes


def test_a_parent_may_be_in_another_source():
    first = [{"id": "a", "parent": "", "name": "Crops"}, {"id": "b", "parent": "a", "name": "Rye"}]
    first.append({"id": "d", "parent": "c", "name": "Cod"})
    assert tree(metatd.read_taxonomy(first, {"c": []})) == "a(b) c(d)"


def test_a_name_may_hold_a_comma_without_quotes(read):
    taxonomy = read("id,name,unit", "K7,Rice,kg", "B2,Oats, rye, and teff,kg", "X9,Cod,kg")
    assert taxonomy.name("B2") == "Oats, rye, and teff"


def test_marks_may_pad_the_codes(read):
    rows = ["11----,Farms", "111///,Crops", "1111//,Grain", "112///,Herds", "21----,Mines"]
    assert tree(read("code,name", *rows, "211///,Oil")) == (
        "11----(111///(1111//) 112///) 21----(211///)"
    )


def test_top_codes_may_count_past_a_round_number(read):
    codes = [f"{top}0{last}" for top in (19, 20, 21) for last in range(3)]
    assert tree(read("code", *codes)) == "1900(1901 1902) 2000(2001 2002) 2100(2101 2102)"


def test_a_prefix_takes_no_class_out_of_its_stated_group(read):
    rows = ["I,I", "I,A0", "I,A01", "IX,IX", "IX,I0", "IX,I01"]
    taxonomy = read("chapter,code", *rows, layout="prefix", id="code", level="chapter")
    assert tree(taxonomy) == "I(A0(A01)) IX(I0(I01))"


def test_the_last_level_may_be_empty_in_a_class_s_own_row(read):
    rows = ["Code,Grouping,Kind,Variety,Checked"]
    for number, crop in enumerate(CROPS):
        for place, variety in enumerate(["", "Red", "White"]):
            code = f"{'QKZ'[place]}{number * 7 + 11}"
            rows.append(f"{code},{'Summer' if number < 5 else 'Winter'},{crop},{variety},yes")
    try:
        taxonomy = read(*rows)
    except metatd.UnclearTaxonomyError as stop:
        taxonomy = read(*rows, **stop.choices[0].options)
    assert taxonomy.level_sizes == [2, 10, 20]
    assert taxonomy.parents("K11") == ["Q11"]


def test_records_deeper_in_an_envelope_are_not_taken_for_more_classes(read):
    codes = [{"code": "K7", "name": "Rice"}, {"code": "B2", "name": "Oats"}]
    text = json.dumps({"codes": codes, "changes": {"removed": [{"code": "X9", "name": "Cod"}]}})
    with pytest.raises(metatd.UnclearTaxonomyError, match="not those under 'removed'") as stop:
        read(text, file="codes.json")
    assert tree(read(text, file="codes.json", **stop.value.choices[0].options)) == "B2 K7"


@pytest.mark.parametrize(
    ("ids", "shape"),
    [(["1", "11", "12", "2", "21"], "1(11 12) 2(21)"), (list("vwxyz"), "v w x y z")],
)
def test_a_dict_of_names_is_not_taken_for_one_of_parents(ids, shape):
    names = dict(zip(ids, CROPS, strict=False))
    with pytest.raises(metatd.UnclearTaxonomyError, match="Pass names as columns") as stop:
        metatd.train(CROPS[:5], ids, names)
    columns = pd.DataFrame({"id": ids, "name": CROPS[:5]})
    for taxonomy in (
        metatd.read_taxonomy(names, **stop.value.choices[0].options),
        metatd.read_taxonomy({"id": columns["id"], "name": columns["name"]}),
    ):
        assert tree(taxonomy) == shape
        assert taxonomy.name(ids[1]) == "Oats"
    assert metatd.read_taxonomy(names, layout="parents").parents(ids[1]) == ["Oats"]


@pytest.mark.parametrize(
    "parents",
    [
        {"apple": "fruit", "pear": "fruit", "saw": "tools"},
        {"apple": "fruit", "saw": "tools"},
        {"11": "Crops", "12": "Crops", "21": "Fish"},
        dict(zip(CROPS[1:], CROPS, strict=False)),
    ],
)
def test_a_dict_of_parents_is_read_as_one(parents):
    taxonomy = metatd.read_taxonomy(parents)
    assert {id: taxonomy.parents(id) for id in parents} == {id: [up] for id, up in parents.items()}


def test_a_round_code_is_a_member_of_a_group_that_a_column_names(read):
    rows = [
        f"{crop} goods,{name} {crop},{top}0{last}"
        for top, crop in enumerate(CROPS, 15)
        for last, name in enumerate(["Any", "Red", "White"])
    ]
    taxonomy = read("Group,Name,Code", *rows)
    assert taxonomy.level_sizes == [10, 30]
    assert taxonomy.parents("1500") == taxonomy.parents("1501") == ["Rice goods"]


def test_a_class_that_is_named_like_a_heading_is_no_header(read):
    rows = ["airlines,Travel", "hotels,Travel", "alternative medicine,Health", "dentists,Health"]
    taxonomy = read("trade,mapped", *rows)
    assert taxonomy.level_sizes == [2, 4]


def test_a_column_of_sorted_shares_is_no_level(read):
    rows = [f"K{row * 7},0.00{90 - row // 3},{crop}" for row, crop in enumerate(CROPS, 2)]
    assert read("Code,Ratio,Name", *rows).level_sizes == [10]


def test_numbers_that_count_on_from_a_round_one_are_not_nested_unasked(read):
    rows = [f"{900 + 3 * row},{crop}" for row, crop in enumerate(CROPS)]
    with pytest.raises(metatd.UnclearTaxonomyError, match="may only count on"):
        read("code,name", *rows)


def test_codes_may_be_headed_as_levels(read):
    assert read("Level,Description", *nested(3, 3)).level_sizes == [3, 9]
