"""CPC, IPC and ClaML, as their publishers write them."""

import gzip
import random
import zipfile
from pathlib import Path

import pytest

import metatd


def parents_of(taxonomy):
    return {id: "|".join(taxonomy.parents(id)) for id in taxonomy}


def item(level, symbol, title="", *inner, link=""):
    link = link and f' link-file="{link}"'
    title = title and f"<class-title><title-part>{title}</title-part></class-title>"
    return (
        f'<classification-item level="{level}"{link}>'
        f"<classification-symbol>{symbol}</classification-symbol>{title}{''.join(inner)}"
        "</classification-item>"
    )


def cpc(*items):
    return f'<?xml version="1.0"?>\n<class-scheme>{"".join(items)}</class-scheme>'


KITES = "<text>KITES </text><reference><text>sails <class-ref>B63H</class-ref></text></reference>"
FRAMES = "<text>Frames</text></title-part><title-part><CPC-specific-text><text>Spars</text>"
SILK = item(8, "A01B1/02", "<text>of silk</text>", item(9, "A01B1/022", "<text>dyed</text>"))
MAIN_GROUP = item(7, "A01B1/00", f"{FRAMES}</CPC-specific-text>", SILK)
CLASS = item(4, "A01", "<text>FLYING</text>", item(5, "A01B", KITES, link="cpc-scheme-A01B.xml"))
CPC_FILES = {
    "cpc-scheme.xml": cpc(item(2, "A", "<text>TOYS</text>", link="cpc-scheme-A.xml")),
    "cpc-scheme-A.xml": cpc(item(2, "A", "<text>TOYS</text>", item(3, "A01", "OUTDOORS", CLASS))),
    "cpc-scheme-A01B.xml": cpc(item(5, "A01B", KITES, item(6, "A01B1/00", "Parts", MAIN_GROUP))),
}
TREE = {"A": "", "A01": "A", "A01B": "A01", "A01B1/00": "A01B", "A01B1/02": "A01B1/00"}
TREE["A01B1/022"] = "A01B1/02"


@pytest.fixture
def cpc_folder(tmp_path):
    (folder := tmp_path / "cpc").mkdir()
    for name, content in (CPC_FILES | {"schema.xsd": "<schema/>", "x.png": ""}).items():
        (folder / name).write_text(content)
    return folder


def test_cpc_from_a_folder_a_zip_or_its_files(tmp_path, cpc_folder, caplog):
    with zipfile.ZipFile(tmp_path / "cpc.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in cpc_folder.iterdir():
            archive.write(path, f"scheme/{path.name}")
    for source in (cpc_folder, tmp_path / "cpc.zip"):
        taxonomy = metatd.read_taxonomy(source)
        assert parents_of(taxonomy) == TREE
        assert taxonomy.names == ("TOYS", "FLYING", "KITES", "Frames; Spars", "of silk", "dyed")
    assert "WARNING" not in caplog.text
    assert parents_of(metatd.read_taxonomy(*sorted(cpc_folder.glob("*.xml")))) == TREE


def test_a_part_of_cpc_keeps_its_levels_and_names_what_is_missing(cpc_folder, caplog):
    assert parents_of(metatd.read_taxonomy(cpc_folder / "cpc-scheme-A01B.xml")) == TREE
    (cpc_folder / "cpc-scheme-A01B.xml").unlink()
    assert len(metatd.read_taxonomy(cpc_folder)) == 3
    assert "'cpc-scheme-A01B.xml'" in caplog.text


def entry(kind, symbol, title, *inner):
    title = (
        f"<titlePart><text>{title}</text><entryReference>see <sref/></entryReference></titlePart>"
    )
    body = f"<textBody><title>{title}</title></textBody>"
    return f'<ipcEntry kind="{kind}" symbol="{symbol}">{body}{"".join(inner)}</ipcEntry>'


def ipc(language, *entries):
    namespace = 'xmlns="http://www.wipo.int/classifications/ipc/masterfiles"'
    return f'<IPCScheme {namespace} lang="{language}">{"".join(entries)}</IPCScheme>'


def kites(language, frames):
    silk = entry("1", "A01B0001020000", "of silk", entry("2", "A01B0001022000", "dyed"))
    groups = entry("g", "A01B0001000000", "Parts"), entry("m", "A01B0001000000", frames, silk)
    subclass = entry("u", "A01B", "KITES", entry("n", "A01B", "A note"), *groups)
    classes = entry("t", "A01", "OUTDOORS"), entry("c", "A01", "FLYING", subclass)
    return ipc(language, entry("s", "A", "TOYS", *classes))


def test_ipc_in_two_languages(tmp_path):
    with zipfile.ZipFile(tmp_path / "ipc.zip", "w") as archive:
        archive.writestr("EN_ipc_scheme.xml", kites("EN", "Frames"))
        archive.writestr("FR_ipc_scheme.xml", kites("FR", "Châssis"))
    taxonomy = metatd.read_taxonomy(tmp_path / "ipc.zip")
    assert parents_of(taxonomy) == TREE
    assert taxonomy.names == ("TOYS", "FLYING", "KITES", "Frames", "of silk", "dyed")
    assert metatd.read_taxonomy(tmp_path / "ipc.zip", language="fr").name("A01B1/00") == "Châssis"


def test_random_subgroups_nest_as_their_elements_do(tmp_path):
    chance = random.Random(0)
    expected = {"A": "", "A01": "A", "A01B": "A01"}

    def group(kind, main, sub, parent):
        id = f"A01B{main}/{sub}"
        expected[id] = parent
        subs = [f"{len(expected):03}{n + 1}" for n in range(chance.randrange(3) * (kind != "3"))]
        inner = [group("1" if kind == "m" else str(int(kind) + 1), main, x, id) for x in subs]
        return entry(kind, f"A01B{main:04}{sub:0<6}", "name", *inner)

    groups = [group("m", main, "00", "A01B") for main in (1, 10, 100, 2001)]
    (tmp_path / "a.xml").write_text(ipc("EN", entry("u", "A01B", "KITES", *groups)))
    assert parents_of(metatd.read_taxonomy(tmp_path / "a.xml")) == expected


def rubric(kind, text):
    return f'<Rubric kind="{kind}"><Label xml:lang="en">{text}</Label></Rubric>'


def claml_class(code, parent, name, more=""):
    link = parent and f'<SuperClass code="{parent}"/>'
    return f'<Class code="{code}">{link}{more}{rubric("preferred", name)}</Class>'


def modifier_class(modifier, code, name, more=""):
    named = rubric("preferred", name)
    return f'<ModifierClass modifier="{modifier}" code="{code}">{more}{named}</ModifierClass>'


RUST = "<Fragment>Rust:</Fragment><Fragment>brown <Reference>B20</Reference></Fragment>"
CLAML = "".join(
    [
        '<!DOCTYPE ClaML SYSTEM "ClaML.dtd"><ClaML version="2.0.0">',
        modifier_class("place", ".0", "Leaf"),
        modifier_class("place", ".1", "Root"),
        modifier_class("state", "0", "Mild"),
        modifier_class(
            "state", "1", "Severe", '<Meta name="excludeOnPrecedingModifier" value="place .0"/>'
        ),
        modifier_class("extent", "xxx.0", "None"),
        claml_class("I", "", "Plant diseases", '<ModifiedBy code="extent"/>'),
        claml_class("A00-A09", "I", "Fungi", '<ModifiedBy code="place"/>'),
        claml_class("A00", "A00-A09", "Mildiou à taches", rubric("exclusion", "rust")),
        claml_class(
            "A01", "A00-A09", "Rust", '<ModifiedBy code="state"/>' + rubric("inclusion", RUST)
        ),
        claml_class("A02", "A00-A09", "Smut", '<ExcludeModifier code="place"/>'),
        claml_class(
            "A03",
            "A00-A09",
            "Rot",
            '<ModifiedBy code="place" all="false"><ValidModifierClass code=".1"/></ModifiedBy>',
        ),
        claml_class("A05", "I", "Blight", '<ModifiedBy code="state"/>'),
        claml_class("A04", "A00-A09", "Scab"),
        claml_class("A04.7", "A04", "Apple scab"),
        "</ClaML>",
    ]
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", CLAML.encode()),
        ("a.claml", CLAML.encode("utf-8-sig")),
        ("a.xml.gz", gzip.compress(CLAML.encode())),
        ("a.xml", f'<?xml version="1.0" encoding="ISO-8859-1"?>{CLAML}'.encode("latin-1")),
        ("a.xml", f'<?xml version="1.0" encoding="GB18030"?>{CLAML}'.encode("gb18030")),
        ("a.xml", f'<?xml version="1.0" encoding="UTF-16"?>{CLAML}'.encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_claml_with_its_modifiers(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    taxonomy = metatd.read_taxonomy(tmp_path / name)
    assert {id: taxonomy.children(id) for id in taxonomy if taxonomy.children(id)} == {
        "I": ["A00-A09", "A05"],
        "A00-A09": ["A00", "A01", "A02", "A03", "A04"],
        "A00": ["A00.0", "A00.1"],
        "A01": ["A01.0", "A01.1"],
        "A01.0": ["A01.00"],
        "A01.1": ["A01.10", "A01.11"],
        "A03": ["A03.1"],
        "A04": ["A04.7"],
    }
    assert taxonomy.name("A01.11") == "Rust: Root: Severe"
    assert taxonomy.name("A00") == "Mildiou à taches"
    assert taxonomy.entry("A01").synonyms == ["Rust: brown"]
    assert taxonomy.entry("A00").synonyms == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLAML[:-30], "damaged or cut short"),
        (CLAML.replace('code="A02"', ""), "a Class with no code"),
        ('<!DOCTYPE ClaML [<!ENTITY a "b">]><ClaML>&a;</ClaML>', "declares entities"),
        ('<?xml version="1.0" encoding="nonsense"?><ClaML/>', "unknown encoding 'nonsense'"),
        ('<?xml version="1.0" encoding="ascii"?><ClaML>é</ClaML>', "is not in ascii"),
        ("<ClaML/>", "no classes"),
        ("<ClaML>" + "<a>filler of a file</a>" * 10**6, "no class in it"),
        (cpc(item(2, "")), "no symbol"),
        ('<?xml version="1.0"?><IPCDefinitions/>', "the root 'IPCDefinitions'"),
        ("<!DOCTYPE html><html><p>Sign in", "a web page"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml_names_the_cause(refused, content, cause):
    Path("a.xml").write_text(content)
    assert cause in refused("check", "--taxonomy", "a.xml")


def test_a_folder_holds_one_scheme(cpc_folder):
    (cpc_folder / "ipc.xml").write_text(kites("EN", "Frames"))
    with pytest.raises(metatd.InputError, match="mixes CPC and IPC"):
        metatd.read_taxonomy(cpc_folder)
