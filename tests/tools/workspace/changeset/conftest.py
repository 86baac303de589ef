import pytest

from loom_tools import Workspace
from loom_tools.workspace.changeset.store import Store


@pytest.fixture
def workspace(project):
    state, scratch = (str(project.parent / name) for name in ("state", "scratch"))
    return Workspace(str(project), state=state, scratch=scratch)


@pytest.fixture
def history(workspace):
    return Store(workspace.state).history(str(workspace.root))
