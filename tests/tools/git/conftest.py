import pytest

from support.calls import refused


class GitTool:
    """`tool("log", count=1)` must succeed; `tool.refused("denied", "show", ...)` must not."""

    def __init__(self, running):
        self.running = running

    def __call__(self, operation, **args):
        return self.running.call("git", operation=operation, args=args)

    def refused(self, kind, operation, **args):
        return refused(self.running, kind, "git", operation=operation, args=args)


@pytest.fixture
def git_tool():
    """Wraps a server that the test starts itself."""
    return GitTool


@pytest.fixture
def tool(repo, loom):
    return GitTool(loom)
