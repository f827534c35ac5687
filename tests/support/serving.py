"""A real `metatd serve` on a free loopback port."""

import re
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import pandas as pd
from starlette.testclient import TestClient

import metatd
from metatd.server.app import open_application
from metatd.server.settings import ServeSpec, check_settings

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@contextmanager
def started(*arguments, port=0):
    """Yields the process and its address. It is killed at the end, with no chance to tidy up."""
    command = [sys.executable, "-m", "metatd", "serve", *map(str, [*arguments, "--port", port])]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = []
            address = None
            for line in process.stderr:
                lines.append(line)
                if address := re.search(r"http://\S+", line):
                    break
            assert address, lines
            yield process, address[0]
        finally:
            process.kill()


@contextmanager
def serving(*arguments, port=0):
    with started(*arguments, port=port) as (_, address):
        yield address


@contextmanager
def in_process(*models, **settings):
    """A client of the same routes with no process or port, which is much quicker to start."""
    service = ServeSpec(list(models), **settings)
    check_settings(service)
    with (
        open_application(service) as application,
        closing(TestClient(application, base_url="http://127.0.0.1")) as client,
    ):
        yield client


def client_of(address, **settings):
    return httpx.Client(base_url=address, trust_env=False, timeout=60, **settings)


def model_with_markup():
    taxonomy = [
        ("food", "", "Food"),
        ("a/1", "food", f"Apples {MARKUP}"),
        ("pears", "food", "Pears"),
        ("tools", "", "Tools"),
        ("saws", "tools", "Saws"),
    ]
    frame = pd.DataFrame(taxonomy, columns=["id", "parent", "name"])
    texts = [f"crisp cox {MARKUP}", "soft conference", "hack blade"]
    return metatd.train(texts, ["a/1", "pears", "saws"], frame, keep_examples=True)
