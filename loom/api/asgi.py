"""What `Server.asgi` returns: an app to mount, with the lifespan that runs the tree."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import anyio
from starlette.types import Receive, Scope, Send

from loom.errors import SettingsError, suggest
from loom.telemetry import log
from loom.transports.http.guards import refusal
from loom.transports.http.options import HttpOptions, Terms
from loom.transports.http.routes import asks_for_health, health

if TYPE_CHECKING:
    from loom.api.running import Running
    from loom.app.tree import Tree
    from loom.transports import Transport
    from loom.transports.http.mounted import Mounted

_NO_LIFESPAN = (
    "Loom is mounted, but its lifespan is not running. With `mcp = server.asgi()`, give the host "
    "app `lifespan=mcp.lifespan`, or put `async with mcp.lifespan():` in the host's own."
)


class App:
    """Inert outside its lifespan, because each worker process imports the script that makes it."""

    def __init__(
        self, build: "Callable[[Transport], Tree]", path: str, options: dict[str, Any]
    ) -> None:
        known = [field.name for field in fields(Terms)]
        for name in options:
            if name in known:
                continue
            is_the_hosts = any(name == field.name for field in fields(HttpOptions))
            advice = "That is for the host's server." if is_the_hosts else suggest(name, known)
            raise TypeError(f"asgi() takes no {name}=. {advice}")
        if not path.startswith("/") or path.rstrip("/") == "/health":
            raise ValueError('path must start with a slash, and not be /health. Try "/mcp".')
        self._build, self._terms, self._path = build, Terms(**options), path
        self._mounted: Mounted | None = None
        self._running: Running | None = None
        self._is_entered = self._has_warned = False

    @property
    def running(self) -> "Running":
        """The started server, for calls from the host's own routes."""
        if not self._running:
            raise RuntimeError(_NO_LIFESPAN)
        return self._running

    @asynccontextmanager
    async def lifespan(self, host: object = None) -> AsyncIterator[None]:
        """Start the tree, and at the end stop it and wait until its processes have gone."""
        from loom.api.running import Running
        from loom.transports.http.mounted import Mounted

        if self._is_entered:
            raise SettingsError("This app's lifespan is running already. Enter it only once.")
        mounted = Mounted(self._terms, self._path)
        tree = self._build(mounted)
        # With one thread, the stop follows the start even if the host gives up on that.
        thread = ThreadPoolExecutor(1, "loom lifespan")
        self._is_entered = True
        try:
            await asyncio.wrap_future(thread.submit(tree.start))
            self._mounted, self._running = mounted, Running(tree)
            async with mounted.following_the_host():
                yield
        finally:
            self._is_entered, self._running = False, None
            stopped = thread.submit(tree.stop_and_settle)
            thread.shutdown(wait=False)
            with anyio.CancelScope(shield=True):
                await asyncio.shield(asyncio.wrap_future(stopped))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mounted = self._mounted
        if scope["type"] == "lifespan":
            await self._live_alone(receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        elif asks_for_health(scope):
            self._warn_if_forgotten()
            await health(bool(mounted and mounted.is_up))(scope, receive, send)
        elif mounted:
            await mounted(scope, receive, send)
        else:
            self._warn_if_forgotten()
            await refusal(503, _NO_LIFESPAN)(scope, receive, send)

    def _warn_if_forgotten(self) -> None:
        if not (self._mounted or self._is_entered or self._has_warned):
            self._has_warned = True
            log.error(_NO_LIFESPAN)

    async def _live_alone(self, receive: Receive, send: Send) -> None:
        """It has no host: an ASGI server runs it as the whole app."""
        await receive()
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self.lifespan())
            except Exception as error:
                await send({"type": "lifespan.startup.failed", "message": f"loom: {error}"})
                raise
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})
