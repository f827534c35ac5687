"""Sending a table as a file."""

import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from metatd.io.writers import OutputTable, write_table

TableFormat = Literal["csv", "xlsx", "parquet", "jsonl"]


def table_download(table: OutputTable, name: str, format: TableFormat) -> FileResponse:
    """Writes a temporary file, which is deleted once it has been sent."""
    folder = tempfile.mkdtemp()
    path = Path(folder, f"table.{format}")
    try:
        write_table(path, table)
    except BaseException:
        shutil.rmtree(folder)
        raise
    clean_up = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(path, filename=f"{name}.{format}", background=clean_up)
