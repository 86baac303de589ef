"""ASGI wrappers that decide who gets in. They suit any app, and know nothing of the SDK."""

import hmac
import ipaddress
import math
import re
import time
from collections.abc import Callable, Iterable

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::([0-9]{1,5}))?")


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """A JSON-RPC error, because that is what an MCP client shows to its user."""
    error = {"code": -32600, "message": message}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)


def unauthorized() -> Response:
    said = "Send the server's token in the header `Authorization: Bearer TOKEN`."
    return refusal(401, said, {"WWW-Authenticate": 'Bearer realm="loom"'})


def bearer_token(headers: Headers) -> str:
    """Empty unless there is exactly one."""
    given = headers.getlist("authorization")
    scheme, _, token = given[0].partition(" ") if len(given) == 1 else ("", "", "")
    return token.strip() if scheme.lower() == "bearer" else ""


def split_authority(authority: str) -> tuple[str, str]:
    """The name and the port of `name:port`. The name is empty if it is malformed."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2], found[3] or "") if found else ("", "")


def address_of(scope: Scope) -> str:
    return str((scope.get("client") or [""])[0])


def is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ipaddress.ip_address(name).is_loopback)


def is_another_machine(client: str) -> bool:
    """A client with no address, as on a Unix socket, is on this one."""
    return _is_address(client) and not is_loopback(client.removeprefix("::ffff:"))


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class Guard:
    """A guard checks Host, Origin and the bearer token of every request, WebSockets included.

    Loopback names pass as Host, and so do `hosts`. With `any_address`, so does every IP address:
    DNS rebinding needs a name. An Origin must be the server's own, or one of `origins`.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        *,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
        any_address: bool = False,
    ) -> None:
        self._app = app
        self._token = token
        self._hosts = {host.lower() for host in hosts}
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._any_address = any_address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else self._check(Headers(scope=scope))
        if refused and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (refused or self._app)(scope, receive, send)

    def _check(self, headers: Headers) -> Response | None:
        # Joined, so that a repeated header matches nothing.
        host, origin = (",".join(headers.getlist(name)) for name in ("host", "origin"))
        if not self._knows(split_authority(host)[0]):
            said = "Name it to the server with --allowed-host (in Python, allowed_hosts)."
            return refusal(421, f"Unknown Host. {said}")
        if "origin" in headers and not self._trusts(origin.lower(), host):
            said = "Name it to the server with --allowed-origin (in Python, allowed_origins)."
            return refusal(403, f"Unknown Origin. {said}")
        return None if self._admits(bearer_token(headers)) else unauthorized()

    def _knows(self, name: str) -> bool:
        return is_loopback(name) or name in self._hosts or (self._any_address and _is_address(name))

    def _trusts(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.partition("://")
        (name, port), (own_name, own_port) = split_authority(authority), split_authority(host)
        same = name == own_name or (is_loopback(name) and is_loopback(own_name))
        return origin in self._origins or (
            scheme in ("http", "https") and same and port == own_port
        )

    def _admits(self, offered: str) -> bool:
        return self._token is None or hmac.compare_digest(offered.encode(), self._token.encode())


class RateLimit:
    """A token bucket for each client, which holds one second's allowance."""

    def __init__(
        self,
        app: ASGIApp,
        per_second: float,
        clock: Callable[[], float] = time.monotonic,
        client_of: Callable[[Scope], str] = address_of,
    ) -> None:
        self._client_of = client_of
        self._app, self._rate, self._clock = app, per_second, clock
        self._burst = max(per_second, 1)
        self._buckets: dict[str, tuple[float, float]] = {}
        """Each client's allowance and when it was counted, oldest first."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (wait := self._spend(self._client_of(scope))):
            said = (
                f"error[busy]: One client may send {self._rate:g} requests a second. "
                f"Try again in {wait} s, or raise the server's --rate-limit."
            )
            app = refusal(429, said, {"Retry-After": str(wait)})
        await app(scope, receive, send)

    def _spend(self, client: str) -> int:
        """0, or the seconds until there is something to spend."""
        now = self._clock()
        while self._buckets:
            oldest, (_, counted) = next(iter(self._buckets.items()))
            if (now - counted) * self._rate < self._burst:
                break
            del self._buckets[oldest]  # It is full again.
        left, counted = self._buckets.pop(client, (self._burst, now))
        left = min(self._burst, left + (now - counted) * self._rate)
        self._buckets[client] = (left - 1 if left >= 1 else left, now)
        return 0 if left >= 1 else math.ceil((1 - left) / self._rate)
