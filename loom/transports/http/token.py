"""The bearer token: the user's own, or one that Loom makes and keeps.

On loopback with no token or verifier set, Loom makes one, in a file of mode 600. It is compared in
constant time, never logged, and taken out of the environment of workers and commands. Workers
import a user's script, so that should set the variable rather than hold the token.
"""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from loom.errors import SettingsError
from loom.project.settings.places import state_folder
from loom_tools.system.atomic_write import save

VARIABLE = "LOOM_MCP_AUTH_TOKEN"
MAKE_ONE = "Make one with `openssl rand -hex 32`."
_TOKEN = re.compile(r"[!-~]{32,}")


def given_token(argument: str | None = None) -> str | None:
    token = os.environ.get(VARIABLE) or None if argument is None else argument
    if token is None:
        return None
    return checked_token(token, VARIABLE if argument is None else "The token")


def checked_token(token: object, origin: str) -> str:
    if not (isinstance(token, str) and _TOKEN.fullmatch(token := token.strip())):
        raise SettingsError(
            f"{origin} must be 32 or more ASCII characters, with no spaces. {MAKE_ONE}"
        )
    return token


def kept_token() -> tuple[str, Path]:
    """The token and its file. It lasts from run to run, so that a client's config stays good."""
    path = state_folder() / "http-token"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # Of two servers that race, the first wins.
                save(path, f"{secrets.token_hex(32)}\n".encode(), overwrite=False)
        token, mode = path.read_text(errors="replace").strip(), path.stat().st_mode
    except OSError as error:
        raise SettingsError(
            f"Cannot keep a token in {path}: {error.strerror}. Set {VARIABLE} instead."
        ) from None
    if mode & 0o077 or not _TOKEN.fullmatch(token):
        fault = "is open to other users" if mode & 0o077 else "holds no valid token"
        raise SettingsError(f"{path} {fault}. Delete it, and Loom will make a new one.")
    return token, path
