"""The machine and the commit that a measurement comes from."""

import os
import platform
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_MEASURED = ["src", "cpp", "CMakeLists.txt"]


def _git(*arguments):
    return subprocess.check_output(["git", *arguments, "--", *_MEASURED], cwd=ROOT, text=True)


def origin():
    """The commit is the last one that changed the product, so a change to the docs keeps it."""
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = named[1] if named else platform.machine()
    changed = " with changes" if _git("status", "--porcelain") else ""
    return {
        "machine": f"{processor}, {os.cpu_count()} cores, {gigabytes:.0f} GB, {platform.system()}",
        "commit": _git("log", "-1", "--format=%h").strip() + changed,
    }


def caption(measured):
    return f"Measured on {measured['machine']}, at commit {measured['commit']}."
