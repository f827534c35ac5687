"""Files as their publishers saved them. These tests skip unless METATD_PUBLISHED names them."""

import pytest

import metatd


def links(taxonomy):
    return {id: taxonomy.parents(id) for id in taxonomy}


@pytest.mark.parametrize(
    ("file", "clean", "size"),
    [
        ("2-6 digit_2017_Codes.xlsx", "naics/taxonomy.csv", 2196),
        ("UNSPSC Reference.xlsx", "unspsc/taxonomy.csv", 5299),
        ("bk-concepts.ndjson", "tib/bk.csv", 2093),
        ("ndc9.zip", "ndc/taxonomy.csv", 12387),
    ],
)
def test_a_published_taxonomy_is_the_cleaned_one(published, corpora, file, clean, size):
    taxonomy = metatd.read_taxonomy(published / file)
    assert len(taxonomy) == size
    assert links(taxonomy) == links(metatd.read_taxonomy(corpora / clean))
    assert all(taxonomy.names)


def test_uk_sic(published):
    taxonomy = metatd.read_taxonomy(published / "publisheduksicsummaryofstructureworksheet.xlsx")
    above = [taxonomy.ids[n] for n in taxonomy.distances_up(taxonomy.number("0111"))]
    assert (above, taxonomy.notation("0111")) == (["0111", "011", "01", "A"], "01110")
    assert taxonomy.level_sizes == [21, 88, 272, 615, 191]


@pytest.fixture
def train(cli):
    def run(data, taxonomy, *flags):
        cli("train", data, "--taxonomy", taxonomy, *flags, "--method", "beam", "-o", "m")
        return metatd.load("m")

    return run


def test_naics(train, published):
    flags = ["--text", "index item description", "--label", "NAICS17", "--unknown-labels", "skip"]
    model = train(
        published / "2017_NAICS_Index_File.xlsx", published / "2-6 digit_2017_Codes.xlsx", *flags
    )
    assert model.info()["documents"] == 20_057
    assert model.predict(["soybean farming"])[0].labels == ["111110"]


def test_unspsc(train, published):
    flags = ["--text", "Example", "--label", "Commodity Code"]
    model = train(published / "Tools Used.xlsx", published / "UNSPSC Reference.xlsx", *flags)
    assert model.predict(["laptop computers"])[0].suggestions[0].name == "Notebook computers"


def test_soc(train, published):
    flags = ["--text", "Task", "--label", "O*NET-SOC Code", "--unknown-labels", "prefix"]
    taxonomy = train(
        published / "Task Statements.xlsx", published / "soc_structure_2018.xlsx", *flags
    ).taxonomy
    above = [taxonomy.ids[n] for n in taxonomy.distances_up(taxonomy.number("11-1011.00"))]
    assert above == ["11-1011.00", "11-1011", "11-1010", "11-1000", "11-0000"]
    assert taxonomy.levels.count(1) == 23
    assert taxonomy.name("11-1000") == "Top Executives"


def test_ndc_and_bk(train, published, corpora):
    assert train(corpora / "ndc/train.csv", published / "ndc9.zip").info()["documents"] == 19_393
    flags = ["--text", "title", "--label", "bk"]
    model = train(corpora / "tib/train.parquet", published / "bk-concepts.ndjson", *flags)
    assert model.info()["documents"] == 78_884
