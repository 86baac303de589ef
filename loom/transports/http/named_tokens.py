"""Named tokens, from a list or from a file."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from loom.errors import SettingsError, suggest
from loom.telemetry import log
from loom.transports.http.token import checked_token
from loom_supervisors import shortage
from loom_tools import Caller

_KEYS = "token", "sha256", "read_only", "tools"
_FILE_LIMIT = 1 << 20


@dataclass(frozen=True)
class Token:
    """A bearer token with a name, and perhaps limits. It is checked when the server starts."""

    name: str
    token: str | None = field(default=None, repr=False)
    _: KW_ONLY
    sha256: str | None = None
    """The token's digest in hex, in its place. Then no tool can come upon the token itself."""
    read_only: bool = False
    tools: Sequence[str] | None = None
    """The names or globs of all that it may call. None stands for every tool."""


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class NamedTokens:
    """A file is read again when it changes, so that a token can be revoked with no restart."""

    def __init__(self, given: Iterable[Token] | str | os.PathLike[str], owners: str | None) -> None:
        """`owners` is the server's own token, which no name may share."""
        self._owners = owners
        self._file: Path | None = None
        self._callers: dict[str, Caller] | None
        """By digest. None while the file is broken."""
        if isinstance(given, str | os.PathLike):
            self._file = Path(given).expanduser().absolute()
            self._version = _version(self._file)
            self._callers = self._read(self._file)
        elif isinstance(given, Iterable):
            self._callers = self._by_digest(given)
        else:
            raise SettingsError("`tokens` is a list of Token, or a file. Put [ ] around it.")

    def current(self) -> dict[str, Caller] | None:
        """None while the file is broken: its last good version may have what is being revoked."""
        if self._file and (version := _version(self._file)) != self._version:
            self._version = version
            try:
                self._callers = self._read(self._file)
            except SettingsError as error:
                self._callers = None
                log.error("%s No named token is accepted until that is mended.", error)
        return self._callers

    def _read(self, file: Path) -> dict[str, Caller]:
        try:
            status = file.stat()
            if not file.is_file() or status.st_size > _FILE_LIMIT:
                raise SettingsError("it must be a plain file of at most 1 MiB.")
            tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            tokens = [_from_table(name, table) for name, table in tables.items()]
            if status.st_mode & 0o022 or (status.st_mode & 0o044 and any(t.token for t in tokens)):
                raise SettingsError("it is open to other users. Run `chmod 600` on it.")
            return self._by_digest(tokens)
        except OSError as error:
            if shortage(error):  # It will pass, so the next request tries again.
                self._version = None
            said = f"it cannot be read: {error.strerror}."
        except UnicodeDecodeError:
            said = "it is not UTF-8. Save it as UTF-8."
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            said = f"it is not valid TOML: {error}."
        except SettingsError as error:
            said = str(error)
        raise SettingsError(f"The tokens in {file}: {said}")

    def _by_digest(self, tokens: Iterable[Token]) -> dict[str, Caller]:
        """Two tokens may have one name, so that one can be replaced with no gap."""
        callers: dict[str, Caller] = {}
        for token in tokens:
            caller, key = _caller(token), _digest_of(token)
            if key in callers or (self._owners and key == digest(self._owners)):
                other = callers[key].name if key in callers else "the server's owner"
                said = f"{token.name} has the same token as {other}. Give each its own."
                raise SettingsError(said)
            callers[key] = caller
        return callers


def _version(file: Path) -> object:
    try:
        status = file.stat()
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_size, status.st_ctime_ns


def _from_table(name: str, table: object) -> Token:
    if not isinstance(table, dict):
        raise SettingsError('write each as [NAME], with token = "..." on the next line.')
    for key in table:
        if key not in _KEYS:
            raise SettingsError(f"{name} has the unknown key {key}. {suggest(key, _KEYS)}")
    return Token(name, **table)


def _caller(token: Token) -> Caller:
    """No message quotes a value, which may be a token in the wrong place."""
    if not isinstance(token, Token):
        raise SettingsError('`tokens` is a list of Token. Write tokens=[Token("ci", secret)].')
    name, tools = token.name, token.tools
    if not (isinstance(name, str) and 0 < len(name) <= 64 and name.isprintable()):
        raise SettingsError("A token's name is one line of 1 to 64 characters.")
    if (token.token is None) == (token.sha256 is None):
        raise SettingsError("A token needs a name, and then either `token` or `sha256`.")
    if not isinstance(token.read_only, bool):
        raise SettingsError(f"`read_only` of {name} must be true or false, with no quotes.")
    if tools is None:
        return Caller(name, token.read_only)
    if not (isinstance(tools, list | tuple | set) and all(isinstance(t, str) for t in tools)):
        raise SettingsError(f'`tools` of {name} must be a list of names, as ["file_read"].')
    return Caller(name, token.read_only, tuple(tools))


def _digest_of(token: Token) -> str:
    if token.token is not None:
        return digest(checked_token(token.token, f"The token of {token.name}"))
    key = str(token.sha256).lower()
    if not re.fullmatch("[0-9a-f]{64}", key):
        said = 'must be 64 hex digits, as from `printf %s "$TOKEN" | sha256sum`.'
        raise SettingsError(f"`sha256` of {token.name} {said}")
    return key
