"""What followers are told, against what a plain walk finds."""

import json
import os
import shutil
import stat
from contextlib import suppress
from random import Random

import pytest

from loom.project.settings.deny import deny_regex
from loom_tools import Workspace
from loom_tools.feed import rules, stamps, view
from loom_tools.feed.catalogue import Catalogue
from loom_tools.index.answers import Index
from loom_tools.system import parallel_filter
from support.repos import commit, git, write

KINDS = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}


@pytest.fixture
def workspace(repo):
    return Workspace(str(repo), state="/none", scratch="/none", deny=deny_regex(()))


@pytest.fixture(
    params=[pytest.param(True, marks=pytest.mark.linux_only("inotify")), False],
    ids=["inotify", "stats"],
)
def catalogue(request, workspace):
    catalogue = Catalogue(workspace, dict(os.environ), request.param)
    yield catalogue
    assert bool(catalogue.watches.why_not) != request.param
    catalogue.watches.close("the test is over")


class Mirror:
    """A follower that knows only what it was told."""

    def __init__(self, catalogue, wide=True):
        self.catalogue, self.wide, self.entries = catalogue, wide, {}

    def catch_up(self):
        self.told = json.loads(json.dumps(self.catalogue.changes(id(self), self.wide)))
        entries = ({} if self.told["whole"] else self.entries) | self.told["entries"]
        self.entries = {name: entry for name, entry in entries.items() if entry[0] != "gone"}
        return self.entries


def plain_walk(root, folder=""):
    """It knows only rules that are a bare name, in the root's `.ignore`."""
    rules, found = (root / ".ignore").read_text().split(), {}
    for child in set(os.listdir(root / folder)) - {".git"}:
        status = os.lstat(root / (name := os.path.join(folder, child)))
        kind = KINDS.get(stat.S_IFMT(status.st_mode), "other")
        content = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        stamp = [*([0, 0, 0] if kind == "folder" else content), status.st_ino, status.st_mode]
        found[name] = [kind, stamp, child in rules, child == ".env"]
        if kind == "folder" and child not in rules:
            found |= plain_walk(root, name)
    return found


def disturb(root, random):
    def place():
        return root.joinpath(*random.choices("abc", k=random.randint(1, 3)))

    path = place()
    with suppress(OSError):
        random.choice(
            [
                lambda: path.mkdir(parents=True),
                lambda: path.mkdir(parents=True),
                lambda: path.write_text(str(random.random())),
                lambda: path.with_name(".env").write_text(str(random.random())),
                lambda: path.unlink(),
                lambda: shutil.rmtree(path),
                lambda: path.rename(place()),
                lambda: path.chmod(random.choice([0o700, 0o755])),
                lambda: path.symlink_to("nowhere"),
                lambda: os.link(path.with_name(".env"), place()),
                lambda: (path / ".git").mkdir(),
                lambda: (root / ".ignore").write_text(random.choice(["", "b", "c\n.env"])),
            ]
        )()


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(int(os.environ.get("FEED_SEEDS", "2"))))
def test_each_follower_agrees_with_a_plain_walk(repo, workspace, catalogue, tmp_path, seed):
    random, index = Random(seed), None
    write(repo, {".ignore": "b"})
    os.mkfifo(repo / "pipe")
    often, seldom, narrow = Mirror(catalogue), Mirror(catalogue), Mirror(catalogue, wide=False)
    for step in range(60):
        for _ in range(random.randint(1, 6)):
            disturb(repo, random)
        wide = plain_walk(repo)
        searched = {name: entry for name, entry in wide.items() if not any(entry[2:])}
        if step > 20 * (seed % 2) and random.random() < 0.5:
            index = index or Index(workspace, tmp_path / "store", catalogue)
            files = sorted(name for name in searched if searched[name][0] != "folder")
            assert index.answer("", None, False)["names"] == files
            assert index.status()["unindexed"] == sum(e[0] == "file" for e in searched.values())
        for mirror, chance in (narrow, 0.5), (often, step > 5), (seldom, 0.2):
            if random.random() < chance:
                assert mirror.catch_up() == (wide if mirror.wide else searched), step
                assert mirror.told["gaps"] == {}


@pytest.mark.parametrize("moved", ["a/b/new", "a/b", "a"])
def test_what_was_away_while_the_rules_were_asked_is_listed_once_it_is_back(
    repo, catalogue, tmp_path, monkeypatch, moved
):
    def ask_while_it_is_away(root, folders):
        before = os.lstat(repo / "a/b").st_ctime_ns
        while os.lstat(tmp_path).st_ctime_ns <= before:  # So that the move gets a later time.
            os.utime(tmp_path)
        (repo / moved).rename(tmp_path / "away")
        admitted = ask(root, folders)
        (tmp_path / "away").rename(repo / moved)
        return admitted

    ask = rules.admitted_in
    monkeypatch.setattr(stamps, "_FINE_SECONDS", 0)  # Or a young folder is read again anyway.
    write(repo, {"a/b/old": ""})
    (mirror := Mirror(catalogue, wide=False)).catch_up()
    before = os.lstat(repo / "a/b").st_ctime_ns
    while os.lstat(repo / "a/b").st_ctime_ns == before:
        (repo / "a/b/new").touch()
        os.utime(repo / "a/b")
    with monkeypatch.context() as patch:
        patch.setattr(rules, "admitted_in", ask_while_it_is_away)
        mirror.catch_up()
    assert mirror.catch_up().keys() == {"a", "a/b", "a/b/old", "a/b/new"}


def test_a_nested_repository_is_entered_and_an_ignored_folder_is_not(repo, catalogue):
    commit(repo, {".gitignore": "out\n"})
    write(repo, {"out/a": "", "inner/b": "", "inner/c": "", "inner/.gitignore": "c\n"})
    git(repo / "inner", "init")
    ignored = {name: entry[2] for name, entry in Mirror(catalogue).catch_up().items()}
    assert {name for name in ignored if ignored[name]} == {"out", "inner/c"}
    assert len(ignored) == 6


def test_the_wide_view_is_not_kept_until_it_is_asked_for(repo, catalogue, monkeypatch):
    monkeypatch.setattr(stamps, "_FINE_SECONDS", 0)
    write(repo, {".ignore": "log", "log": "", ".env": ""})
    narrow = Mirror(catalogue, wide=False)
    assert narrow.catch_up().keys() == catalogue.stamps.keys() == {".ignore"}
    assert Mirror(catalogue).catch_up().keys() == {".ignore", "log", ".env"}
    write(repo, {"log": "more"})
    narrow.catch_up()
    assert narrow.told == {"whole": False, "entries": {}, "gaps": {}}


def test_a_full_view_keeps_what_it_has_and_says_where_it_is_partial(
    repo, workspace, catalogue, tmp_path, monkeypatch
):
    monkeypatch.setattr(view, "MOST_ENTRIES", 20)
    write(repo, {".ignore": "", "src/a": ""})
    mirror = Mirror(catalogue)
    mirror.catch_up()
    write(repo, {f"out/{number:02}": "" for number in range(50)})
    assert len(mirror.catch_up()) == 20 > len(catalogue.stamps)
    assert "src/a" in mirror.entries
    assert mirror.told["gaps"] == {"out": "full"}

    index = Index(workspace, tmp_path / "store", catalogue)
    assert len(index.answer("", None, False)["names"]) == 52
    assert len(mirror.catch_up()) == 20
    for number in range(45):
        (repo / f"out/{number:02}").unlink()
    assert mirror.catch_up() == plain_walk(repo)
    assert mirror.told["gaps"] == {}


def test_a_folder_that_cannot_be_listed_is_a_gap(repo, catalogue, monkeypatch):
    write(repo, {"shut/a": ""})
    mirror, scandir = Mirror(catalogue), os.scandir

    def refuse(path):
        if path.endswith("/shut"):
            raise PermissionError(path)
        return scandir(path)

    with monkeypatch.context() as patch:  # No mode keeps root out.
        patch.setattr(os, "scandir", refuse)
        assert mirror.catch_up().keys() == {"shut"}
    assert mirror.told["gaps"] == {"shut": "unreadable"}
    (repo / "shut").chmod(0o700)
    assert mirror.catch_up().keys() == {"shut", "shut/a"}
    assert mirror.told["gaps"] == {}


def test_a_sweep_with_helpers_finds_exactly_the_changed_files(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel_filter, "ALONE_SECONDS", 0)
    monkeypatch.setattr(parallel_filter, "usable_cores", lambda: 3)
    monkeypatch.setattr(parallel_filter, "can_fork", lambda: True)  # The test runner has threads.
    known = {}
    for name in map(str, range(600)):
        (tmp_path / name).touch()
        known[name] = stamps.stamp((tmp_path / name).lstat())
    changed = list(known)[::70]
    for name in changed[::2]:
        (tmp_path / name).write_text("new")
    for name in changed[1::2]:
        (tmp_path / name).unlink()
    assert stamps.sweep(str(tmp_path), list(known), list(known.values())) == changed
