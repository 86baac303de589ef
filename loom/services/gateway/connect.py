"""Opening the SDK's client on an upstream, whatever its transport and era."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import httpx2
import mcp  # noqa: F401  The package first, or two threads' imports can deadlock.
from mcp.client.client import Client
from mcp.client.session import MessageHandlerFnT
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation

from loom.jsonrpc import MESSAGE_LIMIT
from loom.project.project import Project
from loom.project.sandbox.launch import confined
from loom.services.gateway.expand import Expanded
from loom.services.gateway.footing import grants
from loom.services.gateway.names import INSIDE_A_GATEWAY
from loom.services.gateway.process import Process
from loom.services.gateway.refusals import (
    Unauthorized,
    advice,
    asks_for_login,
    login_needed,
    unreadable,
)
from loom.services.gateway.streams import Incoming
from loom.telemetry import log
from loom.version import __version__

CONNECT_SECONDS = 60
"""Long, because `npx` or `uvx` may first have to download the server."""
_MOST_PAGES = 200

_LIBRARIES = ("mcp", "client", "httpx2", "httpcore2", "asyncio", "loom")
"""The loggers that speak during a connection. The SDK calls one of its own just `client`."""
_LAZY_LOGGERS = [f"httpcore2.{n}" for n in ("connection", "http11", "http2", "proxy", "socks")]
_LAZY_LOGGERS += ["mcp.client.oauth"]
"""These do not exist until the first request imports httpcore2, or a login is used."""

_connection: ContextVar[tuple[Expanded, bool]] = ContextVar("connection")


class UpstreamError(Exception):
    """A failure to reach an upstream. Its text is one line, and holds no expanded value."""


class NotAuthorized(UpstreamError):
    """The upstream wants a login, or no token could be had. Its text ends with the repair."""


class Session(NamedTuple):
    client: Client
    process: Process | None
    incoming: Incoming


@asynccontextmanager
async def connect(
    expanded: Expanded,
    project: Project,
    on_message: MessageHandlerFnT | None = None,
    quiet: bool = False,
    client_options: dict[str, Any] | None = None,
) -> AsyncIterator[Session]:
    """A session with an upstream, to be entered and left in one task.

    Any failure, in the block too, is an UpstreamError. `quiet` drops the connection's log lines,
    for a command that reports the cause itself: they would repeat it, with any secret in its URL.
    """
    _connection.set((expanded, quiet))
    for name in *logging.root.manager.loggerDict, *_LAZY_LOGGERS:
        if name.partition(".")[0] in _LIBRARIES:
            logging.getLogger(name).addFilter(_redact_record)
    server, causes = expanded.server, []
    # An old server may die of the new era's opening question, so it gets a start without it.
    ways = (
        [("stdio", "auto"), ("stdio", "legacy")]
        if server.command
        else [("http", "auto"), ("sse", "legacy")]
    )
    for kind, mode in ways:
        if server.url and server.transport not in (None, kind):
            continue
        process, incoming, connected = None, Incoming(expanded), False
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                if kind == "stdio":
                    # Not in a thread: a cancellation there would leave the process with no owner.
                    process = _start(expanded, project)
                    wire = process.transport()
                else:
                    wire = await _remote(kind, expanded, incoming, stack)
                client = Client(
                    incoming.over(wire),
                    mode=mode,
                    message_handler=on_message,
                    client_info=Implementation(name="loom", version=__version__),
                    validate_tool_results=False,
                    cache=None,
                    **client_options or {},
                )
                await stack.enter_async_context(client)
                connected = True
                limit.reschedule(None)
                if server.url:
                    expanded.login.note_accepted()
                yield Session(client, process, incoming)
                return
        except Exception as error:
            if isinstance(first := _first(error), Unauthorized):
                raise NotAuthorized(first.message) from None
            cause = (await process.exit_reason() if process else None) or explain(error)
            if isinstance(first, httpx2.HTTPStatusError) and first.response.status_code == 401:
                cause = f"it answered HTTP 401 Unauthorized. {advice(server.name)}"
            causes.append(expanded.redact(cause)[:600])
            if connected or isinstance(error, TimeoutError):
                raise UpstreamError(causes[-1]) from None
    raise UpstreamError(causes[0])


async def list_all(client: Client, kind: str) -> list[dict[str, Any]]:
    """Every page of an upstream's "tools", "resources" or "prompts", as JSON data."""
    items: list[dict[str, Any]] = []
    cursor = None
    async with asyncio.timeout(CONNECT_SECONDS):
        for _ in range(_MOST_PAGES if getattr(client.server_capabilities, kind) is not None else 0):
            page = await getattr(client, f"list_{kind}")(cursor=cursor)
            items += page.model_dump(mode="json", by_alias=True, exclude_none=True)[kind]
            if (cursor := page.next_cursor) is None:
                break
    return items


def explain(error: BaseException) -> str:
    error = _first(error)
    if isinstance(error, TimeoutError) and not str(error):
        return f"it did not answer within {CONNECT_SECONDS} s"
    said = [str(each) or type(each).__name__ for each in (error, error.__cause__) if each]
    return " ".join(": ".join(dict.fromkeys(said)).split())


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _start(expanded: Expanded, project: Project) -> Process:
    server = expanded.server
    variables = {**project.environment(profile=False), **server.env, INSIDE_A_GATEWAY: "1"}
    if server.cwd is None:
        expanded.cwd.mkdir(0o700, parents=True, exist_ok=True)

    argv = [os.path.expanduser(server.command or ""), *server.args]
    if server.sandbox:
        # `uvx` must write in its folder of tools, and the user's own holds programs on their PATH.
        variables = {**variables, "UV_TOOL_DIR": str(expanded.own_folder / "uv"), **server.env}
        argv = confined(argv, grants(expanded, project, variables))
    return Process(
        lambda errors: project.open_port(argv, errors, variables, expanded.cwd),
        lambda line: log.info("%s says: %s", server.name, expanded.redact(line)),
    )


async def _remote(kind: str, expanded: Expanded, incoming: Incoming, stack: AsyncExitStack) -> Any:
    url = expanded.server.url or ""
    if kind == "sse":
        http = _http_client(expanded, httpx2.Timeout(5, read=86_400))
        return sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MESSAGE_LIMIT
        )
    http = _http_client(expanded, httpx2.Timeout(10, read=None))
    http.event_hooks["response"].append(incoming.note_status)
    await stack.enter_async_context(http)
    return streamable_http_client(url, http_client=http, max_sse_event_size=MESSAGE_LIMIT)


def _http_client(expanded: Expanded, timeout: httpx2.Timeout) -> httpx2.AsyncClient:
    async def stop_for_login(response: httpx2.Response) -> None:
        if asks_for_login(expanded.server, response):
            raise login_needed(expanded.login)

    http = httpx2.AsyncClient(headers=expanded.server.headers, timeout=timeout)
    if record := expanded.login.record():
        from loom.services.gateway.oauth import LoggedIn

        http.auth = LoggedIn(expanded, record.issuer)
    elif os.path.exists(expanded.login.file):
        raise Unauthorized(f"{unreadable(expanded.login)}.")
    else:
        http.event_hooks["response"].append(stop_for_login)
    return http


def _redact_record(record: logging.LogRecord) -> bool:
    """The SDK and httpx log URLs and tracebacks, which may hold expanded values.

    Only a record made by one of Loom's own connections is touched. The host's pass as they are.
    """
    expanded, quiet = _connection.get((None, False))
    if expanded:
        record.msg, record.args, record.exc_info = expanded.redact(record.getMessage()), (), None
    return not quiet
