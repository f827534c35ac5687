"""What Windows does differently."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.serving import client_of, started
from support.shop import write_csv
from support.systems import needs_windows

import metatd
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import stop_flag

pytestmark = needs_windows


def printed(*arguments):
    """With the system's code page, as a user has it."""
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONUTF8"}
    command = [sys.executable, "-m", "metatd", *arguments]
    done = subprocess.run(command, capture_output=True, env=plain)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def test_redirected_output_is_utf_8_and_wildcards_are_for_files_alone(cli):
    write_csv("動物 [1].csv", [("text", "label"), ("dog", "犬")])
    write_csv("動物 [2].csv", [("text", "label"), ("cat", "Kätzchen")])
    assert "動物 [2].csv" in printed("train", "動物 [?].csv", "-o", "cat.metatd")[1]
    assert "犬" in printed("classify", "cat.metatd", "dog")[0]
    assert "No answer" in printed("classify", "cat.metatd", "*.metatd")[0]


@pytest.mark.usefixtures("shop_files")
def test_an_output_that_a_spreadsheet_holds_is_refused_before_any_work(cli):
    import _winapi

    Path("coded.csv").write_text("old")
    share_reading = 1
    held = _winapi.CreateFile("coded.csv", _winapi.GENERIC_READ, share_reading, 0, 3, 0, 0)
    try:
        outcome = cli("predict", "shop.metatd", "test.csv", "-o", "coded.csv", status=2)
        assert "open in another program" in outcome.err
        assert "Reading" not in outcome.err
    finally:
        _winapi.CloseHandle(held)
    assert Path("coded.csv").read_text() == "old"


def test_a_save_waits_for_a_brief_reader_and_not_for_ever(model, tmp_path):
    (path := tmp_path / "m").write_bytes(b"old")
    with path.open("rb") as reader:
        with pytest.raises(metatd.InputError, match="open in another program"):
            model.save(path, overwrite=True)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
        threading.Timer(0.3, reader.close).start()
        model.save(path, overwrite=True)
    assert metatd.load(path).info() == model.info()


def test_ctrl_c_reaches_a_wait_for_the_kernels():
    def work():
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        for _ in range(6000):
            stop_flag.get().check()
            threading.Event().wait(0.01)
        ran_out.set()

    ran_out = threading.Event()
    with pytest.raises(KeyboardInterrupt):
        Executor().call(work)
    assert not ran_out.is_set()


@pytest.mark.usefixtures("shop_files")
def test_two_workers_share_the_port(shop):
    with started("shop.metatd", "--workers", 2) as (_, address):
        for text in shop.test_texts[:20]:
            assert client_of(address).post("classify", json={"text": text}).json()["labels"]
