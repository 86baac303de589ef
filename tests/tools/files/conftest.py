import math

import pytest

from loom_tools import Context, Result, ToolSettings, Workspace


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
