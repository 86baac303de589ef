"""The services of a server. A new one is a folder in `loom.services`, and a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from loom.app.builtin import FULL
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import Service
from loom.project.guest import Guest
from loom.project.project import Project
from loom.services.activity.service import Activity
from loom.services.control.server import Control
from loom.services.feed.service import Feed
from loom.services.gateway.hub import Gateway
from loom.services.gateway.offers import Offers
from loom.services.gateway.unrelayed import Unrelayed
from loom.services.history.service import History
from loom.services.hooks.service import Hooks
from loom.services.index.indexer import Index
from loom.services.jobs.guest_jobs import GuestJobs
from loom.services.jobs.registry import Jobs
from loom.services.languages.diagnostics import Diagnostics
from loom.services.languages.service import Languages
from loom.services.live_settings.watcher import LiveSettings
from loom.services.modules.loader import Modules
from loom.services.reach.guests import Borrowed, Guests, GuestTree
from loom.services.reach.refusals import Refusals
from loom.services.reach.revocation import Revocation
from loom.services.reach.withheld import Withheld
from loom.services.repairs.repairs import Repairs
from loom.services.spawner.service import Spawning

_TOOL_MODULES = [module for module in FULL.values() if module.startswith("loom_tools.")]


class Parts(NamedTuple):
    """What a service can be made from. Each is given only those that it needs."""

    project: Project
    dispatcher: Dispatcher
    reloader: Reloader
    activity: Activity
    feed: Feed
    history: History
    hooks: Hooks
    languages: Languages
    status: Callable[[], dict[str, Any]]
    serving: bool
    """Whether the server has a transport, and so is long-lived."""
    built_in: bool
    """Whether it serves the built-in tools, to which settings may add others."""
    gateway: bool | None
    """Whether its author asked for the gateway, or None if they did not say."""
    build_guest: Callable[[Guest], GuestTree]
    offers: Offers


def _gateway(it: Parts) -> Service | None:
    if it.gateway is None and not it.built_in:
        return Unrelayed(it.project)
    if it.gateway is False:
        return None
    return Gateway(it.project, it.dispatcher, it.reloader, it.offers, it.serving)


SERVICES: list[Callable[[Parts], Service | None]] = [
    lambda it: Revocation(it.project, it.reloader),
    lambda it: Refusals(it.project),
    lambda it: Withheld(it.project),
    lambda it: Repairs(it.project),
    lambda it: it.activity,
    lambda it: it.feed,
    lambda it: it.history,
    lambda it: Jobs(it.project, it.dispatcher, it.history.begin, it.activity.begin_job),
    lambda it: Index(it.project, it.feed, it.serving),
    lambda it: it.languages,
    lambda it: Diagnostics(it.project, it.languages, it.feed, it.serving),
    lambda it: Modules(it.project, it.reloader, it.serving) if it.built_in else None,
    _gateway,
    lambda it: Guests(it.project, it.dispatcher, it.build_guest),
    lambda it: LiveSettings(it.reloader, it.dispatcher.pools) if it.serving else None,
    lambda it: it.hooks,
    lambda it: (
        Control(it.project, it.status, it.hooks.receive, it.reloader.notices)
        if it.serving
        else None
    ),
    lambda it: Spawning(it.project, _TOOL_MODULES, it.serving and it.built_in),
]
"""They are configured and started in this order, and stopped in reverse."""


def guest_services(it: Parts, host: list[Service]) -> list[Service]:
    """Those of an allowed worktree: its own for all that concerns its files, and some of `host`."""
    return [
        *(Borrowed(each) for each in host if isinstance(each, Revocation | Refusals | Withheld)),
        *(GuestJobs(each, it.project, it.history.begin) for each in host if isinstance(each, Jobs)),
        Repairs(it.project),
        it.feed,
        it.history,
        Index(it.project, it.feed, it.serving),
        it.languages,
        Diagnostics(it.project, it.languages, it.feed, it.serving),
    ]
