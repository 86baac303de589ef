"""A port: an OS process that belongs to its owner, and dies with it even after `kill -9`.

A port that cannot be made raises the system's error and leaves nothing. If the keeper starts but
cannot fork, the port ends with code 127, and `start_error` holds the error. A `module:function` is
found on the owner's `sys.path`.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import IO, Any, Protocol

from loom_supervisors.channel import Channel
from loom_supervisors.processes import end_session


class Keeper(Protocol):
    """The process that a port's child runs under."""

    pid: int

    def send_signal(self, number: int, /) -> None: ...

    def wait(self) -> int: ...


def import_path() -> list[str]:
    """This process's `sys.path`, for a child with another working folder."""
    return [os.path.abspath(entry) for entry in sys.path if entry]


def python_running(module: str, arguments: str = "") -> list[str]:
    """The command that calls `main` in one of this package's modules."""
    # -P and the owner's own path: a file in the working folder must not shadow a module.
    path = import_path()
    boot = f"import sys; sys.path[:] = {path!r}; from loom_supervisors.{module} import main"
    return [sys.executable, "-P", "-c", f"{boot}; main({arguments})"]


class Port:
    """Start a process under a keeper, which ends all its descendants when the port closes.

    `target` is `"module:function"`, which a new Python calls with the Channel that `send`
    and `receive` talk to, or a command line, whose input and output are `port.socket`.
    Whatever else the process prints goes to `output`: by default, this one's standard error.
    With `terminal`, that is a pseudo-terminal, and becomes the process's controlling terminal.
    """

    def __init__(
        self,
        target: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        output: int | IO[Any] = 2,
        terminal: bool = False,
    ) -> None:
        if not target or (isinstance(target, str) and ":" not in target):
            raise ValueError(
                f'A port runs "module:function" or a list of arguments, not {target!r}.'
            )
        self.pid: int | None = None
        """The child's, as soon as the keeper has reported it."""
        self.start_error: OSError | None = None
        """Why the keeper could not fork the child, once the port has ended for that reason."""
        self._ended: Future[int] = Future()
        if env is not None and "LOOM_PORTABLE" in os.environ:  # The keeper needs it too.
            env = {**env, "LOOM_PORTABLE": os.environ["LOOM_PORTABLE"]}
        mode = ["call", target] if isinstance(target, str) else ["exec", *target]
        with ExitStack() as on_failure:
            with ExitStack() as handed_over:
                self._lifeline, their_lifeline = self._connect(on_failure, handed_over)
                self.socket, their_socket = self._connect(on_failure, handed_over)
                ends = their_lifeline, their_socket
                self._keeper = self._start_keeper(ends, mode, cwd, env, output, terminal)
            on_failure.callback(self._watch)  # With no thread to reap the keeper, this one must.
            on_failure.callback(self.close)
            self._channel = Channel(self.socket.fileno())
            threading.Thread(
                target=self._watch, name=f"port {self._keeper.pid}", daemon=True
            ).start()
            on_failure.pop_all()

    @property
    def alive(self) -> bool:
        return not self._ended.done()

    def send(self, message: Any) -> None:
        self._channel.send(message)

    def receive(self) -> Any:
        """The next message. Raises ChannelClosed when the child ends or the port is closed."""
        return self._channel.receive()

    def monitor(self, notify: Callable[[int], object]) -> None:
        """Call `notify` with the exit code, once the child and all its descendants are gone."""
        self._ended.add_done_callback(lambda ended: notify(ended.result()))

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit code, negative for a signal. None means that the time ran out."""
        try:
            return self._ended.result(timeout)
        except TimeoutError:
            return None

    def close(self) -> None:
        """Have everything ended: TERM, then KILL a second later. This does not wait."""
        _shut(self._lifeline, socket.SHUT_WR)
        _shut(self.socket, socket.SHUT_RDWR)
        self._keeper.send_signal(signal.SIGCONT)  # A stopped keeper would never notice.

    def stop(self, grace: float = 1) -> int | None:
        """End the child's input, give it `grace` seconds to leave, then close and wait."""
        _shut(self.socket, socket.SHUT_WR)
        self.wait(grace)
        self.close()
        return self.wait(4)

    @staticmethod
    def explain(code: int) -> str:
        """An exit code in words."""
        if code >= 0:
            return f"exited with code {code}"
        with suppress(ValueError):
            return f"was killed by {signal.Signals(-code).name}"
        return f"was killed by signal {-code}"

    def _start_keeper(
        self,
        ends: Sequence[socket.socket],
        target: list[str],
        cwd: str | None,
        env: Mapping[str, str] | None,
        output: int | IO[Any],
        terminal: bool,
    ) -> Keeper:
        """`ends` are the keeper's, of the lifeline and of the channel."""
        descriptors = [end.fileno() for end in ends]
        python = python_running("keeper", "terminal=True" if terminal else "")
        return subprocess.Popen(
            [*python, *map(str, descriptors), *target],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=cwd,
            env=env,
            pass_fds=descriptors,
            start_new_session=True,
        )

    def _connect(self, on_failure: ExitStack, handed_over: ExitStack) -> list[socket.socket]:
        """Make a socket pair: this process's end, and the keeper's."""
        ours, theirs = socket.socketpair()
        on_failure.enter_context(ours)
        handed_over.enter_context(theirs)
        # Closed only with the object, so that no thread is left with a number that is reused.
        weakref.finalize(self, ours.close).atexit = False
        for end in ours, theirs:
            end.setblocking(True)  # Whatever a host has passed to socket.setdefaulttimeout.
        return [ours, theirs]

    def _watch(self) -> None:
        code = None
        with suppress(ValueError, OSError), self._lifeline.makefile("rb") as reports:
            if (number := int(reports.readline())) > 0:
                self.pid = number
            else:
                self.start_error = OSError(-number, os.strerror(-number))
            code = int(reports.readline())
        # A dying keeper closes the lifeline before it gives up its child. If `end_session` had
        # stopped the child by then, the kernel would hang it up, and its orphans would escape.
        keeper_code = self._keeper.wait()
        if code is None:  # The keeper itself was killed, so its work falls to this thread.
            end_session(self._keeper.pid, self.pid)
        _shut(self.socket, socket.SHUT_RD)
        code = keeper_code if code is None else code
        self._ended.set_result(code)
        # A future keeps its callbacks, and those that name this port would keep its descriptors.
        bare: Future[int] = Future()
        bare.set_result(code)
        self._ended = bare


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
