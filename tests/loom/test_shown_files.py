"""The files that a command shows, which count as read."""

import json

import pytest

from loom.services.hooks.clients import Received
from loom.services.hooks.shown_files import shown_files
from support.command import run_loom


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat .env", [".env"]),
        ("cat a.py 'my notes.md' 2>/dev/null", ["a.py", "my notes.md"]),
        ("sed -n '1,200p' src/a.py", ["src/a.py"]),
        ("nl -ba a.py | sed -n 1,9p", ["a.py"]),
        ("head -n 5 a.py && tail -3 b.py\ncat < c.py", ["a.py", "b.py", "c.py"]),
        ("cd src; cat a.py; cd; cat b.py", ["src/a.py"]),
        ("rg -n TOKEN .env", [".env"]),
        ("grep .env .gitignore", [".gitignore"]),
        ("grep -A 3 .env .gitignore", [".gitignore"]),
        ("rg --line-number -C2 -g '*.key' KEY a.py", ["a.py"]),
        ("sed -n -e 1p -e 5p a.py", ["a.py"]),
        ("less a.py", ["a.py"]),
        ("grep -q KEY .env", []),
        ("grep --exclude .env -r KEY", []),
        ("rg -g '!*.key' TOKEN", []),
        ("cat .env.example > .env", []),
        ("cat <<EOF\ncat .env\nEOF", []),
        ("echo 'cat .env'; ls .env # cat .env", []),
        ("git commit -m 'Fix\ncat .env'", []),
        ("cat $FILE *.py", []),
        ("cat 'unclosed", []),
        ("", []),
    ],
)
def test_only_a_plain_read_names_files(command, files):
    assert shown_files(command) == files


@pytest.mark.parametrize(
    ("client", "event", "tool", "folder"),
    [
        ("claude-code", "PreToolUse", "Bash", {}),
        ("codex", "PreToolUse", "Bash", {}),
        ("cursor", "preToolUse", "Shell", {"working_directory": "/p/src"}),
        ("gemini", "BeforeTool", "run_shell_command", {"dir_path": "src"}),
        ("opencode", "before", "bash", {"workdir": "/p/src"}),
    ],
)
def test_every_clients_command_reads_in_its_own_folder(client, event, tool, folder):
    call = {"tool_name": tool, "tool_input": {"command": "cat a.py", **folder}}
    data = {"hook_event_name": event, "event": event, "cwd": "/p", **call}
    got = Received(client, json.dumps(data).encode()).event
    assert got.absolute(got.use.paths) == ["/p/src/a.py" if folder else "/p/a.py"]


def test_codex_is_refused_a_command_that_shows_a_secret(repo):
    def before(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        event = {"hook_event_name": "PreToolUse", "cwd": str(repo), "session_id": "s", **call}
        return run_loom(repo, "hook", "codex", input=json.dumps(event)).stdout

    assert "deny rule" in before("cat .env")
    assert not before("grep .env .gitignore")
