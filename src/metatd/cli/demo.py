"""`metatd demo`."""

from typing import Annotated

import typer

from metatd import icd_demo


def demo(
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="Where the files go.")
    ] = "metatd-demo",
) -> None:
    """Code diagnoses into ICD-10-CM, from training to the finished file."""
    icd_demo.demo(folder)
