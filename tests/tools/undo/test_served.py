"""Undo through running servers."""

import json
from concurrent.futures import ThreadPoolExecutor

from loom import FileEdit, FileWrite, Server
from loom_tools.undo.tool import Undo
from support.repos import write


def serve(project):
    return Server(tools=[Undo, FileWrite, FileEdit], project=project).start()


def test_undo_and_redo_work_across_restarts_and_count_as_seen(project):
    write(project, {"f": b"\xff one\r\n"})
    with serve(project) as loom:
        loom.call("file_edit", path="f", old_string="one", new_string="two")
    with serve(project) as loom:
        loom.call("undo")
        assert (project / "f").read_bytes() == b"\xff one\r\n"
    with serve(project) as loom:
        loom.call("undo", action="redo")
        assert (project / "f").read_bytes() == b"\xff two\r\n"
        loom.call("undo")
        assert loom.call("file_write", path="f", content="x").startswith("Wrote")


def test_undos_at_once_each_take_back_another_change(project):
    with serve(project) as loom, ThreadPoolExecutor(6) as threads:
        for n in range(7):
            loom.call("file_write", path="f", content=str(n))
        list(threads.map(lambda _: loom.call("undo"), range(6)))
    assert (project / "f").read_text() == "0"


def test_the_tool_is_listed_in_under_1000_bytes(project):
    with serve(project) as loom:
        [entry] = (each for each in loom.tools() if each["name"] == "undo")
    assert len(json.dumps(entry, separators=(",", ":"))) < 1000
