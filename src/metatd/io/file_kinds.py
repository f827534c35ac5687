"""Knowing a file by its first bytes, so that a refusal can say what the file really is."""

import re

from metatd.core.errors import InputError

SIGNATURE_BYTES = 512
RENAME_TEXT = "If it is text, end its name in .csv or .json."

_EXPORT = "Export its rows to CSV or Parquet."
_UNPACK = "Unpack it first: only .gz and .zip files are read as they are."
_SAVE_AS_TABLE = "Save the table that it shows as CSV or a workbook."

# A pattern for the start of a file, what such a file is, and what to do with it.
_NEVER_TEXT = [
    (rb"\x89metatd\n", "a metatd model", "Check the order of the files in the command."),
    (rb"%PDF-\d", "a PDF file", "To code it, give a folder that holds it. Save a table as CSV."),
    (rb"SQLite format 3\0", "an SQLite database", "Read documents from it as sqlite:///FILE."),
    (rb".{8}DUCK.\0", "a DuckDB database", "Read documents from it as duckdb:///FILE."),
    (rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", _EXPORT),
    (rb"PAR1\x15", "a Parquet file", "Give it as a file whose name ends in .parquet."),
    (rb"ARROW1\0\0|FEA1\0", "an Arrow or Feather file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", "Load it in Python, and pass the array."),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"\$FL[23]@\(#\)", "an SPSS file", _EXPORT),
    (rb"<stata_dta>", "a Stata file", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _EXPORT),
    (rb"(RDX\d\n)?X\n\0\0\0[\x02\x03]", "an R data file", _EXPORT),
    (rb"PK\x03\x04.*(word/|opendocument\.text)", "a word processor's document", _SAVE_AS_TABLE),
    (
        rb"PK\x03\x04",
        "a zip archive or an Office file",
        "An archive's name must end in .zip, and a workbook's in .xlsx or .ods.",
    ),
    (
        rb"\xd0\xcf\x11\xe0",
        "an older Office file, or one with a password",
        "Save it as CSV, or as .xlsx with no password.",
    ),
    (rb"\x1f\x8b\x08", "compressed with gzip", "Unpack it, or add .gz to its name."),
    (rb"BZh\d1AY&SY", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ\0", "compressed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07", "a 7-Zip or RAR archive", _UNPACK),
    (rb".{257}ustar(\0| {2}\0)", "a tar archive", _UNPACK),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "an image", "Only text can be classified."),
    (
        rb"version https://git-lfs\.github\.com/spec/",
        "a Git LFS pointer",
        "Get the real file with git lfs pull.",
    ),
]
_KINDS = [(re.compile(pattern, re.DOTALL), kind, advice) for pattern, kind, advice in _NEVER_TEXT]
_WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html[\s>])", re.IGNORECASE)


def refuse_known_kind(origin: str, start: bytes, expected: str) -> None:
    """Stops if a file that should be `expected`, such as "text", is known to be something else."""
    for signature, kind, advice in _KINDS:
        if signature.match(start):
            raise InputError(f"{origin} is {kind}, not {expected}. {advice}")


def refuse_web_page(origin: str, start: str) -> None:
    if _WEB_PAGE.match(start):
        raise InputError(
            f"{origin} is a web page. If a download gave it, get the file itself in its place. "
            "Otherwise save the table that it shows as CSV or a workbook."
        )


def refuse_markup(origin: str, start: str) -> None:
    """Stops at text that is no table, though it would split into rows and cells."""
    refuse_web_page(origin, start)
    if start.startswith("{\\rtf"):
        raise InputError(f"{origin} is an RTF document. {_SAVE_AS_TABLE}")
    if start.lstrip().startswith("<?xml"):
        raise InputError(f"{origin} is XML, not a table. Save its rows as CSV or a workbook.")


def wide_encoding_of(start: bytes) -> str | None:
    """UTF-16 or UTF-32, if the file has such a byte-order mark, or a zero in every other byte."""
    if start.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        return "utf-32"
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    if re.match(rb"([^\0]\0){4}", start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\0[^\0]){4}", start) else None
