import pytest

from loom import Http
from support.library_server import library


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["legacy", "2026-07-28"])
def era(request):
    return request.param


@pytest.fixture
def http():
    return Http(port=0, allow_unauthenticated=True)


@pytest.fixture
def served(project, http):
    """The library server, running on `http`."""
    (project / "subject.txt").write_text("one file")
    with library(project=project).start(http) as running:
        yield running
