"""Who gets in, and what a browser may do with the answers."""

import hmac
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loom.transports.http.guards import Guard, refusal

ADVICE = "Open the whole address that `loom dashboard` printed."

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Keys:
    """The token, and a ticket that can be swapped for it once.

    The browser is started with the ticket, because every user can read its command line.
    """

    def __init__(self) -> None:
        self.token = secrets.token_hex(16)
        self.ticket = secrets.token_hex(16)

    def redeem(self, ticket: str) -> str | None:
        if not hmac.compare_digest(ticket.encode(), self.ticket.encode()):
            return None
        self.ticket = secrets.token_hex(16)
        return self.token


class DashboardGuard(Guard):
    """The transport's checks, without its advice: the dashboard has no flag that loosens them."""

    def _check(self, headers: Headers) -> Response | None:
        refused = super()._check(headers)
        return refused and refusal(refused.status_code, ADVICE)


def with_security_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, marked)

    return wrapped
