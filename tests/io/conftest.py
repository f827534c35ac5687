import json

import pytest

import metatd


@pytest.fixture
def read(tmp_path):
    """Reads a code list from a file with this content."""

    def run(content, file="codes.csv", **options):
        content = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / file).write_text(content, encoding="utf-8")
        return metatd.read_taxonomy(tmp_path / file, **options)

    return run
