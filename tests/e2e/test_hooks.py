"""`loom hook`, as an editor runs it, with a server and without."""

import os
import signal
from contextlib import nullcontext

import pytest

from loom.cli.hook import running_folders
from loom.project.scratch import running_folder
from support.command import SERVE, run_loom
from support.history import checkpoint, copy_of, sh
from support.hooks import FILES, ClaudeCode, as_another_editor, hook_calls
from support.repos import commit, write
from support.wire import Wire


@pytest.fixture
def editor(repo):
    commit(repo, FILES)
    write(repo, {".env": "KEY=secret\n"})
    return ClaudeCode(repo)


@pytest.mark.long_after_first
@pytest.mark.parametrize("serving", [True, False])
def test_a_failed_command_is_recorded_and_a_prompt_can_be_gone_back_to(editor, repo, serving):
    with Wire(repo) if serving else nullcontext() as server:
        if server:
            checkpoint(server)
        write(repo, {"src/mine.py": "unsaved = True\n"})
        before = copy_of(repo)
        assert not editor.send("UserPromptSubmit", prompt="Tidy up\nthe sources " + "x " * 99)
        assert not editor.before("Bash", command="rm -rf src; false")
        sh(repo, "rm -rf src")
        assert "changed 3 files: " in editor.after("PostToolUseFailure")
        assert not server or len(hook_calls(server)) == 3
    listed = run_loom(repo, "undo", "list").stdout
    assert "Bash" in listed and "rm -rf src; false" in listed and "Tidy up the sources x" in listed
    prompts = run_loom(repo, "rewind", "--prompts").stdout
    assert prompts.startswith("  1  ") and "Tidy up the sources x" in prompts
    assert run_loom(repo, "rewind", "1", "--yes").returncode == 0
    assert copy_of(repo) == before


def test_a_read_only_server_stops_only_its_own_editor(editor, repo):
    with Wire(repo, (*SERVE, "--read-only")):
        assert "read-only" in editor.before("Write", file_path="README.md")
        assert not editor.before("Read", file_path="README.md")
        assert not as_another_editor(editor, "Write", file_path="README.md")


def test_the_variable_and_the_settings_each_make_a_project_read_only(editor, repo):
    with Wire(repo):
        guarded = ClaudeCode(repo, {"LOOM_READ_ONLY": "true"})
        assert "read-only" in guarded.before("Write", file_path="README.md")
    write(repo, {".loom.toml": "[mcp]\nread_only = true\n"})
    assert "read-only" in editor.before("Write", file_path="README.md")


def test_a_hook_looks_for_servers_where_they_are(tmp_path, monkeypatch):
    assert str(running_folder()) in map(os.path.realpath, running_folders())
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert [str(running_folder())] == list(map(os.path.realpath, running_folders()))


def test_no_fault_gets_in_the_way(editor, repo, tmp_path):
    write(tmp_path, {"broken/platformdirs.py": "raise ImportError\n", "file": ""})
    event = editor.event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})

    def passes(client="claude-code", input=event, **env):
        done = run_loom(repo, "hook", client, input=input, env=env)
        return done.returncode == 0 and done.stdout in ("", "{}")

    assert passes(PYTHONPATH=str(tmp_path / "broken"))
    assert passes(XDG_STATE_HOME=str(tmp_path / "file"))
    assert passes("unknown") and passes("--odd")
    assert all(passes(input=each) for each in ("", "\0{", "[" * 99_999, "x" * (40 << 20)))
    write(repo, {".loom.toml": "[mcp"})
    assert passes()


def test_a_frozen_server_neither_holds_a_hook_up_nor_lifts_its_guard(editor, repo):
    with Wire(repo) as server:
        server.process.send_signal(signal.SIGSTOP)
        assert "deny rule" in editor.before("Read", file_path=".env")
