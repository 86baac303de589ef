import os
import shlex
import subprocess

import pytest

from support.command import LOOM, run_loom
from support.repos import commit


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return run_loom(tmp_path_factory.mktemp("project"), "completion", "bash").stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("sta", ["status"]),
        ("mcp --sur", ["--surface"]),
        ("mcp --surface ", ["companion", "core", "full"]),
        ("servers re", ["remove", "resources"]),
        ("undo ", ["list", "redo"]),
        ("undo list ", []),
        ("history ", ["clear", "status"]),
        ("rewind --p", ["--paths", "--project", "--prompts"]),
        ("completion z", ["zsh"]),
        ("call --project . file_e", ["file_edit"]),
        ("call git op", ["operation="]),
        ("call git operation=st", ["stash", "status"]),
        ("call file_read path=", []),
    ],
)
def test_bash_completes(script, line, offered):
    typed = shlex.quote(f"{LOOM} {line}")
    script += f'COMP_LINE={typed}; COMP_POINT=${{#COMP_LINE}}; _loom; echo "${{COMPREPLY[@]}}"'
    assert sorted(subprocess.check_output(["bash", "-c", script], text=True).split()) == offered


def test_a_long_call_shows_progress_on_a_terminal_and_keeps_its_output_clean(project):
    ours, theirs = os.openpty()
    command = [LOOM, "call", "shell", "command=until test -e ../go; do sleep 0.05; done; echo done"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=project, env=env, stdout=subprocess.PIPE, stderr=theirs
    ) as call:
        os.close(theirs)
        shown = b""
        while b"shell: running for" not in shown:
            shown += os.read(ours, 4096)
        (project.parent / "go").touch()
        assert call.stdout.read() == b"done\n[loom] exit code 0\n"
    os.close(ours)


def test_bash_completes_a_command_that_is_named_from_the_home_folder(project, home):
    (home / "loom").symlink_to(LOOM)
    script = run_loom(project, "completion", "bash").stdout
    script += "COMP_LINE='~/loom sta'; COMP_POINT=10; _loom; echo $COMPREPLY"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "status\n"


@pytest.mark.parametrize(
    ("words", "made"),
    [
        (["claim", "action=declare", "paths=a", "intent=b"], "claim"),
        (["shell", "command=cat", "background=true"], "job"),
    ],
)
def test_a_call_says_when_what_it_made_ends_with_it(project, words, made):
    done = run_loom(project, "call", *words)
    assert done.returncode == 0 and f"the {made} ended with this command" in done.stderr


def test_a_dotted_key_reaches_inside_an_object(repo):
    commit(repo, {"a": "1"}, "First")
    commit(repo, {"a": "2"}, "Second")
    said = run_loom(repo, "call", "git", "operation=log", "args.count=1").stdout
    assert "Second" in said and "First" not in said
