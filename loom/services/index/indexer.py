"""The index service, which has the feed's process keep an index once the project proves large.

A change to `search.index`, `search.watch` or the deny rules stops or replaces a running indexer.
"""

import hashlib
import os
from typing import Any

from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.places import cache_folder
from loom.services.feed.service import Feed
from loom_supervisors import ActorDied
from loom_tools.api.requests import INDEX, WALKED, Handler

Data = dict[str, Any]

_PATIENCE = 10
"""Seconds that a search waits for an answer, before it scans and has the indexer replaced."""


class Index(Service):
    def __init__(self, project: Project, feed: Feed, serving: bool) -> None:
        self.walks_to_wait = 1 if serving else 2
        """How many searches to run before building an index. One search does not repay it."""
        self._project = project
        self._feed = feed
        feed.index_folder = self._folder

    def handlers(self) -> list[Handler]:
        return [INDEX.handled_by(self._consult), WALKED.handled_by(self._walked)]

    def describe(self) -> Data:
        return {"index": self._status()}

    def _walked(self, call: object, count: int) -> None:
        if self.walks_to_wait > 0 and count >= self._project.settings.search.min_files:
            self.walks_to_wait -= 1
            self._feed.adjust()

    def _folder(self) -> str | None:
        settings, root = self._project.settings, self._project.root
        if self.walks_to_wait > 0 or not settings.search.index or not root:
            return None
        key = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
        return str(cache_folder() / "index" / key)

    def _consult(self, call: object, request: Data, seconds: float) -> Data:
        """The indexer's answer. It is empty if there is none to be had within `seconds`."""
        indexer = self._feed.address.current
        if not (indexer and indexer.status):
            return {}
        try:
            return dict(indexer.ask(("search", request), min(seconds, _PATIENCE)))
        except TimeoutError:
            if seconds >= _PATIENCE:
                indexer.kill()
        except ActorDied:
            pass
        return {}

    def _status(self) -> Data:
        if not self._project.settings.search.index:
            return {"ready": False, "state": "off"}
        if self.walks_to_wait > 0:
            return {"ready": False, "state": "unneeded"}
        indexer = self._feed.address.current
        return (indexer and indexer.status) or {"ready": False, "state": "starting"}
