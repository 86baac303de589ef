"""A tool in force, and where its calls go."""

from dataclasses import dataclass

from loom.dispatch.catalog import ToolSpec
from loom.telemetry.observe import Observer
from loom_supervisors import Pool
from loom_tools import ToolSettings


@dataclass(frozen=True)
class Route:
    id: str
    """The pool's child id. It is unique, since an older pool of this tool may still be stopping."""
    spec: ToolSpec
    settings: ToolSettings
    pool: Pool | None
    """None for a tool that a service relays."""
    observer: Observer
    recipe: object
    """All that its workers are made from."""
    refusal: str | None
    """Why it may not run on this machine."""

    @property
    def allowed(self) -> bool:
        return self.spec.options.read_only or not self.settings.read_only

    @property
    def listed(self) -> bool:
        return self.spec.listed and self.allowed
