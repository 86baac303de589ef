"""What the history does not cover is never stored, never deleted, and never passed over quietly."""

import sqlite3
import zlib
from contextlib import closing

import pytest

from loom import Server
from loom.dispatch.call import Call
from loom.project.settings.places import state_folder
from loom_tools.history.database import path_of
from release import relocation
from release.pinned import read_tree
from support.calls import refused
from support.history import change_in, checkpoint, copy_of, rewind, sh
from support.repos import write


def stored(project):
    with closing(sqlite3.connect(path_of(state_folder(), project))) as database:
        return b"".join(
            zlib.decompress(z) for (z,) in database.execute("SELECT zlib FROM contents")
        )


def test_what_is_not_covered_is_not_stored_and_its_loss_is_told(repo):
    unkept = ["build/o", "env/pyvenv.cfg", "env/lib/a", "web/node_modules/a", ".env", "\udcff/a"]
    write(repo, dict.fromkeys(unkept, "UNKEPT") | {"big": "UNKEPT" * 200, "lib/a": "kept"})
    sh(repo, "echo build > .gitignore; ln .env alias; mkfifo pipe; git init -q lib")
    with Server(project=repo, settings={"history.max_file_size": 1000}).start() as loom:
        mark = checkpoint(loom)
        assert b"kept" in stored(repo) and b"UNKEPT" not in stored(repo)
        assert "[loom] change" not in loom.call("shell", command="touch build/p env/p")
        said = loom.call("shell", command="rm -rf * .env .git")
        rewound = rewind(loom, mark)
    [lost] = [line for line in said.splitlines() if "cannot be undone" in line]
    for name in "build", "env", "web/node_modules", "big", "alias", "pipe", "udcff", "lib/.git":
        assert name in lost and name in rewound
    assert "denied file" in lost and ".env" not in said + rewound
    assert copy_of(repo).keys() == {".gitignore", "lib", "lib/a", "web"}


def test_a_rewind_spares_what_it_could_not_bring_back(repo):
    write(repo, {".gitignore": "build\n", "build/in/o": "built", ".env": "KEY=1"})
    with Server(project=repo, settings={"history.max_file_size": 1000}).start() as loom:
        mark = checkpoint(loom)
        loom.call("shell", command="mv build out; mv .env saved")
        loom.call("shell", command="mkdir -p new/build; seq 999 | tee new/build/o > big; >new/a")
        said = rewind(loom, mark)
    files = {name for name, (_, content) in copy_of(repo).items() if content is not None}
    assert files == {".gitignore", "out/in/o", "saved", "new/build/o", "big"}
    assert all(name in said for name in ("out/in/o", "saved", "new", "big"))


def test_kept_secrets_are_restored_only_by_the_user_and_no_diff_shows_them(project, home):
    write(home, {".config/loom/config.toml": "[history]\nsecrets = true\n"})
    write(project, {".env": "KEY=hunter1\n"})
    sh(project, "ln .env alias")
    with Server(project=project).start() as loom:
        checkpoint(loom)
        change = change_in(said := loom.call("shell", command="printf KEY=hunter%s 22 > .env"))
        said += loom.call("undo", action="list", change=change)
        said += refused(loom, "denied", "undo", change=change) + rewind(loom, change)
        assert (project / ".env").read_text() == "KEY=hunter22"
        call = Call("undo", {"action": "rewind", "to": change}, client="cli", by_user=True)
        said += loom.supervisor.dispatcher.perform(call).unwrap()
    assert (project / ".env").read_text() == "KEY=hunter1\n"
    assert "KEY=hunter1" not in said and "KEY=hunter2" not in said


def test_state_inside_the_project_is_not_recorded_and_its_removal_is_told(project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "state"))
    with Server(project=project).start() as loom:
        mark = checkpoint(loom)
        assert "changed 1 file: a\n" in loom.call("shell", command="echo 1 > a")
        assert "[loom] change" not in loom.call("shell", command="true")
        rewind(loom, mark)
        assert not (project / "a").exists()
        said = loom.call("shell", command="rm -r state/loom/changes; echo 1 > a")
        assert "cannot be undone" in said


@pytest.mark.parametrize("settings", [{"history.enabled": False}, {"mcp.read_only": True}])
def test_a_server_that_keeps_no_history_stores_nothing(project, settings):
    write(project, {"a": "1"})
    with Server(project=project, settings=settings).start() as loom:
        assert "1" in loom.call("file_read", path="a")
        if "history.enabled" in settings:
            assert "[loom] change" not in loom.call("shell", command="echo 2 > b")
            refused(loom, "not_configured", "undo", action="rewind")
            loom.call("file_write", path="c", content="3")
            loom.call("undo")
            assert copy_of(project).keys() == {"a", "b"}
        else:
            assert not {"undo", "shell"} & {tool["name"] for tool in loom.tools()}
    assert not path_of(state_folder(), project).exists()


def test_the_history_of_the_release_is_taken_in_and_still_undone_and_rewound(project):
    sample = relocation.restore("history", project, relocation.history_files)
    first = sample["changes"][0]["id"]
    with Server(project=project).start() as loom:
        before, mark = copy_of(project), checkpoint(loom)
        assert not list(state_folder().glob("changes/v1/history/*/[!.]*"))
        loom.call("undo", since=first)
        assert texts(project) == texts_of(sample)
        rewind(loom, mark)
        assert copy_of(project) == before
        assert "whole only from" in rewind(loom, first)
    other_name = {"alias.txt": None}  # The release did not record a write's other hard links.
    assert texts(project) | other_name == texts_of(sample) | other_name


def texts(project):
    """Modes are left out, since those of new files depend on the umask."""
    return {name: entry[1:] for name, entry in read_tree(project).items()}


def texts_of(sample):
    return {name: entry[1:] for name, entry in sample["at first"].items()}
