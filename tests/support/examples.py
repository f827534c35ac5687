"""Following the examples of a page.

A `text` block after a `sh`, `python` or `r` block is its output. There, `...` stands for any text
within a line, or on a line of its own for any lines. A block headed `csv NAME` is a file for the
examples.
"""

import contextlib
import io
import math
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.serving import client_of, serving

ROOT = Path(__file__).parent.parent.parent
ADDRESS = "http://127.0.0.1:8000/"
EXAMPLE = re.compile(r"^```(sh|python|r)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
FILE = re.compile(r"^```csv (\S+)\n(.*?)^```", re.S | re.M)
# Commands whose result is checked in another way: a file, a service's answer, or run.py's source.
CHECKED_WITHOUT_OUTPUT = re.compile(r" -o |^metatd serve |^curl --fail |run\.py ")
# Scores, shares and counts of answers may differ on another processor. Codes must not.
INEXACT_NUMBER = re.compile(r"(\d+\.\d+(?![.\d])|\d+(?=%)|\d[\d,]*(?= auto,| review\.))")


class Example(NamedTuple):
    language: str
    code: str
    output: str


def examples_in(text):
    return [Example(*match) for match in EXAMPLE.findall(text)]


def is_close(shown, printed):
    """A count or a percentage may be off by 3, and any number by 3% or by 0.03."""
    slack = 0.03 if "." in shown else 3
    shown_value = float(shown.replace(",", ""))
    printed_value = float(printed.replace(",", ""))
    return math.isclose(shown_value, printed_value, rel_tol=0.03, abs_tol=slack)


def line_matches(shown, printed):
    """Runs of spaces do not count, since a column's width depends on rows that are not shown."""
    pieces = INEXACT_NUMBER.split(" ".join(shown.split()))
    literals = [re.escape(piece).replace(re.escape("..."), ".*") for piece in pieces[::2]]
    pattern = r"(\d+(?:,\d{3})*|\d+\.\d+)".join(literals)
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(match) and all(map(is_close, pieces[1::2], match.groups()))


def lines_match(shown, printed):
    if not shown:
        return not printed
    if shown[0] == "...":
        return any(lines_match(shown[1:], printed[start:]) for start in range(len(printed) + 1))
    if not printed:
        return False
    return line_matches(shown[0], printed[0]) and lines_match(shown[1:], printed[1:])


def section_of(page, heading):
    sections = page.read_text("utf-8").split("\n## ")
    [section] = [section for section in sections if section.startswith(heading)]
    return section


class Reader:
    """Follows a page's examples in the current folder."""

    def __init__(self, cli):
        self.cli = cli
        self.address = None

    def follow(self, text):
        for name, content in FILE.findall(text):
            Path(name).write_text(content, "utf-8")
        for example in examples_in(text):
            if example.language == "python":
                printed = self.run_python(example.code)
            elif example.language == "r":
                printed = subprocess.check_output(["Rscript", "-"], input=example.code, text=True)
            else:
                printed = self.run_shell(example.code)
            if example.output:
                matches = lines_match(example.output.splitlines(), printed.splitlines())
                assert matches, f"The page shows:\n{example.output}\nbut it printed:\n{printed}"
            else:
                assert example.language == "sh", "A Python example must show its output."
                for line in example.code.splitlines():
                    assert CHECKED_WITHOUT_OUTPUT.search(line), f"Show the output of: {line}"

    def run_python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        return printed.getvalue()

    def run_shell(self, code):
        """A service runs until the end of its block."""
        with contextlib.ExitStack() as services:
            return "".join(self.run_command(line, services) for line in code.splitlines())

    def run_command(self, line, services):
        match shlex.split(line, comments=True):
            case ["metatd", "serve", *arguments]:
                self.address = services.enter_context(serving(*arguments))
                with client_of(self.address) as client:
                    assert client.get("ready").status_code == 200
                    if "--review" in arguments:
                        assert client.get("queue").json()["counts"]["open"] > 0
                return f"Serving on {ADDRESS} until Ctrl-C.\n"
            case ["metatd", *arguments]:
                outcome = self.cli(*arguments)
                if "-o" in arguments and "--table" not in arguments:
                    assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 0
                return outcome.err + outcome.out
            case ["curl", *arguments, url]:
                assert url.startswith(ADDRESS)
                url = url.replace(ADDRESS, self.address)
                command = ["curl", "--noproxy", "*", *arguments, url]
                return subprocess.check_output(command, encoding="utf-8") + "\n"
            case ["psql", *arguments]:
                return subprocess.check_output(["psql", "-X", *arguments], text=True)
            case ["head", count, name]:
                lines = Path(name).read_text("utf-8-sig").splitlines(keepends=True)
                return "".join(lines[: int(count.removeprefix("-"))])
            case words if "run.py" in words:  # These would install metatd and start the tests anew.
                command = words[words.index("run.py") + 1]
                assert f"def {command}(" in (ROOT / "run.py").read_text("utf-8")
                return ""
            case _:
                pytest.fail(f"No test runs this: {line}")
