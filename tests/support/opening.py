"""The app of `metatd open`: in this process, or for real on a free loopback port."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from starlette.testclient import TestClient

from metatd.server.project_app import open_project_app
from metatd.server.settings import OpenSpec

FILE = {"content-type": "application/octet-stream"}


@contextmanager
def app_in_process(folder, **settings):
    """A client, whose `run_token` is the one in the link that `open` prints."""
    with (
        open_project_app(OpenSpec(folder, **settings)) as (app, state),
        closing(TestClient(app, base_url="http://127.0.0.1")) as client,
    ):
        client.run_token = state.tokens.run_token
        yield client


@contextmanager
def app_started(*arguments, **popen):
    """Yields the process and its link. It is killed at the end, with its jobs."""
    command = [sys.executable, "-m", "metatd", "open", *map(str, arguments)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        subprocess.Popen(command, stderr=log, start_new_session=True, **popen) as process,
    ):
        process.said = Path(log.name).read_text
        try:
            while not (link := re.search(r"open at (http://\S+) ", process.said())):
                assert process.poll() is None, process.said()
                time.sleep(0.02)
            yield process, link[1]
        finally:
            process.kill()
            with suppress(ProcessLookupError, AttributeError):  # Windows has no groups.
                os.killpg(process.pid, signal.SIGKILL)


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def upload(client, name, content=None):
    """Of the file at `name`, unless its content is given. Returns the upload's id."""
    if content is None:
        content = Path(name).read_bytes()
    response = client.post("uploads", params={"name": str(name)}, content=content, headers=FILE)
    assert response.is_success, response.text
    return response.json()["upload"]
