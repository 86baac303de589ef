"""What the workers of one pool are made from."""

from functools import cached_property
from typing import Any, NamedTuple

from loom.dispatch.call import BOOT_SECONDS, Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.workers.state import setup_name
from loom.telemetry.observe import Observer
from loom_supervisors import Pool, Worker

_PRELOAD_SECONDS = 55
"""It stands for a call's timeout, in the limits on starting a worker that has no call."""


class Member(NamedTuple):
    """A tool of the pool."""

    spec: ToolSpec
    boot: dict[str, Any]
    """What its Executor is made from."""
    observer: Observer


class Preload(Call):
    """A job that gets a worker ready, and runs no tool."""


class PoolPlan:
    """All the workers of a pool share it. Its tools agree on the options that concern workers."""

    def __init__(self, members: list[Member], *, preloads: bool) -> None:
        self.members = {member.spec.name: member for member in members}
        self.first = members[0]
        self.options = self.first.spec.options
        self.config = self.first.spec.config
        self.preloads = preloads
        self.setting_up: set[Worker] = set()
        """The workers that are inside `setup`. One that was killed there may still be listed."""

    @cached_property
    def process_boot(self) -> dict[str, Any]:
        """What a worker's process is first sent."""
        tools = {
            name: boot | {"function": spec.function, "errors": spec.errors}
            for name, (spec, boot, _) in self.members.items()
        }
        return self.first.boot | {
            "tools": tools,
            "setup": self.first.spec.setup,
            "config": self.config and self.config.packed,
            "sandboxed": self.options.sandboxed,
            "memory_mb": self.options.memory_mb,
        }

    @property
    def its_setup(self) -> str:
        """The words by which an error blames `setup`."""
        found, setup = self.first.spec.setup, self.options.setup
        return f"its setup, {found[2] if found else setup and setup_name(setup)},"

    @property
    def is_setting_up(self) -> bool:
        return any(worker.alive for worker in self.setting_up.copy())

    def setup_seconds(self, call: Call) -> float:
        """How long `setup` may take, in the worker that this call starts."""
        extra = BOOT_SECONDS if self.options.isolation == "process" else 0
        return self.options.setup_timeout or (call.seconds or 0) + extra

    def member_for(self, call: Call) -> Member:
        return self.members.get(call.tool, self.first)

    def preload(self, pool: Pool) -> None:
        """Have one worker ready, if that was asked for. A failure is the worker's to report."""
        if self.preloads:
            pool.submit(Preload(self.first.spec.name, {}, seconds=_PRELOAD_SECONDS))
