"""One job: an actor that owns a command, and the terminal that it runs on."""

import os
import select
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loom.jobs.log import Log
from loom_supervisors import Actor, Port
from loom_tools import ToolError

_BYTES_A_SECOND = 4e6
"""A job that prints faster is slowed to this, so that it cannot starve the server."""
_WRITE_SECONDS = 2


class Job(Actor):
    """A terminal rather than a pipe, so that programs flush each line and show their prompts."""

    def __init__(self, command: str, launch: list[Any], open_port: Callable[..., Port]) -> None:
        super().__init__()
        self.command = " ".join(command[:200].split())
        self.log = Log()
        self._launch = launch
        self._open_port = open_port
        self._why: str | None = None
        self._typing = threading.Lock()
        """Held to use the terminal's number on another thread than the one that closes it."""

    def on_start(self) -> None:
        self._terminal, theirs = os.openpty()
        try:
            _plain(theirs)
            self._port = self._open_port("loom.jobs.launch:main", output=theirs)
        except BaseException:
            os.close(self._terminal)
            raise
        finally:
            os.close(theirs)
        os.set_blocking(self._terminal, False)
        self.own(self._port.close)
        threading.Thread(target=self._collect, name=self.name, daemon=True).start()
        self._port.send(self._launch)

    def describe(self) -> dict[str, Any]:
        return {"pid": self._port.pid, "command": self.command}

    def end(self, why: str) -> None:
        """TERM for all its processes, then KILL. `log.ending` tells when they have gone."""
        self._why = self._why or why
        self._port.close()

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
        code = self._port.wait()
        assert code is not None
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
