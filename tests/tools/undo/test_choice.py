"""Which changes a call means."""

import os

from support.calls import refused


def three(one):
    return [one.change({"f": text}) for text in "123"]


def id_of(text):
    return text.rpartition("[loom] change: ")[2]


def test_repeated_undo_walks_back_and_repeated_redo_walks_forward(one):
    three(one)
    seen = []
    for action in ["undo"] * 3 + ["redo"] * 3 + ["undo"]:
        one.call(action)
        seen.append(one.texts().get("f"))
    assert seen == ["2", "1", None, "1", "2", "3", "2"]


def test_with_nothing_left_each_direction_says_so(one):
    assert "No write by a file tool is left" in refused(one, "not_found", "undo")
    one.change({"f": "1"})
    assert "nothing to redo" in refused(one, "not_found", "redo")


def test_the_default_is_this_servers_latest_and_then_the_projects(one, session, project):
    one.change({"mine": "1"})
    session(project, "two").change({"theirs": "1"})
    assert "another server" not in one.call("undo")
    assert one.texts() == {"theirs": "1"}
    assert "another server" in one.call("undo")
    assert one.texts() == {}


def test_a_named_change_is_undone_alone_and_only_once(one):
    first = one.change({"a": "1"})
    one.change({"b": "1"})
    one.call("undo", change=first)
    assert one.texts() == {"b": "1"}
    assert "already undone" in refused(one, "not_found", "undo", change=first)
    one.call("redo", change=first)
    assert "already in effect" in refused(one, "not_found", "redo", change=first)
    one.call("undo")
    assert one.texts() == {"b": "1"}


def test_the_id_that_an_undo_or_a_redo_returns_can_be_undone(one):
    one.change({"f": "1"})
    redone = one.call("undo", change=id_of(one.call("undo")))
    assert redone.startswith("Redid")
    assert one.texts() == {"f": "1"}
    one.call("undo", change=id_of(redone))
    assert one.texts() == {}


def test_redo_survives_changes_to_other_files_but_not_to_its_own(one):
    one.change({"f": "1"})
    one.call("undo")
    one.change({"g": "1"})
    one.call("redo")
    assert one.texts() == {"f": "1", "g": "1"}
    one.call("undo")
    one.change({"f": "other"})
    refused(one, "stale", "redo")
    assert one.texts() == {"f": "other", "g": "1"}


def test_since_takes_back_several_changes_as_one_step(one):
    _, second, _ = three(one)
    seen = []
    for action, arguments in [("undo", {"since": second}), ("redo", {}), ("undo", {})]:
        one.call(action, **arguments)
        seen.append(one.texts()["f"])
    assert seen == ["1", "3", "1"]


def test_part_of_a_step_can_be_reversed(one):
    first, second, third = three(one)
    one.call("undo", since=first)
    one.call("redo", change=first)
    assert one.texts() == {"f": "1"}
    one.call("redo", since=second)
    one.call("undo", since=third)
    assert one.texts() == {"f": "2"}


def test_since_passes_over_undone_changes_and_redo_leaves_them_undone(one):
    first, *_ = three(one)
    one.call("undo")
    one.change({"g": "1"})
    one.call("undo", since=first)
    assert one.texts() == {}
    one.call("redo")
    assert one.texts() == {"f": "2", "g": "1"}


def test_changes_that_cancel_out_are_still_marked_undone(one):
    one.change({"f": "1"})
    second = one.change({"f": "2"})
    one.change({"f": "1"})
    assert "No file needs to change" in one.call("undo", since=second)
    one.call("undo")
    assert one.texts() == {}


def test_an_undo_can_be_redone_after_its_change_has_expired(one):
    change = one.change({"f": "1"})
    one.call("undo")
    next(one.workspace.state.glob(f"changes/v2/recent/*/{change}")).unlink()
    one.call("redo")
    assert one.texts() == {"f": "1"}


def test_undoing_does_not_expire_the_changes_still_to_be_undone(one):
    three(one)
    for path in one.workspace.state.glob("changes/v2/recent/*/*"):
        os.utime(path, (1, 1))
    for _ in range(3):
        one.call("undo")
    assert one.texts() == {}


def test_a_bad_request_changes_nothing_and_says_what_to_do(one, session, project):
    change = one.change({"f": "1"})
    (project.parent / "other").mkdir()
    foreign = session(project.parent / "other").change({"f": "1"})
    for bad in ["", "../x", "0" * 17, foreign]:
        for action in ["undo", "redo", "list"]:
            for name in ["change", "since"]:
                assert '"list"' in refused(one, "not_found", action, **{name: bad})
    assert "Both" in refused(one, "invalid_input", "undo", change=change, since=change)
    assert one.texts() == {"f": "1"}
