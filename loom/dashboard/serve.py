"""Taking a port, opening the browser, and serving until Ctrl-C."""

import os
import socket
import sys
import threading
import webbrowser

import uvicorn

from loom.dashboard.access import Keys
from loom.dashboard.app import application
from loom.dashboard.projects import Projects
from loom.errors import SettingsError
from loom_tools.system.platform import MACOS

_HOST = "127.0.0.1"


def serve(projects: Projects, port: int, *, browse: bool, read_only: bool = False) -> None:
    keys = Keys()
    config = uvicorn.Config(
        application(projects, keys, read_only=read_only),
        lifespan="off",
        ws="none",
        log_level="error",
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    with _listen(port) as listener:
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        # A browser sends nothing after the `#` to any server.
        print(f"{address}#token={keys.token}", flush=True)
        print("loom: the dashboard is at that address until Ctrl-C", file=sys.stderr)
        if browse and _has_browser():
            link = f"{address}#ticket={keys.ticket}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        bound = socket.create_server((_HOST, port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise SettingsError(
            f"Cannot listen on port {port}: {why}. Choose another --port, or leave it out."
        ) from None
    # asyncio turns Nagle's delay off only for a socket that names its protocol.
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())


def _has_browser() -> bool:
    """Without a display, Python would start a text browser, which cannot show the page."""
    return MACOS or any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
