"""One call, from the moment that it enters the router until its answer."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from opentelemetry import context

from loom.dispatch.channel import Channel
from loom.dispatch.loan import Loan
from loom.dispatch.schema.output import Output
from loom.project.reach.allowances import Allowance
from loom_tools import Caller, Result
from loom_tools.api.budget import DEFAULT, Budget
from loom_tools.api.content import valid
from loom_tools.api.definition import Options

Progress = Callable[[float, float | None, str | None], None]

BOOT_SECONDS = 30
"""How far past a call's deadline its process may take to start."""


class Peer(Protocol):
    """The client behind a call. Workers use it from their own threads."""

    @property
    def suspended(self) -> bool:
        """The client must answer a question and send its request again, so the call should stop."""

    def log(self, level: str, message: str) -> None: ...

    def can_ask(self, method: str) -> bool: ...

    def ask(self, call: "Call", questions: list[list[Any]]) -> list[dict[str, Any]]:
        """As `Host.ask`."""


@dataclass(eq=False)
class Call:
    tool: str
    arguments: dict[str, Any]
    client: str = ""
    protocol: str | None = None
    on_progress: Progress | None = None
    parent: "Call | None" = None
    """The call whose tool made this one."""
    internal: bool = False
    """Made by Loom itself, so it may reach a route that is not listed."""
    by_user: bool = False
    """Typed by the user on the command line, and not made by a model."""
    claim: str | None = None
    """The id of a claim that its writes are made under."""
    scope: str | None = None
    """The project-relative path that it may read. With one, it may change nothing."""
    seconds: float | None = None
    """How long it may wait for a worker, and again how long it may run. The tool's, if less."""
    peer: Peer | None = None
    channel: Channel | None = None
    """What carries its notifications, and an upstream's questions, to its client."""
    returns: str = "tool"
    """Whose kind of value the function returns: a "tool", a "resource" or a "prompt"."""
    trace: context.Context = field(default_factory=context.get_current)
    """The caller's, and once the router has opened this call's span, that span's."""
    once: tuple[Allowance, ...] = ()
    """What the user has allowed for this call alone."""
    caller: Caller | None = None
    """Whose named or verified token it came with. None is the server's owner."""

    reply: "Future[Result]" = field(init=False)
    job: "Future[Result] | None" = field(init=False, default=None)
    """Its place in a pool or at an upstream. Cancelling it ends the work."""
    answer: "Future[Result] | None" = field(init=False, default=None)
    """What its tool answered, where middleware stands between that and the reply."""
    session: str = field(init=False, default="")
    """What tells its client from another of the same name, where a transport has several."""
    budget: Budget = field(init=False, default=DEFAULT)
    """How large its result may be. Only a call from an MCP client has another than the default."""
    size: int = field(init=False, default=0)
    """The bytes of memory that its arguments take."""
    deadline: float = field(init=False, default=math.inf)
    booting: bool = field(init=False, default=False)
    """Its worker waits for a new process or a service, which is not charged to the tool's time."""
    origin: str = field(init=False, default="")
    """The module of the tool that it went to."""
    options: Options = field(init=False)
    """That tool's traits."""
    output: Output = field(init=False, default=Output())
    """What that tool has told clients of its results."""
    place: str | None = field(init=False, default=None)
    """The allowed worktree or folder that it runs in, if not the server's own project."""
    pid: int | None = field(init=False, default=None)
    loan: Loan | None = field(init=False, default=None)
    """The worker of the call above, if that is in a shared pool."""

    @property
    def is_by_a_reader(self) -> bool:
        """Whether its caller may change nothing, whatever the server may."""
        return bool(self.caller and self.caller.read_only)

    def start_clock(self) -> None:
        """Give it its whole time from now, within what is left to the call above."""
        self.deadline = time.monotonic() + (self.seconds or 0)
        if self.parent:
            self.deadline = min(self.deadline, self.parent.deadline)

    def report(self, done: float, total: float | None, message: str | None) -> None:
        """Pass on progress, less what JSON cannot hold."""
        if self.on_progress and math.isfinite(done):
            total = total if total is None or math.isfinite(total) else None
            self.on_progress(done, total, message and valid(message))

    def nested(
        self, tool: str, arguments: dict[str, Any], scope: str | None, seconds: float | None
    ) -> "Call":
        return Call(
            tool,
            arguments,
            self.client,
            self.protocol,
            parent=self,
            claim=self.claim,
            scope=self.scope or scope,
            seconds=seconds,
            peer=self.peer,
            channel=self.channel,
            trace=self.trace,
            caller=self.caller,
        )

    def loan_from(self, pool: object) -> Loan | None:
        """The nearest worker of that pool that is waiting for this call."""
        loans = (each.loan for each in (self, *self.ancestors()))
        return next((loan for loan in loans if loan and loan.pool is pool), None)

    def ancestors(self) -> Iterator["Call"]:
        call = self.parent
        while call:
            yield call
            call = call.parent
