import os
import random
import stat
import zlib

import pytest

from loom_tools import ToolError
from loom_tools.workspace.changeset import disk
from loom_tools.workspace.changeset.record import LINK_MODE, Version
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.changeset.store import Store
from support.repos import write

FILE, FOLDER = Version(b"x", 0o100644), Version(b"", 0o40755)


def put(workspace, versions):
    paths = {workspace.resolve_literally(name, write=True): v for name, v in versions.items()}
    with changeset(workspace, paths, tool="test") as change:
        for path, version in paths.items():
            change.put(path, version, force=True)
        return change.commit()


def tree(root):
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (f"{folder}/{name}" for name in folders + files):
            mode, content = os.lstat(path).st_mode, b""
            if stat.S_ISLNK(mode):
                content = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(mode):
                content = (root / path).read_bytes()
            found[os.path.relpath(path, root)] = Version(content, mode)
    return found


def random_tree(chance, prefix="", depth=3):
    made = {}
    for name in f"{prefix}a", f"{prefix}b":
        kind = chance.choice(["none", "file", "link", *["folder"] * depth])
        if kind == "file":
            made[name] = Version(chance.randbytes(2), chance.choice([0o100644, 0o100444]))
        elif kind == "link":
            made[name] = Version(chance.choice([b"a", b"b", b"..", b"\xff"]), LINK_MODE)
        elif kind == "folder":
            made[name] = Version(b"", chance.choice([0o40755, 0o40555, 0o41777]))
            made |= random_tree(chance, f"{name}/", depth - 1)
    return made


def test_any_tree_becomes_any_other_or_stays_as_it_was(workspace, monkeypatch):
    chance, now, apply = random.Random(1), {}, disk.apply

    def fail_at_the_end(*arguments):
        apply(*arguments)
        raise ToolError("Too late.")

    for wanted in [*(random_tree(chance) for _ in range(10)), {}]:
        steps = [(name, wanted.get(name)) for name in now | wanted]
        chance.shuffle(steps)
        with monkeypatch.context() as patch:
            patch.setattr(disk, "apply", fail_at_the_end)
            with pytest.raises(ToolError, match=r"Too late\.$"):
                put(workspace, dict(steps))
        assert tree(workspace.root) == now
        put(workspace, dict(steps))
        assert tree(workspace.root) == wanted
        now = wanted


def test_a_folder_that_is_not_emptied_stays(workspace):
    write(workspace.root, {"d/a": "1", "d/b": "2"})
    with pytest.raises(ToolError, match="holds b") as caught:
        put(workspace, {"d": None, "d/a": None})
    assert caught.value.kind == "stale"
    assert tree(workspace.root).keys() == {"d", "d/a", "d/b"}


def test_a_file_that_appears_in_a_folder_at_the_last_moment_is_kept(workspace, monkeypatch):
    write(workspace.root, {"d/a": "1"})
    apply = disk.apply
    monkeypatch.setattr(
        disk, "apply", lambda *given: (write(workspace.root, {"d/late": "2"}), apply(*given))
    )
    with pytest.raises(ToolError, match="Another program changed d"):
        put(workspace, {"d": None, "d/a": None})
    assert tree(workspace.root).keys() == {"d", "d/a", "d/late"}


def test_nothing_is_read_or_written_through_a_link(workspace):
    put(workspace, {"d": FOLDER, "d/a": FILE, "link": Version(b"d", LINK_MODE)})
    assert put(workspace, {"link/a": None}) is None
    with pytest.raises(ToolError, match="link is a link"):
        put(workspace, {"link/b": FILE})
    assert tree(workspace.root).keys() == {"d", "d/a", "link"}
    assert workspace.resolve_parent("link") == workspace.root / "link"
    assert workspace.resolve_parent("link/a") == workspace.root / "d/a"


def test_the_history_holds_records_of_both_formats_in_order(workspace):
    store = Store(workspace.state)
    history = store.history(str(workspace.root))
    first, second = put(workspace, {"a": FILE}), put(workspace, {"b": FILE})
    project = f"{zlib.crc32(os.fsencode(workspace.root)):08x}"
    changes = workspace.state / "changes"
    os.renames(changes / "v2/recent" / project / first, changes / "v1/history" / project / first)
    assert history.changes() == [first, second]
    assert history.read(first).entries[0].after == FILE
    assert history.size(first) > 0
    history.clear()
    assert (history.changes(), history.size(first)) == ([], 0)


def test_a_change_is_unfinished_while_it_is_being_made(workspace, monkeypatch):
    store, seen, apply = Store(workspace.state), [], disk.apply
    monkeypatch.setattr(
        disk, "apply", lambda *given: (seen.extend(store.unfinished()), apply(*given))
    )
    assert [put(workspace, {"a": FILE})] == seen
    assert store.unfinished() == set()
