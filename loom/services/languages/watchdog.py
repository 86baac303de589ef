"""What ends a language server that has been stopped, has hung, or takes too much memory."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import psutil

from loom.services.languages.connection import Connection, Fail

_INTERVAL = 2.0
_ASLEEP_SECONDS = 2.0
"""How long a server may owe an answer to a ping while it uses no processor time."""
_BUSY_SECONDS = 60.0
"""How long it may owe one while it works."""


class Watchdog:
    def __init__(self, connection: Connection, max_memory: int, fail: Fail) -> None:
        self._connection = connection
        self._max_memory = max_memory
        self._fail = fail
        self._ping: Future[Any] | None = None
        self._pinged_at = self._worked_at = time.monotonic()
        self._cpu_seconds = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def suspect(self, *, can_ping: bool = True) -> None:
        """An answer is late. Find out whether the server is slow, or will never answer."""
        if can_ping and (not self._ping or self._ping.done()):
            self._pinged_at, self._ping = time.monotonic(), self._connection.ping()
        self._check()

    def _watch(self) -> None:
        while True:
            time.sleep(_INTERVAL)
            self._check()

    def _check(self) -> None:
        memory, cpu_seconds, now, runs = 0, 0.0, time.monotonic(), False
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error), process.oneshot():
                if process.status() == psutil.STATUS_STOPPED:
                    self._fail("its process was stopped")
                runs |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                memory += process.memory_info().rss
                cpu_seconds += sum(process.cpu_times()[:4])
        if memory > self._max_memory:
            self._fail(f"it passed its max_memory, of {self._max_memory >> 20:,} MiB")
        if runs or cpu_seconds != self._cpu_seconds:
            self._cpu_seconds, self._worked_at = cpu_seconds, now
        if self._ping and not self._ping.done():
            asleep = now - max(self._worked_at, self._pinged_at)
            if asleep >= _ASLEEP_SECONDS or now - self._pinged_at > _BUSY_SECONDS:
                self._fail("it stopped answering")
