"""The container's own command and health check, run here without an image."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.postgres import free_port
from support.serving import client_of

ROOT = Path(__file__).parent.parent
CONTAINER = (ROOT / "Containerfile").read_text()


def command_after(instruction, port, folder):
    [words] = re.findall(rf"^{instruction} (\[.*\])$", CONTAINER, re.MULTILINE)
    program, *arguments = json.loads(words.replace("8000", str(port)))
    start = {"python": [sys.executable], "metatd": [sys.executable, "-m", "metatd"]}[program]
    return start + [str(folder) if word == "/project" else word for word in arguments]


def test_it_copies_what_exists_and_is_not_root():
    for line in re.findall(r"^COPY ([^-].*) \S+$", CONTAINER, re.MULTILINE):
        assert all((ROOT / name).exists() for name in line.split())
    assert re.findall(r"^USER (.*)", CONTAINER, re.MULTILINE) == ["1000"]


@pytest.mark.slow
def test_its_check_passes_only_while_the_project_is_served(tmp_path):
    port = free_port()
    check = command_after("HEALTHCHECK .*?CMD", port, tmp_path)
    serve = command_after("ENTRYPOINT", port, tmp_path)
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("#token=" in line for line in process.stderr)
            assert subprocess.run(check).returncode == 0
            with client_of(f"http://127.0.0.1:{port}/") as client:
                assert client.get("project").status_code == 401
        finally:
            process.kill()
    assert subprocess.run(check, stderr=subprocess.DEVNULL).returncode == 1
