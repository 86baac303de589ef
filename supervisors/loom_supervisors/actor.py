"""An actor: a thread, a mailbox, and exactly one exit that others can wait for."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import pykka

from loom_supervisors.exits import ActorDied, Exit, Reason, StartError, shortage
from loom_supervisors.mailbox import Mailbox, Timer

log = logging.getLogger("loom_supervisors")


def settle(future: Future[Any], outcome: Any) -> bool:
    """Give a future its result, or its exception, unless someone else got there first."""
    try:
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
    except InvalidStateError:
        return False
    return True


def shielded(what: str, callback: Callable[..., object], *arguments: Any) -> None:
    """Run someone else's code where nothing that it raises may stop what comes next."""
    try:
        callback(*arguments)
    except BaseException:
        log.exception("%s failed", what)


def refuse_async_hooks(cls: type, hooks: Iterable[str]) -> None:
    """Raise TypeError for an `async def` hook, whose body would never run."""
    for name in hooks:
        hook = getattr(cls, name)
        if inspect.iscoroutinefunction(hook) or inspect.isasyncgenfunction(hook):
            raise TypeError(
                f"{cls.__name__}.{name} is `async def`, but an actor's thread has no event loop. "
                "Write `def`, and call asyncio.run() in it."
            )


@dataclass(frozen=True)
class _Call:
    message: Any
    reply: Future[Any]


class Actor:
    """The base of an actor. Override the `on_*` hooks, which run one at a time on its own thread.

    Whatever a hook raises, `SystemExit` included, crashes this actor and no other. An instance
    does nothing until `start`, and lives once: a supervisor restarts by making another.
    Every other method may be called from any thread.
    """

    _actor_hooks: ClassVar[tuple[str, ...]] = ("on_start", "on_message", "on_call", "on_stop")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        refuse_async_hooks(cls, (*cls._actor_hooks, "describe"))

    def __init__(self) -> None:
        self.name = type(self).__name__
        """A supervisor replaces this with the child's path in the tree."""
        self.exit: Exit | None = None
        """Set once the actor has begun to end."""
        self._actor_lock = threading.Lock()
        """Guards the exit, the clean-ups and the unanswered calls."""
        self._actor_ref: pykka.ActorRef[Any] | None = None
        self._actor_thread: threading.Thread | None = None
        self._actor_stopping = False
        self._actor_ready: Future[None] = Future()
        self._actor_ended: Future[Exit] = Future()
        self._actor_calls: set[Future[Any]] = set()
        self._actor_cleanups: list[Callable[[], object]] = []

    def on_start(self) -> None:
        """Get ready. `start` returns when this does."""

    def on_message(self, message: Any) -> None:
        """Handle a `tell` or a timer."""
        raise TypeError(f"{self.name} got {message!r}, but does not override on_message.")

    def on_call(self, message: Any, reply: Future[Any]) -> None:
        """Handle a `call`. Settle `reply` now or later."""
        raise TypeError(f"{self.name} got {message!r}, but does not override on_call.")

    def on_stop(self) -> None:
        """Wind down after `stop` or `finish`. A crash or a kill skips this: see `own`."""

    def describe(self) -> dict[str, Any]:
        """JSON data for this actor's node in `Supervisor.tree`. It runs on the asker's thread."""
        return {}

    @property
    def alive(self) -> bool:
        return self._actor_ref is not None and self.exit is None

    def start(self, timeout: float | None = 30) -> Self:
        """Start the thread and wait until `on_start` has returned."""
        if self._actor_ref is not None or self.exit is not None:
            raise StartError(f"{self.name} has already run. Make a new instance.")
        try:
            self._actor_launch()
        except (RuntimeError, MemoryError) as error:
            if self._actor_ref is not None:
                pykka.ActorRegistry.unregister(self._actor_ref)
            self._end(Exit("crashed", error))
        try:
            self._actor_ready.result(timeout)
        except TimeoutError:
            self.kill()
            raise StartError(f"{self.name} was not ready within {timeout} s") from None
        except ActorDied as died:
            cause = died.exit.error
            if isinstance(cause, StartError):
                raise cause from cause.__cause__
            why = shortage(cause) or died.exit
            raise StartError(f"{self.name} failed to start ({why})") from cause
        return self

    def tell(self, message: Any) -> None:
        """Send and forget. A dead actor drops it."""
        if self._actor_ref is not None:
            with suppress(pykka.ActorDeadError):
                self._actor_ref.tell(message)

    def send_after(self, seconds: float, message: Any) -> Timer:
        """Tell this actor `message` later."""
        timer = Timer(time.monotonic() + seconds, message)
        self.tell(timer)
        return timer

    def call(self, message: Any) -> Future[Any]:
        """Send, and get a future of the reply. It fails with ActorDied if the actor ends first."""
        reply: Future[Any] = Future()
        with self._actor_lock:
            if not self.alive:
                reply.set_exception(ActorDied(self.name, self.exit or Exit("normal")))
                return reply
            self._actor_calls.add(reply)
        reply.add_done_callback(self._actor_calls.discard)
        self.tell(_Call(message, reply))
        return reply

    def ask(self, message: Any, timeout: float | None = 5) -> Any:
        """`call`, and wait for the reply. Never ask yourself, or your supervisor while starting."""
        if threading.current_thread() is self._actor_thread:
            raise RuntimeError(f"{self.name} asked itself, and could never answer. Use tell.")
        reply = self.call(message)
        try:
            return reply.result(timeout)
        finally:
            reply.cancel()

    def own(self, cleanup: Callable[[], object]) -> None:
        """Run `cleanup` however this actor ends, before anyone hears of the end.

        It may run on a killer's thread while a hook is still going, so it must be thread-safe and
        quick. Closing what a blocked hook is waiting on is the way to free that thread.
        """
        with self._actor_lock:
            if self.exit is None:
                self._actor_cleanups.append(cleanup)
                return
        cleanup()

    def monitor(self, notify: Callable[[Exit], object]) -> None:
        """Call `notify` once with the exit: at once, if the actor has already ended."""
        what = f"A monitor of {self.name}"
        self._actor_ended.add_done_callback(lambda ended: shielded(what, notify, ended.result()))

    def wait(self, timeout: float | None = None) -> Exit | None:
        """Wait for the end. None means that the time ran out."""
        try:
            return self._actor_ended.result(timeout)
        except TimeoutError:
            return None

    def finish(self, reason: Reason = "normal", error: BaseException | None = None) -> None:
        """End once the running hook returns, ahead of any backlog. This does not wait."""
        with self._actor_lock:
            if self._actor_stopping:
                return
            self._actor_requested_exit, self._actor_stopping = Exit(reason, error), True
        if self._actor_ref is None:
            self._end(self._actor_requested_exit)
        self._actor_wake()

    def stop(self, timeout: float | None = 5) -> Exit:
        """Ask the actor to end, wait, then kill it."""
        self.finish("shutdown")
        return self.wait(timeout) or self.kill()

    def kill(self, reason: Reason = "killed") -> Exit:
        """End the actor now, whatever it is doing.

        Python cannot kill a thread. A running hook goes on until it returns, but the actor is
        dead to all others: what it owned is released, its calls fail, and it takes no message.
        """
        return self._end(Exit(reason))

    def _actor_handle(self) -> Any:
        """What an Address and `start_child` give out, to send messages to."""
        return self

    def _actor_launch(self) -> None:
        _Thread.start(self)

    def _actor_wake(self) -> None:
        """Make the thread notice that it has been asked to end."""
        self.tell(None)

    def _run(self, hook: Callable[..., None], *arguments: Any) -> None:
        try:
            # A stop that overtakes the boot waits for it, so on_stop always follows on_start.
            if self.exit is None and not (self._actor_stopping and self._actor_ready.done()):
                hook(*arguments)
            if self.exit is None and self._actor_stopping:
                self.on_stop()
                self._end(self._actor_requested_exit)
        except BaseException as error:
            self._end(Exit("crashed", error))

    def _boot(self) -> None:
        self.on_start()
        settle(self._actor_ready, None)

    def _receive(self, message: Any) -> None:
        if isinstance(message, _Call):
            if not message.reply.done():
                self.on_call(message.message, message.reply)
        elif not isinstance(message, Timer):
            self.on_message(message)
        elif not message.cancelled:
            self.on_message(message.message)

    def _end(self, exit: Exit) -> Exit:
        with self._actor_lock:
            if self.exit is not None:
                return self.exit
            self.exit = exit
        while self._actor_cleanups:
            shielded(f"A clean-up of {self.name}", self._actor_cleanups.pop())
        for waiting in (self._actor_ready, *self._actor_calls.copy()):
            shielded(f"A caller of {self.name}", settle, waiting, ActorDied(self.name, exit))
        self._actor_ended.set_result(exit)
        if self._actor_ref is not None:
            self._actor_ref.stop(block=False)
        return exit


class _Thread(pykka.ThreadingActor):
    """The pykka actor under an Actor. No exception reaches it, so it ends only when told."""

    use_daemon_thread = True

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self._actor = actor
        actor._actor_ref = self.actor_ref

    @staticmethod
    def _create_actor_inbox() -> Mailbox:
        return Mailbox()

    def on_start(self) -> None:
        self._actor._actor_thread = threading.current_thread()
        self._actor._actor_thread.name = self._actor.name
        self._actor._run(self._actor._boot)
        if self._actor.exit is not None:
            self.stop()  # It may have been killed before there was a thread to tell.

    def on_receive(self, message: Any) -> None:
        self._actor._run(self._actor._receive, message)

    def on_stop(self) -> None:
        # Usually the actor has ended already. Not so if a host stopped all of pykka's actors.
        self._actor._end(Exit("shutdown"))
        cast(Mailbox, self.actor_inbox).close()
