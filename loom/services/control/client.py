"""Finding the user's running servers."""

import json
import socket
from pathlib import Path
from typing import Any

from loom.project.scratch import running_folder
from loom_tools.system.platform import socket_address

_PATIENCE = 0.8


def servers(pid: int | None = None) -> list[dict[str, Any]]:
    """Each one's `server_info`, with `pid`, `started`, `transport`, `calls` and `restarts`.

    Each answers on a socket in its own folder under `running` in the state folder. One that is
    frozen has only `pid`, and `unresponsive`. Given `pid`, no other process is asked.
    """
    from concurrent.futures import ThreadPoolExecutor

    folders = sorted(path.parent for path in running_folder().glob(f"{pid or '*'}-*/control"))
    with ThreadPoolExecutor(8) as threads:
        return [report for report in threads.map(_ask, folders) if report]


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
