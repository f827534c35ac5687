"""A real PostgreSQL server, on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "hunter2-secret"


def programs_folder():
    """Debian keeps the server's programs off the path. None if there are none."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def running_postgres():
    """Yields the URL of its database `postgres`."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs_folder() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        access = ["-U", "coder", "-A", "scram-sha-256", "--pwfile", "password"]
        run("initdb", *access, "-E", "UTF8", "--locale", "C", "--no-sync")
        port = free_port()
        settings = f"-h 127.0.0.1 -p {port} -k ''"
        run("pg_ctl", "start", "-l", "log", "-o", settings)
        try:
            yield f"postgresql://coder:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
