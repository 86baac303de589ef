import math

import pytest

from loom.cli import main
from loom.project.settings.places import state_folder
from loom_tools import Context, Result, ToolSettings, Workspace


@pytest.fixture
def log(loom):
    """Logs a node through the tool, and returns its id."""

    def log(title, node_type="decision", **arguments):
        return loom.call("decision_log", node_type=node_type, title=title, **arguments).split()[1]

    return log


@pytest.fixture
def ask(loom):
    return lambda query_type, **more: loom.call("decision_query", query_type=query_type, **more)


@pytest.fixture
def workspace(project, tmp_path):
    return Workspace(str(project), state=str(state_folder()), scratch=str(tmp_path / "scratch"))


@pytest.fixture
def cli(capsys):
    """Runs `loom decisions` on a project, and returns what it printed."""

    def cli(project, *arguments, code=0):
        ended = main(["decisions", *map(str, arguments), "--project", str(project)])
        said = capsys.readouterr()
        assert ended == code, said
        return said.err if code else said.out

    return cli


@pytest.fixture
def direct(project):
    """Run a tool in this process, for a test that makes many calls or measures memory."""

    def call(tool, **arguments):
        workspace = Workspace(
            str(project), state=str(project.parent / "state"), scratch=str(project.parent / "cut")
        )
        ctx = Context(
            workspace=workspace,
            settings=ToolSettings(),
            host=None,
            deadline=math.inf,
            client="test",
            state=None,
        )
        value = tool(ctx, **arguments)
        return Result(value if isinstance(value, str) else value.text, notes=ctx.notes).render()

    return call
