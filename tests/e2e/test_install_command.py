import json
import os
import sys
import tomllib

import pytest

from loom.cli import main
from loom.cli.install import launcher
from loom.cli.install.clients import CLIENTS
from support.command import LOOM, run_loom
from support.repos import write
from support.wire import Wire

BARE = {"PATH": "/usr/bin:/bin"}
PLACES = [(name, scope) for name, c in CLIENTS.items() for scope in c.scopes(root=True)]


@pytest.fixture
def install(repo, monkeypatch, capsys):
    """The command in this process, for the many quick cases: gives its code and what it said."""
    monkeypatch.chdir(repo)
    monkeypatch.setattr(launcher, "_login_path", lambda: os.path.dirname(LOOM))

    def install(*arguments):
        code = main(["install", *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return install


def servers(path):
    return json.loads(path.read_text())["mcpServers"]


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("name", "scope"), PLACES)
def test_install_is_idempotent_and_remove_restores_every_byte(install, repo, name, scope, dress):
    client = CLIENTS[name]
    path = client.file(scope, repo)
    text = f'{{\n  // café\n  "{client.section}": {{\n    "a": {{"command": "é"}}\n  }}\n}}\n'
    if path.suffix == ".toml":
        text = '# café\nmodel = "m"\n\n[mcp_servers.a]\ncommand = "é"\n'
    write(path.parent, {path.name: (before := dress(text).encode())})
    code, said = install(name, "--scope", scope)
    after = path.read_bytes()
    assert code == 0 and "\n+" in said and "café".encode() in after
    assert after.count(b"\r\n") == after.count(b"\n") * (b"\r" in before)
    assert (LOOM.encode() in after) == (scope == "user")
    assert (bytes(repo) in after) == (name == "claude-desktop")
    assert "Nothing changed" in install(name, "--scope", scope)[1]
    assert path.read_bytes() == after
    assert install(name, "--scope", scope, "--remove")[0] == 0
    assert path.read_bytes() == before


def test_the_entry_for_a_desktop_app_starts_from_slash_on_a_bare_path(repo, home):
    write(repo, {"here.txt": "found"})
    assert run_loom(repo, "install", "claude-desktop").returncode == 0
    entry = servers(CLIENTS["claude-desktop"].file("user", None))["loom"]
    env = {"HOME": str(home), **BARE, **entry["env"]}
    with Wire("/", [entry["command"], *entry["args"]], env=env) as wire:
        assert wire.call("file_read", path="here.txt") == "found"


def test_a_shared_file_gets_a_bare_name_and_a_warning_until_loom_is_on_path(repo, home):
    done = run_loom(repo, "install", "claude-code", env=BARE)
    assert servers(repo / ".mcp.json") == {"loom": {"command": "loom", "args": ["mcp"]}}
    assert (repo / ".mcp.json").stat().st_mode & 0o777 == 0o644
    assert "not on PATH" in done.stderr and "--scope user" in done.stderr
    active = {"PATH": f"{os.path.dirname(LOOM)}:/bin"}
    assert "only in this shell" in run_loom(repo, "install", "claude-code", env=active).stderr
    write(home, {".profile": f"PATH={active['PATH']}\n"})
    assert run_loom(repo, "install", "claude-code", env=BARE).stderr == ""


def test_a_loom_inside_the_project_is_named_from_there(install, repo, monkeypatch):
    (repo / ".venv/bin").mkdir(parents=True)
    (repo / ".venv/bin/loom").symlink_to(LOOM)
    monkeypatch.setattr(sys, "argv", [".venv/bin/loom"])
    monkeypatch.setattr(launcher, "_login_path", lambda: "")
    install("cursor")
    install("claude-code")
    commands = [servers(repo / f)["loom"]["command"] for f in (".cursor/mcp.json", ".mcp.json")]
    assert commands == ["${workspaceFolder}/.venv/bin/loom", "./.venv/bin/loom"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["/old/loom"], [LOOM]),
        (["/old/python", "-Pm", "loom"], [LOOM]),
        (["uv", "run", "loom"], ["uv", "run", "loom"]),
    ],
)
def test_what_the_user_added_to_the_entry_stays(install, home, old, new):
    def entry(words):
        args = [*words[1:], "mcp", "--read-only"]
        return {"command": words[0], "args": args, "env": {"A": "1"}, "timeout": 9}

    write(home, {".claude.json": json.dumps({"mcpServers": {"loom": entry(old)}})})
    assert install("claude-code", "--scope", "user")[0] == 0
    assert servers(home / ".claude.json") == {"loom": entry(new)}


def test_a_pinned_project_changes_only_when_another_is_named(install, home, repo):
    path = CLIENTS["cline"].file("user", None)
    assert "--project DIR" in install("cline")[1] and "env" not in servers(path)["loom"]
    pinned = {"command": LOOM, "args": ["mcp", "--project", "/a", "-v"], "timeout": 5}
    path.write_text(json.dumps({"mcpServers": {"loom": pinned}}))
    assert "Nothing changed" in install("cline")[1]
    install("cline", "--project", repo)
    env = {"LOOM_PROJECT_PATH": str(repo)}
    assert servers(path)["loom"] == pinned | {"args": ["mcp", "-v"], "env": env}


def test_print_gives_a_whole_config_and_writes_nothing(repo, home):
    done = run_loom(repo, "install", "codex", "--print", "--name", "mine")
    [(name, entry)] = tomllib.loads(done.stdout)["mcp_servers"].items()
    assert (name, entry["command"], entry["args"]) == ("mine", LOOM, ["mcp"])
    assert not (home / ".codex").exists()


def test_removing_the_only_toml_server_leaves_the_rest_as_it_was(install, home):
    write(home, {".codex/config.toml": (text := 'model = "m"\n# the end\n')})
    install("codex")
    install("codex", "--remove")
    assert (home / ".codex/config.toml").read_text() == text


def test_the_diff_hides_a_neighbours_secret(install, repo):
    write(repo, {".mcp.json": '{"mcpServers": {"a": {"env": {"API_KEY": "hunter2"}}}}'})
    said = install("claude-code")[1]
    assert "API_KEY" in said and "hunter2" not in said
    assert "hunter2" in (repo / ".mcp.json").read_text()


@pytest.mark.parametrize(
    ("text", "flags", "advice"),
    [
        ('{"mcpServers": ', [], "line 1"),
        ("[]", [], "by hand"),
        ('{"mcpServers": []}', [], "by hand"),
        ('{"mcpServers": {"loom": {"command": "video"}}}', [], "--name"),
        ('{"mcpServers": {"loom": 3}}', ["--remove"], "by hand"),
        ("{}", ["--name", "a b"], "letters"),
        ("{}", ["--project", "/missing"], "not a folder"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(install, repo, text, flags, advice):
    write(repo, {".mcp.json": text})
    code, said = install("claude-code", *flags)
    assert (code, said.count("\n")) == (2, 1) and advice in said
    assert (repo / ".mcp.json").read_text() == text


def test_with_no_client_it_lists_those_that_it_finds(install, repo, home):
    (home / ".gemini").mkdir()
    install("zed")
    rows = dict(line.split(None, 1) for line in install()[1].splitlines())
    assert rows["gemini"] == "Loom is not installed"
    assert rows["zed"] == f"loom in {repo}/.zed/settings.json (project)"
    assert "claude-desktop" in rows["Not"]


def test_the_repair_of_the_path_never_links_loom_to_itself(install, home, monkeypatch):
    monkeypatch.setattr(launcher, "_login_path", lambda: "")
    assert f"mkdir -p ~/.local/bin && ln -s {LOOM} " in install("zed")[1]
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/loom").symlink_to(LOOM)
    said = install("zed")[1]
    assert "login profile" in said and "ln -s" not in said


def test_the_advice_to_move_an_entry_keeps_its_name(install, monkeypatch):
    monkeypatch.setattr(launcher, "_login_path", lambda: "")
    said = install("zed", "--name", "mine")[1]
    assert "--name mine --remove && loom install zed --scope user --name mine" in said
