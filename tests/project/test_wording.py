"""The app's messages name no flag."""

import ast
import re
from pathlib import Path

import pytest

import metatd
from metatd.project.wording import for_the_page


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "a.csv has no column '--text'. Name the right one with --text.",
            "a.csv has no column '--text'. Name the right one.",
        ),
        (
            "The column 'it\\'s \"--id\"' cannot be both a --text and a --label.",
            "The column 'it\\'s \"--id\"' cannot be both a text column and a code column.",
        ),
        (
            "a.csv is UTF-16 text. Add --taxonomy-encoding 'utf-16'.",
            "a.csv is UTF-16 text. Choose the encoding 'utf-16'.",
        ),
        (
            "The taxonomy lacks 1 label. If a cell holds several labels, give their "
            "--label-separator. Drop them with --unknown-labels skip, or add each under its "
            "longest prefix with --unknown-labels prefix.",
            "The code list lacks 1 label. Treat those rows as uncoded.",
        ),
        ("They were not coded alike. metatd audit lists them.", "They were not coded alike."),
        ("--precision must be below 1.", "The precision must be below 1."),
        ("--folds must be 2 or more.", "The setting 'folds' must be 2 or more."),
        (
            "It is not clear how to read a.csv. Add the flags of the right reading:\n\n"
            "  --taxonomy-id a  # 3 classes\n    But it is odd.\n\nIts columns are 'a'.",
            "It is not clear how to read a.csv.",
        ),
        ("a.yml is YAML, which metatd does not read. Convert it to JSON.", None),
    ],
)
def test_flags_become_controls_or_are_left_out(message, expected):
    assert for_the_page(message) == (expected or message)


def test_no_message_in_the_source_keeps_a_flag():
    flag = re.compile(r"(?<![\w/.'-])--[a-z]")
    messages = []
    for path in Path(metatd.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call) and node.exc.args:
                parts = getattr(node.exc.args[0], "values", node.exc.args[:1])
                texts = (str(x.value) if isinstance(x, ast.Constant) else "X" for x in parts)
                messages.append("".join(texts))
    with_flags = list(filter(flag.search, messages))
    assert len(with_flags) > 50
    for message in with_flags:
        assert for_the_page(message) and not flag.search(for_the_page(message)), message
