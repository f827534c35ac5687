"""A server on loopback, and Debian's wrk against it."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.tasks import WORK

CONNECTIONS = 32
SECONDS = 20
_SCRIPT = """
local requests, turn = {}, 0
function init(given)
  for body in io.lines(given[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = given[2]}, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\\n[%d, %d, %d, %d]", summary.requests, summary.duration,
    latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@contextmanager
def server(command, probe, **settings):
    """Appends a free port to `command`. Yields the process and address once `probe` answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    with (
        (WORK / "server.log").open("w") as log,
        subprocess.Popen([*command, str(port)], stdout=log, stderr=log, **settings) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(address + probe, trust_env=False, timeout=600).raise_for_status()
                    break
                time.sleep(0.2)
            yield process, address
        finally:
            process.terminate()


def megabytes(process):
    """The memory of a process and its workers. A page that they share counts once."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    reports = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *children))
    return sum(int(re.search(r"Pss:\s*(\d+)", report)[1]) for report in reports) * 1024 / 1e6


def wrk(url, bodies, media_type, seconds=SECONDS):
    """Each connection sends one body after another."""
    script = WORK / "wrk.lua"
    script.write_text(_SCRIPT)
    bodies_file = WORK / "bodies.txt"
    bodies_file.write_text("\n".join(bodies))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout", "20", "-s", script]
    printed = subprocess.check_output([*command, url, "--", bodies_file, media_type])
    requests, microseconds, p99, errors = json.loads(printed.splitlines()[-1])
    return {
        "requests": requests,
        "requests_per_second": requests / microseconds * 1e6,
        "p99_milliseconds": p99 / 1e3,
        "errors": errors,
    }
