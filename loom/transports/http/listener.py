"""The listening socket and the terms of entry. They outlive every transport actor."""

import errno
import math
import os
import re
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp

from loom.errors import SettingsError
from loom.transports.http.guards import Guard, RateLimit, is_loopback, split_authority
from loom.transports.http.options import HttpOptions
from loom.transports.http.token import MAKE_ONE, VARIABLE, given_token, kept_token

PATH = "/mcp"
BACKLOG = 2048


class Listener:
    """Making one checks every option before it takes the port, and then says where it is."""

    def __init__(self, http: HttpOptions) -> None:
        _check_values(http)
        self._http = http
        family, address = _resolve(http)
        self._remote = not is_loopback(address[0])
        self.tls = _tls(http)
        self._token, self.token_file = _token(http, self._remote)
        self.socket = _listen(family, address)
        self.drains = 0
        self.on_drain: Callable[[], object] = lambda: None
        name = socket.gethostname() if address[0] in ("0.0.0.0", "::") else http.host.strip("[]")
        self._hosts = [name, *(split_authority(host)[0] for host in http.allowed_hosts)]
        name = f"[{name}]" if ":" in name else name
        self.url = f"http{'s' if self.tls else ''}://{name}:{self.socket.getsockname()[1]}{PATH}"
        self._announce()

    def guarded(self, app: ASGIApp) -> ASGIApp:
        """The rate limit is inside, so that a stranger cannot spend a client's allowance."""
        return Guard(
            RateLimit(app, self._http.rate_limit),
            self._token,
            hosts=self._hosts,
            origins=self._http.allowed_origins,
            any_address=self._remote,
        )

    def drain(self) -> None:
        self.drains += 1
        self.on_drain()

    def _announce(self) -> None:
        lines = [f"serving at {self.url}"]
        if self.token_file:
            lines.append(f"the bearer token is in {self.token_file}")
        elif not self._token:
            lines.append("warning: there is no token, so every user of this machine can call tools")
        if self._remote and not self.tls:
            lines.append(
                "warning: without TLS, the token and your files cross the network in the clear. "
                "Pass --tls-cert and --tls-key."
            )
        with suppress(OSError):
            print("".join(f"loom: {line}\n" for line in lines), end="", file=sys.stderr, flush=True)


def _check_values(http: HttpOptions) -> None:
    if not (isinstance(http.port, int) and 0 <= http.port <= 65535):
        raise SettingsError(f"{http.port!r} is not a port. Use 1 to 65535, or 0 for any free one.")
    if not 0 < http.rate_limit < math.inf:
        raise SettingsError("The rate limit is in requests a second. Give a number above 0.")
    if not http.grace >= 0:
        raise SettingsError("The grace time is in seconds. Give 0 or more.")
    if isinstance(http.allowed_hosts, str) or isinstance(http.allowed_origins, str):
        raise SettingsError("`allowed_hosts` and `allowed_origins` are lists. Put [ ] around it.")
    for host in http.allowed_hosts:
        if not split_authority(host)[0]:
            raise SettingsError(f"{host!r} is not a host. Write it as loom.example.com.")
    for origin in http.allowed_origins:
        if not re.fullmatch(r"[\w+.-]+://[^/*\s]+/?", origin):
            raise SettingsError(f"{origin!r} is not an origin. Write it as https://example.com.")


def _resolve(http: HttpOptions) -> tuple[socket.AddressFamily, Any]:
    try:
        found = socket.getaddrinfo(http.host.strip("[]"), http.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(
            f"Cannot find the host {http.host!r}. Give an address of this machine, as 127.0.0.1."
        ) from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, address


def _token(http: HttpOptions, remote: bool) -> tuple[str | None, str | None]:
    """The token to require, and its file if it is Loom's own."""
    if remote and http.allow_unauthenticated:
        raise SettingsError(
            f"--allow-unauthenticated is for loopback only, and {http.host} is not. "
            f"Drop it, and set {VARIABLE}."
        )
    if remote and not http.allow_remote:
        raise SettingsError(
            f"Other machines could reach {http.host}. If you mean that, pass --allow-remote "
            f"(in Python, allow_remote=True) and set {VARIABLE}."
        )
    if (token := given_token(http.token)) or http.allow_unauthenticated:
        return token, None
    if remote:
        raise SettingsError(f"Serving other machines needs a token in {VARIABLE}. {MAKE_ONE}")
    token, path = kept_token()
    return token, str(path)


def _tls(http: HttpOptions) -> ssl.SSLContext | None:
    if http.tls_cert is None and http.tls_key is None:
        return None
    if not (http.tls_cert and http.tls_key):
        raise SettingsError("TLS needs a certificate and its key. Pass --tls-cert and --tls-key.")
    for path in http.tls_cert, http.tls_key:
        if not os.access(path, os.R_OK):
            raise SettingsError(f"Cannot read {path}. Check --tls-cert and --tls-key.")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password at all, OpenSSL would prompt for an encrypted key's.
        context.load_cert_chain(http.tls_cert, http.tls_key, password="")
    except OSError:
        raise SettingsError(
            f"Cannot use {http.tls_cert} with {http.tls_key}. "
            "Give a PEM certificate and its own key, unencrypted."
        ) from None
    return context


def _listen(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        bound = socket.create_server(address, family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            said = f"Port {address[1]} is in use. Stop what holds it, or choose another --port."
        else:
            why = os.strerror(error.errno or 0)
            said = f"Cannot listen on {address[0]}:{address[1]}: {why}. Check --host and --port."
        raise SettingsError(said) from None
    # asyncio turns Nagle's delay off only for a socket that names its protocol.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())
