"""A worker's process. It runs one tool, a call at a time, until its port closes.

The server sends the boot data, which this answers with `ready` and what any trial of the sandbox
found. For each job this sends `begun`, any number of `tell` and `ask`, then `result`.
An unexpected exception sends `crashed` and ends the process.

The kernel ties the working folder and the sandbox's grants to inodes, not to paths. So once one of
those paths names another folder, the process leaves before `begun`, and a new one gets the job.
"""

import os
import sys
from _thread import allocate_lock
from contextlib import suppress
from typing import Any

from loom.dispatch.locate import find
from loom.dispatch.workers.execute import OUTDATED, CallHost, Executor
from loom.dispatch.workers.tracing import traced
from loom_supervisors.channel import Channel, ChannelClosed
from loom_supervisors.processes import end_descendants
from loom_tools import ToolError
from loom_tools.api.context import Suspended
from loom_tools.system.heap import Shrinker


def main(channel: Channel) -> None:
    code = 0
    try:
        code = _serve(channel)
    except ChannelClosed:
        pass
    except BaseException as error:
        import traceback

        code = 1
        summary = " ".join(f"{type(error).__name__}: {error}".split())[:2000]
        with suppress(ChannelClosed):
            channel.send(["crashed", f"{summary}\n{traceback.format_exc()}"])
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)  # A thread that the tool left must not keep the process.


def _serve(channel: Channel) -> int:
    boot = channel.receive()
    grants, workspace = boot["sandbox"], boot["workspace"]
    paths = grants["writable"] if grants else []
    if workspace:
        paths = [workspace["root"], *paths]
    inodes, code = _inodes(paths), 0
    faults = None
    if grants:
        from loom.project.sandbox.kernel import enter

        enter(grants)
        if boot["trial"]:
            from loom.project.sandbox import trial

            faults = trial.faults(boot["environment"])
    executor = Executor(find(boot["function"]), boot["setup"] and find(boot["setup"]), boot)
    asking = allocate_lock()

    def tell(*request: Any, **keywords: Any) -> None:
        channel.send(["tell", request, keywords])

    def ask(*request: Any, **keywords: Any) -> Any:
        if request[0] == "environment" and boot["environment"]:  # Spares each command a round trip.
            return boot["environment"]
        with asking:
            channel.send(["ask", request, keywords])
            error, answer, facts = channel.receive()
        if error == "suspended":
            raise Suspended
        if error:
            raise ToolError(answer, error, facts=facts)
        return answer

    link, shrinker = CallHost(tell, ask, end_descendants), Shrinker(channel.fileno())
    channel.send(["ready", faults])
    with suppress(ChannelClosed):
        while True:
            job = channel.receive()
            if _inodes(paths) != inodes:
                code = OUTDATED
                break
            channel.send(["begun"])
            with traced(job["trace"], tell):
                result = executor.run(job, link)
            with asking:  # An answer that a thread of the tool still awaits is not a job.
                channel.send(["result", *result])
            del job, result
            if boot["built_in"]:  # A user's tool may hold so much that a collection takes long.
                shrinker.shrink_if_idle()
    executor.close()
    return code


def _inodes(paths: list[str]) -> dict[str, tuple[int, int]]:
    """The inodes of the paths that exist. This process holds them, so no number is used again."""
    found = {}
    for path in paths:
        if os.access(path, os.F_OK):  # Most are missing, and an exception costs more.
            with suppress(OSError):
                status = os.stat(path)
                found[path] = status.st_dev, status.st_ino
    return found
