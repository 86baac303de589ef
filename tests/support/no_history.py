"""A server for tests that compare whole answers. On a busy machine the history adds a note."""

import pytest

from loom import Server


@pytest.fixture
def loom(project):
    with Server(project=project, settings={"history.enabled": False}).start() as running:
        yield running
