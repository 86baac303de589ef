"""A client's config file, and Loom's entry in it."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loom.cli.install.client_file import ClientFile, empty_text
from loom.cli.install.clients import Client
from loom.cli.servers import secrets
from loom.errors import SettingsError
from loom_tools.documents import operations

ROOT_VARIABLE = "LOOM_PROJECT_PATH"
NAMES_LOOM = re.compile(r"(^|/)loom(-mcp-server([@=].*)?)?$")

Fields = dict[str, Any]


class LoomEntry(NamedTuple):
    """A server that runs `loom mcp`."""

    launcher: list[str]
    """The words before `mcp`."""
    flags: list[str]
    env: Fields
    listed: tuple[Any, ...] = ()
    """Codex's `env_vars`: the variables that it passes on."""

    @classmethod
    def of(cls, client: Client, fields: Any) -> "LoomEntry | None":
        words = _words(fields)
        for at in range(1, len(words)):
            if words[at] == "mcp" and NAMES_LOOM.search(words[at - 1]):
                listed = fields.get("env_vars")
                names = tuple(listed) if isinstance(listed, list) else ()
                return cls(words[:at], words[at + 1 :], _table(fields, client.env), names)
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
        flags = self._flags_without("--project")
        return self._replace(flags=flags, env=self.env | {ROOT_VARIABLE: project})

    def offering(self, surface: str) -> "LoomEntry":
        if ("--surface", surface) in pairwise(self.flags):
            return self
        return self._replace(flags=[*self._flags_without("--surface"), "--surface", surface])

    def _flags_without(self, option: str) -> list[str]:
        return [
            flag
            for before, flag in zip(["", *self.flags], self.flags, strict=False)
            if option not in (before, flag.partition("=")[0])
        ]

    def defaults(self, client: Client) -> Fields:
        is_companion = ("--surface", "companion") in pairwise(self.flags)
        return {**client.defaults, **(client.companion_defaults if is_companion else {})}

    def fields(self, client: Client) -> Fields:
        command, *args = words = [*self.launcher, "mcp", *self.flags]
        line: Fields = (
            {"command": words} if client.args_in_command else {"command": command, "args": args}
        )
        optional = {"env_vars": list(self.listed), client.env: self.env}
        return {**client.fixed, **line, **{key: each for key, each in optional.items() if each}}


class ClientConfig:
    def __init__(self, client: Client, path: Path) -> None:
        self.client, self.file = client, ClientFile(path)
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
        held = self.servers.get(name, {})
        defaults = {
            key: each for key, each in entry.defaults(self.client).items() if key not in held
        }
        self.file.note_before_adding(self.client.section)
        self.file.edit("merge", self.client.section, {name: entry.fields(self.client) | defaults})

    def remove(self, name: str) -> None:
        self.file.delete(self.client.section, name)
        self.file.prune(self.client.section)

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
    value = {name: {**entry.fields(client), **entry.defaults(client)}}
    return operations.apply(empty_text(path), str(path), "merge", client.section, value=value)


def _words(fields: Any) -> list[str]:
    parts = [fields.get("command"), fields.get("args")] if isinstance(fields, dict) else []
    return [str(w) for part in parts if part for w in (part if isinstance(part, list) else [part])]


def _table(fields: Fields, key: str) -> Fields:
    return value if isinstance(value := fields.get(key), dict) else {}
