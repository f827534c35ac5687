"""The app of `metatd open`: in this process, or for real on a free loopback port."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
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
    """Yields the process and its link. It is killed at the end, with no chance to tidy up."""
    command = [sys.executable, "-m", "metatd", "open", *map(str, arguments)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        subprocess.Popen(command, stderr=log, **popen) as process,
    ):
        process.said = Path(log.name).read_text
        try:
            while not (link := re.search(r"open at (http://\S+) ", process.said())):
                assert process.poll() is None, process.said()
                time.sleep(0.02)
            yield process, link[1]
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.02)
    return value


def ended(client, job):
    """The job, once it is no longer waiting or running."""

    def look():
        now = client.get(f"project/jobs/{job['id']}").json()
        return now["state"] not in ("waiting", "running") and now

    return wait_until(look)


def as_seen(row):
    """What a decision says of a row that was shown."""
    return {"key": row["key"], "seen": row["seen"]}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def upload(client, name, content=None):
    """Of the file at `name`, unless its content is given. Returns the upload's id."""
    if content is None:
        content = Path(name).read_bytes()
    response = client.post("uploads", params={"name": str(name)}, content=content, headers=FILE)
    assert response.is_success, response.text
    return response.json()["upload"]
