"""The SDK's OAuth client, on a login's store. Only a connection that has a login imports this.

`OAuthApp` stores the time of expiry and the token endpoint with the tokens, and locks a refresh
between processes. The SDK's older `OAuthClientProvider` does none of that.

The flow uses PKCE. The token replaces an `Authorization` header, and is sent only over HTTPS or
loopback. If Loom ends in mid-refresh, others wait about a minute for its lock, and a new login may
be needed.
"""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from loom.project.settings.model import OAuth
from loom.services.gateway.expand import Expanded
from loom.services.gateway.logins import Login
from loom.services.gateway.refusals import Unauthorized, login_needed, scopes_needed, unreadable

_ANY_PORT = "http://127.0.0.1:0/callback"


def user_auth(login: Login, oauth: OAuth, issuer: str | None) -> UserAuth:
    """It has no handler, so it never opens a browser. A client's secret goes only to `issuer`."""
    client = None
    if oauth.client_id and issuer:
        client = RegisteredClient(
            issuer=issuer, client_id=oauth.client_id, client_secret=oauth.client_secret or None
        )
    # With none, the SDK registers a path of its own for each issuer.
    redirect_uri = oauth.redirect_uri or (_ANY_PORT if client else None)
    settings = ServerSettings(
        client=client,
        issuer=oauth.issuer or None,
        scopes=oauth.scopes,
        redirect_uri=redirect_uri,
        allow_fixed_redirect_uri=bool(redirect_uri),
    )
    store = FileOAuthStore(login.folder, encryption_key=None)
    app = OAuthApp("Loom", store=store, server_settings={login.url: settings})
    return app.auth(login.url, user_id="local")


def described(error: OAuthError, login: Login) -> str:
    """The SDK's account of a failure, less its advice to programmers."""
    if error.reason == "store_failed":
        return f"{str(error.__cause__).capitalize()}. {unreadable(login)}"
    if error.reason == "insecure_server_url":
        return "OAuth needs an https:// URL, unless the server is on this machine"
    return ". ".join(each for each in str(error).split(". ") if "ServerSettings" not in each)


class LoggedIn(httpx2.Auth):
    """Sends a login's token, refreshed if need be, and keeps it out of logs and errors."""

    def __init__(self, expanded: Expanded, issuer: str) -> None:
        self._expanded, self._login = expanded, expanded.login
        oauth = expanded.server.oauth
        self._auth = user_auth(self._login, oauth, oauth.issuer or issuer)

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if not os.path.exists(self._login.file):  # Or the store would make its folder again.
            raise login_needed(self._login)
        try:
            async with aclosing(self._auth.async_auth_flow(request)) as attempts:
                attempt = await anext(attempts)
                while True:
                    token = attempt.headers.get("Authorization", "").removeprefix("Bearer ")
                    self._expanded.hide_token(token)
                    attempt = await attempts.asend((yield attempt))
        except StopAsyncIteration:
            return
        except OAuthError as error:
            raise self._refusal(error) from None

    def _refusal(self, error: OAuthError) -> Unauthorized:
        login, said = self._login, self._expanded.redact(described(error, self._login))
        if isinstance(error, AuthorizationRequiredError):
            if error.challenge and error.challenge.insufficient_scope:
                return scopes_needed(login, self._expanded.redact_all([*error.challenge.scopes]))
            return login_needed(login, said)
        if error.reason == "store_failed":
            repair = ""
        elif isinstance(error, OAuthUnavailableError):
            repair = " The login is kept. Try again later."
        else:
            repair = f" Check its `oauth` settings, or run `{login.command}`."
        return Unauthorized(f"Loom could not get a token for {login.name}. {said}.{repair}")
