import pytest

from loom_tools import ToolError


def refused(running, kind, tool, /, **arguments):
    """Make a call that must fail as `kind`, and return the message."""
    with pytest.raises(ToolError) as caught:
        running.call(tool, **arguments)
    assert caught.value.kind == kind, str(caught.value)
    return caught.value.message
