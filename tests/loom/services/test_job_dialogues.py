"""Real interactive programs, each driven with one call a step."""

import json
import shlex
import shutil
import sys

import pytest

from loom_tools.system import job_threads
from support.calls import refused
from support.no_history import loom as loom
from support.repos import commit, git, write

pytestmark = pytest.mark.slow

PYTHON = shlex.quote(sys.executable)
sees_threads = pytest.mark.linux_only("/proc, to know when a program waits for input")


def begin(loom, command, **arguments):
    """What the job first said, and a function for its next steps."""
    said = loom.call("shell", command=command, background=True, **arguments)
    id = said.split()[1]

    def step(text=None, action="write", **fields):
        return loom.call("shell_job", action=action, job=id, input=text, **fields)

    return said, step


def test_where_threads_cannot_be_seen_a_quiet_prompt_ends_the_first_wait(loom, monkeypatch):
    monkeypatch.setattr(job_threads, "PORTABLE", True)
    said, _ = begin(loom, "echo starting; sleep 0.7; read -p 'name? '", wait_ms=3_600_000)
    assert "name? " in said and "may be accepting input" in said
    said = refused(loom, "invalid_input", "shell_job", action="wait", job="1", until="(")
    assert "literal" not in said


@sees_threads
def test_pdb_answers_the_line_that_was_just_typed(loom, project):
    write(project, {"slow.py": "import time\nx = 41\nprint(x)\n"})
    _, step = begin(loom, f"{PYTHON} -m pdb slow.py")
    assert "(Pdb) 2\n(Pdb) \n[loom] accepting input" in step("p 1+1")
    assert "-> x = 41" in step("next")
    assert step("p time.sleep(0.7) or 'late'").startswith("'late'\n(Pdb) ")
    assert step("quit").endswith("exit code 0")


@sees_threads
def test_a_python_prompt_is_driven_and_ctrl_c_reaches_its_loop(loom):
    said, step = begin(loom, f"{PYTHON} -q", wait_ms=30_000)
    assert ">>> \n" in said and "accepting input" in said
    assert step("6 * 7").startswith("42\n>>> ")
    looping = step("exec('print(\"go\" * 2)\\nwhile True: pass')", until="gogo")
    assert "accepting input" not in looping
    stopped = step(action="interrupt")
    assert "KeyboardInterrupt\n>>> " in stopped and "accepting input" in stopped
    assert "running, accepting input" in loom.call("shell_job", action="list")
    assert "job 1: exit code" in step("\x04")


@sees_threads
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_init_is_answered_question_by_question(loom, project):
    said, step = begin(loom, "npm init --offline --no-update-notifier", wait_ms=30_000)
    assert "package name:" in said
    assert "version:" in step("shop")
    said = step("2.0.0")
    for _ in range(12):  # The questions differ between releases of npm.
        if "Is this OK?" in said:
            break
        assert "accepting input" in said
        said = step("")
    assert "exit code 0" in step("yes")
    made = json.loads((project / "package.json").read_text())
    assert (made["name"], made["version"]) == ("shop", "2.0.0")


@sees_threads
def test_git_add_stages_one_hunk_of_two(repo, loom):
    middle = "".join(f"{number}\n" for number in range(20))
    commit(repo, {"a": f"top\n{middle}end\n"})
    write(repo, {"a": f"TOP\n{middle}END\n"})
    said, step = begin(loom, "git add -p", wait_ms=30_000)
    assert "+TOP" in said and "(1/2) Stage this hunk" in said
    assert "+END" in step("n")
    assert "exit code 0" in step("y")
    staged = git(repo, "diff", "--cached")
    assert "+END" in staged and "+TOP" not in staged


def test_ctrl_c_ends_a_shell_loop(loom):
    _, step = begin(loom, "echo go; while :; do :; done")
    step(action="wait", until="go")
    assert step(action="interrupt", until="never").endswith("exit code 130")


def test_dev_tty_is_the_jobs_terminal(loom):
    _, step = begin(loom, "echo Word? >/dev/tty; read word </dev/tty; echo got $word")
    assert "got open" in step("open", until="got open")


@sees_threads
def test_a_password_is_not_typed_before_its_prompt_discards_earlier_input(loom):
    _, step = begin(loom, f"{PYTHON} -c 'import getpass; print(len(getpass.getpass()))'")
    assert step("abc").startswith("Password: \n3\n")


def test_until_looks_only_at_the_reply(loom):
    _, step = begin(loom, "echo done 1; touch ready; read; sleep 0.3; echo done 2; read")
    loom.call("shell", command="until [ -e ready ]; do sleep 0.02; done; sleep 0.1")
    assert step("", until=r"done \d").startswith("done 1\ndone 2")


@sees_threads
@pytest.mark.parametrize("kind", ["SelectSelector", "PollSelector", "EpollSelector"])
def test_waiting_for_the_terminal_is_told_from_waiting_for_something_else(loom, project, kind):
    script = f"""
import os, selectors, signal
waiting = selectors.{kind}()
waiting.register(os.pipe()[0], selectors.EVENT_READ)
try:
    print("serving")
    waiting.select()
except KeyboardInterrupt:
    waiting.register(0, selectors.EVENT_READ)
    waiting.select()
"""
    write(project, {"serve.py": script})
    _, step = begin(loom, f"{PYTHON} serve.py")
    step(action="wait", until="serving")
    assert "accepting" not in step(action="wait", timeout_ms=200)
    assert "[loom] accepting input" in step(action="interrupt")


@sees_threads
def test_input_that_nothing_reads_is_not_waited_on_for_long(loom):
    _, step = begin(loom, "sleep 60")
    assert step("hello") == "[loom] it has yet to read some input\n[loom] job 1: still running"
