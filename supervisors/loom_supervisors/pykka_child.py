"""A plain `pykka.ThreadingActor` as a supervised child.

pykka tells nobody when an actor ends, or why. So this module runs pykka's own message loop on a
thread that it watches, which takes some of pykka's private methods.

Give ChildSpec the class, a `functools.partial` of it, or a function that makes an instance, and do
not call its `start`. Its thread is a daemon, whatever `use_daemon_thread` says.

- If it raises in an `ask` or a proxy call, the caller gets the exception and the actor lives.
- If it raises in a `tell` or a `defer`, pykka logs that, `on_failure` runs, and it has `crashed`.
- If `on_start` raises, the start fails. As in pykka, neither `on_failure` nor `on_stop` runs.
- If it stops itself, or `ref.stop()` does, `on_stop` runs and the exit is `normal`.
- Stopped by its supervisor, it handles its backlog and runs `on_stop`, within `shutdown`.
- Killed, it skips `on_stop`. Waiting callers get ActorDeadError once the running hook returns.
- After `SystemExit`, the caller, or else `on_failure`, gets an ActorDeadError.
- An `async def` hook is a TypeError in ChildSpec, or at the start if a function hides the class.
"""

import sys
import threading
from functools import partial
from typing import Any, NoReturn

import pykka
from pykka._envelope import Envelope
from pykka.messages import ProxyGetAttr

from loom_supervisors.actor import Actor, refuse_async_hooks, settle
from loom_supervisors.exits import Exit

_HOOKS = ("on_start", "on_receive", "on_stop", "on_failure")


def check_start_function(start: object) -> None:
    """Refuse an `async def` hook now, if the pykka class is known without calling `start`."""
    while isinstance(start, partial):
        start = start.func
    if isinstance(start, type) and issubclass(start, pykka.ThreadingActor):
        refuse_async_hooks(start, _HOOKS)


def as_actor(made: object) -> Actor:
    """The Actor to supervise, given what a child's start function returned."""
    if isinstance(made, pykka.ActorRef):
        made.stop(block=False)
        name = made.actor_class.__name__
        raise TypeError(f"it was started already. Write {name}(...), not {name}.start(...)")
    if not isinstance(made, Actor | pykka.ThreadingActor):
        raise TypeError(f"its start function returned {made!r}, not an Actor")
    if not hasattr(made, "_actor_ref"):
        raise TypeError(f"{type(made).__name__}.__init__ must call super().__init__()")
    return made if isinstance(made, Actor) else PykkaChild(made)


class PykkaChild(Actor):
    """What a supervisor holds in place of a pykka actor. Messages go through `ref`."""

    def __init__(self, actor: pykka.ThreadingActor) -> None:
        super().__init__()
        refuse_async_hooks(type(actor), _HOOKS)
        if actor.actor_stopped.is_set():
            raise TypeError(f"{actor} has already run. Make a new instance each time")
        self.ref = actor.actor_ref
        self._actor = actor
        self._failure: BaseException | None = None
        self._pykka_receive, self._pykka_fail = actor._handle_receive, actor._handle_failure
        vars(actor).update(_handle_receive=self._handle_receive, _handle_failure=self._fail)
        self.own(self._close_inbox)

    @property
    def alive(self) -> bool:
        return super().alive and self.ref.is_alive()

    def call(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{self.name} is a pykka actor. Send to it through `.ref`.")

    send_after = call

    def _actor_handle(self) -> pykka.ActorRef[Any]:
        return self.ref

    def _actor_launch(self) -> None:
        self._actor_ref = self.ref
        pykka.ActorRegistry.register(self.ref)
        threading.Thread(target=self._run_loop, name=self.name, daemon=True).start()

    def _actor_wake(self) -> None:
        self.ref.stop(block=False)

    def _run_loop(self) -> None:
        """Report the exit last, so that `on_stop` or `on_failure` is over before any restart."""
        try:
            if self.exit is None:
                self._actor._actor_loop_setup()
            if self._failure is None:
                settle(self._actor_ready, None)
            self._actor._actor_loop_running()
        except BaseException:
            self._fail(*sys.exc_info())
        pykka.ActorRegistry.unregister(self.ref)  # A kill may have come before it was registered.
        try:
            self._actor._actor_loop_teardown()
        finally:
            asked = self._actor_requested_exit if self._actor_stopping else Exit("normal")
            self._end(asked if self._failure is None else Exit("crashed", self._failure))

    def _handle_receive(self, message: Any) -> Any:
        """Fail this actor alone on `SystemExit` and the like, for which pykka stops every actor."""
        try:
            return self._pykka_receive(message)
        except Exception:
            raise
        except BaseException as error:
            self._fail(*sys.exc_info())
            raise pykka.ActorDeadError(f"{self.name} raised {error!r}") from error

    def _fail(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if self._failure is None:
            self._failure = error
        self._pykka_fail(kind, error, traceback)

    def _close_inbox(self) -> None:
        """Refuse further messages, and wake an idle loop with one that runs no hook."""
        pykka.ActorRegistry.unregister(self.ref)
        self.ref.actor_stopped.set()
        self.ref.actor_inbox.put(Envelope(ProxyGetAttr(("actor_urn",))))
