"""`/mcp`: the SDK's handler, with a limit on each request and a sure end to it."""

import asyncio
import json
from contextlib import suppress
from http import HTTPStatus

import anyio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INTERNAL_ERROR
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from loom import jsonrpc
from loom.jsonrpc import MESSAGE_LIMIT
from loom.transports.http.callers import LAPSED
from loom.transports.http.guards import refusal
from loom.transports.http.routes import is_endless

_CUT_SHORT = "Loom stopped or restarted during this call. It may have done part of its work."


def restarting() -> Response:
    return refusal(503, "Loom is stopping or restarting. Try again.", {"Retry-After": "1"})


class Endpoint:
    def __init__(self, sessions: StreamableHTTPSessionManager) -> None:
        self._sessions = sessions
        self._exchanges: set[_HttpExchange] = set()
        self._closed = False
        self.idle = asyncio.Event()
        self.idle.set()

    def close(self) -> None:
        """Take no more requests, and end the streams that would never end by themselves."""
        self._closed = True
        self.end_streams()

    def end_streams(self) -> None:
        for exchange in self._exchanges:
            if exchange.endless:
                exchange.running.cancel()

    def cut_short(self) -> None:
        for exchange in self._exchanges:
            exchange.running.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            admitted = await self._admit(Request(scope, receive))
            if isinstance(admitted, Response):
                await admitted(scope, receive, send)
                return
            exchange = _HttpExchange(scope, admitted, receive, send)
            self._exchanges.add(exchange)
            self.idle.clear()
            try:
                await exchange.run(self._sessions)
            finally:
                self._exchanges.remove(exchange)
                if not self._exchanges:
                    self.idle.set()

    async def _admit(self, request: Request) -> bytes | Response:
        """The body, or a refusal."""
        body = await _read(request)
        if body is None:
            limit = MESSAGE_LIMIT >> 20
            return refusal(
                413, f"error[too_large]: A message may be {limit} MiB. Send it in parts."
            )
        return restarting() if self._closed else body


async def _read(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > MESSAGE_LIMIT:
        return None
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MESSAGE_LIMIT:
            return None
    return bytes(body)


class _HttpExchange:
    """One request and its response."""

    def __init__(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        self._scope, self._body, self._receive, self._send = scope, body, receive, send
        self._headers = Headers(scope=scope)
        self._started = self._streaming = self._answered = self._abandoned = False
        self._must_finish = False
        """The SDK delivers an accepted message, and keeps a new session, only after it has ended
        the response. A client need not stay for that."""
        self.running = anyio.CancelScope()
        self.endless = is_endless(scope)

    async def run(self, sessions: StreamableHTTPSessionManager) -> None:
        watchers = [asyncio.create_task(self._watch())]
        if LAPSED in self._scope:
            watchers.append(asyncio.create_task(self._watch_token()))
        try:
            with self.running:
                await sessions.handle_request(self._scope, _only(self._body), self._forward)
        finally:
            for watcher in watchers:
                watcher.cancel()
        if self._answered:
            return
        if self._abandoned:
            await self._cancel_in_session(sessions)
        else:
            await self._report_cut_short()

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        # The end of the response is reported as a disconnect too.
        if not (self._answered or self._must_finish):
            self._abandoned = True
            self.running.cancel()

    async def _watch_token(self) -> None:
        await asyncio.wrap_future(self._scope[LAPSED])
        self.running.cancel()

    async def _forward(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            has_session = "mcp-session-id" in Headers(raw=message["headers"])
            opens_session = has_session and "mcp-session-id" not in self._headers
            self._must_finish = opens_session or message["status"] == HTTPStatus.ACCEPTED
        await self._send(message)
        if message["type"] == "http.response.start":
            self._started = True
            kind = Headers(raw=message["headers"]).get("content-type", "")
            self._streaming = kind.startswith("text/event-stream")
        elif not message.get("more_body"):
            self._answered = True

    async def _cancel_in_session(self, sessions: StreamableHTTPSessionManager) -> None:
        """A session's call outlives its request, though its answer can no longer be delivered."""
        if "mcp-session-id" not in self._headers or (id := self._request_id()) is None:
            return
        notice = {"jsonrpc": "2.0", "method": "notifications/cancelled"}
        body = jsonrpc.encode({**notice, "params": {"requestId": id}})
        await sessions.handle_request(self._scope, _only(body), _discard)

    async def _report_cut_short(self) -> None:
        error = jsonrpc.error(self._request_id(), INTERNAL_ERROR, _CUT_SHORT)
        if not self._started:
            response = Response(error, 503 if self.endless else 200, media_type="application/json")
            await response(self._scope, self._receive, self._send)
        else:
            owed = self._streaming and not self.endless
            event = b"event: message\ndata: " + error + b"\n" if owed else b""
            await self._send({"type": "http.response.body", "body": event})

    def _request_id(self) -> int | str | None:
        with suppress(ValueError, RecursionError):
            match json.loads(self._body):
                case {"method": _, "id": int(id) | str(id)}:
                    return id
        return None


def _only(body: bytes) -> Receive:
    """A receiver of the body and then nothing, so that only the exchange hears a disconnect."""
    messages: asyncio.Queue[Message] = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": body})
    return messages.get


async def _discard(message: Message) -> None:
    pass
