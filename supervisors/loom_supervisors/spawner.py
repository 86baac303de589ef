"""A spawner: the actor of a process that ports are forked from, so that they start at once.

A fork has the limits and the umask that the owner had when the spawner's process started. Its
keeper watches the port's owner, not the spawner. Once the spawner's process has died, though, a
keeper that a signal stops is not continued when its owner is killed.
"""

import json
import os
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from loom_supervisors.actor import Actor
from loom_supervisors.port import Port, import_path, python_running
from loom_supervisors.processes import send, wait_for_leader
from loom_supervisors.spawning import PID_DIGITS

_PATIENCE = 5
"""Seconds that a port waits for its fork. After that the spawner's process is taken to be stuck."""


class Spawner(Actor):
    """Its process has `modules` imported, and shares their memory with every port that it forks.

    That process starts on first need, or `at_once`. A port does not depend on it once it has
    started, and starts a new Python if it cannot be forked, so a spawner's death fails nothing.
    """

    def __init__(
        self, modules: Sequence[str], env: Mapping[str, str], at_once: bool = False
    ) -> None:
        """The first of `modules` is imported before any fork, and the rest while no port waits.

        Importing them must start no thread. `env` is the process's, which every fork can read.
        """
        super().__init__()
        self.env = env
        self._modules = modules
        self._at_once = at_once
        self._has_ended = threading.Event()
        self._starting = threading.Lock()
        """Ensures that the process is started once."""
        self._process: subprocess.Popen[bytes] | None = None
        self._requests: socket.socket | None = None

    def open_port(self, target: str, *, cwd: str, env: Mapping[str, str], output: int = 2) -> Port:
        """As `Port`, for a `"module:function"`. Any thread may call it."""
        try:
            return _ForkedPort(self, target, cwd=cwd, env=env, output=output)
        except (OSError, RuntimeError):
            return Port(target, cwd=cwd, env=env, output=output)

    def ask_for_fork(self, descriptors: list[int]) -> None:
        """For a port's own use."""
        socket.send_fds(self._socket(), [b"!"], descriptors)

    def _socket(self) -> socket.socket:
        """The socket that the process listens on. The first use starts that process."""
        with self._starting:
            if not self.alive:
                raise ChildProcessError(f"{self.name} has ended.")
            if not self._requests:
                self._requests = self._start_process()
            return self._requests

    @property
    def pid(self) -> int | None:
        """That of its process, which outlasts this actor until the last of its ports has ended."""
        return self._process.pid if self._process and self._process.returncode is None else None

    def end_process(self, grace: float = 0) -> None:
        """Kill the process, unless it leaves within `grace` seconds. Its ports go on."""
        if process := self._process:
            if not self._has_ended.wait(grace):
                process.kill()
            self._has_ended.wait(1)

    def describe(self) -> dict[str, Any]:
        return {"pid": self.pid}

    def on_start(self) -> None:
        if self._at_once:
            with suppress(OSError, RuntimeError):  # A shortage. The first port tries again.
                self._socket()

    def on_message(self, code: int) -> None:
        raise ChildProcessError(f"its process {Port.explain(code)}")

    def _reap(self, process: "subprocess.Popen[bytes]") -> None:
        code = process.wait()
        self._has_ended.set()
        self.tell(code)

    def _start_process(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        ours.settimeout(_PATIENCE)
        theirs.setblocking(True)  # Whatever a host has passed to socket.setdefaulttimeout.
        with ExitStack() as on_failure, theirs:
            on_failure.enter_context(ours)
            arguments = str(theirs.fileno()), str(os.getpid()), *self._modules
            process = subprocess.Popen(
                [*python_running("spawning"), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=2,
                cwd="/",
                env=self.env,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            on_failure.callback(process.wait)
            on_failure.callback(process.kill)
            name = f"spawner {process.pid}"
            threading.Thread(target=self._reap, args=[process], name=name, daemon=True).start()
            on_failure.pop_all()
        # Closed only with the object, so that no thread is left with a number that is reused.
        weakref.finalize(self, ours.close).atexit = False
        self._process, self._requests = process, ours
        self.own(self._let_go)
        return ours

    def _let_go(self) -> None:
        """Its process then ends with the last of its keepers."""
        if self._requests and self._process:
            with suppress(OSError):
                self._requests.shutdown(socket.SHUT_RDWR)
            self._process.send_signal(signal.SIGCONT)


class _ForkedKeeper:
    """What a port needs of a `Popen`, for a keeper that is not this process's child."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._has_ended = False

    def send_signal(self, number: int) -> None:
        if not self._has_ended:
            send(self.pid, number)

    def wait(self) -> int:
        """The code matters only if the keeper reported none, and only a kill stops it doing so."""
        wait_for_leader(self.pid)
        self._has_ended = True
        return -signal.SIGKILL


class _ForkedPort(Port):
    def __init__(self, spawner: Spawner, target: str, **options: Any) -> None:
        self._spawner: Spawner | None = spawner
        super().__init__(target, **options)

    def _start_keeper(
        self,
        ends: Sequence[socket.socket],
        target: list[str],
        cwd: str | None,
        env: Mapping[str, str] | None,
        output: Any,
        terminal: bool,
    ) -> _ForkedKeeper:
        spawner, self._spawner = self._spawner, None
        assert spawner and env is not None
        request: dict[str, Any] = {"target": target[1], "cwd": cwd, "path": import_path()}
        # Only what differs, since each variable that a fork sets costs it memory.
        request["set"] = dict(env.items() - spawner.env.items())
        request["unset"] = list(spawner.env.keys() - env.keys())
        try:
            spawner.ask_for_fork([*(end.fileno() for end in ends), output])
            for end in ends:  # Or this process would not see the lifeline close.
                end.close()
            self._lifeline.settimeout(_PATIENCE)
            self._lifeline.sendall(json.dumps(request).encode() + b"\n")
            pid = self._lifeline.recv(PID_DIGITS)
            self._lifeline.settimeout(None)
        except TimeoutError:
            spawner.end_process()
            raise
        if not pid:
            raise ChildProcessError("The spawner forked no keeper.")
        return _ForkedKeeper(int(pid))
