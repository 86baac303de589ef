"""Loom as users get it: installed, and far from this checkout."""

import shutil
from pathlib import Path

import pytest

from support.installing import CHECKOUT, install, wheel
from support.repos import commit, git, write
from support.wire import Wire

HIJACK = "raise SystemExit('a file of the project was imported')\n"
SCRIPT = '''\
from loom import Server
from tools import shout

def where() -> str:
    """Name the file that Loom was imported from."""
    import loom
    return loom.__file__

if __name__ == "__main__":
    Server(tools=[shout, where]).run()
'''
TOOLS = '''\
from loom import tool

@tool
def shout(text: str) -> str:
    """Answer in capitals."""
    return text.upper()
'''


def git_url(scratch):
    """A repository of what the working tree holds and does not ignore, committed or not."""
    git(scratch, "init", "-q", "source")
    source = scratch / "source"
    listed = git(source, "--work-tree", CHECKOUT, "ls-files", "-zo", "--exclude-standard")
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, source / name)
    commit(source, {})
    return f"git+{source.as_uri()}"


@pytest.mark.long_after_first
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_loom_serves_a_project_whose_files_share_its_names(source, tmp_path, repo):
    programs = install(source(tmp_path), tmp_path / "environment")
    commit(repo, dict.fromkeys(["loom.py", "tools.py", "supervisors.py", "json.py"], HIJACK))
    with Wire(repo, [programs / "loom", "mcp"]) as wire:
        assert wire.call("file_read", path="loom.py") == HIJACK
        assert "tools.py:1:" in wire.call("content_search", pattern="SystemExit")
        wire.call("file_edit", path="tools.py", old_string="a file", new_string="a module")
        assert "tools.py" in wire.call("git", operation="status")

    write(repo, {"mcp_server/serve.py": SCRIPT, "mcp_server/tools.py": TOOLS})
    with Wire(repo, [programs / "python", "mcp_server/serve.py"]) as wire:
        assert wire.call("shout", text="hi") == "HI"
        assert Path(wire.call("where")).is_relative_to(programs.parent)
