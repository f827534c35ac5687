"""MARC records with classes added, as yaz-marcdump and pymarc read them; and URIs and PDFs."""

import json
import shutil
import subprocess
from datetime import date
from pathlib import Path

import pymarc
import pytest
from support.shop import make_vague_shop, read_csv

import metatd

TREES = {"oak": "Eichen & Söhne", "elm": "Ulme 楡", "ash": "Esche"}
WORDS = {"oak": "acorn cup", "elm": "winged seed", "ash": "black bud"}
TODAY = f"{date.today():%Y%m%d}"


def uri(id):
    return f"http://trees.example/{id}"


@pytest.fixture
def trees(cli):
    taxonomy = [{"id": id, "parent": "", "name": x, "uri": uri(id)} for id, x in TREES.items()]
    texts = [f"{WORDS[id]} {word}" for id in TREES for word in ("notes", "guide", "atlas")]
    metatd.train(texts, [id for id in TREES for _ in range(3)], taxonomy).save("trees.metatd")


def raw_record(fields, status="n", coding="a"):
    """Written out by the standard, since pymarc cannot write MARC-8."""
    bodies = [data.replace(b"$", b"\x1f") + b"\x1e" for _, data in fields]
    directory = b""
    for number, (tag, _) in enumerate(fields):
        start = sum(map(len, bodies[:number]))
        directory += f"{tag}{len(bodies[number]):04}{start:05}".encode()
    base = 25 + len(directory)
    length = base + sum(map(len, bodies)) + 1
    leader = f"{length:05}{status}am {coding}22{base:05}7i 4500".encode()
    return leader + directory + b"\x1e" + b"".join(bodies) + b"\x1d"


RECORDS = [
    raw_record(
        [
            ("001", b"1"),
            ("008", b"260101s2026    gw "),
            ("245", "10$aacorn cup <für> Kinder /$c A. ".encode()),
            ("650", b" 0$83\\c$aTrees."),
            ("900", b"  $alocal"),
            ("CAT", b"  $aown"),
        ]
    ),
    raw_record([("001", b"2"), ("245", b"00$aacorn cup f\xe8ur")], coding=" "),
    raw_record([("001", b"3"), ("245", b"00$awinged seed")], coding=" "),
    raw_record([("001", b"4"), ("245", b"00$ablack bud"), ("650", b" 7$aBaum$2TREES/ger")]),
    raw_record([("001", b"5"), ("245", b"00$ablack bud")], status="d"),
    raw_record([("001", b"6")]),
]


def index(cli, source, target, field="650:trees"):
    return cli("predict", "trees.metatd", source, "--marc-field", field, "-o", target).err


def fields_in(path):
    if str(path).endswith("xml"):
        records = pymarc.parse_xml_to_array(str(path))
    else:
        records = pymarc.MARCReader(Path(path).read_bytes())
    return [list(map(str, record.fields)) for record in records]


@pytest.mark.usefixtures("trees")
def test_a_subject_comes_with_its_provenance(cli):
    Path("in.mrc").write_bytes(b"".join(RECORDS))
    assert "Added 650 to 3 of 6 records." in index(cli, "in.mrc", "out.mrc")
    first, in_marc_8, with_reference, *_ = fields_in("out.mrc")
    score = metatd.load("trees.metatd").predict("in.mrc")[0].suggestions[0].score
    assert first[4:6] == [
        f"=650  \\7$84\\p$aEichen & Söhne$0{uri('oak')}$2trees",
        f"=883  0\\$84\\p$ametatd$c{score:.3f}$d{TODAY}",
    ]
    assert "$81\\p$aEichen & Söhne$0" in in_marc_8[2]
    assert "$aUlme &#x6961;$0" in with_reference[2]
    written = Path("out.mrc").read_bytes()
    assert b"cup f\xe8ur" in written
    assert written.endswith(b"".join(RECORDS[3:]))


@pytest.mark.usefixtures("trees")
@pytest.mark.parametrize("suffix", ["mrc", "xml"])
def test_a_second_run_adds_nothing(cli, suffix):
    Path("in.mrc").write_bytes(b"".join(RECORDS))
    for _ in range(2):  # It may replace its own output.
        index(cli, "in.mrc", f"once.{suffix}")
    assert "to 0 of 6" in index(cli, f"once.{suffix}", f"twice.{suffix}")
    assert Path(f"twice.{suffix}").read_bytes() == Path(f"once.{suffix}").read_bytes()
    index(cli, f"once.{suffix}", f"classed.{suffix}", "084:forest")
    assert f"=084  \\\\$85\\p$aoak$0{uri('oak')}$2forest" in fields_in(f"classed.{suffix}")[0]


@pytest.mark.usefixtures("trees")
def test_marc_8_becomes_unicode_whole_or_not_at_all(cli, refused):
    def write(title):
        record = raw_record([("245", b"00$aacorn cup"), ("880", b"00$a" + title)], coding=" ")
        Path("in.mrc").write_bytes(record)

    write(b"\x1b(NDUB I LES\x1b(B")  # In the Cyrillic set.
    assert "Unable" not in index(cli, "in.mrc", "out.xml")
    assert "=880  00$aдуб и лес" in fields_in("out.xml")[0]
    for title in (b"no such \xfc letter", b"\x88The \x89oak"):
        write(title)
        flags = "--encoding", "marc-8", "--marc-field", "650:trees", "-o", "lossy.xml"
        assert "record 1: its field 880" in refused("predict", "trees.metatd", "in.mrc", *flags)
        assert not Path("lossy.xml").exists()


@pytest.mark.usefixtures("trees")
def test_latin_1_that_passes_for_marc_8_is_refused_until_it_is_named(cli, refused):
    title = "00$aacorn cup für Chênes".encode("latin-1")
    Path("in.mrc").write_bytes(raw_record([("245", title)], coding=" "))
    command = "predict", "trees.metatd", "in.mrc", "-o", "out.xml", "--marc-field", "650:trees"
    assert "record 1: its leader says MARC-8, which has no character 0xFC" in refused(*command)
    cli(*command, "--encoding", "latin-1")
    assert "=245  00$aacorn cup für Chênes" in fields_in("out.xml")[0]


def yaz(path, *flags):
    form = "marcxml" if path.endswith("xml") else "marc"
    done = subprocess.run(["yaz-marcdump", "-i", form, *flags, path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


@pytest.mark.slow
@pytest.mark.usefixtures("trees")
@pytest.mark.parametrize("source", ["in.mrc", "in.xml"])
@pytest.mark.parametrize("target", ["out.mrc", "out.xml"])
def test_yaz_finds_every_old_field_the_same(cli, source, target):
    if not shutil.which("yaz-marcdump"):
        pytest.skip("It needs yaz-marcdump")
    same_encoding = source.endswith("mrc") and target.endswith("mrc")
    Path("in.mrc").write_bytes(b"".join(RECORDS if same_encoding else RECORDS[:1] + RECORDS[2:]))
    Path("in.xml").write_bytes(yaz("in.mrc", "-o", "marcxml"))
    index(cli, source, target)

    def old_lines(path):
        """Of a leader, what does not count bytes or name the encoding."""
        lines = [line for line in yaz(path).splitlines() if b"\\p" not in line]
        return [line[5:9] + line[17:] if line[:5].isdigit() else line for line in lines]

    assert old_lines(target) == old_lines(source)
    assert yaz(target).count(b"\n883 0  $8 ") == (3 if same_encoding else 2)


@pytest.mark.usefixtures("trees")
def test_harvested_records_come_out_of_their_wrapping(cli):
    record = (
        '<m:record type="Bibliographic"><m:leader>     nam a22     uu 4500</m:leader>'
        '<m:datafield tag="245" ind1="0" ind2="0"><m:subfield code="a">black bud</m:subfield>'
        "</m:datafield></m:record>"
    )
    Path("in.xml").write_text(
        '<?xml version="1.0"?><OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" '
        f'xmlns:m="http://www.loc.gov/MARC21/slim"><record><header/></record><record>{record}'
        "</record></OAI-PMH>"
    )
    index(cli, "in.xml", "out.xml")
    [[_, subject, _]] = fields_in("out.xml")
    assert "$aEsche" in subject
    written = Path("out.xml").read_text()
    assert '<record type="Bibliographic">\n  <leader>     nam a22     uu 4500<' in written


@pytest.mark.parametrize("most_labels", [1, 3])
def test_only_accepted_labels_are_written_to_the_field_that_was_learnt(cli, most_labels):
    shop = make_vague_shop(most_labels, documents=900)

    def record(text, labels=()):
        labels = [labels] if isinstance(labels, str) else labels
        classes = [("084", f"  $a{label}$2shop".encode()) for label in labels]
        return raw_record([*classes, ("245", f"00$a{text}".encode())])

    Path("old.mrc").write_bytes(b"".join(map(record, shop.texts, shop.labels)))
    Path("new.mrc").write_bytes(b"".join(map(record, shop.test_texts)))
    model = metatd.train("old.mrc", label="084$a:shop")
    predictions = model.predict(
        "new.mrc", precision=0.8 if most_labels == 1 else 0.95, output="out.mrc"
    )
    assert {prediction.status for prediction in predictions} == {"auto", "review"}
    accepted = [x.labels if most_labels > 1 or x.status == "auto" else [] for x in predictions]
    records = pymarc.MARCReader(Path("out.mrc").read_bytes())
    assert [[field["a"] for field in one.get_fields("084")] for one in records] == accepted


@pytest.mark.usefixtures("trees")
def test_what_cannot_be_written_is_refused(refused):
    Path("in.mrc").write_bytes(b"".join(RECORDS))
    shutil.copy("in.mrc", "catalogue.mrc")
    Path("in.csv").write_text("text\nacorn\n")
    start = "predict", "trees.metatd"
    field = "--marc-field", "650:trees"
    assert "does not say which field" in refused(*start, "in.mrc", "-o", "out.mrc")
    for wrong in ("650", "245:trees"):
        assert "Cannot write to" in refused(*start, "in.mrc", "--marc-field", wrong, "-o", "o.mrc")
    assert "holds none" in refused(*start, "in.csv", *field, "-o", "out.mrc")
    assert "needs MARC output" in refused(*start, "in.mrc", *field, "-o", "out.csv")
    assert "is an input" in refused(*start, "in.mrc", *field, "-o", "in.mrc", "--overwrite")
    assert "--overwrite" in refused(*start, "in.mrc", *field, "-o", "catalogue.mrc")

    notes = [("500", b"  $a" + b"x" * 9970)] * 10
    Path("long.mrc").write_bytes(raw_record([("245", b"00$aacorn cup"), *notes]))
    assert "record 1: it is too long" in refused(*start, "long.mrc", *field, "-o", "out.mrc")
    assert not Path("out.mrc").exists()


@pytest.mark.usefixtures("trees", "shop_files")
def test_tables_and_json_carry_uris(cli, refused):
    Path("in.csv").write_text("text\nacorn cup\n")
    cli("predict", "trees.metatd", "in.csv", "--uris", "--top", "2", "-o", "out.csv")
    [row] = read_csv("out.csv")
    assert (row["predicted_uri"], row["predicted_2_uri"]) == (
        uri("oak"),
        uri(row["predicted_2_id"]),
    )
    printed = cli("predict", "trees.metatd", "in.csv", "--uris", "--output-format", "jsonl").out
    record = json.loads(printed)
    assert record["uris"] == [record["suggestions"][0]["uri"]] == [uri("oak")]
    assert "has no URIs" in refused("predict", "shop.metatd", "in.csv", "--uris")


@pytest.mark.usefixtures("trees")
def test_a_folders_pdfs_are_read_or_named(cli):
    pytest.importorskip("pypdfium2")
    fpdf = pytest.importorskip("fpdf")

    def write_pdf(name, *pages, **passwords):
        pdf = fpdf.FPDF()
        pdf.set_font("helvetica")
        if passwords:
            pdf.set_encryption(**passwords)
        for text in pages:
            pdf.add_page()
            pdf.text(20, 20, text)
        pdf.output(Path("papers", name))

    Path("papers").mkdir()
    write_pdf("a.PDF", "Für Kinder", "winged seed")
    write_pdf("both.pdf", "winged seed")
    Path("papers/both.txt").write_text("acorn cup")
    Path("papers/broken.pdf").write_text("<html>Not found</html>")
    write_pdf("locked.pdf", "black bud", owner_password="x", user_password="y")
    write_pdf("no-printing.pdf", "black bud", owner_password="x", permissions=0)
    write_pdf("scan.pdf", "")
    said = cli("predict", "trees.metatd", "papers", "-o", "out.csv").err
    rows = read_csv("out.csv")
    assert [row["predicted_label"] for row in rows] == ["elm", "oak", "", "", "ash", ""]
    assert rows[0]["text"] == "Für Kinder\nwinged seed"
    for problem in ("broken.pdf is damaged", "locked.pdf is locked", "scan.pdf has no text"):
        assert problem in said
