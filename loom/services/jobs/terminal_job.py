"""A job on a terminal of its own, so that programs flush each line and show their prompts.

That is its controlling terminal, so `/dev/tty` works. It has `TERM=dumb`. `shell`'s `stdin` is
typed at once, and the input stays open.

The job is accepting input when one of its threads is in a system call that waits for the terminal,
all earlier input has been read, and its output has gone quiet. That can be told only on Linux for
x86-64 and ARM64, and only of a program that /proc shows.
"""

import os
import select
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from loom.services.jobs.job import Activity, Job
from loom.services.jobs.log import Log
from loom_supervisors import ChannelClosed, Port, shortage
from loom_tools import Result, ToolError
from loom_tools.commands import pipelines
from loom_tools.system import job_threads

_WRITE_SECONDS = 2
_LAUNCH = "loom.services.jobs.launch:main"
_QUIET, _QUIET_WHILE_BUSY = 0.1, 1.0
"""Seconds of silence after which a program that watches its input is taken to wait for it."""


class TerminalJob(Job):
    def __init__(
        self,
        command: str,
        log: Log,
        report: Callable[[], Result],
        launch: list[Any],
        open_port: Callable[..., Port],
        watching: dict[str, str],
    ) -> None:
        """`watching` is what `pipelines.watch` gave."""
        super().__init__(command, log, report)
        self._launch = launch
        self._open_port = open_port
        self._watching = watching
        self._typing = threading.Lock()
        """Held to use the terminal's number, which the collecting thread closes in the end."""

    def on_start(self) -> None:
        """Return once its process is about to become the command."""
        super().on_start()
        self._terminal, theirs = os.openpty()
        with ExitStack() as on_failure:
            on_failure.callback(os.close, self._terminal)
            try:
                _plain(theirs)
                self._device = os.ttyname(theirs)
                # No local names the port, or a failure's traceback would keep its descriptors.
                self._adopt(self._open_port(_LAUNCH, output=theirs, terminal=True)).monitor(
                    self._exit_code.set_result
                )
            finally:
                os.close(theirs)
            os.set_blocking(self._terminal, False)
            self._start_collecting()
            on_failure.pop_all()
        if failure := self._port and self._launch_on(self._port):
            raise ChildProcessError(failure)

    def type(self, text: str) -> None:
        data = memoryview(text.encode(errors="replace"))
        deadline = time.monotonic() + _WRITE_SECONDS
        self.log.mark()
        while data:
            with self._typing, suppress(OSError):
                if self.log.ending or time.monotonic() > deadline:
                    said = "has ended" if self.log.ending else "is not reading its input"
                    raise ToolError(
                        f"The job {said}, so {len(data):,} bytes were not sent.", "io_error"
                    )
                data = data[os.write(self._terminal, data) :]
            if data:
                time.sleep(0.005)

    def interrupt(self) -> None:
        """The terminal makes a signal of the key, unless the program has asked for raw keys."""
        with suppress(ToolError):
            self.type("\x03")
            return
        if not self.log.ending:
            raise ToolError('Its terminal is full of unread input. Use action="stop".', "io_error")

    def activity(self) -> Activity:
        """It looks along the way that a line takes: the input, the program, then the output.

        In any other order, a reply that is on its way could be missed at each place.
        """
        with self._typing:
            if self.log.ending or not ((port := self._port) and port.pid):
                return super().activity()
            unread_input = self._has_unread_input()
            reading, busy = job_threads.survey(port.pid, self._device)
            quiet = 0 if _is_readable(self._terminal) else self.log.quiet()
        settled = quiet >= (_QUIET_WHILE_BUSY if busy else _QUIET)
        return Activity(quiet, settled and not unread_input and reading, busy, unread_input)

    def _has_unread_input(self) -> bool:
        with suppress(OSError):
            theirs = os.open(self._device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                return _is_readable(theirs)
            finally:
                os.close(theirs)
        return False

    def _launch_on(self, port: Port) -> str | None:
        """Hand over the command. Returns why it will not run, if it will not."""
        with suppress(ChannelClosed):
            port.send(self._launch)
            port.receive()
            return None
        port.close()
        ended = f"its process {Port.explain(self._exit_code.result())}"
        last_words = self.log.unread().strip().rpartition("\n")[2]
        return shortage(port.start_error) or f"{ended}. {last_words}".strip()

    def _collect(self) -> None:
        """The keeper holds the terminal too, so its end comes when every process has gone."""
        while True:
            _is_readable(self._terminal, milliseconds=None)
            with self._typing:  # So that `activity` finds output either there or in the log.
                try:
                    chunk = os.read(self._terminal, 1 << 16)
                except BlockingIOError:
                    continue
                except OSError:
                    chunk = b""
                if not chunk:
                    break
                self.log.add(chunk)
            self._pace(chunk)
        code = self._exit_code.result()
        self.failed_stages = pipelines.failed_stages(self._watching)
        self.effects = self._report()
        with self._typing:
            os.close(self._terminal)
            self.log.end(self._ending(code))
        self.finish()


def _is_readable(descriptor: int, milliseconds: int | None = 0) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(milliseconds))


def _plain(terminal: int) -> None:
    """No echo, no added carriage returns, and wide lines. Ctrl-C and Ctrl-D work as usual."""
    mode = termios.tcgetattr(terminal)
    mode[tty.LFLAG] &= ~termios.ECHO
    mode[tty.OFLAG] &= ~termios.OPOST
    mode[tty.IFLAG] &= ~termios.IXON
    # Nothing would resume a job that Ctrl-Z had stopped.
    mode[tty.CC][termios.VSUSP] = os.fpathconf(terminal, "PC_VDISABLE")
    termios.tcsetattr(terminal, termios.TCSANOW, mode)
    termios.tcsetwinsize(terminal, (50, 200))
