"""Servers as other programs describe them, turned into checked entries.

- `{env:VAR}` and `${env:VAR}` become `${VAR}`. So does `$VAR`, anywhere in a file under `.gemini`,
  and elsewhere only as the whole of a variable or header.
- `${input:api-key}` becomes `${API_KEY}`, which the user must set.
- `${workspaceFolder}` and `${userHome}` become `${LOOM_PROJECT_PATH}` and `${HOME}`. A command
  under the first gets its full path if it goes into the user's file.
- Codex's `bearer_token_env_var` and `env_http_headers` become headers that name those variables.
- `oauth` keeps `clientId`, `clientSecret`, `scopes`, and `redirectUri` or `callbackPort`.
"""

import json
import os
import re
import shlex
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loom.cli.servers.configured import ServerTable
from loom.cli.servers.foreign_files import servers_in
from loom.errors import SettingsError
from loom.project.settings.model import Upstream
from loom.project.settings.section import InvalidSetting
from loom.services.gateway.expand import PROJECT, mapped

_SYNONYMS = {
    "environment": "env",
    "serverUrl": "url",
    "httpUrl": "url",
    "includeTools": "include",
    "excludeTools": "exclude",
    "disabledTools": "exclude",
    "enabled_tools": "include",
    "disabled_tools": "exclude",
    "http_headers": "headers",
}
_CARRIED = ("command", "args", "env", "cwd", "url", "headers", "enabled", "include", "exclude")
_OAUTH_KEYS = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "redirectUri": "redirect_uri",
    "scope": "scopes",
    "scopes": "scopes",
}
_FROM_ENVIRONMENT = re.compile(r"\$?\{env:(\w+)\}")
_BARE_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
_ONLY_A_BARE_VARIABLE = re.compile(r"(?:\w+ )?\$[A-Z_][A-Z0-9_]*")
_PROMPTED = re.compile(r"\$\{input:([^}]+)\}")
_UNKNOWN = re.compile(r"\{file:[^}]*\}|\$\{\w+:(?!-)[^}]*\}|\$\{workspace(?!Folder\})\w+\}")
_EDITOR_VARIABLES = {
    "${workspaceFolder}": f"${{{PROJECT}}}",
    "${userHome}": "${HOME}",
    "${pathSeparator}": "/",
}


class Found(NamedTuple):
    entries: list[ServerTable]
    notes: list[str]
    """What was changed or left behind."""
    failed: bool
    """Whether a server could not be understood."""


def checked(fields: ServerTable) -> ServerTable:
    """The entry without its empty fields. Raises SettingsError unless Loom could read it back."""
    entry = {k: v for k, v in fields.items() if k == "name" or v not in (None, [], {})}
    try:
        json.dumps(entry, ensure_ascii=False).encode()
        Upstream.model_validate(entry)
    except UnicodeError:
        raise SettingsError("A value is not valid Unicode. Write it in UTF-8.") from None
    except InvalidSetting as fault:
        if fault.where == ("name",):
            raise SettingsError(
                f"{entry['name']!r} cannot name a server. Use up to 64 ASCII letters, digits, "
                "`_`, `.` and `-`, starting with a letter or digit."
            ) from None
        raise SettingsError(f"{fault.key}: {fault}." if fault.where else f"{fault}.") from None
    return entry


def read(file: str, root: Path | None) -> Found:
    entries: dict[str, ServerTable] = {}
    (servers, notes), failed = servers_in(file, root), False
    from_gemini = Path(os.path.abspath(file)).parent.name == ".gemini"
    for title, theirs in servers:
        remarks: list[str] = []
        try:
            entry = _entry(title, theirs, remarks, from_gemini)
            if entries.get(entry["name"], entry) != entry:
                raise SettingsError(f"another server here is named {entry['name']}. Rename one.")
        except SettingsError as error:
            failed = True
            notes.append(f"{title} is skipped: {error}")
            continue
        if _is_loom(entry):
            notes.append(f"{title} is skipped: it is Loom itself.")
        else:
            entries[entry["name"]] = entry
            notes += [f"{title}: {remark}." for remark in dict.fromkeys(remarks)]
    return Found(list(entries.values()), notes, failed)


def _entry(title: str, theirs: Any, remarks: list[str], from_gemini: bool) -> ServerTable:
    if not isinstance(theirs, dict):
        raise SettingsError("it is not an object with a command or a url.")
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", title).strip("_.-")[:64] or title
    if name != title:
        remarks.append(f"it is named {name} here")
    if isinstance(transport := theirs.get("transport"), dict):  # As Cline writes it.
        theirs = theirs | {"transport": None} | transport
    fields = {_SYNONYMS.get(key, str(key)): value for key, value in theirs.items()}
    if isinstance(nested := fields.get("command"), dict):  # As Zed once wrote it.
        fields |= {"command" if key == "path" else key: value for key, value in nested.items()}
    kinds = [fields.pop(key, None) for key in ("type", "transport", "transportType")]
    entry = {key: _translated(fields.pop(key), remarks) for key in _CARRIED if key in fields}
    entry = {key: _braced(key, value, from_gemini) for key, value in entry.items()}
    _take_codex_fields(fields, entry)
    if isinstance(fields.get("oauth"), dict):
        entry["oauth"] = _oauth(_translated(fields.pop("oauth"), remarks), remarks, from_gemini)
    if isinstance(text := entry.get("command"), str) and re.match(r"[\w.-]+ ", text):
        with suppress(ValueError):  # A whole command line, which some editors accept.
            entry["command"] = shlex.split(text)
    if isinstance(line := entry.get("command"), list) and isinstance(entry.get("args", []), list):
        entry |= {"command": next(iter(line), None), "args": line[1:] + entry.get("args", [])}
    if not (entry.get("command") or entry.get("url")):
        raise SettingsError("it has neither a command nor a url.")
    if isinstance(url := entry.get("url"), str) and not url.startswith(("http:", "https:", "${")):
        raise SettingsError("its url must start with http:// or https://.")
    if fields.pop("disabled", False) is True:
        entry["enabled"] = False
    elif entry.get("enabled") is True:
        del entry["enabled"]
    if left := [key for key, value in fields.items() if value]:
        remarks.append(f"not carried over: {', '.join(left)}")
    return checked({"name": name, **entry, "transport": "sse" if "sse" in kinds else None})


def _take_codex_fields(fields: dict[str, Any], entry: ServerTable) -> None:
    """Move into the entry what Codex and Grok spell in ways of their own."""
    headers = {}
    if isinstance(fields.get("env_http_headers"), dict):
        headers = {key: f"${{{name}}}" for key, name in fields.pop("env_http_headers").items()}
    if token := fields.pop("bearer_token_env_var", None):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    if headers and isinstance(entry.get("headers", {}), dict):
        entry["headers"] = entry.get("headers", {}) | headers
    if isinstance(seconds := fields.get("tool_timeout_sec"), int | float) and 0 < seconds < 1e9:
        entry["timeout_ms"] = round(fields.pop("tool_timeout_sec") * 1000)
    fields.pop("env_vars", None)  # An upstream gets Loom's variables without naming them.


def _oauth(theirs: dict[str, Any], remarks: list[str], from_gemini: bool) -> ServerTable:
    """A registered client, as Claude Code, Gemini CLI and OpenCode describe one."""
    ours = {_OAUTH_KEYS[key]: value for key, value in theirs.items() if key in _OAUTH_KEYS}
    if isinstance(ours.get("scopes"), str):
        ours["scopes"] = ours["scopes"].split()
    if port := theirs.get("callbackPort"):
        ours.setdefault("redirect_uri", f"http://localhost:{port}/callback")
    if left := [key for key in theirs if key not in (*_OAUTH_KEYS, "callbackPort", "enabled")]:
        remarks.append(f"not carried over: {', '.join(f'oauth.{key}' for key in left)}")
    braced: ServerTable = _braced("oauth", ours, from_gemini)
    return braced


def _braced(field: str, value: Any, from_gemini: bool) -> Any:
    """The value with `$NAME` as `${NAME}`.

    Gemini fills that in everywhere. In another's file it may be a script's or a password's, so it
    counts only as the whole of a variable or a header.
    """

    def brace(text: str) -> str:
        is_whole = field in ("env", "headers") and _ONLY_A_BARE_VARIABLE.fullmatch(text)
        return _BARE_VARIABLE.sub(r"${\1}", text) if from_gemini or is_whole else text

    return mapped(value, brace)


def _translated(value: Any, remarks: list[str], *, inner: bool = False) -> Any:
    """The value with Loom's spelling of variables. In a list or table, scalars become text."""
    if isinstance(value, list):
        return [_translated(each, remarks, inner=True) for each in value]
    if isinstance(value, dict):
        return {k: _translated(v, remarks, inner=True) for k, v in value.items() if v is not None}
    if not isinstance(value, str):
        return json.dumps(value) if inner and value is not None else value

    def variable_for(prompt: re.Match[str]) -> str:
        name = re.sub(r"\W|^(?=\d)", "_", prompt[1], flags=re.ASCII).upper()
        remarks.append(f"Loom cannot ask for {prompt[0]}, so set {name} in its environment")
        return f"${{{name}}}"

    text = _PROMPTED.sub(variable_for, _FROM_ENVIRONMENT.sub(r"${\1}", value))
    if unknown := _UNKNOWN.search(text):
        raise SettingsError(f"Loom cannot fill in {unknown[0]}. Use ${{VARIABLE}} for it.")
    for theirs, ours in _EDITOR_VARIABLES.items():
        text = text.replace(theirs, ours)
    return text


def _is_loom(entry: ServerTable) -> bool:
    words = [os.path.basename(word) for word in (entry.get("command", ""), *entry.get("args", []))]
    return ("loom", "mcp") in pairwise(words) or (entry["name"] == "loom" and "url" in entry)
