"""`loom uninstall`, always in a throw-away home folder."""

import json
import os
import pty
import subprocess

import pytest

from loom.cli import main
from loom.cli.install.clients import CLIENTS
from loom.project.settings.places import cache_folder, state_folder, user_file
from release.relocation import journal_files, restore
from support.command import LOOM, SERVE, run_loom
from support.repos import write
from support.wire import Wire

THEIRS = (
    b'\xef\xbb\xbf{\r\n  // caf\xc3\xa9\r\n  "mcpServers": {"other": {"command": "x"}}\r\n}\r\n'
)


@pytest.fixture(autouse=True)
def no_other_homes(monkeypatch):
    """These variables would lead to the real configs of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CLINE_", "CODEX_", "GEMINI_", "GROK_")):
            monkeypatch.delenv(name)


def install(project, *words):
    assert main(["install", *words, "--project", str(project)]) == 0


def contents(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_every_config_gets_its_bytes_back_from_any_folder(home, project, monkeypatch):
    (project / ".mcp.json").write_bytes(THEIRS)
    write(home, {".codex/config.toml": '# mine\nmodel = "m"\n', ".local/state/x": ""})
    before = contents(home, project)
    for name, client in CLIENTS.items():
        for scope in client.scopes(project):
            install(project, name, "--scope", scope, *(["--hooks"] if client.hooks else []))
    install(project, "claude-code", "--name", "second")
    with monkeypatch.context() as moved:
        moved.setenv("CODEX_HOME", str(home / "elsewhere"))
        install(project, "codex", "--hooks")

    done = run_loom(home, "uninstall", "--yes")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"the entry loom and the entry second in {project}/.mcp.json" in done.stdout
    assert done.stdout.endswith("-m pip uninstall loom-mcp-server\n")
    assert contents(home, project) == before


def test_the_state_goes_but_not_under_a_server_and_not_what_the_user_wrote(home, project):
    state = state_folder()
    install(project, "cursor")
    with Wire(project, SERVE) as wire:
        wire.call("file_write", path="a.txt", content="a\n")
        wire.call("claim", action="declare", paths=["a.txt"], intent="x")
        wire.call("decision_log", node_type="decision", title="Keep cents")
        refused = run_loom(project, "uninstall", "--yes")
        assert refused.returncode == 1 and "Loom is running (pid" in refused.stderr
        assert (project / ".cursor/mcp.json").exists()
        assert run_loom(project, "uninstall", "--yes", "--keep-state").returncode == 0
        assert not (project / ".cursor").exists()
        assert "a.txt" in wire.call("undo", action="list")
    write(state, {"changes/v2/kept/1/a.txt": "old", "upstreams/m/notes": "", "mine.txt": ""})
    write(user_file().parent, {"config.toml": "# mine\n"})
    write(cache_folder(), {"languages/go/x": ""})
    write(home, {"precious/file": "kept"})
    (cache_folder() / "languages/go/link").symlink_to(home / "precious")
    (cache_folder() / "languages/go").chmod(0o500)
    (cache_folder() / "index").symlink_to(home / "precious")

    done = run_loom(project, "uninstall", "--yes")
    assert (done.returncode, done.stderr) == (0, "")
    lost, staying = done.stdout.partition("These are lost")[2].split("These stay:")
    assert "the history" in lost and "1 file rescued from interrupted writes" in lost
    assert sorted(os.listdir(state)) == ["decisions", "mine.txt", "upstreams"]
    assert all(str(path) in staying for path in [*state.iterdir(), user_file()])
    assert not cache_folder().exists() and (home / "precious/file").read_text() == "kept"
    assert user_file().exists()
    assert "Keep cents" in run_loom(project, "decisions", "list").stdout


def test_nothing_goes_without_a_yes(home, project):
    install(project, "claude-code", "--hooks")

    def answer(word):
        keyboard, terminal = pty.openpty()
        with open(keyboard, "wb", 0) as keys, open(terminal) as stdin:
            keys.write(word)
            return subprocess.run([LOOM, "uninstall"], cwd=home, stdin=stdin, timeout=60).returncode

    before = contents(project, state_folder() / "installs")
    shown, unasked = run_loom(home, "uninstall", "--dry-run", "-y"), run_loom(home, "uninstall")
    assert shown.returncode == 0 and f"the hooks in {project}/.claude/settings.json" in shown.stdout
    assert unasked.returncode == 1 and "--yes" in unasked.stderr
    assert answer(b"\n") == 1
    assert contents(project, state_folder() / "installs") == before
    assert answer(b"y\n") == 0
    assert not contents(project) and not state_folder().exists()


def test_what_cannot_be_removed_is_named_and_a_second_run_finds_it(home, project):
    install(project, "claude-code")
    install(project, "vscode")
    config = project / ".mcp.json"
    whole = config.read_text()
    config.write_text(whole + "}")
    by_hand = json.dumps({"projects": {"/p": json.loads(whole)}})
    write(home, {".claude.json": by_hand, ".cursor/mcp.json": "{ broken", "disk/index/x": ""})
    write(state_folder(), {"installs/v1/earlier.json": '{"made_folders": 0}'})
    cache_folder().parent.mkdir(parents=True, exist_ok=True)
    link = cache_folder()
    link.symlink_to(home / "disk")

    done = run_loom(home, "uninstall", "--yes")
    assert done.returncode == 1 and done.stderr.count("Not removed") == 2
    assert str(config) in done.stderr and f"{link} is a link" in done.stderr
    assert f"runs Loom, in {home}/.claude.json" in done.stdout and "1 config whose" in done.stdout
    assert os.listdir(project) == [".mcp.json"] and (home / "disk/index/x").exists()

    config.write_text(whole)
    link.unlink()
    assert run_loom(home, "uninstall", "--yes").returncode == 0
    assert not contents(project) and (home / ".claude.json").read_text() == by_hand


def test_the_state_stays_until_an_interrupted_write_is_repaired(project):
    restore("journal/half-renamed", project, journal_files)
    refused = run_loom(project, "uninstall", "--yes")
    assert refused.returncode == 1 and "`loom call directory_list`" in refused.stderr
    assert (state_folder() / "changes").exists()
    assert run_loom(project, "call", "directory_list").returncode == 0
    assert run_loom(project, "uninstall", "--yes").returncode == 0
    assert not state_folder().exists()
