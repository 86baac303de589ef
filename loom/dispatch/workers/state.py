"""What a worker keeps between calls, for all its tools: what `setup` made, and an event loop."""

import sys
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from loom_tools import ToolError
from loom_tools.api.tool_pool import Setup


class WorkerState:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.value: Any = None
        """What `setup` yielded."""
        self._exits = ExitStack()
        self._runner: Any = None
        self._task: Any = None
        self._guests: set[Any] = set()
        """The futures of the nested calls that other threads have put on the loop."""

    def set_up(self, setup: Setup) -> None:
        """An async generator runs on the loop that the functions will run on."""
        parameter = config_parameter(setup)
        made: Any
        if not parameter or (self.config is None and parameter.default is not parameter.empty):
            made = setup()
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            made = setup(self.config)
        else:
            made = setup(**{parameter.name: self.config})
        if isinstance(made, AsyncGeneratorType):
            made = asynccontextmanager(lambda generator: generator)(made)
        elif isinstance(made, GeneratorType):
            made = contextmanager(lambda generator: generator)(made)
        if hasattr(made, "__enter__"):
            self.value = self._exits.enter_context(made)
        else:
            self.value = self._finish(made.__aenter__())
            self._exits.push(lambda *raised: self._finish(made.__aexit__(*raised)))

    def call(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """Call a function, plain or async. In a shared pool, another may be waiting for it."""
        if self._task and not self._task.done() and not _in_event_loop():
            return self._call_on_loop(function, arguments)
        value = function(**arguments)
        if not isinstance(value, CoroutineType):
            return value
        if _in_event_loop():
            value.close()
            raise ToolError(
                f"{value.__name__} is async, and ctx.call blocks the event loop that it shares "
                "with its caller. Write `await ctx.acall(...)` in an async tool.",
                "unavailable",
            )
        return self._finish(value)

    def cancel(self) -> None:
        """From any thread: cancel the async functions that are running."""
        for guest in self._guests.copy():
            guest.cancel()
        if (task := self._task) and not task.done():
            task.get_loop().call_soon_threadsafe(task.cancel)

    def close(self) -> None:
        self._exits.close()

    def abandon(self) -> None:
        """Unwind `setup` as the collector would, but now, and on the thread that ran it."""
        with suppress(Exception):  # The failure that ends the worker is the one to report.
            self._exits.__exit__(GeneratorExit, GeneratorExit(), None)

    def _call_on_loop(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """A plain function goes there too, since the state may be tied to the loop's thread."""
        import asyncio

        async def call() -> Any:
            value = function(**arguments)
            return await value if isinstance(value, CoroutineType) else value

        guest = asyncio.run_coroutine_threadsafe(call(), self._task.get_loop())
        self._guests.add(guest)
        try:
            return guest.result()
        finally:
            self._guests.discard(guest)

    def _finish(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        import asyncio

        async def tracked() -> Any:
            self._task = asyncio.current_task()
            try:
                return await coroutine
            finally:  # A nested call that nothing awaits any more still needs the loop.
                while running := [guest for guest in self._guests.copy() if not guest.done()]:
                    await asyncio.wait(map(asyncio.wrap_future, running))

        self._runner = self._runner or self._exits.enter_context(asyncio.Runner())
        return self._runner.run(tracked())


def config_parameter(setup: Setup) -> Any:
    """The `inspect.Parameter` that takes the config: the one with no default, or else `config`."""
    import inspect

    parameters = inspect.signature(setup).parameters
    named = [p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [each for each in named if each.default is each.empty]
    if len(required) > 1:
        raise TypeError(
            f"setup takes the server's config or nothing, but {setup_name(setup)} needs "
            f"{' and '.join(each.name for each in required)}. Put them in Server(config=...)."
        )
    return next(iter(required or [each for each in named if each.name == "config"]), None)


def setup_name(setup: Setup) -> str:
    return str(getattr(getattr(setup, "func", setup), "__name__", "setup"))


def _in_event_loop() -> bool:
    with suppress(RuntimeError):
        return "asyncio" in sys.modules and bool(sys.modules["asyncio"].get_running_loop())
    return False
