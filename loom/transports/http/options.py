"""The settings of the HTTP transports."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcp.server.auth.provider import TokenVerifier

    from loom.transports.http.named_tokens import Token


@dataclass(eq=False, kw_only=True)
class Terms:
    """What holds for a server of any number of clients, on its own port or in a host app."""

    token: str | None = field(default=None, repr=False)
    """The owner's. Else `LOOM_MCP_AUTH_TOKEN`. With no token of any kind, Loom keeps one."""
    tokens: "Sequence[Token] | str | os.PathLike[str]" = ()
    """Named tokens, or the TOML file that holds them."""
    verifier: "TokenVerifier | None" = field(default=None, repr=False)
    """It judges any other token."""
    allow_unauthenticated: bool = False
    """Make no token, and answer only loopback clients. A token that is set is still required."""
    allowed_hosts: Sequence[str] = ()
    """Further names by which clients reach this server."""
    allowed_origins: Sequence[str] = ()
    json_response: bool = False
    stateless: bool = False
    """Keep no sessions for the handshake revisions.

    Their clients then cannot hear of list changes, and can cancel only by disconnecting.
    """
    rate_limit: float = 1000
    """Requests a second from one named caller, or else from one address."""
    grace: float = 60
    """Seconds that calls in flight may go on after a signal."""


@dataclass(eq=False)
class HttpOptions(Terms):
    host: str = "127.0.0.1"
    port: int = 4000
    """0 takes any free port, and `url` tells which."""
    _: KW_ONLY
    allow_remote: bool = False
    tls_cert: str | os.PathLike[str] | None = None
    tls_key: str | os.PathLike[str] | None = None
    """An unencrypted key, for the PEM chain in `tls_cert`."""
