"""What is kept of one upstream while its actors come and go: its tools, health and calls.

The last known tools are in `upstreams/v1/` in the cache, as a JSON array of MCP tools, in one file
for each server and working folder. A server that has never been reached adds its tools when it
connects, and clients are told.
"""

import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loom.dispatch.call import Call
from loom.project.settings.model import Supervisor, Upstream
from loom.project.settings.places import cache_folder
from loom.services.gateway.expand import Expanded
from loom.services.gateway.names import CALL_TOOL, Listing
from loom.services.gateway.subscriptions import Subscriptions
from loom_supervisors import settle
from loom_tools import Result
from loom_tools.system.atomic_write import save

_NOT_SENT = {"include", "exclude", "expose", "timeout_ms"}
"""The settings that the upstream never sees."""
_ADDRESSES = {"resources": "uri", "resourceTemplates": "uriTemplate", "prompts": "name"}


@dataclass(eq=False)
class Job:
    call: Call
    tool: str
    schema: dict[str, Any]
    method: str = CALL_TOOL
    future: Future[Result] = field(default_factory=Future)
    notes: dict[str, None] = field(default_factory=dict)
    """What its result should say of questions that were not passed on."""
    as_task: bool = False

    @property
    def client(self) -> object:
        """None for a call that came from no MCP client."""
        return self.call.channel and self.call.channel.client


class Link:
    """Calls wait here while an upstream connects. If it cannot, or keeps dying, they fail."""

    def __init__(self, server: Upstream, root: Path | None, budget: Supervisor) -> None:
        self.server = server
        self.subscriptions = Subscriptions()
        self.expanded = Expanded(server, root)
        self.budget = budget
        self.footing: object = None
        """The login or the sandbox that it was made for."""
        self.wanted = threading.Event()
        """Whether to connect. A server that is serving no client waits for a reason to."""
        self.tried = threading.Event()
        self.retired = False
        self.on_retire: Callable[[], object] = lambda: None
        self.cause: str | None = None
        """Why calls fail at once."""
        start = [str(self.expanded.cwd), server.command, server.args]
        key = json.dumps([server.name, *start, server.url])
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        self._file = cache_folder() / "upstreams" / "v1" / f"{name}.json"
        self.tools: list[Listing] | None = None
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = self.expanded.restore_all(json.loads(self._file.read_bytes()))
            self.tools = self._shown([{**tool, "name": str(tool["name"])} for tool in stored])
        self._offered_file = cache_folder() / "upstreams" / "offered" / "v1" / f"{name}.json"
        self.offered: dict[str, Any] = {}
        """Its other lists, what they lack, and its instructions. It is replaced, never changed."""
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = self.expanded.restore_all(json.loads(self._offered_file.read_bytes()))
            self.offered = self._offers_shown(stored)
        self._lock = threading.Lock()
        """Guards whether the upstream is up, and the calls that wait for it."""
        self._waiting: dict[Job, None] = {}
        self._take: Callable[[Job], object] | None = None
        self._deaths: deque[float] = deque(maxlen=100)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def is_up(self) -> bool:
        return self._take is not None

    @property
    def task_tools(self) -> set[str]:
        """Those of its tools that run only as tasks."""
        return {
            tool["name"]
            for tool in self.tools or ()
            if tool.get("execution", {}).get("taskSupport") == "required"
        }

    @property
    def left_out(self) -> list[str]:
        """A sentence for each of its lists that is not whole."""
        return [*filter(None, self.offered.get("lacks", {}).values())]

    def reaches(self, server: Upstream) -> bool:
        """Whether this link's connection would do for these settings too."""
        return server.model_dump(exclude=_NOT_SENT) == self.server.model_dump(exclude=_NOT_SENT)

    def submit(self, job: Job) -> None:
        self.wanted.set()
        with self._lock:
            take, cause = self._take, self.cause
            if not (take or cause):
                self._waiting[job] = None
        if take:
            take(job)
        elif cause:
            self._refuse(job, cause)
        else:
            job.future.add_done_callback(lambda _: self._waiting.pop(job, None))

    def remember(self, tools: list[Listing]) -> bool:
        """Keep the upstream's tool list for the next start. Returns whether it has changed."""
        if (tools := self._shown(tools)) == self.tools:
            return False
        self.tools = tools
        self._store(self._file, tools)
        return True

    def remember_offered(self, parts: dict[str, Any]) -> bool:
        """As `remember`, for some parts of `offered`."""
        offered = self._offers_shown(self.offered | parts)
        if offered == self.offered:
            return False
        self.offered = offered
        self._store(self._offered_file, offered)
        return True

    def retire(self) -> None:
        """End the upstream's session, once the calls in flight have ended."""
        self.retired = True
        with suppress(RuntimeError):  # That session's loop has closed.
            self.on_retire()

    def up(self, take: Callable[[Job], object]) -> None:
        with self._lock:
            self._take, self.cause = take, None
            waiting, self._waiting = self._waiting, {}
        self.tried.set()
        for job in waiting.copy():
            take(job)

    def pause(self) -> None:
        """Make new calls wait, because the session has ended and the cause is not known yet."""
        with self._lock:
            self._take = None

    def down(self, cause: str, *, was_up: bool) -> None:
        now = time.monotonic()
        self._deaths.append(now)
        recent = sum(death > now - self.budget.max_seconds for death in self._deaths)
        with self._lock:
            self._take = None
            if was_up and recent <= self.budget.max_restarts and not self.retired:
                return
            self.cause, waiting, self._waiting = cause, self._waiting, {}
        self.tried.set()
        for job in waiting.copy():
            self._refuse(job, cause)

    def _shown(self, tools: list[Listing]) -> list[Listing]:
        """Names and schemas stay true, since a variable may hold a word of theirs."""
        redact = self.expanded.redact
        return [{**tool, "description": redact(str(tool.get("description", "")))} for tool in tools]

    def _offers_shown(self, offered: dict[str, Any]) -> dict[str, Any]:
        """It leaves out what is empty, and raises if a part has the wrong form."""
        redact = self.expanded.redact
        shown: dict[str, Any] = {
            kind: [
                _with_prose_changed(each, redact) | {k: str(each[k]) for k in ("name", address)}
                for each in offered.get(kind, ())
            ]
            for kind, address in _ADDRESSES.items()
        }
        shown["instructions"] = redact(str(offered.get("instructions", "")))
        shown["lacks"] = {k: redact(str(v)) for k, v in offered.get("lacks", {}).items() if v}
        return {key: value for key, value in shown.items() if value}

    def _store(self, file: Path, data: Any) -> None:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            save(file, json.dumps(self.expanded.redact_all(data, keys=True)).encode())

    def _refuse(self, job: Job, cause: str) -> None:
        said = (
            f"The server {self.server.name} is down, and will be tried again. Last cause: {cause}"
        )
        settle(job.future, Result(said, error="unavailable"))


def _with_prose_changed(entry: Listing, change: Callable[[str], str]) -> Listing:
    changed = {key: change(str(entry[key])) for key in ("title", "description") if key in entry}
    if "arguments" in entry:
        arguments = [_with_prose_changed(each, change) for each in entry["arguments"]]
        return entry | changed | {"arguments": arguments}
    return entry | changed
