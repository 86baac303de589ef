from pathlib import Path

import pytest

from loom import Server
from support.calls import refused
from support.no_history import loom as loom
from support.repos import write


def raw_copy(said):
    return Path(said.partition("the whole output is in ")[2].split()[0]).read_bytes()


def test_colours_go_and_progress_leaves_its_last_frame(loom):
    assert loom.call("shell", command=r"printf '\033[31mred\033[0m\n'") == "red\n[loom] exit code 0"
    said = loom.call("shell", command=r"printf '\rframe %s' $(seq 4000); echo")
    assert said.startswith("frame 4000\n[loom] ")
    assert raw_copy(said) == b"".join(b"\rframe %d" % n for n in range(1, 4001)) + b"\n"


def test_repeated_lines_are_counted(loom):
    said = loom.call("shell", command="yes warning | head -n 9000; echo end")
    assert said.startswith("warning\n[the line above repeats 8,999 more times]\nend\n[loom] ")
    assert raw_copy(said) == b"warning\n" * 9000 + b"end\n"


@pytest.mark.parametrize("lines", [20_000, 400_000])
def test_errors_survive_a_cut(loom, lines):
    command = rf"seq {lines}; printf 'a.c:7: \033[31merror:\033[0m no\n'; seq {lines}"
    said = loom.call("shell", command=command)
    assert "\n[...]\na.c:7: error: no\n[...]\n" in said and len(said) < 37_000
    assert f"\n{lines}\n[loom] " in said and "but for 1 line that looks like an error" in said


def test_half_a_line_is_not_shown_as_an_error(loom):
    said = loom.call("shell", command="yes 'the same error again' | head -n 100000")
    assert {line for line in said.splitlines() if line[0] != "["} == {"the same error again"}


def test_a_pipelines_earlier_failure_is_told(loom):
    told = "[loom] stage 1 of 2 in a pipeline had exit code 3\n[loom] exit code 0"
    assert loom.call("shell", command="(echo bad; exit 3) | tail") == f"bad\n{told}"
    assert loom.call("shell", command="set -eu; IFS=,; (exit 3) | cat; echo on") == f"on\n{told}"
    assert "stage 2 of 3" in refused(loom, "command_failed", "shell", command=": | false | false")
    assert loom.call("shell", command="yes | head -n 1") == "y\n[loom] exit code 0"
    assert not list(Path(loom.supervisor.project.scratch.output).iterdir())


def test_watching_pipelines_changes_nothing_for_the_command(project):
    write(project, {"own.sh": "OWN=read"})
    command = 'false | true; echo "${PIPESTATUS[*]} $? $LINENO"; : last; echo $_ $OWN $BASH_ENV'
    settings = {"shell.env": {"BASH_ENV": "own.sh"}, "history.enabled": False}
    with Server(project=project, settings=settings).start() as loom:
        assert loom.call("shell", command=command).startswith("1 0 0 1\nlast read own.sh\n")
        looping = (
            "for n in {1..900}; do : $n; [ $_ = $n ] || echo lost; done; trap -p DEBUG; false | :"
        )
        assert loom.call("shell", command=looping).startswith("[loom] stage 1 of 2")
        traced = loom.call("shell", command="set -x; false | true; echo 2>&1")
        assert "loom_" not in traced and "PIPESTATUS" not in traced
