"""The caps hold, and a store that cannot be used never stops a command."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from loom import Server
from loom.project.settings.places import state_folder
from loom.services.feed.service import Feed
from loom_tools.history.database import path_of
from support.calls import refused
from support.history import change_in, checkpoint, copy_of, rewind, sh
from support.repos import write

CAP = 2_000_000


@contextmanager
def capped(project):
    """A server with a small cap, which the files on the disk must keep to at every moment."""
    peak, done = 0, threading.Event()

    def measure():
        nonlocal peak
        while not done.wait(0.003):
            with suppress(FileNotFoundError):
                files = (state_folder() / "changes").rglob("*")
                sizes = [each.stat().st_size for each in files if each.parent.name != "journal"]
                peak = max(peak, sum(sizes))

    thread = threading.Thread(target=measure)
    thread.start()
    try:
        with Server(project=project, settings={"history.max_size": CAP}).start() as loom:
            yield loom
    finally:
        done.set()
        thread.join()
    assert CAP // 4 < peak <= CAP


def test_a_file_that_keeps_changing_evicts_only_itself(project):
    write(project, {"precious": "work"})
    with capped(project) as loom:
        mark = checkpoint(loom)
        loom.call("shell", command="rm precious")
        for size in [30_000] * 50 + [240_000] * 10 + [3_000_000]:
            loom.call("shell", command=f"head -c {size} /dev/urandom > log")
        said = rewind(loom, mark)
    assert (project / "precious").read_text() == "work"
    assert "not restored" in said and (project / "log").exists()


def test_a_project_larger_than_the_cap_is_kept_in_part_and_says_which(project):
    write(project, {f"f{number}": os.urandom(50_000) for number in range(60)})
    with capped(project) as loom:
        checkpoint(loom)
        said = loom.call("shell", command="for f in f*; do head -c 50000 /dev/urandom > $f; done")
        assert "changed 60 files" in said and "cannot be undone" in said
        assert "not restored" in rewind(loom, change_in(said), dry_run=True)


def test_a_flood_of_files_is_recorded_in_part_and_only_what_was_absent_is_deleted(project):
    write(project, {"out/old": "1", "precious": "work"})
    with capped(project) as loom:
        mark = checkpoint(loom)
        said = loom.call("shell", command="rm precious; cd out; seq 4000 | xargs touch")
        assert "only part of out/" in said
        sh(project, "echo 1 > out/999")
        assert "only part of it: out" in rewind(loom, mark)
    assert {"precious", "out/old", "out/999"} <= copy_of(project).keys()


def test_changes_expire_after_max_days(project):
    with Server(project=project).start() as loom:
        checkpoint(loom)
        old, new = (change_in(loom.call("shell", command=f"echo {n} > a")) for n in (1, 2))
    with closing(sqlite3.connect(path_of(state_folder(), project))) as database, database:
        database.execute("UPDATE changes SET time = time - 3 * 86400 WHERE id != ?", [new])
    with Server(project=project, settings={"history.max_days": 2}).start() as loom:
        refused(loom, "not_found", "undo", action="rewind", to=old)
        assert "whole only from" in rewind(loom, "9d")
    assert (project / "a").read_text() == "1\n"


def test_damaged_content_is_never_restored_and_a_damaged_store_is_replaced(project):
    write(project, {"a": "1", "b": "2"})
    path = path_of(state_folder(), project)
    with Server(project=project).start() as loom:
        mark = checkpoint(loom)
        loom.call("shell", command="echo 3 | tee a > b")
        with closing(sqlite3.connect(path)) as database, database:
            query = "SELECT old_content FROM entries WHERE name = x'61'"
            database.execute(f"UPDATE contents SET zlib = x'00' WHERE id = ({query})")
        assert "not restored" in rewind(loom, mark)
        assert [(project / name).read_text() for name in "ab"] == ["3\n", "2"]
        sh(project, "printf 1 > a")
        mark = checkpoint(loom)
        loom.call("shell", command="rm a")
        rewind(loom, mark)
        assert (project / "a").read_text() == "1"
    for file in path.parent.iterdir():
        file.write_bytes(b"damage" * 2000)
    with Server(project=project).start() as loom:
        assert "may not cover" in loom.call("shell", command="rm a")
        before, mark = copy_of(project), checkpoint(loom)
        loom.call("shell", command="rm b")
        rewind(loom, mark)
    assert copy_of(project) == before and "a" not in before


FULL_DISK = """
import os, subprocess
from loom import Server
filler = os.environ["XDG_STATE_HOME"] + "/filler"
with Server(project=".").start() as loom:
    loom.call("undo", action="checkpoint", name="start")
    subprocess.run(["cp", "/dev/zero", filler])
    print(loom.call("shell", command="rm a; head -c 500000 /dev/urandom > b; echo ran"))
    os.unlink(filler)
    loom.call("undo", action="rewind", to="start")
"""


def test_on_a_full_disk_a_command_runs_and_says_so_and_is_recorded_once_there_is_room(
    project, home
):
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m small "$0" && "$@"', home]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("a private mount namespace cannot be made here")
    write(project, {"a": "1"})
    before = copy_of(project)
    done = subprocess.run(
        [*mount, sys.executable, "-c", FULL_DISK],
        cwd=project,
        env=os.environ | {"XDG_STATE_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "ran\n" in done.stdout and "may not cover" in done.stdout
    assert copy_of(project) == before


def test_a_command_does_not_wait_for_a_feed_that_is_down(project, loom):
    checkpoint(loom)
    [services] = [each.actor for each in loom.supervisor.which_children() if each.id == "services"]
    services.terminate_child("indexer")
    [feed] = [each for each in loom.supervisor.dispatcher.services if isinstance(each, Feed)]
    waits, wait = [], feed.address.wait
    feed.address.wait = lambda seconds: waits.append(seconds) or wait(seconds)
    assert "the history may not cover" in loom.call("shell", command="touch a")
    assert waits and max(waits) < 1


def test_without_a_client_the_first_command_waits_for_the_history_to_start(project, monkeypatch):
    monkeypatch.setattr("loom.services.history.service.BEFORE_A_COMMAND", 0)
    write(project, {"src/work.txt": "unsaved\n"})
    before = copy_of(project)
    with Server(project=project).start() as loom:
        rewind(loom, change_in(loom.call("shell", command="rm -rf src")))
    assert copy_of(project) == before
