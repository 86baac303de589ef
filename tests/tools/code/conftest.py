import os
import time

import pytest

from loom.project.settings.deny import deny_regex
from loom_tools import Context, Result, ToolError, ToolSettings, Workspace
from loom_tools.code.tool import Code
from loom_tools.lsp import Answers


def no_server(count):
    """The answers to so many questions, where no language server is installed."""
    return Answers.unanswered("ty", "missing", "ty is missing.", count)


class Host:
    def __init__(self, index, server):
        self.index = index
        self.server = server

    def environment(self):
        return dict(os.environ)

    def request(self, name, arguments, keywords, *, wait):
        return self.server(len(arguments[1])).to_json()

    def walked(self, count):
        pass


@pytest.fixture
def code(project, tmp_path):
    """Runs the tool in this process, and gives the text that a model would read."""

    def call(
        action,
        *,
        scope=None,
        seconds=60,
        index=lambda *_: {},
        root=project,
        server=no_server,
        **arguments,
    ):
        folders = {name: str(tmp_path.resolve() / name) for name in ("state", "scratch")}
        ctx = Context(
            workspace=Workspace(str(root), deny=deny_regex(("secret*",)), scope=scope, **folders),
            settings=ToolSettings(),
            host=Host(index, server),
            deadline=time.monotonic() + seconds,
            client="test",
            state=None,
        )
        try:
            return Result(Code(ctx, action, **arguments), notes=ctx.notes).render()
        except ToolError as error:
            return Result.failure(error)._replace(notes=ctx.notes).render()

    return call
