"""A worker's process that passes to a service in mid-call, with all that runs under it."""

from collections.abc import Callable
from typing import Any

from loom_supervisors import Port
from loom_tools import Result


class Handover(Exception):
    """Raised by a request's handler, to take the process that asked and answer the call for it.

    `take` owns the port once it has returned the call's result, and the worker starts another
    process for its next call. If it raises ToolError, the tool gets that error and goes on.
    """

    def __init__(self, take: Callable[[Port], Result]) -> None:
        super().__init__()
        self.take = take


def follow(port: Port, told: Callable[..., Any]) -> Result:
    """Let the tool in a process that was taken go on, and wait for what it returns.

    `told` gets the arguments of each `Request.tell`. Whatever the tool asks for is refused, since
    its call is over. Raises ChannelClosed if the process ends first.
    """
    port.send([None, Result(), {}])
    while True:
        kind, *fields = port.receive()
        if kind == "result":
            return Result(*fields)
        if kind == "crashed":
            return Result(fields[0], error="crashed")
        if kind == "ask":
            port.send(["unavailable", "The call has been answered.", {}])
        elif fields[0][0] == "service":
            told(*fields[0][2])
