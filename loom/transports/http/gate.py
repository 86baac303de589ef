"""The terms of entry, checked, and the guards that hold a request to them.

A request is checked for its Host (421), Origin (403), token (401), rate (429), path (404) and size
(413), in that order. A Host's port is not compared, so tunnels work. Off loopback any IP address
passes, and on `0.0.0.0` or `::` the machine's name. `X-Forwarded-For` is ignored. Off loopback
without TLS, the server starts with a warning.
"""

import inspect
import math
import operator
import re
from collections.abc import Iterable

from starlette.types import ASGIApp

from loom.errors import SettingsError
from loom.transports.http.callers import Identify, Run, client_of
from loom.transports.http.guards import Guard, RateLimit, split_authority
from loom.transports.http.named_tokens import NamedTokens
from loom.transports.http.options import Terms
from loom.transports.http.token import MAKE_ONE, VARIABLE, given_token, kept_token


class Gate:
    def __init__(self, terms: Terms, *, remote: bool = False) -> None:
        """`remote` says that other machines can reach the server."""
        _check_values(terms)
        self._terms, self._remote = terms, remote
        self._token, self.token_file = given_token(terms.token), None
        self._named = NamedTokens(terms.tokens, self._token)
        self._has_callers = bool(terms.tokens) or terms.verifier is not None
        if not (self._token or self._has_callers or terms.allow_unauthenticated):
            if remote:
                said = f"Serving other machines needs a token in {VARIABLE}. {MAKE_ONE}"
                raise SettingsError(said)
            self._token, path = kept_token()
            self.token_file = str(path)

    @property
    def needs_token(self) -> bool:
        return bool(self._token or self._has_callers)

    def notices(self) -> list[str]:
        if self.token_file:
            return [f"the bearer token is in {self.token_file}"]
        if not self.needs_token:
            return ["warning: there is no token, so every user of this machine can call tools"]
        return []

    def guarded(self, app: ASGIApp, hosts: Iterable[str] = (), run: Run = operator.call) -> ASGIApp:
        """The rate limit is inside, so that a stranger cannot spend a client's allowance."""
        terms, token = self._terms, self._token
        app = RateLimit(app, terms.rate_limit, client_of=client_of)
        if self._has_callers:
            app, token = Identify(app, token, self._named, terms.verifier, run), None
        return Guard(
            app,
            token,
            hosts=[*hosts, *(split_authority(host)[0] for host in terms.allowed_hosts)],
            origins=terms.allowed_origins,
            any_address=self._remote,
        )


def _check_values(terms: Terms) -> None:
    if not 0 < terms.rate_limit < math.inf:
        raise SettingsError("The rate limit is in requests a second. Give a number above 0.")
    if not terms.grace >= 0:
        raise SettingsError("The grace time is in seconds. Give 0 or more.")
    if isinstance(terms.allowed_hosts, str) or isinstance(terms.allowed_origins, str):
        raise SettingsError("`allowed_hosts` and `allowed_origins` are lists. Put [ ] around it.")
    for host in terms.allowed_hosts:
        if not split_authority(host)[0]:
            raise SettingsError(f"{host!r} is not a host. Write it as loom.example.com.")
    for origin in terms.allowed_origins:
        if not re.fullmatch(r"[\w+.-]+://[^/*\s]+/?", origin):
            raise SettingsError(f"{origin!r} is not an origin. Write it as https://example.com.")
    verifier = terms.verifier
    if verifier is not None and (
        inspect.isclass(verifier) or not hasattr(verifier, "verify_token")
    ):
        raise SettingsError(
            "`verifier` must be an object with `async def verify_token(self, token)`, "
            "as the SDK's TokenVerifier has."
        )
