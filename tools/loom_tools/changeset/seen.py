"""What one server last saw in each file."""

from loom_tools.changeset.record import Record
from loom_tools.workspace import Workspace


def note_change(workspace: Workspace, record: Record) -> None:
    """The server has seen what it wrote."""
