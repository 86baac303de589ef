import os
import time

import pytest

from loom_tools import Context, Result, ToolSettings, Workspace


@pytest.fixture
def direct(tmp_path):
    """Run a tool in this process, for a test that must set its deadline or watch it work.

    `meanwhile` runs when the tool asks for git's environment: after the walk, before any read.
    """

    def call(tool, root, *, seconds=60, meanwhile=lambda: None, **arguments):
        class Host:
            def environment(self):
                meanwhile()
                return dict(os.environ)

            def index(self, request, seconds):
                return {}

            def walked(self, count):
                pass

        folder = tmp_path.resolve()
        ctx = Context(
            workspace=Workspace(
                str(root), state=str(folder / "state"), scratch=str(folder / "scratch")
            ),
            settings=ToolSettings(),
            host=Host(),
            deadline=time.monotonic() + seconds,
            client="test",
            state=None,
        )
        return Result(tool(ctx, **arguments), notes=ctx.notes).render()

    return call
