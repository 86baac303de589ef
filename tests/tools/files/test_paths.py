"""What every file tool does with a path that is not an ordinary file in the project."""

import os
import subprocess
import sys

import pytest

from loom import Server
from loom_tools import ToolError
from loom_tools.workspace.regular import open_regular
from support.calls import refused
from support.repos import write

WRITERS = {"file_write": {"content": "new"}, "file_edit": {"old_string": "old", "new_string": "x"}}
TOOLS = {"file_read": {}, **WRITERS}


def test_a_fifo_a_directory_and_a_binary_file_are_each_named(loom, project):
    os.mkfifo(project / "p")
    write(project, {"d/f": "", "b": b"old\0"})
    for tool, arguments in TOOLS.items():
        assert "is a FIFO" in refused(loom, "invalid_input", tool, path="p", **arguments)
        assert "is a directory" in refused(loom, "invalid_input", tool, path="d", **arguments)
        assert "is a binary file" in refused(loom, "binary", tool, path="b", **arguments)


def test_a_device_is_named():
    with pytest.raises(ToolError, match="null is a device"):
        open_regular(os.devnull, "null")


def test_no_path_leads_out_of_the_project(loom, project):
    write(project.parent, {"x": "old", "proj2/f": "old"})
    (project / "link").symlink_to("../x")
    (project / "folder").symlink_to("../proj2")
    (project / "dangling").symlink_to("../new")
    outside = [str(project.parent / "x"), f"{project}2/f", "../x", "../proj2/f", "../*"]
    for tool, arguments in (TOOLS | {"directory_list": {}}).items():
        for path in [*outside, "link", "folder/f", "folder/../x", "dangling"]:
            refused(loom, "outside_project", tool, path=path, **arguments)
    assert sorted(os.listdir(project.parent)) == ["proj", "proj2", "x"]
    assert (project.parent / "x").read_text() == (project.parent / "proj2/f").read_text() == "old"


def test_a_root_behind_a_symlink_takes_absolute_paths_by_either_name(project):
    alias = project.parent / "alias"
    alias.symlink_to(project)
    with Server(project=alias).start() as loom:
        assert loom.call("file_write", path=f"{alias}/f", content="a").startswith("Created f ")
        for path in ("f", f"{alias}/f", f"{project}/f"):
            assert loom.call("file_read", path=path) == "a"


def test_a_write_into_git_is_denied(loom, project):
    write(project, {".git/config": "old"})
    (project / "link").symlink_to(".git")
    for tool, arguments in WRITERS.items():
        for path in (".git/config", ".git/hooks/pre-commit", "link/config", "sub/.GIT/config"):
            assert "git command" in refused(loom, "denied", tool, path=path, **arguments)
    assert os.listdir(project / ".git") == ["config"]
    assert loom.call("file_read", path=".git/config") == "old"


def test_the_file_tools_import_nothing_heavy():
    program = (
        "import sys; before = set(sys.modules)\n"
        "from loom_tools.files import edit, listing, read, write\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    heavy = {"asyncio", "dataclasses", "logging", "pydantic", "rapidfuzz", "shutil", "tempfile"}
    assert "loom_tools.files.edit" in loaded
    assert not loaded & heavy
