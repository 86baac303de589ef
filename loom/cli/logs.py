"""Loom's log, on standard error."""

import logging
import os
import queue
import threading
from contextlib import suppress


class _Stderr(logging.Handler):
    """This handler drops lines that nobody reads, so that a full pipe cannot block an actor."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str | threading.Event] = queue.Queue(1000)
        threading.Thread(target=self._write, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def flush(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(written := threading.Event())
            written.wait(0.2)

    def _write(self) -> None:
        while True:
            line = self._lines.get()
            if isinstance(line, threading.Event):
                line.set()
                continue
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="replace"))


def start_logging(level: str) -> None:
    """`level` is for Loom's own lines. Libraries get a say only from warnings up."""
    number = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(
        level=max(number, logging.WARNING), format="%(name)s: %(message)s", handlers=[_Stderr()]
    )
    logging.getLogger("loom").setLevel(number)
