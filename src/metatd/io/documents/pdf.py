"""The text of a PDF file."""

from contextlib import closing
from pathlib import Path

from metatd.core.errors import import_extra
from metatd.core.messages import get_logger
from metatd.io.files import reading_errors

log = get_logger(__name__)


def pdf_text(path: Path) -> str:
    """Empty, with a warning, for one that cannot be read. A folder's others are still coded."""
    pdfium = import_extra("pypdfium2", "pdf")
    with reading_errors(path), path.open("rb") as file:
        try:
            with closing(pdfium.PdfDocument(file)) as document:
                text = "\n".join(page.get_textpage().get_text_bounded() for page in document)
        except pdfium.PdfiumError as error:
            is_locked = error.err_code in (
                pdfium.raw.FPDF_ERR_PASSWORD,
                pdfium.raw.FPDF_ERR_SECURITY,
            )
            problem = "is locked with a password" if is_locked else "is damaged, or is no PDF"
            log.warning(f"{path} {problem}, and counts as an empty text.")
            return ""
    if not text.strip():
        log.warning(f"{path} has no text. If it is a scan, run it through OCR first.")
    # PDFium marks a hyphen at the end of a line with one of these, and joins the word's halves.
    return text.replace("\r\n", "\n").replace("\x02", "").replace("\ufffe", "")
