"""The files that a command shows, which for Codex count as read."""

import json

import pytest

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
        ("grep -A 3 .env .gitignore", []),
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


def test_codex_is_refused_a_command_that_shows_a_secret(repo):
    def before(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        event = {"hook_event_name": "PreToolUse", "cwd": str(repo), "session_id": "s", **call}
        return run_loom(repo, "hook", "codex", input=json.dumps(event)).stdout

    assert "deny rule" in before("cat .env")
    assert not before("grep .env .gitignore")
