"""OTP supervision on pykka: actors, supervisors, pools, and ports that die with their owner.

    class Counter(Actor):
        count = 0

        def on_call(self, message, reply):
            self.count += message
            reply.set_result(self.count)

    counter = Address()
    root = Supervisor([ChildSpec("counter", Counter, address=counter)]).start()
    counter.wait().ask(2)
    root.stop()

Names load on first use, because every port's process imports this package and needs no actors.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_supervisors.actor import Actor, settle
    from loom_supervisors.address import Address
    from loom_supervisors.channel import Channel, ChannelClosed
    from loom_supervisors.dynamic import DynamicSupervisor
    from loom_supervisors.exits import ActorDied, Exit, RestartLimit, StartError, shortage
    from loom_supervisors.pool import Pool, Unavailable, Worker
    from loom_supervisors.port import Port
    from loom_supervisors.processes import end_descendants
    from loom_supervisors.spec import Backoff, ChildSpec
    from loom_supervisors.supervisor import ChildEvent, ChildInfo, Supervisor

__all__ = [
    "Actor",
    "ActorDied",
    "Address",
    "Backoff",
    "Channel",
    "ChannelClosed",
    "ChildEvent",
    "ChildInfo",
    "ChildSpec",
    "DynamicSupervisor",
    "Exit",
    "Pool",
    "Port",
    "RestartLimit",
    "StartError",
    "Supervisor",
    "Unavailable",
    "Worker",
    "end_descendants",
    "settle",
    "shortage",
]

_MODULES = {
    "actor": ("Actor", "settle"),
    "address": ("Address",),
    "channel": ("Channel", "ChannelClosed"),
    "dynamic": ("DynamicSupervisor",),
    "exits": ("ActorDied", "Exit", "RestartLimit", "StartError", "shortage"),
    "pool": ("Pool", "Unavailable", "Worker"),
    "port": ("Port",),
    "processes": ("end_descendants",),
    "spec": ("Backoff", "ChildSpec"),
    "supervisor": ("ChildEvent", "ChildInfo", "Supervisor"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
