"""`open`. This module loads without the `serve` extra."""

import os
import socket
import sys
import threading
import webbrowser

from metatd.api.command import command
from metatd.core.errors import InputError, import_extra
from metatd.core.messages import get_logger
from metatd.server.settings import OpenSpec

log = get_logger(__name__)

_EVERY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


@command(OpenSpec)
def open(spec: OpenSpec) -> None:
    run_open(spec)


def run_open(spec: OpenSpec) -> None:
    """Serves until a signal comes."""
    for package in ("uvicorn", "fastapi", "prometheus_client"):
        import_extra(package, "serve")
    from metatd.server.project_app import open_project_app
    from metatd.server.workers import address_of, run_here

    # The port comes first, so that a refusal leaves no new project behind.
    with _listen(spec) as listener:
        address = address_of(_EVERY_ADDRESS.get(spec.host, spec.host), listener)
        if spec.url:
            address = f"{spec.url.rstrip('/')}/"
        with open_project_app(spec, address) as (app, state):
            tokens = state.tokens
            link = f"{address}#token={tokens.run_token}" if tokens.needs_token else address

            def announce() -> None:
                log.info(f"The project in {state.folder} is open at {link} until Ctrl-C.")
                if tokens.needs_token:
                    log.info("That link signs in as a supervisor, so keep it to yourself.")
                if spec.browser:
                    _show_in_browser(link)

            run_here(app, listener, announce)


def _listen(spec: OpenSpec) -> socket.socket:
    """Any free port will do, unless the user or a proxy expects this one."""
    from metatd.server.workers import listen

    try:
        return listen(spec.host, spec.port)
    except InputError:
        if "port" in spec.given or spec.url:
            raise
    return listen(spec.host, 0)


def _show_in_browser(link: str) -> None:
    # With no desktop, Python would start a text browser, which cannot run the app.
    has_desktop = sys.platform in ("win32", "darwin") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if has_desktop:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
