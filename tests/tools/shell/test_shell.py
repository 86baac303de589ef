import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from loom import Server
from support.calls import refused
from support.no_history import loom as loom
from support.repos import commit, git, write
from support.waiting import alive

linux_only = pytest.mark.linux_only("setsid and a subreaper")


def pids_in(text):
    pids = [int(pid) for pid in re.findall(r"^pid (\d+)$", text, re.MULTILINE)]
    assert pids, text
    return pids


def test_both_streams_come_in_order_with_the_exit_code(loom):
    text = loom.call("shell", command="echo a; echo b >&2; [[ -n bash ]] && printf 'c\\377'")
    assert text == "a\nb\nc\ufffd\n[loom] exit code 0"


def test_a_failure_gives_its_code_and_output(loom):
    message = refused(loom, "command_failed", "shell", command="echo bad >&2; exit 3")
    assert message == "exit code 3\nbad\n"
    assert "137 (signal 9" in refused(loom, "command_failed", "shell", command="kill -9 $$")


def test_a_command_that_signals_its_group_harms_only_itself(loom):
    assert "signal 15" in refused(loom, "command_failed", "shell", command="kill 0")


def test_cat_with_no_input_ends_at_once(loom):
    assert loom.call("shell", command="cat") == "[loom] exit code 0"


def test_input_larger_than_a_pipe_is_fed_whether_or_not_it_is_read(loom):
    text = "é\n" * 200_000
    assert "600000" in loom.call("shell", command="cat | tee /dev/stderr | wc -c", stdin=text)
    assert loom.call("shell", command="head -n 1", stdin=text).startswith("é\n[loom]")


def test_commands_start_in_cwd_and_nothing_persists(loom, project):
    (project / "sub").mkdir()
    assert loom.call("shell", command="pwd", cwd="sub").startswith(f"{project}/sub\n")
    loom.call("shell", command="cd sub; export KEPT=1")
    assert loom.call("shell", command='echo "$PWD:$KEPT"').startswith(f"{project}:\n")


def test_bad_input_is_refused(loom, project):
    write(project, {"file": ""})
    refused(loom, "outside_project", "shell", command="pwd", cwd="..")
    refused(loom, "not_found", "shell", command="pwd", cwd="missing")
    refused(loom, "invalid_input", "shell", command="pwd", cwd="file")
    refused(loom, "invalid_input", "shell", command=" ")
    refused(loom, "invalid_input", "shell", command="echo \0")
    refused(loom, "too_large", "shell", command="echo " + "x" * 3_000_000)


@pytest.mark.parametrize("prefix", ["", pytest.param("setsid", marks=linux_only)])
def test_a_call_returns_when_the_shell_exits_and_ends_the_rest(loom, prefix):
    text = loom.call("shell", command=f"{prefix} sleep 60 & echo pid $!")
    assert "ended 1 process that the command left running" in text
    assert not any(map(alive, pids_in(text)))


def test_output_that_trails_the_exit_is_kept(loom):
    assert loom.call("shell", command="echo late > >(cat)").startswith("late\n")


def test_a_timeout_gives_the_output_so_far_and_ends_the_group(loom):
    command = "trap 'echo got TERM' TERM; sleep 60 & echo pid $!; echo pid $$; sleep 60"
    message = refused(loom, "timeout", "shell", command=command, timeout_ms=1000)
    assert "got TERM" in message
    assert not any(map(alive, pids_in(message)))


def test_a_command_that_ignores_term_and_closes_its_output_is_killed(loom):
    command = "trap '' TERM; sleep 60 >&- 2>&- & echo pid $!; echo pid $$; exec >&- 2>&-; wait"
    message = refused(loom, "timeout", "shell", command=command, timeout_ms=500)
    assert not any(map(alive, pids_in(message)))


def test_the_default_time_limit_is_a_setting(project):
    write(project, {".loom.toml": "[shell]\ntimeout_ms = 100\n"})
    with Server(project=project).start() as loom:
        assert "0.1 s" in refused(loom, "timeout", "shell", command="sleep 60")


def test_endless_output_takes_bounded_memory_and_disk(loom):
    command = "echo pid $PPID; yes"
    message = refused(loom, "timeout", "shell", command=command, timeout_ms=1000)
    assert re.search(r"\n\[\.\.\.\]\ny.*\[loom\] [\d,]+ of [\d,]+ bytes dropped", message, re.S)
    assert os.path.getsize(message.split()[-1]) <= 8 * 1024 * 1024
    assert psutil.Process(pids_in(message)[0]).memory_info().rss < 60_000_000


def test_cut_output_is_counted_and_kept_whole(loom):
    whole = "".join(f"{number}\n" for number in range(1, 50_001))
    shown, note, _ = loom.call("shell", command="seq 50000").split("[loom] ")
    head, tail = shown.split("[...]\n")
    assert whole.startswith(head) and whole.endswith("\n" + tail)
    assert note.startswith(f"{len(whole) - len(head) - len(tail):,} of {len(whole):,} bytes")
    assert Path(note.split()[-1]).read_text() == whole


def test_file_read_accepts_the_kept_output(loom):
    path = re.search(r" in (\S+\.log)", loom.call("shell", command="seq 50000"))[1]
    assert loom.call("file_read", path=path, offset=25_000, limit=1).startswith("25000\n")


def test_a_cut_never_splits_a_character(loom):
    for padding in "", "x", "xx":
        text = loom.call("shell", command="cat", stdin=padding + "€" * 40_000 + padding)
        assert "€\n[...]\n€" in text


def test_only_the_latest_outputs_are_kept(loom):
    for _ in range(18):
        text = loom.call("shell", command="seq 10000")
    latest = Path(re.search(r" in (\S+\.log)", text)[1])
    kept = list(latest.parent.glob("output-*"))
    assert len(kept) == 16 and latest in kept


def test_a_projects_environment_works_when_loom_starts_on_a_bare_path(project, home, monkeypatch):
    write(home, {".profile": 'PATH="$HOME/bin:$PATH"\n', "bin/runner": "#!/bin/sh\necho ran\n"})
    write(project, {".venv/bin/activate": 'PATH="$PWD/.venv/bin:$PATH"\n'})
    write(project, {".venv/bin/pytest": "#!/bin/sh\nexec runner\n"})
    (home / "bin/runner").chmod(0o755)
    (project / ".venv/bin/pytest").chmod(0o755)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with Server(project=project).start() as loom:
        assert loom.call("shell", command="source .venv/bin/activate && pytest").startswith("ran")


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="needs a virtual environment")
def test_looms_environment_and_token_do_not_leak(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{sys.base_prefix}/bin:/usr/bin:/bin")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("LOOM_MCP_AUTH_TOKEN", "hunter2")
    command = "python3 -c 'import sys; print(sys.prefix)'; echo $VIRTUAL_ENV $PATH; env | grep LOOM"
    with Server(project=project).start() as loom:
        text = loom.call("shell", command=f"{command}; true")
    assert text.startswith("/") and sys.prefix not in text and "hunter2" not in text


def test_pagers_editors_and_prompts_are_never_started(repo, home, monkeypatch):
    write(home, {"block": "#!/bin/sh\ntouch ~/started; sleep 60\n"})
    (home / "block").chmod(0o755)
    commit(repo, {"a": "1\n"})
    for name in "PAGER", "GIT_PAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "SSH_ASKPASS":
        monkeypatch.setenv(name, str(home / "block"))
    for name in "core.pager", "core.editor", "core.askPass", "sequence.editor":
        git(repo, "config", name, str(home / "block"))
    with Server(project=repo).start() as loom:
        loom.call("shell", command="git -p log | $PAGER; git commit --amend; git rebase -i --root")
        refused(loom, "command_failed", "shell", command="$EDITOR a || $VISUAL a")
        asking = {"command": "git credential fill", "stdin": "url=https://example.invalid\n"}
        assert "prompts disabled" in refused(loom, "command_failed", "shell", **asking)
    assert not (home / "started").exists()


def test_a_child_may_tidy_up_after_a_timeout_though_its_shell_is_gone(project, loom):
    write(project, {"job.sh": 'trap "sleep .4 && touch cleaned; exit" TERM; sleep 60 & wait'})
    refused(loom, "timeout", "shell", command="bash job.sh; echo after", timeout_ms=500)
    assert (project / "cleaned").exists()


def test_eight_commands_run_at_once(loom):
    def meet(number):
        command = f"touch {number}; until [ $(ls | wc -l) -eq 8 ]; do sleep 0.05; done"
        return loom.call("shell", command=command)

    with ThreadPoolExecutor(8) as pool:
        assert all("exit code 0" in text for text in pool.map(meet, range(8)))
