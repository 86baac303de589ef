import json
import os
import time

import pytest

from loom.project.settings.deny import deny_regex
from loom_tools import Context, Result, ToolError, ToolSettings, Workspace
from loom_tools.feed import stamps
from loom_tools.feed.catalogue import Catalogue
from loom_tools.index import builder
from loom_tools.index.answers import Index
from loom_tools.search.content import ContentSearch
from loom_tools.search.files import FileSearch


class Host:
    def __init__(self, index):
        self._index = index
        self.answer = {}

    def environment(self):
        return dict(os.environ)

    def index(self, request, seconds):
        if self._index:
            self.answer = json.loads(json.dumps(self._index.answer(**request)))
        return self.answer

    def walked(self, count):
        pass


class Indexed:
    """A project with its index in this process. Each search must agree with one without it."""

    def __init__(self, root, folder, watch, deny):
        self.root, self.folder, self._deny = root, folder, deny
        catalogue = Catalogue(self._workspace(), dict(os.environ), watch)
        self.index = Index(self._workspace(), folder, catalogue)
        self.answer = {}
        """What the index said to the last search, in its last batch."""

    def build(self):
        self.index.answer("", None, False)
        deadline = time.monotonic() + 20
        while self.index.busy:
            assert time.monotonic() < deadline
            self.index.work()
            time.sleep(0.002)
        return self

    def search(self, pattern, **arguments):
        return self._agreed(ContentSearch, pattern=pattern, **arguments)

    def holders(self, pattern, **arguments):
        text = self.search(pattern, files_only=True, **arguments)
        return [] if text.startswith("No ") else text.splitlines()

    def find(self, pattern, **arguments):
        return self._agreed(FileSearch, pattern=pattern, **arguments)

    def _agreed(self, tool, **arguments):
        host = Host(self.index)
        text, self.answer = self._run(tool, host, arguments), host.answer
        assert text == self._run(tool, Host(None), arguments), arguments
        return text

    def _run(self, tool, host, arguments):
        ctx = Context(
            workspace=self._workspace(),
            settings=ToolSettings(),
            host=host,
            deadline=time.monotonic() + 60,
            client="test",
            state=None,
        )
        try:
            return Result(tool(ctx, **arguments), notes=ctx.notes).render()
        except ToolError as error:
            return Result.failure(error).render()

    def _workspace(self):
        return Workspace(
            str(self.root), state="/none", scratch="/none", deny=deny_regex(self._deny)
        )


@pytest.fixture(params=[pytest.param("inotify", marks=pytest.mark.linux_only("inotify")), "stats"])
def freshness(request):
    return request.param


@pytest.fixture
def open_index(repo, tmp_path, monkeypatch):
    """Makes an `Indexed` of the repository. Those of one test share a store."""
    monkeypatch.setattr(stamps, "_FINE_SECONDS", 0.025)
    monkeypatch.setattr(builder.os, "nice", lambda _: 0)  # Or parallel tests would starve it.
    opened = []

    def open_index(freshness="inotify", root=repo, deny=()):
        opened.append(Indexed(root, tmp_path / "cache" / "store", freshness == "inotify", deny))
        return opened[-1]

    yield open_index
    for each in opened:
        while each.index._builder:
            each.index.work()
        each.index._catalogue.watches.close("the test is over")
