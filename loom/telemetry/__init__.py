"""Events that a server emits, and the handlers that hear them.

`tool.execute`: measurements `duration_ms`; metadata `tool_name`, `ok`, `error`, `client`, and
for a named or verified token, `caller`.
`worker.restart`: measurements `count`; metadata `tool_name`, `reason`.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any

Handler = Callable[[str, dict[str, Any], dict[str, Any]], object]

log = logging.getLogger("loom")

_lock = threading.Lock()
"""Guards the handlers, none of which runs under it."""
_handlers: dict[str, tuple[str, Handler]] = {}


def attach(id: str, event: str, handler: Handler) -> None:
    """Call `handler(event, measurements, metadata)` at each `event`, on the thread that emits it.

    Keep it quick. If it raises, it is detached.
    """
    with _lock:
        if id in _handlers:
            raise ValueError(f"A handler is attached as {id!r}. Detach it, or choose another id.")
        _handlers[id] = event, handler


def detach(id: str) -> bool:
    """Remove the handler with this id. Returns whether there was one."""
    with _lock:
        return _handlers.pop(id, None) is not None


def emit(event: str, measurements: dict[str, Any], metadata: dict[str, Any]) -> None:
    for id, (wanted, handler) in _handlers.copy().items():
        if wanted == event:
            try:
                handler(event, dict(measurements), dict(metadata))
            except BaseException:
                detach(id)
                log.exception("The telemetry handler %r failed, and is detached", id)
