"""What a service is: a part of the server that lasts longer than a call."""

from pathlib import Path
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.telemetry.observe import Observer
from loom_supervisors import Backoff, ChildSpec
from loom_tools import Result
from loom_tools.api.requests import Handler

FOR_EVER = Backoff(first=0.001, cap=0.25, reset_after=1)
"""A restart with backoff costs no budget, so no run of faults can end the server."""


class Service:
    """Override only what the service does. It outlives its actors, and any thread may use it."""

    def child_spec(self) -> ChildSpec | None:
        """Its child under the `services` supervisor."""
        return None

    def handlers(self) -> list[Handler]:
        """The requests that it answers, on the thread of the worker that asks."""
        return []

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        """Follow the settings, at the start and after a reload. It may add to both lists."""

    def reloaded(self) -> None:
        """A reload has put what `configure` gave into force."""

    def sources(self) -> list[Path]:
        """The files, other than settings, whose change calls for a reload."""
        return []

    def is_discovering(self, tool: str | None) -> bool:
        """Whether `discover` would have to wait."""
        return False

    def discover(self, tool: str | None) -> None:
        """Wait until it knows whether it offers this tool, or for None, all that it offers."""

    def why_unknown(self, tool: str) -> str | None:
        """Why it cannot tell whether it offers this tool, which is not in force."""
        return None

    def before_call(self, call: Call) -> list[str]:
        """Prepare for a call, on its worker's thread. Returns notes, or refuses by a ToolError."""
        return []

    def after_call(self, call: Call, result: Result) -> Result:
        """Add to a call's result, on its worker's thread. That of a cut call is empty."""
        return result

    def worker_ended(self) -> None:
        """A worker's process and all its descendants are gone."""

    def describe(self) -> dict[str, Any]:
        """Its entries in `server_info`."""
        return {}

    def troubles(self) -> list[str]:
        """What is wrong with it at this moment."""
        return []

    def observers(self) -> list[Observer]:
        """The records of its children's restarts, for `loom status`."""
        return []

    def close(self) -> None:
        """Tidy up after the tree has stopped, and its processes have gone."""
