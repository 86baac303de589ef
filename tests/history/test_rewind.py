"""A rewind gives back exact bytes, modes, links and folders, whatever changed them."""

import sys

import pytest

from loom import Server
from support.command import run_loom
from support.history import change_in, checkpoint, copy_of, fill_with_work, rewind, sh
from support.waiting import until
from support.wire import Wire

PLAIN = [
    "rm -rf src notes nested/* run.sh shortcut dangling",
    "find src notes -type f -exec sed -i s/a/b/ {} +",
    f"{sys.executable} -m ruff format --no-cache src",
    "chmod -R 750 src; ln -sfn notes shortcut",
    "rm -rf src run.sh shortcut; ln -s notes src; mkdir -p run.sh/in shortcut; echo > shortcut/a",
    "mv src swap; mv notes src; mv swap notes",
    "ln -f src/app.py run.sh",
]
WITH_GIT = ["git reset --hard", "git checkout .", "git clean -fd", "git mv src lib"]


@pytest.mark.parametrize(("has_git", "watch"), [(True, True), (True, False), (False, True)])
def test_each_command_is_rewound_and_the_rewind_undone(project, has_git, watch):
    fill_with_work(project)
    if not has_git:
        sh(project, "rm -rf .git")
    before = copy_of(project)
    with Server(project=project, settings={"search.watch": watch}).start() as loom:
        checkpoint(loom)
        for command in PLAIN + WITH_GIT * has_git:
            said = loom.call("shell", command=command)
            after = copy_of(project)
            assert after != before and "cannot be undone" not in said, said
            rewound = rewind(loom, change_in(said))
            assert copy_of(project) == before and "not restored" not in rewound, command
            loom.call("undo", change=change_in(rewound))
            assert copy_of(project) == after, command
            loom.call("undo", change=change_in(said))
            assert copy_of(project) == before, command
        assert "[loom] change" not in loom.call("shell", command="touch run.sh; cat src/app.py")


def test_a_job_and_another_program_are_recorded_unasked_and_rewound_after_a_restart(project):
    from loom import Workspace
    from loom.project.settings.places import state_folder
    from loom_tools.undo.report import list_changes

    fill_with_work(project)
    before = copy_of(project)
    workspace = Workspace(str(project), state=str(state_folder()), scratch=str(project.parent))
    with Wire(project) as loom:
        mark = checkpoint(loom)
        said = loom.call("shell", command="rm -r notes; echo job >> run.sh", background=True)
        said += loom.call("shell_job", action="wait", job="1")
        assert "changed 3 files" in said
        rewind(loom, change_in(said))
        assert copy_of(project) == before
        sh(project, "echo editor > src/app.py")
        until(lambda: list_changes(workspace)[0].kind == "outside", timeout=30)
        assert list_changes(workspace)[0].files == ["src/app.py"]
        loom.call("shell", command="git clean -fd")
    sh(project, "rm -rf src")
    with Wire(project) as loom:
        rewind(loom, mark)
    assert copy_of(project) == before


def test_loom_call_records_a_command_and_rewinds_it(project):
    def call(tool, **arguments):
        done = run_loom(project, "call", tool, *map("=".join, arguments.items()))
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    fill_with_work(project)
    before = copy_of(project)
    call("undo", action="checkpoint")
    said = call("shell", command="git reset --hard; git clean -fd")
    assert copy_of(project) != before
    call("undo", action="rewind", to=change_in(said))
    assert copy_of(project) == before
