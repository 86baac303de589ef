"""A program written against the release still finds its tools, commands and Python names."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from loom import Server, Workspace, prompt, resource
from release import command_help, python_names, tool_schemas
from release.pinned import pinned, read_tree
from release.replay import plan_outcome
from support.command import LOOM
from support.repos import commit, git, write


@pytest.mark.parametrize("form", pinned("tools"))
def test_every_tool_takes_what_it_took(project, form):
    current = tool_schemas.describe_form(project, form)
    assert list(tool_schemas.losses(pinned("tools")[form], current)) == []


def test_every_plan_operation_does_what_it_did_with_each_field(loom, project):
    plans = pinned("plans")
    for case in plans["cases"]:
        changes = plan_outcome(loom, project, plans["tree"], case["arguments"])
        assert changes == case["changes"], case["arguments"]


def test_every_git_operation_takes_its_fields_and_the_readers_work_read_only(repo):
    commit(repo, {"a.txt": "first\n"})
    write(repo, {"a.txt": "first\nsecond\n"})
    with (
        Server(project=repo).start() as writer,
        Server(project=repo, settings={"mcp.read_only": True}).start() as reader,
    ):
        for case in pinned("git"):
            running = writer if case["writes"] else reader
            assert case["says"] in running.call("git", **case["arguments"]), case
    assert git(repo, "branch", "--format=%(refname:short) %(subject)").splitlines() == [
        "main Add a line",
        "new Add files",
        "old Add files",
    ]


def test_every_command_takes_what_it_took():
    released = pinned("commands")
    assert list(command_help.losses(released["commands"], command_help.describe())) == []
    words = command_help.help_of("loom install").replace(",", " ").replace(";", " ").split()
    assert [client for client in released["clients"] if client not in words] == []


def test_every_entry_point_starts():
    commands = [[Path(LOOM).with_name(name)] for name in pinned("commands")["scripts"]]
    for command in [*commands, [sys.executable, "-m", "loom"]]:
        assert subprocess.check_output([*command, "--version"], text=True).startswith("loom ")


def test_every_python_name_is_exported_and_takes_what_it_took():
    released = pinned("python")
    for package, names in released["exports"].items():
        assert set(names) - set(importlib.import_module(package).__all__) == set()
    lost = [
        loss
        for name, shape in released["names"].items()
        for loss in python_names.losses(name, shape, python_names.describe(name))
    ]
    assert lost == []


def test_resources_and_prompts_take_the_options_that_their_signatures_leave_open(project):
    def note() -> str:
        """A note."""
        return "Text."

    options = {"timeout": 5, "workers": 1, "isolation": "thread", "setup": None}
    resources, prompts = [resource("notes://one", **options)(note)], [prompt(note, **options)]
    with Server(project=project, resources=resources, prompts=prompts).start() as running:
        assert running.read("notes://one") == "Text."
        assert running.prompt("note")[0]["content"]["text"] == "Text."


def test_the_documented_changeset_moves_a_file(project, home):
    from loom_tools.changeset.staging import changeset

    write(project, {"a.py": "a = 1\n"})
    (project / "a.py").chmod(0o755)
    workspace = Workspace(str(project), state=str(home / "state"), scratch=str(home))
    source, target = (workspace.resolve(path, write=True) for path in ("a.py", "pkg/a.py"))
    with changeset(workspace, [source, target], tool="move") as change:
        change.write(target, change.read(source), mode=change.mode(source))
        change.delete(source)
        assert isinstance(change.commit(), str)
    assert read_tree(project) == {"pkg/a.py": ["755", "a = 1\n"]}
