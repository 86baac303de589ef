"""What single clients really do, against the installed command."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from loom.cli.install.clients import CLIENTS
from loom.project.settings.places import user_file
from support.command import LOOM, SERVE, run_loom
from support.repos import write
from support.upstreams import configure, local
from support.wire import Wire

OLD_CODEX = f'[mcp_servers.loom]\ncommand = "{LOOM}"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'


def entry_of(name, scope="user", root=None):
    path = CLIENTS[name].file(scope, root)
    parse = tomllib.loads if path.suffix == ".toml" else json.loads
    return parse(path.read_text())[CLIENTS[name].section]["loom"]


def tools(wire):
    return [tool["name"] for tool in wire.ask("tools/list")["result"]["tools"]]


def test_an_old_codex_entry_learns_to_pass_on_a_guard_and_no_secret_is_written(repo, home):
    write(home, {".codex/config.toml": OLD_CODEX})
    configure({"name": "docs", "command": "/missing", "env": {"A": "${DOCS_TOKEN}"}})
    shell = {"LOOM_READ_ONLY": "true", "OPENAI_API_KEY": "hunter2", "OTEL_SERVICE_NAME": "mine"}
    assert "Updated" in run_loom(repo, "install", "codex", env=shell).stdout
    assert "hunter2" not in (home / ".codex/config.toml").read_text()
    passed = entry_of("codex")["env_vars"]
    assert {"MINE", "DOCS_TOKEN", "XDG_STATE_HOME", "SSH_AUTH_SOCK", *shell} <= set(passed)
    env = {"HOME": str(home), "PATH": "/bin"} | {k: v for k, v in shell.items() if k in passed}
    with Wire(repo, SERVE, env=env) as wire:
        assert "file_read" in tools(wire) and "file_write" not in tools(wire)


def test_codex_is_told_not_to_hide_the_companions_tools(repo):
    run_loom(repo, "install", "codex", "--hooks")
    assert entry_of("codex")["omit_tools_from"] == ["deferred"]


def test_gemini_is_asked_for_keys_by_name_and_an_unset_one_does_no_harm(repo, home):
    shell = {"GEMINI_CLI_HOME": str(home / "moved"), "ANTHROPIC_API_KEY": "hunter2"}
    assert "trust" in run_loom(repo, "install", "gemini", env=shell).stdout
    env = json.loads((home / "moved/.gemini/settings.json").read_text())["mcpServers"]["loom"][
        "env"
    ]
    assert all(value == f"${name}" for name, value in env.items())
    assert {"ANTHROPIC_API_KEY", "SSH_AUTH_SOCK", "LOOM_READ_ONLY"} <= env.keys()
    with Wire(repo, SERVE, env=os.environ | dict.fromkeys(env, "")) as wire:
        assert "file_write" in tools(wire)


def test_the_desktop_app_gets_the_value_of_a_guard_but_not_of_a_key(repo):
    run_loom(repo, "install", "claude-desktop", env={"LOOM_READ_ONLY": "1", "OPENAI_API_KEY": "x"})
    assert entry_of("claude-desktop")["env"] == {
        "LOOM_PROJECT_PATH": str(repo),
        "LOOM_READ_ONLY": "1",
        "LOOM_DIAGNOSTICS": "off",  # As in every test.
    }


def test_cline_gets_time_to_start_in_the_folder_that_its_variable_names(repo, home):
    run_loom(repo, "install", "cline", env={"CLINE_DIR": str(home / "moved")})
    text = (home / "moved/data/settings/cline_mcp_settings.json").read_text()
    assert json.loads(text)["mcpServers"]["loom"]["timeout"] == 60


@pytest.mark.parametrize("name", ["vscode", "zed"])
def test_only_the_users_own_file_is_pinned(repo, name):
    run_loom(repo, "install", name, "--project", repo)
    assert str(repo) not in json.dumps(entry_of(name, "project", repo))
    run_loom(repo, "install", name, "--scope", "user", "--project", repo)
    assert entry_of(name)["env"] == {"LOOM_PROJECT_PATH": str(repo)}


def test_vs_codes_user_file_comes_with_its_limit(repo):
    assert "no folder or several" in run_loom(repo, "install", "vscode", "--scope", "user").stderr


def test_grok_can_start_cursors_entry_with_its_variable_unexpanded(repo):
    write(repo, {"here.txt": "found"})
    run_loom(repo, "install", "cursor")
    with Wire(repo, SERVE, env=os.environ | entry_of("cursor", "project", repo)["env"]) as wire:
        assert wire.call("file_read", path="here.txt") == "found"


@pytest.mark.long
def test_grok_is_offered_no_name_with_two_underscores(repo):
    assert run_loom(repo, "install", "grok", "--name", "a__b").returncode == 2
    configure(local("my--docs"))
    run_loom(repo, "install", "grok")
    listed = run_loom(repo, "tools", "--json", env=entry_of("grok")["env"]).stdout
    assert '"my_docs_' in listed and '"my__docs_' not in listed
    assert '"my__docs_' in run_loom(repo, "tools", "--json").stdout


def test_a_loom_in_uvs_cache_does_not_write_its_path(repo, home):
    script = "uv/archive-v0/abc/bin/loom"
    write(home, {"uv/CACHEDIR.TAG": "", script: Path(LOOM).read_text()})
    (home / script).chmod(0o755)
    command = [sys.executable, home / script, "install", "codex"]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "uv tool install" in done.stderr
    assert not (home / ".codex").exists()


def imported(repo, name, text):
    write(repo, {name: text if isinstance(text, str) else json.dumps(text)})
    done = run_loom(repo, "servers", "import", name)
    assert done.returncode == 0, done.stderr
    servers = tomllib.loads(user_file().read_text())["mcp"]["servers"]
    return {each.pop("name"): each for each in servers}, done.stderr


@pytest.mark.parametrize(("file", "word"), [(".gemini/s.json", "${B}/c"), ("s.json", "$B/c")])
def test_import_reads_geminis_bare_variables(repo, file, word):
    theirs = {"command": "x", "args": ["$B/c"], "env": {"KEY": "$A"}}
    servers, _ = imported(repo, file, {"mcpServers": {"a": theirs}})
    assert servers == {"a": {"command": "x", "args": [word], "env": {"KEY": "${A}"}}}


def test_import_reads_clines_nested_transport(repo):
    theirs = {"transport": {"type": "stdio", "command": "x", "args": ["y"]}, "disabled": True}
    servers, _ = imported(repo, "c.json", {"mcpServers": {"a": theirs}})
    assert servers == {"a": {"command": "x", "args": ["y"], "enabled": False}}


def test_import_takes_claude_codes_servers_for_this_project_and_names_the_others(repo):
    projects = {str(repo): {"mcpServers": {"a": {"command": "near"}}}}
    projects["/other"] = {"mcpServers": {"b": {"command": "far"}}}
    theirs = {"mcpServers": {"a": {"command": "general"}}, "projects": projects}
    servers, said = imported(repo, "c.json", theirs)
    assert servers == {"a": {"command": "near"}} and "/other: b" in said


def test_import_reads_codexs_toml_with_its_limits(repo):
    text = (
        '[mcp_servers.a]\nurl = "http://127.0.0.1:1/mcp"\nbearer_token_env_var = "T"\n'
        'env_http_headers = { X = "Y" }\ndisabled_tools = ["drop"]\ntool_timeout_sec = 1.5\n'
    )
    servers, said = imported(repo, "config.toml", OLD_CODEX + text)
    headers = {"X": "${Y}", "Authorization": "Bearer ${T}"}
    assert "Loom itself" in said and servers.keys() == {"a"}
    limits = {"exclude": ["drop"], "timeout_ms": 1500}
    assert servers["a"] == {"url": "http://127.0.0.1:1/mcp", "headers": headers, **limits}
