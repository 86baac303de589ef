import compileall
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from loom_tools.system.platform import PORTABLE, usable_cores
from support.home import move_into
from support.repos import git

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOW_FOLDERS = [Path(__file__).with_name(name) for name in ("chaos", "e2e", "faults", "release")]
_TESTS_WITH_A_CASE = set()


def pytest_configure(config):
    """Compile the source once, as an installer would.

    Where PYTHONDONTWRITEBYTECODE is set, each of the suite's processes would compile it again.
    """
    if not hasattr(config, "workerinput"):
        for package in "loom", "loom_supervisors", "loom_tools":
            compileall.compile_dir(find_spec(package).submodule_search_locations[0], quiet=2)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More workers than cores, since a test spends about a quarter of its time waiting."""
    return usable_cores() * 3 // 2


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, SLOW_FOLDERS)):
        item.add_marker(pytest.mark.slow)
    if item.get_closest_marker("long_after_first"):
        if item.function in _TESTS_WITH_A_CASE:
            item.add_marker(pytest.mark.long)
        _TESTS_WITH_A_CASE.add(item.function)
    if PORTABLE and (needs := item.get_closest_marker("linux_only")):
        item.add_marker(pytest.mark.skip(reason=f"needs {needs.args[0]}"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A throw-away home folder, so that no test meets the user's settings or state."""
    return move_into(tmp_path_factory.mktemp("home"), monkeypatch)


@pytest.fixture
def project(tmp_path):
    """An empty project folder."""
    project = tmp_path.resolve() / "proj"
    project.mkdir()
    return project


@pytest.fixture
def repo(project):
    """The project folder, as a git repository with no commits."""
    git(project, "init", "-q")
    return project


@pytest.fixture
def loom(project):
    """A running tree with the built-in tools: `loom.call(name, **arguments)`."""
    from loom import Server

    with Server(project=project).start() as running:
        yield running


@pytest.fixture(scope="session")
def span_exporter():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


@pytest.fixture
def spans(span_exporter):
    """A function that gives the spans that have ended in this process during this test."""
    span_exporter.clear()
    return span_exporter.get_finished_spans
