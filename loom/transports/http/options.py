"""The settings of the HTTP transport."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field


@dataclass(eq=False)
class HttpOptions:
    host: str = "127.0.0.1"
    port: int = 4000
    """0 takes any free port, and `url` tells which."""
    _: KW_ONLY
    token: str | None = field(default=None, repr=False)
    """Else `LOOM_MCP_AUTH_TOKEN`. Else, on loopback, one that Loom keeps in `token_file`."""
    allow_remote: bool = False
    allow_unauthenticated: bool = False
    allowed_hosts: Sequence[str] = ()
    """Further names by which clients reach this server."""
    allowed_origins: Sequence[str] = ()
    tls_cert: str | os.PathLike[str] | None = None
    tls_key: str | os.PathLike[str] | None = None
    json_response: bool = False
    stateless: bool = False
    """Keep no sessions for the handshake revisions."""
    rate_limit: float = 1000
    """Requests a second from one address."""
    grace: float = 60
    """Seconds that calls in flight may go on after a signal."""
