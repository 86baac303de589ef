"""The feed service, whose process starts when a follower or the index first needs it."""

from collections.abc import Callable
from functools import partial

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.deny import deny_regex
from loom.services.feed.actor import ADJUST, Data, FeedActor
from loom.services.feed.follower import Follower
from loom_supervisors import Address, Backoff, ChildSpec


class Feed(Service):
    def __init__(self, project: Project) -> None:
        self.address: Address[FeedActor] = Address()
        self.index_folder: Callable[[], str | None] = lambda: None
        """Where the process should keep a search index, if it should have one."""
        self._project = project
        self._followers: list[Follower] = []

    def follow(self, *, wide: bool = False) -> Follower:
        """A new follower, which costs nothing until it asks. A wide one sees more than search."""
        self._followers.append(follower := Follower(self.address, wide))
        return follower

    def child_spec(self) -> ChildSpec:
        start = partial(FeedActor, self._project, self._recipe)
        backoff = Backoff(first=0.1, cap=10, reset_after=2)
        return ChildSpec("indexer", start, shutdown=0.5, backoff=backoff, address=self.address)

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        self.adjust()

    def adjust(self) -> None:
        """Have the process started, stopped or replaced, as the settings now require."""
        if actor := self.address.current:
            actor.tell(ADJUST)

    def _recipe(self) -> Data | None:
        """What the process should be running with, or None if there should be none."""
        settings, root, folder = self._project.settings, self._project.root, self.index_folder()
        if not root or not (folder or any(each.has_asked for each in self._followers)):
            return None
        return {
            "root": str(root),
            "index_folder": folder,
            "deny": deny_regex(tuple(settings.workspace.deny)),
            "environment": self._project.environment(),
            "watch": settings.search.watch,
        }
