"""Runs the `metatd compare` commands of docs/papers.md, and writes each table below its command."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.origin import ROOT, caption, origin
from benchmarks.tables import fill, table

PAGE = "docs/papers.md"
STUDY = re.compile(r"```sh\n(metatd compare [^`]*)```\n\n<!-- ([\w-]+) -->")
SETUP = re.compile(r"```sh\n(DEWEY=[^`]*)```")


def studies():
    return {name: command for command, name in STUDY.findall((ROOT / PAGE).read_text())}


def papers(name):
    script = SETUP.search((ROOT / PAGE).read_text())[1] + studies()[name]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.check_output(
        ["bash", "-ec", script],
        cwd=ROOT,
        env={**os.environ, "PATH": path},
        text=True,
        stderr=subprocess.DEVNULL,
    )
    header, *rows = (re.split(r" {2,}", line) for line in shown.partition("\n\n")[0].splitlines())
    hidden = {
        "macro-F1",
        "nDCG@5",
        "MB",
        "micro-F1" if "$BK" not in studies()[name] else "accuracy",
    }
    kept = [place for place, title in enumerate(header) if title not in hidden]
    shown = table([header[p] for p in kept], [[row[p] for p in kept] for row in rows])
    fill(PAGE, {name: f"{shown}\n\n{caption(origin())}"})
    return ()
