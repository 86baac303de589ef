"""`login` and `logout`. Nothing else in Loom opens a browser for an upstream.

`logout` revokes and deletes every login of a name, also after `remove`.
"""

import asyncio
import logging
from argparse import Namespace
from contextlib import suppress

from loom.cli.servers.configured import Configured
from loom.cli.servers.connecting import ConnectionFailed, test, usable
from loom.cli.servers.secrets import hidden
from loom.cli.terminal import say, warn
from loom.errors import SettingsError
from loom.project.settings.model import OAuth
from loom.services.gateway.expand import Expanded
from loom.services.gateway.logins import Login

_SECONDS = 600


def log_in(options: Namespace, configured: Configured) -> int:
    try:
        server = usable(configured, options.name, options.scope)
        if not server.url:
            raise SettingsError(f"{server.name} is a command. Only a server with a URL logs in.")
        expanded = Expanded(server, configured.root)
        asyncio.run(_authorize(expanded, options.oauth_scope, not options.no_browser))
    except ConnectionFailed as error:
        settings = [each.model_dump() for each in configured.in_force.values()]
        warn(f"The login to {options.name} failed: {hidden(str(error), settings)}")
        return 1
    say(f"Logged in to {server.name}.")
    return test(options, configured)


def log_out(options: Namespace, configured: Configured) -> int:
    """It goes by the name alone, so it works after the server was removed or its URL changed."""
    name, server = options.name, configured.in_force.get(options.name)
    logins = {login.url: (login, OAuth()) for login in Login.all_named(name)}
    if server and server.url:
        expanded = Expanded(server, configured.root)
        if expanded.login.folder.exists():
            logins[expanded.login.url] = expanded.login, expanded.server.oauth
    if not logins:
        configured.scopes_with(name)
        say(f"{name} has no login.")
    for login, oauth in logins.values():
        revoked = asyncio.run(_revoke(login, oauth))
        try:
            login.remove()
        except OSError as error:
            warn(f"{login.folder} could not be deleted: {error.strerror}.")
            return 1
        login.note_refused()
        fate = "revoked and deleted" if revoked else "deleted, but its server did not revoke them"
        say(f"Logged out of {name}. The tokens were {fate}.")
    return 0


async def _authorize(expanded: Expanded, more_scopes: list[str], use_browser: bool) -> None:
    from mcp.client.oauth import (
        Challenge,
        OAuthError,
        PreRegistrationRequiredError,
        authorize_in_browser,
    )

    from loom.cli.servers.browser import send_user
    from loom.services.gateway.oauth import described, user_auth

    login, oauth, step_up = expanded.login, expanded.server.oauth, None
    if more_scopes:  # As the server itself would ask, so that the present scopes are kept.
        wanted = {"error": "insufficient_scope", "scope": " ".join(more_scopes)}
        step_up = Challenge(server_url=login.url, params=wanted)
    try:
        login.make_folder()
        issuer = oauth.issuer
        if oauth.client_id and not issuer:
            issuer = (await user_auth(login, oauth, None).discover()).authorization_server.issuer
        auth = user_auth(login, oauth, issuer)
        await authorize_in_browser(
            auth, step_up, open_url=lambda url: send_user(url, use_browser), timeout=_SECONDS
        )
        if not (tokens := await auth.get_tokens()):
            raise ConnectionFailed("it was logged out meanwhile.")
        login.finish(tokens.authorization_server.issuer)
    except PreRegistrationRequiredError as error:
        raise ConnectionFailed(
            f"{expanded.redact(error.issuer)} does not let programs register themselves. Register "
            "one there, with a redirect URI such as http://127.0.0.1:8765/callback. Then run "
            f"`loom servers add {login.name} --client-id ID --redirect-uri URI`, and log in again."
        ) from None
    except OAuthError as error:
        detail = f" ({error.description[:300]})" if error.description else ""
        raise ConnectionFailed(expanded.redact(f"{described(error, login)}{detail}.")) from None
    except OSError as error:
        raise ConnectionFailed(f"{login.folder} cannot be written: {error.strerror}.") from None
    finally:
        if not login.file.exists():
            with suppress(OSError):
                login.remove()


async def _revoke(login: Login, oauth: OAuth) -> bool:
    from mcp.client.oauth import OAuthError

    from loom.services.gateway.oauth import user_auth

    logging.getLogger("mcp.client.oauth").setLevel(logging.ERROR)  # The outcome is said anyway.
    record = login.record()
    try:
        auth = user_auth(login, oauth, oauth.issuer or (record.issuer if record else None))
        return await auth.delete_tokens()
    except OAuthError:
        return False
