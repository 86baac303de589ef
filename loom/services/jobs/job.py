"""One job: an actor that owns a command, and the terminal that it runs on."""

import os
import select
import termios
import threading
import time
import tty
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from loom.project.port_owner import PortOwner
from loom.services.jobs.log import Log
from loom_supervisors import ChannelClosed, Port, shortage
from loom_tools import Result, ToolError

_BYTES_A_SECOND = 4e6
"""A job that prints faster is slowed to this, so that it cannot starve the server."""
_WRITE_SECONDS = 2
_LAUNCH = "loom.services.jobs.launch:main"


class Job(PortOwner):
    """A terminal rather than a pipe, so that programs flush each line and show their prompts."""

    def __init__(
        self,
        command: str,
        launch: list[Any],
        open_port: Callable[..., Port],
        report: Callable[[], Result],
    ) -> None:
        super().__init__()
        self.command = " ".join(command[:200].split())
        self.log = Log()
        self.effects = Result()
        """What it changed, from its end until someone has been told."""
        self._report = report
        self._launch = launch
        self._open_port = open_port
        self._exit_code: Future[int] = Future()
        self._why: str | None = None
        self._typing = threading.Lock()
        """Held to use the terminal's number on another thread than the one that closes it."""

    def on_start(self) -> None:
        """Return once its process is about to become the command."""
        super().on_start()
        self._terminal, theirs = os.openpty()
        with ExitStack() as on_failure:
            on_failure.callback(os.close, self._terminal)
            try:
                _plain(theirs)
                # No local names the port, or a failure's traceback would keep its descriptors.
                self._adopt(self._open_port(_LAUNCH, output=theirs)).monitor(
                    self._exit_code.set_result
                )
            finally:
                os.close(theirs)
            os.set_blocking(self._terminal, False)
            threading.Thread(target=self._collect, name=self.name, daemon=True).start()
            on_failure.pop_all()
        if failure := self._port and self._launch_on(self._port):
            raise ChildProcessError(failure)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "command": self.command}

    def end(self, why: str) -> None:
        """TERM for all its processes, then KILL. `log.ending` tells when they have gone."""
        self._why = self._why or why
        if port := self._port:
            port.close()

    def type(self, text: str) -> None:
        data = memoryview(text.encode(errors="replace"))
        deadline = time.monotonic() + _WRITE_SECONDS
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
        poller = select.poll()
        poller.register(self._terminal, select.POLLIN)
        while True:
            poller.poll()
            try:
                chunk = os.read(self._terminal, 1 << 16)
            except BlockingIOError:
                continue
            except OSError:
                chunk = b""
            if not chunk:
                break
            self.log.add(chunk)
            time.sleep(len(chunk) / _BYTES_A_SECOND)
        code = self._exit_code.result()
        self.effects = self._report()
        with self._typing:
            os.close(self._terminal)
            self.log.end(self._why or f"exit code {code if code >= 0 else 128 - code}")
        self.finish()


def _plain(terminal: int) -> None:
    """No echo, no added carriage returns, and wide lines. Ctrl-D still ends the input."""
    mode = termios.tcgetattr(terminal)
    mode[tty.LFLAG] &= ~termios.ECHO
    mode[tty.OFLAG] &= ~termios.OPOST
    mode[tty.IFLAG] &= ~termios.IXON
    termios.tcsetattr(terminal, termios.TCSANOW, mode)
    termios.tcsetwinsize(terminal, (50, 200))
