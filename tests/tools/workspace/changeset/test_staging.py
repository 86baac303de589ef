import errno
import json
import os
import stat
import time
import zlib
from pathlib import Path

import pytest

from loom_tools import ToolError
from loom_tools.workspace.changeset.history import MAX_AGE
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.changeset.store import Store
from support.repos import write


def put(workspace, name, content):
    path = workspace.root / name
    with changeset(workspace, [path], tool="test") as change:
        change.write(path, content)
        return change.commit()


def stored(workspace, change):
    [path] = workspace.state.glob(f"changes/v2/recent/*/{change}")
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
        "format": 2,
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
    journals = [workspace.state / f"changes/v{version}/journal" for version in (1, 2)]
    for journal in journals:
        write(journal, {".DS_Store": "", "a.1": "{}\n", "b.2": '{"format', "c.3": "[]\n"})
    assert put(workspace, "f", b"2")
    Store(workspace.state).recover()
    assert [os.listdir(journal) for journal in journals] == [[".DS_Store"]] * 2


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


def test_a_later_write_prunes_changes_past_their_age(workspace, history, monkeypatch):
    put(workspace, "f", b"1")
    later = time.time() + MAX_AGE + 60
    monkeypatch.setattr(time, "time", lambda: later)
    latest = put(workspace, "f", b"2")
    assert history.changes() == [latest]


def test_many_small_changes_never_take_the_history_past_its_cap(workspace, history, monkeypatch):
    monkeypatch.setattr("loom_tools.workspace.changeset.history.MAX_BYTES", 100_000)
    for number in range(30):
        put(workspace, "f", bytes([number]) * 5000)
        sizes = [stored(workspace, change).stat().st_size for change in history.changes()]
        assert sum(sizes) <= 100_000
    assert len(sizes) == 9


def test_a_change_sorts_after_an_earlier_one_though_the_clock_stepped_back(
    workspace, history, monkeypatch
):
    first = put(workspace, "f", b"1")
    earlier = time.time_ns() - 3600 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: earlier)
    second = put(workspace, "g", b"2")
    assert history.changes() == [first, second]


def test_a_slow_change_keeps_no_unrelated_file_waiting(workspace, project):
    with changeset(workspace, [project / str(number) for number in range(2000)], tool="slow"):
        for name in "abcdefgh":
            with changeset(workspace, [project / name], tool="quick", wait=0) as change:
                change.write(project / name, b"written")
                assert change.commit()


def test_two_names_of_one_file_share_a_lock(workspace, project):
    write(project, {"f": "old"})
    (project / "twin").hardlink_to(project / "f")
    with (
        changeset(workspace, [project / "f"], tool="first"),
        pytest.raises(ToolError, match=r"error\[busy\]"),
        changeset(workspace, [project / "twin"], tool="second", wait=0),
    ):
        pass


def test_a_changeset_keeps_its_locks_after_a_commit(workspace, project):
    with changeset(workspace, [project / "f"], tool="first") as change:
        for content in b"1", b"2":
            change.write(project / "f", content)
            change.commit()
        with pytest.raises(ToolError, match="busy"):
            changeset(workspace, [project / "f"], tool="second", wait=0).__enter__()
    assert (project / "f").read_bytes() == b"2"


def test_a_change_that_the_history_has_no_room_for_is_not_made(workspace, project, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put(workspace, "f", b"old")
    monkeypatch.setattr("loom_tools.workspace.changeset.history.History.add", full)
    with pytest.raises(ToolError, match="No space left"):
        put(workspace, "f", b"new")
    assert (project / "f").read_bytes() == b"old"


def test_a_hard_linked_file_is_whole_before_it_becomes_read_only(workspace, project, monkeypatch):
    write(project, {"f": "a longer old text"})
    (project / "twin").hardlink_to(project / "f")
    seen, chmod = [], os.chmod
    monkeypatch.setattr(os, "chmod", lambda *a: (seen.append(Path(a[0]).read_bytes()), chmod(*a)))
    with changeset(workspace, [project / "f"], tool="test") as change:
        change.write(project / "f", b"new", mode=0o444)
        change.commit()
    assert (seen, stat.S_IMODE((project / "twin").stat().st_mode)) == ([b"new"], 0o444)
