"""Quotas of CPU, and being told to stop."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.systems import needs_posix
from threadpoolctl import threadpool_info, threadpool_limits

from metatd.core.jobs import cores
from metatd.core.jobs.choice import executor_for


@pytest.mark.parametrize("threads", [1, 3, 64])
def test_threads_follow_the_quota(monkeypatch, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: threads)
    monkeypatch.setattr(cores, "_visible_cores", lambda: 64)

    def blas_threads():
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    with threadpool_limits(8):
        with executor_for(None) as executor:
            assert (executor.threads, blas_threads()) == (threads, {min(threads, 8)})
        assert blas_threads() == {8}


@needs_posix
@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_leaves_no_draft_and_the_old_output(name):
    number = signal.Signals[name]
    Path("out.csv").write_text("old")
    before = set(os.listdir())  # noqa: PTH208
    command = [sys.executable, "-m", "metatd", "predict", "shop.metatd", "-", "-o", "out.csv"]
    command.append("--overwrite")
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        process.stdin.write(Path("train.csv").read_bytes())
        process.stdin.flush()
        while not list(Path().glob(".*.part")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert (set(os.listdir()), Path("out.csv").read_text()) == (before, "old")  # noqa: PTH208
