import os
import shutil
import signal
import time
import zlib
from random import Random

import pytest

from loom_tools.index import builder
from loom_tools.index.filters import Shelves, cut
from loom_tools.index.store import FORMAT, IndexStore, writing
from support.repos import commit, write

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files(repo):
    commit(repo, {f"{number}.txt": f"word{number}x " * 3 for number in range(40)})


def stored(indexed):
    return IndexStore(indexed.folder).refresh()


def segments(indexed):
    return sorted(indexed.folder.glob(f"filters-{FORMAT}-*"))


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


DAMAGE = {
    "filters zeroed": lambda path: overwrite(path, 0, bytes(2500)),
    "table changed": lambda path: overwrite(path, path.read_bytes().index(b"7.txt"), b"8"),
    "noise": lambda path: path.write_bytes(Random(0).randbytes(50_000)),
    "cut short": lambda path: os.truncate(path, 1000),
    "emptied": lambda path: os.truncate(path, 0),
    "removed": os.unlink,
    "folder removed": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("first", ["running", "later"])
def test_a_damaged_store_changes_no_answer_and_is_rebuilt(repo, open_index, damage, first):
    running = open_index().build()
    DAMAGE[damage](*segments(running))
    if first == "running":
        assert running.holders("word7x") == ["7.txt"]
        assert running.build().holders("word7x") == running.answer["names"] == ["7.txt"]
    later = open_index().build()
    assert later.holders("word7x") == later.answer["names"] == ["7.txt"]
    write(repo, {"8.txt": "word7x"})
    assert running.build().holders("word7x") == running.answer["names"] == ["7.txt", "8.txt"]


@pytest.mark.parametrize("step", ["rename", "utime", "unlink"])
def test_a_builder_killed_in_mid_write_costs_no_answer(repo, open_index, monkeypatch, step):
    """It dies with a draft written, with a new segment in place, or before deleting the old."""
    running = open_index().build()
    write(repo, {f"{number}.txt": "melon" for number in range(10, 40)})
    real = getattr(os, step)

    def die(path, *rest, **options):
        if os.path.basename(path).startswith(("filters-", ".loom-")):
            os.kill(os.getpid(), signal.SIGKILL)
        real(path, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, step, die)
        assert running.build().index.status()["state"] == "failing"
    assert len(running.holders("melon")) == 30
    later = open_index().build()
    assert len(later.holders("melon")) == 30
    assert later.holders("word7x") == later.answer["names"] == ["7.txt"]
    assert sorted(os.listdir(later.folder)) == [segments(later)[0].name, "lock", "project"]


def test_many_small_builds_leave_few_segments(repo, open_index):
    indexed = open_index().build()
    for number in range(25):
        write(repo, {f"new{number}": f"melon{number}x"})
        assert indexed.build().holders(f"melon{number}x") == [f"new{number}"]
        assert len(segments(indexed)) <= 4
    assert indexed.index.status()["unindexed"] == 0


def test_a_big_build_is_shared_among_processes(open_index, monkeypatch):
    monkeypatch.setattr(builder, "SHARE", 1000)
    monkeypatch.setattr(builder, "LARGEST_SEGMENT", 8000)
    monkeypatch.setattr(builder, "usable_cores", lambda: 3)
    indexed = open_index().build()
    assert len(segments(indexed)) == 6
    assert len(indexed.holders(r"word\d+x")) == len(stored(indexed)) == 40
    assert indexed.holders("word7x") == indexed.answer["names"] == ["7.txt"]


def test_the_stores_of_older_formats_are_deleted_and_newer_ones_kept(open_index, tmp_path):
    names = ["filters-1.sqlite", "filters-3-000000000001-ab", "filters-5-000000000001-ab"]
    write(tmp_path / "cache/store", dict.fromkeys(names, "x"))
    assert set(names).intersection(os.listdir(open_index().build().folder)) == {names[2]}


def test_a_second_run_reads_no_file_again(open_index, monkeypatch):
    open_index().build()
    monkeypatch.setattr(builder, "cut", None)
    assert open_index().build().index.status()["unindexed"] == 0


def test_servers_that_build_at_once_share_one_store(repo, open_index):
    servers = [open_index(), open_index("stats"), open_index()]
    for word in "melon", "lemon":
        write(repo, {"0.txt": word})
        for server in servers:
            server.holders(word)
            server.index.work()
        for server in servers:
            assert server.build().holders(word) == server.answer["names"] == ["0.txt"]
    assert len(stored(servers[0])) == 40


def test_a_cache_that_cannot_be_written_costs_only_the_filters(open_index, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    indexed = open_index().build()
    assert indexed.holders("word7x") == ["7.txt"]
    assert indexed.index.status()["state"] == "failing"


def test_secrets_are_not_stored_and_files_that_have_gone_are_given_up(repo, open_index):
    open_index().build()
    write(repo, {".env": "hunter2"})
    os.link(repo / ".env", repo / "innocent")
    for number in range(25):
        (repo / f"{number}.txt").unlink()
    indexed = open_index().build()
    assert indexed.holders("hunter2") == []
    assert stored(indexed) == {f"{number}.txt" for number in range(25, 40)}


def test_a_file_that_becomes_denied_leaves_the_store(open_index):
    lenient = open_index().build()
    assert stored(open_index(deny=("7.txt",)).build()) == {
        f"{number}.txt" for number in range(40) if number != 7
    }
    assert lenient.holders("word7x") == ["7.txt"]


def test_a_file_too_large_for_a_filter_is_always_searched(repo, open_index, monkeypatch):
    monkeypatch.setattr(builder, "LARGEST_FILE", 100)
    write(repo, {"large": "melon\n" * 100})
    indexed = open_index().build()
    assert indexed.holders("melon") == ["large"]
    assert indexed.index.status()["unindexed"] == 1


def test_the_store_of_a_long_unused_project_is_removed(open_index, tmp_path):
    write(tmp_path, {"cache/old/lock": "", "cache/recent/lock": ""})
    os.utime(tmp_path / "cache/old", (0, 0))
    open_index().build()
    assert sorted(os.listdir(tmp_path / "cache")) == ["recent", "store"]


def test_the_store_of_a_project_that_is_gone_is_removed_after_a_day(repo, open_index, tmp_path):
    stores = {"gone": (tmp_path / "gone", 25), "away": (tmp_path / "away", 23), "here": (repo, 25)}
    for name, (project, hours) in stores.items():
        with writing(tmp_path / "cache" / name, project):
            pass
        os.utime(tmp_path / "cache" / name, (0, time.time() - hours * 3600))
    open_index().build()
    assert sorted(os.listdir(tmp_path / "cache")) == ["away", "here", "store"]


def test_filters_change_only_with_the_format_number():
    sample = "Straße \u212a ÉCOLE\r\n\tx = 1\n".encode() + b"\xff"
    shelves = Shelves()
    shelves.add(0, *cut(sample))
    assert (FORMAT, zlib.crc32(*shelves.rows())) == (4, 1695270437)
