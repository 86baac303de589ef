"""A client's config file, and Loom's entry in it."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from loom.cli.config_file import ConfigFile
from loom.cli.install.clients import Client
from loom.cli.servers import secrets
from loom.errors import SettingsError
from loom_tools.documents import operations

ROOT_VARIABLE = "LOOM_PROJECT_PATH"
_NAMES_LOOM = re.compile(r"(^|/)loom(-mcp-server([@=].*)?)?$")

Fields = dict[str, Any]


class LoomEntry(NamedTuple):
    """A server that runs `loom mcp`."""

    launcher: list[str]
    """The words before `mcp`."""
    flags: list[str]
    env: Fields

    @classmethod
    def of(cls, client: Client, fields: Any) -> "LoomEntry | None":
        words = _words(fields)
        for at in range(1, len(words)):
            if words[at] == "mcp" and _NAMES_LOOM.search(words[at - 1]):
                return cls(words[:at], words[at + 1 :], _table(fields, client.env))
        return None

    @property
    def project(self) -> str | None:
        for flag, following in zip(self.flags, [*self.flags[1:], ""], strict=False):
            if flag.partition("=")[0] == "--project":
                return flag.partition("=")[2] or following
        return str(self.env.get(ROOT_VARIABLE) or "") or None

    @property
    def is_wrapped(self) -> bool:
        """Whether the user starts it through something else, such as `uv run`."""
        return len(self.launcher) > 1 and not re.fullmatch(r"-\w*m", self.launcher[1])

    def serving(self, project: str) -> "LoomEntry":
        flags = [
            flag
            for before, flag in zip(["", *self.flags], self.flags, strict=False)
            if "--project" not in (before, flag.partition("=")[0])
        ]
        return LoomEntry(self.launcher, flags, self.env | {ROOT_VARIABLE: project})

    def fields(self, client: Client) -> Fields:
        command, *args = words = [*self.launcher, "mcp", *self.flags]
        line: Fields = (
            {"command": words} if client.args_in_command else {"command": command, "args": args}
        )
        return {**client.fixed, **line, **({client.env: self.env} if self.env else {})}


class ClientConfig:
    def __init__(self, client: Client, path: Path) -> None:
        self.client, self.file = client, ConfigFile(path, _empty(path))
        data = self.file.data()
        section = data.get(client.section) if isinstance(data, dict) else data
        if not (isinstance(data, dict) and isinstance(section, dict | None)):
            raise SettingsError(
                f"{path} must hold a mapping with the servers, by name, under {client.section}. "
                "Edit it by hand."
            )
        self.servers: Fields = section or {}

    def loom_entries(self) -> dict[str, LoomEntry]:
        entries = {name: LoomEntry.of(self.client, each) for name, each in self.servers.items()}
        return {name: entry for name, entry in entries.items() if entry}

    def put(self, name: str, entry: LoomEntry) -> None:
        """Write the entry, and keep any other fields that it has."""
        self.file.edit("merge", self.client.section, {name: entry.fields(self.client)})

    def remove(self, name: str) -> None:
        self.file.edit("delete", f"{self.client.section}[{json.dumps(name)}]")
        if len(self.servers) == 1 and self.file.path.suffix == ".toml":
            self.file.edit("delete", self.client.section)  # Or a bare header would appear.

    def diff(self) -> str:
        """The unsaved change, masked: the lines around it may hold other servers' secrets."""
        texts = [
            {
                "args": [*_words(each), str(each.get("url", ""))],
                "env": {k: str(v) for k, v in _table(each, self.client.env).items()},
                "headers": {k: str(v) for k, v in _table(each, "headers").items()},
            }
            for each in self.servers.values()
            if isinstance(each, dict)
        ]
        return secrets.hidden(self.file.diff(), texts)


def config_with_only(client: Client, path: Path, name: str, entry: LoomEntry) -> str:
    """The text of a config that holds nothing else."""
    value = {name: entry.fields(client)}
    return operations.apply(_empty(path), str(path), "merge", client.section, value=value)


def _empty(path: Path) -> str:
    return "" if path.suffix == ".toml" else "{\n}\n"


def _words(fields: Any) -> list[str]:
    parts = [fields.get("command"), fields.get("args")] if isinstance(fields, dict) else []
    return [str(w) for part in parts if part for w in (part if isinstance(part, list) else [part])]


def _table(fields: Fields, key: str) -> Fields:
    return value if isinstance(value := fields.get(key), dict) else {}
