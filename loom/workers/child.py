"""A worker's process. It runs one tool, a call at a time, until its port closes.

The server sends the boot data, then jobs. For each job this sends `begun`, any number of `tell`
and `ask`, then `result`. An unexpected exception sends `crashed` and ends the process.
"""

import os
import sys
from _thread import allocate_lock
from contextlib import suppress
from typing import Any

from loom.workers.execute import Executor, Link
from loom.workers.locate import find
from loom.workers.tracing import traced
from loom_supervisors.channel import Channel, ChannelClosed
from loom_supervisors.processes import end_descendants
from loom_tools import ToolError
from loom_tools.context import Suspended


def main(channel: Channel) -> None:
    code = 0
    try:
        _serve(channel)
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


def _serve(channel: Channel) -> None:
    boot = channel.receive()
    if grants := boot["sandbox"]:
        from loom.sandbox.kernel import enter

        enter(grants)
    executor = Executor(find(boot["function"]), boot["setup"] and find(boot["setup"]), boot)
    asking = allocate_lock()

    def tell(*request: Any) -> None:
        channel.send(["tell", *request])

    def ask(*request: Any) -> Any:
        if request[0] == "environment" and boot["environment"]:  # Spares each command a round trip.
            return boot["environment"]
        with asking:
            channel.send(["ask", *request])
            error, answer = channel.receive()
        if error == "suspended":
            raise Suspended
        if error:
            raise ToolError(answer, error)
        return answer

    link = Link(tell, ask, end_descendants)
    channel.send(["ready"])
    with suppress(ChannelClosed):
        while True:
            job = channel.receive()
            channel.send(["begun"])
            with traced(job["trace"], tell):
                result = executor.run(job, link)
            with asking:  # An answer that a thread of the tool still awaits is not a job.
                channel.send(["result", *result])
    executor.close()
