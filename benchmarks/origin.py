"""The machine and the commit that a measurement comes from."""

import os
import platform
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_PRODUCT = ["src", "cpp", "CMakeLists.txt"]


def _git(*arguments):
    return subprocess.check_output(["git", *arguments, "--", *_PRODUCT], cwd=ROOT, text=True)


def _processor():
    cpuinfo = Path("/proc/cpuinfo")
    match = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return match[1] if match else platform.machine()


def origin():
    """The commit is the last one that changed the product, so a change to the docs keeps it."""
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    machine = f"{_processor()}, {os.cpu_count()} cores, {gigabytes:.0f} GB, {platform.system()}"
    commit = _git("log", "-1", "--format=%h").strip()
    if _git("status", "--porcelain"):
        commit += " with changes"
    return {"machine": machine, "commit": commit}
