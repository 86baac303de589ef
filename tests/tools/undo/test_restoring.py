"""What an undo does to the tree, and when it refuses."""

import os
import stat

from support.calls import refused
from support.repos import write


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_undo_after_the_user_has_edited_is_stale_and_no_file_changes(one, project):
    one.change({"a": "1\n", "b": "1\n"})
    write(project, {"b": "mine\n"})
    assert "-1\n+mine" in refused(one, "stale", "undo")
    assert one.texts() == {"a": "1\n", "b": "mine\n"}


def test_an_edit_between_two_changes_stops_since(one, project):
    first = one.change({"f": "1"})
    write(project, {"f": "mine"})
    one.change({"f": "mine, and more"})
    assert "between" in refused(one, "stale", "undo", since=first)
    assert one.texts() == {"f": "mine, and more"}


def test_a_touched_file_is_not_stale(one, project):
    one.change({"f": "1"})
    os.utime(project / "f", (1, 1))
    one.call("undo")
    assert one.texts() == {}


def test_a_change_that_the_user_took_back_does_not_block_earlier_ones(one, project):
    one.change({"a": "1"})
    one.change({"b": "1"})
    (project / "b").unlink()
    assert "No file needs to change" in one.call("undo")
    one.call("undo")
    assert one.texts() == {}


def test_a_deleted_file_returns_with_its_mode_but_not_over_a_new_one(one, project):
    write(project, {"f": "old"})
    (project / "f").chmod(0o750)
    one.change({"f": None})
    write(project, {"f": "new"})
    assert "been created" in refused(one, "stale", "undo")
    (project / "f").unlink()
    one.call("undo")
    assert (one.texts(), mode(project / "f")) == ({"f": "old"}, 0o750)


def test_a_later_chmod_survives_undo_and_redo(one, project):
    one.change({"f": "1"})
    one.change({"f": "2"})
    (project / "f").chmod(0o700)
    one.call("undo")
    assert mode(project / "f") == 0o700
    one.call("undo")
    one.call("redo")
    assert mode(project / "f") == 0o700


def test_a_later_chmod_makes_the_undo_of_a_mode_change_stale(one, project):
    one.change({"f": ("1", 0o644)})
    one.change({"f": ("1", 0o755)})
    (project / "f").chmod(0o700)
    assert "mode" in refused(one, "stale", "undo")


def test_only_folders_that_the_change_made_and_that_are_empty_go(one, project):
    (project / "old").mkdir()
    one.change({"old/new/deep/f": "1", "used/f": "1"})
    write(project, {"used/mine": "1"})
    one.call("undo")
    left = {str(path.relative_to(project)) for path in project.rglob("*")}
    assert left == {"old", "used", "used/mine"}


def test_a_link_or_a_folder_in_a_files_place_is_stale(one, project):
    one.change({"f": "1"})
    outside = project.parent / "outside"
    (project / "f").rename(outside)
    (project / "f").symlink_to(outside)
    assert "link" in refused(one, "stale", "undo")
    assert outside.read_text() == "1"
    (project / "f").unlink()
    (project / "f").mkdir()
    assert "folder" in refused(one, "stale", "undo")


def test_a_file_that_is_denied_by_now_is_neither_restored_nor_shown(one, session, project):
    change = one.change({"secret": "hunter2", "plain": "1"})
    strict = session(project, deny="secret")
    answers = [
        refused(strict, "denied", "undo"),
        refused(strict, "denied", "undo", dry_run=True),
        strict.call("list"),
        strict.call("list", change=change),
    ]
    assert not [text for text in answers if "secret" in text or "hunter2" in text]
    assert "plain, 1 denied" in answers[2]
    assert one.texts() == {"secret": "hunter2", "plain": "1"}


def test_a_dry_run_shows_the_same_diff_and_changes_nothing(one):
    one.change({"f": "1\n"})
    one.change({"f": "2\n"})
    dry = one.call("undo", dry_run=True).splitlines()
    assert one.texts() == {"f": "2\n"}
    assert dry[-3:] == ["-2", "+1", "[loom] dry run: nothing was written"]
    assert one.call("undo").splitlines()[1:-1] == dry[1:-1]


def test_a_damaged_record_is_not_restored(one):
    change = one.change({"f": "1"})
    [path] = one.workspace.state.glob(f"changes/v2/recent/*/{change}")
    path.write_bytes(path.read_bytes()[:-1] + b"2")
    assert "damaged" in refused(one, "not_found", "undo")
    assert one.texts() == {"f": "1"}


def test_a_redo_brings_back_what_an_undo_of_several_changes_found_gone(one, project):
    first = one.change({"gone": "1", "passing": "x"})
    one.change({"gone": "2", "other": "1", "passing": None})
    (project / "gone").unlink()
    one.call("undo", since=first)
    (project / "passing").write_text("mine")
    one.call("redo")
    assert one.texts() == {"gone": "2", "other": "1", "passing": "mine"}


def test_an_undo_takes_back_what_a_redo_found_in_place(one, project):
    one.change({"f": "1", "g": "1"})
    one.change({"f": "2", "g": "2"})
    one.call("undo")
    (project / "f").write_text("2")
    one.call("redo")
    one.call("undo")
    assert one.texts() == {"f": "1", "g": "1"}


def test_since_crosses_a_file_that_became_a_folder(one):
    one.change({"a": "file"})
    first = one.change({"a": None})
    one.change({"a/b": "inside"})
    one.call("undo", since=first)
    assert one.texts() == {"a": "file"}
