import os
from contextlib import ExitStack
from functools import cache

import pytest

from support.repos import write
from support.unruly_server import SCRIPT
from support.wire import NEW, OLD, Wire


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Gives the one unruly server of a revision. A test must leave it working."""
    home, project = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("project")
    write(project, {"ten.txt": "".join(f"{number}\n" for number in range(1, 11))})
    env = {"HOME": str(home), "SHELL": "/bin/sh", "PATH": os.environ["PATH"]}
    env["LOOM_PORTABLE"] = os.environ.get("LOOM_PORTABLE", "")
    with ExitStack() as servers:

        @cache
        def server(revision):
            return servers.enter_context(Wire(project, [*SCRIPT, "open"], revision, env))

        yield server


@pytest.fixture(params=[OLD, NEW])
def wire(request, shared):
    """The shared server of each era. A test must claim every message that it causes."""
    wire = shared(request.param)
    yield wire
    try:
        assert wire.call("echo", text="still here") == "still here"
        assert wire.unclaimed == []
    finally:
        wire.unclaimed.clear()
