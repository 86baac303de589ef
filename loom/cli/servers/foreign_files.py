"""Finding the servers in another program's config file.

It may be JSON, with or without comments, that has servers under `mcpServers`, `servers`, `mcp` or
`context_servers`, or Codex's or Grok's TOML. Of the servers that Claude Code keeps for single
projects, only this project's are taken.
"""

import os
import re
from pathlib import Path
from typing import Any

from loom.cli.terminal import read_input
from loom.errors import SettingsError
from loom_tools import ToolError
from loom_tools.documents.loading import load
from loom_tools.text.encoding import decode_file

_SECTIONS = ("mcpServers", "servers", "mcp", "context_servers", "mcp_servers")
_TOML_SECTION = re.compile(r"^\s*\[mcp_servers[.\]]", re.MULTILINE)


def servers_in(file: str, root: Path | None) -> tuple[list[tuple[str, Any]], list[str]]:
    """Each server's name and fields, and notes on those that belong to single projects."""
    document = _document(file)
    servers: list[tuple[str, Any]] = []
    for key in _SECTIONS:
        if isinstance(section := document.get(key), dict):
            inner = section.get("servers")  # VS Code's settings nest them.
            nested = isinstance(inner, dict) and all(isinstance(v, dict) for v in inner.values())
            servers += (section["servers"] if nested else section).items()
    notes = []
    for folder, own in _by_project(document).items():
        names = ", ".join(own)
        if Path(os.path.realpath(folder)) == root:
            servers = [each for each in servers if each[0] not in own] + list(own.items())
            notes.append(f"For this project only, there: {names}. --scope local keeps that so.")
        else:
            notes.append(f"Skipped, as they are for {folder}: {names}. Import them from there.")
    if not (servers or notes):
        raise SettingsError(
            f"{file} has no servers under {', '.join(_SECTIONS)}. Give an editor's MCP config."
        )
    return servers, notes


def _document(file: str) -> dict[str, Any]:
    try:
        text = decode_file(read_input(file), file)[0]
        is_toml = file.endswith(".toml") or _TOML_SECTION.search(text)
        data = load(text, file, "TOML" if is_toml else "JSON").data
    except ToolError as error:
        advice = "Give an editor's MCP config, in JSON or TOML."
        raise SettingsError(f"{error.problem} {advice}") from None
    return data if isinstance(data, dict) else {}


def _by_project(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The servers that Claude Code keeps for single projects, by folder."""
    projects = document.get("projects")
    return {
        folder: each["mcpServers"]
        for folder, each in (projects.items() if isinstance(projects, dict) else ())
        if isinstance(each, dict) and isinstance(each.get("mcpServers"), dict)
        if each["mcpServers"] and "\0" not in folder
    }
