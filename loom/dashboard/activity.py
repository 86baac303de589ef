"""A project's timeline, as JSON data. A query holds the filter: text, kind, failed and server."""

from collections.abc import Mapping
from typing import Any

from loom.services.activity.rows import Filter
from loom.services.activity.timeline import Timeline
from loom_tools import Workspace

Query = Mapping[str, str]

_FILTERS = "text", "kind", "failed", "server"
_FIRST_ROWS = 100
_OLDER_ROWS = 500


def page(workspace: Workspace, query: Query) -> dict[str, Any]:
    """The newest rows, or those that follow a `cursor`."""
    cursor = query.get("cursor")
    limit = _OLDER_ROWS if cursor else _FIRST_ROWS
    return Timeline(workspace.root).page(_filter(query), cursor, limit).data()


def news(workspace: Workspace, query: Query) -> dict[str, Any] | None:
    """What has changed since a `version`, if anything has."""
    update = Timeline(workspace.root).changed(query.get("version", ""), _filter(query))
    return update.data() if update else None


def row(workspace: Workspace, query: Query) -> dict[str, Any]:
    """The row with an `id`, and its output."""
    return Timeline(workspace.root).detail(query.get("id", "")).data()


def _filter(query: Query) -> Filter:
    text, kind, failed, server = (query.get(name, "") for name in _FILTERS)
    return Filter(text, kind, bool(failed), server)
