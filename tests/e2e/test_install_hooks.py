import json
import os
import subprocess
import sys

import pytest

from loom.cli import main
from loom.cli.install import launcher
from loom.cli.install.clients import CLIENTS
from loom.services.hooks.registration import EVENTS
from support.command import LOOM
from support.repos import write

HOOKED = [name for name, client in CLIENTS.items() if client.hooks]
THEIRS = """{
  // café
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint && loom hook codex"}]}
    ],
    "Stop": []
  }
}
"""
LAYOUTS = [
    "",
    "{}",
    "{ }\n",
    '{"a":1}',
    '{\n\t"hooks": {}\n}\n',
    '{\n  "version": 1,\n  "hooks": {\n  },\n  "mcpServers": {}\n}\n',
    "{\n  // nothing yet\n}\n",
    THEIRS,
    "\ufeff" + THEIRS.replace("\n", "\r\n"),
]


@pytest.fixture
def install(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo)
    monkeypatch.setattr(launcher, "_login_path", lambda: os.path.dirname(LOOM))

    def install(*arguments):
        code = main(["install", *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return install


def everything(*folders):
    """Each path and its bytes, but for git's files and Loom's own state."""
    paths = [p for folder in folders for p in folder.rglob("*")]
    return {p: p.is_file() and p.read_bytes() for p in paths if not {".git", ".local"} & {*p.parts}}


def handlers(path, event):
    groups = json.loads(path.read_text())["hooks"][event]
    return [handler for group in groups for handler in group.get("hooks", [group])]


def run_line(line, cwd, **env):
    options = {"input": "{}", "capture_output": True, "text": True, "timeout": 30}
    return subprocess.run(["/bin/sh", "-c", line], cwd=cwd, env=os.environ | env, **options)


def stand_in(path, script, monkeypatch):
    """Make `loom install` believe that it is this script."""
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(path)])
    monkeypatch.setattr(launcher, "_login_path", lambda: "")


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("name", HOOKED)
def test_the_files_and_folders_that_install_made_go_again(install, repo, home, name, scope):
    before = everything(repo, home)
    assert install(name, "--scope", scope, "--hooks")[0] == 0
    text = CLIENTS[name].hook_file(scope, repo).read_text()
    assert f"hook {name}" in text and all(f'"{event}"' in text for event in EVENTS.get(name, ()))
    assert (LOOM in text) == (scope == "user")
    after = everything(repo, home)
    assert "Nothing changed" in install(name, "--scope", scope, "--hooks")[1]
    assert "Nothing was written" in install(name, "--scope", scope, "--remove", "--print")[1]
    assert everything(repo, home) == after
    assert install(name, "--scope", scope, "--remove")[0] == 0
    assert everything(repo, home) == before


@pytest.mark.parametrize("text", LAYOUTS)
@pytest.mark.parametrize("name", ["cursor", "gemini"])
def test_the_users_own_file_comes_back_byte_for_byte(install, repo, name, text):
    path = CLIENTS[name].hook_file("project", repo)
    write(path.parent, {path.name: text.encode()})
    assert install(name, "--scope", "project", "--hooks")[0] == 0
    after = path.read_bytes()
    assert after.count(b"2>/dev/null") == len(EVENTS[name])
    assert (b"lint && loom hook codex" in after) == ("lint" in text)
    assert install(name, "--scope", "project", "--remove")[0] == 0
    assert path.read_bytes() == text.encode()


def test_hooks_choose_the_surface_only_for_a_new_entry(install, repo):
    def args(*flags):
        assert install("claude-code", *flags)[0] == 0
        return json.loads((repo / ".mcp.json").read_text())["mcpServers"]["loom"]["args"]

    assert args("--hooks") == ["mcp", "--surface", "companion"]
    assert args("--hooks", "--surface", "core") == args("--hooks") == ["mcp", "--surface", "core"]
    install("claude-code", "--remove")
    assert args() == args("--hooks") == ["mcp"]


@pytest.mark.parametrize("name", EVENTS)
def test_a_loom_that_is_too_old_or_gone_blocks_nothing(install, repo, home, monkeypatch, name):
    program = home / "it's my bin" / "loom"
    stand_in(program, f'echo "$@" > {home}/ran; echo usage >&2; exit 2', monkeypatch)
    install(name, "--scope", "user", "--hooks")
    [handler] = handlers(CLIENTS[name].hook_file("user", repo), next(iter(EVENTS[name])))
    assert handler["timeout"] == (30_000 if name == "gemini" else 30)
    old = run_line(handler["command"], repo)
    assert (home / "ran").read_text() == f"hook {name}\n"
    program.unlink()
    for done in old, run_line(handler["command"], repo):
        assert (done.returncode, done.stderr) == (0, "") and done.stdout.strip() in ("", "{}")


def test_a_loom_in_the_project_is_found_from_a_subfolder(install, repo, monkeypatch):
    stand_in(repo / "my env/bin/loom", "echo found", monkeypatch)
    install("claude-code", "--hooks")
    [handler] = handlers(repo / ".claude/settings.json", "Stop")
    assert str(repo) not in handler["command"]
    done = run_line(handler["command"], repo / ".claude", CLAUDE_PROJECT_DIR=str(repo))
    assert done.stdout == "found\n"


def test_the_hook_gets_the_state_folder_that_the_entry_sets(install, home, repo, monkeypatch):
    stand_in(home / "bin/loom", 'echo "$XDG_STATE_HOME,$API_KEY"', monkeypatch)
    env = {"XDG_STATE_HOME": "/my state", "API_KEY": "hunter2"}
    entry = {"command": "loom", "args": ["mcp"], "env": env}
    write(home, {".gemini/settings.json": json.dumps({"mcpServers": {"loom": entry}})})
    assert "hunter2" not in install("gemini", "--hooks")[1]
    [handler] = handlers(home / ".gemini/settings.json", "BeforeTool")
    assert run_line(handler["command"], repo).stdout == "/my state,\n"


def test_old_hooks_are_brought_up_to_date_and_a_neighbour_stays(install, home):
    install("codex")
    mine, old = {"command": "mine"}, {"command": "/old/loom hook codex", "timeout": 7}
    events = {"PreToolUse": [{"matcher": "Old", "hooks": [old, mine]}], "Stop": [{"hooks": [old]}]}
    write(home, {".codex/hooks.json": json.dumps({"hooks": events})})
    assert "/hooks" in install("codex")[1]
    path, line = home / ".codex/hooks.json", f"{LOOM} hook codex 2>/dev/null || true"
    assert [each["command"] for each in handlers(path, "PreToolUse")] == ["mine", line]
    assert handlers(path, "Stop") == [{"command": line, "timeout": 7}]


def test_the_hooks_stay_while_another_entry_does(install, repo):
    install("cursor", "--name", "other")
    assert "untested" in install("cursor", "--hooks")[1]
    install("cursor", "--remove")
    assert (repo / ".cursor/hooks.json").exists()
    install("cursor", "--remove", "--name", "other")
    assert not (repo / ".cursor").exists()


@pytest.mark.parametrize(
    ("name", "file", "text", "advice"),
    [
        ("zed", "a", "", "only for claude-code, codex, cursor, gemini, opencode"),
        ("claude-code", ".claude/settings.json", '{"hooks": ', "line 1"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": 1}}', "by hand"),
        ("claude-code", ".claude/settings.json", "[]", "by hand"),
        ("opencode", ".opencode/plugins/loom.js", "// mine", "not Loom's plugin"),
    ],
)
def test_a_refusal_writes_neither_the_entry_nor_the_hooks(install, repo, name, file, text, advice):
    write(repo, {file: text})
    before = everything(repo)
    code, said = install(name, "--hooks")
    assert (code, said.count("\n")) == (2, 1) and advice in said
    assert install(name)[0] == install(name, "--remove")[0] == 0
    assert everything(repo) == before
