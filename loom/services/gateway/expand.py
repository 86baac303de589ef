"""`${VAR}` in an upstream's settings, and keeping what it stood for out of sight.

Variables expand in `command`, `args`, `env`, `cwd`, `url`, `headers` and `oauth`. In logs, spans,
errors, descriptions and stored lists, a value is put back to its `${VAR}`. One of under 4
characters is not, nor is a successful result, nor a name, URI or schema as it goes to the client.
"""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from loom.project.sandbox import kernel
from loom.project.settings.model import Upstream
from loom.project.settings.places import state_folder
from loom.services.gateway.logins import Login

PROJECT = "LOOM_PROJECT_PATH"
"""The variable that stands for the project's root, however that was found."""

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_FIELDS = ("command", "args", "env", "cwd", "url", "headers")
_SHORTEST_SECRET = 4
"""Hiding `1` or `on` wherever it occurs would leave nothing readable."""
_MOST_TOKENS = 32


class Expanded:
    """An upstream's settings with the variables filled in. It must never be stored or shown."""

    def __init__(self, written: Upstream, root: Path | None) -> None:
        self.missing: list[str] = []
        self._root = root
        self._hidden: dict[str, str] = {}
        filled = {field: mapped(getattr(written, field), self._fill) for field in _FIELDS}
        oauth = written.oauth.model_copy(update=mapped(written.oauth.model_dump(), self._fill))
        self.server = written.model_copy(update={**filled, "oauth": oauth})
        self._tokens: tuple[str, ...] = ()

    @cached_property
    def login(self) -> Login:
        return Login(self.server.name, self.server.url or "")

    @property
    def own_folder(self) -> Path:
        return state_folder() / "upstreams" / self.server.name

    @property
    def cwd(self) -> Path:
        """The command's working folder. With none named, one that no repository has filled."""
        if self.server.cwd is None:
            return self.own_folder
        return Path(self._root or "", os.path.expanduser(self.server.cwd))

    def hide_token(self, token: str) -> None:
        """Redact an access token too. The last few are kept, for calls that are still in flight."""
        if len(token) >= _SHORTEST_SECRET and token not in self._tokens:
            self._tokens = (*self._tokens, *dict.fromkeys(_spellings(token)))[-_MOST_TOKENS:]

    def redact(self, text: str) -> str:
        """`text`, with each value put back to its `${NAME}`, and without access tokens."""
        for token in self._tokens:
            text = text.replace(token, "***")
        for value in sorted(self._hidden, key=len, reverse=True):
            text = text.replace(value, self._hidden[value])
        return text

    def redact_all(self, data: Any, *, keys: bool = False) -> Any:
        return mapped(data, self.redact, keys)

    def restore_all(self, data: Any) -> Any:
        """What `redact_all` hid, keys too, as the variables now have it."""
        ours = set(self._hidden.values())

        def restore(text: str) -> str:
            return _VARIABLE.sub(lambda v: os.environ[v[1]] if v[0] in ours else v[0], text)

        return mapped(data, restore, True) if ours else data

    def _fill(self, written: str) -> str:
        return _VARIABLE.sub(self._value, written)

    def _value(self, found: re.Match[str]) -> str:
        name, default = found.groups()
        if name == PROJECT and self._root:
            return str(self._root)
        value = os.environ.get(name)
        if default is not None and not value:
            return default
        if value is None:
            if name not in self.missing:
                self.missing.append(name)
            return ""
        # A server's output is logged a line at a time, so each line is a secret too.
        for part in value, *map(str.strip, value.splitlines()):
            if len(part) >= _SHORTEST_SECRET:
                self._hidden |= dict.fromkeys(_spellings(part), f"${{{name}}}")
        return value


def mapped(data: Any, change: Callable[[str], str], keys: bool = False) -> Any:
    """JSON data with each text in it changed, and with `keys`, each key too."""
    if isinstance(data, dict):
        return {change(k) if keys else k: mapped(v, change, keys) for k, v in data.items()}
    if isinstance(data, list):
        return [mapped(item, change, keys) for item in data]
    return change(data) if isinstance(data, str) else data


def _spellings(value: str) -> list[str]:
    raw = value.encode(errors="replace")
    in_urls = quote(raw), quote(raw, safe=""), quote_plus(raw)
    return [value, *in_urls, json.dumps(value)[1:-1], repr(value)[1:-1]]


def problem(server: Upstream, root: Path | None) -> str | None:
    """Why an enabled server cannot be connected to at all."""
    if not (server.command or server.url):
        return "it has neither a command nor a url"
    expanded = Expanded(server, root)
    if expanded.missing:
        return f"set {', '.join(expanded.missing)} in the environment that the editor gives Loom"
    if server.url and not (expanded.server.url or "").startswith(("http://", "https://")):
        return "its url must start with http:// or https://"
    if server.command and server.cwd and not (root or os.path.isabs(expanded.cwd)):
        return "its cwd is relative, and no project is open"
    if server.sandbox and server.url:
        return "sandbox = true confines a command, and it has a url"
    if server.sandbox and (missing := kernel.missing()):
        return f"it has sandbox = true, and this machine has no sandbox: {missing}"
    if server.oauth.client_secret and not server.oauth.client_id:
        return "it has an oauth.client_secret but no oauth.client_id"
    return None
