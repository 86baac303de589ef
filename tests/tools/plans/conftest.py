import math

import pytest

from loom_tools import Context, Result, ToolError, ToolSettings, Workspace
from loom_tools.plans.tool import ExecutePlan


class Plans:
    """Runs plans in this process, on the test's project."""

    def __init__(self, project):
        self.project = project
        self.host = None

    def __call__(self, *operations, deadline=math.inf, **arguments):
        state, scratch = (self.project.parent / name for name in ("state", "scratch"))
        scratch.mkdir(exist_ok=True)
        workspace = Workspace(
            str(self.project), state=str(state), scratch=str(scratch), deny=r"\.env$"
        )
        ctx = Context(
            workspace=workspace,
            settings=ToolSettings(),
            host=self.host,
            deadline=deadline,
            client="test",
            state=None,
        )
        return Result(ExecutePlan(ctx, list(operations), **arguments), notes=ctx.notes).render()

    def refused(self, kind, *operations, **arguments):
        """The message of a plan that must fail as `kind` and change nothing."""
        before = self.files()
        with pytest.raises(ToolError) as caught:
            self(*operations, **arguments)
        assert caught.value.kind == kind, str(caught.value)
        assert self.files() == before
        return caught.value.message

    def files(self):
        found = (path for path in self.project.rglob("*") if path.is_file())
        return {str(path.relative_to(self.project)): path.read_bytes() for path in found}


@pytest.fixture
def plan(project):
    return Plans(project)
