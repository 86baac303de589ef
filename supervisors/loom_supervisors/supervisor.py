"""A supervisor: an actor that starts children in order, and restarts them by a strategy.

A group restart costs one of the budget, and so does each failed attempt. Changing the children by
hand costs nothing. Nor does a restart that fails for a `shortage` of threads, processes, memory or
descriptors: it is reported once, and tried again four times a second until it works.

`on_event` gets each start, restart and exit, except the exits that a supervisor ordered.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar, cast, get_args

from loom_supervisors.actor import Actor, log, settle, shielded
from loom_supervisors.exits import Exit, RestartLimit, StartError, shortage
from loom_supervisors.mailbox import Timer
from loom_supervisors.pykka_child import as_actor
from loom_supervisors.spec import ChildSpec

T = TypeVar("T")
Strategy = Literal["one_for_one", "one_for_all", "rest_for_one"]
State = Literal["starting", "running", "restarting", "stopped"]

_SHORTAGE_SECONDS = 0.25
"""The wait between tries to restart a child that the system has no room for."""


@dataclass(frozen=True)
class ChildEvent:
    """Something that happened to the child at `path`. `exit` is its latest."""

    kind: Literal["started", "exited", "restarted"]
    path: str
    exit: Exit | None


@dataclass(frozen=True)
class ChildInfo:
    id: str
    actor: Actor | None
    state: State


@dataclass(eq=False)
class _Child:
    spec: ChildSpec
    actor: Actor | None = None
    """The actor, set only once it is ready, so that no other thread meets a half-started one."""
    starting: bool = False
    restarting: bool = False
    retry: Timer | None = None
    last_exit: Exit | None = None
    restarts: int = 0
    failures: int = 0
    started_at: float = 0

    @property
    def state(self) -> State:
        if self.actor:
            return "running"
        return "restarting" if self.restarting else "starting" if self.starting else "stopped"


def _require_spec(spec: ChildSpec) -> ChildSpec:
    if not isinstance(spec, ChildSpec):
        raise TypeError(f"Expected a ChildSpec, not {spec!r}. Write ChildSpec(id, start).")
    return spec


class Supervisor(Actor):
    """Keeps `children` running, within a budget of `max_restarts` in `max_seconds`.

    Over budget, it stops them and exits with `shutdown`, and its own parent decides what follows.
    `on_event` hears of every child below, down to the next supervisor that has its own.
    Do not call a method that changes children from one of those children: it may be waiting on you.
    """

    def __init__(
        self,
        children: Iterable[ChildSpec] = (),
        strategy: Strategy = "one_for_one",
        *,
        max_restarts: int = 3,
        max_seconds: float = 5,
        name: str = "supervisor",
        on_event: Callable[[ChildEvent], object] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__()
        specs = [_require_spec(spec) for spec in children]
        for id, count in Counter(spec.id for spec in specs).items():
            if count > 1:
                raise ValueError(f"{count} children have the id {id!r}. Give each its own.")
        if strategy not in get_args(Strategy):
            raise ValueError(f"strategy must be one of {get_args(Strategy)}, not {strategy!r}.")
        if max_restarts < 0 or max_seconds <= 0:
            raise ValueError("max_restarts must be 0 or more, and max_seconds more than 0.")
        self.name = name
        self.strategy = strategy
        self.max_restarts = max_restarts
        self.max_seconds = max_seconds
        self._on_event = on_event
        self._clock = clock
        self._restart_times: deque[float] = deque()
        self._starting: Actor | None = None
        self._is_root = True
        # Replaced, never changed in place, so that other threads can read it with no lock.
        self._children = tuple(_Child(spec) for spec in specs)

    def start(self, timeout: float | None = None) -> Self:
        """Start every child, each under its own deadline, and return when all are ready."""
        return super().start(timeout)

    def stop(self, timeout: float | None = None) -> Exit:
        """Stop every child, last to first, each under its own deadline."""
        return super().stop(timeout)

    def __enter__(self) -> Self:
        return self if self.alive else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start_child(self, spec: ChildSpec) -> Any:
        """Add a child at the end, and return its Actor, or a pykka actor's `ActorRef`.

        It is forgotten if this supervisor is itself restarted.
        """
        _require_spec(spec)
        return self._on_own_thread(lambda: self._add(spec))._actor_handle()

    def terminate_child(self, id: str) -> None:
        """Stop a child, and keep its spec unless it is temporary."""
        self._on_own_thread(lambda: self._terminate(self._find(id)))

    def restart_child(self, id: str) -> Any:
        """Start a stopped child again, at no cost to the budget. Returns as `start_child`."""
        return self._on_own_thread(lambda: self._start(self._find_stopped(id)))._actor_handle()

    def delete_child(self, id: str) -> None:
        """Forget a stopped child."""
        self._on_own_thread(lambda: self._drop(self._find_stopped(id)))

    def which_children(self) -> list[ChildInfo]:
        return [ChildInfo(child.spec.id, child.actor, child.state) for child in self._children]

    def count_children(self) -> dict[str, int]:
        actors = [child.actor for child in self.which_children()]
        supervisors = sum(isinstance(actor, Supervisor) for actor in actors)
        active = sum(actor is not None for actor in actors)
        return {
            "specs": len(actors),
            "active": active,
            "supervisors": supervisors,
            "workers": active - supervisors,
        }

    def tree(self) -> dict[str, Any]:
        """This supervisor and all below it, as JSON data. It waits on no actor."""
        return {"id": self.name, "state": "running" if self.alive else "stopped", **self.describe()}

    def describe(self) -> dict[str, Any]:
        nodes = []
        for child in self._children:
            node = {"id": child.spec.id, "state": child.state, "restarts": child.restarts}
            if child.last_exit:
                node["last_exit"] = str(child.last_exit)
            actor = child.actor
            nodes.append(node | actor.describe() if actor else node)
        return {"children": nodes}

    def on_start(self) -> None:
        self.own(self._kill_children)
        for child in self._children:
            try:
                self._start(child)
            except StartError:
                self.on_stop()
                raise
        self.own(self._log_giving_up)

    def on_stop(self) -> None:
        for child in reversed(self._children):
            self._stop_together([child])

    def on_message(self, message: Callable[[], None]) -> None:
        message()

    def on_call(self, message: Callable[[], Any], reply: Future[Any]) -> None:
        try:
            settle(reply, message())
        except (LookupError, ValueError, StartError) as refusal:
            settle(reply, refusal)

    def _on_own_thread(self, work: Callable[[], T]) -> T:
        # No deadline here: each start and stop that the work waits on has its own.
        return cast(T, self.ask(work, timeout=None))

    def _find(self, id: str) -> _Child:
        for child in self._children:
            if child.spec.id == id:
                return child
        raise LookupError(f"{self.name} has no child {id!r}.")

    def _find_stopped(self, id: str) -> _Child:
        child = self._find(id)
        if child.state != "stopped":
            raise ValueError(f"Child {id!r} is {child.state}. Call terminate_child first.")
        return child

    def _add(self, spec: ChildSpec) -> Actor:
        if any(child.spec.id == spec.id for child in self._children):
            raise ValueError(f"{self.name} already has a child {spec.id!r}. Choose another id.")
        child = _Child(spec)
        self._children += (child,)
        try:
            return self._start(child)
        except StartError:
            self._drop(child)
            raise

    def _drop(self, child: _Child) -> None:
        self._children = tuple(other for other in self._children if other is not child)

    def _keeps_spec(self, child: _Child) -> bool:
        return child.spec.restart != "temporary"

    def _terminate(self, child: _Child) -> None:
        self._stop_together([child])
        if not self._keeps_spec(child):
            self._drop(child)

    def _start(self, child: _Child, event: Literal["started", "restarted"] = "started") -> Actor:
        path = f"{self.name}/{child.spec.id}"
        child.started_at = self._clock()
        try:
            actor = as_actor(child.spec.start())
        except BaseException as error:
            raise StartError(f"{path} failed to start ({error})") from error
        actor.name = path
        if isinstance(actor, Supervisor):
            actor._on_event = actor._on_event or self._on_event
            actor._is_root = False
        # Recorded before the check, so that a kill from another thread cannot miss this child.
        self._starting, child.starting = actor, True
        if not self.alive:
            actor.kill()
        try:
            child.actor = actor.start()
        finally:
            self._starting, child.starting = None, False
        child.restarting = False
        child.restarts += event == "restarted"
        if child.spec.address:
            child.spec.address.bind(actor)
        actor.monitor(lambda exit: self.tell(lambda: self._exited(child, actor, exit)))
        self._report(event, child)
        return actor

    def _stop_together(self, children: Sequence[_Child]) -> None:
        """Ask all these children to stop, then give each what is left of its own time."""
        began = time.monotonic()
        running = [(child, child.actor) for child in children if child.actor]
        for child in children:
            if child.retry:
                child.retry.cancel()
            child.retry, child.restarting = None, False
        for child, actor in running:
            if child.spec.shutdown == "brutal_kill":
                actor.kill()
            else:
                actor.finish("shutdown")
        for child, actor in running:
            limit = child.spec.shutdown
            if limit is None and not isinstance(actor, Supervisor):
                limit = 5
            left = began + limit - time.monotonic() if isinstance(limit, int | float) else None
            if actor.wait(left) is None:
                actor.kill()
            child.actor = None

    def _kill_children(self) -> None:
        # In this order: `_start` records a child's actor before it clears `_starting`.
        if starting := self._starting:
            starting.kill()
        for child in reversed(self._children):
            if actor := child.actor:
                actor.kill()

    def _exited(self, child: _Child, actor: Actor, exit: Exit) -> None:
        if child.actor is not actor:
            return
        restart = child.spec.restart
        child.restarting = restart == "permanent" or (restart == "transient" and exit.abnormal)
        child.last_exit, child.actor = exit, None
        self._report("exited", child)
        if child.restarting:
            # At once, so that siblings which died of the same cause share this one restart.
            self._schedule(child, at_once=child.spec.backoff is None)
            return
        if not self._keeps_spec(child):
            self._drop(child)
        if child.spec.significant:
            self.finish("shutdown", exit.error)

    def _failed(self, child: _Child, error: StartError) -> None:
        """Try again through the mailbox, so that queries and stops are served between tries."""
        before = child.last_exit
        child.last_exit, child.restarting = Exit("crashed", error), True
        if not (shortage(error) and str(before) == str(child.last_exit)):
            self._report("exited", child)
        if shortage(error):  # It is not the child's fault, so it costs no budget.
            child.retry = self.send_after(_SHORTAGE_SECONDS, lambda: self._restart(child))
        else:
            self._schedule(child)

    def _schedule(self, child: _Child, at_once: bool = False) -> None:
        delay = 0.0
        if backoff := child.spec.backoff:
            if self._clock() - child.started_at >= backoff.reset_after:
                child.failures = 0
            delay = backoff.delay(child.failures)
            child.failures += 1
        elif not self._spend_restart():
            assert child.last_exit
            self.finish("shutdown", RestartLimit(f"{self.name}/{child.spec.id}", child.last_exit))
            return
        if at_once:
            self._restart(child)
        else:
            child.retry = self.send_after(delay, lambda: self._restart(child))

    def _spend_restart(self) -> bool:
        now = self._clock()
        self._restart_times.append(now)
        while self._restart_times[0] <= now - self.max_seconds:
            self._restart_times.popleft()
        return len(self._restart_times) <= self.max_restarts

    def _restart(self, cause: _Child) -> None:
        group = {
            "one_for_one": (cause,),
            "one_for_all": self._children,
            "rest_for_one": self._children[self._children.index(cause) :],
        }[self.strategy]
        for child in reversed(group):
            if child is not cause:
                self._terminate(child)
        for child in group:
            if child not in self._children:
                continue
            try:
                self._start(child, "restarted")
            except StartError as error:
                cause.restarting = False
                self._failed(child, error)
                return

    def _log_giving_up(self) -> None:
        """Log why a root supervisor ended, since it has no parent to report that."""
        if self._is_root and self.exit and (error := self.exit.error):
            bug = error if self.exit.abnormal else None
            log.error("%s gave up (%s)", self.name, self.exit, exc_info=bug)

    def _report(self, kind: Literal["started", "exited", "restarted"], child: _Child) -> None:
        if self._on_event is not None:
            event = ChildEvent(kind, f"{self.name}/{child.spec.id}", child.last_exit)
            shielded(f"The on_event handler of {self.name}", self._on_event, event)
