"""Many writers at once, and a writer that is killed, through running servers."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from loom import Server
from loom_tools import ToolError
from support.repos import write
from support.waiting import until

pytestmark = pytest.mark.slow


def fifty_edits(servers, names):
    def edit(n):
        server, name = servers[n % len(servers)], names[n % len(names)]
        return server.call("file_edit", path=name, old_string=f"<{n}>", new_string=f"done {n}")

    with ThreadPoolExecutor(50) as threads:
        changes = {text.rpartition("change: ")[2] for text in threads.map(edit, range(50))}
    assert len(changes) == 50


@pytest.fixture
def fifty(project):
    """A file of 50 lines to edit. Afterwards, every edit must have landed."""
    write(project, {"f": "".join(f"<{n}>\n" for n in range(50))})
    return lambda: (project / "f").read_text().splitlines() == [f"done {n}" for n in range(50)]


def test_fifty_edits_at_once_all_land(loom, fifty):
    fifty_edits([loom], ["f"])
    assert fifty()


def test_fifty_edits_at_once_from_two_servers_all_land(loom, project, fifty):
    with Server(project=project).start() as second:
        fifty_edits([loom, second], ["f"])
    assert fifty()


def test_fifty_edits_through_three_names_of_one_file_all_land(loom, project, fifty):
    (project / "hard").hardlink_to(project / "f")
    (project / "soft").symlink_to("f")
    fifty_edits([loom], ["f", "hard", "soft"])
    assert fifty()


def test_a_worker_killed_in_mid_write_leaves_a_whole_file_and_the_next_edit_works(loom, project):
    body = b"0123456789abcde\n" * (2 << 20)
    write(project, {"f": b"old\n" + body})

    def writer():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if any("/changes/" in file.path for file in process.open_files()) or any(
                    file.path.startswith(f"{project}/.loom-") for file in process.open_files()
                ):
                    return process
        return None

    with ThreadPoolExecutor(1) as threads:
        call = threads.submit(loom.call, "file_edit", path="f", old_string="old", new_string="new")
        victim = until(lambda: writer() or call.done())
        if victim is not True:
            victim.kill()
        error = call.exception()
    assert error is None or (isinstance(error, ToolError) and error.kind == "crashed")
    content = (project / "f").read_bytes()
    assert content[:4] in (b"old\n", b"new\n")
    assert content[4:] == body
    write(project, {"f": "a"})
    loom.call("file_edit", path="f", old_string="a", new_string="b")
    assert os.listdir(project) == ["f"]
