"""The indexer in a running server."""

import json
import os
import signal

import psutil
import pytest

from loom import Server
from loom.project.settings.places import cache_folder
from loom.services.index import indexer
from support.repos import commit, write
from support.waiting import all_end, until
from support.wire import Wire

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files(repo):
    commit(repo, {"a.py": "apple\n", "b.py": "banana\n", ".loom.toml": "[search]\nmin_files = 3\n"})


def info(server):
    account = server.call("server_info")
    return json.loads(account) if isinstance(account, str) else account


def pid_of_indexer(server):
    [services] = [node for node in info(server)["tree"]["children"] if node["id"] == "services"]
    return next(node.get("pid") for node in services["children"] if node["id"] == "indexer")


def ready(server):
    until(lambda: info(server)["index"]["ready"], 60)
    return pid_of_indexer(server)


def search(server, word):
    return server.call("content_search", pattern=word, files_only=True)


@pytest.mark.parametrize(
    ("settings", "searches", "state"),
    [
        ("", 3, "unneeded"),
        ("min_files = 0", 1, "unneeded"),
        ("min_files = 0\nindex = false", 3, "off"),
    ],
    ids=["a small project", "a single call", "switched off"],
)
def test_no_index_is_made_for(repo, settings, searches, state):
    write(repo, {".loom.toml": f"[search]\n{settings}\n"})
    with Server(project=repo).start() as running:
        assert [search(running, "apple") for _ in range(searches)] == ["a.py"] * searches
        assert info(running)["index"] == {"ready": False, "state": state}
        assert pid_of_indexer(running) is None
    assert not (cache_folder() / "index").exists()


def test_a_killed_or_stuck_indexer_costs_no_answer_and_is_replaced(repo, monkeypatch):
    with Server(project=repo).start() as running:
        assert search(running, "apple") == search(running, "apple") == "a.py"
        for sign, word in (signal.SIGKILL, "melon"), (signal.SIGSTOP, "lemon"):
            pid = ready(running)
            os.kill(pid, sign)
            write(repo, {"b.py": word})
            with monkeypatch.context() as patch:
                patch.setattr(indexer, "_PATIENCE", 0.3)
                assert search(running, word) == "b.py"
            all_end([pid])
            until(lambda: pid_of_indexer(running) not in (None, pid))  # noqa: B023
        pid = ready(running)
        assert search(running, "lemon") == "b.py"
    all_end([pid])


def test_the_indexer_follows_the_settings_and_dies_with_the_server(repo):
    with Wire(repo) as server:
        assert search(server, "apple") == "a.py"
        first = ready(server)
        assert info(server)["index"]["files"] == 3
        assert not psutil.Process(first).children()

        write(repo, {".loom.toml": '[search]\nwatch = false\n[workspace]\ndeny = ["a.py"]\n'})
        all_end([first], 10)
        second = ready(server)
        assert info(server)["index"].items() >= {"files": 2, "freshness": "stats"}.items()
        server.process.kill()
        all_end([second])
