"""`${VAR}` in an upstream's settings, and keeping what it stood for out of sight."""

import json
import os
import re
from typing import Any
from urllib.parse import quote, quote_plus

from loom.settings.model import Upstream

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_FIELDS = ("command", "args", "env", "url", "headers")
_SHORTEST_SECRET = 4
"""Hiding `1` or `on` wherever it occurs would leave nothing readable."""


class Expanded:
    """An upstream's settings with the variables filled in. It must never be stored or shown."""

    def __init__(self, written: Upstream) -> None:
        self.missing: list[str] = []
        self._hidden: dict[str, str] = {}
        filled = {field: self._fill(getattr(written, field)) for field in _FIELDS}
        self.server = written.model_copy(update=filled)

    def redact(self, text: str) -> str:
        """`text`, with each value put back to its `${NAME}`."""
        for value in sorted(self._hidden, key=len, reverse=True):
            text = text.replace(value, self._hidden[value])
        return text

    def redact_all(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self.redact_all(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.redact_all(item) for item in data]
        return self.redact(data) if isinstance(data, str) else data

    def _fill(self, written: Any) -> Any:
        if isinstance(written, dict):
            return {key: self._fill(value) for key, value in written.items()}
        if isinstance(written, list):
            return [self._fill(item) for item in written]
        return written and _VARIABLE.sub(self._value, written)

    def _value(self, found: re.Match[str]) -> str:
        name, default = found.groups()
        value = os.environ.get(name)
        if default is not None and not value:
            return default
        if value is None:
            self.missing += [name] * (name not in self.missing)
            return ""
        # A server's output is logged a line at a time, so each line is a secret too.
        for part in value, *map(str.strip, value.splitlines()):
            if len(part) >= _SHORTEST_SECRET:
                self._hidden |= dict.fromkeys(_spellings(part), f"${{{name}}}")
        return value


def _spellings(value: str) -> list[str]:
    raw = value.encode(errors="replace")
    in_urls = quote(raw), quote(raw, safe=""), quote_plus(raw)
    return [value, *in_urls, json.dumps(value)[1:-1], repr(value)[1:-1]]


def problem(server: Upstream) -> str | None:
    """Why an enabled server cannot be connected to at all."""
    if not (server.command or server.url):
        return "it has neither a command nor a url"
    expanded = Expanded(server)
    if expanded.missing:
        return f"set {', '.join(expanded.missing)} in the environment that the editor gives Loom"
    if server.url and not (expanded.server.url or "").startswith(("http://", "https://")):
        return "its url must start with http:// or https://"
    return None
