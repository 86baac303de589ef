"""Loom's hooks in a client's files: handlers in a JSON config, or opencode's plugin."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from loom.cli.install import variables
from loom.cli.install.client_file import ClientFile, selector
from loom.cli.install.clients import Client
from loom.cli.install.config import NAMES_LOOM, ClientConfig, LoomEntry
from loom.cli.servers import secrets
from loom.errors import SettingsError
from loom.services.hooks.registration import EVENTS, TIMEOUT_SECONDS, opencode_plugin

_CLAUDE_ROOT = "$CLAUDE_PROJECT_DIR"
_PLUGIN_MARK = "// Loom's plugin for opencode."

_Place = tuple[str | int, ...]


class Handlers:
    """The hooks of a client that lists commands by event, under `hooks`.

    Cursor lists the handlers themselves. The others list groups, each of a matcher and handlers.
    """

    def __init__(self, client: Client, file: ClientFile) -> None:
        self.client, self.file, self._events = client, file, EVENTS[client.name]
        events = file.value("hooks", default={})
        if not (
            isinstance(file.data(), dict)
            and isinstance(events, dict)
            and all(isinstance(events.get(event, []), list) for event in self._events)
        ):
            raise SettingsError(
                f"{file.path} must hold a mapping with a list for each event under hooks. "
                "Edit it by hand."
            )

    def launchers(self) -> list[list[str]]:
        """Each different way in which the hooks start Loom."""
        commands = dict.fromkeys(handler["command"] for _, _, handler in self._ours())
        return [_launcher_in(self.client, command) for command in commands]

    def missing(self) -> list[str]:
        """The events that are not registered as this Loom would register them."""
        matchers = {(place[1], str(group.get("matcher") or "")) for place, group, _ in self._ours()}
        return [e for e, matcher in self._events.items() if (e, matcher or "") not in matchers]

    def can_block(self) -> bool:
        """Whether a command's failure would reach the client, which may then refuse the tool."""
        return any("||" not in handler["command"] for _, _, handler in self._ours())

    def put(self, entry: LoomEntry) -> None:
        """Register each event once. A time-out or other field that the user changed stays."""
        if self.client.name == "cursor":
            self.file.note_before_adding("version")
            self.file.edit("ensure", "version", 1)
        self.file.note_before_adding("hooks")
        command, lacking, seen, stale = _command(self.client, entry), self.missing(), set(), []
        for place, group, _ in self._ours():
            event = str(place[1])
            wanted = event in self._events and event not in seen
            if wanted and (group.get("matcher") or None) == self._events[event]:
                seen.add(event)
                self.file.edit("set", selector(*place, "command"), command)
            else:
                stale.append(place)
        for event in lacking:
            self.file.note_before_adding("hooks", event)
            group = _group(self.client, command, self._events[event])
            self.file.edit("append", selector("hooks", event), group)
        self._delete(stale)

    def remove(self) -> None:
        self._delete([place for place, _, _ in self._ours()])
        self.file.prune("hooks")
        # Hooks that the user has added since rely on the version that came with Loom's.
        is_needed = self.file.was_made("hooks") and self.file.value("hooks")
        if self.file.was_made("version") and self.file.value("version") and not is_needed:
            self.file.delete("version")

    def diff(self) -> str:
        """The unsaved change, masked: the lines around it may hold the user's secrets."""
        env = self.file.value("env")
        texts = {key: str(each) for key, each in env.items()} if isinstance(env, dict) else {}
        quoted = re.findall(r'"((?:[^"\\\n]|\\.)*)"', self.file.text)
        return secrets.hidden(self.file.diff(), [{"env": texts, "args": quoted}])

    def _delete(self, places: list[_Place]) -> None:
        for place in reversed(places):
            event, index = str(place[1]), int(place[2])
            alone = len(place) == 3 or len(self.file.value("hooks", event)[index]["hooks"]) == 1
            self.file.delete(*(place[:3] if alone else place))
            self.file.prune("hooks", event)

    def _ours(self) -> Iterator[tuple[_Place, dict[str, Any], dict[str, Any]]]:
        """Each handler that runs `loom hook`, with its place and its group."""
        for event, groups in self.file.value("hooks", default={}).items():
            for index, group in _mappings(groups):
                place: _Place = ("hooks", event, index)
                inner = [((*place, "hooks", at), h) for at, h in _mappings(group.get("hooks"))]
                for where, handler in inner or [(place, group)]:
                    if _launcher_in(self.client, handler.get("command")):
                        yield where, group, handler


class Plugin:
    """opencode's hooks: a file that is Loom's alone."""

    def __init__(self, client: Client, file: ClientFile) -> None:
        self.client, self.file = client, file
        if file.text.strip() and not file.text.startswith(_PLUGIN_MARK):
            raise SettingsError(f"{file.path} is not Loom's plugin. Rename it.")

    def launchers(self) -> list[list[str]]:
        found = re.search(r"^const LAUNCHER = (\[.+\]);", self.file.text, re.MULTILINE)
        with suppress(ValueError):
            return [[str(word) for word in json.loads(found[1])]] if found else []
        return []

    def missing(self) -> list[str]:
        current = [opencode_plugin(words) for words in self.launchers()]
        return [] if self.file.text.replace("\r\n", "\n") in current else ["the current plugin"]

    def can_block(self) -> bool:
        return False

    def put(self, entry: LoomEntry) -> None:
        text = opencode_plugin(_launcher(self.client, entry))
        if text != self.file.text.replace("\r\n", "\n"):
            self.file.replace_text(text)

    def remove(self) -> None:
        self.file.replace_text("")

    def diff(self) -> str:
        return self.file.diff()


Registry = Handlers | Plugin


def registry(config: ClientConfig, scope: str, root: Path | None) -> Registry:
    """The hooks that go with a config. Gemini CLI keeps them in the config's own file."""
    path = config.client.hook_file(scope, root)
    file = config.file if path == config.file.path else ClientFile(path)
    return registry_in(config.client, file)


def registry_in(client: Client, file: ClientFile) -> Registry:
    return (Plugin if client.name == "opencode" else Handlers)(client, file)


def are_mentioned(client: Client, text: str) -> bool:
    return bool(re.search(rf"loom\S* hook {client.name}", text))


def are_in(client: Client, scope: str, root: Path | None) -> bool:
    """Whether the hooks' file mentions Loom's. One that does not need not even parse."""
    with suppress(SettingsError):
        return are_mentioned(client, ClientFile(client.hook_file(scope, root)).text)
    return False


def text_with_only(client: Client, entry: LoomEntry) -> str:
    """The text of a hooks' file that holds nothing else."""
    if client.name == "opencode":
        return opencode_plugin(_launcher(client, entry))
    command = _command(client, entry)
    events = {e: [_group(client, command, each)] for e, each in EVENTS[client.name].items()}
    version = {"version": 1} if client.name == "cursor" else {}
    return json.dumps({**version, "hooks": events}, indent=2, ensure_ascii=False) + "\n"


def split_launcher(words: list[str]) -> tuple[dict[str, str], str]:
    """The variables that a hook's launcher sets, and the program that it then starts."""
    settings: dict[str, str] = {}
    for word in words[1:] if words[0] == "env" else words:
        if not (found := re.fullmatch(r"(\w+)=(.*)", word)):
            return settings, word.replace(_CLAUDE_ROOT, ".")
        settings[found[1]] = found[2]
    return settings, words[0]


def _launcher(client: Client, entry: LoomEntry) -> list[str]:
    """The entry's own launcher, so that hook and server are one Loom with one state folder."""
    words = entry.launcher
    if client.workspace:  # A project's hooks run in its root.
        words = [word.replace(client.workspace, ".") for word in words]
    settings = [f"{name}={value}" for name, value in variables.fixed_for_hooks(entry).items()]
    return ["env", *settings, *words] if settings else words


def _command(client: Client, entry: LoomEntry) -> str:
    """A shell line that succeeds even if Loom is gone or too old: exit code 2 blocks the tool."""

    def quoted(word: str) -> str:
        if client.name == "claude-code" and word.startswith("./"):  # Its hooks follow a `cd`.
            return f'"{_CLAUDE_ROOT}"{shlex.quote(word[1:])}'
        return shlex.quote(word)

    otherwise = "echo '{}'" if client.name == "cursor" else "true"
    start = " ".join(map(quoted, _launcher(client, entry)))
    return f"{start} hook {client.name} 2>/dev/null || {otherwise}"


def _group(client: Client, command: str, matcher: str | None) -> dict[str, Any]:
    matching = {"matcher": matcher} if matcher else {}
    timeout = TIMEOUT_SECONDS * (1000 if client.name == "gemini" else 1)
    if client.name == "cursor":
        return {"command": command, **matching, "timeout": timeout}
    return {**matching, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _launcher_in(client: Client, command: Any) -> list[str]:
    """The words before `hook CLIENT`. A line that does more than start Loom is the user's."""
    form = rf"(.+) hook {client.name}(?: 2>/dev/null)?(?: \|\| (?:true|echo '\{{\}}'))?"
    if isinstance(command, str) and (found := re.fullmatch(form, command)):
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", found[1])
        with suppress(ValueError, IndexError):
            words = shlex.split(found[1])
            if NAMES_LOOM.search(words[-1]) and not re.search(r"[;&|]", unquoted):
                return words
    return []


def _mappings(items: Any) -> list[tuple[int, dict[str, Any]]]:
    listed = items if isinstance(items, list) else []
    return [(index, item) for index, item in enumerate(listed) if isinstance(item, dict)]
