"""`metatd open`: its folder, its port and the browser."""

import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
from support.opening import app_in_process, app_started, bearer
from support.serving import client_of

from metatd.server import opening
from metatd.server.settings import OpenSpec

QUIET = ("--port", 0, "--no-browser")


def test_the_default_folder_is_a_new_one_or_else_the_project_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").touch()
    with app_in_process(None) as client:
        assert client.get("health").is_success and client.get("ready").is_success
    assert Path("metatd-project/project.db").is_file()
    monkeypatch.chdir("metatd-project")
    with app_in_process(None):
        assert not Path("metatd-project").exists()


def test_a_file_or_a_folder_of_other_things_is_refused(refused):
    Path("work").mkdir()
    Path("work/notes.txt").touch()
    assert "notes.txt" in refused("open", "work", *QUIET)
    assert "is a file" in refused("open", "work/notes.txt", *QUIET)
    assert "work/notes.txt" in refused("open", Path("work/notes.txt/new"), *QUIET).replace(
        "\\", "/"
    )
    assert list(Path("work").iterdir()) == [Path("work/notes.txt")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-upload", "500"], "500MB"),
        (["--max-upload", "lots"], "500MB"),
        (["--token", "two words"], "no spaces"),
        (["--url", "example.org"], "--url"),
        (["--reviewers", "absent.csv"], "absent.csv"),
        (["--access-log", "absent/log"], "absent"),
    ],
)
def test_a_wrong_flag_leaves_no_project(refused, flags, cause):
    assert cause in refused("open", "new", *QUIET, *flags)
    assert not Path("new").exists()


def test_only_the_default_port_gives_way_to_a_free_one(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Cannot listen" in refused("open", "new", "--port", port, "--no-browser")
        assert not Path("new").exists()

        spec = OpenSpec()
        vars(spec)["port"] = port  # As if it were the default.
        with opening._listen(spec) as listener:
            assert listener.getsockname()[1] != port


def test_a_second_open_is_sent_to_the_first_until_that_is_killed(refused):
    with app_started("project", *QUIET) as (process, address):
        assert f"Go to {address} " in refused("open", "project", *QUIET)
        shutil.copytree("project", "copy")
        with app_in_process("copy") as client:
            assert client.get("ready").is_success
        process.kill()
        process.wait()
        with app_in_process("project") as client:
            assert client.get("ready").is_success


@pytest.mark.skipif(os.name == "nt", reason="The browser is a script")
def test_the_browser_gets_a_link_that_signs_in_and_a_signal_stops_the_app(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys\nprint(sys.argv[1], flush=True)")
    browser.chmod(0o755)
    shown = tmp_path / "shown"
    arguments = tmp_path / "project", "--port", 0, "--token", "our-secret"
    with (
        shown.open("w") as output,
        app_started(*arguments, env=os.environ | {"BROWSER": str(browser)}, stdout=output) as own,
    ):
        process, link = own
        address, token = link.split("#token=")
        assert client_of(address).get("me").status_code == 401
        assert client_of(address).get("me", headers=bearer(token)).json()["role"] == "supervisor"
        for _ in range(500):
            time.sleep(0 if shown.read_text() else 0.02)
        assert shown.read_text().strip() == link
        assert "our-secret" not in process.said()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
