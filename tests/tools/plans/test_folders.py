import os

import pytest

from loom_tools.plans import listing, tidying
from support.repos import write


def op(name, path, **fields):
    return {"op": name, "path": path, **fields}


def names(project):
    found = (f"{at}/{name}" for at, folders, files in os.walk(project) for name in folders + files)
    return sorted(os.path.relpath(path, project) for path in found)


@pytest.mark.parametrize("verb", ["rename", "copy"])
def test_a_folder_takes_along_all_that_it_holds(plan, project, verb):
    write(project, {".gitignore": "*.log\n", "d/a": "1\n", "d/x.log": "1\n"})
    (project / "d/empty").mkdir(0o700)
    (project / "d/link").symlink_to("../gone")
    (project / "d/a").chmod(0o444)
    shown = plan(op(f"file.{verb}", "d/", to="new/e"))
    assert names(project / "new/e") == ["a", "empty", "link", "x.log"]
    assert os.readlink(project / "new/e/link") == "../gone"
    modes = [(project / "new/e" / name).stat().st_mode & 0o777 for name in ("a", "empty")]
    assert modes == [0o444, 0o700]
    assert (project / "d").exists() == (verb == "copy")
    assert verb == "copy" or shown.startswith("renamed d/ to new/e/\n[loom]")


def test_later_operations_and_globs_see_the_new_paths(plan, project):
    write(project, {".gitignore": "*.log\n", "d/a": "old\n", "d/x.log": "old\n"})
    (project / "d/link").symlink_to("a")
    plan(
        op("file.create", "d/sub/b", content="old\n"),
        op("file.rename", "d", to="e"),
        op("file.rename", "e", to="f"),
        {"op": "replace", "glob": "f/**", "old": "old", "new": "new", "expect": 2},
        op("file.create", "d/link", content="plain\n"),
    )
    assert names(project)[1:] == [
        "d",
        "d/link",
        "f",
        "f/a",
        "f/link",
        "f/sub",
        "f/sub/b",
        "f/x.log",
    ]
    assert [plan.files()[name] for name in ("f/a", "f/x.log")] == [b"new\n", b"old\n"]


def test_a_link_is_itself_renamed_or_deleted_and_is_not_followed_afterwards(plan, project):
    write(project, {"a": "1\n"})
    write(project.parent, {"outside/x": "theirs\n"})
    (project / "one").symlink_to("a")
    (project / "out").symlink_to("../outside")
    plan(
        op("file.copy", "one", to="copy"),
        op("file.rename", "one", to="two"),
        op("file.delete", "out"),
        op("file.create", "out/x", content="ours\n"),
    )
    assert plan.files() == {"a": b"1\n", "copy": b"1\n", "two": b"1\n", "out/x": b"ours\n"}
    assert [name for name in names(project) if (project / name).is_symlink()] == ["two"]
    assert (project.parent / "outside/x").read_text() == "theirs\n"


def test_a_plan_removes_only_the_folders_that_it_empties(plan, project):
    write(project, {"a/b/c": "", "d/e": "", "d/f": "", "g/h": ""})
    (project / "empty").mkdir()
    plan(op("file.delete", "a/b/c"), op("file.delete", "d/e"), op("file.rename", "g/h", to="g/i"))
    assert names(project) == ["d", "d/f", "empty", "g", "g/i"]
    plan(*(op("file.delete", name) for name in ("d", "empty", "g")))
    assert names(project) == []


@pytest.mark.parametrize(
    ("kind", "step", "said"),
    [
        ("denied", op("file.delete", "repo"), "git's own"),
        ("denied", op("file.copy", "settings", to="n"), "Loom's settings"),
        ("denied", op("file.rename", "d", to="n/.git"), "git's own"),
        ("invalid_input", op("file.delete", "pipes"), "pipes/p, a FIFO"),
        ("invalid_input", op("file.rename", "d", to="d/e"), "into itself"),
        ("already_exists", op("file.rename", "d", to="repo", force=True), "already exists"),
        ("too_large", op("file.delete", "many"), "entries"),
    ],
)
def test_a_folder_that_cannot_go_whole_is_refused(plan, project, monkeypatch, kind, step, said):
    write(project, {"d/a": "", "repo/.git/HEAD": "", "settings/.loom.toml": "", "pipes/a": ""})
    write(project, {f"many/{number}": "" for number in range(4)})
    os.mkfifo(project / "pipes/p")
    monkeypatch.setattr(listing, "FOLDER_LIMIT", 3)
    assert said in plan.refused(kind, step)


def test_a_delete_does_not_wait_for_a_plan_on_another_file_of_its_folder(
    plan, project, monkeypatch
):
    write(project, {"d/a": "1", "d/b": "2", "d/c": "3"})
    enforce = tidying.enforce

    def meanwhile(*arguments):
        monkeypatch.setattr(tidying, "enforce", enforce)
        plan(op("file.delete", "d/b"))

    monkeypatch.setattr(tidying, "enforce", meanwhile)
    plan(op("file.delete", "d/a"))
    assert names(project) == ["d", "d/c"]
