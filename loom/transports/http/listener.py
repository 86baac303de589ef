"""The listening socket and the terms of entry. They outlive every transport actor."""

import errno
import os
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp

from loom.errors import SettingsError
from loom.transports.http.gate import Gate
from loom.transports.http.guards import is_loopback
from loom.transports.http.options import HttpOptions
from loom.transports.http.token import VARIABLE
from loom.transports.http.verifier_loop import VerifierLoop

PATH = "/mcp"
BACKLOG = 2048


class Listener:
    """Making one checks every option before it takes the port, and then says where it is."""

    def __init__(self, http: HttpOptions) -> None:
        if not (isinstance(http.port, int) and 0 <= http.port <= 65535):
            said = "Use 1 to 65535, or 0 for any free one."
            raise SettingsError(f"{http.port!r} is not a port. {said}")
        family, address = _resolve(http)
        self._remote = not is_loopback(address[0])
        self.tls = _tls(http)
        _check_reach(http, self._remote)
        self._gate = Gate(http, remote=self._remote)
        self.token_file = self._gate.token_file
        self._verifying = VerifierLoop()
        self.socket = _listen(family, address)
        self.drains = 0
        self.on_drain: Callable[[], object] = lambda: None
        name = socket.gethostname() if address[0] in ("0.0.0.0", "::") else http.host.strip("[]")
        self._name = name
        name = f"[{name}]" if ":" in name else name
        self.url = f"http{'s' if self.tls else ''}://{name}:{self.socket.getsockname()[1]}{PATH}"
        self._announce()

    def guarded(self, app: ASGIApp) -> ASGIApp:
        return self._gate.guarded(app, [self._name], self._verifying.run)

    def close(self) -> None:
        self.socket.close()
        self._verifying.close()

    def drain(self) -> None:
        self.drains += 1
        self.on_drain()

    def _announce(self) -> None:
        lines = [f"serving at {self.url}", *self._gate.notices()]
        if self._remote and not self.tls:
            lines.append(
                "warning: without TLS, the token and your files cross the network in the clear. "
                "Pass --tls-cert and --tls-key."
            )
        with suppress(OSError):
            print("".join(f"loom: {line}\n" for line in lines), end="", file=sys.stderr, flush=True)


def _resolve(http: HttpOptions) -> tuple[socket.AddressFamily, Any]:
    try:
        found = socket.getaddrinfo(http.host.strip("[]"), http.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(
            f"Cannot find the host {http.host!r}. Give an address of this machine, as 127.0.0.1."
        ) from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, address


def _check_reach(http: HttpOptions, remote: bool) -> None:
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
