"""The release's settings and variables still mean what they meant."""

import json
import re
from pathlib import Path

import pytest

from loom import SettingsError, enabled
from release.pinned import pinned
from release.replay import settings_in_force
from support.repos import write
from support.waiting import until
from support.web import Web, serving

KEYS = pinned("settings")["keys"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def load(project, key, spelled):
    section, _, name = key.rpartition(".")
    header = "[[mcp.servers]]" if section == "mcp.servers[]" else f"[{section}]"
    if section == "mcp.servers[]" and name != "name":
        header += '\nname = "up"'
    write(project, {".loom.toml": f"{header}\n{name} = {spelled}\n"})
    enabled(project)


def test_every_key_takes_what_it_took(project):
    for key, released in KEYS.items():
        for value in released["takes"]:
            load(project, key, toml(value))
        # An unknown section takes anything. A key that is really read refuses a date.
        with pytest.raises(SettingsError, match=key.rpartition(".")[2]):
            load(project, key, "2000-01-01")


def test_the_defaults_that_a_tool_can_see_are_the_same(project):
    in_force, keys = settings_in_force(project), pinned("settings")["seen by tools"]
    assert {key: in_force[key] for key in keys} == {key: KEYS[key]["default"] for key in keys}
    assert not enabled(project)


def test_the_other_defaults_are_the_same_in_the_manual():
    """No public interface gives these values."""
    pages = Path(__file__).parents[2].glob("docs/**/*.md")
    rows = [row for page in pages for row in re.findall(r"(?m)^\|(.*?)\|(.*?)\|", page.read_text())]
    for key, released in KEYS.items():
        if released["default"] is not None and key not in pinned("settings")["seen by tools"]:
            name, default = key.removeprefix("mcp.servers[]."), json.dumps(released["default"])
            if released["default"] not in ([], {}):
                assert any(f"`{name}`" in a and f"`{default}`" in b for a, b in rows), key


def test_the_variables_that_stand_for_settings_are_read(project, monkeypatch):
    monkeypatch.setenv("LOOM_MCP_SURFACE", "core")
    monkeypatch.setenv("LOOM_MODEL", "openai:small")
    monkeypatch.setenv("LOOM_READ_ONLY", "Yes")
    expected = {"mcp.surface": "core", "model.editor": "openai:small", "mcp.read_only": True}
    assert expected.items() <= settings_in_force(project).items()


def test_the_variables_for_the_project_the_log_and_the_token_are_read(project, home, monkeypatch):
    log, token = home / "calls.jsonl", "a-token-from-the-variable-0123456789"
    write(project, {"a.txt": "found\n"})
    monkeypatch.setenv("LOOM_PROJECT_PATH", str(project))
    monkeypatch.setenv("LOOM_MCP_LOG", str(log))
    with serving(home, "--http", "--port", 0, token=token) as server:
        assert "found" in Web(server.url, token=token).call("file_read", path="a.txt")
        assert Web(server.url).status() == 401
        line = until(lambda: log.exists() and log.read_text())
    assert json.loads(line).keys() >= {"ts", "tool", "duration_ms", "ok"}
