import math

import pytest

from loom_tools import Context, Result, ToolSettings, Workspace
from loom_tools.undo.tool import Undo
from loom_tools.workspace.changeset.staging import changeset


class Session:
    """One server's view of a project, run in this process."""

    def __init__(self, project, name="one", deny=""):
        state, scratch = (str(project.parent / each) for each in ("state", name))
        self.workspace = Workspace(str(project), state=state, scratch=scratch, deny=deny)

    def change(self, files):
        """Commit one change. A value is text, (text, mode), or None to delete."""
        paths = {name: self.workspace.resolve(name, write=True) for name in files}
        with changeset(self.workspace, paths.values(), tool="test") as change:
            for name, value in files.items():
                if value is None:
                    change.delete(paths[name])
                else:
                    text, mode = value if isinstance(value, tuple) else (value, None)
                    change.write(paths[name], text.encode(), mode=mode)
            return change.commit()

    def call(self, action, **arguments):
        ctx = Context(
            workspace=self.workspace,
            settings=ToolSettings(),
            host=None,
            deadline=math.inf,
            client="test",
            state=None,
        )
        return Result(Undo(ctx, action, **arguments), notes=ctx.notes).render()

    def texts(self):
        root = self.workspace.root
        files = (path for path in root.rglob("*") if path.is_file())
        return {str(path.relative_to(root)): path.read_text() for path in files}


@pytest.fixture(scope="session")
def session():
    return Session


@pytest.fixture
def one(project):
    return Session(project)
