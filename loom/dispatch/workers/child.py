"""A worker's process. It runs the tools of one pool, a call at a time, until its port closes.

The server sends the boot data, which this answers with `ready` and what any trial of the sandbox
found, and then with `set_up` if there is a `setup`. For each job this sends `begun`, any number of
`tell` and `ask`, then `result`. In a shared pool, a nested call's `ask` may be sent jobs before its
answer. An unexpected exception sends `crashed`, or `out_of_memory`, and ends the process.

The kernel ties the working folder and the sandbox's grants to inodes, not to paths. So once one of
those paths names another folder, the process leaves before `begun`, and a new one gets the job.

A link in the place of the project or of a `[shell] writable` folder is not granted. A job that is
already running keeps its old grants.
"""

import os
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from loom.dispatch.locate import find
from loom.dispatch.workers.execute import OUTDATED, CallHost, Data, Executor
from loom.dispatch.workers.failures import summary
from loom.dispatch.workers.state import WorkerState
from loom.dispatch.workers.tracing import traced
from loom_supervisors.channel import Channel, ChannelClosed
from loom_supervisors.processes import end_descendants
from loom_tools import ToolError
from loom_tools.api.context import Suspended
from loom_tools.system.heap import Shrinker


def main(channel: Channel) -> None:
    with _ending_on_failure(channel, {}):
        boot = channel.receive()
    with _ending_on_failure(channel, boot):
        code = _serve(channel, boot)
    _leave(code)


@contextmanager
def _ending_on_failure(channel: Channel, boot: Data) -> Iterator[None]:
    """The process ends in the block's place, so no tool that called it can catch the failure."""
    try:
        yield
    except ChannelClosed:
        _leave(0)
    except BaseException as error:
        import traceback

        with suppress(ChannelClosed):
            if isinstance(error, MemoryError) and boot.get("memory_mb"):
                channel.send(["out_of_memory"])
            else:
                channel.send(["crashed", f"{summary(error)}\n{traceback.format_exc()}"])
        _leave(1)


def _leave(code: int) -> NoReturn:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)  # A thread that the tool left must not keep the process.


def _serve(channel: Channel, boot: Data) -> int:
    grants, workspace = boot["sandbox"], boot["workspace"]
    paths = grants["writable"] if grants else []
    if workspace:
        paths = [workspace["root"], *paths]
    inodes, code = _inodes(paths), 0
    faults = is_outgrown = None
    if grants:
        from loom.project.sandbox.kernel import enter, outgrown

        # A user's tool keeps its process, since its `setup` may be slow.
        is_outgrown = outgrown(grants, by_new_files=boot["built_in"])
        enter(grants)
        if boot["trial"]:
            from loom.project.sandbox import trial

            faults = trial.faults(boot["environment"])
    state, setup = WorkerState(None), boot["setup"] and find(boot["setup"])

    def tell(*request: Any, **keywords: Any) -> None:
        channel.send(["tell", request, keywords])

    conversation = _Conversation(channel, boot, _executors(boot, state), tell)
    if boot["config"]:
        from loom.dispatch.config import unpack

        state.config = unpack(boot["config"])
    _check_memory(boot)
    shrinker = Shrinker(channel.fileno())
    channel.send(["ready", faults])
    if setup:
        state.set_up(setup)
        _check_memory(boot)
        channel.send(["set_up"])
    with suppress(ChannelClosed):
        while True:
            job = channel.receive()
            if _inodes(paths) != inodes or (is_outgrown and is_outgrown()):
                code = OUTDATED
                break
            channel.send(["begun"])
            conversation.run(job)
            del job
            if boot["built_in"]:  # A user's tool may hold so much that a collection takes long.
                shrinker.shrink_if_idle()
    state.close()
    return code


def _executors(boot: Data, state: WorkerState) -> dict[str, Executor]:
    common = {key: boot[key] for key in ("memory_mb", "settings")}  # With the sandbox's grants.
    return {
        name: Executor(find(own["function"]), state, own | common, list(map(find, own["errors"])))
        for name, own in boot["tools"].items()
    }


class _Conversation:
    """The exchanges with the server during jobs. Any thread of a tool may tell or ask."""

    def __init__(
        self,
        channel: Channel,
        boot: Data,
        executors: dict[str, Executor],
        tell: Callable[..., None],
    ) -> None:
        self._channel = channel
        self._boot = boot
        self._executors = executors
        self._asking = allocate_lock()
        """Allows one request to the server at a time, since a tool may have threads."""
        self._tell = tell
        self._host = CallHost(tell, self._ask, end_descendants)

    def run(self, job: Data) -> None:
        with traced(job["trace"], self._tell):
            result = self._executors[job["tool"]].run(job, self._host)
        _check_memory(self._boot)
        with self._asking:  # An answer that a thread of the tool still awaits is not a job.
            self._channel.send(["result", *result])

    def _ask(self, *request: Any, **keywords: Any) -> Any:
        if request[0] == "environment" and self._boot["environment"]:
            return self._boot["environment"]  # It spares each command a round trip.
        with self._asking:
            self._channel.send(["ask", request, keywords])
            while isinstance(message := self._channel.receive(), dict):
                # The job has the channel to itself, under a lock of its own.
                with _ending_on_failure(self._channel, self._boot):
                    _Conversation(self._channel, self._boot, self._executors, self._tell).run(
                        message
                    )
        error, answer, facts = message
        if error == "suspended":
            raise Suspended
        if error:
            raise ToolError(answer, error, facts=facts)
        return answer


def _check_memory(boot: Data) -> None:
    if limit := boot["memory_mb"]:
        from loom.dispatch.workers.memory import peak_mb

        if peak_mb() > limit:
            raise MemoryError


def _inodes(paths: list[str]) -> dict[str, tuple[int, int]]:
    """The inodes of the paths that exist. This process holds them, so no number is used again."""
    found = {}
    for path in paths:
        if os.access(path, os.F_OK):  # Most are missing, and an exception costs more.
            with suppress(OSError):
                status = os.stat(path)
                found[path] = status.st_dev, status.st_ino
    return found
