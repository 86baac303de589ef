"""`--log FILE`: one JSON line a call.

`ts` is in epoch milliseconds, and `error` is the failure's kind, or `cancelled`.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from loom import telemetry
from loom.errors import SettingsError


@contextmanager
def call_log(path: str | None) -> Iterator[None]:
    """Each line is one append, so several servers can share the file."""
    if not (path := path or os.environ.get("LOOM_MCP_LOG")):
        yield
        return
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    try:
        if os.path.exists(path) and not os.isatty(1) and os.path.samefile(path, "/dev/stdout"):
            raise SettingsError(f"The log {path} is standard output. Name another file.")
        descriptor = os.open(os.path.expanduser(path), flags, 0o600)
    except OSError as error:
        raise SettingsError(f"The log {path} cannot be opened: {error.strerror}.") from error

    def write(_: str, measurements: dict[str, Any], metadata: dict[str, Any]) -> None:
        line = {
            "ts": time.time_ns() // 1_000_000,
            "tool": metadata["tool_name"],
            "duration_ms": round(measurements["duration_ms"], 3),
            "ok": metadata["ok"],
        }
        if metadata["error"]:
            line["error"] = metadata["error"]
        if "caller" in metadata:
            line["caller"] = metadata["caller"]
        with suppress(OSError):  # A full disk costs lines, not the log.
            os.write(descriptor, f"{json.dumps(line)}\n".encode())

    telemetry.attach(f"loom.log.{descriptor}", "tool.execute", write)
    try:
        yield
    finally:
        telemetry.detach(f"loom.log.{descriptor}")
        os.close(descriptor)
