import json

import pytest

from loom.cli import main
from loom.cli.doctor import editors, hooks
from loom.cli.install import launcher
from loom.cli.install.clients import CLIENTS
from loom.project.settings.places import user_file
from support.command import LOOM, run_loom
from support.repos import write

OLD_CODEX = f'[mcp_servers.loom]\ncommand = "{LOOM}"\nargs = ["mcp"]\n'


@pytest.fixture(autouse=True)
def in_the_project(repo, monkeypatch):
    monkeypatch.chdir(repo)
    monkeypatch.setattr(launcher, "_login_path", lambda: "")


def said(findings, state):
    return "\n".join(each.text for each in findings if each.state == state)


def test_a_guard_that_codex_would_drop_fails_until_the_entry_is_upgraded(repo, home, monkeypatch):
    write(home, {".codex/config.toml": OLD_CODEX})
    monkeypatch.setenv("LOOM_READ_ONLY", "true")
    done = run_loom(repo, "doctor")
    assert done.returncode == 1 and "LOOM_READ_ONLY would not reach Loom" in done.stdout
    main(["install", "codex", "--hooks"])
    done = run_loom(repo, "doctor")
    assert done.returncode == 0 and "refused a sample use" in done.stdout, done.stdout
    assert "type /hooks" in done.stdout


def test_lost_folders_and_a_key_in_use_fail_and_the_rest_warns(repo, home, monkeypatch):
    write(home, {".codex/config.toml": OLD_CODEX})
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "agent"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / ".local/state"))
    found = editors.check(repo, over_http=False)
    assert "SSH_AUTH_SOCK" in said(found, "warn") and not said(found, "FAIL")
    names = "XDG_STATE_HOME", "XDG_CONFIG_HOME", "OPENAI_API_KEY"
    for name in names:
        monkeypatch.setenv(name, str(home / name))
    write(user_file().parent, {user_file().name: '[model]\neditor = "openai:m"\n'})
    assert all(name in said(editors.check(repo, over_http=False), "FAIL") for name in names)
    main(["install", "codex"])
    assert [each.state for each in editors.check(repo, over_http=False)] == ["ok"]


@pytest.mark.parametrize(("rule", "state"), [("TRUST_PARENT", "ok"), ("DO_NOT_TRUST", "warn")])
def test_a_folder_that_gemini_does_not_trust_is_told(repo, home, rule, state):
    main(["install", "gemini"])
    write(home, {".gemini/trustedFolders.json": json.dumps({"/": "TRUST_FOLDER", str(repo): rule})})
    assert [each.state for each in editors.check(repo, over_http=False)] == [state]


@pytest.mark.parametrize("name", ["claude-code", "cursor", "gemini", "opencode"])
def test_fresh_hooks_pass_and_answer_a_sample(repo, name):
    main(["install", name, "--scope", "user", "--hooks"])
    assert [each.state for each in hooks.check(repo)] == ["ok", "ok"], hooks.check(repo)


def test_broken_hooks_fail_and_their_command_is_not_run(repo):
    write(repo, {"bin/loom": f"#!/bin/sh\ntouch {repo}/ran\n"})
    (repo / "bin/loom").chmod(0o755)
    lines = {"Stop": "./bin/loom", "SessionStart": "/gone/loom"}
    events = {e: [{"hooks": [{"command": f"{w} hook claude-code"}]}] for e, w in lines.items()}
    entry = {"command": "loom", "args": ["mcp"], "env": {"XDG_STATE_HOME": "/elsewhere"}}
    write(repo, {CLIENTS["claude-code"].hooks.project: json.dumps({"hooks": events})})
    write(repo, {".mcp.json": json.dumps({"mcpServers": {"loom": entry}})})
    found = hooks.check(repo)
    for part in "PreToolUse", "no program /gone/loom", "disagree on XDG_STATE_HOME", "--hooks`":
        assert part in said(found, "FAIL")
    assert "may block" in said(found, "warn") and not (repo / "ran").exists()
