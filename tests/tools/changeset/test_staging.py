import json
import os
import stat
import time
import zlib

import pytest

from loom_tools import ToolError
from loom_tools.changeset.history import MAX_AGE
from loom_tools.changeset.record import Entry, Version
from loom_tools.changeset.staging import changeset
from support.repos import write


def put(workspace, name, content):
    path = workspace.root / name
    with changeset(workspace, [path], tool="test") as change:
        change.write(path, content)
        return change.commit()


def stored(workspace, change):
    [path] = workspace.state.glob(f"changes/v1/history/*/{change}")
    return path


def test_reads_see_what_is_staged_and_the_disk_does_not(workspace, project):
    write(project, {"a": "A"})
    a, b = project / "a", project / "d/b"
    with changeset(workspace, [a, b], tool="test") as change:
        change.write(b, change.read(a))
        change.delete(a)
        assert (change.exists(a), change.read(b)) == (False, b"A")
    assert os.listdir(project) == ["a"]


def test_the_record_of_a_move_holds_all_that_is_needed_to_take_it_back(workspace, project, history):
    write(project, {"a": "A"})
    a, b = project / "a", project / "d/b"
    a.chmod(0o750)
    with changeset(workspace, [a, b], tool="move") as change:
        change.write(b, change.read(a), mode=change.mode(a))
        change.delete(a)
        change_id = change.commit()
    assert (a.exists(), b.read_text(), stat.S_IMODE(b.stat().st_mode)) == (False, "A", 0o750)
    record, version = history.read(change_id), Version(b"A", stat.S_IFREG | 0o750)
    assert record.entries == [Entry(str(a), version, None), Entry(str(b), None, version)]
    assert (record.tool, record.folders) == ("move", [str(b.parent)])


def test_the_stored_form_is_a_line_of_json_then_the_contents(workspace, project):
    write(project, {"f": "old"})
    mode = (project / "f").stat().st_mode
    change = put(workspace, "f", b"newer")
    line, contents = stored(workspace, change).read_bytes().split(b"\n", 1)
    header = json.loads(line)
    assert contents == b"oldnewer"
    assert header.pop("time") > 0
    assert header == {
        "format": 1,
        "id": change,
        "root": str(project),
        "server": "scratch",
        "tool": "test",
        "reverts": [],
        "folders": [],
        "entries": [
            {
                "path": str(project / "f"),
                "before": {"size": 3, "mode": mode},
                "after": {"size": 5, "mode": mode},
                "in_place": False,
            }
        ],
        "crc32": zlib.crc32(contents),
    }
    assert stat.S_IMODE(stored(workspace, change).stat().st_mode) == 0o600


def test_a_save_by_another_program_before_the_commit_is_stale_and_survives(workspace, project):
    write(project, {"f": "old"})
    with changeset(workspace, [project / "f"], tool="test") as change:
        change.write(project / "f", b"ours")
        write(project, {"f": "the user's"})
        with pytest.raises(ToolError, match=r"error\[stale\]"):
            change.commit()
    assert (project / "f").read_text() == "the user's"


def test_a_path_that_was_not_locked_cannot_be_staged(workspace, project):
    with changeset(workspace, [], tool="test") as change, pytest.raises(ValueError, match="lock"):
        change.write(project / "f", b"")


def test_a_held_lock_makes_a_second_writer_busy_until_it_is_released(workspace, project):
    with (
        changeset(workspace, [project / "f"], tool="first"),
        pytest.raises(ToolError, match=r"error\[busy\]"),
        changeset(workspace, [project / "f"], tool="second", wait=0),
    ):
        pass
    assert put(workspace, "f", b"free")


def test_rubbish_in_the_journal_stops_no_write(workspace):
    put(workspace, "f", b"1")
    journal = workspace.state / "changes/v1/journal"
    write(journal, {".DS_Store": "", "a.1": "{}\n", "b.2": '{"format', "c.3": "[]\n"})
    assert put(workspace, "f", b"2")
    assert os.listdir(journal) == [".DS_Store"]


def test_a_damaged_record_is_not_believed(workspace, history):
    change = put(workspace, "f", b"content")
    path = stored(workspace, change)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert history.read(change) is None


def test_a_state_folder_that_cannot_be_made_is_named_and_nothing_is_written(workspace, project):
    workspace.state.touch()
    with pytest.raises(ToolError, match="Loom's journal in"):
        put(workspace, "f", b"new")
    assert os.listdir(project) == []


def test_pruning_drops_the_oldest_changes_but_never_the_latest(workspace, history):
    changes = [put(workspace, str(n), bytes(10_000)) for n in range(4)]
    assert history.changes() == changes
    history.prune(max_bytes=25_000)
    assert history.changes() == changes[2:]
    history.prune(max_bytes=0)
    assert history.changes() == changes[3:]


def test_a_later_write_prunes_changes_past_their_age(workspace, history):
    long_ago = time.time() - MAX_AGE - 60
    for path in stored(workspace, put(workspace, "f", b"1")).parent.iterdir():
        os.utime(path, (long_ago, long_ago))
    latest = put(workspace, "f", b"2")
    assert history.changes() == [latest]
