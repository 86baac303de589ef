import os
import shutil
import sqlite3
import time
from contextlib import closing
from random import Random

import pytest

from loom_tools.index import builder
from loom_tools.index.filters import make_filter
from loom_tools.index.store import FORMAT, IndexStore, writing
from support.repos import commit, write

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files(repo):
    commit(repo, {f"{number}.txt": f"word{number}x " * 3 for number in range(40)})


def stored(indexed):
    with closing(IndexStore(indexed.folder)) as store:
        return store.names()


def blank_filters(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE filters SET bits = zeroblob(length(bits))")


DAMAGE = {
    "filters zeroed": blank_filters,
    "noise": lambda path: path.write_bytes(Random(0).randbytes(50_000)),
    "cut short": lambda path: os.truncate(path, 20_000),
    "folder removed": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_rebuilt(repo, open_index, damage):
    running = open_index().build()
    DAMAGE[damage](running.folder / f"filters-{FORMAT}.sqlite")
    later = open_index().build()
    assert later.holders("word7x") == later.answer["names"] == ["7.txt"]
    write(repo, {"8.txt": "word7x"})
    assert running.build().holders("word7x") == running.answer["names"] == ["7.txt", "8.txt"]


def test_a_second_run_reads_no_file_again(open_index, monkeypatch):
    open_index().build()
    monkeypatch.setattr(builder, "make_filter", None)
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


def test_secrets_and_files_that_have_gone_are_not_stored(repo, open_index):
    open_index().build()
    write(repo, {".env": "hunter2"})
    os.link(repo / ".env", repo / "innocent")
    (repo / "0.txt").unlink()
    indexed = open_index().build()
    assert indexed.holders("hunter2") == []
    assert set(stored(indexed)) == {f"{number}.txt" for number in range(1, 40)}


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
    assert (FORMAT, make_filter(sample).hex()) == (
        2,
        "002d664018009013c09030905d840a1101d400191030840000",
    )
