"""Followers of the feed in a running server."""

import os
import signal

import pytest

from loom import Server
from loom.app.services import SERVICES
from loom.services.feed import follower as follower_module
from loom_tools.system.platform import PORTABLE
from support.repos import write
from support.waiting import all_end, until


@pytest.fixture
def start(repo, monkeypatch):
    """Starts a server with these settings for search, and gives it and its feed."""
    feeds, servers = [], []
    monkeypatch.setattr("loom.app.tree.SERVICES", [*SERVICES, lambda it: feeds.append(it.feed)])

    def start(settings=""):
        write(repo, {"a": "apple", ".loom.toml": f"[search]\n{settings}\n"})
        servers.append(Server(project=repo).start())
        return servers[-1], feeds[-1]

    yield start
    for server in servers:
        server.stop()


def pid_of(feed):
    return feed.address.wait().describe()["pid"]


def kinds(changes):
    return {name: entry.kind for name, entry in changes.entries.items()}


@pytest.mark.parametrize("settings", ["index = false", "watch = false"])
def test_two_followers_each_see_every_change(repo, start, settings):
    _, feed = start(settings)
    narrow, wide = feed.follow(), feed.follow(wide=True)
    assert pid_of(feed) is None
    for follower in narrow, wide:
        first = follower.changes(30)
        assert first.whole
        assert first.entries.keys() == {"a", ".loom.toml"}

    write(repo, {"b/c": "", ".env": ""})
    assert kinds(narrow.changes(30)).items() >= {"b": "folder", "b/c": "file"}.items()
    (repo / "a").unlink()
    assert kinds(narrow.changes(30))["a"] == "gone"
    changes = wide.changes(30)
    assert not changes.whole
    assert kinds(changes).items() >= {"a": "gone", "b": "folder", "b/c": "file"}.items()
    assert changes.entries[".env"].denied
    until(lambda: wide.changes(30) == (False, {}, {}))


def test_a_late_answer_is_not_lost_and_a_new_process_gives_a_whole_listing(
    repo, start, monkeypatch
):
    _, feed = start()
    follower = feed.follow()
    follower.changes(30)
    os.kill(pid := pid_of(feed), signal.SIGSTOP)
    write(repo, {"b": ""})
    assert follower.changes(0.05) is None
    os.kill(pid, signal.SIGCONT)
    until(follower._request[1].done)
    write(repo, {"c": ""})
    assert kinds(follower.changes(30)) == {"b": "file", "c": "file"}

    os.kill(pid, signal.SIGKILL)
    write(repo, {"c": "cherry"})
    changes = follower.changes(30)
    assert (changes.whole, changes.entries.keys()) == (True, {"a", "b", "c", ".loom.toml"})

    monkeypatch.setattr(follower_module, "_PATIENCE", 0)
    os.kill(pid := pid_of(feed), signal.SIGSTOP)
    write(repo, {"c": "citron"})
    assert follower.changes(0.05) is None
    all_end([pid])
    again = follower.changes(30)
    assert (again.whole, again.entries.keys()) == (True, changes.entries.keys())


def test_the_index_joins_a_followed_process_only_when_searches_call_for_it(repo, start):
    server, feed = start("min_files = 0")
    follower = feed.follow(wide=True)
    follower.changes(30)
    pid = pid_of(feed)
    assert server.call("server_info")["index"]["state"] == "unneeded"
    for _ in range(2):
        assert server.call("content_search", pattern="apple", files_only=True) == "a"
    until(lambda: server.call("server_info")["index"]["ready"], 60)
    write(repo, {"a": "melon", "b": "melon"})
    assert server.call("content_search", pattern="melon", files_only=True) == "a\nb"
    assert follower.changes(30).entries.keys() == {"a", "b"}
    until(lambda: not follower.changes(30).entries)  # Stats repeat a file until its time settles.
    write(repo, {"b": "lemon"})
    assert follower.changes(30).entries.keys() == {"b"}
    assert server.call("content_search", pattern="lemon", files_only=True) == "b"
    assert pid_of(feed) == pid


def test_a_follower_that_starts_again_gets_the_whole_listing_once(start):
    follower = start()[1].follow()
    follower.changes(30)
    follower.start_again()
    again = follower.changes(30)
    assert again.whole and "a" in again.entries
    assert not follower.changes(30).whole


def in_a_lull(follower):
    until(lambda: follower.changes(30) and follower.still_true and follower.still_true())


@pytest.mark.skipif(PORTABLE, reason="Only inotify can show that nothing has changed.")
def test_a_quiet_project_is_answered_for_without_the_process_and_no_change_is_missed(repo, start):
    _, feed = start()
    follower, other = feed.follow(), feed.follow()
    in_a_lull(follower)
    os.kill(pid := pid_of(feed), signal.SIGSTOP)
    assert follower.changes(30) == (False, {}, {})
    os.kill(pid, signal.SIGCONT)

    write(repo, {"a": "avocado"})
    other.changes(30)  # This empties the kernel's queue.
    assert kinds(follower.changes(30)) == {"a": "file"}

    in_a_lull(follower)
    write(repo, {".git/info/exclude": ".loom.toml\n"})  # No event tells of this.
    assert kinds(follower.changes(30)) == {".loom.toml": "gone"}

    in_a_lull(follower)
    still_true = follower.still_true
    os.kill(pid, signal.SIGKILL)
    until(lambda: not still_true())
    assert follower.changes(30).whole
