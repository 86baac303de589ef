"""Telling that a remote upstream wants a login. Loom never starts one by itself."""

import shlex
from collections.abc import Sequence

import httpx2
from mcp.shared._per_request_error import PerRequestError

from loom.project.settings.model import OAuth, Upstream
from loom.services.gateway.logins import Login
from loom_tools import ToolError


class Unauthorized(ToolError, PerRequestError):
    """The SDK's transports hand it to the request's caller, and stay open."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unavailable")


def login_needed(login: Login, why: str = "") -> Unauthorized:
    login.note_refused()
    needs = f"needs a new login ({why})" if why else "needs a login"
    return Unauthorized(f"{login.name} {needs}. Run `{login.command}` in a terminal.")


def scopes_needed(login: Login, scopes: Sequence[str]) -> Unauthorized:
    flags = "".join(f" --oauth-scope={shlex.quote(scope[:200])}" for scope in scopes[:20])
    return Unauthorized(
        f"{login.name} needs a login with more scopes. Run `{login.command}{flags}` in a terminal."
    )


def unreadable(login: Login) -> str:
    return (
        f"The login in {login.folder} cannot be used. A sandboxed command may not read it. "
        f"If it is damaged, run `loom servers logout {login.name}`, and log in again"
    )


def asks_for_login(server: Upstream, response: httpx2.Response) -> bool:
    """Whether a request with no token was refused by a server that is known to use OAuth."""
    if response.status_code != 401 or "Authorization" in response.request.headers:
        return False
    challenge = response.headers.get("WWW-Authenticate", "").lower()
    return "resource_metadata" in challenge or server.oauth != OAuth()


def advice(name: str) -> str:
    """For a refusal that does not say which credentials are wanted."""
    return f"Check its `headers`. If it uses OAuth, run `loom servers login {name}`."
