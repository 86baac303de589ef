"""Finding the user's running servers."""

import json
import socket
from pathlib import Path
from typing import Any

from loom.project.scratch import running_folder
from loom_tools.system.platform import socket_address

_PATIENCE = 0.8


def servers() -> list[dict[str, Any]]:
    """Each one's `server_info`, with `pid`, `started`, `transport`, `calls` and `restarts`.

    One that is frozen has only `pid`, and `unresponsive`.
    """
    from concurrent.futures import ThreadPoolExecutor

    folders = sorted(path.parent for path in running_folder().glob("*/control"))
    with ThreadPoolExecutor(8) as threads:
        return [report for report in threads.map(_ask, folders) if report]


def server(pid: int) -> dict[str, Any]:
    """What `servers` gives for this process. It is empty if that is no running server."""
    sockets = running_folder().glob(f"{pid}-*/control")
    return next(filter(None, (_ask(path.parent) for path in sockets)), {})


def _ask(folder: Path) -> dict[str, Any] | None:
    try:
        with socket.socket(socket.AF_UNIX) as connection, socket_address(folder, "control") as path:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
            with connection.makefile("rb") as answer:
                return dict(json.load(answer))
    except (TimeoutError, BlockingIOError):
        return {"pid": int(folder.name.partition("-")[0]), "unresponsive": True}
    except (OSError, ValueError):  # It has ended.
        return None
