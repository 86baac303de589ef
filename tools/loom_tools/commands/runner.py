"""The runner of unattended programs, which feeds, drains, times, ends and reaps each.

A running command reports progress once a second. When its time is up, its process group gets TERM,
and KILL a second later. What it leaves running is ended when it exits, which on Linux includes
processes that called `setsid`. A command can still set a pager or an editor for itself.
"""

import errno
import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from loom_tools.api.context import Context
from loom_tools.commands.virtual_environment import activation
from loom_tools.errors import ToolError, os_errors
from loom_tools.system.platform import exit_descriptor

Sink = Callable[[bytes], object]

BACKSTOP = 4
"""Seconds that a tool's own time limit should leave the runner for ending a command."""

_ENDING = 2.5
"""The longest that ending a command takes."""
_TERM_GRACE = 1.0
_LAST_WORDS = 0.1
"""How long output may go on after the exit, as from the `tee` in `make > >(tee log)`."""
_PROGRESS_INTERVAL = 1.0
_EXIT_POLL_INTERVAL = 0.002
_CHUNK = 65536

# Git's editors succeed, which accepts its prepared text, so `git rebase --continue` works.
# An empty GIT_ASKPASS also switches off core.askPass and git's use of SSH_ASKPASS.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}


class Exit(NamedTuple):
    """How a command ended."""

    code: int | None
    """The exit code, minus the number of a fatal signal, or None if time ran out."""
    leftovers: int
    """How many of its descendants outlived it, and were ended."""

    def ended(self) -> str:
        plural = "" if self.leftovers == 1 else "es"
        return f"ended {self.leftovers} process{plural} that the command left running"


class Release(NamedTuple):
    """A chance for a command to be freed from its call, and so from every time limit."""

    after: float
    """Seconds from the start. If the time limit is sooner, the chance comes then."""
    attempt: Callable[[int], bool]
    """It takes the command's process group, and returns whether the command is free."""


def unattended(ctx: Context, cwd: Path) -> dict[str, str]:
    """The user's variables, set so that no program waits on a pager, an editor or a password."""
    variables = ctx.host.environment()
    return {**variables, **activation(ctx, cwd, variables), **_UNATTENDED}


def time_allowed(ctx: Context, seconds: float) -> float:
    """`seconds`, or less in a call that another tool made and that must answer sooner."""
    left = max(ctx.time_left(), 0)
    return min(seconds, round(max(left - _ENDING, left / 2), 2))


class Runner:
    """Runs the commands of one call, one after another, within one time limit."""

    def __init__(self, ctx: Context, seconds: float) -> None:
        self._ctx = ctx
        self._started = time.monotonic()
        self.seconds = time_allowed(ctx, seconds)
        self._deadline = self._started + self.seconds
        self._next_report = self._started + _PROGRESS_INTERVAL

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        stdout: Sink,
        stderr: Sink | None = None,
        stdin: str | bytes = "",
        variables: Mapping[str, str] | None = None,
        release: Release | None = None,
    ) -> Exit:
        """Run a program, and return once it and all that it started have ended.

        Without a `stderr` of its own, both streams go to `stdout` in the order written.
        """
        environment = {**unattended(self._ctx, cwd), **(variables or {})}
        data = stdin.encode(errors="replace") if isinstance(stdin, str) else stdin
        process = _start(argv, cwd, environment, fed=bool(stdin), merged=stderr is None)
        with process, closing(_Pipes(process, data, stdout, stderr)) as pipes:
            try:
                if release:
                    chance = min(self._started + release.after, self._deadline)
                    if self._wait(process, pipes, chance) is None and release.attempt(process.pid):
                        self._deadline = math.inf
                code = self._wait(process, pipes, self._deadline)
                if code is None:
                    _end_group(process, pipes, min(_TERM_GRACE, self._ctx.time_left() / 2))
                pipes.drain(_LAST_WORDS)
            finally:
                if process.poll() is None:
                    _signal_group(process, signal.SIGKILL)
                    process.kill()  # It may have left its group.
                    process.wait()
                leftovers = self._ctx.host.end_descendants()
                _signal_group(process, signal.SIGKILL)  # For a sandbox that hides them.
            pipes.drain(_LAST_WORDS)
        return Exit(code, leftovers)

    def _wait(self, process: subprocess.Popen[bytes], pipes: "_Pipes", until: float) -> int | None:
        while process.poll() is None and (now := time.monotonic()) < until:
            if now >= self._next_report:
                self._next_report = now + _PROGRESS_INTERVAL
                elapsed = now - self._started
                self._ctx.progress(round(elapsed, 1), None, f"running for {elapsed:.0f} s")
            pipes.pump(min(until, self._next_report) - now)
        return process.returncode


class _Pipes:
    """Moves bytes to and from one process without ever blocking on it."""

    def __init__(
        self, process: subprocess.Popen[bytes], text: bytes, stdout: Sink, stderr: Sink | None
    ) -> None:
        self._poller = select.poll()
        self._sinks: dict[int, Sink] = {}
        for pipe, sink in (process.stdout, stdout), (process.stderr, stderr):
            if pipe and sink:
                self._sinks[pipe.fileno()] = sink
                self._poller.register(pipe, select.POLLIN)
        self._stdin = process.stdin
        self._unsent = memoryview(text)
        if self._stdin:
            os.set_blocking(self._stdin.fileno(), False)
            self._poller.register(self._stdin, select.POLLOUT)
        # The end of output does not mark the exit, since a descendant may hold the pipe.
        # Linux has a descriptor that does; elsewhere `pump` returns often.
        self._exit = exit_descriptor(process.pid)
        if self._exit is not None:
            self._poller.register(self._exit, select.POLLIN)

    def close(self) -> None:
        if self._exit is not None:
            os.close(self._exit)

    def pump(self, seconds: float) -> None:
        """Wait at most this long for something to happen, and deal with it."""
        if self._exit is None:
            seconds = min(seconds, _EXIT_POLL_INTERVAL)
        for descriptor, _ in self._poller.poll(seconds * 1000):
            if descriptor == self._exit:
                self._poller.unregister(descriptor)
            elif descriptor in self._sinks:
                self._receive(descriptor)
            else:
                self._send(descriptor)

    def drain(self, seconds: float) -> None:
        """Read to the end of the output, for at most this long."""
        until = time.monotonic() + seconds
        while self._sinks and (left := until - time.monotonic()) > 0:
            self.pump(left)

    def _receive(self, descriptor: int) -> None:
        if chunk := os.read(descriptor, _CHUNK):
            self._sinks[descriptor](chunk)
        else:
            self._poller.unregister(descriptor)
            del self._sinks[descriptor]

    def _send(self, descriptor: int) -> None:
        try:
            sent = os.write(descriptor, self._unsent[:_CHUNK])
        except BlockingIOError:
            return
        except BrokenPipeError:
            sent = len(self._unsent)
        self._unsent = self._unsent[sent:]
        if self._stdin and not self._unsent:
            self._poller.unregister(descriptor)
            self._stdin.close()


def _start(
    argv: Sequence[str], cwd: Path, environment: Mapping[str, str], *, fed: bool, merged: bool
) -> subprocess.Popen[bytes]:
    with os_errors(f"Starting {argv[0]} in {cwd}"):
        try:
            return subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env=environment,
                stdin=subprocess.PIPE if fed else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merged else subprocess.PIPE,
                process_group=0,
            )
        except ValueError as error:
            raise ToolError(
                f"The command holds a character that no program can be given: {error}. Remove it."
            ) from error
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE):
                raise ToolError(
                    f"{argv[0]} did not run: the system is out of processes, memory or file "
                    f"descriptors ({error.strerror}). Try again soon.",
                    "unavailable",
                ) from error
            if error.errno != errno.E2BIG:
                raise
            raise ToolError(
                "The command is over the system's limit on arguments (128 KiB each on Linux). "
                "Send long text as `stdin`, or put it in a file.",
                "too_large",
            ) from error


def _end_group(process: subprocess.Popen[bytes], pipes: _Pipes, grace: float) -> None:
    """TERM, then KILL. The grace is for every member: a shell dies before its children tidy up."""
    _signal_group(process, signal.SIGTERM)
    until = time.monotonic() + grace
    while _group_lives(process):
        if time.monotonic() >= until:
            _signal_group(process, signal.SIGKILL)
            return
        pipes.pump(_EXIT_POLL_INTERVAL)


def _group_lives(process: subprocess.Popen[bytes]) -> bool:
    if process.poll() is None:
        return True
    # Orphans come to this process, and count as members until they are reaped.
    with suppress(ChildProcessError):
        while os.waitpid(-process.pid, os.WNOHANG)[0]:
            pass
    return _signal_group(process, 0)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    """Returns whether the signal reached any member."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
        return True
    return False
