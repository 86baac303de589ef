"""A supervisor of children that come and go, and do not depend on each other."""

import time
from collections.abc import Callable

from loom_supervisors.actor import Actor
from loom_supervisors.spec import ChildSpec
from loom_supervisors.supervisor import ChildEvent, Supervisor, _Child


class DynamicSupervisor(Supervisor):
    """Starts empty. Children restart singly, stop together, and are forgotten once they end."""

    def __init__(
        self,
        *,
        max_children: int | None = None,
        max_restarts: int = 3,
        max_seconds: float = 5,
        name: str = "supervisor",
        on_event: Callable[[ChildEvent], object] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(
            max_restarts=max_restarts,
            max_seconds=max_seconds,
            name=name,
            on_event=on_event,
            clock=clock,
        )
        self.max_children = max_children

    def on_stop(self) -> None:
        self._stop_together(self._children)

    def _add(self, spec: ChildSpec) -> Actor:
        if self.max_children is not None and len(self._children) >= self.max_children:
            raise ValueError(f"{self.name} is at its limit of {self.max_children} children.")
        return super()._add(spec)

    def _keeps_spec(self, child: _Child) -> bool:
        return False
