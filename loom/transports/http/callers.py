"""Learning whose token a request carries.

A verifier is asked at each request, and every 30 s of a notification stream. One that raises or
takes over 5 s fails that request with 503. A stream ends when its token expires, and within a
second of a named token's removal. A call in flight finishes.
"""

import asyncio
import hmac
import inspect
import json
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken, TokenVerifier, principal_components
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from loom.protocol.sessions import CALLER
from loom.telemetry import log
from loom.transports.http.guards import address_of, bearer_token, refusal, unauthorized
from loom.transports.http.named_tokens import NamedTokens, digest
from loom.transports.http.routes import is_endless
from loom.transports.http.verifier_loop import on_a_thread
from loom_tools import Caller

VERIFY_SECONDS = 5
RECHECK_SECONDS = 1
"""How often an open stream's token is checked again."""
REVERIFY_SECONDS = 30
"""The same for a verified token, where each check may be a request to another service."""
LAPSED = "loom.lapsed"
"""The key in a stream's scope of a future, done once its token no longer gives what it did."""
_EXPIRES = "loom.expires"
"""The key in a verified request's scope of when its token expires, in epoch seconds, or None."""
_SHORTEST_SECRET = 16
"""A shorter token, such as `alice` in a test, may be a part of other text by chance."""
READ_ONLY_SCOPE = "loom:read_only"
TOOL_SCOPE = "loom:tool:"

Run = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]


class Identify:
    """An ASGI wrapper that admits the owner's token, a named one or a verified one, in that order.

    It puts the caller in the scope, where the SDK also finds it and ties sessions to it.
    """

    def __init__(
        self,
        app: ASGIApp,
        owners: str | None,
        named: NamedTokens,
        verifier: TokenVerifier | None,
        run: Run,
    ) -> None:
        """`run` runs the verifier on the loop where it belongs."""
        self._app, self._owners, self._named = app, owners, named
        self._verifier, self._run = verifier, run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = bearer_token(Headers(scope=scope))
        found = await self._identify(token)
        if isinstance(found, Response):
            await found(scope, receive, send)
        elif CALLER in found and is_endless(scope):
            lapsed: Future[None] = Future()  # Mounted, the stream is served on another loop.
            lapsed.set_running_or_notify_cancel()  # So that nothing that waits can cancel it.
            watching = asyncio.create_task(self._until_it_lapses(token, found))
            watching.add_done_callback(lambda _: lapsed.set_result(None))
            try:
                await self._app({**scope, **found, LAPSED: lapsed}, receive, send)
            finally:
                watching.cancel()
        else:
            await self._app({**scope, **found}, receive, send)

    async def _until_it_lapses(self, token: str, found: dict[str, Any]) -> None:
        """Wait until the token expires, is refused, cannot be checked, or has other limits."""
        pause = REVERIFY_SECONDS if _EXPIRES in found else RECHECK_SECONDS
        expires, granted = found.get(_EXPIRES), _grant(found)
        with suppress(TimeoutError):
            async with asyncio.timeout(expires - time.time() if expires else None):
                await asyncio.sleep(pause)
                while _grant(await self._identify(token)) == granted:
                    await asyncio.sleep(pause)

    async def _identify(self, token: str) -> dict[str, Any] | Response:
        if not token:
            return unauthorized()
        if self._owners and hmac.compare_digest(token.encode(), self._owners.encode()):
            return {"user": None}
        # How long a look-up takes tells of the digest, and nothing of the token.
        named = self._named.current()
        if named and (caller := named.get(digest(token))):
            return _entries(caller)
        found = None if self._verifier is None else await self._verify(self._verifier, token)
        if found is None:
            return _cannot_check() if named is None else _invalid("is not valid here")
        return found

    async def _verify(
        self, verifier: TokenVerifier, token: str
    ) -> dict[str, Any] | Response | None:
        asking = asyncio.ensure_future(self._run(partial(_ask, verifier, token)))
        try:  # Unlike a timeout, this does not wait for one that ignores its cancellation.
            done, _ = await asyncio.wait([asking], timeout=VERIFY_SECONDS)
        finally:
            asking.cancel()
        if not done or asking.cancelled():
            log.error("The verifier gave no answer within %g s.", VERIFY_SECONDS)
            return _cannot_check()
        if error := asking.exception():  # Such as a shortage of threads.
            log.error("The verifier could not be run: %s", type(error).__name__)
            return _cannot_check()
        found: dict[str, Any] | Response | None = asking.result()
        return found


def client_of(scope: Scope) -> str:
    """Whose allowance a request spends."""
    return scope[CALLER].identity if CALLER in scope else address_of(scope)


def _grant(found: dict[str, Any] | Response) -> object:
    """Who the caller is and what it may do. Claims are left out: they may differ at each check."""
    caller = None if isinstance(found, Response) else found.get(CALLER)
    return caller and (caller.identity, caller.read_only, caller.tools)


async def _answer_of(verifier: TokenVerifier, token: str) -> object:
    """A plain function gets a thread, as a route does in Starlette, so it is free to block."""
    if inspect.iscoroutinefunction(verify := verifier.verify_token):
        return await verify(token)
    answer = await on_a_thread(partial(verify, token))
    return await answer if inspect.isawaitable(answer) else answer


async def _ask(verifier: TokenVerifier, token: str) -> dict[str, Any] | Response | None:
    try:
        if (access := await _answer_of(verifier, token)) is None:
            return None
        if not isinstance(access, AccessToken):
            kind = type(access).__name__
            raise TypeError(f"verify_token must return an AccessToken or None, not {kind}.")
        if access.expires_at is not None and access.expires_at <= time.time():
            return _invalid("has expired")
        return _entries(_caller(access, token)) | {_EXPIRES: access.expires_at}
    except (Exception, SystemExit):
        log.error("The verifier failed:\n%s", traceback.format_exc().replace(token, "[token]"))
        return _cannot_check()


def _caller(access: AccessToken, token: str) -> Caller:
    client, issuer, subject = principal_components(access)
    claims = access.model_dump(mode="json", include={"claims"})["claims"] or {}
    scopes, name = tuple(access.scopes), subject or client
    tools = tuple(each.removeprefix(TOOL_SCOPE) for each in scopes if each.startswith(TOOL_SCOPE))
    return Caller(
        digest(token)[:16] if _reveals(name, token) else name,
        READ_ONLY_SCOPE in scopes,
        tools or None,
        scopes,
        {key: value for key, value in claims.items() if not _reveals(value, token)},
        ascii((issuer, digest(token) if _reveals(client, token) else client, subject is None)),
    )


def _reveals(value: object, token: str) -> bool:
    """Whether the token is anywhere in this JSON value."""
    quoted = json.dumps(token)
    return (quoted[1:-1] if len(token) >= _SHORTEST_SECRET else quoted) in json.dumps(value)


def _entries(caller: Caller) -> dict[str, Any]:
    principal = AccessToken(token="", client_id=caller.identity, scopes=[])
    return {CALLER: caller, "user": AuthenticatedUser(principal)}


def _invalid(fault: str) -> Response:
    challenge = {"WWW-Authenticate": 'Bearer realm="loom", error="invalid_token"'}
    return refusal(401, f"This bearer token {fault}. Get another.", challenge)


def _cannot_check() -> Response:
    said = "The token could not be checked, and the server's log says why. Try again."
    return refusal(503, said, {"Retry-After": "1"})
